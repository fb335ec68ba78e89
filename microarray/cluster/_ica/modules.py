"""From the components of several starts to distinct modules of genes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from microarray.cluster._ica.whitening import Whitened
from microarray.core.arrays import Floats, Indices, Singles
from microarray.core.motif import SIGNIFICANT

MIN_CORRELATION = 0.5**0.5  # above this, a component can match only one of another start's uncorrelated components
MAD_OF_NORMAL = NormalDist().inv_cdf(0.75)
ROUNDING = 1e-4  # far above the error of single precision, and far below any measurement's
EDGES = np.linspace(0, 3, 13)  # of bins of |z|; within 3 robust standard deviations nearly all genes are non-members
FREEDOMS, SCALES = np.geomspace(500, 2, 50), np.linspace(0.7, 1.1, 41)  # of Student's t, from normal to very long tails

# benchmarks/accuracy_ica.py varies each of these.
MIN_GENES = 4  # that must stand out beyond doubt
MEMBER_FDR = 0.01
PRIOR_AXES = 80  # of average noise, added to each gene's own axes so that a flat gene does not stand out
MAX_JACCARD = 0.6  # modules that are more alike count as one


class Module(NamedTuple):
    """One component and the genes that stand out in it."""

    genes: Indices  # strongest first
    z_scores: Singles  # of those genes; negative for a gene that moves against the others
    weights: Singles  # of all genes
    activity: Floats

    @property
    def strength(self) -> float:
        """The sum of its genes' squared z-scores."""
        return float(np.square(self.z_scores).sum())

    def center(self, profiles: Floats) -> Floats:
        """The mean profile of its genes, with those of negative weight turned over."""
        aligned = profiles[self.genes] * np.sign(self.z_scores)[:, None]
        mean: Floats = np.nansum(aligned, axis=0) / np.maximum(np.isfinite(aligned).sum(axis=0), 1)
        return mean


def recurring(starts: Sequence[Singles]) -> Singles:
    """The components that more than half of the starts found, each as the mean of its copies.

    A component is a unit vector in whitened space, so the product of two is the correlation of their weights.
    """
    found = np.concatenate(starts)
    correlations = found @ found.T
    support = np.abs(correlations).reshape(len(found), len(starts), -1).max(axis=2).sum(axis=1)
    is_free, means = np.ones(len(found), bool), []
    for component in np.argsort(-support, kind="stable"):
        copies = np.flatnonzero(is_free & (np.abs(correlations[component]) > MIN_CORRELATION))
        if is_free[component] and 2 * len(copies) > len(starts):
            is_free[copies] = False
            total = np.sign(correlations[component, copies]) @ found[copies]
            means.append(total / np.linalg.norm(total))
    return np.reshape(means, (-1, found.shape[1])).astype(np.float32)


def modules_of(components: Singles, whitened: Whitened) -> Iterator[Module]:
    """The module of each component in which enough genes stand out.

    A component that lies mostly in one sample is passed over: outliers there look the same, and are no co-expression.
    """
    if not len(components):
        return
    axes = components.shape[1]
    weights, activities = components @ whitened.scores[:, :axes].T, components @ whitened.loadings[:axes]
    scores = z_scores(weights, whitened)
    limits = member_limits(scores)
    beyond_doubt = -NormalDist().inv_cdf(SIGNIFICANT / (2 * axes * len(whitened.scores)))  # Bonferroni
    for z, weight, activity in zip(scores, weights, activities, strict=True):
        candidates = np.flatnonzero(np.abs(z) > limits[-1])
        ranked = candidates[np.argsort(-np.abs(z[candidates]), kind="stable")]
        genes = ranked[: np.flatnonzero(np.abs(z[ranked]) > limits[: len(ranked)]).max(initial=-1) + 1]
        is_spread = 2 * np.square(activity).max() < np.square(activity).sum()
        if is_spread and np.count_nonzero(np.abs(z[genes]) > beyond_doubt) >= MIN_GENES:
            sign = 1 if z[genes].sum() > 0 else -1
            yield Module(genes, sign * z[genes], sign * weight, sign * activity)


def z_scores(weights: Singles, whitened: Whitened) -> Singles:
    """Each gene's weight against its own noise, which its other axes show, in robust standard deviations."""
    ratios = weights / np.sqrt((whitened.squared_lengths - weights * weights).clip(0) + PRIOR_AXES)
    ratios -= np.median(ratios, axis=1, keepdims=True)
    spreads = np.median(np.abs(ratios), axis=1, keepdims=True) / MAD_OF_NORMAL
    scores: Singles = ratios / spreads.clip(ROUNDING)  # without noise, most genes have one and the same weight
    return scores


def member_limits(scores: Singles) -> Floats:
    """The |z| that the gene of each rank must pass, by Benjamini and Hochberg's rule under an empirical null.

    In real tables most genes follow each component a little, so non-members have longer tails than a normal curve.
    The null is a Student's t, fitted to the centre of all the z-scores (after Efron 2004, JASA 99:96): the one with
    the shortest tails that a likelihood-ratio test does not reject.
    """
    from scipy.special import stdtrit

    sizes, genes = np.abs(scores), scores.shape[1]
    log_likelihoods = _log_bin_probabilities() @ np.diff([np.count_nonzero(sizes < edge) for edge in EDGES.tolist()])
    least = log_likelihoods.max() - NormalDist().inv_cdf(SIGNIFICANT) ** 2 / 2
    shortest = np.argmax(log_likelihoods.max(axis=1) > least)
    ranks = np.geomspace(1, genes)  # the limits change slowly, and are interpolated between these
    quantiles = -SCALES[log_likelihoods[shortest].argmax()] * stdtrit(
        FREEDOMS[shortest], MEMBER_FDR / 2 * ranks / genes
    )
    limits: Floats = np.interp(np.log(np.arange(1, genes + 1)), np.log(ranks), quantiles)
    return limits


@cache
def _log_bin_probabilities() -> Floats:
    """For each null, by degrees of freedom and scale: how the central |z| fall into the bins."""
    from scipy.special import stdtr

    masses = np.diff(stdtr(FREEDOMS[:, None, None], EDGES / SCALES[:, None]))
    logs: Floats = np.log(masses / masses.sum(axis=2, keepdims=True))
    return logs


def distinct_modules(candidates: Iterable[Module]) -> list[Module]:
    """The modules from the strongest down, without those that repeat a stronger one."""
    kept: list[tuple[Module, set[int]]] = []
    for module in sorted(candidates, key=lambda module: -module.strength):
        genes = set(module.genes.tolist())
        if all((both := len(genes & other)) < MAX_JACCARD * (len(genes) + len(other) - both) for _, other in kept):
            kept.append((module, genes))
    return [module for module, _ in kept]
