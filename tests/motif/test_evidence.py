"""The compiled parts that the matrix finders share, against plain versions."""

import itertools

import numpy as np
import pytest
from scipy.special import betaln, gammaln, logsumexp

from microarray.motif.common.inputs import encode
from microarray.motif.common.pwm import _control, _seeds
from microarray.motif.common.pwm._evidence import ColumnPrior
from microarray.motif.common.pwm.alignment import without_overlaps
from microarray.motif.common.pwm.evidence import fit_pwm
from microarray.motif.common.pwm.priors import Kind
from tests.motif.dna import random_dna
from tests.motif.finding import WORD, planted, target_of, window_table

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


def test_the_evidence_is_a_close_lower_bound_on_the_bayes_factor():
    target = target_of(planted([WORD] * 3 + ["ACCATGGTTA"], 4)[0], 10)
    _, owners, indicators, background = window_table(target, 10)
    logs = []
    for rows in itertools.product(*([*np.flatnonzero(owners == each), None] for each in range(4))):
        held = [row for row in rows if row is not None]
        placing = betaln(len(held) + 2, 5 - len(held)) - betaln(2, 1) - len(held) * np.log(5)
        logs.append(log_marginal(indicators[held].sum(axis=0)).sum() - np.log(background[held]).sum() + placing)
    start = 0.1 + 0.6 * np.eye(4)[["ACGT".index(letter) for letter in WORD]]
    assert 0 < logsumexp(logs) - fit_pwm(target, Kind(ColumnPrior(COMPONENTS), 0), start, 2).evidence < 1


@pytest.mark.parametrize("strand", ["both", "given"])
def test_seeds_are_scored_by_each_other_sequences_best_window(strand):
    random, target = np.random.default_rng(0), target_of([*random_dna(0, 3, 50), "ACGTNACGGTCA"], 5, strand)
    sites, owners, indicators, _ = window_table(target, 5)
    table, weights = random.integers(-9, 9, (4, 5), np.int16), random.integers(30, size=target.size, dtype=np.int16)
    table[:, :4] += table[::-1, 3::-1].copy()  # the same for complementary letters
    weights[target.windows(5).all_weights == 0] = -5000
    stretch, gains = target.sequences.codes[:70], np.arange(1601, dtype=np.float32)[:, None].repeat(2, axis=1)
    letters = np.append(stretch, np.array([3, 2, 1, 0, 4])[stretch[::-1]]) if strand == "both" else stretch
    holders = target.sequences.sequence_of(np.arange(70))
    ours = _seeds.seed_likelihoods(target.windows(5), weights, table[:, letters], holders, gains)
    for seed in sites[(sites < 2 * 66) & (sites % 2 == 0)] // 2:
        scores = (indicators * table[:, stretch[seed : seed + 5]].T).sum(axis=(1, 2)) + weights[sites // 2]
        others = [owners == each for each in range(4) if each != holders[seed]]
        assert ours[seed, 0] == sum(scores[each].max() - int(8 * np.log(each.sum())) + 800 for each in others)


def test_the_chain_adapts_to_each_sequence():
    sequences = encode([*random_dna(0, 1, 5000, gc=0.3), *random_dna(1, 1, 5000, gc=0.7)], 6, background_order=2)
    transitions, is_gc = sequences.background.transitions[-1], np.isin(sequences.codes, [1, 2])
    adapted = _control.adapted_probabilities(sequences, transitions, 1)
    assert adapted[:5000][is_gc[:5000]].mean() == pytest.approx(0.15, abs=0.01)
    assert adapted[5000:][is_gc[5000:]].mean() == pytest.approx(0.35, abs=0.01)
    fixed = _control.adapted_probabilities(sequences, transitions, 1e12)
    assert np.isclose(fixed, sequences.probabilities).mean() > 0.99  # contexts differ after a non-letter


def test_the_best_of_overlapping_sites_are_kept():
    kept = without_overlaps(np.array([0, 3, 6, 9, 20]), np.array([1.0, 3, 2, 1, 0]), 5)
    assert kept.tolist() == [False, True, False, True, True]
