"""The coordinates in which Gaussian mixtures are fitted: those of the subspace that the rows span."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from microarray.cluster.common.profiles import Profiles
from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.errors import InputError
from microarray.core.phrases import counted

FLAT = 1e-8  # an axis with less than this share of the largest variance holds only rounding
ROUNDING = 1e-13  # a share of the largest variance that arithmetic cannot tell from nothing
ROWS_FOR_AN_AXIS = 10  # fewer cannot place a principal axis
_PROJECTION_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Subspace:
    """Rows as `origin + unit * basis @ point`. Where a row has gaps, its point holds guesses that EM integrates out."""

    points: Floats  # (rows, dimensions), centred, with variances near 1
    gaps: Flags  # (rows, columns)
    origin: Floats
    unit: float
    basis: Floats  # (columns, dimensions), orthonormal
    least_variance: float  # a cluster that is thinner than this is singular
    noise_density: float  # the log density of the noise component, for each dimension
    contrasts_only: bool  # rows are known only up to an added constant
    notes: tuple[str, ...] = ()

    @property
    def dimensions(self) -> int:
        return int(self.points.shape[1])

    @property
    def on_principal_axes(self) -> bool:
        return self.dimensions < len(self.basis)

    def of_rows(self, rows: Indices) -> "Subspace":
        """A sample, in the same coordinates."""
        return dataclasses.replace(self, points=self.points[rows], gaps=self.gaps[rows])

    @cached_property
    def observed(self) -> Indices:
        """The dimensions that are known of each row."""
        known: Indices = self.dimensions - self.gaps.sum(axis=1)
        return known

    @cached_property
    def cells(self) -> int:
        return int(self.observed.sum())

    @cached_property
    def log_constant(self) -> float:
        """What turns the compiled loops' log-likelihood into that of the observed cells, in their own units."""
        constant = -self.cells * np.log(np.sqrt(2 * np.pi) * self.unit)
        if self.contrasts_only:  # the gaps' directions are then not orthonormal
            constant += 0.5 * np.log1p(-self.gaps.mean(axis=1)).sum()
        return float(constant)


def spanned_subspace(profiles: Profiles) -> Subspace:
    """The columns themselves if they are independent, and otherwise the principal axes."""
    rows, columns = profiles.values.shape
    gaps = np.isnan(profiles.values)
    filled, origin, unit = _filled_and_scaled(profiles, gaps)
    variances, basis = _principal_axes(filled)
    expected = columns - profiles.standardized
    own_columns = not profiles.standardized and columns < rows and _are_independent(filled)
    contrasts_only = profiles.standardized and len(variances) == expected
    notes: tuple[str, ...] = ()
    if not (own_columns or contrasts_only):
        if expected >= rows:
            variances = variances[: max(2, rows // ROWS_FOR_AN_AXIS)]
        basis = _project(filled, gaps, basis[:, : len(variances)])
        gaps = np.zeros((rows, 1), dtype=bool)
        cause = "there are too few rows to fit them all" if expected >= rows else "they depend on one another"
        axes = counted(len(variances), "principal axis", "principal axes")
        notes = (f"the {columns:,} columns were reduced to {axes}: {cause}",)

    principal = filled @ basis
    points, basis = (filled, np.eye(columns)) if own_columns else (principal, basis)
    if contrasts_only:  # every shape is as likely as any other: a standard normal, at the radius that all rows have
        noise_density = np.log(unit) - 0.5
    else:  # uniform in a box round the rows; with few rows, the principal axes' would be too tight
        boxes = (points, principal) if rows > ROWS_FOR_AN_AXIS * len(variances) else (points,)
        side = min(np.log(np.ptp(box.T.copy(), axis=1)).mean() for box in boxes)
        noise_density = 0.5 * np.log(2 * np.pi) - side
    thinnest = np.einsum("ij,ij->j", points, points).min() / rows
    least_variance = max(1e-6 * min(variances[-1], thinnest), ROUNDING * variances[0])
    return Subspace(points, gaps, origin, unit, basis, least_variance, noise_density, contrasts_only, notes)


def _filled_and_scaled(profiles: Profiles, gaps: Flags) -> tuple[Floats, Floats, float]:
    """The rows with their columns' means in the gaps, less an origin and divided by a unit; and those two."""
    filled = np.where(gaps, 0, profiles.values)
    if profiles.has_gaps:
        np.copyto(filled, np.einsum("ij->j", filled) / (~gaps).sum(axis=0), where=gaps)
    if profiles.standardized:
        filled -= filled.mean(axis=1, keepdims=True)
    origin = np.einsum("ij->j", filled) / len(filled)  # several times quicker than `mean` on a tall table
    largest = max(filled.max(), -filled.min())
    filled -= origin
    unit = float(max(filled.max(), -filled.min()))
    if unit <= 1e-12 * largest:
        raise InputError("a mixture needs rows that differ, and there is only 1 distinct profile")
    filled /= unit  # in two steps, so that squares of tiny values do not vanish
    deviation = float(np.sqrt(np.vdot(filled, filled) / filled.size))
    filled /= deviation
    return filled, origin, unit * deviation


def _are_independent(centred: Floats) -> bool:
    """Judged by correlations, since the columns may be in very different units."""
    products = centred.T @ centred
    squares = products.diagonal()
    if squares.min() <= 10 * ROUNDING * squares.max():
        return False
    spectrum = np.linalg.eigvalsh(products / np.sqrt(np.outer(squares, squares)))
    return bool(spectrum[0] > FLAT * spectrum[-1])


def _principal_axes(centred: Floats) -> tuple[Floats, Floats]:
    """Variances, descending, and their axes as columns; flat ones are left out."""
    wide = centred.shape[1] > len(centred)
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(squares > FLAT * squares[-1])[::-1]
    squares, vectors = squares[kept], vectors[:, kept]
    return squares / len(centred), centred.T @ vectors / np.sqrt(squares) if wide else vectors


def _project(filled: Floats, gaps: Flags, basis: Floats) -> Floats:
    """Re-estimate the gaps of `filled` from the axes, and the axes from them, by turns. Returns the axes."""
    for _ in range(_PROJECTION_ROUNDS if gaps.any() else 0):
        points = filled @ basis
        np.copyto(filled, points @ basis.T, where=gaps)
        basis = np.linalg.qr(filled.T @ points)[0]
    return basis
