"""Adaptive clustering with its last step, slow and obvious: a test oracle, and the benchmark's peer."""

import math

import numpy as np

from microarray.native.random import stream
from tests.cluster.test_adaptive_listing import distances, find_cluster, listing, mean, mean_correlations
from tests.planted import standardized


def verified_size(members, count, min_size, effective):
    size = np.flatnonzero(mean_correlations(members) >= min(0.5, 12 / effective)).max(initial=0) + 1
    members, columns = members[:size], members.shape[1]
    counts = (~np.isnan(members)).sum(axis=0)
    between = np.count_nonzero(counts) - 2
    within = counts.sum() - 2 * size - between
    if size < max(min_size, 2) or min(between, within) <= 0:
        return 0
    expected = between / (between + within)
    explained = np.clip(counts @ mean(members) ** 2 / np.nansum(members**2), expected, 1 - 1e-6)
    log_p = between * math.log(explained / expected) + within * math.log((1 - explained) / (1 - expected))
    return size if math.log(math.comb(count, size)) + log_p / 2 * (effective - 2) / (columns - 2) <= 0 else 0


def slow_adaptive(table, effective, significance=0.95, min_size=5):
    values, random = standardized(table), stream(0, 1)
    labels, trial = np.full(len(values), -1), math.sqrt(values.shape[1] - 1) / 2
    for members in listing(values, effective, significance, min_size):
        size = verified_size(values[members], len(values), min_size, effective)
        if size and mean_correlations(values[members])[size - 1] >= 0.5:
            labels[members[:size]] = labels.max() + 1

    def around(row):
        return distances(values[remaining], np.nan_to_num(values[row]))

    def dense_starts():
        while True:
            for row in sorted(random.permutation(remaining)[:512], key=lambda row: np.sort(around(row))[min_size - 1]):
                if row in remaining:
                    yield np.nan_to_num(values[remaining[np.argsort(around(row))[:min_size]]]).mean(axis=0)

    remaining, fruitless, starts = np.flatnonzero(labels < 0), 0, dense_starts()
    while len(remaining) >= min_size and fruitless < 10:
        rows, start, fruitless = values[remaining], next(starts), fruitless + 1
        inside, _ = find_cluster(rows, trial, start, significance, effective)
        if (
            len(inside) < min_size
            and (wider := np.sort(distances(rows, start))[: 2 * min_size + 1][-2:].mean()) > trial
        ):
            second, _ = find_cluster(rows, wider, start, significance, effective)
            inside = second if len(second) and verified_size(rows[second], len(values), min_size, effective) else inside
        if len(inside) and (size := verified_size(rows[inside], len(values), min_size, effective)):
            inside, fruitless = inside[:size], 0
            labels[remaining[inside]] = labels.max() + 1
        remaining = np.delete(remaining, inside)
    return labels
