"""Nearest centres, by Euclidean distance over each row's observed cells."""

from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.native import _nearest
from microarray.native.rows import useful_threads
from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt

# A copy of the rows in single precision speeds up searches. Beyond 256 MB, the memory matters more.
MAX_CELLS_TO_COPY = 2**26


class Nearest(NamedTuple):
    """Each field has an entry for each row. Labels are exact; the other two have the errors of single precision."""

    labels: Indices
    runners_up: Indices
    squared_distances: Floats


class NearestSearch:
    """Rows, prepared once for many searches.

    >>> search = NearestSearch(np.array([[0.0, 1.0], [np.nan, 8.0]]), threads=1)
    >>> search.nearest(np.array([[0.0, 9.0], [1.0, 1.0]]), threads=1).labels
    array([1, 0])
    """

    def __init__(self, values: Floats, threads: int) -> None:
        self.values = values
        self.compiled = _nearest.Rows(values, values.size <= MAX_CELLS_TO_COPY, useful_threads(values, threads))
        self.means = self.compiled.means

    def complete(self, centers: Floats) -> Floats:
        """The centres, with the column's mean in place of each missing value."""
        return np.where(np.isnan(centers), self.means, centers)

    def threads_for(self, centers: Floats, threads: int) -> int:
        """How many of `threads` a search among these centres can keep busy."""
        return useful_threads(self.values, threads, passes=1 + len(centers) // 8)

    def nearest(self, centers: Floats, threads: int) -> Nearest:
        """Each row's nearest centre; the first, in a tie."""
        count = len(self.values)
        labels, runners_up, distances = np.empty(count, np.intp), np.empty(count, np.intp), np.empty(count)
        threads = self.threads_for(centers, threads)
        compiled = _nearest.Centers(self.compiled, np.ascontiguousarray(self.complete(centers)), threads)
        step = max(64, PRODUCTS_AT_ONCE // centers.size)
        for first in range(0, count, step):
            check_interrupt()
            rows = slice(first, first + step)
            _nearest.assign(compiled, first, labels[rows], runners_up[rows], distances[rows], threads)
        return Nearest(labels, runners_up, distances)


def distances_to_own(values: Floats, centers: Floats, labels: Indices, threads: int) -> Floats:
    """The exact squared distance from each row to `centers[labels]`. No label may be negative."""
    out = np.empty(len(values))
    _nearest.distances_to_own(values, np.ascontiguousarray(centers), labels, out, useful_threads(values, threads))
    return out
