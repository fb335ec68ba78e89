"""Two tests of a partition: whether it beats shuffled data, and how far apart its clusters lie.

A row with missing values is z-scored over the values that it has, so its shift and scale depend on which are missing.
Both tests allow for that, which would otherwise pass for structure. benchmarks/calibrate_k.py measures their errors.
"""

import math

import numpy as np

from microarray.cluster.common._separation import sums_along_lines
from microarray.cluster.common.partition import Fit, count_distinct
from microarray.core.arrays import Flags, Floats, Indices
from microarray.native.nearest import distances_to_own
from microarray.native.rows import cluster_means, summarize_rows

MIN_GAIN_RATIO = 1.25  # in a large table, a gain only just above that of shuffled data is significant but of no use
MAX_SHUFFLES = 19  # to beat them all is a test at the 5% level
SHUFFLED_ROWS = 250  # over all shuffles; few rows give rough figures, so they are shuffled more often

# Cutting up data without clusters also separates the parts: by 2.7 standard deviations for the halves of a normal
# distribution, 3.5 for those of a uniform one, and 3.8 for the hexagons of a uniform plane.
APART = math.sqrt(72 / 5)
MIN_CLUSTER_SIZE = 3  # fewer rows have no spread to measure
_TINY = 1e-9  # keeps divisors above 0, where the values are near 1


def beats_shuffled(
    values: Floats, groups: Indices, k: int, fit: Fit, random: np.random.Generator, *, standardized: bool
) -> bool:
    """Whether k clusters improve on some groups of the rows by more than they do once the groups are shuffled.

    Shuffling each column within a group keeps the group's profile and spread, and destroys any structure in it.
    The gain is the fall in log inertia, as in the gap statistic (Tibshirani, Walther and Hastie 2001).
    """
    count = int(groups.max()) + 1

    def gain(rows: Floats) -> float:
        before = distances_to_own(rows, cluster_means(rows, groups, count, 1), groups, 1).sum()
        after = fit(rows, k).inertia if count_distinct(rows, k + 1) > k else 0
        return math.log(before / after) if after else math.inf

    found, missing = gain(values), np.isnan(values)
    if standardized and missing.any():
        values = _as_if_complete(values, groups, missing)
    for _ in range(min(MAX_SHUFFLES, math.ceil(SHUFFLED_ROWS / len(values)))):
        shuffled = np.empty_like(values)
        for group in range(count):
            shuffled[groups == group] = _shuffle_columns(values[groups == group], random)
        if found <= MIN_GAIN_RATIO * gain(summarize_rows(shuffled, 1, standardize=standardized).values):
            return False
    return True


def _shuffle_columns(values: Floats, random: np.random.Generator) -> Floats:
    """Each column's observed values in a new order. The missing values stay where they were."""
    mixed = values.T.copy()
    observed = ~np.isnan(mixed)
    random.permuted(mixed, axis=1, out=mixed)
    if observed.all():
        return mixed.T
    placed = np.full_like(mixed, np.nan)
    placed[observed] = mixed[~np.isnan(mixed)]
    return placed.T


def _as_if_complete(values: Floats, groups: Indices, missing: Flags) -> Floats:
    """Z-scored rows, with the mean and standard deviation that a member of their group would have in their columns."""
    centers = np.nan_to_num(cluster_means(values, groups, int(groups.max()) + 1, 1))
    expected = summarize_rows(np.where(missing, np.nan, centers[groups]), 1)
    noise = 1 - centers.var(axis=1, ddof=1)  # the members' variance is 1
    scales: Floats = np.sqrt(np.maximum(expected.deviations**2 + noise[groups], _TINY))
    return expected.means[:, None] + scales[:, None] * values


def separation(values: Floats, labels: Indices, *, standardized: bool) -> float:
    """The distance between the closest two clusters, in their rows' standard deviations along the line between them.

    It is reduced by its standard error, which for the halves of a uniform distribution is below sqrt(12 / rows).
    """
    sizes = np.bincount(labels)[:, None]
    if len(sizes) < 2 or sizes.min() < MIN_CLUSTER_SIZE:
        return 0
    k, both = len(sizes), sizes + sizes.T
    centers, observed = np.nan_to_num(cluster_means(values, labels, k, 1)), np.count_nonzero(values == values)
    if not standardized:  # values that are large, tiny or far from 0 would lose their digits in the products
        origin = centers.mean(axis=0)
        unit = np.abs(centers - origin).max() or 1
        values, centers = (values - origin) / unit, (centers - origin) / unit
    fellows, is_uneven = (
        np.maximum(sizes[:, 0] * observed / values.size - 1, 1),
        standardized and observed < values.size,
    )
    weights, means, squares = sums_along_lines(values, labels, centers, fellows, bool(is_uneven))
    means /= weights
    scatter = sizes * np.maximum(squares / weights - means**2, 0)
    deviations = np.sqrt((scatter + scatter.T) / (both - 2)) + _TINY
    separations = (1 - means - means.T) / deviations - np.sqrt(12 / both)
    return max(0, float(separations[np.triu_indices(k, 1)].min()))
