"""The distance between two rows, over the cells that both have."""

import numpy as np

from microarray.native.aligned import aligned_zeros

from cython.parallel cimport prange
from libc.math cimport NAN, fabs, isnan, sqrt
from libc.string cimport memset

from microarray.native.vectors cimport LANES, if_less, if_number, splat, total, vec

# Rounding leaves equal rows about this far apart.
cdef double ROUNDING = 1e-15


cdef double correlation(
    const double* first, const double* second, const double* weights, Py_ssize_t width, bint centered
) noexcept nogil:
    """0 where it is undefined. Sums are taken about the first shared cell, so that a large mean costs no digits."""
    cdef double first_offset = 0, second_offset = 0
    cdef Py_ssize_t j
    for j in range(width if centered else 0):
        if weights[j] > 0 and not isnan(first[j] + second[j]):
            first_offset, second_offset = first[j], second[j]
            break
    cdef vec x, y, both, weight, zero = splat(0)
    cdef vec observed = zero, xs = zero, ys = zero, xxs = zero, yys = zero, xys = zero
    for j in range(width // LANES):
        x, y = (<const vec*> first)[j] - first_offset, (<const vec*> second)[j] - second_offset
        both = x + y
        x, y = if_number(both, x, zero), if_number(both, y, zero)
        weight = if_number(both, (<const vec*> weights)[j], zero)
        observed += weight
        xs += weight * x
        ys += weight * y
        xxs += weight * x * x
        yys += weight * y * y
        xys += weight * x * y
    cdef double sx = total(xs), sy = total(ys), per_weight = 1 / total(observed) if centered else 0
    cdef double spreads = sqrt(total(xxs) - sx * sx * per_weight) * sqrt(total(yys) - sy * sy * per_weight)
    return (total(xys) - sx * sy * per_weight) / spreads if spreads > 0 else 0


cdef inline double mean_difference(
    const double* first, const double* second, const double* weights, Py_ssize_t width, bint squared
) noexcept nogil:
    """Squared or absolute; NaN when no cell is shared."""
    cdef vec step, weight, zero = splat(0), sums = zero, observed = zero
    cdef Py_ssize_t j
    for j in range(width // LANES):
        step = (<const vec*> first)[j] - (<const vec*> second)[j]
        weight = if_number(step, (<const vec*> weights)[j], zero)
        step = if_number(step, step, zero)
        sums += weight * (step * step if squared else if_less(step, zero, -step, step))
        observed += weight
    return total(sums) / total(observed)


cdef double rank_shared(
    const double* row, const Py_ssize_t* order, const double* other, const double* weights, Py_ssize_t width,
    double* ranks, bint whole
) noexcept nogil:
    """Rank the cells of `row` that `other` has too; returns the weight of the pairs of them that are not tied.

    A rank is the weight below a cell plus half that of its tie or, if `whole`, the number of its tie from 1.
    """
    cdef double tie, below = 0, untied = 0
    cdef Py_ssize_t place, end, start = 0, ties = 0
    while start < width and not isnan(row[order[start]]):
        tie, end = 0, start
        while end < width and row[order[end]] == row[order[start]]:
            tie += 0 if isnan(other[order[end]]) else weights[order[end]]
            end += 1
        ties += 1
        for place in range(start, end):
            ranks[order[place]] = ties if whole else below + tie / 2
        untied += below * tie
        below += tie
        start = end
    for place in range(start, width):
        ranks[order[place]] = NAN
    return untied


cdef inline double weight_up_to(const double* seen, Py_ssize_t rank) noexcept nogil:
    cdef double result = 0
    while rank > 0:
        result += seen[rank]
        rank &= rank - 1
    return result


cdef double concordance(
    const double* row, const Py_ssize_t* order, const double* other_ranks, const double* weights, Py_ssize_t width,
    double* seen
) noexcept nogil:
    """The weight of concordant pairs less that of discordant ones. `seen` is a Fenwick tree over the other's ranks."""
    cdef double result = 0, all_seen = 0
    cdef Py_ssize_t place, column, rank, end, start = 0
    memset(seen, 0, (width + 1) * sizeof(double))
    while start < width and not isnan(row[order[start]]):
        end = start
        while end < width and row[order[end]] == row[order[start]]:
            column = order[end]
            if not isnan(other_ranks[column]):
                rank = <Py_ssize_t> other_ranks[column]
                result += weights[column] * (weight_up_to(seen, rank - 1) + weight_up_to(seen, rank) - all_seen)
            end += 1
        for place in range(start, end):
            column = order[place]
            if not isnan(other_ranks[column]):
                all_seen += weights[column]
                rank = <Py_ssize_t> other_ranks[column]
                while rank <= width:
                    seen[rank] += weights[column]
                    rank += rank & -rank
        start = end
    return result


cdef class Pairs:
    """Owns a copy of the rows, padded with NaN to whole vectors.

    Sums of differences are scaled up to all the columns, and are `unrelated` for rows that share none.
    SQUARES is `rooted` to give Euclidean distance. Points are placed about `origin`.
    """

    def __init__(self, values, weights, Formula formula, bint absolute, bint rooted, origin, unrelated, int threads):
        self.count, self.width = values.shape
        self.formula, self.absolute, self.rooted, self.threads = formula, absolute, rooted, threads
        self.total_weight, self.origin, self.unrelated = weights.sum(), origin, unrelated
        padded = aligned_zeros(self.count, (self.width + 7) // 8 * 8)
        padded[:, : self.width], padded[:, self.width :] = values, NAN
        padded_weights = aligned_zeros(padded.shape[1])
        padded_weights[: self.width] = weights
        self.values, self.weights, self.roots = padded, padded_weights, np.sqrt(weights)
        if formula in (SPEARMAN, KENDALL):
            self.orders = np.argsort(padded)
            self.scratch = np.empty((threads, 2 * padded.shape[1] + 16))  # a cache line apart

    cdef int refresh(self, Py_ssize_t row) except -1 nogil:
        if self.formula in (SPEARMAN, KENDALL):
            with gil:
                np.asarray(self.orders[row])[:] = np.argsort(self.values[row])
        return 0

    cdef double between(self, Py_ssize_t first, Py_ssize_t second, int thread) noexcept nogil:
        cdef const double* x = &self.values[first, 0]
        cdef const double* y = &self.values[second, 0]
        cdef const double* weights = &self.weights[0]
        cdef Py_ssize_t width = self.values.shape[1]
        cdef double result, untied
        cdef double* ranks
        if self.formula in (SQUARES, CITY_BLOCK):
            result = self.total_weight * mean_difference(x, y, weights, width, self.formula == SQUARES)
            result = self.unrelated if isnan(result) else result
            return sqrt(result) if self.rooted else result
        if self.formula in (PEARSON, UNCENTERED):
            result = correlation(x, y, weights, width, self.formula == PEARSON)
        else:
            ranks = &self.scratch[thread, 0]
            untied = rank_shared(x, &self.orders[first, 0], y, weights, width, ranks + width, self.formula == KENDALL)
            untied *= rank_shared(y, &self.orders[second, 0], x, weights, width, ranks, self.formula == KENDALL)
            if untied == 0:
                result = 0
            elif self.formula == SPEARMAN:
                result = correlation(ranks, ranks + width, weights, width, True)
            else:
                result = concordance(x, &self.orders[first, 0], ranks, weights, width, ranks + width) / sqrt(untied)
        result = 1 - (fabs(result) if self.absolute else result)
        return min(result, 2) if result > ROUNDING else 0

    cdef void place(self, const double* cells, double* point) noexcept nogil:
        cdef const double* weights = &self.weights[0]
        cdef const double* roots = &self.roots[0]
        cdef const double* origin = &self.origin[0]
        cdef double step, mean = 0, scale = 1
        cdef vec x, zero = splat(0), sums = zero, observed = zero
        cdef Py_ssize_t j, vectors = self.values.shape[1] // LANES
        if self.formula == PEARSON:
            for j in range(vectors):
                x = (<const vec*> cells)[j]
                sums += if_number(x, x * (<const vec*> weights)[j], zero)
                observed += if_number(x, (<const vec*> weights)[j], zero)
            mean = total(sums) / total(observed)
        if self.formula in (PEARSON, UNCENTERED):
            sums = zero
            for j in range(vectors):
                x = (<const vec*> cells)[j] - mean
                sums += if_number(x, x * x * (<const vec*> weights)[j], zero)
            scale = 1 / sqrt(2 * total(sums)) if total(sums) > ROUNDING ** 2 * mean * mean * total(observed) else 0
        for j in range(self.width):
            step = (cells[j] - mean - origin[j]) * roots[j] * scale
            point[j] = step if step == step else 0

    def points(self):
        """Every row as `place` gives it."""
        result = np.empty((self.count, self.width))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        for row in prange(self.count, nogil=True, num_threads=self.threads):
            self.place(&self.values[row, 0], &out[row, 0])
        return result

    def ranks(self):
        """Every row's weighted ranks. The formula must be SPEARMAN."""
        result = np.empty((self.count, self.width))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        for row in prange(self.count, nogil=True, num_threads=self.threads):
            rank_shared(
                &self.values[row, 0], &self.orders[row, 0], &self.values[row, 0], &self.weights[0], self.width,
                &out[row, 0], False,
            )
        return result
