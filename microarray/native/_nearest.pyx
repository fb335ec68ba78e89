"""The nearest centre of many rows: distances are in single precision, and near ties are settled in double."""

import numpy as np

from cython cimport final
from cython.parallel cimport prange, threadid
from libc.float cimport FLT_EPSILON, FLT_MAX
from libc.math cimport INFINITY, isnan, sqrtf

from microarray.native.distances cimport pack_panel, padded, panel_products, squared_distance
from microarray.native.memory cimport prefetch, zeros
from microarray.native.vectors cimport FLOAT_LANES, if_lessf, lanef, least_lanef, splatf, totalf, vecf


@final
cdef class Rows:
    """Rows, which may have missing values, shifted and scaled so that single precision holds them well."""

    def __init__(self, values, origin, double scale, int threads):
        cdef Py_ssize_t row
        self.values, self.origin, self.scale = values, origin, scale
        self.count, self.width = values.shape
        self.singles = np.empty(values.shape, np.float32)
        self.squares = np.empty(self.count, np.float32)
        self.missing_starts = missing_counts = np.zeros(self.count + 1, np.intp)
        for row in prange(self.count, nogil=True, num_threads=threads, schedule="static"):
            self.convert(row)
        np.cumsum(missing_counts, out=missing_counts)
        self.missing_columns = np.empty(missing_counts[self.count] + 1, np.intc)
        for row in prange(self.count, nogil=True, num_threads=threads, schedule="static"):
            self.list_missing(row)

    cdef void convert(self, Py_ssize_t row) noexcept nogil:
        cdef const double* cells = &self.values[row, 0]
        cdef const double* origin = &self.origin[0]
        cdef float* single = &self.singles[row, 0]
        cdef Py_ssize_t j, width = self.width, missing = 0
        cdef double scale = self.scale
        cdef float cell
        for j in range(width):
            cell = <float> ((cells[j] - origin[j]) * scale)
            missing += cell != cell
            single[j] = cell if cell == cell else 0
        cdef vecf sums = splatf(0)
        for j in range(width // FLOAT_LANES):
            sums += (<vecf*> single)[j] * (<vecf*> single)[j]
        cdef float square = totalf(sums)
        for j in range(width - width % FLOAT_LANES, width):
            square += single[j] * single[j]
        self.squares[row] = square
        self.missing_starts[row + 1] = missing

    cdef void list_missing(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t entry, column = 0
        for entry in range(self.missing_starts[row], self.missing_starts[row + 1]):
            while not isnan(self.values[row, column]):
                column += 1
            self.missing_columns[entry] = column
            column += 1


@final
cdef class Centers:
    """Complete points, laid out for searches. Call `refresh` after changing `points`."""

    def __init__(self, Rows rows, points):
        self.rows, self.points = rows, points
        self.count = len(points)
        self.stride = padded(self.count)
        self.rounding = 4 * FLT_EPSILON * (4 + sqrtf(rows.width))
        self.memory = memory = []
        self.scaled = <double*> zeros(memory, self.count * rows.width, sizeof(double))
        self.panel = <float*> zeros(memory, self.stride * rows.width, sizeof(float))
        self.half_cell_squares = <float*> zeros(memory, self.stride * rows.width, sizeof(float))
        self.half_squares = <float*> zeros(memory, self.stride, sizeof(float))
        self.numbers = <float*> zeros(memory, self.stride, sizeof(float))
        with nogil:
            self.refresh(self.count)

    cdef void refresh(self, Py_ssize_t count) noexcept nogil:
        """Lay out the first `count` of the points."""
        cdef Py_ssize_t center, j
        cdef double cell, square
        cdef bint has_missing = self.rows.missing_starts[self.rows.count] > 0
        self.count, self.stride, self.largest_half_square = count, padded(count), 0
        for center in range(self.stride):
            self.numbers[center] = center
            self.half_squares[center] = FLT_MAX / 4  # so that the padding never wins
        for center in range(self.count):
            square = 0
            for j in range(self.rows.width):
                cell = (self.points[center, j] - self.rows.origin[j]) * self.rows.scale
                self.scaled[center * self.rows.width + j] = cell
                if has_missing:
                    self.half_cell_squares[j * self.stride + center] = cell * cell / 2
                square += cell * cell
            self.half_squares[center] = square / 2
            self.largest_half_square = max(self.largest_half_square, self.half_squares[center])
        pack_panel(self.scaled, self.count, self.rows.width, self.panel)

    cdef void half_distances(self, const Py_ssize_t* rows, Py_ssize_t count, float* out) noexcept nogil:
        """Half of each squared distance, over the row's observed cells: `stride` numbers for each row."""
        cdef const float* cells[BATCH]
        cdef Py_ssize_t i, v, entry, vectors = self.stride // FLOAT_LANES
        cdef const vecf* half_squares = <const vecf*> self.half_squares
        cdef const vecf* half_cells = <const vecf*> self.half_cell_squares
        cdef const Py_ssize_t* missing_starts = &self.rows.missing_starts[0]
        cdef const int* missing_columns = &self.rows.missing_columns[0]
        cdef vecf* halves = <vecf*> out
        cdef vecf half
        cdef float own
        cdef Py_ssize_t first, end
        for i in range(count):
            cells[i] = &self.rows.singles[rows[i], 0]
            for v in range(min(self.rows.width // 16 + 1, 4)):  # the rows are scattered; 16 floats fill a cache line
                prefetch(cells[i] + 16 * v)
        panel_products(<const float**> cells, count, <const float*> self.panel, self.count, self.rows.width, out)
        for i in range(count):
            own, first, end = self.rows.squares[rows[i]] / 2, missing_starts[rows[i]], missing_starts[rows[i] + 1]
            for v in range(vectors):
                half = half_squares[v] - halves[i * vectors + v] + own
                for entry in range(first, end):
                    half -= half_cells[missing_columns[entry] * vectors + v]
                halves[i * vectors + v] = half

    cdef void search(self, const Py_ssize_t* rows, Py_ssize_t count, float* scratch, Match* matches) noexcept nogil:
        """The two nearest centres of up to BATCH rows. `scratch` holds BATCH * stride numbers."""
        cdef Py_ssize_t i
        cdef Match* match
        cdef float rounding = self.rounding
        self.half_distances(rows, count, scratch)
        for i in range(count):
            two_least(<const vecf*> (scratch + i * self.stride), <const vecf*> self.numbers,
                      self.stride // FLOAT_LANES, &matches[i])
        for i in range(count):
            match = &matches[i]
            if match.runner_up_distance - match.distance <= rounding * (
                self.rows.squares[rows[i]] + self.half_squares[match.center]
                + self.half_squares[min(match.runner_up, self.count - 1)]
            ):
                self.decide(rows[i], scratch + i * self.stride, match)

    cdef void decide(self, Py_ssize_t row, const float* halves, Match* match) noexcept nogil:
        """Settle a near tie in double precision, among the centres that could be nearest."""
        cdef float rounding = self.rounding
        cdef float reach = match.distance / 2 + rounding * (self.rows.squares[row] + self.half_squares[match.center])
        cdef Py_ssize_t center, first_choice = match.center
        cdef double distance, least = INFINITY
        for center in range(self.count):
            if halves[center] <= reach + rounding * self.half_squares[center]:
                distance = squared_distance(&self.rows.values[row, 0], &self.points[center, 0], self.rows.width)
                if distance < least:
                    least, match.center = distance, center
        if match.center != first_choice:
            match.runner_up = first_choice
        match.runner_up_distance = match.distance


cdef inline void two_least(const vecf* halves, const vecf* numbers, Py_ssize_t vectors, Match* match) noexcept nogil:
    """Each lane keeps its own two least, with no branch; then the lanes are compared."""
    cdef vecf far = splatf(FLT_MAX), least = halves[0], second = far, least_at = numbers[0], second_at = least_at
    cdef vecf half, loser, loser_at
    cdef Py_ssize_t v
    for v in range(1, vectors):
        half = halves[v]
        loser, loser_at = if_lessf(half, least, least, half), if_lessf(half, least, least_at, numbers[v])
        least, least_at = if_lessf(half, least, half, least), if_lessf(half, least, numbers[v], least_at)
        second, second_at = if_lessf(loser, second, loser, second), if_lessf(loser, second, loser_at, second_at)
    cdef vecf best = least_lanef(least)
    cdef vecf best_at = least_lanef(if_lessf(best, least, far, least_at))
    # In the winning lane, the second takes the place of the least.
    cdef vecf apart = (least_at - best_at) * (least_at - best_at), zero = splatf(0)
    second, second_at = if_lessf(zero, apart, least, second), if_lessf(zero, apart, least_at, second_at)
    cdef vecf next_best = least_lanef(second)
    match.center = <int> lanef(best_at, 0)
    match.runner_up = <int> lanef(least_lanef(if_lessf(next_best, second, far, second_at)), 0)
    match.distance = 2 * lanef(if_lessf(best, zero, zero, best), 0)
    match.runner_up_distance = 2 * lanef(if_lessf(next_best, zero, zero, next_best), 0)


def assign(
    Centers centers, Py_ssize_t first, Py_ssize_t[::1] labels, Py_ssize_t[::1] runners_up, double[::1] distances,
    int threads
):
    """For the rows from `first` on: the nearest centre, the next, and the rough squared distance to the nearest."""
    cdef float[:, ::1] scratch = np.empty((threads, BATCH * centers.stride), np.float32)
    cdef Py_ssize_t start, count = labels.shape[0]
    for start in prange(0, count, BATCH, nogil=True, num_threads=threads, schedule="static"):
        assign_batch(centers, first + start, min(BATCH, count - start), &scratch[threadid(), 0],
                     &labels[start], &runners_up[start], &distances[start])


cdef void assign_batch(
    Centers centers, Py_ssize_t first, Py_ssize_t count, float* scratch,
    Py_ssize_t* labels, Py_ssize_t* runners_up, double* distances
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Py_ssize_t rows[BATCH]
    cdef Match matches[BATCH]
    for i in range(BATCH):
        rows[i] = first + i
    centers.search(rows, count, scratch, matches)
    for i in range(count):
        labels[i], runners_up[i] = matches[i].center, min(matches[i].runner_up, centers.count - 1)
        distances[i] = matches[i].distance / (centers.rows.scale * centers.rows.scale)


def distances_to_own(
    const double[:, ::1] values, const double[:, ::1] centers, const Py_ssize_t[::1] labels, double[::1] out,
    int threads
):
    """The exact squared distance from each row to its labelled centre."""
    cdef Py_ssize_t row
    for row in prange(values.shape[0], nogil=True, num_threads=threads, schedule="static"):
        out[row] = squared_distance(&values[row, 0], &centers[labels[row], 0], values.shape[1])
