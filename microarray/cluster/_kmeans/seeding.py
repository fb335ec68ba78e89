"""The centres from which k-means starts."""

from collections.abc import Callable

import numpy as np

from microarray.cluster._kmeans._seeding import Sample
from microarray.core.arrays import Floats
from microarray.native.nearest import NearestSearch
from microarray.native.random import stream
from microarray.native.rows import cluster_means, useful_threads

MAX_PILOT_SEEDS = 48  # three vectors of centres, so that the pilot costs no more than one round of k-means

Starts = Callable[[int, int], Floats]
"""The centres of the start with this number, found on so many threads."""


def random_starts(search: NearestSearch, k: int, seed: int, _threads: int) -> Starts:
    """The means of a random partition."""

    def centers(start: int, threads: int) -> Floats:
        labels = stream(seed, start).permutation(len(search.values)) % k
        return search.complete(cluster_means(search.values, labels, k, threads))

    return centers


def plus_plus_starts(search: NearestSearch, k: int, seed: int, threads: int) -> Starts:
    """Rows that lie far apart (Arthur and Vassilvitskii 2007). A large table is seeded from a sample."""
    # The sample has 40 rows for each seed, and 6 once k is large, where relocation mends what it misses.
    count, size = len(search.values), max(1000, min(40 * k, 2000 + 6 * k))
    if count <= 2 * size:
        whole = Sample(search.compiled, np.arange(count), np.ones(count))
        return lambda start, threads: whole.spread_seeds(k, seed, start, useful_threads(search.values, threads, 4))
    probabilities = _sampling_probabilities(search, min(k, MAX_PILOT_SEEDS), stream(seed), threads)
    cumulative = np.cumsum(probabilities)

    def centers(start: int, threads: int) -> Floats:
        steps = (np.arange(size) + stream(seed, start).random(size)) / size
        members = np.searchsorted(cumulative[:-1], steps * cumulative[-1])
        sample = Sample(search.compiled, members, 1 / (count * probabilities[members]))
        return sample.spread_seeds(k, seed, start, useful_threads(search.values[:size], threads, 4))

    return centers


def _sampling_probabilities(search: NearestSearch, k: int, random: np.random.Generator, threads: int) -> Floats:
    """Favour rows far from some pilot seeds, so that a small, distant cluster is not missed (Bachem et al. 2018)."""
    count = len(search.values)
    distances = search.nearest(search.values[random.integers(count, size=k)], threads).squared_distances
    probabilities: Floats = 1 / count + distances / max(distances.sum(), np.finfo(float).tiny)
    return probabilities
