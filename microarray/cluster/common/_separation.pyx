"""Where each row lies on the lines from its own centre to the others, over its observed columns."""

import numpy as np

from libc.math cimport isnan, sqrt

from microarray.native.distances cimport dot, pack_panel, padded, panel_products

cdef double TINY = 1e-9  # keeps divisors above 0, where the values are near 1


def sums_along_lines(
    const double[:, ::1] values, const Py_ssize_t[::1] labels, const double[:, ::1] centers, const double[::1] fellows,
    bint z_score_centers
):
    """Three matrices. Entry (a, b) sums over the rows of a: their weights, and so weighted their positions and squares.

    A position runs from 0 at centre a to 1 at centre b, and its weight is the squared length of that line. The row is
    left out of its own centre, which it would otherwise pull along: that has `fellows` other values in each column.
    With `z_score_centers`, each centre is taken as it would be if it were z-scored over the row's columns.
    """
    cdef Py_ssize_t i, j, a, b, count, k = centers.shape[0], width = centers.shape[1]
    result, points = np.zeros((3, k, k)), np.asarray(centers)
    cdef double[:, :, ::1] sums = result
    cdef const double[:, ::1] products = np.einsum("aj,bj->ab", points, points), by_column = points.T.copy()
    cdef const double[::1] totals = points.sum(axis=1)
    cdef const double[::1] noise = 1 - points.var(axis=1, ddof=1) if z_score_centers else None  # a row's variance is 1
    cdef double[::1] row = np.empty(width), panel = np.empty(padded(k) * width)
    # For each centre: its products with the row, with the row's own centre and with itself; its mean and deviation.
    cdef double[::1] with_row, with_own, squares, shifts, scales
    with_row, with_own, squares, shifts, scales = np.empty((5, padded(k)))
    cdef const double* cells = &row[0]
    cdef double start, offset, length
    with nogil:
        pack_panel(&centers[0, 0], k, width, &panel[0])
        for i in range(values.shape[0]):
            a, count = labels[i], width
            for b in range(k):
                with_own[b], squares[b], shifts[b] = products[a, b], products[b, b], totals[b]
            for j in range(width):
                row[j] = values[i, j]
                if isnan(row[j]):
                    row[j], count = 0, count - 1
                    for b in range(k):
                        with_own[b] -= by_column[j, a] * by_column[j, b]
                        squares[b] -= by_column[j, b] * by_column[j, b]
                        shifts[b] -= by_column[j, b]
            panel_products(&cells, 1, <const double*> &panel[0], k, width, &with_row[0])
            if z_score_centers:
                for b in range(k):
                    shifts[b] /= count
                    squares[b] -= count * shifts[b] * shifts[b]
                    scales[b] = sqrt(max(squares[b] / max(count - 1, 1) + noise[b], TINY))
                for b in range(k):
                    with_row[b] /= scales[b]
                    with_own[b] = (with_own[b] - count * shifts[a] * shifts[b]) / (scales[a] * scales[b])
                    squares[b] /= scales[b] * scales[b]
            start = with_row[a] - squares[a] - (dot(cells, cells, width) - 2 * with_row[a] + squares[a]) / fellows[a]
            for b in range(k):
                offset = with_row[b] - with_own[b] - start
                length = max(squares[b] - 2 * with_own[b] + squares[a], TINY)
                sums[0, a, b] += length
                sums[1, a, b] += offset
                sums[2, a, b] += offset * offset / length
    return result
