"""When a leaf of a self-organising tree deserves to be split."""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from microarray.cluster.common.distances.metrics import BAND, METRICS, Distances, Space
from microarray.cluster.common.lloyd import Partition, count_distinct, iterate
from microarray.cluster.common.profiles import Profiles, with_sorted_columns
from microarray.cluster.common.seeding import plus_plus_starts
from microarray.cluster.common.separation import CLEAR, least_separation
from microarray.core.arrays import Floats
from microarray.native.nearest import NearestSearch, distances_to_own
from microarray.native.rows import summarize_rows

JUDGED_ROWS = 3000  # a larger leaf is judged by a sample
USEFUL_SIZE = 5
CLEARLY = 1.5  # times the gain of halving shuffled rows
# Cut finely, a leaf that holds groups leaves less unexplained than this share of what shuffled rows do.
GROUPED, DISTINCTLY_GROUPED = 0.85, 0.6
APART = 1.1  # times the separation of the halves of shuffled rows
FINEST_CUT = 40
NULL_ROWS = 400  # their pairs give the confidence threshold


def beats_shuffled(members: Floats, profiles: Profiles, random: np.random.Generator) -> bool:
    """The default rule. Shuffling each column keeps a leaf's profile and spread, and destroys any groups in it.

    Real data has some structure at every scale, so a small leaf must hold distinct groups.
    """
    count, table_rows = len(members), len(profiles.values)
    if count < min(2 * USEFUL_SIZE, table_rows):
        return False
    members = with_sorted_columns(members[random.permutation(count)[:JUDGED_ROWS]])
    search = NearestSearch(members, 1)

    @cache
    def shuffled(_number: int) -> NearestSearch:
        mixed = shuffled_columns(members, random)
        return NearestSearch(summarize_rows(mixed, 1, standardize=profiles.standardized).values, 1)

    def beats(measure: Callable[[NearestSearch, Partition], float], parts: int, times: float, least: float = 0) -> bool:
        found = measure(search, cut(search, parts, random))
        nulls = map(shuffled, range(1 if count >= 100 else 5))  # few rows give rough figures
        return found >= least and all(found > times * measure(null, cut(null, parts, random)) for null in nulls)

    is_large = count >= 3 * math.sqrt(table_rows)
    finest = count_distinct(members, min(max(count // (2 * USEFUL_SIZE), 2), FINEST_CUT))
    return (
        (is_large and beats(explained, 2, CLEARLY))
        or beats(tightness, finest, 1 / (GROUPED if is_large else DISTINCTLY_GROUPED))  # many, halved, look like none
        or beats(separation, 2, APART, CLEAR)
    )


def shuffled_columns(members: Floats, random: np.random.Generator) -> Floats:
    """Each column's observed cells in a new order, and the gaps where they were."""
    mixed, gaps = random.permuted(members, axis=0), np.isnan(members)
    if gaps.any():
        mixed.T[~gaps.T] = mixed.T[~np.isnan(mixed.T)]
        mixed[gaps] = np.nan
    return mixed


def cut(search: NearestSearch, parts: int, random: np.random.Generator) -> Partition:
    """A quick k-means."""
    return iterate(search, plus_plus_starts(search, parts, int(random.integers(2**62)), 1)(0, 1), 10, 1)


def tightness(search: NearestSearch, parts: Partition) -> float:
    """The sum of squares of the whole, over that of the parts."""
    whole = float(search.nearest(search.means[None], 1).squared_distances.sum())
    return whole / parts.inertia if parts.inertia else math.inf


def explained(search: NearestSearch, parts: Partition) -> float:
    """The share of the sum of squares that lies between the parts."""
    return 1 - 1 / tightness(search, parts)


def separation(search: NearestSearch, parts: Partition) -> float:
    """See `least_separation`."""
    return least_separation(search.values, parts)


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
