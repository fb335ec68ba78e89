"""Whether the promoters that have more sites have a higher response.

A *response* is a number for each promoter: its gene's weight in a component, or whether the gene is in a cluster or a
list. The number of sites is regressed on the response in a log-linear model, whose likelihood ratio stays true for
rare motifs and small clusters, where a z-score would be far too large.
"""

import numpy as np
from numpy.typing import NDArray

from microarray.analysis.regulators import _association
from microarray.core.arrays import Flags, Floats, Indices, Singles

MAX_SITES = 3  # in a promoter. More would let one tandem array pass for many genes.
PROMOTERS_PER_COVARIATE = 20  # the usual rule of thumb for regression (Harrell 2015)
VARIANCE_AXES = 2  # of composition, which are length and GC content
ROUNDING = 1e-4  # the fraction of a variance that single precision can lose
LEVELS = 64  # of a response's histogram, which loses under 1% of its variance
_NUMBERS = np.arange(MAX_SITES + 1.0)


class Association:
    """`responses` and `covariates` have a row for each promoter, and a column for each response or covariate."""

    def __init__(self, responses: Floats | Singles | Flags, covariates: Floats) -> None:
        self._basis = axes = _leading_axes(covariates).astype(np.float32)
        given = np.asarray(responses, np.float32).T
        # A row for each response: what the covariates leave of it, with mean 0 and variance 1
        self.responses = _standardized(given - (given @ axes) @ axes.T, given)
        # Each promoter's variance, as the other promoters predict it from the leading covariates
        basis, excess = self._basis[:, : 1 + VARIANCE_AXES], np.square(self.responses) - 1
        self._variances = 1 + (excess @ basis) @ basis.T - excess * np.square(basis).sum(axis=1)
        self._histograms: dict[int, tuple[Floats, Floats]] = {}

    def allow_for(self, *covariates: NDArray[np.number]) -> None:
        """Take out of every response what further covariates, such as the sites of a motif, explain."""
        given = np.column_stack(covariates).astype(np.float32)
        given /= np.maximum(np.linalg.norm(given, axis=0), 1)
        axes, sizes, _ = np.linalg.svd(given - self._basis @ (self._basis.T @ given), full_matrices=False)
        added = axes[:, sizes**2 > ROUNDING]
        self._basis = np.hstack([self._basis, added])
        self.responses, self._histograms = self.responses.copy(), {}
        _association.take_out(np.ascontiguousarray(added.T), ROUNDING, self.responses)

    def z_scores(self, sites: NDArray[np.number]) -> Floats:
        """For each row of site counts and each response: their correlation times the root of the promoters."""
        counts = np.minimum(sites, MAX_SITES).astype(np.float32)
        squares = np.einsum("ij,ij->i", counts, counts) - counts.sum(axis=1).astype(float) ** 2 / counts.shape[1]
        spreads = np.sqrt(np.maximum(squares, 0))[:, None]
        scores: Floats = (counts @ self.responses.T / np.where(spreads > 0, spreads, np.inf)).astype(float)
        return scores

    def log_p(self, sites: NDArray[np.number], responses: Indices | int, signs: Floats | float = 1) -> Floats:
        """The one-sided log p-value of each row of site counts against its response, which `signs` may turn over."""
        tallies, sums, variances = self.tallied(sites, responses)
        # Long promoters hold most sites. If the response varies most among them, so does its sum over the sites.
        variances /= np.maximum(tallies @ _NUMBERS, 1)
        log_p: Floats = self.log_p_of_sums(tallies, sums, responses, signs) / variances.clip(1)
        return log_p

    def tallied(self, sites: NDArray[np.number], responses: Indices | int) -> tuple[Floats, Floats, Floats]:
        """For each row of site counts: the promoters with 0 to 3 sites, and the sites' summed response and variance."""
        counts = np.ascontiguousarray(sites if sites.dtype == np.uint8 else np.minimum(sites, MAX_SITES), np.uint8)
        tallies, sums = np.empty((len(counts), len(_NUMBERS))), np.empty((2, len(counts)))
        scratch = np.empty(counts.shape[1], np.float32)
        _association.tally_sites(counts, self.responses, self._variances, np.ravel(responses), scratch, tallies, sums)
        return tallies, sums[0], sums[1]

    def log_p_of_sums(
        self, tallies: Floats, sums: Floats, responses: Indices | int, signs: Floats | float = 1
    ) -> Floats:
        """The same at even variance, from the promoters with 0 to 3 sites, and the response summed over the sites."""
        levels, fractions = (np.array(part) for part in zip(*map(self.histogram, np.ravel(responses)), strict=True))
        log_p = np.empty(len(sums))
        _association.log_p_values(tallies, sums, sums * signs, levels, fractions, log_p)
        return log_p

    def histogram(self, response: int) -> tuple[Floats, Floats]:
        """The levels of a response, and the fraction of the promoters at each."""
        if response not in self._histograms:
            values = self.responses[response].astype(float)
            # Each value is shared between the two nearest levels, which keeps the mean and the extremes.
            levels = np.linspace(values.min(), values.max(), LEVELS)
            places = (values - levels[0]) / (levels[1] - levels[0] or 1)
            below = np.minimum(places.astype(np.intp), LEVELS - 2)
            amounts = np.bincount(below, below + 1 - places, LEVELS) + np.bincount(below + 1, places - below, LEVELS)
            self._histograms[response] = levels, amounts / len(values)
        return self._histograms[response]


def z_scores_of_sums(tallies: Floats, sums: Floats) -> Floats:
    """The z-scores of site counts against one response, from their tallies and the response summed over the sites."""
    variances = tallies @ _NUMBERS**2 - (tallies @ _NUMBERS) ** 2 / tallies.sum(axis=1)
    scores: Floats = sums / np.sqrt(np.where(variances > 0, variances, np.inf))
    return scores


def _leading_axes(covariates: Floats) -> Floats:
    """Orthonormal columns: a constant, and as many principal axes of the covariates as the promoters can bear."""
    count = len(covariates)
    centred = covariates - covariates.mean(axis=0)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    kept = np.flatnonzero(variances > np.finfo(np.float32).eps * variances.max(initial=0))[::-1]
    kept = kept[: count // PROMOTERS_PER_COVARIATE]
    return np.column_stack([np.full(count, count**-0.5), centred @ (directions[:, kept] / np.sqrt(variances[kept]))])


def _standardized(residuals: Singles, before: Singles) -> Singles:
    """A row of which only rounding error is left becomes 0."""
    left, whole = (np.einsum("ij,ij->i", rows, rows) for rows in (residuals, before))
    scales = np.sqrt(residuals.shape[1] / np.where(left > np.finfo(np.float32).eps * whole, left, np.inf))
    return np.ascontiguousarray(residuals * scales[:, None], np.float32)
