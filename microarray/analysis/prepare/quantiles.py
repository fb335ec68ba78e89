"""Giving every sample the same distribution of values (Bolstad et al. 2003)."""

import numpy as np

from microarray.analysis.prepare import _prepare
from microarray.core.arrays import Floats
from microarray.core.table import Table
from microarray.native.threads import map_tasks

_CELLS_IN_A_BLOCK = 2**18  # 2 MB, which stays in the cache while it is sorted


def quantile_normalized(table: Table, threads: int) -> Table:
    """Each value becomes the samples' mean at its rank. Ties share their mean rank; missing values stay."""
    genes, samples = table.shape
    step = _CELLS_IN_A_BLOCK // genes + 1
    blocks = map_tasks(
        _SortedSamples, [table.values[:, start : start + step] for start in range(0, samples, step)], threads
    )
    target = np.zeros(genes)
    for block in blocks:
        _prepare.add_quantiles(block.ascending, block.observed, target)
    target /= max(1, sum(np.count_nonzero(block.observed) for block in blocks))
    values = np.empty(table.shape)
    map_tasks(
        lambda index: blocks[index].assign(target, values[:, index * step :][:, :step]), range(len(blocks)), threads
    )
    return table.after("quantile-normalised the samples", values)


class _SortedSamples:
    """Some columns, as rows in ascending order."""

    def __init__(self, columns: Floats) -> None:
        self.ascending = np.fmin(columns.T, np.inf, order="C")  # NumPy sorts infinity faster than NaN
        self.observed = np.count_nonzero(self.ascending < np.inf, axis=1)
        self.orders = self.ascending.argsort(axis=1)
        self.ascending.sort(axis=1)

    def assign(self, target: Floats, columns: Floats) -> None:
        rows = np.full(self.ascending.shape, np.nan)
        _prepare.assign_quantiles(self.ascending, self.orders, self.observed, target, rows)
        columns[:] = rows.T
