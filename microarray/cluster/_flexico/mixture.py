"""FlexiCo's mixture: independent Bernoulli and Gaussian columns, over the observed cells."""

from typing import NamedTuple

import numpy as np

from microarray.cluster._flexico._annealing import MIN_PARAMETER, SINGLETON_VARIANCE, WIDTH_STEP, Chain, to_memberships
from microarray.core.arrays import Floats, Indices
from microarray.core.flexico import Modules, Refinement
from microarray.native.aligned import aligned_zeros
from microarray.native.threads import map_tasks

NUMBERS_AT_ONCE = 250_000  # 2 MB, so that a block of rows stays in the cache from one product to the next


class Sums(NamedTuple):
    """For each cluster, sums over the rows, weighted by their memberships."""

    sizes: Floats
    terms: Floats


class Mixture:
    """A table under the model, with the `penalty` for each parameter and whether the score is `weighted`.

    A log density is linear in three terms of each cell: whether it is observed, its value and its square. `terms`
    holds those three lines for each row, padded both ways to whole vectors, so each step of EM is one matrix product.
    Values are measured from `origin`, which is the column's mean unless it is binary.
    """

    def __init__(self, values: Floats, binary: int, penalty: float, weighted: bool) -> None:
        self.rows, self.columns, self.binary, self.penalty, self.weighted = *values.shape, binary, penalty, weighted
        self.terms = aligned_zeros(self.rows + -self.rows % WIDTH_STEP, 3, self.columns + -self.columns % WIDTH_STEP)
        observed, centered, squares = self.terms[: self.rows, :, : self.columns].swapaxes(0, 1)
        known = ~np.isnan(values)
        observed[:] = known
        np.copyto(centered, values, where=known)
        is_binary = np.arange(self.columns) < binary
        self.origin = np.where(is_binary, 0, np.einsum("ij->j", centered) / np.einsum("ij->j", observed))
        np.subtract(centered, self.origin, out=centered, where=known)
        np.square(centered, out=squares)
        self.observed, self.logs = np.einsum("ij->i", observed), np.log(np.arange(self.rows + 1).clip(1))
        # For a chain: which lanes are binary, which are columns, and the weights of squares about a single row
        self.lines = aligned_zeros(3, self.terms.shape[2])
        lone_weights = np.where(is_binary, 2 * np.log(1 / MIN_PARAMETER - 1), 1 / SINGLETON_VARIANCE)
        self.lines[:, : self.columns] = is_binary, np.ones(self.columns), lone_weights

    def score(self, labels: Indices) -> float:
        """The penalised likelihood of a partition; lower is better."""
        return Chain(self, np.unique(labels, return_inverse=True)[1]).score()

    def of_partition(self, labels: Indices) -> Modules:
        """The parameters that the score uses, whose variances have the divisor n - 1."""
        sums = Sums(np.bincount(labels).astype(np.float64), Chain(self, labels).sums())
        return self._estimate(sums, 1, SINGLETON_VARIANCE)

    def e_step(self, modules: Modules, threads: int) -> tuple[Refinement, Sums]:
        """The memberships and the log-likelihood under these parameters, and the sums that the M-step needs."""
        coefficients, k = self._coefficients(modules), len(modules.weights)
        with np.errstate(divide="ignore"):
            log_weights = np.log(modules.weights)[:, None]
        memberships, all_terms = np.empty((k, self.rows)), self.terms.reshape(len(self.terms), -1)
        step = 256 * (1 + NUMBERS_AT_ONCE // (256 * (k + all_terms.shape[1])))

        def of_block(first: int) -> tuple[float, Floats, Floats]:
            terms, rows = all_terms[first : first + step], min(step, self.rows - first)
            block = coefficients @ terms.T
            block += log_weights
            log_likelihood = to_memberships(block, rows)
            memberships[:, first : first + rows] = block = block[:, :rows]
            return log_likelihood, block.sum(axis=1), block @ terms[:rows]

        likelihoods, sizes, terms = zip(*map_tasks(of_block, range(0, self.rows, step), threads), strict=True)
        return Refinement(modules, memberships.T, sum(likelihoods)), Sums(np.sum(sizes, axis=0), np.sum(terms, axis=0))

    def m_step(self, sums: Sums, before: Modules) -> Modules:
        """The likeliest parameters. A variance that cannot be estimated is kept, so the likelihood cannot fall."""
        return self._estimate(sums, 0, before.variances)

    def _estimate(self, sums: Sums, lost_freedom: int, fallback: Floats | float) -> Modules:
        """Where a column's count rounds to fewer than two values, its variance is the `fallback`."""
        counts, totals, squares = sums.terms.reshape(len(sums.sizes), 3, -1)[:, :, : self.columns].swapaxes(0, 1)
        means = totals / np.maximum(counts, 1e-300)
        bits, numbers = np.s_[:, : self.binary], np.s_[:, self.binary :]
        variances = (squares - totals * means)[numbers] / np.maximum(counts[numbers] - lost_freedom, 1)
        variances = np.where(counts[numbers].round() < 2, fallback, np.maximum(variances, MIN_PARAMETER))
        means[bits] = np.where(counts[bits] > 0, means[bits].clip(MIN_PARAMETER, 1 - MIN_PARAMETER), 0.5)
        return Modules(sums.sizes / self.rows, means + self.origin, variances)

    def _coefficients(self, modules: Modules) -> Floats:
        """The factor of each term in each cluster's log density."""
        _, means, variances = modules
        probabilities, centers = np.split(means - self.origin, [self.binary], axis=1)
        coefficients = np.zeros((len(means), *self.terms.shape[1:]))
        bits, numbers = np.split(coefficients[:, :, : self.columns].swapaxes(0, 1), [self.binary], axis=2)
        bits[:2] = np.log1p(-probabilities), np.log(probabilities / (1 - probabilities))
        numbers[:] = (
            -0.5 * (np.log(2 * np.pi * variances) + centers**2 / variances),
            centers / variances,
            -0.5 / variances,
        )
        return coefficients.reshape(len(means), -1)
