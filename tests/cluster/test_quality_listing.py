"""Quality-threshold clustering as its listing has it, which `quality` must equal."""

import numpy as np
import pytest

import microarray as ma
from tests.planted import as_sets, planted, standardized


def slow_correlations(values, fewest):
    shared = ~np.isnan(values[:, None] + values[None])
    counts = shared.sum(axis=2)
    x = np.where(shared, values[:, None], 0)
    x = np.where(shared, x - x.sum(axis=2, keepdims=True) / np.maximum(counts, 1)[..., None], 0)
    squares = (x * x).sum(axis=2)
    defined = (counts >= fewest) & (squares > 1e-20) & (squares.T > 1e-20)
    return np.where(defined, (x * x.transpose(1, 0, 2)).sum(axis=2) / np.sqrt(squares * squares.T + ~defined), 0)


def slow_distances(values, metric):
    if metric == "euclidean":
        squares = (values[:, None] - values[None]) ** 2
        counts = (~np.isnan(squares)).sum(axis=2)
        return np.where(counts, np.sqrt(np.nansum(squares, axis=2) * values.shape[1] / np.maximum(counts, 1)), np.inf)
    correlations = slow_correlations(values, 3)
    if metric == "jackknife":
        enough = (~np.isnan(values[:, None] + values[None])).sum(axis=2) >= 3
        for column in range(values.shape[1]):
            correlations = np.minimum(correlations, enough * slow_correlations(np.delete(values, column, axis=1), 2))
    return 1 - correlations


def listing(distances, diameter, min_size, seeds=None):
    distances = distances.round(11)

    def candidate(seed):
        members, reaches = [], np.full(len(distances), np.inf)
        reaches[remaining], nearest = 0, seed
        while reaches[nearest] <= diameter:
            members.append(nearest)
            reaches = np.maximum(reaches, distances[nearest])
            reaches[nearest] = np.inf
            nearest = int(reaches.argmin())
        return members

    remaining, clusters = list(range(len(distances))), set()
    while True:
        largest = max((candidate(row) for row in remaining if seeds is None or row in seeds), key=len, default=[])
        if len(largest) < min_size:
            return clusters
        clusters.add(frozenset(largest))
        remaining = [row for row in remaining if row not in largest]


@pytest.mark.parametrize("missing", [0, 0.03, 0.3])
@pytest.mark.parametrize(
    ("metric", "diameter"), [("jackknife", 0.45), ("jackknife", 1.2), ("pearson", 0.3), ("euclidean", 2.7)]
)
def test_equals_the_listing(metric, diameter, missing):
    values, _ = planted(3, 75, 13, strays=45, noise=0.6, missing=missing, seed=round(100 * missing))
    expected = listing(slow_distances(standardized(values), metric), diameter, 3)
    assert len(expected) >= 3
    assert as_sets(ma.quality(values, diameter, 3, metric=metric).labels) == expected


@pytest.mark.parametrize("threads", [1, 3])
def test_equals_the_listing_on_one_large_cluster(threads):
    values, _ = planted(1, 400, 12, noise=0.45)
    expected = listing(slow_distances(standardized(values), "jackknife"), 0.4, 3)
    assert 150 < max(map(len, expected)) < 390
    assert as_sets(ma.quality(values, 0.4, 3, threads=threads).labels) == expected


@pytest.mark.parametrize("diameter", [0.07, 0.2])
def test_equals_the_listing_on_sparse_pairs(diameter):
    values, _ = planted(1, 25, 6, strays=300, missing=0.02, seed=4)
    expected = listing(slow_distances(values, "pearson"), diameter, 4)
    assert as_sets(ma.quality(values, diameter, 4, metric="pearson").labels) == expected


@pytest.mark.parametrize(("metric", "diameter"), [("jackknife", 0.41), ("euclidean", 1.8)])
def test_ties_go_to_the_first_row(metric, diameter):
    values = np.random.default_rng(1).integers(3, size=(110, 5)).astype(float)
    values[7] = 1
    expected = listing(slow_distances(values, metric), diameter, 2)
    assert as_sets(ma.quality(values, diameter, 2, metric=metric, standardize=False).labels) == expected
