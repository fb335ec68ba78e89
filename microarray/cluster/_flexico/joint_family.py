"""The family of FlexiCo's mixture: independent Bernoulli and Gaussian columns, over the observed cells."""

from collections.abc import Iterator

import numpy as np

from microarray.cluster._flexico._annealing import LEAST, VARIANCE_OF_ONE, WIDTH_STEP
from microarray.cluster._model_based._gaussians import STRIP_ROWS, to_memberships
from microarray.core.arrays import Floats, Indices
from microarray.core.flexico import Modules, Refinement
from microarray.native.threads import map_tasks

NUMBERS_AT_ONCE = 250_000  # of terms and memberships: a block of rows stays in the cache from one product to the next


class JointFamily:
    """A log density is linear in whether each cell is observed, its value and its square: each step is one product.

    `terms` holds those three lines for each row, padded both ways to whole vectors. Values are measured from
    `origin`, which is the column's mean unless it is binary.
    """

    def __init__(self, values: Floats, binary: int) -> None:
        self.rows, self.columns, self.binary = *values.shape, binary
        self.terms = np.zeros((self.rows + -self.rows % STRIP_ROWS, 3, self.columns + -self.columns % WIDTH_STEP))
        observed, centred, squares = self.terms[: self.rows, :, : self.columns].swapaxes(0, 1)
        known = ~np.isnan(values)
        means = np.einsum("ij->j", np.where(known, values, 0)) / known.sum(axis=0)
        self.origin = np.where(np.arange(self.columns) < binary, 0, means)
        observed[:] = known
        np.subtract(values, self.origin, out=centred, where=known)
        np.square(centred, out=squares)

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

    def rests_on_ties(self, modules: Modules) -> bool:
        """Whether many clusters have the least variance in some column that varies over the table."""
        counts, _, squares = self.terms.sum(axis=0)[:, self.binary : self.columns]
        return bool(((modules.variances <= LEAST) & (squares > 100 * LEAST * counts)).any(axis=1).mean() > 0.2)

    def _expect(self, modules: Modules, threads: int) -> tuple[Refinement, Floats, Floats]:
        """The E-step, and the clusters' sizes and sums of terms."""
        coefficients, k = self._coefficients(modules), len(modules.weights)
        with np.errstate(divide="ignore"):
            log_weights = np.log(modules.weights)[:, None]
        memberships, all_terms = np.empty((k, self.rows)), self.terms.reshape(len(self.terms), -1)
        step = 256 * (1 + NUMBERS_AT_ONCE // (256 * (k + all_terms.shape[1])))

        def expect_block(first: int) -> tuple[float, Floats, Floats]:
            terms, rows = all_terms[first : first + step], min(step, self.rows - first)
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
        coefficients = np.zeros((len(means), *self.terms.shape[1:]))
        bits, numbers = np.split(coefficients[:, :, : self.columns].swapaxes(0, 1), [self.binary], axis=2)
        bits[:2] = np.log1p(-shares), np.log(shares / (1 - shares))
        numbers[:] = (
            -0.5 * (np.log(2 * np.pi * variances) + centers**2 / variances),
            centers / variances,
            -0.5 / variances,
        )
        return coefficients.reshape(len(means), -1)

    def _modules(self, sizes: Floats, term_sums: Floats, lost_freedom: int) -> Modules:
        counts, sums, squares = term_sums.reshape(len(sizes), 3, -1)[:, :, : self.columns].swapaxes(0, 1)
        means = sums / np.maximum(counts, 1e-300)
        bits, numbers = np.s_[:, : self.binary], np.s_[:, self.binary :]
        variances = (squares - sums * means)[numbers] / np.maximum(counts[numbers] - lost_freedom, 1)
        variances = np.where(counts[numbers] < 1.5, VARIANCE_OF_ONE, np.maximum(variances, LEAST))
        means[bits] = np.where(counts[bits] > 0, means[bits].clip(LEAST, 1 - LEAST), 0.5)
        return Modules(sizes / self.rows, means + self.origin, variances)
