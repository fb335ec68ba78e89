"""Every k-mer against every response, in every range of positions."""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.stdint cimport int16_t, int32_t, uint16_t
from libc.string cimport memset

from microarray.native.vectors cimport FLOAT_LANES

cdef extern from *:
    """typedef unsigned short ma_vecs __attribute__((vector_size(MA_VECTOR_BYTES), aligned(2), may_alias));"""
    ctypedef int vecs "ma_vecs"  # 16-bit lanes, whose sums may wrap round on the way

cpdef enum:
    BLOCK = 64  # responses at a time, so that the sums of 2,080 spaced pairs fit the second-level cache
cdef enum:
    VECTORS = BLOCK // (2 * FLOAT_LANES)


def list_kmers(
    const int32_t[::1] codes, const int32_t[::1] numbers, const Py_ssize_t[:] firsts, const Py_ssize_t[:] stops,
    uint16_t[::1] listed, Py_ssize_t[::1] starts, int32_t[::1] promoters_with,
):
    """List the number of each k-mer once, between each promoter's first and stop.

    Promoter i's begin at `starts[i]`. The first of those is given, and the others are written.
    """
    cdef int32_t[::1] last_seen = np.full(promoters_with.shape[0], -1, np.int32)
    cdef Py_ssize_t promoter, position, end = starts[0]
    cdef int32_t kmer
    cdef bint is_new
    with nogil:
        for promoter in range(firsts.shape[0]):
            for position in range(firsts[promoter], stops[promoter]):
                if codes[position] >= 0:
                    kmer = numbers[codes[position]]
                    is_new = last_seen[kmer] != promoter
                    listed[end] = <uint16_t> kmer
                    last_seen[kmer] = <int32_t> promoter
                    promoters_with[kmer] += is_new
                    end += is_new
            starts[promoter + 1] = end


def gather_promoters(
    const uint16_t[::1] listed, const Py_ssize_t[::1] starts, Py_ssize_t[::1] places, int32_t[::1] promoters
):
    """For each k-mer whose place is not negative, write the promoters that have it from that place on."""
    cdef Py_ssize_t promoter, entry
    with nogil:
        for promoter in range(starts.shape[0] - 1):
            for entry in range(starts[promoter], starts[promoter + 1]):
                if places[listed[entry]] >= 0:
                    promoters[places[listed[entry]]] = <int32_t> promoter
                    places[listed[entry]] += 1


def sums_of_seeds(seeds, const float[:, ::1] responses):
    """For each seed, the sum of its response over its promoters."""
    cdef double[::1] sums = np.zeros(len(seeds))
    cdef const int32_t[::1] promoters
    cdef Py_ssize_t index, response, entry
    cdef double total
    for index, seed in enumerate(seeds):
        promoters, response, total = seed.promoters, seed.response, 0
        for entry in range(promoters.shape[0]):
            total += responses[response, promoters[entry]]
        sums[index] = total
    return np.asarray(sums)


def sum_responses(
    const uint16_t[::1] listed, const Py_ssize_t[::1] starts, const int16_t[:, ::1] responses, int16_t[:, ::1] sums
):
    """For each k-mer, sum `BLOCK` responses over the promoters that have it."""
    cdef Py_ssize_t promoter, entry
    cdef vecs values[VECTORS]
    cdef vecs* target
    cdef int16_t* table = &sums[0, 0]
    cdef int part
    with nogil:
        memset(table, 0, sums.shape[0] * BLOCK * sizeof(int16_t))
        for promoter in range(responses.shape[0]):
            for part in range(VECTORS):
                values[part] = (<const vecs*> &responses[promoter, 0])[part]
            for entry in range(starts[promoter], starts[promoter + 1]):
                target = <vecs*> (table + <Py_ssize_t> BLOCK * listed[entry])
                for part in range(VECTORS):
                    target[part] += values[part]


def keep_best(
    const int16_t[:, :, ::1] sums, float scale, const float[:, ::1] variances, const float[:, ::1] discounts,
    float max_mean, int first_response, float[::1] scores, int32_t[:, ::1] choices,
):
    """Raise each k-mer's score to the best of any response and run of bins, and note those three in `choices`.

    `sums`, which are `scale` times too large, and `variances` are by bin and k-mer. A score is z² / 2, times the
    response's discount for its long tail, which is tabulated by the signed root of the k-mer's mean response.
    """
    cdef Py_ssize_t kmer, first, last, middle = discounts.shape[1] // 2, place
    cdef int32_t totals[BLOCK]
    cdef int32_t needed, passing
    cdef const int16_t* row
    cdef float variance, score, total
    cdef int response
    with nogil:
        for kmer in range(sums.shape[1]):
            for first in range(sums.shape[0]):
                variance = 0
                memset(totals, 0, sizeof(totals))
                for last in range(first, sums.shape[0]):
                    variance += variances[last, kmer]
                    needed = <int32_t> (scale * sqrt(2 * variance * scores[kmer]))
                    row, passing = &sums[last, kmer, 0], 0
                    for response in range(BLOCK):
                        totals[response] += row[response]
                        passing += (totals[response] > needed) | (totals[response] < -needed)
                    for response in range(BLOCK if passing and variance else 0):
                        if -needed <= totals[response] <= needed:
                            continue
                        total = totals[response] / scale
                        place = min(<Py_ssize_t> (sqrt(fabs(total) / variance / max_mean) * middle + 0.5), middle)
                        place = middle + place if total > 0 else middle - place
                        score = total * total / (2 * variance) * discounts[response, place]
                        if score > scores[kmer]:
                            scores[kmer] = score
                            choices[kmer, 0] = first_response + response
                            choices[kmer, 1], choices[kmer, 2] = <int32_t> first, <int32_t> last
