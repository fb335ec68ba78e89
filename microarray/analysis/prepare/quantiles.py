"""Giving every sample the same distribution of values (Bolstad et al. 2003)."""

import numpy as np

from microarray.analysis.prepare._loops import _prepare
from microarray.analysis.prepare.passes import MIN_COLUMNS, PARTS, map_blocks, room_for
from microarray.core.arrays import Floats, Indices
from microarray.core.table import Table


def quantile_normalized(table: Table, threads: int) -> Table:
    """Each value becomes the samples' mean at its rank. Ties share their mean rank; missing values stay."""
    values, (genes, samples) = table.values, table.shape
    out, threads = room_for(values, genes, threads)

    def quantile_sums(part: slice) -> tuple[Floats, int]:
        total, columns = np.zeros(genes), values[:, part]

        def add(block: slice) -> int:
            rows, observed = _as_rows(columns[:, block])
            rows.sort(axis=1)
            _prepare.add_quantiles(rows, observed, total)
            return int(np.count_nonzero(observed))

        return total, sum(map_blocks(add, columns.T.shape, 1, MIN_COLUMNS))

    parts = map_blocks(quantile_sums, (samples, genes), threads, max(samples // PARTS, MIN_COLUMNS))
    totals, counts = zip(*parts, strict=True)
    target = np.sum(totals, axis=0) / max(1, sum(counts))

    def assign(block: slice) -> None:
        rows, observed = _as_rows(values[:, block])
        _prepare.assign_quantiles(rows, rows.argsort(axis=1), observed, target)
        out[:, block] = rows.T

    map_blocks(assign, (samples, genes), threads, MIN_COLUMNS)
    return table.after("quantile-normalised the samples", out)


def _as_rows(columns: Floats) -> tuple[Floats, Indices]:
    """With infinity for a missing value, which NumPy sorts faster than NaN; and how many values each has."""
    rows = np.fmin(columns.T, np.inf, order="C")
    return rows, np.count_nonzero(rows < np.inf, axis=1)
