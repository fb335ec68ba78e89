"""The loops that survey a table, scale its counts and average its rows or columns."""

from cython.parallel cimport prange
from libc.math cimport exp, log
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from microarray.native.vectors cimport LANES, if_number, splat, vec

import numpy as np

cdef enum:
    STRETCH = 64  # of a row, whose sums fit on the stack


cdef inline double zero_unless(bint condition, double value) noexcept nogil:
    """Without a branch, since missing values and zeros come at random."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    bits &= -<uint64_t> condition
    memcpy(&value, &bits, 8)
    return value


cdef inline void widen(const double* row, Py_ssize_t width, double* lowest, double* highest) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(width):
        lowest[column] = row[column] if row[column] < lowest[column] else lowest[column]
        highest[column] = row[column] if row[column] > highest[column] else highest[column]


cdef inline void add_row(const double* row, Py_ssize_t width, double* totals, double* missing) noexcept nogil:
    cdef Py_ssize_t column
    cdef vec cells
    for column in range(width // LANES):
        cells = (<const vec*> row)[column]
        (<vec*> totals)[column] += if_number(cells, cells, splat(0))
        (<vec*> missing)[column] += if_number(cells, splat(0), splat(1))
    for column in range(width - width % LANES, width):
        totals[column] += zero_unless(row[column] == row[column], row[column])
        missing[column] += row[column] != row[column]


def survey(const double[:, ::1] values, double[:, :, ::1] out, int threads):
    """Update the lowest, highest, total and missing count of each column, in `out[:, part]` for a part of the rows."""
    cdef Py_ssize_t part, row, rows = values.shape[0], parts = out.shape[1]
    for part in prange(parts, nogil=True, num_threads=threads, schedule="static"):
        for row in range(rows * part // parts, rows * (part + 1) // parts):
            widen(&values[row, 0], values.shape[1], &out[0, part, 0], &out[1, part, 0])
            add_row(&values[row, 0], values.shape[1], &out[2, part, 0], &out[3, part, 0])


cdef inline double geometric_mean(const double* counts, const uint8_t* has_reads, Py_ssize_t width) noexcept nogil:
    cdef double product = 1, logs = 0
    cdef Py_ssize_t sample, positive = 0
    for sample in range(width):
        if counts[sample] > 0:
            product, positive = product * counts[sample], positive + 1
            if not 1e-100 < product < 1e200:  # the next factor, which is below 1e100, could overflow
                logs, product = logs + log(product), 1
        elif counts[sample] == 0 and has_reads[sample]:
            return 0
    return exp((logs + log(product)) / positive)


def geometric_means(const double[:, ::1] counts, const uint8_t[::1] has_reads, double[::1] out, int threads):
    """Each gene's, over the samples that have reads; NaN if it has no count in them."""
    cdef Py_ssize_t gene
    for gene in prange(counts.shape[0], nogil=True, num_threads=threads, schedule="static"):
        out[gene] = geometric_mean(&counts[gene, 0], &has_reads[0], counts.shape[1])


def ratios(
    const double[:, ::1] counts,
    const Py_ssize_t[::1] genes,
    const Py_ssize_t[::1] samples,
    const double[::1] means,
    double[:, ::1] out,
):
    """A row for each of some samples: the counts of some genes, over those genes' means."""
    cdef Py_ssize_t gene, sample
    cdef double inverse
    with nogil:
        for gene in range(genes.shape[0]):
            inverse = 1 / means[genes[gene]]
            for sample in range(samples.shape[0]):
                out[sample, gene] = counts[genes[gene], samples[sample]] * inverse


cdef inline bint is_counted(
    const double* counts, const double* enough, Py_ssize_t width, Py_ssize_t min_samples, double min_count
) noexcept nogil:
    cdef Py_ssize_t sample, samples = 0
    cdef double total = 0
    for sample in range(width):
        samples += counts[sample] >= enough[sample]
        total += zero_unless(counts[sample] >= enough[sample], counts[sample])
        if samples >= min_samples and total >= min_count:
            return True
    return False


def mark_counted(
    const double[:, ::1] counts,
    const double[::1] enough,
    Py_ssize_t min_samples,
    double min_count,
    uint8_t[::1] out,
    int threads,
):
    """Whether each gene has `enough` reads in so many samples, which together have `min_count`."""
    cdef Py_ssize_t gene
    for gene in prange(counts.shape[0], nogil=True, num_threads=threads, schedule="static"):
        out[gene] = is_counted(&counts[gene, 0], &enough[0], counts.shape[1], min_samples, min_count)


cdef chained(const Py_ssize_t[::1] labels, Py_ssize_t count):
    """The first member of each group, and the next member after each, or -1."""
    cdef Py_ssize_t member
    cdef Py_ssize_t[::1] firsts = np.full(count, -1, np.intp), following = np.empty(labels.shape[0], np.intp)
    for member in range(labels.shape[0] - 1, -1, -1):
        following[member], firsts[labels[member]] = firsts[labels[member]], member
    return firsts, following


cdef inline double mean_of(const double* cells, Py_ssize_t member, const Py_ssize_t* following) noexcept nogil:
    cdef double cell, total = 0
    cdef Py_ssize_t observed = 0
    while member >= 0:
        cell, member = cells[member], following[member]
        total += zero_unless(cell == cell, cell)
        observed += cell == cell
    return total / observed


def average_columns(const double[:, ::1] values, const Py_ssize_t[::1] labels, double[:, ::1] out, int threads):
    """The mean of the observed cells in the columns of each label."""
    cdef Py_ssize_t row, group
    cdef Py_ssize_t[::1] firsts, following
    firsts, following = chained(labels, out.shape[1])
    for row in prange(out.shape[0], nogil=True, num_threads=threads, schedule="static"):
        for group in range(out.shape[1]):
            out[row, group] = mean_of(&values[row, 0], firsts[group], &following[0])


cdef inline void average_stretch(
    const double* cells, Py_ssize_t size, Py_ssize_t width, Py_ssize_t member, const Py_ssize_t* following, double* out
) noexcept nogil:
    cdef double[STRETCH] totals, missing
    cdef Py_ssize_t column, members = 0
    for column in range(size):
        totals[column] = missing[column] = 0
    while member >= 0:
        add_row(cells + member * width, size, totals, missing)
        member, members = following[member], members + 1
    for column in range(size):
        out[column] = totals[column] / (members - missing[column])


def average_rows(const double[:, ::1] values, const Py_ssize_t[::1] labels, double[:, ::1] out, int threads):
    """The same for rows. If the labels count up in order of appearance, one thread may write over the values."""
    cdef Py_ssize_t group, stretch, start, width = values.shape[1]
    cdef Py_ssize_t[::1] firsts, following
    firsts, following = chained(labels, out.shape[0])
    for group in prange(out.shape[0], nogil=True, num_threads=threads, schedule="static"):
        for stretch in range((width + STRETCH - 1) // STRETCH):
            start = stretch * STRETCH
            average_stretch(
                &values[0, start], min(width - start, STRETCH), width, firsts[group], &following[0], &out[group, start]
            )
