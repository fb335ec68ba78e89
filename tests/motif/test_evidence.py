"""The compiled parts that the matrix finders share, against plain versions."""

import itertools

import numpy as np
import pytest
from scipy.special import betaln, gammaln, logsumexp

from microarray.motif.common import _markov
from microarray.motif.common.inputs import encode
from microarray.motif.common.pwm import _seeds
from microarray.motif.common.pwm._evidence import ColumnPrior
from microarray.motif.common.pwm.alignment import without_overlaps
from microarray.motif.common.pwm.evidence import fit_pwm
from microarray.motif.common.pwm.priors import Kind
from tests.motif.dna import random_dna
from tests.motif.finding import WORD, letters, planted, target_of, window_table

COMPONENTS = np.array([[0.2, 0.2, 0.2, 0.2], [8, 0.3, 1, 0.3]])


def log_marginal(counts):
    def log_integral(values):
        return gammaln(values).sum(axis=-1) - gammaln(values.sum(axis=-1))

    return logsumexp(log_integral(counts[:, None] + COMPONENTS) - log_integral(COMPONENTS), axis=1) - np.log(2)


def test_a_columns_probability_is_that_of_a_dirichlet_mixture():
    counts = np.random.default_rng(0).exponential(size=(20, 4)) * np.geomspace(0.1, 1e4, 20)[:, None]
    logs, means = ColumnPrior(COMPONENTS).posterior(counts)
    np.testing.assert_allclose(logs, log_marginal(counts), atol=1e-3)
    np.testing.assert_allclose(
        means[:, 0], np.exp(log_marginal(counts + np.eye(4)[0]) - log_marginal(counts)), atol=1e-3
    )


@pytest.mark.parametrize("twice", [False, True])
def test_the_evidence_is_a_close_lower_bound_on_the_bayes_factor(twice):
    texts = planted([WORD] * 3 + ["ACCATGGTTA"], 4)[0]
    target = target_of([f"{WORD}C{WORD}" if twice else texts[0], *texts[1:]], 10)
    sites, owners, indicators, background = window_table(target, 10)

    def placings(rows):
        """No site, one, or two that do not overlap, with the log of the prior among placings of as many."""
        pairs = [pair for pair in itertools.combinations(rows, 2) if np.ptp(sites[list(pair)] // 2) >= 10]
        singles = [((row,), -np.log(len(rows))) for row in rows]
        return [((), 0), *singles, *((pair, np.log(2 / len(rows) ** 2)) for pair in pairs)]

    logs = []
    for chosen in itertools.product(*(placings(np.flatnonzero(owners == each)) for each in range(4))):
        held, (none, one, two) = (
            [row for rows, _ in chosen for row in rows],
            np.bincount([len(rows) for rows, _ in chosen], minlength=3),
        )
        prior = betaln(one + two + 2, none + 1) - betaln(2, 1) + betaln(two + 0.5, one + 2) - betaln(0.5, 2)
        prior += sum(log for _, log in chosen)
        logs.append(log_marginal(indicators[held].sum(axis=0)).sum() - np.log(background[held]).sum() + prior)
    start = 0.1 + 0.6 * np.eye(4)[["ACGT".index(letter) for letter in WORD]]
    fit = fit_pwm(target, Kind(ColumnPrior(COMPONENTS), 0), start, 2)
    assert 0 < logsumexp(logs) - fit.evidence < 1
    assert (fit.expected, fit.posteriors.sum()) == pytest.approx((3, 3 + twice), abs=0.1)


@pytest.mark.parametrize("width", [5, 12])
@pytest.mark.parametrize(
    ("alphabet", "strand"), [("ACGT", "both"), ("ACGT", "given"), ("ACDEFGHIKLMNPQRSTVWY", "given")]
)
def test_seeds_are_scored_by_each_other_sequences_best_window(alphabet, strand, width):
    random, size = np.random.default_rng(0), len(alphabet)
    target = target_of([*(letters(random, 60, alphabet) for _ in range(3)), "ACGT*ACGGTCAACGGTCA"], width, strand)
    (sites, owners, indicators, _), strands = window_table(target, width), target.sequences.strands
    table, weights = (
        random.integers(-9, 9, (size, size), np.int16),
        random.integers(30, size=target.size, dtype=np.int16),
    )
    table += table[::-1, ::-1].copy()  # the same for complementary letters
    weights[target.windows(width).all_weights == 0] = -5000
    seeds, gains = (
        indicators.argmax(axis=2).astype(np.uint8),
        np.arange(1601, dtype=np.float32).repeat(2).reshape(-1, 2),
    )
    ours = _seeds.seed_likelihoods(target.windows(width), weights, table, seeds, owners[::strands].copy(), gains)
    for seed, owner, (likelihood, _) in zip(seeds[::strands], owners[::strands], ours, strict=True):
        scores = (indicators * table[:, seed].T).sum(axis=(1, 2)) + weights[sites // 2]
        others = [owners == each for each in range(4) if each != owner]
        assert likelihood == sum(scores[each].max() - int(8 * np.log(each.sum())) + 800 for each in others)


def test_the_chain_adapts_to_each_sequence():
    sequences = encode([*random_dna(0, 1, 5000, gc=0.3), *random_dna(1, 1, 5000, gc=0.7)], 6, background_order=2)
    transitions, is_gc = sequences.background.transitions[-1], np.isin(sequences.codes, [1, 2])
    adapted = _markov.adapted_probabilities(sequences, transitions, 1)
    assert adapted[:5000][is_gc[:5000]].mean() == pytest.approx(0.15, abs=0.01)
    assert adapted[5000:][is_gc[5000:]].mean() == pytest.approx(0.35, abs=0.01)
    fixed = _markov.adapted_probabilities(sequences, transitions, 1e12)
    assert np.isclose(fixed, sequences.probabilities).mean() > 0.99  # contexts differ after a non-letter


def test_the_best_of_overlapping_sites_are_kept():
    kept = without_overlaps(np.array([0, 3, 6, 9, 20]), np.array([1.0, 3, 2, 1, 0]), 5)
    assert kept.tolist() == [False, True, False, True, True]
