"""The pairs of rows that lie within a diameter of each other, found without a distance matrix."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from microarray.cluster._close_pairs import STRIPE, PairFinder, join_groups
from microarray.core.arrays import Floats, Indices
from microarray.core.limits import require_memory
from microarray.core.progress import Progress
from microarray.native.rows import useful_threads
from microarray.native.threads import check_interrupt

Pairs = NDArray[np.int32]  # each line holds a row, a later row and their distance

_BYTES_FOR_A_PAIR = 36  # as it is found, in both rows' lists, and in their candidates


def pair_finder(values: Floats, metric: str, diameter: float, threads: int) -> PairFinder:
    """A finder over `values`, which are standardised unless the metric is Euclidean."""
    origin, scale = np.zeros(values.shape[1]), 1.0
    if metric == "euclidean":
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        origin = lowest / 2 + highest / 2
        scale = 1 / max(np.nanmax(highest - origin) * np.sqrt(values.shape[1]), diameter, 1e-300)
    return PairFinder(values, origin, scale, metric, diameter, useful_threads(values, threads, passes=4 * STRIPE))


def linked_groups(values: Floats, metric: str, diameter: float, threads: int, progress: Progress) -> Indices:
    """For each row, the first row that a chain of close pairs leads to."""
    groups = np.arange(len(values))
    for found, compared in _search(values, metric, diameter, groups, threads):
        join_groups(groups, found)
        progress("linking rows", round(100 * compared), 100)
    return groups


def close_pairs(values: Floats, metric: str, diameter: float, threads: int) -> list[Pairs]:
    """Every close pair, in parts."""
    parts, count = [], 0
    for found, compared in _search(values, metric, diameter, np.arange(len(values)), threads):
        parts.append(found)
        count += len(found)
        work = f"keeping about {count / compared:,.0f} close pairs"
        require_memory(_BYTES_FOR_A_PAIR * count / compared, work, "lower --diameter, or cluster fewer rows")
    return parts


def _search(
    values: Floats, metric: str, diameter: float, groups: Indices, threads: int
) -> Iterator[tuple[Pairs, float]]:
    """Each stripe's close pairs from different `groups`, with the share of all pairs compared so far."""
    finder, rows = pair_finder(values, metric, diameter, threads), len(values)
    for start in range(0, rows, STRIPE):
        check_interrupt()
        yield finder.pairs_of_stripe(start, groups), 1 - max(0, 1 - (start + STRIPE) / rows) ** 2
