"""Motif comparison against memelite's Tomtom."""

from functools import partial

import numpy as np

import microarray as ma
from benchmarks.harness import DATA, Call, Case


def noisy_copies(known, count, seed=0):
    """Some motifs' places, and the motifs again as estimated from 50 sites, every other one on the reverse strand."""
    random = np.random.default_rng(seed)
    sources = random.choice(len(known), count, replace=False).tolist()
    copies = []
    for number, source in enumerate(sources):
        matrix = random.multinomial(50, known[source].matrix / known[source].matrix.sum(axis=1, keepdims=True)) / 50
        copies.append(ma.Motif(f"copy{number}", matrix[::-1, ::-1] if number % 2 else matrix, 50))
    return sources, copies


def load(library):
    known = ma.read_motifs(DATA / "sequences" / f"JASPAR2024_CORE_{library}.meme")
    sources, copies = noisy_copies(known, 100)

    def judge(first_three):
        hits = sum(source in three for source, three in zip(sources, first_three, strict=True))
        return f"source among the first three: {hits} of 100"

    return known, copies, judge


def ours(library):
    known, copies, judge = load(library)
    places = {motif: place for place, motif in enumerate(known)}
    call = partial(ma.compare, copies, known, matches=3)
    return call, lambda found: judge(np.reshape([places[match.known] for match in found], (-1, 3)))


def tomtom(library):
    import memelite

    known, copies, judge = load(library)
    call = partial(memelite.tomtom, *([motif.matrix.T.copy() for motif in motifs] for motifs in (copies, known)))
    call()  # Numba compiles on the first call
    return call, lambda found: judge(np.argsort(found[0], axis=1, kind="stable")[:, :3])


CASES = [
    Case(
        f"compare, 100 motifs against JASPAR's {library}",
        Call("microarray", partial(ours, library)),
        [Call("memelite Tomtom", partial(tomtom, library), "memelite")],
        target=2,
    )
    for library in ("vertebrates", "fungi")
]
