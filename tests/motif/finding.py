"""Inputs and checks for the tests of the matrix finders."""

import csv
import re

import numpy as np

import microarray as ma
from microarray.motif.common.search import prepare_search
from microarray.motif.matrix_search.text import lay_out

FINDERS = ["greedy", "em_motif", "gibbs", "gibbs_motif"]
WORD = "TGACCGTAGC"
BEST_CRP_RATIO = 202.989  # nats, at width 22 and order 0; longer searches find no better alignment


def turned(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def letters(random, count, alphabet="ACGT"):
    return "".join(random.choice(list(alphabet), count))


def planted(sites, length=100, seed=0, alphabet="ACGT"):
    """A random sequence round each site, and where each site starts."""
    random = np.random.default_rng(seed)
    starts = random.integers(length, size=len(sites)).tolist()
    texts = [
        letters(random, start, alphabet) + site + letters(random, length - start, alphabet)
        for site, start in zip(sites, starts, strict=True)
    ]
    return texts, [start + 1 for start in starts]


def text_of(sequences, width, **settings):
    search = prepare_search(sequences, width, **settings)
    return lay_out(search).text(search.codes, search.background)


def every_window(text, width):
    """The start, the strand and the letters of each."""
    for start in range(text.size - width + 1):
        codes = text.codes[start : start + width]
        if codes.max() < text.letters:
            for strand in range(text.strands):
                yield start, strand, 3 - codes[::-1] if strand else codes


def plain_odds(text, matrix):
    """A row for each start and a column for each strand."""
    odds, width = np.zeros((text.size, 2)), len(matrix)
    for start, strand, codes in every_window(text, width):
        odds[start, strand] = (matrix[np.arange(width), codes] / text.probabilities[start : start + width]).prod()
    return odds


def holds(motif, pattern):
    """Whether the motif's commonest letters match, on either strand."""
    best = motif.alphabet.decode(motif.matrix.argmax(axis=1).astype(np.uint8))
    return bool(re.search(pattern, best) or (motif.alphabet.name == "dna" and re.search(pattern, turned(best))))


def crp_sites(data, finder, **settings):
    """The motif of crp0.fa at width 22, the known sites that it finds, and its false sites."""
    motif = finder(ma.read_fasta(data / "crp0.fa"), 22, **settings)[0]
    with (data / "crp0.sites.tsv").open() as file:
        known = [(row["seq"], int(row["start1"])) for row in csv.DictReader(file, delimiter="\t")]
    matches = np.array(
        [[site.sequence == name and abs(site.start - start) <= 11 for name, start in known] for site in motif.sites]
    )
    return motif, matches.any(axis=0).sum(), (~matches.any(axis=1)).sum()


def finds_lipocalin_blocks(data, finder):
    sequences = ma.read_fasta(data / "lipocalin.fa")
    motifs = finder(sequences, motifs=2)
    return all(
        any(
            len(motif.sites) == 5
            and all(site.start <= at and at + 2 <= site.end for site, at in zip(motif.sites, block, strict=True))
            for motif in motifs
        )
        for block in ([25, 33, 24, 22, 35], [108, 113, 104, 109, 113])
    )
