"""One motif against a library, laid out as `comparison._Library` describes."""

import numpy as np

from libc.math cimport sqrtf
from libc.stdint cimport INT32_MIN, int32_t, uint8_t
from libc.string cimport memset

from microarray.native.vectors cimport FLOAT_LANES, LANES, splat, vec

cdef enum:
    BLOCK = 32 * FLOAT_LANES
    OFFSET_BITS = 10
    STRIDE = 8  # vectors of sums kept in registers
    TALLIES = 4  # separate histograms, so that equal neighbours do not wait for each other


def score_columns(
    const float[:, ::1] motif, const float[:, ::1] library, uint8_t[:, ::1] scores, double[:, ::1] probabilities
):
    """Score each column of the motif against each of the library, and give the probability of every score."""
    cdef Py_ssize_t columns = library.shape[1], letters = library.shape[0], levels = probabilities.shape[1]
    cdef Py_ssize_t position, block, size, letter, i, tally
    cdef float squares[BLOCK]
    cdef int32_t tallies[TALLIES][256]
    cdef float share, top = levels - 0.5, scale = (levels - 1) / sqrtf(2)
    cdef const float* shares
    cdef uint8_t* row
    with nogil:
        for position in range(motif.shape[0]):
            row = &scores[position, 0]
            for block in range((columns + BLOCK - 1) // BLOCK):
                size = min(<Py_ssize_t> BLOCK, columns - block * BLOCK)
                memset(squares, 0, sizeof(squares))
                for letter in range(letters):
                    share, shares = motif[position, letter], &library[letter, block * BLOCK]
                    for i in range(size):
                        squares[i] += (shares[i] - share) * (shares[i] - share)
                for i in range(size):
                    row[block * BLOCK + i] = <int32_t> (top - scale * sqrtf(squares[i]))
            memset(tallies, 0, sizeof(tallies))
            for i in range(columns // TALLIES):
                for tally in range(TALLIES):
                    tallies[tally][row[TALLIES * i + tally]] += 1
            for i in range(columns - columns % TALLIES, columns):
                tallies[0][row[i]] += 1
            for i in range(levels):
                probabilities[position, i] = <double> (tallies[0][i] + tallies[1][i] + tallies[2][i] + tallies[3][i])
                probabilities[position, i] /= columns


def best_alignments(
    const uint8_t[:, ::1] scores, const int32_t[::1] medians, const int32_t[:, ::1] groups,
    int32_t[::1] totals, int32_t[::1] offsets,
):
    """Each target's greatest sum of scores above their medians, and the offset that gives it."""
    cdef Py_ssize_t width = scores.shape[0], group, target_width, count, offset, position, i, column = 0
    cdef int32_t* best = &totals[0]
    cdef int32_t* sums = &offsets[0]
    cdef int32_t median
    cdef const uint8_t* row
    with nogil:
        for group in range(groups.shape[0]):
            target_width, count = groups[group, 0], groups[group, 1]
            for i in range(count):
                best[i] = INT32_MIN
            for offset in range(1 - width, target_width):
                memset(sums, 0, count * sizeof(int32_t))
                for position in range(max(0, -offset), min(width, target_width - offset)):
                    row, median = &scores[position, column + (offset + position) * count], medians[position]
                    for i in range(count):
                        sums[i] += row[i] - median
                for i in range(count):  # the offset rides in the low bits
                    best[i] = max(best[i], sums[i] * (1 << OFFSET_BITS) + <int32_t> (offset + width))
            for i in range(count):
                sums[i] = (best[i] & ((1 << OFFSET_BITS) - 1)) - width
                best[i] >>= OFFSET_BITS
            best, sums, column = best + count, sums + count, column + target_width * count


cdef void add_column(
    const double* tails, Py_ssize_t size, const double* probabilities, Py_ssize_t levels, double* out
) noexcept nogil:
    """The first `size` tails of a sum with one more column. It reads and writes into the margins."""
    cdef vec sums[STRIDE]
    cdef Py_ssize_t step, level, i
    for step in range(size // (STRIDE * LANES) + 1):
        for i in range(STRIDE):
            sums[i] = splat(0)
        for level in range(levels):
            for i in range(STRIDE):
                sums[i] += splat(probabilities[level]) * (<const vec*> (tails + step * STRIDE * LANES - level))[i]
        for i in range(STRIDE):
            (<vec*> out)[step * STRIDE + i] = sums[i]


cdef inline Py_ssize_t offsets_with_span(
    Py_ssize_t first, Py_ssize_t stop, Py_ssize_t width, Py_ssize_t target_width
) noexcept nogil:
    """At how many offsets just the columns first:stop of the motif overlap a target."""
    cdef Py_ssize_t spare = target_width - (stop - first)
    if first == 0 and stop == width:
        return max(spare + 1, 0)
    return spare >= 0 if first == 0 or stop == width else spare == 0


def add_tail_probabilities(
    const double[:, ::1] probabilities, const int32_t[::1] medians, const int32_t[:, ::1] groups,
    const int32_t[::1] totals, double[::1] p_values,
):
    """Fold into `p_values` the probability that each offset reaches the target's total with random columns."""
    cdef Py_ssize_t width = probabilities.shape[0], levels = probabilities.shape[1]
    cdef Py_ssize_t widest = groups[groups.shape[0] - 1, 0], first, stop, size, shift, group, target, i, _
    # tails[i] is the probability of a sum of at least i: so the margin before it holds ones, and that after it zeros
    cdef double[:, ::1] scratch = np.ones((2, levels + min(width, widest) * levels + STRIDE * LANES + 1))
    cdef double* tails = &scratch[0, levels]
    cdef double* spare = &scratch[1, levels]
    with nogil:
        for first in range(width):
            memset(tails, 0, (scratch.shape[1] - levels) * sizeof(double))
            memset(spare, 0, (scratch.shape[1] - levels) * sizeof(double))
            tails[0], size, shift = 1, 1, 0
            for stop in range(first + 1, min(width, first + widest) + 1):
                size, shift = size + levels - 1, shift + medians[stop - 1]
                add_column(tails, size, &probabilities[stop - 1, 0], levels, spare)
                tails, spare = spare, tails
                target = 0
                for group in range(groups.shape[0]):
                    for _ in range(offsets_with_span(first, stop, width, groups[group, 0])):
                        for i in range(target, target + groups[group, 1]):
                            p_values[i] += (1 - p_values[i]) * tails[min(max(totals[i] + shift, 0), size)]
                    target += groups[group, 1]
