"""From a table to the uncorrelated axes on which FastICA works, and how many of them hold more than noise."""

from typing import NamedTuple

import numpy as np

from microarray.cluster.common.principal_axes import CELLS_AT_ONCE, principal_axes_in_place
from microarray.core.arrays import Floats, Indices, Singles
from microarray.native.rows import summarize_rows

MAX_COMPONENTS = 200  # unless more are asked for; Sastry et al. (2019) used about as many for 278 samples
VARIANCE_PRIOR = 3.0  # in median variances; benchmarks/accuracy_ica.py varies it


class Whitened(NamedTuple):
    """A table on its leading principal axes."""

    scores: Singles  # genes by axes; the columns are uncorrelated, with mean 0 and variance 1
    loadings: Floats  # axes by samples; `scores @ loadings` is the centred table, but for the other axes
    variances: Floats  # along each axis
    other_variance: float  # along all the other axes together
    rank: int  # the number of axes in all
    squared_lengths: Singles  # each gene's sum of squared scores, over all axes

    @property
    def axes(self) -> int:
        """The most components that can be asked for."""
        return len(self.variances)


def scale_genes(values: Floats, prior: float | None = VARIANCE_PRIOR, rows: Indices | None = None) -> Singles:
    """Centre each gene, and divide it by the root of its variance plus `prior` times the median variance.

    Flat genes, which are mostly noise, then count for little. Without a prior, all are divided by one number.
    With `rows`, only those are taken.
    """
    return scaled_with_scales(values, prior, rows)[0]


def scaled_with_scales(
    values: Floats, prior: float | None, rows: Indices | None = None, columns: Indices | slice = slice(None)
) -> tuple[Singles, Floats]:
    """What `scale_genes` gives, and the number that each gene was divided by."""
    rows = np.arange(len(values)) if rows is None else rows
    scaled, deviations = np.empty((len(rows), len(values[0, columns])), np.float32), np.empty(len(rows))
    for part in np.array_split(np.arange(len(rows)), scaled.size // CELLS_AT_ONCE + 1):
        block = np.ascontiguousarray(values[rows[part]][:, columns])
        summary = summarize_rows(block, 1, standardize=True)
        scaled[part], deviations[part] = summary.values, summary.deviations
    is_flat = ~(deviations > 0)
    scaled[is_flat], deviations[is_flat] = 0, 0
    if prior is None:
        spreads = np.full(len(rows), deviations.max())
    else:
        spreads = np.hypot(deviations, prior**0.5 * np.median(deviations))
    scales = np.where(spreads > 0, spreads, 1)
    scaled *= (deviations / scales).astype(np.float32)[:, None]
    return scaled, scales


def whiten(scaled: Singles, axes: int = MAX_COMPONENTS) -> Whitened:
    """Centre each sample, and project the genes on at most `axes` principal axes, each scaled to variance 1.

    It works in `scaled` itself, since a large table leaves no room for a copy.
    """
    if np.isnan(scaled.sum()):  # estimate them from the leading quarter of the axes; with all, any value would fit
        principal_axes_in_place(scaled, min(-(-min(scaled.shape) // 4), MAX_COMPONENTS))
        scaled -= scaled.mean(axis=1, keepdims=True)
    found = principal_axes_in_place(scaled, axes)
    variances = found.variances[found.variances > 0]
    count, deviations = len(variances), np.sqrt(variances)
    scores = np.divide(found.scores[:, :count], deviations, dtype=np.float32)
    rank = count if count < axes else max(axes, min(scaled.shape) - 1)  # centring takes one axis away

    lengths, other_variance = _row_squares(scores), 0.0
    if rank > count:  # the other axes are not known one by one, and are whitened together
        residuals = (_row_squares(scaled) - _row_squares(found.scores)).clip(0)
        other_variance = float(residuals.mean())
        lengths += residuals * (rank - count) / (other_variance or 1)
    loadings = (found.axes[:, :count] * deviations).T
    return Whitened(scores, loadings, variances, other_variance, rank, lengths.astype(np.float32))


def _row_squares(values: Floats | Singles) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", values, values, dtype=float)
    return squares


def axes_above_noise(whitened: Whitened) -> int:
    """Count axes until one has no more variance than noise would give, were it and all later axes noise.

    That limit is the edge of Marchenko and Pastur's (1967) law. A table that leaves no two axes to noise uses all.
    """
    before = np.arange(whitened.axes)
    axes_left, genes_left = whitened.rank - before, len(whitened.scores) - before
    variance_left = whitened.variances[::-1].cumsum()[::-1] + whitened.other_variance
    limits = variance_left / axes_left * (1 + np.sqrt(axes_left / genes_left)) ** 2
    return int(np.append((whitened.variances > limits) | (axes_left == 1), False).argmin())
