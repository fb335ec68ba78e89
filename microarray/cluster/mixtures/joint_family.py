"""The family of FlexiCo's mixture: independent Bernoulli and Gaussian columns, over the observed cells."""

from collections.abc import Iterator

import numpy as np

from microarray.cluster.mixtures._annealing import LEAST, VARIANCE_OF_ONE
from microarray.cluster.mixtures._gaussians import STRIP_ROWS, to_memberships
from microarray.core.arrays import Floats, Indices
from microarray.core.flexico import Modules, Refinement
from microarray.native.threads import map_tasks

NUMBERS_AT_ONCE = 250_000  # of terms and memberships: a block of rows stays in the cache from one product to the next


def centred_cells(values: Floats, binary: int) -> tuple[Floats, Floats]:
    """Each column's origin, its mean unless it is binary; and the values measured from it, with 0 in the gaps."""
    origin = np.where(np.arange(values.shape[1]) < binary, 0, np.nanmean(values, axis=0))
    return origin, np.nan_to_num(values - origin)


class JointFamily:
    """A log density is linear in whether each cell is observed, its value and its square: each step is one product."""

    def __init__(self, values: Floats, binary: int) -> None:
        self.rows, self.columns = values.shape
        self.binary = binary
        self.origin, centred = centred_cells(values, binary)
        terms = np.hstack([~np.isnan(values), centred, centred[:, binary:] ** 2])
        self.terms = np.pad(terms, [(0, -self.rows % STRIP_ROWS), (0, 0)])

    def em_steps(self, modules: Modules, threads: int) -> Iterator[Refinement]:
        """Mixture EM (Dempster, Laird and Rubin 1977): the given parameters, then each iteration's, without end."""
        while True:
            refinement, sizes, term_sums = self._expect(modules, threads)
            yield refinement
            modules = self._modules(sizes, term_sums, lost_freedom=0)

    def of_partition(self, labels: Indices) -> Modules:
        """The parameters that the score uses, whose variances have the divisor n - 1."""
        sizes = np.bincount(labels)
        sums = np.add.reduceat(self.terms[np.argsort(labels, kind="stable")], np.cumsum(sizes) - sizes)
        return self._modules(sizes.astype(np.float64), sums, lost_freedom=1)

    def rests_on_ties(self, labels: Indices) -> bool:
        """Whether many clusters have the least variance in some column that varies over the table."""
        within, overall = (self.of_partition(partition).variances for partition in (labels, np.zeros_like(labels)))
        return bool(((within <= LEAST) & (overall > 100 * LEAST)).any(axis=1).mean() > 0.2)

    def _expect(self, modules: Modules, threads: int) -> tuple[Refinement, Floats, Floats]:
        """The E-step, and the clusters' sizes and sums of terms."""
        coefficients, k = self._coefficients(modules), len(modules.weights)
        with np.errstate(divide="ignore"):
            log_weights = np.log(modules.weights)[:, None]
        memberships = np.empty((k, self.rows))
        step = 256 * (1 + NUMBERS_AT_ONCE // (256 * (k + self.terms.shape[1])))

        def expect_block(first: int) -> tuple[float, Floats, Floats]:
            terms, rows = self.terms[first : first + step], min(step, self.rows - first)
            shares = coefficients @ terms.T
            shares += log_weights
            log_likelihood = to_memberships(shares, rows)
            memberships[:, first : first + rows] = shares = shares[:, :rows]
            return log_likelihood, shares.sum(axis=1), shares @ terms[:rows]

        likelihoods, sizes, term_sums = zip(*map_tasks(expect_block, range(0, self.rows, step), threads), strict=True)
        return Refinement(modules, memberships.T, sum(likelihoods)), np.sum(sizes, axis=0), np.sum(term_sums, axis=0)

    def _coefficients(self, modules: Modules) -> Floats:
        """Of each term, in each cluster's log density."""
        _, means, variances = modules
        shares, centers = np.split(means - self.origin, [self.binary], axis=1)
        constants = [np.log1p(-shares), -0.5 * (np.log(2 * np.pi * variances) + centers**2 / variances)]
        slopes = [np.log(shares / (1 - shares)), centers / variances]
        return np.hstack([*constants, *slopes, -0.5 / variances])

    def _modules(self, sizes: Floats, term_sums: Floats, lost_freedom: int) -> Modules:
        counts, sums, squares = np.split(term_sums, [self.columns, 2 * self.columns], axis=1)
        means = sums / np.maximum(counts, 1e-300)
        bits, numbers = np.s_[:, : self.binary], np.s_[:, self.binary :]
        variances = (squares - (sums * means)[numbers]) / np.maximum(counts[numbers] - lost_freedom, 1)
        variances = np.where(counts[numbers] < 1.5, VARIANCE_OF_ONE, np.maximum(variances, LEAST))
        means[bits] = np.where(counts[bits] > 0, means[bits].clip(LEAST, 1 - LEAST), 0.5)
        return Modules(sizes / self.rows, means + self.origin, variances)
