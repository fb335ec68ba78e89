"""Overlapping gene modules by independent component analysis: FastICA (Hyvärinen 1999), with genes as observations."""

from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Singles
from microarray.native.random import stream
from microarray.native.threads import check_interrupt, one_blas_thread

MAX_COMPONENTS = 200
VARIANCE_PRIOR = 0.3


class Whitened(NamedTuple):
    """A table on its leading principal axes. `scores @ loadings` is the centred table, but for the other axes."""

    scores: Singles  # genes by axes; the columns are uncorrelated, with mean 0 and variance 1
    loadings: Floats  # axes by samples
    variances: Floats  # along every axis that has any, largest first

    @property
    def axes(self) -> int:
        """The most components that can be asked for."""
        return self.scores.shape[1]


def scale_genes(values: Floats) -> Floats:
    """Centre each gene and divide by a moderated standard deviation, so that flat genes count for little."""
    centred = values - np.nanmean(values, axis=1, keepdims=True)
    variances = np.nanmean(centred**2, axis=1, keepdims=True)
    spread = np.sqrt(variances + VARIANCE_PRIOR * np.median(variances))
    return centred / np.where(spread > 0, spread, 1)


def whiten(scaled: Floats, axes: int = MAX_COMPONENTS) -> Whitened:
    """Centre each sample, and project on at most `axes` principal axes, each scaled to variance 1."""
    centred = np.nan_to_num(scaled)
    centred -= centred.mean(axis=0)
    with one_blas_thread():
        variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
        variances = variances[variances > 1e-10 * variances[-1]][::-1]
        deviations = np.sqrt(variances[:axes])
        directions = directions[:, ::-1][:, : len(deviations)]
        scores = (centred @ (directions / deviations)).astype(np.float32)
    return Whitened(scores, (directions * deviations).T, variances)


def fast_ica(whitened: Whitened, components: int, seed: int = 0, start: int = 0) -> Singles:
    """The genes' weights (genes by components) in the independent components of the leading axes, from one start."""
    scores = np.ascontiguousarray(whitened.scores[:, :components])
    with one_blas_thread():
        unmixing = decorrelate(stream(seed, start).standard_normal((scores.shape[1],) * 2, np.float32))
        for _ in range(100):
            check_interrupt()
            g = np.tanh(scores @ unmixing.T)
            moved = g.T @ scores / len(scores) - (1 - (g * g).mean(axis=0))[:, None] * unmixing
            previous, unmixing = unmixing, decorrelate(moved)
            if np.abs((previous * unmixing).sum(axis=1)).min(initial=1) > 1 - 1e-4:
                break
        weights: Singles = scores @ unmixing.T
    weights[:, (weights * weights * weights).sum(axis=0) < 0] *= -1
    return weights


def decorrelate(unmixing: Singles) -> Singles:
    """The nearest orthogonal matrix."""
    left, _, right = np.linalg.svd(unmixing)
    nearest: Singles = left @ right
    return nearest
