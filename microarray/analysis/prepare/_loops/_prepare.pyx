"""The loops of imputation, of quantile normalisation and of the F test."""

from libc.math cimport INFINITY, NAN, exp, fabs, isnan, lgamma, log, log1p, sqrt

import numpy as np

cdef double NO_DISTANCE = 1e-6  # of the table's spread; keeps the weight of an identical gene finite


cdef struct Neighbor:
    double square  # of its distance
    Py_ssize_t gene


cdef inline bint is_farther(Neighbor one, Neighbor other) noexcept nogil:
    return one.square > other.square or (one.square == other.square and one.gene > other.gene)


cdef inline void replace_farthest(Neighbor* heap, Py_ssize_t size, Neighbor new) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < size:
        child += child + 1 < size and is_farther(heap[child + 1], heap[child])
        if not is_farther(heap[child], new):
            break
        heap[place], place, child = heap[child], child, 2 * child + 1
    heap[place] = new


cdef double mean_of(const Neighbor* nearest, Py_ssize_t count, const double* cells, Py_ssize_t step) noexcept nogil:
    """Weighted by inverse distance; NaN if there is no neighbour."""
    cdef double weight, weights = 0, total = 0
    cdef Py_ssize_t index
    for index in range(count):
        if nearest[index].square < INFINITY:
            weight = 1 / sqrt(max(nearest[index].square, NO_DISTANCE * NO_DISTANCE))
            weights, total = weights + weight, total + weight * cells[nearest[index].gene * step]
    return total / weights


def fill_missing(
    const double[:, ::1] values,
    const double[:, ::1] sums,
    const float[:, ::1] shared,
    Py_ssize_t count,
    double[:, ::1] rows,
):
    """Fill some rows from their nearest in `values`, given the `sums` of squared differences over `shared` samples."""
    cdef Py_ssize_t row, gene, column, place, missing_count, width = values.shape[1]
    cdef Py_ssize_t[::1] missing = np.empty(width, np.intp)
    cdef unsigned char[::1] room = np.empty(width * count * sizeof(Neighbor), np.uint8)
    cdef Neighbor* heaps = <Neighbor*> &room[0]  # one for each missing value, with the farthest first
    cdef Neighbor new
    cdef double farthest
    with nogil:
        for row in range(rows.shape[0]):
            missing_count, farthest = 0, INFINITY
            for column in range(width):
                missing[missing_count] = column
                missing_count += isnan(rows[row, column]) != 0
            for place in range(missing_count * count):
                heaps[place].square, heaps[place].gene = INFINITY, 0
            for gene in range(values.shape[0]):
                if not sums[row, gene] < farthest * shared[row, gene] or 2 * shared[row, gene] < width - missing_count:
                    continue
                new.square, new.gene, farthest = sums[row, gene] / shared[row, gene], gene, -INFINITY
                for place in range(missing_count):
                    if new.square < heaps[place * count].square and not isnan(values[gene, missing[place]]):
                        replace_farthest(&heaps[place * count], count, new)
                    farthest = max(farthest, heaps[place * count].square)
            for place in range(missing_count):
                rows[row, missing[place]] = mean_of(&heaps[place * count], count, &values[0, missing[place]], width)


cdef inline double interpolated(const double* ascending, Py_ssize_t size, double place) noexcept nogil:
    cdef Py_ssize_t below = min(<Py_ssize_t> place, size - 1)
    return ascending[below] + (place - below) * (ascending[min(below + 1, size - 1)] - ascending[below])


def add_quantiles(const double[:, ::1] ascending, const Py_ssize_t[::1] observed, double[::1] total):
    """Add up the first `observed` values of each sample, stretched to the same length."""
    cdef Py_ssize_t sample, level, last = max(total.shape[0] - 1, 1)
    with nogil:
        for sample in range(ascending.shape[0]):
            for level in range(total.shape[0] if observed[sample] else 0):
                total[level] += interpolated(
                    &ascending[sample, 0], observed[sample], <double> level * (observed[sample] - 1) / last
                )


def assign_quantiles(
    double[:, ::1] samples, const Py_ssize_t[:, ::1] orders, const Py_ssize_t[::1] observed, const double[::1] target
):
    """Give the first `observed` of each sample's order the target's value at their rank, or their ties' mean rank."""
    cdef Py_ssize_t sample, first, end, rank, size, last = target.shape[0] - 1
    cdef double value
    with nogil:
        for sample in range(samples.shape[0]):
            first, size = 0, observed[sample]
            while first < size:
                end = first + 1
                while end < size and samples[sample, orders[sample, end]] == samples[sample, orders[sample, first]]:
                    end += 1
                value = <double> (first + end - 1) * last / (2 * size - 2) if size > 1 else last / 2.0
                value = interpolated(&target[0], last + 1, value)
                for rank in range(first, end):
                    samples[sample, orders[sample, rank]] = value
                first = end
            for rank in range(size, samples.shape[1]):
                samples[sample, orders[sample, rank]] = NAN


cdef double incomplete_beta(double a, double b, double x) noexcept nogil:
    """The regularised function. Its continued fraction converges fast below the mean, and symmetry gives the rest."""
    if not 0 < x < 1:
        return x
    return beta_fraction(a, b, x) if x < (a + 1) / (a + b + 2) else 1 - beta_fraction(b, a, 1 - x)


cdef double beta_fraction(double a, double b, double x) noexcept nogil:
    """Formula 8.17.22 of the NIST Digital Library of Mathematical Functions."""
    cdef double term, fraction = 1, upper = 1, lower = 0  # Lentz's ratios of successive numerators and denominators
    cdef Py_ssize_t step = 0, m
    while fabs(upper * lower - 1) > 1e-13:
        step += 1
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m)) / ((a + step - 1) * (a + step))
        upper, lower = 1 + term / upper, 1 / (1 + term * lower)
        fraction *= upper * lower
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * fraction)


def f_tails(const double[::1] f, const double[::1] df1, const double[::1] df2, double[::1] out):
    """The p-value of each F statistic. Importing SciPy for it would double the time that a whole study takes."""
    cdef Py_ssize_t gene
    for gene in range(f.shape[0]):
        out[gene] = incomplete_beta(df2[gene] / 2, df1[gene] / 2, df2[gene] / (df2[gene] + df1[gene] * f[gene]))
