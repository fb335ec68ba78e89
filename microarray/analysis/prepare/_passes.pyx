"""The loops that survey a table, scale its counts and average its rows or columns."""

from cython.parallel cimport prange
from libc.math cimport NAN, exp, log
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

import numpy as np


cdef inline double zero_unless(bint condition, double value) noexcept nogil:
    """Without a branch, since missing values and zeros come at random."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    bits &= -<uint64_t> condition
    memcpy(&value, &bits, 8)
    return value


cdef inline void survey_row(
    const double* row, Py_ssize_t width, double* lowest, double* highest, double* totals, double* missing
) noexcept nogil:
    cdef Py_ssize_t column
    for column in range(width):  # with all four in one loop, the compiler uses no vectors
        lowest[column] = row[column] if row[column] < lowest[column] else lowest[column]
        highest[column] = row[column] if row[column] > highest[column] else highest[column]
    for column in range(width):
        totals[column] += row[column] if row[column] == row[column] else 0.0
        missing[column] += 0.0 if row[column] == row[column] else 1.0


def survey(const double[:, ::1] values, double[:, :, ::1] out, int threads):
    """Update the lowest, highest, total and missing count of each column, in `out[:, part]` for a part of the rows."""
    cdef Py_ssize_t part, row, rows = values.shape[0], parts = out.shape[1]
    for part in prange(parts, nogil=True, num_threads=threads, schedule="static"):
        for row in range(rows * part // parts, rows * (part + 1) // parts):
            survey_row(
                &values[row, 0], values.shape[1], &out[0, part, 0], &out[1, part, 0], &out[2, part, 0], &out[3, part, 0]
            )


cdef inline double geometric_mean(const double* counts, const uint8_t* has_reads, Py_ssize_t width) noexcept nogil:
    cdef double product = 1, logs = 0
    cdef Py_ssize_t sample, positive = 0, zeros = 0
    for sample in range(width):
        positive += counts[sample] > 0
        zeros += (counts[sample] == 0) & has_reads[sample]
    if zeros or not positive:
        return 0 if positive else NAN
    for sample in range(width):
        product *= counts[sample] if counts[sample] > 0 else 1
        if not 1e-100 < product < 1e200:  # the next factor, which is below 1e100, could overflow
            logs, product = logs + log(product), 1
    return exp((logs + log(product)) / positive)


def geometric_means(const double[:, ::1] counts, const uint8_t[::1] has_reads, double[::1] out, int threads):
    """Each gene's, over the samples that have reads; NaN if the gene has none."""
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


cdef inline double mean_of(
    const double* cells, Py_ssize_t step, Py_ssize_t member, const Py_ssize_t* following
) noexcept nogil:
    cdef double cell, total = 0
    cdef Py_ssize_t observed = 0
    while member >= 0:
        cell, member = cells[member * step], following[member]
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
            out[row, group] = mean_of(&values[row, 0], 1, firsts[group], &following[0])


def average_rows(const double[:, ::1] values, const Py_ssize_t[::1] labels, double[:, ::1] out, int threads):
    """The same for rows. If the labels count up in order of appearance, one thread may write over the values."""
    cdef Py_ssize_t group, column
    cdef Py_ssize_t[::1] firsts, following
    firsts, following = chained(labels, out.shape[0])
    for group in prange(out.shape[0], nogil=True, num_threads=threads, schedule="static"):
        for column in range(out.shape[1]):
            out[group, column] = mean_of(&values[0, column], values.shape[1], firsts[group], &following[0])
