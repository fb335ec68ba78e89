"""Inputs and checks for the tests of the matrix finders."""

import csv
import importlib
import re

import numpy as np

import microarray as ma
from microarray.motif.common.calibration import CalibratedTest
from microarray.motif.common.pwm.evidence import Fit
from microarray.motif.common.pwm.search import MotifSearch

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


def target_of(sequences, width, strand="given", order=0):
    """The sequences as a finder has them."""
    return MotifSearch(sequences, (width,), None, None, order, strand, False, 1).first


def every_window(target, width):
    """The site, the sequence, the letters and the background probability of each."""
    sequences = target.sequences
    for start in range(target.size - width + 1):
        codes = sequences.codes[start : start + width]
        if codes.max() < sequences.alphabet.size:
            for strand in range(sequences.strands):
                letters = 3 - codes[::-1] if strand else codes
                probability = target.probabilities[start : start + width].prod()
                yield 2 * start + strand, sequences.sequence_of(start), letters, probability


def window_table(target, width):
    """The same as four arrays, with the letters as indicators: windows by columns by letters."""
    sites, owners, codes, probabilities = map(np.array, zip(*every_window(target, width), strict=True))
    return sites, owners, np.eye(len(target.frequencies))[codes], probabilities


def places(target, sites):
    """The name of each site's sequence, and its start from 1, in the order of a motif's sites."""
    source, starts = target.sequences.source, target.sequences.in_source(sites // 2, sites % 2 == 1, 1)[0]
    owners = np.searchsorted(source.offsets, np.sort(starts), "right") - 1
    return [
        (source.names[owner], start - source.offsets[owner] + 1)
        for owner, start in zip(owners, np.sort(starts), strict=True)
    ]


def without_null_sets(monkeypatch):
    """Report the bound as the p-value, for the tests that do not look at it."""
    monkeypatch.setattr(CalibratedTest, "log_p_value", lambda _, score, overstated=0: -score)


def start_from(monkeypatch, finder, pwm, sites, kind=None):
    """Give a finder one starting point, in place of those that a pilot run would find. Returns its module."""
    module = importlib.import_module(f"microarray.motif.{finder}")

    def starting_points(target, **_):
        return [Fit(kind or target.kinds.pwm, 0, pwm, len(sites), 0, sites, np.ones(len(sites)))]

    monkeypatch.setattr(module, "starting_points", starting_points)
    without_null_sets(monkeypatch)
    return module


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
