"""FlexiCo's annealing as its listing has it. The partitions of `flexico` must have the same distribution."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import microarray as ma
from tests.planted import as_sets

ROWS = np.array([[0, 0.1, 1.0], [0, 0.9, 0.2], [1, 1.7, 2.1], [1, 4.0, 3.2], [1, 5.1, 2.6], [0, 3.3, 5.0]])


def log_densities(rows, members, bits):
    """Of each row, under the parameters of a cluster with these members."""
    seen, mean = np.isfinite(members).sum(axis=0), np.nansum(members, axis=0) / np.isfinite(members).sum(axis=0).clip(1)
    variance = np.where(seen > 1, (np.nansum((members - mean) ** 2, axis=0) / (seen - 1).clip(1)).clip(1e-5), 10)
    bernoulli = np.log((1 - np.abs(rows - mean))[:, :bits].clip(1e-5, 1 - 1e-5))
    normal = -(np.log(2 * np.pi * variance) + (rows - mean) ** 2 / variance)[:, bits:] / 2
    return np.nansum(np.hstack([bernoulli, normal]), axis=1)


def obvious_score(values, bits, labels, penalty, weighted):
    clusters = [values[labels == label] for label in set(labels)]
    weights = sum((len(rows) if weighted else 1) * np.log(len(rows) / len(values)) for rows in clusters)
    log_likelihood = weights + sum(log_densities(rows, rows, bits).sum() for rows in clusters)
    return -2 * log_likelihood + penalty * (len(clusters) * (2 * values.shape[1] - bits + 1) - 1)


@cache
def fit(cluster):
    """The log of the cluster's weight times its density, at every row."""
    return np.log(len(cluster) / len(ROWS)) + log_densities(ROWS, ROWS[list(cluster)], 1)


def score(clusters):
    return sum(2 * 6 - 2 * fit(cluster)[list(cluster)].sum() for cluster in clusters)  # AIC, less a constant


def split(cluster, random):
    """The rows that leave, by two-means from two random rows or, in peeling, from one row and the cluster's mean."""
    members, peel = random.permutation(cluster), random.random() < 0.3
    rows, weights = ROWS[members], 1 / (ROWS[members].var(axis=0, ddof=1).clip(1e-5) + np.array([0.1, 0, 0]))
    stay, leave, handicap = rows.mean(axis=0) if peel else rows[1], rows[0], 0
    for _ in range(3):
        leaving = (rows - leave) ** 2 @ weights + handicap < (rows - stay) ** 2 @ weights
        stay, leave = (rows[side if side.any() else ...].mean(axis=0) for side in (~leaving | peel, leaving))
        handicap = 2 * peel * np.log(max((~leaving).sum(), 1) / max(leaving.sum(), 1))
    return tuple(members[leaving].tolist())


def propose(clusters, random):
    """A cluster is a tuple of rows, the latest first. Returns the rows to move, their cluster and their target."""
    draw, row = random.random(), random.integers(len(ROWS))
    if draw < 0.25 and random.random() < 0.5:  # half the merges start from a random cluster
        row = clusters[random.integers(len(clusters))][0]
    own = next(cluster for cluster in clusters if row in cluster)
    best = max((cluster for cluster in clusters if cluster != own), key=lambda other: fit(other)[row], default=())
    if draw < 0.25:
        return (best, best, own) if len(own) > len(best) else (own, own, best)
    if draw < 0.5:
        return split(own, random) if len(own) > 1 else (), own, ()
    return (row,), own, () if random.random() < 0.05 else best


def listing(start, random, temperature=20, cooling=0.92, temperatures=20, moves=1):
    """The last partition, and the best."""
    best = clusters = [(row,) for row in range(6)] if start == "agglomerative" else [(5, 4, 3, 2, 1, 0)]
    for step in range(temperatures):
        for _ in range(moves):
            rows, source, target = propose(clusters, random)
            changed = [tuple(row for row in source if row not in rows), rows[::-1] + target]
            proposal = [cluster for cluster in clusters if cluster not in (source, target)] + [*filter(None, changed)]
            if score(proposal) - score(clusters) < temperature * cooling**step * random.exponential():  # Metropolis
                clusters = proposal
        best = min(best, clusters, key=score)
    return [frozenset(map(frozenset, partition)) for partition in (clusters, best)]


@pytest.mark.parametrize("start", ["agglomerative", "divisive"])
def test_the_partitions_have_the_listings_distribution(start):
    settings = {"start_temperature": 20, "cooling": 0.92, "max_temperatures": 20, "moves": 1, "chains": 1}
    settings |= {"merge_split_probability": 0.5, "start": start, "em_iterations": 0, "threads": 1}
    runs = (ma.flexico(ROWS[:, :1], ROWS[:, 1:], "AIC", seed=seed, **settings) for seed in range(400))
    ours = [[frozenset(as_sets(labels)) for labels in (found.checkpoint.labels, found.labels)] for found in runs]
    theirs = [listing(start, np.random.default_rng(seed)) for seed in range(400)]
    for which in range(2):
        sides = [Counter(run[which] for run in side) for side in (ours, theirs)]
        common = [partition for partition, count in (sides[0] + sides[1]).items() if count >= 20]
        counts = np.array([[side[partition] for partition in common] for side in sides])
        assert len(common) > 1
        assert chi2_contingency(np.column_stack([counts, 401 - counts.sum(axis=1)])).pvalue > 1e-3
