"""From the components of several starts to distinct modules of genes."""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from microarray.cluster._ica.members import MIN_GENES, Noise, members, trimmed_fractions, z_scores
from microarray.cluster._ica.whitening import Whitened
from microarray.core.arrays import Floats, Indices, Singles
from microarray.core.motif import SIGNIFICANT

MIN_CORRELATION = 0.5**0.5  # above this, a component can match only one of another start's uncorrelated components

# benchmarks/accuracy_ica.py varies each of these.
MAX_JACCARD = 0.6  # modules that are more alike count as one
MIN_GENES_OF_BEST = 6  # beyond doubt, in some module; ICA seeks out long tails, and finds four in 3% of tables of noise


class Module(NamedTuple):
    """One component and the genes that stand out in it."""

    genes: Indices  # strongest first
    z_scores: Singles  # of those genes; negative for a gene that moves against the others
    weights: Singles  # of all genes
    activity: Floats
    beyond_doubt: int  # how many of its genes pass Bonferroni's correction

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


def modules_of(components: Singles, whitened: Whitened, noise: Noise, *, tight: bool) -> Iterator[Module]:
    """The module of each component in which enough genes stand out beyond doubt.

    Outliers are no co-expression, so neither the component nor those genes' weights may rest on one sample.
    """
    axes = components.shape[1]
    activities = components @ whitened.loadings[:axes]
    is_spread = 2 * np.square(activities).max(axis=1) < np.square(activities).sum(axis=1)
    components, activities = components[is_spread], activities[is_spread]
    weights = components @ whitened.scores[:, :axes].T
    limit = -NormalDist().inv_cdf(SIGNIFICANT / (2 * whitened.scores.size))  # Bonferroni, for genes and axes
    for component, z, weight, activity in zip(components, z_scores(weights, noise), weights, activities, strict=True):
        genes = members(z, weight, noise, tight=tight)
        trimmed = np.abs(z[genes]) * trimmed_fractions(component, genes, whitened)
        if (beyond_doubt := int(np.count_nonzero(trimmed > limit))) >= MIN_GENES:
            sign = 1 if z[genes].sum() > 0 else -1
            yield Module(genes, sign * z[genes], sign * weight, sign * activity, beyond_doubt)


def distinct_modules(candidates: Sequence[Module]) -> list[Module]:
    """The modules from the strongest down, without those that repeat a stronger one. Noise gives none."""
    if all(module.beyond_doubt < MIN_GENES_OF_BEST for module in candidates):
        return []
    kept: list[tuple[Module, set[int]]] = []
    for module in sorted(candidates, key=lambda module: -module.strength):
        genes = set(module.genes.tolist())
        if all((both := len(genes & other)) < MAX_JACCARD * (len(genes) + len(other) - both) for _, other in kept):
            kept.append((module, genes))
    return [module for module, _ in kept]
