import numpy as np
import pytest

from microarray.motif._em_motif._expectation import Expectation
from microarray.motif.windows import Windows
from tests.motif.finding import letters, target_of, window_table

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def example(alphabet, width, strand):
    random = np.random.default_rng(width)
    texts = [letters(random, 150, alphabet), letters(random, 70, alphabet) + "*" + letters(random, 120, alphabet), "A"]
    return target_of(texts, width, strand, order=1), random.dirichlet([1] * len(alphabet), width)


@pytest.mark.parametrize("width", [2, 4, 7, 13, 16, 17, 50, 100])
@pytest.mark.parametrize(("alphabet", "strand"), [("ACGT", "both"), ("ACGT", "given"), (RESIDUES, "given")])
def test_odds_and_counts_are_those_of_a_plain_loop(alphabet, strand, width):
    target, pwm = example(alphabet, width, strand)
    (sites, owners, indicators, background), windows = window_table(target, width), target.windows(width)
    odds = (indicators * pwm).sum(axis=2).prod(axis=1) / background
    counts = np.tensordot(odds / np.bincount(owners, odds)[owners], indicators, 1)
    np.testing.assert_allclose(Expectation(windows, False).step(pwm, 1)[2], counts, atol=1e-12)

    own = [owners == sequence for sequence in range(len(target))]
    assert windows.best_windows(pwm)[0].tolist() == [
        sites[each][odds[each].argmax()] if each.any() else -1 for each in own
    ]
    np.testing.assert_allclose(windows.mean_odds(pwm), [odds[each].mean() if each.any() else 1 for each in own])


def test_a_window_that_could_overflow_is_refused():
    with pytest.raises(ValueError, match="101 columns"):
        Windows(example("ACGT", 4, "both")[0], 101)


def test_a_second_site_adds_the_odds_of_all_pairs_that_do_not_overlap():
    target, pwm = example("ACGT", 4, "both")
    sites, owners, indicators, background = window_table(target, 4)
    odds, starts = (
        ((indicators * pwm).sum(axis=2).prod(axis=1) / background)[owners == owners[0]],
        sites[owners == owners[0]] // 2,
    )
    pairs = np.mean(np.outer(odds, odds) * (np.abs(starts[:, None] - starts) >= 4))
    assert target.windows(4).mean_odds(pwm, 0.3)[owners[0]] == pytest.approx(0.7 * odds.mean() + 0.3 * pairs)
