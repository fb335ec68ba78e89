"""The pairs of rows that lie within a diameter of each other, found without a distance matrix."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from microarray.cluster._quality._close_pairs import STRIPE, PairFinder, join_groups
from microarray.core.arrays import Floats, Indices
from microarray.core.limits import require_memory
from microarray.core.progress import Progress
from microarray.native.rows import useful_threads
from microarray.native.threads import check_interrupt

Pairs = NDArray[np.int32]  # each line holds a row, a later row and their distance

_BYTES_FOR_A_PAIR = 36  # as it is found, in both rows' lists, and in their candidates
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_SAMPLED_STRIPES = 8  # they tell how many pairs there will be


def pair_finder(values: Floats, metric: str, diameter: float, threads: int) -> PairFinder:
    """A finder over `values`, which are standardised unless the metric is Euclidean."""
    origin, scale = np.zeros(values.shape[1]), 1.0
    if metric == "euclidean":
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        origin = lowest / 2 + highest / 2
        scale = 1 / max(np.nanmax(highest - origin) * np.sqrt(values.shape[1]), diameter, 1e-300)
    return PairFinder(values, origin, scale, metric, diameter, useful_threads(values, threads, passes=4 * STRIPE))


def linked_groups(values: Floats, metric: str, diameter: float, threads: int, progress: Progress) -> Indices:
    """For each row, the first row that a chain of close pairs leads to. Refuses a group whose pairs would not fit."""
    finder, rows = pair_finder(values, metric, diameter, threads), len(values)
    groups, counts, sampled = np.arange(rows), np.zeros(rows), 0.0
    for found, compared in islice(_search(finder, np.arange(rows)), _SAMPLED_STRIPES):
        join_groups(groups, found)
        counts, sampled = counts + np.bincount(found[:, 0], minlength=rows), compared
    _require_room(np.bincount(groups, counts).max() / sampled)
    for found, compared in _search(finder, groups):
        join_groups(groups, found)
        progress("linking rows", round(100 * compared), 100)
    return groups


def close_pairs(values: Floats, metric: str, diameter: float, threads: int) -> list[Pairs]:
    """Every pair within the diameter, with its distance, in parts. No other pair can be in a cluster."""
    parts, count = [], 0
    for found, compared in _search(pair_finder(values, metric, diameter, threads), np.arange(len(values))):
        parts.append(found)
        count += len(found)
        if len(parts) % _SAMPLED_STRIPES == 0:
            _require_room(count / compared)
    return parts


def _require_room(pairs: float) -> None:
    work = f"keeping about {pairs:,.0f} close pairs"
    require_memory(_BYTES_FOR_A_PAIR * pairs, work, "lower --diameter, or cluster fewer rows")


def _search(finder: PairFinder, groups: Indices) -> Iterator[tuple[Pairs, float]]:
    """Each stripe's close pairs from different `groups`, with the fraction of all pairs compared so far.

    The stripes are scattered, so that the first few stand for the whole of a sorted table.
    """
    starts = np.arange(0, len(groups), STRIPE)
    starts = starts[np.argsort(np.arange(len(starts)) * _GOLDEN_RATIO % 1)]
    pairs_so_far = np.cumsum(len(groups) - starts)
    for start, compared in zip(starts.tolist(), (pairs_so_far / pairs_so_far[-1]).tolist(), strict=True):
        check_interrupt()
        yield finder.pairs_of_stripe(start, groups), compared
