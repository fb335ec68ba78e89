import numpy as np
import pytest

from microarray.motif.matrix_search.fitting import Fit, Model
from microarray.motif.windows import Windows
from tests.motif.finding import every_window, letters, plain_odds, text_of

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def example(alphabet, width, strand):
    random = np.random.default_rng(width)
    texts = [letters(random, 150, alphabet), letters(random, 70, alphabet) + "*" + letters(random, 120, alphabet), "A"]
    return text_of(texts, width, strand=strand, background_order=1), random.dirichlet([1] * len(alphabet), width)


@pytest.mark.parametrize("width", [2, 4, 7, 13, 16, 17, 50, 100])
@pytest.mark.parametrize(("alphabet", "strand"), [("ACGT", "both"), ("ACGT", "given"), (RESIDUES, "given")])
def test_odds_and_counts_are_those_of_a_plain_loop(alphabet, strand, width):
    text, matrix = example(alphabet, width, strand)
    odds, counts, windows = plain_odds(text, matrix), np.zeros_like(matrix), text.windows(width)
    totals = np.add.reduceat(odds.sum(axis=1), text.bounds[:-1])
    for start, side, codes in every_window(text, width):
        counts[np.arange(width), codes] += odds[start, side] / totals[text.sequence_of(2 * start)]
    state = Model("one").expectation(text, Fit(matrix, 2))
    state.start()
    np.testing.assert_allclose(state.counts, counts, atol=1e-12)

    by_sequence = np.split(odds.ravel(), 2 * text.bounds[1:-1])
    best = [2 * first + row.argmax() if row.any() else -1 for first, row in zip(text.bounds, by_sequence, strict=False)]
    assert windows.best_windows(matrix)[0].tolist() == best
    means = [row[row > 0].mean() if row.any() else 1 for row in by_sequence]
    np.testing.assert_allclose(windows.mean_odds(matrix[None])[0], means, rtol=1e-9)


def test_a_window_that_could_overflow_is_refused():
    with pytest.raises(ValueError, match="101 columns"):
        Windows(example("ACGT", 4, "both")[0], 101)
