"""Passes over a whole table that take no more memory than their result.

A step overwrites the values that an earlier step has made. The caller's own values are `protected` from that.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from microarray.analysis.prepare._loops import _passes
from microarray.core.arrays import Flags, Floats
from microarray.core.table import Table
from microarray.native.rows import useful_threads
from microarray.native.threads import map_tasks

Result = TypeVar("Result")
Rewrite = Callable[[Floats, Floats], object]
"""Puts the new values of some rows into its second argument, which may be the first, as `np.log2` does."""

CELLS_IN_A_BLOCK = 2**16  # half a megabyte, which stays in the cache with a copy
MIN_COLUMNS = 8  # in a block; they fill a cache line, so that the table is read from memory only once
PARTS = 16  # that a sum is divided into, whatever the number of threads


class Survey(NamedTuple):
    """For each column."""

    ends: Floats  # a row of the lowest values, and one of the highest; NaN in a column without values
    totals: Floats
    missing: Floats  # how many values are

    @property
    def lowest(self) -> float:
        """Of all the values."""
        return float(np.fmin.reduce(self.ends[0]))

    @property
    def highest(self) -> float:
        """Of all the values."""
        return float(np.fmax.reduce(self.ends[1]))


def survey(values: Floats, threads: int) -> Survey:
    """The range, the total and the missing values of each column, in one pass."""
    parts = np.zeros((4, min(PARTS, len(values) // 256 + 1), values.shape[1]))
    parts[0], parts[1] = np.inf, -np.inf
    _passes.survey(values, parts, useful_threads(values, threads))
    with np.errstate(invalid="ignore", over="ignore"):
        totals, missing = parts[2:].sum(axis=1)
    return Survey(
        np.where(missing < len(values), [parts[0].min(axis=0), parts[1].max(axis=0)], np.nan), totals, missing
    )


def protected(table: Table, given: Floats) -> Table:
    """The table with a read-only view of its values, if they are still the `given` ones."""
    if not np.may_share_memory(table.values, given):
        return table
    view = table.values.view()
    view.flags.writeable = False
    return replace(table, values=view)


def room_for(values: Floats, rows: int, threads: int) -> tuple[Floats, int]:
    """Where the new rows go, and the threads that may write them. Rows that move up in place must do so in order."""
    if not values.flags.writeable:
        return np.empty((rows, values.shape[1])), useful_threads(values, threads)
    return values[:rows], useful_threads(values, threads) if rows == len(values) else 1


def map_blocks(function: Callable[[slice], Result], shape: Sequence[int], threads: int, least: int = 1) -> list[Result]:
    """Call a function with each block of the rows of something of this shape. A block has at `least` so many."""
    step = max(least, CELLS_IN_A_BLOCK // max(shape[1], 1))
    return map_tasks(function, [slice(start, start + step) for start in range(0, shape[0], step)], threads)


def rewritten(values: Floats, rewrite: Rewrite, threads: int, unwanted: Flags | None = None) -> Floats:
    """The new values, without some rows."""
    kept = np.arange(len(values)) if unwanted is None else np.flatnonzero(~unwanted)
    out, threads = room_for(values, len(kept), threads)

    def rewrite_block(rows: slice) -> None:
        rewrite(values[rows] if len(kept) == len(values) else values.take(kept[rows], axis=0), out[rows])

    map_blocks(rewrite_block, out.shape, threads)
    return out


def blanked(values: Floats, is_missing: Callable[[Floats], Flags], threads: int) -> Floats:
    """The values, of which some have become NaN."""
    return rewritten(values, lambda rows, out: np.copyto(out, np.where(is_missing(rows), np.nan, rows)), threads)


def quantiles(values: Floats, fractions: Sequence[float]) -> list[float]:
    """Those of the observed values, as `np.nanquantile` gives them. Its first call spends 13 ms on imports.

    >>> quantiles(np.array([4, np.nan, 1, 2]), [0, 0.25, 1])
    [1.0, 1.5, 4.0]
    """
    ascending = np.sort(values[values == values]) if (values == values).any() else np.array([np.nan])
    places = np.multiply(fractions, len(ascending) - 1)
    below, above = ascending[places.astype(int)], ascending[np.ceil(places).astype(int)]
    return [float(each) for each in below + places % 1 * (above - below)]


def median(values: Floats) -> float:
    """That of all the observed values."""
    return quantiles(values, [0.5])[0]
