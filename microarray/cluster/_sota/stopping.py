"""When a self-organising tree stops growing: the default rule, and Herrero's rule of variability."""

import math
from collections.abc import Iterator

import numpy as np

from microarray.cluster.common.distances.metrics import BAND, METRICS, Distances, Space
from microarray.cluster.common.profiles import Profiles, with_sorted_columns
from microarray.cluster.common.structure import APART, MIN_CLUSTER_SIZE, beats_shuffled, separation
from microarray.cluster.kmeans import quick_partition
from microarray.core.arrays import Floats
from microarray.native.nearest import distances_to_own
from microarray.native.random import stream

MAX_JUDGED_ROWS = 1000  # a larger leaf is judged by a sample, which holds 25 rows for each part of the finest split
MAX_PARTS, ROWS_PER_PART = 40, 10  # of the finest split: as many as automatic k tries, each with enough rows for a mean
NULL_ROWS = 400  # their 80,000 pairs place the 5% quantile to within about 1%


def holds_clusters(members: Floats, profiles: Profiles, seed: int) -> bool:
    """The default rule: whether a split of these rows beats shuffled data.

    Real data has some structure at every scale. So a leaf is split for any structure only while it is larger than the
    clusters into which k-means cuts a continuum, sqrt(10 rows). A smaller leaf's parts must also be distinct.
    """
    count, standardized = len(members), profiles.standardized
    if count < 2 * MIN_CLUSTER_SIZE:
        return False
    random = stream(seed, count, 1)
    members = with_sorted_columns(members[random.permutation(count)[:MAX_JUDGED_ROWS]])
    together, is_large = np.zeros(len(members), np.intp), count >= math.sqrt(10 * len(profiles.values))
    # A leaf that holds many clusters gains little from one split, so finer splits are tested too.
    finest = max(2, min(count // ROWS_PER_PART, MAX_PARTS))

    def are_apart(parts: int) -> bool:
        labels = quick_partition(members, parts, seed).labels
        return separation(members, labels, standardized=standardized) >= APART

    return any(
        (is_large or are_apart(parts))
        and beats_shuffled(members, together, parts, quick_partition, random, standardized=standardized)
        for parts in sorted({2, finest if is_large else min(3, finest)})
    )


def shuffled_quantile(values: Floats, confidence: float, metric: str, random: np.random.Generator) -> float:
    """Herrero's threshold: a quantile of the distances between rows whose cells have been shuffled."""
    shuffled = random.permuted(np.sort(values[random.integers(len(values), size=NULL_ROWS)]), axis=1)
    distances = np.concatenate(
        [band[np.tri(len(band), NULL_ROWS, start - 1, bool)] for start, band in distance_bands(shuffled, metric, 1)]
    )
    return float(np.quantile(distances, confidence, method="lower"))


def varies_beyond(members: Floats, profile: Floats, widest: float, metric: str, threads: int) -> bool:
    """Whether any two members are farther apart than `widest`. The outermost are the likeliest, so they go first."""
    from_profile = distances_to_own(members, profile[None], np.zeros(len(members), np.intp), threads)
    outermost = np.argsort(-from_profile, kind="stable")
    return any(
        band[:, :start].max(initial=0) > widest or np.tril(band[:, start : start + len(band)], -1).max() > widest
        for count in sorted({min(BAND, len(members)), len(members)})  # a few are enough for most leaves
        for start, band in distance_bands(members[outermost[:count]], metric, threads)
    )


def distance_bands(values: Floats, metric: str, threads: int) -> Iterator[tuple[int, Floats]]:
    """See `Distances.bands`. The weights of the other columns make up for empty ones."""
    present = values.compress(~np.isnan(values).all(axis=0), axis=1)
    weights = np.full(present.shape[1], values.shape[1] / present.shape[1])
    return Distances(Space(present, weights, METRICS[metric], bool(np.isnan(present).any()), threads)).bands()
