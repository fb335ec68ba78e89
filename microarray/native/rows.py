"""Statistics of rows and of groups of rows, over the cells that were observed."""

from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.native import _rows

_CELLS_FOR_A_THREAD = 250_000  # below this, waiting for a thread can cost more than it saves


class RowSummary(NamedTuple):
    """Each field has an entry for each row. A constant row has a deviation of exactly 0, and z-scores of NaN."""

    observed: Indices
    means: Floats
    deviations: Floats  # divisor n - 1
    values: Floats  # standardised, if that was asked


def useful_threads(values: Floats, threads: int, passes: int = 1) -> int:
    """How many of `threads` the work of some passes over `values` can keep busy."""
    return max(1, min(threads, passes * values.size // _CELLS_FOR_A_THREAD))


def summarize_rows(values: Floats, threads: int, *, standardize: bool = False) -> RowSummary:
    """Count, mean and standard deviation of each row."""
    rows = len(values)
    summary = RowSummary(np.empty(rows, np.intp), np.empty(rows), np.empty(rows), values)
    _rows.summarize(values, *summary[:3], useful_threads(values, threads))
    return summary._replace(values=take_rows(values, np.arange(rows), threads, summary)) if standardize else summary


def take_rows(values: Floats, rows: Indices, threads: int, summary: RowSummary | None = None) -> Floats:
    """`values[rows]`, on several threads; z-scored, given the summary of `values`. No number may be negative."""
    taken = np.empty((len(rows), values.shape[1]))
    observed, means, deviations = summary[:3] if summary else (None, None, None)
    _rows.take(values, rows, observed, means, deviations, taken, useful_threads(taken, threads))
    return taken


def cluster_means(values: Floats, labels: Indices, k: int, threads: int) -> Floats:
    """Each cluster's mean row; NaN in a column that none of its members has. Negative labels are skipped."""
    means = np.empty((k, values.shape[1]))
    _rows.means_by_label(values, labels, means, useful_threads(values, threads))
    return means


def fits(values: Floats, labels: Indices, centers: Floats, threads: int, *, standardized: bool) -> Floats:
    """Each row's correlation with its centre or, for rows taken as given, 2 x.c / (x.x + c.c)."""
    out = np.empty(len(values))
    _rows.fits(values, labels, np.ascontiguousarray(centers), standardized, out, useful_threads(values, threads))
    return out


def row_medians(values: Floats) -> Floats:
    """The median of the observed values of each row. NumPy's `nanmedian` takes several times as long."""
    ascending, rows = np.sort(values, axis=1), np.arange(len(values))
    observed = np.count_nonzero(values == values, axis=1)
    medians: Floats = (ascending[rows, (observed - 1) // 2] + ascending[rows, observed // 2]) / 2
    return medians
