"""Filling in missing values from the most similar genes: KNNimpute (Troyanskaya et al. 2001)."""

import numpy as np

from microarray.analysis.prepare._loops import _prepare
from microarray.cluster.common.profiles import min_profile_values
from microarray.core.arrays import Floats, Indices
from microarray.core.errors import LimitError
from microarray.core.limits import require_memory
from microarray.core.phrases import counted
from microarray.core.progress import Progress
from microarray.core.table import Table
from microarray.native.threads import map_tasks, one_blas_thread

MAX_COMPARISONS = 2e12  # incomplete genes, times genes, times samples: a few minutes' work
_CELLS_IN_A_BLOCK = 2**21  # 16 MB of distances for each task


def imputed(table: Table, neighbors: int, threads: int, progress: Progress) -> Table:
    """Each missing value gets the mean, weighted by inverse distance, of the nearest genes that have that sample."""
    missing = np.isnan(table.values)
    observed = table.shape[1] - missing.sum(axis=1)
    has_profile = observed >= min_profile_values(int(observed.max()))  # for other genes, one would be invented
    rows = np.flatnonzero(has_profile & (observed < table.shape[1]))
    if len(rows) * missing.size > MAX_COMPARISONS:
        cause = f"imputing {len(rows):,} of {table.shape[0]:,} genes would take over {MAX_COMPARISONS:.0e} comparisons"
        raise LimitError(
            f"{cause}; keep fewer with --most-variable, or leave the missing values, which every method accepts"
        )
    require_memory(50 * missing.size, "imputing", "keep fewer genes with --most-variable")
    values = table.values.copy()
    if len(rows):
        search = _Neighbors(table.values, neighbors)
        step = max(32, _CELLS_IN_A_BLOCK // table.shape[0])
        blocks = [rows[start : start + step] for start in range(0, len(rows), step)]
        with one_blas_thread():
            values[rows] = np.concatenate(
                map_tasks(search.filled, blocks, threads, progress=progress, stage="imputing")
            )
    left = int(np.isnan(values).sum())
    text = f"imputed {counted(int(missing.sum()) - left, 'cell')} from the {neighbors} nearest genes"
    return table.after(
        text + (f"; {counted(left, 'cell')} stayed missing, with too little to draw on" if left else ""),
        values,
    )


class _Neighbors:
    """Distance is the root mean square difference over shared samples, which must be half of the gene's own."""

    def __init__(self, values: Floats, count: int) -> None:
        self.values, self.count = values, min(count, len(values))
        self.observed = ~np.isnan(values)
        shifted = np.where(self.observed, values - np.nanmean(values), 0)
        shifted /= np.abs(shifted).max() or 1
        self.terms = np.hstack([self.observed, shifted, shifted**2])  # sums of (x - y)² are products of these
        self.present = self.observed.astype(np.float32)

    def filled(self, rows: Indices) -> Floats:
        """Some rows, with their missing values filled in."""
        observed, shifted, squared = np.hsplit(self.terms[rows], 3)
        sums = np.hstack([squared, -2 * shifted, observed]) @ self.terms.T
        filled: Floats = self.values[rows]
        _prepare.fill_missing(self.values, sums, self.present[rows] @ self.present.T, self.count, filled)
        return filled
