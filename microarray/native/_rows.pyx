"""Passes over every row of a table."""

from cython.parallel cimport prange
from libc.math cimport NAN, fabs, isnan, sqrt
from libc.string cimport memmove

from microarray.native.row_vectors cimport vector_of, vectors_in, zero_vectors
from microarray.native.shared_sums cimport SharedSums, shared_sums
from microarray.native.vectors cimport if_less, if_number, splat, total, vec

# A row is constant if its standard deviation is below this fraction of its mean: some 500 rounding errors of a double.
cdef double CONSTANT = 1e-13


cdef inline double observed_sum(const double* row, Py_ssize_t width, Py_ssize_t* observed) noexcept nogil:
    cdef vec cells, zero = splat(0), sums = zero, counts = zero
    cdef Py_ssize_t j
    for j in range(vectors_in(width)):
        cells = vector_of(row, width, j)
        sums += if_number(cells, cells, zero)
        counts += if_number(cells, splat(1), zero)
    observed[0] = <Py_ssize_t> total(counts)
    return total(sums)


cdef inline double squares_about(const double* row, Py_ssize_t width, double mean) noexcept nogil:
    cdef vec cells, zero = splat(0), sums = zero
    cdef Py_ssize_t j
    for j in range(vectors_in(width)):
        cells = vector_of(row, width, j) - mean
        cells *= cells
        sums += if_less(zero, cells, cells, zero)
    return total(sums)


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
        memmove(&out[i, 0], &values[rows[i], 0], values.shape[1] * sizeof(double))


cdef inline void add_observed(const double* row, Py_ssize_t width, vec* sums, vec* counts) noexcept nogil:
    cdef vec cells, zero = splat(0)
    cdef Py_ssize_t j
    for j in range(vectors_in(width)):
        cells = vector_of(row, width, j)
        sums[j] += if_number(cells, cells, zero)
        counts[j] += if_number(cells, splat(1), zero)


def means_by_label(const double[:, ::1] values, const Py_ssize_t[::1] labels, double[:, ::1] means, int threads):
    """The mean of the observed cells of each label's rows."""
    cdef Py_ssize_t block, i, j, first, rows = values.shape[0], width = values.shape[1], k = means.shape[0]
    cdef Py_ssize_t blocks = min(16, 1 + rows // (64 * max(k, 1)))  # fixed by the data, so that sums ignore the threads
    cdef Py_ssize_t vectors = vectors_in(width), size = k * vectors
    memory = []
    cdef vec* sums = <vec*> zero_vectors(memory, 2 * blocks * size)
    cdef vec* counts = sums + blocks * size
    for block in prange(blocks, nogil=True, num_threads=threads, schedule="static"):
        for i in range(rows * block // blocks, rows * (block + 1) // blocks):
            if labels[i] >= 0:
                first = block * size + labels[i] * vectors
                add_observed(&values[i, 0], width, sums + first, counts + first)
    for j in range(size):
        for block in range(1, blocks):
            sums[j] += sums[block * size + j]
            counts[j] += counts[block * size + j]
        sums[j] /= counts[j]
    for i in range(k):
        memmove(&means[i, 0], sums + i * vectors, width * sizeof(double))
