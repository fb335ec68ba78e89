"""Principal component analysis of a table's rows, which may have missing values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Floats, Indices, Singles
from microarray.native.random import stream
from microarray.native.threads import one_blas_thread

MIN_VARIANCE = 1e-13  # of the first axis's; squares of doubles cannot tell a smaller one from rounding error
MIN_SINGLE_VARIANCE = 1e-5  # the same in single precision
CELLS_AT_ONCE = 2**20  # of a table whose missing values are being estimated
IMPUTATION_ROUNDS = 5  # each shrinks the error of an imputed value by about the fraction that is missing
# Subspace iteration, with the settings that Halko, Martinsson and Tropp (2011, SIAM Review 53:217) advise.
SPARE_AXES, POWER_ITERATIONS = 10, 4
MAX_ROWS_TO_ROTATE = 1000  # the time for all axes grows with the cube of the rows, and here passes 0.1 s


class PrincipalAxes(NamedTuple):
    """The rows are approximately `means + scores @ axes.T`. The axis of greatest variance comes first."""

    means: Floats  # (columns,)
    axes: Floats  # (columns, count), orthonormal; each one's largest entry is positive
    scores: Floats  # (rows, count)
    variances: Floats  # (count,), of the scores, with the number of rows as divisor
    total_variance: float  # over all axes, including those that were not asked for


def principal_axes(values: Floats, count: int | None = None) -> PrincipalAxes:
    """The first `count` principal axes, or all. Axes along which the rows do not vary are left out.

    A missing value starts as its column's mean. With `count`, it is then estimated from the axes, and the axes from
    it, in turn (Kiers 1997, Psychometrika 62:251). The result does not depend on the number of threads.

    >>> found = principal_axes(np.array([[0.0, 0], [3, 4], [6, 8]]))
    >>> found.axes.T, found.scores.T
    (array([[0.6, 0.8]]), array([[-5.,  0.,  5.]]))
    """
    return principal_axes_in_place(np.array(values, float, order="C"), count)


def principal_axes_in_place(values: Floats | Singles, count: int | None) -> PrincipalAxes:
    """The same with no copy, in the precision of `values`, which are left centred and without missing values."""
    blocks: list[NDArray[Any]] = np.array_split(values, values.size // CELLS_AT_ONCE + 1)
    missing = [np.flatnonzero(np.isnan(block)).astype(np.uint32) for block in blocks]
    observed = len(values) - sum(np.bincount(cells % values.shape[1], minlength=values.shape[1]) for cells in missing)

    def clear_missing() -> None:
        for block, cells in zip(blocks, missing, strict=True):
            block.put(cells, 0)

    def centre(counts: Indices | int) -> Floats:
        means: Floats = np.einsum("ij->j", values, dtype=float) / np.maximum(counts, 1)
        np.subtract(values, means.astype(values.dtype), out=values)
        return means

    clear_missing()
    means = centre(observed)
    clear_missing()
    unit = 2.0 ** int(np.frexp(max(values.max(), -values.min()))[1])
    values /= unit  # so that squares neither overflow nor vanish

    with one_blas_thread():
        axes = _leading_axes(values, count)
        if np.any(observed < len(values)) and axes.shape[1] == count:
            for _ in range(IMPUTATION_ROUNDS):
                for block, cells in zip(blocks, missing, strict=True):
                    block.put(cells, (block @ axes @ axes.T).take(cells))
                means += unit * centre(len(values))
                axes = np.linalg.qr(values.T @ (values @ axes)).Q
            axes = axes @ _leading_axes(values @ axes, None)
        axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        values *= unit
        scores = values @ axes
    variances = np.einsum("ij,ij->j", scores, scores, dtype=float) / len(values)
    total = float(np.einsum("ij,ij->", values, values, dtype=float)) / len(values)
    return PrincipalAxes(means, axes, scores, variances, total)


def in_fewer_columns(values: Floats) -> Floats:
    """If a table is wide, its rows' scores on all axes, which keep every distance. No value may be missing."""
    if len(values) > min(MAX_ROWS_TO_ROTATE, values.shape[1] // 4):
        return values
    centred = values - values[0]
    with one_blas_thread():
        squares, vectors = _eigenvectors(centred @ centred.T, None)
    return np.ascontiguousarray(vectors * np.sqrt(squares)) if len(squares) else values


def _leading_axes(centred: Floats | Singles, count: int | None) -> Floats:
    """Exact, unless so few axes of so large a table are wanted that subspace iteration takes fewer products."""
    rows, columns = centred.shape
    if count and 4 * (POWER_ITERATIONS + 1) * (count + SPARE_AXES) < min(rows, columns):
        basis: Floats = stream(0).standard_normal((columns, count + SPARE_AXES)).astype(centred.dtype)
        for _ in range(POWER_ITERATIONS + 1):
            basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
        return basis @ _leading_axes(centred @ basis, None)[:, :count]
    if columns <= rows:
        return _eigenvectors(centred.T @ centred, count)[1]
    squares, vectors = _eigenvectors(centred @ centred.T, count)
    axes: Floats = centred.T @ (vectors / np.sqrt(squares))
    return axes


def _eigenvectors(products: Floats | Singles, count: int | None) -> tuple[Floats, Floats]:
    squares, vectors = np.linalg.eigh(products)
    least = MIN_SINGLE_VARIANCE if products.dtype == np.float32 else MIN_VARIANCE
    kept = np.flatnonzero(squares > least * squares[-1])[::-1][:count]
    return squares[kept], vectors[:, kept]
