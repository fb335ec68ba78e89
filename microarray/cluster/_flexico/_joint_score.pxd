# FlexiCo's score of a group of rows, from three lines of `width` numbers: each column's count of observed
# cells, their sum and the sum of their squares. Binary columns come first.

from libc.math cimport M_PI, log
from libc.string cimport memset

cdef extern from *:  # as in the FlexiCoClustering program
    const double FLOOR "1e-5"  # the smallest probability, and the smallest variance
    const double LONE_VARIANCE "10.0"  # that of a single value


cdef struct Score:
    Py_ssize_t rows
    Py_ssize_t binary
    Py_ssize_t columns
    Py_ssize_t width
    double penalty  # for each parameter
    bint weighted
    const double* logs  # of the whole numbers up to `rows`


cdef inline double mean(const double* column, Py_ssize_t width) noexcept nogil:
    return column[width] / column[0] if column[0] else 0


cdef inline double scatter(const double* column, Py_ssize_t width) noexcept nogil:
    return max(0.0, column[2 * width] - column[width] * mean(column, width)) if column[0] >= 2 else 0


cdef inline double variance(const double* column, Py_ssize_t width) noexcept nogil:
    return max(FLOOR, scatter(column, width) / (column[0] - 1)) if column[0] >= 2 else LONE_VARIANCE


cdef inline double log_fraction(const Score* score, double part, double whole) noexcept nogil:
    if part <= FLOOR * whole:
        return log(FLOOR)
    if whole - part <= FLOOR * whole:
        return log(1 - FLOOR)
    return score.logs[<Py_ssize_t> part] - score.logs[<Py_ssize_t> whole]


cdef inline double cost_of(const Score* score, const double* sums, Py_ssize_t size) noexcept nogil:
    """A cluster's part of the score."""
    if size == 0:
        return 0
    cdef double result = score.penalty * (2 * score.columns - score.binary + 1)
    cdef double ones, zeros, squares, product = 1, cells = 0, for_each = 0, for_each_but_one = 0
    cdef Py_ssize_t column, width = score.width
    result -= 2 * (size if score.weighted else 1) * (score.logs[size] - score.logs[score.rows])
    for column in range(score.binary):
        ones, zeros = sums[width + column], sums[column] - sums[width + column]
        result -= 2 * ones * log_fraction(score, ones, sums[column])
        result -= 2 * zeros * log_fraction(score, zeros, sums[column])
    for column in range(score.binary, score.columns):
        if sums[column] != cells or not 1e-100 < product < 1e100:  # columns with equal counts share all that is slow
            result += cells * log(product)
            cells, product = sums[column], 1
            for_each, for_each_but_one = 1 / max(cells, 1.0), 1 / max(cells - 1, 1.0)
        squares = sums[2 * width + column] - sums[width + column] * sums[width + column] * for_each
        if cells < 2:
            product *= 2 * M_PI * LONE_VARIANCE
        elif squares * for_each_but_one > FLOOR:
            product *= 2 * M_PI * squares * for_each_but_one
            result += cells - 1
        else:
            product *= 2 * M_PI * FLOOR
            result += max(0.0, squares) / FLOOR
    return result + cells * log(product)


cdef inline double fit_model(const Score* score, const double* sums, double* model) noexcept nogil:
    """A line of centres and a line of weights. Returns what each cell adds to the weighted squares in -2 ln density."""
    cdef double constant = 0, product = 1, log_one, log_zero, spread
    cdef Py_ssize_t column, width = score.width
    memset(model, 0, 2 * width * sizeof(double))
    for column in range(score.binary):  # a bit is its own square
        log_one = log_fraction(score, sums[width + column], sums[column])
        log_zero = log_fraction(score, sums[column] - sums[width + column], sums[column])
        model[width + column] = 2 * (log_zero - log_one)
        constant -= 2 * log_zero
    for column in range(score.binary, score.columns):
        spread = variance(sums + column, width)
        model[column], model[width + column] = mean(sums + column, width), 1 / spread
        product *= spread
        if not 1e-100 < product < 1e100:
            constant, product = constant + log(product), 1
    return (constant + log(product)) / score.columns
