"""A subspace's rows, laid out for the compiled loops."""

from typing import NamedTuple

import numpy as np

from microarray.cluster._model_based._gaussians import STRIP_ROWS, WIDTH_STEP
from microarray.cluster._model_based.subspace import Subspace
from microarray.core.arrays import Flags, Floats, Indices


class PackedRows(NamedTuple):
    """Rows with the same gaps lie together. Lines are padded with zeros, to suit this machine's vectors."""

    order: Indices  # where each row is in the subspace
    by_row: Floats  # (rows, width)
    by_strip: Floats  # (strips, dimensions, rows of a strip)
    gap_starts: Indices  # where each row's gaps start in the list of all gaps
    gap_columns: Indices  # that list
    guesses: Floats  # what the rows hold in those gaps
    patterns: Indices  # equal for rows with the same gaps
    most_gaps: int
    basis: Floats  # (width, width), if there are gaps: the columns' directions
    basis_transposed: Floats
    columns: int
    contrasts_only: bool
    least_variance: float
    noise_density: float


def pack_rows(space: Subspace) -> PackedRows:
    (rows, dimensions), has_gaps = space.points.shape, space.cells < space.points.size
    columns = len(space.basis) if has_gaps else dimensions
    width = columns + -columns % WIDTH_STEP
    order, patterns = _by_pattern(space.gaps) if has_gaps else (np.arange(rows), np.arange(0))
    padded = np.zeros((rows + -rows % STRIP_ROWS, width))
    padded[:rows, :dimensions] = space.points[order]
    by_strip = padded.reshape(-1, STRIP_ROWS, width)[:, :, :dimensions].mT.copy()
    counts = dimensions - space.observed[order]
    basis, gap_columns, guesses = np.zeros((width, width)), np.arange(0), np.zeros(0)
    if has_gaps:
        gaps, basis[:columns, :dimensions] = space.gaps[order], space.basis
        gap_columns, guesses = np.nonzero(gaps)[1].copy(), (padded[:rows] @ basis[:columns].T)[gaps]
    return PackedRows(
        order=order,
        by_row=padded[:rows],
        by_strip=by_strip,
        gap_starts=np.append(0, np.cumsum(counts)),
        gap_columns=gap_columns,
        guesses=guesses,
        patterns=patterns,
        most_gaps=int(counts.max()),
        basis=basis,
        basis_transposed=basis.T.copy(),
        columns=columns,
        contrasts_only=space.contrasts_only,
        least_variance=space.least_variance,
        noise_density=space.noise_density,
    )


def _by_pattern(gaps: Flags) -> tuple[Indices, Indices]:
    """An order of the rows by how many gaps they have, and then by which; and their patterns in that order."""
    bits = np.packbits(gaps, axis=1)
    order = np.lexsort((*bits.T, gaps.sum(axis=1)))
    return order, np.append(0, np.cumsum(np.diff(bits[order], axis=0).any(axis=1)))
