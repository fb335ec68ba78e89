"""The nearest centre of many rows: distances are in single precision, and near ties are settled in double.

Each lane of a vector holds one row. So no lane is idle however few the centres are, and no lanes need comparing.
"""

import numpy as np

from cython cimport final
from cython.parallel cimport prange, threadid
from libc.float cimport FLT_EPSILON, FLT_MAX
from libc.math cimport INFINITY, isnan, sqrt, sqrtf
from libc.string cimport memcpy, memset

from microarray.native.distances cimport padded, panel_products, squared_distance
from microarray.native.memory cimport prefetch, zeros
from microarray.native.row_vectors cimport (
    maxf, minf, pack_strip, tagged, tags_of, transpose, vector_of, vectors_in, zero_vectors
)
from microarray.native.vectors cimport FLOAT_LANES, LANES, if_less, if_number, lane, splat, splatf, totalf, vec, vecf

cdef enum:
    MAX_BLOCKS = 16  # the number of blocks follows the data, so that sums ignore the threads
    BLOCK_ROWS = 1024  # for each further block, so that a small table has one; the value is not tuned


cdef struct Columns:  # the observed values of LANES columns
    vec sums, counts, lowest, highest


@final
cdef class Rows:
    """Rows, which may have missing values, shifted and scaled so that single precision holds them well."""

    def __init__(self, const double[:, ::1] values, bint copy, int threads):
        cdef Py_ssize_t row, place, count = values.shape[0], width = values.shape[1]
        self.values, self.count, self.width, self.memory = values, count, width, []
        self.measure_columns(threads)
        # NumPy asks for large pages, which `zeros` does not.
        cdef float[::1] floats = np.empty(count + (count if copy else threads) * width + FLOAT_LANES, np.float32)
        self.memory.append(floats.base)
        self.squares, self.singles = &floats[0], &floats[count] if copy else NULL
        memset(&floats[floats.shape[0] - FLOAT_LANES], 0, FLOAT_LANES * sizeof(float))  # `pack_strip` reads so far
        for row in prange(count, nogil=True, num_threads=threads, schedule="static"):
            place = count + (row if copy else threadid()) * width
            self.squares[row] = sum_of_squares(self.convert(&values[row, 0], &floats[place]), width)
        for row in range(count):
            self.total_squares += self.squares[row]
        self.total_squares /= self.scale * self.scale
        if not self.has_missing:
            return
        self.missing_starts = <Py_ssize_t*> zeros(self.memory, count + 1, sizeof(Py_ssize_t))
        for row in prange(count, nogil=True, num_threads=threads, schedule="static"):
            self.missing_starts[row + 1] = self.list_missing(row, NULL)
        for row in range(count):
            self.missing_starts[row + 1] += self.missing_starts[row]
        self.missing_columns = <int*> zeros(self.memory, self.missing_starts[count], sizeof(int))
        for row in prange(count, nogil=True, num_threads=threads, schedule="static"):
            self.list_missing(row, self.missing_columns + self.missing_starts[row])

    cdef measure_columns(self, int threads):
        """Set the origin, and a scale that keeps every row within 1 of it."""
        cdef Py_ssize_t block, j, first, vectors = vectors_in(self.width)
        cdef Py_ssize_t blocks = min(MAX_BLOCKS, 1 + self.count // BLOCK_ROWS)
        owner = []
        cdef Columns* parts = <Columns*> zero_vectors(owner, 4 * blocks * vectors)
        cdef Columns whole
        cdef double mean, squares = 0
        for block in prange(blocks, nogil=True, num_threads=threads, schedule="static"):
            first = self.count * block // blocks
            summarize_columns(&self.values[first, 0], self.count * (block + 1) // blocks - first, self.width,
                              parts + block * vectors)
        self.origin, self.means = <double*> zero_vectors(self.memory, vectors), np.empty(self.width)
        cdef double[::1] means = self.means
        for j in range(self.width):
            if j % LANES == 0:
                whole = parts[j // LANES]
                for block in range(1, blocks):
                    merge(&whole, parts[block * vectors + j // LANES])
            means[j] = self.origin[j] = mean = lane(whole.sums, j % LANES) / max(lane(whole.counts, j % LANES), 1)
            squares += max(0, lane(whole.highest, j % LANES) - mean, mean - lane(whole.lowest, j % LANES)) ** 2
            self.has_missing |= lane(whole.counts, j % LANES) < self.count
        self.scale = 1 / sqrt(squares) if squares > 0 else 1

    cdef float* convert(self, const double* cells, float* single) noexcept nogil:
        """Write a row or a centre in single precision. Returns `single`."""
        cdef const double* origin = self.origin
        cdef Py_ssize_t j, width = self.width
        cdef double scale = self.scale
        cdef float cell
        for j in range(width):
            cell = <float> ((cells[j] - origin[j]) * scale)
            single[j] = cell if cell == cell else 0
        return single

    cdef void copy_single(self, Py_ssize_t row, float* single) noexcept nogil:
        if self.singles:
            memcpy(single, self.singles + row * self.width, self.width * sizeof(float))
        else:
            self.convert(&self.values[row, 0], single)

    cdef void pack(self, const Py_ssize_t* rows, Py_ssize_t count, float* spare, float* strip) noexcept nogil:
        """The first FLOAT_LANES of some rows as a strip of a panel. Both arrays hold `padded(width)` vectors."""
        cdef const float* cells[FLOAT_LANES]
        cdef Py_ssize_t i, row, width = self.width
        for i in range(FLOAT_LANES):
            row = rows[min(i, count - 1)]
            if self.singles:
                cells[i] = self.singles + row * width
            else:
                cells[i] = self.convert(&self.values[row, 0], spare + i * width)
        pack_strip(cells, width, <vecf*> strip)

    cdef Py_ssize_t list_missing(self, Py_ssize_t row, int* columns) noexcept nogil:
        """Write the columns that a row lacks or, given NULL, count them."""
        cdef const double* cells = &self.values[row, 0]
        cdef Py_ssize_t j = 0, count = 0
        if columns == NULL:
            for j in range(self.width):
                count += cells[j] != cells[j]
            return count
        while count < self.missing_starts[row + 1] - self.missing_starts[row]:
            columns[count] = <int> j
            count += isnan(cells[j]) != 0
            j += 1
        return count


cdef inline float sum_of_squares(const float* cells, Py_ssize_t width) noexcept nogil:
    cdef vecf sums = splatf(0)
    cdef Py_ssize_t j
    for j in range(width // FLOAT_LANES):
        sums += (<const vecf*> cells)[j] * (<const vecf*> cells)[j]
    cdef float square = totalf(sums) if width >= FLOAT_LANES else 0
    for j in range(width - width % FLOAT_LANES, width):
        square += cells[j] * cells[j]
    return square


cdef void summarize_columns(const double* rows, Py_ssize_t count, Py_ssize_t width, Columns* columns) noexcept nogil:
    cdef Py_ssize_t row, j
    cdef vec cells, zero = splat(0)
    for j in range(vectors_in(width)):
        columns[j].lowest, columns[j].highest = splat(INFINITY), splat(-INFINITY)
    for row in range(count):
        for j in range(vectors_in(width)):
            cells = vector_of(rows + row * width, width, j)
            merge(&columns[j], Columns(if_number(cells, cells, zero), if_number(cells, splat(1), zero), cells, cells))


cdef inline void merge(Columns* columns, Columns more) noexcept nogil:
    columns.sums += more.sums
    columns.counts += more.counts
    columns.lowest = if_less(more.lowest, columns.lowest, more.lowest, columns.lowest)
    columns.highest = if_less(columns.highest, more.highest, more.highest, columns.highest)


@final
cdef class Centers:
    """Complete points, laid out for searches by so many threads. Call `refresh` after changing `points`."""

    def __init__(self, Rows rows, double[:, ::1] points, int threads):
        cdef Py_ssize_t center, count = points.shape[0]
        self.rows, self.points, self.memory = rows, points, []
        self.rounding = 4 * FLT_EPSILON * (4 + sqrtf(rows.width))
        self.singles = <float**> zeros(self.memory, count, sizeof(float*))
        self.half_squares = <float*> zeros(self.memory, count * (1 + rows.width), sizeof(float))
        for center in range(count):
            self.singles[center] = self.half_squares + count + center * rows.width
        if rows.has_missing:
            self.half_cell_squares = <float*> zero_vectors(self.memory, padded(count) // FLOAT_LANES * rows.width)
        # A panel of rows; then their products, or before that a strip's worth of converted rows.
        self.scratch_size = BATCH * (padded(rows.width) + padded(count if rows.singles else max(count, rows.width)))
        self.scratch = <float*> zero_vectors(self.memory, threads * self.scratch_size // FLOAT_LANES)
        self.refresh(count)

    cdef void refresh(self, Py_ssize_t count) noexcept nogil:
        """Lay out the first `count` of the points."""
        cdef Py_ssize_t center, j, stride = padded(count)
        cdef float* single
        self.count, self.largest_half_square, self.tag_mask = count, 0, 0
        while self.tag_mask < count - 1:
            self.tag_mask = 2 * self.tag_mask + 1
        self.tag_error = 2 * self.tag_mask * FLT_EPSILON
        for center in range(count):
            single = self.rows.convert(&self.points[center, 0], self.singles[center])
            self.half_squares[center] = sum_of_squares(single, self.rows.width) / 2
            self.largest_half_square = max(self.largest_half_square, self.half_squares[center])
            for j in range(self.rows.width if self.rows.has_missing else 0):
                self.half_cell_squares[j * stride + center] = single[j] * single[j] / 2

    cdef void search(self, const Py_ssize_t* rows, Py_ssize_t count, int thread, Matches* matches) noexcept nogil:
        """The two nearest centres of the first BATCH of `count` rows. The next BATCH are fetched meanwhile."""
        cdef Py_ssize_t i, line, strip, width = self.rows.width
        cdef const float* singles = self.rows.singles
        for i in range(BATCH, min(count, 2 * BATCH) if singles else 0):
            for line in range(min((width + 15) // 16, 8)):  # 16 floats fill a cache line
                prefetch(singles + rows[i] * width + 16 * line)
        count = min(count, BATCH)
        cdef Py_ssize_t strips = (count + FLOAT_LANES - 1) // FLOAT_LANES
        cdef float* panel = self.scratch + thread * self.scratch_size
        cdef float* products = panel + BATCH * padded(width)
        cdef float squares[BATCH]
        cdef float leads[BATCH]
        for i in range(strips * FLOAT_LANES):
            squares[i] = self.rows.squares[rows[min(i, count - 1)]]
        for strip in range(strips):
            i = strip * FLOAT_LANES
            self.rows.pack(rows + i, count - i, products, panel + i * width)
        panel_products(<const float**> self.singles, self.count, <const float*> panel, count, width, products)
        if self.rows.has_missing:
            self.allow_for_missing(rows, count, products)
        for strip in range(strips):
            (<vecf*> leads)[strip] = two_nearest(
                self, <vecf*> products + strip, strips, (<vecf*> squares)[strip], matches, strip
            )
        for i in range(count):
            if leads[i] <= 0:
                self.settle(rows[i], products + i, strips * FLOAT_LANES, matches, i)

    cdef void allow_for_missing(self, const Py_ssize_t* rows, Py_ssize_t count, float* products) noexcept nogil:
        """Add to each product the centre's half squares in the columns that the row lacks."""
        cdef Py_ssize_t strip, part, i, row, entry
        cdef Py_ssize_t strips = padded(count) // FLOAT_LANES, parts = padded(self.count) // FLOAT_LANES
        cdef const vecf* half_cells = <const vecf*> self.half_cell_squares
        cdef vecf square[FLOAT_LANES]
        cdef vecf sums
        for strip in range(strips):
            for part in range(parts):
                for i in range(FLOAT_LANES):
                    sums, row = splatf(0), rows[min(strip * FLOAT_LANES + i, count - 1)]
                    for entry in range(self.rows.missing_starts[row], self.rows.missing_starts[row + 1]):
                        sums += half_cells[self.rows.missing_columns[entry] * parts + part]
                    square[i] = sums
                transpose(square)
                for i in range(min(FLOAT_LANES, self.count - part * FLOAT_LANES)):
                    (<vecf*> products)[(part * FLOAT_LANES + i) * strips + strip] += square[i]

    cdef void settle(self, Py_ssize_t row, const float* products, Py_ssize_t stride, Matches* matches,
                     Py_ssize_t i) noexcept nogil:
        """Settle a near tie in double precision, among the centres that could be nearest."""
        cdef int center, first_choice = matches.centers[i]
        cdef const float* halves = self.half_squares
        cdef float reach = halves[first_choice] - products[first_choice * stride]
        reach += self.rounding * (self.rows.squares[row] + halves[first_choice])
        cdef const double* cells = &self.rows.values[row, 0]
        cdef double distance, least = INFINITY
        for center in range(self.count):
            if center != first_choice and halves[center] * (1 - self.rounding) - products[center * stride] <= reach:
                if least == INFINITY:
                    least = squared_distance(cells, &self.points[first_choice, 0], self.rows.width)
                distance = squared_distance(cells, &self.points[center, 0], self.rows.width)
                if distance < least or (distance == least and center < matches.centers[i]):
                    least, matches.centers[i], matches.runners_up[i] = distance, center, first_choice
                matches.runner_up_distances[i] = matches.distances[i]


cdef inline vecf two_nearest(
    Centers centers, const vecf* products, Py_ssize_t stride, vecf squares, Matches* matches, Py_ssize_t strip
) noexcept nogil:
    """Fill in the matches of one strip. Returns the lead of each nearest centre, less its largest possible error."""
    cdef int center, mask = centers.tag_mask
    cdef vecf half, zero = splatf(0), own = squares * splatf(0.5), least = tagged(splatf(FLT_MAX / 4), mask, 0)
    cdef vecf second = least
    for center in range(centers.count):
        half = own - products[center * stride] + centers.half_squares[center]
        half = tagged(half, mask, center)
        second, least = minf(second, maxf(least, half)), minf(least, half)
    (<vecf*> matches.centers)[strip], (<vecf*> matches.runners_up)[strip] = tags_of(least, mask), tags_of(second, mask)
    least, second = maxf(tagged(least, mask, 0), zero), maxf(tagged(second, mask, 0), zero)
    (<vecf*> matches.distances)[strip], (<vecf*> matches.runner_up_distances)[strip] = least + least, second + second
    return second - least - centers.tag_error * second - centers.rounding * (own + centers.largest_half_square)


def assign(
    Centers centers, Py_ssize_t first, Py_ssize_t[::1] labels, Py_ssize_t[::1] runners_up, double[::1] distances,
    int threads
):
    """For the rows from `first` on: the nearest centre, the next, and the rough squared distance to the nearest."""
    cdef Py_ssize_t start, count = labels.shape[0]
    for start in prange(0, count, BATCH, nogil=True, num_threads=threads, schedule="static"):
        assign_batch(centers, first + start, count - start, threadid(), &labels[start], &runners_up[start],
                     &distances[start])


cdef void assign_batch(
    Centers centers, Py_ssize_t first, Py_ssize_t count, int thread,
    Py_ssize_t* labels, Py_ssize_t* runners_up, double* distances
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Py_ssize_t rows[2 * BATCH]
    cdef Matches matches
    cdef double unit = 1 / (centers.rows.scale * centers.rows.scale)
    for i in range(2 * BATCH):
        rows[i] = first + i
    centers.search(rows, count, thread, &matches)
    for i in range(min(count, BATCH)):
        labels[i], runners_up[i], distances[i] = matches.centers[i], matches.runners_up[i], matches.distances[i] * unit


def distances_to_own(
    const double[:, ::1] values, const double[:, ::1] centers, const Py_ssize_t[::1] labels, double[::1] out,
    int threads
):
    """The exact squared distance from each row to its labelled centre."""
    cdef Py_ssize_t row
    for row in prange(values.shape[0], nogil=True, num_threads=threads, schedule="static"):
        out[row] = squared_distance(&values[row, 0], &centers[labels[row], 0], values.shape[1])
