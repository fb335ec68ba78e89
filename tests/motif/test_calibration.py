import math

import numpy as np
import pytest

import microarray as ma
from microarray.motif.common.calibration import CalibratedTest, markov_null_set, tail_probability
from microarray.motif.common.inputs import encode
from tests.motif.dna import random_dna


@pytest.mark.parametrize("distribution", ["exponential", "gumbel"])
def test_null_scores_get_uniform_p_values(distribution):
    scores = getattr(np.random.default_rng(0), distribution)(size=(10_000, 25))
    p_values = np.array([tail_probability(row[0], row[1:]) for row in scores])
    for level in (0.2, 0.05, 0.01):
        assert 0.6 * level < np.mean(p_values < level) < 1.25 * level


@pytest.mark.parametrize(("score", "searches"), [(20, 0), (-20, 2), (2, 24)])
def test_null_sets_are_searched_only_where_they_matter(score, searches):
    test = CalibratedTest(lambda random: random.gumbel() - 8)
    assert (test.log_p_value(score) < math.log(0.05)) == (score > 0)
    assert test.null_sets == searches


def test_p_values_fall_with_the_score_at_any_thread_count():
    one, two = (CalibratedTest(lambda random: random.gumbel() - 8, threads) for threads in (1, 2))
    logs = [one.log_p_value(score) for score in range(-5, 20)]
    assert logs == sorted(logs, reverse=True) == [two.log_p_value(score) for score in range(-5, 20)]


def test_a_bound_that_the_null_sets_refute_is_not_reported():
    assert CalibratedTest(lambda random: 5 + random.gumbel()).log_p_value(6) > math.log(0.05)


def test_a_markov_null_set_has_the_layout_and_the_chain_of_the_input():
    sequences = encode([text.replace("CG", "CA") + "NNACGT" for text in random_dna(0, 100, 300)], 6)
    null = markov_null_set(sequences, np.random.default_rng(0))
    np.testing.assert_array_equal(null.codes < 4, sequences.codes < 4)
    np.testing.assert_allclose(null.background.transitions[1], sequences.background.transitions[1], atol=0.02)
    assert np.mean(null.codes == sequences.codes) < 0.35


def test_a_word_that_only_the_higher_order_explains_is_not_significant():
    random = np.random.default_rng(0)
    letters = random.integers(4, size=(400, 60))
    for at in range(2, 60):  # G often follows CT, which the BIC does not think worth a chain of order 2
        letters[(letters[:, at - 2] == 1) & (letters[:, at - 1] == 3) & (random.random(400) < 0.27), at] = 2
    found = ma.em_motif(["".join("ACGT"[code] for code in row) for row in letters], 3, start="CTG", strand="given")
    assert "higher order fits no better" in " ".join(found.notes)
    assert found[0].scores["evidence"] > math.log(1e6)
    assert found[0].p_value > 0.01
