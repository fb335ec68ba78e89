"""Passes over every row of a table."""

from cython.parallel cimport prange
from libc.math cimport NAN, fabs, isnan, sqrt
from libc.string cimport memcpy

from microarray.native.shared_sums cimport SharedSums, shared_sums
from microarray.native.vectors cimport LANES, if_less, if_number, splat, total, vec

# A row is constant if its standard deviation is below this fraction of its mean: some 500 rounding errors of a double.
cdef double CONSTANT = 1e-13


cdef inline double observed_sum(const double* row, Py_ssize_t width, Py_ssize_t* observed) noexcept nogil:
    cdef vec cells, zero = splat(0), sums = zero, counts = zero
    cdef Py_ssize_t j, whole = width - width % LANES
    for j in range(whole // LANES):
        cells = (<const vec*> row)[j]
        sums += if_number(cells, cells, zero)
        counts += if_number(cells, splat(1), zero)
    cdef double result = total(sums)
    observed[0] = <Py_ssize_t> total(counts)
    for j in range(whole, width):
        if not isnan(row[j]):
            result += row[j]
            observed[0] += 1
    return result


cdef inline double squares_about(const double* row, Py_ssize_t width, double mean) noexcept nogil:
    cdef vec cells, zero = splat(0), sums = zero
    cdef Py_ssize_t j, whole = width - width % LANES
    for j in range(whole // LANES):
        cells = (<const vec*> row)[j] - mean
        cells *= cells
        sums += if_less(zero, cells, cells, zero)
    cdef double result = total(sums)
    for j in range(whole, width):
        if not isnan(row[j]):
            result += (row[j] - mean) * (row[j] - mean)
    return result


cdef inline void summarize_row(
    const double* row, Py_ssize_t width, Py_ssize_t* observed, double* mean, double* deviation, double* standardized
) noexcept nogil:
    cdef double level = observed_sum(row, width, observed) / observed[0]
    cdef double spread = sqrt(squares_about(row, width, level) / max(observed[0] - 1, 1))
    if spread <= CONSTANT * fabs(level):
        spread = 0
    mean[0], deviation[0] = level, spread
    cdef double scale = 1 / spread if spread > 0 else NAN
    cdef Py_ssize_t j
    if standardized != NULL:
        for j in range(width):
            standardized[j] = (row[j] - level) * scale


def summarize(
    const double[:, ::1] values,
    Py_ssize_t[::1] observed,
    double[::1] means,
    double[::1] deviations,
    double[:, ::1] standardized,
    int threads,
):
    """Each row's count of cells, mean and standard deviation and, unless it is None, its standardised form."""
    cdef Py_ssize_t i
    cdef bint wanted = standardized is not None
    for i in prange(values.shape[0], nogil=True, num_threads=threads, schedule="static"):
        summarize_row(
            &values[i, 0], values.shape[1], &observed[i], &means[i], &deviations[i],
            &standardized[i, 0] if wanted else NULL,
        )


cdef inline double correlation(const double* row, const double* center, Py_ssize_t width) noexcept nogil:
    """Pearson's correlation over the columns that both have. The row must be z-scored."""
    cdef SharedSums sums = shared_sums(row, center, width)
    cdef double spreads = (sums.count * sums.xx - sums.x * sums.x) * (sums.count * sums.yy - sums.y * sums.y)
    return max(-1, min(1, (sums.count * sums.xy - sums.x * sums.y) / sqrt(spreads))) if spreads > 1e-18 else 0


cdef inline double closeness(const double* row, const double* center, Py_ssize_t width) noexcept nogil:
    """Like a correlation, but about zero and sensitive to scale: 1 only for equal rows."""
    cdef double product = 0, squares = 0
    cdef Py_ssize_t j
    for j in range(width):
        if not isnan(row[j] + center[j]):
            product += row[j] * center[j]
            squares += row[j] * row[j] + center[j] * center[j]
    return 2 * product / squares if squares > 0 else 1


def fits(
    const double[:, ::1] values,
    const Py_ssize_t[::1] labels,
    const double[:, ::1] centers,
    bint standardized,
    double[::1] out,
    int threads,
):
    """How well each row matches its centre; NaN where its label is negative."""
    cdef Py_ssize_t i, width = values.shape[1]
    for i in prange(values.shape[0], nogil=True, num_threads=threads, schedule="static"):
        if labels[i] < 0:
            out[i] = NAN
        elif standardized:
            out[i] = correlation(&values[i, 0], &centers[labels[i], 0], width)
        else:
            out[i] = closeness(&values[i, 0], &centers[labels[i], 0], width)


def take(const double[:, ::1] values, const Py_ssize_t[::1] rows, double[:, ::1] out, int threads):
    cdef Py_ssize_t i
    for i in prange(rows.shape[0], nogil=True, num_threads=threads, schedule="static"):
        memcpy(&out[i, 0], &values[rows[i], 0], values.shape[1] * sizeof(double))


cdef inline void add_observed(const double* row, Py_ssize_t width, double* sums, double* counts) noexcept nogil:
    cdef vec cells, zero = splat(0)
    cdef Py_ssize_t j, whole = width - width % LANES
    for j in range(whole // LANES):
        cells = (<const vec*> row)[j]
        (<vec*> sums)[j] += if_number(cells, cells, zero)
        (<vec*> counts)[j] += if_number(cells, splat(1), zero)
    for j in range(whole, width):
        if not isnan(row[j]):
            sums[j] += row[j]
            counts[j] += 1


def add_by_label(
    const double[:, ::1] values,
    const Py_ssize_t[::1] labels,
    double[:, :, ::1] sums,
    double[:, :, ::1] counts,
    int threads,
):
    """Add the observed cells of block b of the rows into `sums[b, label]` and `counts[b, label]`."""
    cdef Py_ssize_t block, i, rows = values.shape[0], blocks = sums.shape[0]
    for block in prange(blocks, nogil=True, num_threads=threads, schedule="static"):
        for i in range(rows * block // blocks, rows * (block + 1) // blocks):
            if labels[i] >= 0:
                add_observed(&values[i, 0], values.shape[1], &sums[block, labels[i], 0], &counts[block, labels[i], 0])
