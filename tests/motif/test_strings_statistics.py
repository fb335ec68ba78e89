"""The probabilities behind the k-mer search, against enumeration and SciPy."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

from microarray.core.sequences import DNA, as_sequences
from microarray.motif._strings._tails import log_tails
from microarray.motif._strings.markov import MarkovNull, exact_log_misses, window_probabilities
from microarray.motif._strings.vocabulary import Family, Vocabulary
from microarray.motif.common.background import Background, fit_background
from microarray.motif.common.inputs import encode
from microarray.motif.common.kmers import Shape
from tests.motif.dna import random_dna, reverse_complement


def chain(order, both_strands=False):
    codes = as_sequences([f"{text}ATATCAAAT" for text in random_dna(0, 50, 40, 0.4)]).codes
    return fit_background(codes, DNA, order, both_strands=both_strands)


def enumerated_probability(background, kmer, mismatches, both_strands, length):
    texts = np.array(list(itertools.product(range(4), repeat=length)), np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(texts, len(kmer), axis=1)
    patterns = [DNA.encode(strand.encode()) for strand in [kmer, reverse_complement(kmer)][: 1 + both_strands]]
    distances = np.min([((windows != pattern) & (pattern < 4)).sum(axis=2) for pattern in patterns], axis=(0, 2))
    return np.exp(background.log_probabilities(texts))[distances <= mismatches].sum()


def test_published_probabilities_of_atc():
    uniform = Background((np.full((1, 4), 0.25),))
    fitted = fit_background(DNA.encode(b"AAACCCGTTCGAC"), DNA, 1, both_strands=False)
    for background, expected in (uniform, [0.15625, 0.707123, 0.901853]), (fitted, [0.230769, 0.882212, 0.991267]):
        log_misses = exact_log_misses(background, Family(Shape(3), 1), np.array([int("031", 4)]), False)
        assert -np.expm1(log_misses[0, [3, 8, 13]]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("kmer", "order"), [("ATAT", 2), ("AACA", 0), ("CGA", 3), ("TTGA", 1)])
@pytest.mark.parametrize(("both_strands", "mismatches"), [(False, 0), (True, 0), (True, 1)])
def test_automaton_matches_enumeration(kmer, order, both_strands, mismatches):
    background, code = chain(order), int(kmer.translate(str.maketrans("ACGT", "0123")), 4)
    log_misses = exact_log_misses(background, Family(Shape(len(kmer)), mismatches), np.array([code]), both_strands)
    expected = enumerated_probability(background, kmer, mismatches, both_strands, 6)
    assert -np.expm1(log_misses[0, 6]) == pytest.approx(expected)


@pytest.mark.parametrize("order", [0, 2, 5])
@pytest.mark.parametrize(("family", "both"), [(Family(Shape(5), 1), False), (Family(Shape(6, 3)), True)])
def test_window_probabilities_match_enumeration(family, both, order):
    background, vocabulary = chain(order, both), Vocabulary([family], 4, both)
    kmer = DNA.decode(family.shape.pattern(vocabulary.codes(family)[37], 4))
    expected = enumerated_probability(background, kmer, family.mismatches, both, family.shape.span)
    assert window_probabilities(background, vocabulary)[family][37] == pytest.approx(expected)


def test_spaced_pairs_are_about_as_common_as_expected():
    sequences, family = encode(random_dna(2, 2000, 300), 5), Family(Shape(6, 11))
    vocabulary = Vocabulary([family], 4, True)
    counts = sequences.kmers.sequences_with(family.shape, vocabulary.codes(family))
    expected, _ = MarkovNull(sequences, vocabulary).expected_counts(sequences, np.arange(len(counts)))
    assert 0.97 < counts.sum() / expected.sum() <= 1.002


def log_tail(observed, expected, drawn, marked, total):
    return log_tails(np.array([observed], float), np.array([expected], float), drawn, np.array([marked], float), total)[
        0
    ]


@pytest.mark.parametrize("observed", [12, 20, 30])
@pytest.mark.parametrize(("marked", "odds"), [(60, 1), (45, 3), (30, 0.4)])
def test_tails_match_scipy(observed, marked, odds):
    exact = stats.nchypergeom_fisher(400, marked, 30, odds)
    expected = np.log(exact.pmf(np.arange(observed, 31)).sum())
    assert log_tail(observed, exact.mean(), 30, marked, 400) == pytest.approx(expected, rel=0.02)


def test_a_binomial_tail_does_not_underflow():
    expected = special.logsumexp(stats.binom.logpmf(np.arange(5000, 6000), 10_000, 0.01))
    assert log_tail(5000, 100, 10_000, 1e32, 1e34) == pytest.approx(expected)
