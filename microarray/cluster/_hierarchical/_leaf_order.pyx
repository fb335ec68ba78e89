"""The min-plus product, which is all the work of optimal leaf ordering."""

from cython.parallel cimport prange
from libc.math cimport INFINITY

from microarray.native.vectors cimport LANES, if_less, splat, vec

cdef enum:
    ROWS = 4
    VECTORS = 2
    COLUMNS = VECTORS * LANES


cdef inline void shortest_in_tile(
    const double** rows, const double* second, Py_ssize_t stride, Py_ssize_t depth, double** out, Py_ssize_t column
) noexcept nogil:
    cdef vec least[ROWS][VECTORS]
    cdef vec path
    cdef Py_ssize_t step, row, part
    for row in range(ROWS):
        for part in range(VECTORS):
            least[row][part] = splat(INFINITY)
    for step in range(depth):
        for row in range(ROWS):
            for part in range(VECTORS):
                path = (<const vec*> (second + step * stride + column))[part] + rows[row][step]
                least[row][part] = if_less(least[row][part], path, least[row][part], path)
    for row in range(ROWS):
        for part in range(VECTORS):
            (<vec*> (out[row] + column))[part] = least[row][part]


cdef void shortest_in_strip(
    const double[:, :] first, const double[:, :] second, double[:, :] out, Py_ssize_t column
) noexcept nogil:
    """A tile that would overhang the last row repeats it."""
    cdef const double* rows[ROWS]
    cdef double* targets[ROWS]
    cdef Py_ssize_t tile, place, row
    for tile in range((first.shape[0] + ROWS - 1) // ROWS):
        for place in range(ROWS):
            row = min(tile * ROWS + place, first.shape[0] - 1)
            rows[place], targets[place] = &first[row, 0], &out[row, 0]
        shortest_in_tile(rows, &second[0, 0], second.strides[0] // sizeof(double), first.shape[1], targets, column)


def min_plus(const double[:, :] first, const double[:, :] second, double[:, :] out, int threads):
    """`out[i, j] = min(first[i] + second[:, j])`. The cells of each row must be adjacent."""
    cdef Py_ssize_t strip, row, column, step, width = second.shape[1]
    cdef double least
    for strip in prange(width // COLUMNS, nogil=True, num_threads=threads):
        shortest_in_strip(first, second, out, strip * COLUMNS)
    if width >= COLUMNS:
        if width % COLUMNS:
            shortest_in_strip(first, second, out, width - COLUMNS)
        return
    for row in range(first.shape[0]):
        for column in range(width):
            least = INFINITY
            for step in range(first.shape[1]):
                least = min(least, first[row, step] + second[step, column])
            out[row, column] = least
