import numpy as np
import pytest
from scipy import stats

from microarray.motif.common.search import prepare_search
from microarray.motif.common.significance import log_binomial_tails, log_hypergeometric_tails, log_normal_tail
from tests.motif.dna import random_dna


def test_normal_tail():
    z = np.array([-3, 0, 2, 29.9, 30.1, 500])
    assert log_normal_tail(z) == pytest.approx(stats.norm.logsf(z), rel=1e-6)


@pytest.mark.parametrize("observed", [18, 25, 40, 50])
def test_binomial_tails_match_convolution(observed):
    trials, chances = np.array([20.0, 30.0]), np.array([[0.5, 0.02]])
    exact = np.convolve(*(stats.binom.pmf(np.arange(n + 1), n, p) for n, p in zip(trials, chances[0], strict=True)))
    found = log_binomial_tails(np.array([observed]), trials, chances)
    assert found[0] == pytest.approx(np.log(exact[observed:].sum()), abs=0.35)


def test_binomial_tails_do_not_underflow():
    found = log_binomial_tails(np.array([5000.0]), np.array([10_000.0]), np.array([[0.01]]))
    assert found[0] == pytest.approx(stats.binom.logpmf(5000, 10_000, 0.01), abs=0.1)


@pytest.mark.parametrize("observed", [24, 30, 38])
@pytest.mark.parametrize("odds", [[1, 1, 1], [1.5, 0.4, 3]])
def test_stratified_tails_match_convolution(observed, odds):
    sizes, marked = np.array([[20.0, 30, 5], [50, 400, 9]]), np.array([[25.0, 60, 0]])
    exact = np.ones(1)
    for drawn, others, count, ratio in zip(*sizes, marked[0], odds, strict=True):
        exact = np.convolve(
            exact, stats.nchypergeom_fisher.pmf(np.arange(drawn + 1), drawn + others, count, drawn, ratio)
        )
    found = log_hypergeometric_tails(np.array([observed]), sizes, marked, np.array([odds], float))
    assert found.log_p_values[0] == pytest.approx(np.log(exact[observed:].sum()), abs=0.1)
    assert found.expected[0] == pytest.approx(exact @ np.arange(len(exact)), rel=0.02)


@pytest.mark.parametrize(("length", "gc"), [(400, 0.35), (800, 0.5)])
def test_length_and_gc_alone_are_not_significant(length, gc):
    texts, control = random_dna(0, 500, 800, 0.35), random_dna(1, 500, length, gc)
    holds = np.array(["ATTACA" in text for text in texts + control])
    assert stats.hypergeom.sf(holds[:500].sum() - 1, 1000, holds.sum(), 500) < 1e-4
    test, matrix = prepare_search(texts, 6, control=control).control_test, np.eye(4)[[0, 3, 3, 0, 1, 0]]
    assert test.log_p_value(holds, matrix) > np.log(0.05)
    holds[:300] = True
    assert test.log_p_value(holds, matrix) < np.log(1e-6)
