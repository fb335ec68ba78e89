"""Which genes stand out in a component, against their own noise."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from microarray.cluster._ica.whitening import Whitened
from microarray.core.arrays import Floats, Indices, Singles

MAD_OF_NORMAL = NormalDist().inv_cdf(0.75)
ROUNDING = 1e-4  # far above the error of single precision, and far below any measurement's

# benchmarks/accuracy_ica.py varies each of these.
MIN_GENES = 4
MEMBER_FDR = 0.05
CORE_WEIGHT = 0.6  # of the mean weight of the leading MIN_GENES
CLEAR_MARGIN = 1.6  # times the limit of significance


class Noise(NamedTuple):
    """Each gene's noise, from its own axes and a prior that all genes share."""

    squares: Singles  # each gene's sum of squares, with the prior's
    freedom: float  # the degrees of freedom of that sum, once a component is taken out
    limits: Floats  # the |z| that the gene of each rank must pass, by Benjamini and Hochberg's rule


def noise_of(whitened: Whitened, scales: Floats) -> Noise:
    """Moderate the genes' variances by empirical Bayes (Smyth 2004, Stat Appl Genet Mol Biol 3:3).

    The more alike the variances were before the genes were divided by `scales`, the more the prior counts.
    It is fitted to their quartiles, which the genes of modules hardly move.
    """
    from scipy.special import polygamma, stdtrit

    genes, axes, units = len(scales), max(whitened.rank, 1), np.square(scales / np.median(scales))
    variances = whitened.squared_lengths.clip(ROUNDING**2) / axes * units
    lower, median, upper = np.quantile(np.log(variances), [0.25, 0.5, 0.75])
    beyond_sampling = ((upper - lower) / (2 * MAD_OF_NORMAL)) ** 2 - polygamma(1, axes / 2)
    prior_axes = 1 + 2 / max(float(beyond_sampling), 1 / genes)  # trigamma(d / 2) is close to 2 / (d - 1)
    squares, freedom = whitened.squared_lengths + prior_axes * np.exp(median) / units, prior_axes + axes - 1

    ranks = np.geomspace(1, genes)  # the limits change slowly, and are interpolated between these
    quantiles = -stdtrit(freedom, MEMBER_FDR / 2 * ranks / genes)
    limits = np.interp(np.log(np.arange(1, genes + 1)), np.log(ranks), quantiles)
    return Noise(squares.astype(np.float32), freedom, limits)


def z_scores(weights: Singles, noise: Noise) -> Singles:
    """Each gene's weight against its noise on the other axes, in robust standard deviations."""
    ratios = weights / np.sqrt((noise.squares - weights * weights).clip(ROUNDING**2) / noise.freedom)
    ratios -= _medians(ratios)
    spreads = _medians(np.abs(ratios)) / MAD_OF_NORMAL
    scores: Singles = ratios / spreads.clip(ROUNDING)  # without noise, most genes have one and the same weight
    return scores


def _medians(rows: Singles) -> Singles:
    """As a column. Sorting is vectorised, and several times faster than `np.median`."""
    ordered, count = np.sort(rows, axis=1), rows.shape[1]
    return (ordered[:, (count - 1) // 2, None] + ordered[:, count // 2, None]) / 2


def members(z: Singles, weights: Singles, noise: Noise, *, tight: bool) -> Indices:
    """A core of significant genes with the largest weights, and the clearly significant ones, by falling z-score.

    With many samples, hundreds of genes follow a component a little, and significantly, so that is not enough.
    A tight module ends at the widest gap in the weights beyond its core.
    """
    z, weights = np.abs(z), np.abs(weights)
    candidates = np.flatnonzero(z > noise.limits[-1])
    ranked = candidates[np.argsort(-z[candidates], kind="stable")]
    genes = ranked[: np.flatnonzero(z[ranked] > noise.limits[: len(ranked)]).max(initial=-1) + 1]
    if len(genes) <= MIN_GENES:
        return genes
    leading = np.sort(weights[genes])[-MIN_GENES:]
    is_core = weights[genes] >= min(CORE_WEIGHT * leading.mean(), leading[0])
    eligible: Indices = genes[is_core | (z[genes] > CLEAR_MARGIN * noise.limits[: len(genes)])]
    if not tight:
        return eligible

    falling = np.sort(weights[eligible])[::-1]
    next_weight = weights[weights < falling[-1]].max(initial=0)
    falling = np.append(falling, next_weight)
    sizes = np.arange(np.count_nonzero(is_core), len(eligible) + 1)
    # Weights lie closer together further down, so a gap counts for more there.
    gaps = np.log(falling[sizes - 1] / falling[sizes].clip(ROUNDING)) * np.sqrt(sizes)
    kept: Indices = eligible[weights[eligible] >= falling[sizes[gaps.argmax()] - 1]]
    return kept


def trimmed_fractions(component: Singles, genes: Indices, whitened: Whitened) -> Floats:
    """The fraction of each gene's weight that is left if no sample may add more to it than the next one does."""
    axes = len(component)
    per_sample = (component / whitened.variances[:axes]) @ whitened.loadings[:axes]
    terms = whitened.scores[genes] @ whitened.loadings * per_sample
    shares = np.sort(terms / terms.sum(axis=1, keepdims=True), axis=1)
    fractions: Floats = 1 - (shares[:, -1] - shares[:, -2])
    return fractions
