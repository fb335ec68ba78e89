"""All the distances between rows, a square tile at a time.

Correlations and squared differences come from one dense product, corrected for each row's missing values.
Where that subtraction would cancel too many digits, the pair is measured on its own.
"""

import numpy as np

from microarray.native.aligned import aligned_zeros

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport NAN, fabs, sqrt

from microarray.cluster.common.distances._metrics cimport CITY_BLOCK, PEARSON, SQUARES, Pairs
from microarray.native.distances cimport pack_panel, panel_products
from microarray.native.vectors cimport LANES, if_less, splat, total, vec

cdef enum:
    SIDE = 48  # rows; a multiple of three vectors of any width, and a tile fits the first-level cache
    AREA = SIDE * SIDE
    STRIPS = SIDE // LANES

TILE_SIDE = SIDE
# A sum that has shrunk to this fraction of what it was taken from has lost 4 of its 16 digits.
cdef double CANCELLED = 1e-4
cdef double UNSURE = -1
cdef double NEARLY_EQUAL = 1e-13  # such rows are measured on their own too, so that equal ones give exactly 0


cdef struct SharedSums:
    # For each row of one tile, the sums of each row of the other over the columns that the two share
    double weights[AREA]
    double cells[AREA]
    double squares[AREA]


cdef with_spare_tile(entries):
    return np.concatenate((entries, np.zeros(SIDE)))


cdef class DistanceTable:
    """Measures each pair on its own, which serves every formula. Only here may a tile be lower than it is wide."""

    cdef Pairs pairs

    def __init__(self, Pairs pairs):
        self.pairs = pairs

    cdef void estimate(self, Py_ssize_t top, Py_ssize_t left, double* tile, int thread) noexcept nogil:
        """The distances between the rows from `top` and those from `left`; UNSURE or NaN where digits were lost."""
        cdef Py_ssize_t cell
        for cell in range(AREA):
            tile[cell] = UNSURE

    cdef void fill_tile(
        self, Py_ssize_t top, Py_ssize_t left, Py_ssize_t height, double* out, const Py_ssize_t* offsets, int thread
    ) noexcept nogil:
        """`offsets` are those of the tile's own rows."""
        cdef double tile[AREA]
        cdef double* line
        cdef vec unsure
        cdef Py_ssize_t i, j, length
        self.estimate(top, left, tile, thread)
        for i in range(height):
            line, length, unsure = tile + i * SIDE, min(SIDE, top + i - left), splat(0)
            for j in range(STRIPS):
                unsure = if_less(splat(NEARLY_EQUAL), (<vec*> line)[j], unsure, splat(1))
            for j in range(length if total(unsure) else 0):
                if not line[j] > NEARLY_EQUAL:
                    line[j] = self.pairs.between(top + i, left + j, thread)
            for j in range(length):
                out[offsets[i] + j] = line[j]

    def fill(self, rows, columns, tiles, double[::1] out, const Py_ssize_t[::1] offsets):
        """Measure a range of the tiles, counted line by line, that cover these ranges of rows and earlier rows.

        The ranges' steps are the sides of a tile. The i-th row's j-th distance goes in `out[offsets[i] + j]`.
        """
        cdef Py_ssize_t first = rows.start, count = rows.stop - first, height = rows.step
        cdef Py_ssize_t first_column = columns.start, across = len(columns), start = tiles.start, stop = tiles.stop
        cdef Py_ssize_t tile, i, j, at_once = max(1, (stop - start) // (64 * self.pairs.threads))
        for tile in prange(
            start, stop, nogil=True, num_threads=self.pairs.threads, schedule="dynamic", chunksize=at_once
        ):
            i, j = tile // across * height, tile % across * SIDE
            if first_column + j <= first + i:
                self.fill_tile(
                    first + i, first_column + j, min(height, count - i), &out[0] + j, &offsets[i], threadid()
                )

    def fill_strips(self, rows, Py_ssize_t first_row, Py_ssize_t first_column, double[:, :, ::1] out):
        """Put the distance from row `first_row + i` to `first_column + s * SIDE + j` in `out[s, i, j]`, for some rows.

        A thread keeps to one strip, which therefore stays in its own cache.
        """
        cdef Py_ssize_t strip, tile, top, start = rows.start, stop = rows.stop, height = rows.step, tiles = len(rows)
        cdef const Py_ssize_t[::1] offsets = np.arange(0, AREA, SIDE)
        for strip in prange(out.shape[0], nogil=True, num_threads=self.pairs.threads, schedule="static"):
            for tile in range(tiles):
                top = start + tile * height
                self.fill_tile(
                    top, first_column + strip * SIDE, min(height, stop - top), &out[strip, top - first_row, 0],
                    &offsets[0], threadid(),
                )


cdef class CompleteTable(DistanceTable):
    """For rows without missing values, under any formula but the ranked ones."""

    cdef double[:, ::1] points
    cdef double[::1] panel, squares

    def __init__(self, Pairs pairs):
        self.pairs = pairs
        self.points = points = pairs.points()
        self.panel = self.in_panel(self.points)
        self.squares = with_spare_tile(np.einsum("ij,ij->i", points, points))

    cdef in_panel(self, const double[:, ::1] rows):
        cdef Py_ssize_t tile, top, count = rows.shape[0], width = rows.shape[1], tiles = (count + SIDE - 1) // SIDE
        cdef double[::1] panel = aligned_zeros(tiles * SIDE * width)
        for tile in prange(tiles, nogil=True, num_threads=self.pairs.threads):
            top = tile * SIDE
            pack_panel(&rows[top, 0], min(SIDE, count - top), width, &panel[top * width])
        return panel

    cdef Py_ssize_t multiply(self, Py_ssize_t top, Py_ssize_t left, double* tile) noexcept nogil:
        """Returns the number of rows in the tile."""
        cdef const double* rows[SIDE]
        cdef Py_ssize_t i, height = min(SIDE, self.pairs.count - top), width = self.pairs.width
        for i in range(height):
            rows[i] = &self.points[top + i, 0]
        panel_products(rows, height, <const double*> &self.panel[left * width], SIDE, width, tile)
        return height

    cdef void add_differences(self, Py_ssize_t row, Py_ssize_t left, double* out) noexcept nogil:
        cdef Py_ssize_t column, strip, width = self.pairs.width
        cdef const vec* strips = <const vec*> &self.panel[left * width]
        cdef vec step, zero = splat(0)
        cdef vec sums[STRIPS]
        for strip in range(STRIPS):
            sums[strip] = zero
        for column in range(width):
            for strip in range(STRIPS):
                step = strips[strip * width + column] - self.points[row, column]
                sums[strip] += if_less(step, zero, -step, step) * self.pairs.roots[column]
        for strip in range(STRIPS):
            (<vec*> out)[strip] = sums[strip]

    cdef void estimate(self, Py_ssize_t top, Py_ssize_t left, double* tile, int thread) noexcept nogil:
        cdef Py_ssize_t i, strip, height = min(SIDE, self.pairs.count - top)
        cdef vec both, distance
        cdef vec* cells = <vec*> tile
        if self.pairs.formula == CITY_BLOCK:
            for i in range(height):
                self.add_differences(top + i, left, tile + i * SIDE)
            return
        self.multiply(top, left, tile)
        if self.pairs.formula == SQUARES:
            for i in range(height):
                for strip in range(STRIPS):
                    both = (<const vec*> &self.squares[left])[strip] + self.squares[top + i]
                    distance = both - 2 * cells[i * STRIPS + strip]
                    cells[i * STRIPS + strip] = if_less(CANCELLED * both, distance, distance, splat(UNSURE))
        else:
            for i in range(height * SIDE):
                tile[i] *= 2
        self.finish(tile, height * SIDE)

    cdef void finish(self, double* tile, Py_ssize_t size) noexcept nogil:
        """From correlations, or sums of squares, to distances. UNSURE sums become NaN."""
        cdef Py_ssize_t cell
        if self.pairs.absolute:
            for cell in range(size):
                tile[cell] = 1 - fabs(tile[cell])
        elif self.pairs.formula != SQUARES:
            for cell in range(size):
                tile[cell] = 1 - tile[cell]
        elif self.pairs.rooted:
            for cell in range(size):
                tile[cell] = sqrt(tile[cell])


@cython.final
cdef class IncompleteTable(CompleteTable):
    """For rows with missing values, under PEARSON, UNCENTERED and SQUARES."""

    cdef const Py_ssize_t[::1] missing_starts, missing_columns
    cdef double[::1] weight_panel, weights, cells
    cdef char[:, ::1] scratch

    def __init__(self, Pairs pairs):
        super().__init__(pairs)
        missing = np.isnan(np.asarray(pairs.values)[:, : pairs.width])
        missing_cells = np.flatnonzero(missing)
        self.missing_starts = np.searchsorted(missing_cells, np.arange(pairs.count + 1) * pairs.width)
        self.missing_columns = missing_cells % pairs.width
        weights = ~missing * np.asarray(pairs.weights)[: pairs.width]
        self.weight_panel = self.in_panel(weights)
        self.weights = with_spare_tile(weights.sum(axis=1))
        self.cells = with_spare_tile(np.einsum("ij,j->i", self.points, pairs.roots))
        self.scratch = aligned_zeros(pairs.threads, 2 * sizeof(SharedSums), dtype=np.int8)

    cdef inline void sum_shared(self, Py_ssize_t top, Py_ssize_t left, SharedSums* sums, bint weighs) noexcept nogil:
        cdef Py_ssize_t i, strip, part, entry, column, width = self.pairs.width
        cdef const vec* strips = <const vec*> &self.panel[left * width]
        cdef const vec* weight_strips = <const vec*> &self.weight_panel[left * width]
        cdef const double* roots = &self.pairs.roots[0]
        cdef vec cell
        cdef vec[3] weights, cells, squares
        for strip in range(0, STRIPS, 3):
            for i in range(min(SIDE, self.pairs.count - top)):
                for part in range(3):
                    weights[part] = (<const vec*> &self.weights[left])[strip + part]
                    cells[part] = (<const vec*> &self.cells[left])[strip + part]
                    squares[part] = (<const vec*> &self.squares[left])[strip + part]
                for entry in range(self.missing_starts[top + i], self.missing_starts[top + i + 1]):
                    column = self.missing_columns[entry]
                    for part in range(3):
                        cell = strips[(strip + part) * width + column]
                        cells[part] -= cell * roots[column]
                        squares[part] -= cell * cell
                        if weighs:
                            weights[part] -= weight_strips[(strip + part) * width + column]
                for part in range(3):
                    (<vec*> sums.weights)[i * STRIPS + strip + part] = weights[part]
                    (<vec*> sums.cells)[i * STRIPS + strip + part] = cells[part]
                    (<vec*> sums.squares)[i * STRIPS + strip + part] = squares[part]

    cdef void estimate(self, Py_ssize_t top, Py_ssize_t left, double* tile, int thread) noexcept nogil:
        cdef SharedSums* others = <SharedSums*> &self.scratch[thread, 0]
        cdef SharedSums* own = others + 1
        cdef Py_ssize_t i, j, strip, at, height = self.multiply(top, left, tile)
        cdef double[SIDE] weights, own_cells, own_squares, spreads
        cdef vec x, y, xx, yy, weight, per_weight, both, distance, zero = splat(0), least = splat(CANCELLED)
        cdef vec centered = splat(self.pairs.formula == PEARSON)
        cdef vec* products = <vec*> tile
        self.sum_shared(top, left, others, False)
        self.sum_shared(left, top, own, True)
        for i in range(height):
            for j in range(SIDE):
                own_cells[j], own_squares[j] = own.cells[j * SIDE + i], own.squares[j * SIDE + i]
                weights[j] = own.weights[j * SIDE + i]
            for strip in range(STRIPS):
                at = i * STRIPS + strip
                x, xx = (<vec*> own_cells)[strip], (<vec*> own_squares)[strip]
                y, yy = (<vec*> others.cells)[at], (<vec*> others.squares)[at]
                weight = (<vec*> weights)[strip]
                weight = if_less(least * self.pairs.total_weight, weight, weight, splat(NAN))
                if self.pairs.formula == SQUARES:
                    both = (<const vec*> &self.squares[left])[strip] + self.squares[top + i]
                    distance = xx + yy - 2 * products[at]
                    per_weight = splat(self.pairs.total_weight) / weight
                    products[at] = if_less(CANCELLED * both, distance, distance * per_weight, splat(UNSURE))
                else:
                    per_weight = centered / weight
                    xx, yy = xx - x * x * per_weight, yy - y * y * per_weight
                    products[at] -= x * y * per_weight
                    both = if_less(least, xx, xx, zero) * if_less(least, yy, yy, zero)
                    (<vec*> spreads)[strip] = if_less(zero, both, both, splat(UNSURE))
            if self.pairs.formula != SQUARES:
                for j in range(SIDE):
                    tile[i * SIDE + j] /= sqrt(spreads[j])
        self.finish(tile, height * SIDE)
