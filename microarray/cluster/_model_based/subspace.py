"""The coordinates in which Gaussian mixtures are fitted: those of the subspace that the rows span."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from microarray.cluster.common.principal_axes import MIN_VARIANCE, principal_axes
from microarray.cluster.common.profiles import Profiles
from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.errors import InputError
from microarray.core.phrases import counted

FLAT = 1e-8  # of the largest variance; an axis with less holds only the rounding of values to four or five digits
ROUNDING = 1e-9  # of the values; rows that differ by less are equal but for rounding error
SINGULAR = 1e-6  # of the table's smallest variance; a cluster with less has collapsed onto a few rows
ROWS_FOR_AN_AXIS = 10  # the usual rule of thumb for estimating principal axes


@dataclass(frozen=True, eq=False)
class Subspace:
    """Rows as `origin + unit * basis @ point`. A missing value has a filler, which EM integrates out."""

    points: Floats  # (rows, dimensions), centred, with variances near 1
    missing: Flags  # (rows, columns)
    origin: Floats
    unit: float
    basis: Floats  # (columns, dimensions), orthonormal
    min_variance: float  # a cluster that is thinner than this is singular
    noise_density: float  # the log density of the noise component, for each dimension
    contrasts_only: bool  # rows are known only up to an added constant
    reduction: str  # a note, if dimensions were dropped

    @property
    def dimensions(self) -> int:
        return int(self.points.shape[1])

    @property
    def on_principal_axes(self) -> bool:
        return self.dimensions < len(self.basis)

    def of_rows(self, rows: Indices) -> "Subspace":
        """A sample, in the same coordinates."""
        return dataclasses.replace(self, points=self.points[rows], missing=self.missing[rows])

    @cached_property
    def observed(self) -> Indices:
        """The dimensions that are known of each row."""
        known: Indices = self.dimensions - self.missing.sum(axis=1)
        return known

    @cached_property
    def cells(self) -> int:
        return int(self.observed.sum())

    @cached_property
    def log_constant(self) -> float:
        """What turns the compiled loops' log-likelihood into that of the observed cells, in their own units."""
        constant = -self.cells * np.log(np.sqrt(2 * np.pi) * self.unit)
        if self.contrasts_only:  # the missing cells' directions are then not orthonormal
            constant += 0.5 * np.log1p(-self.missing.mean(axis=1)).sum()
        return float(constant)


def spanned_subspace(profiles: Profiles) -> Subspace:
    """The columns themselves if they are independent, and otherwise the principal axes."""
    (rows, columns), missing = profiles.values.shape, np.isnan(profiles.values)
    full_rank, own_columns, reduction = columns - profiles.standardized, False, ""
    if full_rank >= rows:
        pca = principal_axes(profiles.values, max(2, rows // ROWS_FOR_AN_AXIS))
        reduction = f"there are too few rows to fit them all, and one axis is kept for every {ROWS_FOR_AN_AXIS} rows"
    else:
        pca = principal_axes(filled := _filled(profiles, missing))
        own_columns = not profiles.standardized and _are_independent(centered := filled - pca.means)
    unit = max(pca.scores.max(initial=0), -pca.scores.min(initial=0))
    if unit <= ROUNDING * np.abs(pca.means).max():
        raise InputError("a mixture needs rows that differ, and there is only 1 distinct profile")
    variances = np.einsum("ij,ij->j", scores := pca.scores / unit, scores) / rows
    if not (reduction or own_columns) and (rank := int((variances > FLAT * variances[0]).sum())) < full_rank:
        pca, variances, reduction = (
            principal_axes(profiles.values, rank),
            variances[:rank],
            "they depend on one another",
        )

    unit, variances = unit * np.sqrt(variances.sum() / columns), variances * columns / variances.sum()
    scores, contrasts_only = pca.scores / unit, profiles.standardized and not reduction
    points, basis = (centered / unit, np.eye(columns)) if own_columns else (scores, pca.axes)
    if contrasts_only:  # every profile is as likely as any other: a standard normal, at the radius that all rows have
        noise_density = np.log(unit) - 0.5
    else:  # uniform in a box round the rows; with few rows, the box of the principal axes would be too tight
        use_axes = scores.shape == points.shape and rows > ROWS_FOR_AN_AXIS * len(variances)
        log_side = min(np.log(np.ptp(box.T.copy(), axis=1)).mean() for box in (points, scores)[: 1 + use_axes])
        noise_density = 0.5 * np.log(2 * np.pi) - log_side
    min_variance = max(SINGULAR * variances[-1], MIN_VARIANCE * variances[0])
    if reduction:
        axes = counted(points.shape[1], "principal axis", "principal axes")
        reduction, missing = f"the {columns:,} columns were reduced to {axes}: {reduction}", np.zeros((rows, 1), bool)
    return Subspace(points, missing, pca.means, unit, basis, min_variance, noise_density, contrasts_only, reduction)


def _filled(profiles: Profiles, missing: Flags) -> Floats:
    """The rows with their columns' means in the missing cells. Z-scored rows are centred again."""
    if not missing.any():
        return profiles.values
    filled = np.where(missing, np.nanmean(profiles.values, axis=0), profiles.values)
    return filled - filled.mean(axis=1, keepdims=True) if profiles.standardized else filled


def _are_independent(centered: Floats) -> bool:
    """Judged by the columns' correlations, since they may be in very different units."""
    scaled = centered / (max(centered.max(), -centered.min()) or 1)
    products = scaled.T @ scaled
    squares = products.diagonal()
    if squares.min() <= 10 * MIN_VARIANCE * squares.max():
        return False
    spectrum = np.linalg.eigvalsh(products / np.sqrt(np.outer(squares, squares)))
    return bool(spectrum[0] > FLAT * spectrum[-1])
