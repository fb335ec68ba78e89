"""De Smet's search as its listing has it, which `adaptive` must equal without its last step."""

import math

import numpy as np
import pytest

import microarray as ma
from tests.planted import as_sets, planted, standardized


def distances(rows, center):
    steps, cells = rows - center, (~np.isnan(rows)).sum(axis=1)
    offsets = np.where(cells < rows.shape[1], np.nansum(steps, axis=1) ** 2 / cells, 0)
    return np.sqrt(np.maximum(np.nansum(steps**2, axis=1) - offsets, 0) * (rows.shape[1] - 1) / (cells - 1))


def mean(rows):
    return np.nansum(rows, axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)


def locate(rows, trial, start):
    center = mean(rows) if start is None else start
    radius = max(distances(rows, center).max(), trial) if start is None else trial
    delta, before = (radius - trial) / 30, None
    for _ in range(100):
        d = distances(rows, center)
        wider, radius = radius, max(trial, radius - delta)
        if d.min() >= radius:
            radius = (wider + d.min()) / 2
        inside = d < radius
        if not inside.any():
            return None
        if radius == trial and np.array_equal(inside, before):
            return center
        center, before = mean(rows[inside]), inside
    return None


def fitted_radius(d, trial, significance, columns, effective):
    effective = max(effective, min(15, columns))
    inside, dimensions, scale = d < trial, effective - 2, (effective - 1) / (columns - 1)
    if inside.all():
        return trial
    if inside.sum() < 2:
        return 0
    squares = d * d * scale
    surface = math.log(2) + (dimensions + 1) / 2 * math.log(math.pi)
    constant = surface - math.lgamma((dimensions + 1) / 2) + dimensions / 2 * math.log(dimensions + 1)

    def log_odds():
        return math.log(prior / (1 - prior)) - dimensions / 2 * math.log(2 * math.pi * variance) + constant

    prior, variance = inside.mean(), max(squares[inside].mean() / dimensions, 1e-6)
    for _ in range(500):
        weights = np.exp(-np.logaddexp(0, squares / (2 * variance) - log_odds()))
        if weights.max() < 1e-13:
            return 0
        before = prior, variance
        prior, variance = min(weights.mean(), 1 - 1e-9), max(weights @ squares / weights.sum() / dimensions, 1e-6)
        if np.abs(np.subtract(before, (prior, variance))).max() < 1e-3:
            break
    return math.sqrt(max(2 * variance * (log_odds() - math.log(significance / (1 - significance))), 0) / scale)


def find_cluster(rows, trial, start, significance, effective):
    for _ in range(10):
        if (center := locate(rows, trial, start)) is None:
            break
        d = distances(rows, center)
        if not (radius := fitted_radius(d, trial, significance, rows.shape[1], effective)):
            break
        if abs(radius - trial) / trial < 0.1:
            return np.argsort(d, kind="stable")[: (d < radius).sum()], radius
        trial, start = radius, None if start is None else center
    return [], 0


def mean_correlations(rows):
    """Of the first row, the first two, and so on."""
    cells, seen = np.nan_to_num(rows), np.cumsum(~np.isnan(rows), axis=0)
    products = (np.cumsum(cells, axis=0) ** 2 - np.cumsum(cells**2, axis=0)).sum(axis=1)
    return products / np.maximum((seen * (seen - 1)).sum(axis=1), 1) * rows.shape[1] / (rows.shape[1] - 1)


def listing(rows, effective, significance=0.95, min_size=5):
    """Each cluster's rows, nearest first."""
    clusters, remaining, failures, rejected = [], np.arange(len(rows)), 0, 0
    trial = first = math.sqrt(rows.shape[1] - 1) / 2
    while len(remaining) >= min_size and failures < 2 and rejected < 10:
        inside, radius = find_cluster(rows[remaining], trial, None, significance, effective)
        if not len(inside):
            failures, trial = failures + 1, first
            continue
        members, remaining, failures, rejected = remaining[inside], np.delete(remaining, inside), 0, rejected + 1
        if len(members) >= min_size and mean_correlations(rows[members])[-1] >= min(0.5, 3 / math.sqrt(effective - 1)):
            clusters, trial, rejected = [*clusters, members], radius, 0
    return clusters


@pytest.mark.parametrize(("columns", "noise", "missing"), [(9, 0.4, 0), (17, 0.5, 0.1), (40, 0.6, 0), (200, 0.5, 0.2)])
def test_the_clusters_are_the_listings(columns, noise, missing):
    values, _ = planted(6, 360, columns, strays=200, noise=noise, missing=missing)
    found = ma.adaptive(values, polish=False)
    assert found.k > 1 and "polish" not in " ".join(found.procedure)
    assert as_sets(found.labels) == set(
        map(frozenset, listing(standardized(values), found.scores["effective_columns"]))
    )
