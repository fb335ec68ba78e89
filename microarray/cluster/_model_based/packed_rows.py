"""A subspace's rows, laid out for the compiled loops."""

from typing import NamedTuple

import numpy as np

from microarray.cluster._model_based._gaussians import STRIP_ROWS, WIDTH_STEP
from microarray.cluster._model_based.subspace import Subspace
from microarray.core.arrays import Flags, Floats, Indices
from microarray.native.aligned import aligned_zeros


class PackedRows(NamedTuple):
    """Rows that lack the same columns lie together. Lines are padded with zeros, to suit this machine's vectors."""

    order: Indices  # where each row is in the subspace
    by_row: Floats  # (rows, width)
    by_strip: Floats  # (strips, dimensions, rows of a strip)
    missing_starts: Indices  # where each row begins in the list of all missing cells
    missing_columns: Indices  # the column of each of those cells
    fillers: Floats  # what the rows hold in those cells
    patterns: Indices  # equal for rows that lack the same columns
    max_missing: int
    basis: Floats  # (width, width), if values are missing: the columns' directions
    basis_transposed: Floats
    columns: int
    contrasts_only: bool
    min_variance: float
    noise_density: float


def pack_rows(space: Subspace) -> PackedRows:
    (rows, dimensions), has_missing = space.points.shape, space.cells < space.points.size
    columns = len(space.basis) if has_missing else dimensions
    width = columns + -columns % WIDTH_STEP
    order, patterns = _by_pattern(space.missing) if has_missing else (np.arange(rows), np.arange(0))
    padded = aligned_zeros(rows + -rows % STRIP_ROWS, width)
    padded[:rows, :dimensions] = space.points[order]
    by_strip = aligned_zeros(len(padded) // STRIP_ROWS, dimensions, STRIP_ROWS)
    by_strip[:] = padded.reshape(-1, STRIP_ROWS, width)[:, :, :dimensions].mT
    counts = dimensions - space.observed[order]
    basis, missing_columns, fillers = aligned_zeros(width, width), np.arange(0), np.zeros(0)
    if has_missing:
        missing, basis[:columns, :dimensions] = space.missing[order], space.basis
        missing_columns, fillers = np.nonzero(missing)[1].copy(), (padded[:rows] @ basis[:columns].T)[missing]
    return PackedRows(
        order=order,
        by_row=padded[:rows],
        by_strip=by_strip,
        missing_starts=np.append(0, np.cumsum(counts)),
        missing_columns=missing_columns,
        fillers=fillers,
        patterns=patterns,
        max_missing=int(counts.max()),
        basis=basis,
        basis_transposed=basis.T.copy(),
        columns=columns,
        contrasts_only=space.contrasts_only,
        min_variance=space.min_variance,
        noise_density=space.noise_density,
    )


def _by_pattern(missing: Flags) -> tuple[Indices, Indices]:
    """An order of the rows by how many columns they lack, and then by which; and their patterns in that order."""
    bits = np.packbits(missing, axis=1)
    order = np.lexsort((*bits.T, missing.sum(axis=1)))
    return order, np.append(0, np.cumsum(np.diff(bits[order], axis=0).any(axis=1)))
