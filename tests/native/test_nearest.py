import numpy as np
import pytest

from microarray.native import nearest
from microarray.native.nearest import NearestSearch
from microarray.native.rows import cluster_means, summarize_rows
from tests.planted import planted


@pytest.mark.parametrize("cells_to_copy", [0, 10**6])
@pytest.mark.parametrize("missing", [0, 0.4])
@pytest.mark.parametrize("k", [1, 2, 7, 9, 16, 33, 70])
@pytest.mark.parametrize("columns", [1, 3, 16, 41])
def test_nearest_equals_the_plain_search(columns, k, missing, cells_to_copy, monkeypatch):
    monkeypatch.setattr(nearest, "MAX_CELLS_TO_COPY", cells_to_copy)
    values = planted(3, 203, columns, missing=missing)[0]
    centers = np.random.default_rng(k).normal(size=(k, columns))
    distances = np.nansum((values[:, None] - centers) ** 2, axis=2)
    found = NearestSearch(values, 1).nearest(centers, 1)
    assert np.array_equal(found.labels, distances.argmin(axis=1))
    assert np.allclose(found.squared_distances, distances.min(axis=1), rtol=1e-4, atol=1e-3)
    second = np.sort(distances, axis=1)[:, min(1, k - 1)]
    assert np.allclose(distances[np.arange(203), found.runners_up], second, rtol=1e-4, atol=1e-3)


def test_labels_are_exact_when_the_centres_numbers_take_most_bits_of_a_distance():
    values, centers = (np.random.default_rng(rows).normal(size=(rows, 12)) for rows in (100, 40_000))
    expected = [np.square(centers - row).sum(axis=1).argmin() for row in values]
    assert NearestSearch(values, 2).nearest(centers, 2).labels.tolist() == expected


def test_the_first_of_equal_centres_wins():
    values = np.random.default_rng(0).normal(size=(60, 5))
    assert NearestSearch(values, 1).nearest(np.tile(values, (3, 1)), 1).labels.tolist() == list(range(60))


def test_double_precision_decides_near_ties():
    values = np.random.default_rng(0).normal(size=(500, 30))
    centers = values[0] + 1e-9 * np.random.default_rng(1).normal(size=(20, 30))
    distances = ((values[:, None] - centers) ** 2).sum(axis=2)
    assert np.array_equal(NearestSearch(values, 1).nearest(centers, 1).labels, distances.argmin(axis=1))


@pytest.mark.parametrize("columns", [5, 9, 16, 35])
def test_row_statistics_equal_numpys(columns):
    values, labels = planted(3, 400, columns, missing=0.1 if columns > 5 else 0)
    summary = summarize_rows(values, 2, standardize=True)
    means, deviations = np.nanmean(values, axis=1), np.nanstd(values, axis=1, ddof=1)
    assert np.array_equal(summary.observed, np.isfinite(values).sum(axis=1))
    assert np.allclose(summary.values, (values - means[:, None]) / deviations[:, None], equal_nan=True)
    assert np.allclose(cluster_means(values, labels, 3, 2), [np.nanmean(values[labels == c], axis=0) for c in range(3)])
