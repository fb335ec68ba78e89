"""Scanning against lightmotif. Each side starts from text, scans both strands and finds its own threshold."""

from functools import partial

import microarray as ma
from benchmarks.harness import DATA, Call, Case


def load(name):
    motifs = ma.read_motifs(DATA / "sequences" / "JASPAR2024_CORE_fungi.meme")
    promoters = ma.read_fasta(DATA / "sequences" / "yeast_upstream800.fa.gz")
    return [motif for motif in motifs if name in (None, motif.description)], promoters


def ours(name):
    motifs, promoters = load(name)

    def call():  # new Sequences each time, since they keep their encoding
        return ma.scan(motifs, ma.Sequences(promoters.names, promoters.texts), background="even")

    return call, lambda hits: f"{len(hits):,} sites"


def light(name):
    import lightmotif

    motifs, promoters = load(name)
    text = "N".join(promoters.texts).upper()  # as one string, which is lightmotif's quickest way

    def call():
        striped, hits = lightmotif.stripe(text), []
        for motif in motifs:
            counts = (motif.matrix.T * motif.site_count).round().astype(int).tolist()
            forward = lightmotif.CountMatrix(dict(zip("ACGT", counts, strict=True))).normalize(0.025).log_odds()
            threshold = forward.score(1e-4)
            for matrix in (forward, forward.reverse_complement()):
                hits += lightmotif.scan(matrix, striped, threshold=threshold)
        return hits

    return call, lambda hits: f"{len(hits):,} sites"


CASES = [
    Case(
        f"scan, {title} on all yeast promoters",
        Call("microarray", partial(ours, name)),
        [Call("lightmotif", partial(light, name), "lightmotif", threads=(1,))],
        target=2,
    )
    for title, name in (("Rap1", "RAP1"), ("178 motifs", None))
]
