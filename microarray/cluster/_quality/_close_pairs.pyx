"""Pairs of rows within a distance: single-precision products shortlist them, and double precision decides."""

import numpy as np

from microarray.native.aligned import aligned_zeros

cimport cython
from cython.parallel cimport prange
from libc.math cimport INFINITY, NAN, copysign, fabs, fabsf, isnan, sqrt
from libc.stdint cimport int32_t

from microarray.cluster.common._union_find cimport root_of
from microarray.native.distances cimport panel_products
from microarray.native.shared_sums cimport SharedSums, shared_sums
from microarray.native.vectors cimport (
    FLOAT_LANES, LANES, if_less, if_number, if_numberf, lane, splat, splatf, total, vec, vecf
)

cdef enum:
    TILE = 48  # rows; a multiple of every lane count
    WHOLE_DIAMETER = 1 << 30

STRIPE = TILE
STEPS = WHOLE_DIAMETER

cdef double FLAT = 1e-11  # a spread below this fraction of the sum of squares is rounding noise

# What the rows of a tile hold in the columns that one other row lacks
cdef struct Unshared:
    float cells[TILE]
    float sums[TILE]
    float squares[TILE]


cdef double correlation(const vec* first, const vec* second, Py_ssize_t vectors, bint jackknife) noexcept nogil:
    """The correlation of two z-scored rows over their shared cells; 0 where it is undefined."""
    cdef SharedSums sums = shared_sums(<const double*> first, <const double*> second, vectors * LANES)
    cdef double shared = sums.count, x_mean = sums.x / shared, y_mean = sums.y / shared
    cdef double x_spread = sums.xx - shared * x_mean * x_mean, x_noise = FLAT * sums.xx
    cdef double y_spread = sums.yy - shared * y_mean * y_mean, y_noise = FLAT * sums.yy
    cdef double product = sums.xy - shared * x_mean * y_mean
    if shared < 3 or x_spread <= x_noise or y_spread <= y_noise:
        return 0

    # Signed squares order as the correlations do, and need only one root.
    cdef double least = product * fabs(product) / (x_spread * y_spread), leverage = shared / (shared - 1)
    cdef vec x, y, both, x_left, y_left, square, zero = splat(0), lowest = splat(least)
    cdef Py_ssize_t j
    if jackknife:
        for j in range(vectors):
            both = first[j] + second[j]
            x, y = if_number(both, first[j] - x_mean, zero), if_number(both, second[j] - y_mean, zero)
            x_left, y_left = x_spread - leverage * x * x, y_spread - leverage * y * y
            square = product - leverage * x * y
            square *= if_less(square, zero, -square, square) / (x_left * y_left)
            square = if_less(splat(x_noise), x_left, if_less(splat(y_noise), y_left, square, zero), zero)
            lowest = if_less(square, lowest, square, lowest)
        for j in range(LANES):
            least = min(least, lane(lowest, j))
    return copysign(sqrt(min(fabs(least), 1.0)), least)


cdef inline double complete_correlation(
    const vec* first, const vec* second, const vec* first_scales, const vec* second_scales, Py_ssize_t width
) noexcept nogil:
    """The same for rows that lack no value, with no division. Without scales, there is no jackknife."""
    cdef Py_ssize_t j, vectors = (width + LANES - 1) // LANES
    cdef vec cells, sums = splat(0)
    for j in range(vectors):
        cells = first[j] * second[j]
        sums += if_number(cells, cells, splat(0))
    cdef double product = total(sums), leverage = width / (width - 1.0), least = min(product / (width - 1), 1.0)
    cdef vec lowest = splat(least)
    for j in range(vectors if first_scales else 0):
        cells = (product - leverage * first[j] * second[j]) * (first_scales[j] * second_scales[j])
        lowest = if_less(cells, lowest, cells, lowest)
    for j in range(LANES):
        least = min(least, lane(lowest, j))
    return max(least, -1.0)


cdef double mean_squared_difference(const vec* first, const vec* second, Py_ssize_t vectors) noexcept nogil:
    cdef vec difference, zero = splat(0), counts = zero, squares = zero
    cdef Py_ssize_t j
    for j in range(vectors):
        difference = first[j] - second[j]
        counts += if_number(difference, splat(1), zero)
        squares += if_number(difference, difference * difference, zero)
    return total(squares) / total(counts) if total(counts) > 0 else INFINITY


@cython.final
cdef class PairFinder:
    """`values` are standardised, unless the metric is Euclidean; `origin` and `scale` then fit them in a unit ball."""

    cdef double[:, ::1] exact  # padded with NaN to whole vectors
    cdef double[:, ::1] scales  # of a complete row without each column: 1 over the root of its spread, or 0 if flat
    # The single-precision copy has rows no longer than 1. Missing values are 0, but NaN in `nan_panel`.
    cdef float[:, ::1] singles, panel, nan_panel
    cdef float[::1] squares, observed
    cdef const Py_ssize_t[::1] missing_starts, missing_columns
    cdef int32_t[:, :, ::1] found  # by each tile of a stripe
    cdef Py_ssize_t rows, width
    cdef int threads
    cdef bint euclidean, jackknife
    cdef double diameter
    cdef float threshold, slack  # the least correlation or greatest scaled squared distance; its rounding error

    def __init__(
        self, const double[:, ::1] values, const double[::1] origin, double scale, metric, double diameter, int threads
    ):
        self.rows, self.width, self.threads = values.shape[0], values.shape[1], threads
        self.euclidean, self.jackknife, self.diameter = metric == "euclidean", metric == "jackknife", diameter
        self.threshold = (diameter * scale) ** 2 if self.euclidean else 1 - diameter
        self.slack = 4e-7 * (self.width + 8)
        cdef Py_ssize_t row, tiles = (self.rows + TILE - 1) // TILE
        missing_cells = np.flatnonzero(np.isnan(values))
        missing_starts = np.searchsorted(missing_cells, np.arange(tiles * TILE + 1) * self.width)
        self.missing_starts, self.missing_columns = missing_starts, missing_cells % self.width
        self.observed = (self.width - np.diff(missing_starts)).astype(np.float32)
        self.exact = aligned_zeros(self.rows, (self.width + LANES - 1) // LANES * LANES)
        self.scales = aligned_zeros(self.rows * self.jackknife, self.exact.shape[1])
        self.singles, self.panel, self.nan_panel = aligned_zeros(3, tiles * TILE, self.width, dtype=np.float32)
        self.squares, self.found = np.zeros(tiles * TILE, np.float32), np.empty((tiles, TILE * TILE, 3), np.int32)
        for row in prange(self.rows, nogil=True, num_threads=threads, schedule="static", chunksize=TILE):
            self.copy_row(row, &values[row, 0], &origin[0], scale)

    cdef void copy_row(self, Py_ssize_t row, const double* cells, const double* origin, double scale) noexcept nogil:
        cdef float* lanes = &self.panel[row - row % FLOAT_LANES, 0] + row % FLOAT_LANES
        cdef float* nan_lanes = &self.nan_panel[row - row % FLOAT_LANES, 0] + row % FLOAT_LANES
        cdef double cell, squares = 0
        cdef Py_ssize_t column
        if not self.euclidean:
            scale = 1 / sqrt(max(self.observed[row] - 1, 1))
        for column in range(self.width):
            cell = (cells[column] - origin[column]) * scale
            self.exact[row, column], nan_lanes[column * FLOAT_LANES] = cells[column], cell
            cell = 0 if isnan(cell) else cell
            self.singles[row, column] = lanes[column * FLOAT_LANES] = cell
            squares += cell * cell
        for column in range(self.width, self.exact.shape[1]):
            self.exact[row, column] = NAN
        self.squares[row] = squares
        for column in range(self.width * self.jackknife):
            cell = self.width - 1 - cells[column] ** 2 * self.width / (self.width - 1)
            self.scales[row, column] = 1 / sqrt(cell) if cell > FLAT * self.width else 0

    cdef inline const vec* scales_of(self, Py_ssize_t row) noexcept nogil:
        return <const vec*> &self.scales[row, 0] if self.jackknife else NULL

    cdef inline double distance(self, Py_ssize_t row, Py_ssize_t other) noexcept nogil:
        cdef const vec* first = <const vec*> &self.exact[row, 0]
        cdef const vec* second = <const vec*> &self.exact[other, 0]
        if self.euclidean:
            return sqrt(self.width * mean_squared_difference(first, second, self.exact.shape[1] // LANES))
        if self.observed[row] == self.observed[other] == self.width:
            return 1 - complete_correlation(first, second, self.scales_of(row), self.scales_of(other), self.width)
        return 1 - correlation(first, second, self.exact.shape[1] // LANES, self.jackknife)

    def distances_from(self, Py_ssize_t row):
        """The distance of every row from this one."""
        cdef double[::1] distances = np.empty(self.rows)
        cdef Py_ssize_t other
        for other in range(self.rows):
            distances[other] = self.distance(row, other)
        return np.asarray(distances)

    cdef void sum_unshared(self, Py_ssize_t row, Py_ssize_t tile, Unshared* out) noexcept nogil:
        cdef const vecf* strips = <const vecf*> &self.nan_panel[tile, 0]
        cdef vecf x, cells, sums, squares, zero = splatf(0)
        cdef Py_ssize_t strip, entry
        for strip in range(TILE // FLOAT_LANES):
            cells, sums, squares = zero, zero, zero
            for entry in range(self.missing_starts[row], self.missing_starts[row + 1]):
                x = strips[strip * self.width + self.missing_columns[entry]]
                cells += if_numberf(x, splatf(1), zero)
                x = if_numberf(x, x, zero)
                sums += x
                squares += x * x
            (<vecf*> out.cells)[strip], (<vecf*> out.sums)[strip], (<vecf*> out.squares)[strip] = cells, sums, squares

    cdef void complete_margins(self, Py_ssize_t row, Py_ssize_t tile, float* products) noexcept nogil:
        """Turn a row's products with a tile into margins, which are negative only for pairs that are surely far."""
        cdef const float* squares = &self.squares[tile]
        cdef float weight = 0.5 - self.slack if self.euclidean else 0
        cdef float least = self.threshold - self.slack
        cdef int j
        if self.euclidean:
            least = weight * self.squares[row] - (0.5 + self.slack) * self.threshold
        for j in range(TILE):
            products[j] -= least + weight * squares[j]

    cdef void incomplete_margins(
        self, Py_ssize_t row, Py_ssize_t tile, const Unshared* own, int place, float* products
    ) noexcept nogil:
        """The same, where entry `place` of `own[j]` is what the row holds where the tile's row j has no value."""
        cdef Unshared theirs
        cdef const float* squares = &self.squares[tile]
        cdef const float* observed = &self.observed[tile]
        cdef float shared, product, x_spread, y_spread, per_column = self.threshold / self.width
        cdef float slack = self.slack, own_squares = self.squares[row], least = self.threshold * self.threshold
        cdef float sums[TILE]
        cdef float lost[TILE]
        cdef int j
        self.sum_unshared(row, tile, &theirs)
        for j in range(TILE):
            sums[j], lost[j] = own[j].sums[place], own[j].squares[place]
        if self.euclidean:
            for j in range(TILE):
                x_spread = (1 - slack) * (own_squares + squares[j]) - lost[j] - theirs.squares[j]
                products[j] += products[j] - x_spread + (1 + slack) * per_column * (observed[j] - theirs.cells[j])
            return
        for j in range(TILE):
            shared = 1 / (observed[j] - theirs.cells[j])
            product = products[j] - sums[j] * theirs.sums[j] * shared + slack
            x_spread = own_squares - lost[j] - sums[j] * sums[j] * shared - slack
            y_spread = squares[j] - theirs.squares[j] - theirs.sums[j] * theirs.sums[j] * shared - slack
            products[j] = product * fabsf(product) - least * x_spread * max(y_spread, <float> 0)

    cdef void tile_margins(self, Py_ssize_t stripe, Py_ssize_t tile, float* margins) noexcept nogil:
        cdef const float* rows[TILE]
        cdef Unshared own[TILE]
        cdef int i
        for i in range(TILE):
            rows[i] = &self.singles[stripe + i, 0]
        panel_products(rows, TILE, &self.panel[tile, 0], TILE, self.width, margins)
        if self.missing_starts[stripe] == self.missing_starts[stripe + TILE] and (
            self.missing_starts[tile] == self.missing_starts[tile + TILE]
        ):
            for i in range(TILE):
                self.complete_margins(stripe + i, tile, margins + i * TILE)
            return
        for i in range(TILE):
            self.sum_unshared(tile + i, stripe, &own[i])
        for i in range(TILE):
            self.incomplete_margins(stripe + i, tile, own, i, margins + i * TILE)

    cdef Py_ssize_t pairs_of_tile(self, Py_ssize_t stripe, Py_ssize_t tile, const Py_ssize_t* groups) noexcept nogil:
        """Returns how many it put in `found`."""
        cdef float margins[TILE * TILE]
        cdef int shortlist[TILE]
        cdef int32_t* pair = &self.found[tile // TILE, 0, 0]
        cdef Py_ssize_t row, other, count = 0
        cdef const float* line
        cdef double distance
        cdef int j, listed
        # An undefined correlation counts as 0, which the margins cannot tell.
        cdef float floor = 0 if self.euclidean or self.diameter < 1 else -INFINITY
        self.tile_margins(stripe, tile, margins)
        for row in range(stripe, min(stripe + TILE, self.rows)):
            line, listed = margins + (row - stripe) * TILE, 0
            for j in range(TILE):
                listed += not line[j] < floor
            if not listed:
                continue
            listed = 0
            for j in range(max(row + 1 - tile, 0), min(TILE, self.rows - tile)):
                shortlist[listed] = j
                listed += (not line[j] < floor) & (groups[row] != groups[tile + j])
            for j in range(listed):
                other = tile + shortlist[j]
                distance = self.distance(row, other)
                if distance <= self.diameter:
                    pair[0], pair[1], pair[2] = row, other, <int32_t> (distance / self.diameter * WHOLE_DIAMETER + 0.5)
                    pair, count = pair + 3, count + 1
        return count

    def pairs_of_stripe(self, Py_ssize_t stripe, const Py_ssize_t[::1] groups):
        """(row, later row, distance) for the STRIPE rows from `stripe`, but for pairs within one of `groups`.

        Distances count STEPS to the diameter, so that rounding does not part equal ones.
        """
        cdef Py_ssize_t tile, count = 0, first = stripe // TILE, tiles = self.found.shape[0]
        cdef Py_ssize_t[::1] counts = np.empty(tiles, np.intp)
        for tile in prange(first, tiles, nogil=True, num_threads=self.threads, schedule="guided"):
            counts[tile] = self.pairs_of_tile(stripe, tile * TILE, &groups[0])
            count += counts[tile]
        result, count = np.empty((count, 3), np.int32), 0
        cdef int32_t[:, ::1] pairs = result
        for tile in range(first, tiles):
            if counts[tile]:
                pairs[count : count + counts[tile]] = self.found[tile, : counts[tile]]
                count += counts[tile]
        return result


def join_groups(Py_ssize_t[::1] groups, const int32_t[:, ::1] pairs):
    """Merge the groups of each pair. A group is named by its first row."""
    cdef Py_ssize_t i, first, second
    for i in range(pairs.shape[0]):
        first, second = root_of(&groups[0], pairs[i, 0]), root_of(&groups[0], pairs[i, 1])
        groups[max(first, second)] = min(first, second)
    for i in range(groups.shape[0] if pairs.shape[0] else 0):
        groups[i] = groups[groups[i]]
