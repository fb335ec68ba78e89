"""Passes over every row of a table."""

from cython.parallel cimport prange
from libc.math cimport NAN, fabs, isnan, sqrt
from libc.string cimport memcpy

from microarray.native.row_vectors cimport add_observed, vector_of, vectors_in, zero_vectors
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


def summarize(
    const double[:, ::1] values, Py_ssize_t[::1] observed, double[::1] means, double[::1] deviations, int threads
):
    """Each row's count of cells, mean and standard deviation."""
    cdef Py_ssize_t i, width = values.shape[1]
    cdef double deviation
    for i in prange(values.shape[0], nogil=True, num_threads=threads, schedule="static"):
        means[i] = observed_sum(&values[i, 0], width, &observed[i])
        means[i] /= observed[i]
        deviation = sqrt(squares_about(&values[i, 0], width, means[i]) / max(observed[i] - 1, 1))
        deviations[i] = 0 if deviation <= CONSTANT * fabs(means[i]) else deviation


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


cdef inline void z_score(
    const double* row, Py_ssize_t width, Py_ssize_t observed, double mean, double deviation, double* out
) noexcept nogil:
    cdef double scale = 1 / deviation if deviation > 0 else NAN
    cdef Py_ssize_t j
    for j in range(width):
        out[j] = (row[j] - mean) * scale
    if observed == 2:  # exactly, or rounding error would tell such rows apart
        for j in range(width):
            out[j] = out[j] / fabs(out[j]) * sqrt(0.5)


def take(
    const double[:, ::1] values, const Py_ssize_t[::1] rows, const Py_ssize_t[::1] observed, const double[::1] means,
    const double[::1] deviations, double[:, ::1] out, int threads
):
    """Some rows, z-scored unless the three statistics are None."""
    cdef Py_ssize_t i, row, width = values.shape[1]
    cdef bint as_given = means is None
    for i in prange(rows.shape[0], nogil=True, num_threads=threads, schedule="static"):
        row = rows[i]
        if as_given:
            memcpy(&out[i, 0], &values[row, 0], width * sizeof(double))
        else:
            z_score(&values[row, 0], width, observed[row], means[row], deviations[row], &out[i, 0])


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
                add_observed(&values[i, 0], width, 1, sums + first, counts + first)
    for j in range(size):
        for block in range(1, blocks):
            sums[j] += sums[block * size + j]
            counts[j] += counts[block * size + j]
        sums[j] /= counts[j]
    for i in range(k):
        memcpy(&means[i, 0], sums + i * vectors, width * sizeof(double))
