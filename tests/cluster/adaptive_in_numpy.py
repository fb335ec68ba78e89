"""Adaptive clustering, slow and obvious: the oracle of the tests, and the peer of the benchmark."""

import math

import numpy as np

from microarray.native.random import stream
from tests.planted import standardized


def distances(rows, center):
    steps, cells = rows - center, (~np.isnan(rows)).sum(axis=1)
    levels = np.where(cells < rows.shape[1], np.nansum(steps, axis=1) ** 2 / cells, 0)
    return np.sqrt(np.maximum(np.nansum(steps**2, axis=1) - levels, 0) * (rows.shape[1] - 1) / (cells - 1))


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
        return math.log(share / (1 - share)) - dimensions / 2 * math.log(2 * math.pi * variance) + constant

    share, variance = inside.mean(), max(squares[inside].mean() / dimensions, 1e-6)
    for _ in range(500):
        weights = np.exp(-np.logaddexp(0, squares / (2 * variance) - log_odds()))
        if weights.max() < 1e-13:
            return 0
        before = share, variance
        share, variance = min(weights.mean(), 1 - 1e-9), max(weights @ squares / weights.sum() / dimensions, 1e-6)
        if np.abs(np.subtract(before, (share, variance))).max() < 1e-3:
            break
    return math.sqrt(max(2 * variance * (log_odds() - math.log(significance / (1 - significance))), 0) / scale)


def settle(rows, trial, start, significance, effective):
    for _ in range(10):
        if (center := locate(rows, trial, start)) is None:
            break
        d = distances(rows, center)
        if not (radius := fitted_radius(d, trial, significance, rows.shape[1], effective)):
            break
        if abs(radius - trial) / trial < 0.1:
            return np.argsort(d, kind="stable")[: (d < radius).sum()]
        trial, start = radius, None if start is None else center
    return []


def accepted_size(members, count, min_size, effective, least=0):
    columns, cells, seen = members.shape[1], np.nan_to_num(members), np.cumsum(~np.isnan(members), axis=0)
    products = (np.cumsum(cells, axis=0) ** 2 - np.cumsum(cells**2, axis=0)).sum(axis=1)
    correlations = products / np.maximum((seen * (seen - 1)).sum(axis=1), 1) * columns / (columns - 1)
    sizes = range(1, len(members) + 1)
    size = max((size for size in sizes if correlations[size - 1] >= min(0.5, 12 / effective)), default=1)
    if size < max(min_size, 2, len(members) / 4) or correlations[size - 1] < least:
        return 0
    members, counts = members[:size], seen[size - 1]
    between = np.count_nonzero(counts) - 2
    within = counts.sum() - 2 * size - between
    if min(between, within) <= 0:
        return 0
    expected = between / (between + within)
    explained = np.clip(counts @ mean(members) ** 2 / np.nansum(members**2), expected, 1 - 0.02 * (1 - expected))
    log_chance = between * math.log(explained / expected) + within * math.log((1 - explained) / (1 - expected))
    return size if math.log(math.comb(count, size)) + log_chance / 2 * (effective - 2) / (columns - 2) <= 0 else 0


def slow_adaptive(table, effective, significance=0.95, min_size=5):
    values, random = standardized(table), stream(0, 1)
    labels, trial = np.full(len(values), -1), math.sqrt(values.shape[1] - 1) / 2

    def around(row):
        return distances(values[remaining], np.nan_to_num(values[row]))

    def dense_starts():
        while True:
            for row in sorted(random.permutation(remaining)[:512], key=lambda row: np.sort(around(row))[min_size - 1]):
                if row in remaining:
                    yield np.nan_to_num(values[remaining[np.argsort(around(row))[:min_size]]]).mean(axis=0)

    for starts, most_failures in (None, 1), (dense_starts(), 20):
        remaining, failures, fruitless = np.flatnonzero(labels < 0), 0, 0
        while len(remaining) >= min_size and failures < most_failures and fruitless < 20:
            rows, start = values[remaining], starts and next(starts)
            inside = settle(rows, trial, start, significance, effective)
            if starts and len(inside) < min_size:
                wider = np.sort(distances(rows, start))[: 2 * min_size + 1][-2:].mean()
                second = settle(rows, wider, start, significance, effective) if wider > trial else []
                if len(second) and accepted_size(rows[second], len(values), min_size, effective):
                    inside = second
            fruitless += 1
            failures = 0 if len(inside) else failures + 1
            least = 0 if starts else 0.5
            if len(inside) and (size := accepted_size(rows[inside], len(values), min_size, effective, least)):
                inside, fruitless = inside[:size], 0
                labels[remaining[inside]] = labels.max() + 1
            remaining = np.delete(remaining, inside)
    return labels
