"""The passes over the rows that adaptive clustering makes."""

import numpy as np

cimport cython
from cython.parallel cimport prange
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcmp

from microarray.native.distances cimport dot
from microarray.native.row_vectors cimport add_observed, vector_of, vectors_in
from microarray.native.vectors cimport (
    FLOAT_LANES, LANES, exp_of_negative, if_less, if_lessf, if_number, if_numberf, splat, splatf, total, vec, vecf
)

cdef enum:
    TILE = 32  # rows that are measured side by side
    STRIPS = TILE // FLOAT_LANES
    BLOCKS = 16  # at most; their number follows the data, so that sums ignore the threads
    # A block is some ten microseconds of work, which is what handing it to a thread costs.
    POSTERIORS_FOR_A_BLOCK = 4096
    CELLS_FOR_A_BLOCK = 65_536
    CELLS_FOR_THREADS = 200_000


@cython.final
cdef class Sphere:
    """A sphere among the `rows` of `values` that remain. Distances are in single precision, and sums in double.

    A row with missing values was centred on its own cells, so any offset from the centre is ignored, and its distance
    is scaled up to all the columns.
    """

    cdef readonly object rows
    cdef readonly Py_ssize_t size
    cdef const double[:, ::1] values
    cdef const Py_ssize_t[::1] observed, remaining
    cdef Py_ssize_t width, tiles, blocks
    cdef int threads
    cdef bint is_measured
    cdef double[::1] center
    cdef double[:, ::1] sums, counts  # of the rows inside, for each block
    # By place among the remaining rows. A tile of `panel` holds one column of its rows after another.
    cdef float[:, :, ::1] panel
    cdef float[::1] scales, offset_weights, squares
    cdef int32_t[::1] inside

    def __init__(self, values, observed, int threads):
        count, self.width = values.shape
        self.values, self.observed, self.threads = values, observed, threads if values.size > CELLS_FOR_THREADS else 1
        self.center = np.zeros(self.width)
        self.blocks = min(BLOCKS, 1 + count // TILE, 1 + values.size // CELLS_FOR_A_BLOCK)
        self.sums, self.counts = np.zeros((2, self.blocks, self.width + 16))  # whole vectors, a cache line apart
        self.panel = np.zeros((count // TILE + 1, self.width, TILE), np.float32)
        self.scales, self.offset_weights, self.squares = np.zeros((3, count + TILE), np.float32)
        self.inside = np.zeros(count, np.int32)
        self.restrict(np.arange(count))

    def restrict(self, rows):
        """Leave out all other rows, and empty the sphere."""
        cdef Py_ssize_t tile
        self.remaining = self.rows = rows
        self.tiles, self.is_measured = (len(rows) + TILE - 1) // TILE, False
        self.size, self.sums[:, :], self.counts[:, :] = 0, 0, 0
        for tile in prange(self.tiles, nogil=True, num_threads=self.threads, schedule="static"):
            self.pack(tile)

    cdef void pack(self, Py_ssize_t tile) noexcept nogil:
        cdef Py_ssize_t place, column, observed, width = self.width
        cdef const double* row
        cdef float* cells
        for place in range(tile * TILE, min((tile + 1) * TILE, self.remaining.shape[0])):
            row, cells = &self.values[self.remaining[place], 0], &self.panel[tile, 0, place % TILE]
            for column in range(width):
                cells[column * TILE] = <float> row[column]
            observed, self.inside[place] = self.observed[self.remaining[place]], False
            self.scales[place] = (width - 1.0) / (observed - 1)
            self.offset_weights[place] = 1.0 / observed if observed < width else 0

    cdef void measure(self, Py_ssize_t tile, const double* point, float* out) noexcept nogil:
        """The squared distances of a tile's rows from a complete point."""
        cdef const vecf* cells = <const vecf*> &self.panel[tile, 0, 0]
        cdef vecf[STRIPS] sums, squares
        cdef vecf step, square, zero = splatf(0)
        cdef Py_ssize_t column, strip
        for strip in range(STRIPS):
            sums[strip] = squares[strip] = zero
        for column in range(self.width):
            for strip in range(STRIPS):
                step = cells[column * STRIPS + strip] - splatf(point[column])
                step = if_numberf(step, step, zero)
                sums[strip] += step
                squares[strip] += step * step
        for strip in range(STRIPS):
            square = squares[strip] - sums[strip] * sums[strip] * (<vecf*> &self.offset_weights[tile * TILE])[strip]
            (<vecf*> out)[strip] = if_lessf(zero, square, square, zero) * (<vecf*> &self.scales[tile * TILE])[strip]

    def move_to(self, const double[::1] center):
        """Set the centre, which has no missing values."""
        cdef Py_ssize_t tile
        if self.is_measured and memcmp(&center[0], &self.center[0], self.width * sizeof(double)) == 0:
            return
        self.center[:], self.is_measured = center, True
        for tile in prange(self.tiles, nogil=True, num_threads=self.threads, schedule="static"):
            self.measure(tile, &center[0], &self.squares[tile * TILE])

    def distances(self):
        """Of the remaining rows from the centre."""
        result = np.empty(self.remaining.shape[0])
        cdef double[::1] distances = result
        cdef Py_ssize_t place
        for place in range(distances.shape[0]):
            distances[place] = sqrt(self.squares[place])
        return result

    def squares_from(self, const double[:, ::1] points):
        """The squared distances of the remaining rows from each of these points. Threads may call it at once."""
        result = np.empty((points.shape[0], self.tiles * TILE), np.float32)
        cdef float[:, ::1] squares = result
        cdef Py_ssize_t tile, point
        with nogil:
            for tile in range(self.tiles):
                for point in range(points.shape[0]):
                    self.measure(tile, &points[point, 0], &squares[point, tile * TILE])
        return result[:, : self.remaining.shape[0]]

    def enclose(self, double radius):
        """Take in the rows closer than `radius`, and let go of the others. Returns how many changed sides."""
        cdef Py_ssize_t block, came = 0, went = 0
        cdef (Py_ssize_t, Py_ssize_t) moves
        for block in prange(self.blocks, nogil=True, num_threads=min(self.threads, self.blocks), schedule="static"):
            moves = self.enclose_block(block, radius * radius)
            came += moves[0]
            went += moves[1]
        self.size += came - went
        return came + went

    cdef (Py_ssize_t, Py_ssize_t) enclose_block(self, Py_ssize_t block, float square) noexcept nogil:
        cdef Py_ssize_t tile, place, start, stop, came = 0, went = 0
        cdef const float* squares = &self.squares[0]
        cdef int32_t* inside = &self.inside[0]
        cdef int32_t any_moved
        for tile in range(self.tiles * block // self.blocks, self.tiles * (block + 1) // self.blocks):
            start, stop, any_moved = tile * TILE, min((tile + 1) * TILE, self.remaining.shape[0]), False
            for place in range(start, stop):
                any_moved |= (squares[place] < square) ^ inside[place]
            for place in range(start, stop if any_moved else start):
                if (squares[place] < square) != inside[place]:
                    inside[place] = not inside[place]
                    came, went = came + inside[place], went + (not inside[place])
                    add_observed(&self.values[self.remaining[place], 0], self.width, 2 * inside[place] - 1,
                                 <vec*> &self.sums[block, 0], <vec*> &self.counts[block, 0])
        return came, went

    def mean(self):
        """Of the rows inside; 0 in a column that none of them has."""
        result = np.empty(self.width)
        cdef double[::1] mean = result
        cdef double cells, count
        cdef Py_ssize_t column, block
        for column in range(self.width):
            cells = count = 0
            for block in range(self.blocks):
                cells += self.sums[block, column]
                count += self.counts[block, column]
            mean[column] = cells / count if count else 0
        return result

    def mean_correlations(self, const Py_ssize_t[::1] rows):
        """Entry i is the mean correlation of the pairs among `rows[: i + 1]`. Also each column's sum and count."""
        means_array, (sums_array, counts_array) = np.zeros(len(rows)), np.zeros((2, vectors_in(self.width) * LANES))
        cdef double[::1] means = means_array, sums = sums_array, counts = counts_array
        cdef double pairs, products, cells = 0
        cdef Py_ssize_t i, width = self.width
        for i in range(rows.shape[0]):
            add_observed(&self.values[rows[i], 0], width, 1, <vec*> &sums[0], <vec*> &counts[0])
            cells += self.observed[rows[i]]
            pairs = dot(&counts[0], &counts[0], width) - cells
            products = dot(&sums[0], &sums[0], width) - (cells - (i + 1))  # a row's squares are its cells less 1
            means[i] = products / pairs * width / (width - 1) if pairs else 0
        return means_array, sums_array[:width], counts_array[:width]


def posterior_sums(const double[::1] squares, double variance, double log_odds, int threads):
    """The sum of the posteriors at these squared distances, and the sum of their products with them."""
    cdef double[BLOCKS] posteriors, weighted
    cdef Py_ssize_t block, count = squares.shape[0], blocks = min(BLOCKS, 1 + count // POSTERIORS_FOR_A_BLOCK)
    cdef Py_ssize_t start, stop
    for block in prange(blocks, nogil=True, num_threads=min(threads, blocks), schedule="static"):
        start, stop = count * block // blocks, count * (block + 1) // blocks
        posteriors[block], weighted[block] = block_sums(&squares[start], stop - start, 0.5 / variance, log_odds)
    for block in range(1, blocks):
        posteriors[0] += posteriors[block]
        weighted[0] += weighted[block]
    return posteriors[0], weighted[0]


cdef (double, double) block_sums(const double* squares, Py_ssize_t count, double rate, double log_odds) noexcept nogil:
    cdef vec square, exponent, odds, posterior, zero = splat(0), posteriors = zero, weighted = zero
    cdef Py_ssize_t part
    for part in range(vectors_in(count)):
        square = vector_of(squares, count, part)
        square = if_number(square, square, splat(1e200))  # past the end, so far away that it has no weight
        exponent = square * rate - log_odds
        odds = exp_of_negative(if_less(exponent, zero, exponent, -exponent))
        posterior = if_less(exponent, zero, splat(1), if_less(exponent, splat(30), odds, zero)) / (odds + 1)
        posteriors += posterior
        weighted += posterior * square
    return total(posteriors), total(weighted)
