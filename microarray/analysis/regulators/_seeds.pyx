"""Every k-mer against every response, in every range of positions."""

from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.string cimport memset

from microarray.native.vectors cimport FLOAT_LANES, least_lanef, lesserf, splatf, vecf

cpdef enum:
    BLOCK = 32  # responses at a time, so that the sums of 2,080 spaced pairs fit the second-level cache
cdef enum:
    VECTORS = BLOCK // FLOAT_LANES


def list_kmers(
    const int32_t[::1] codes, const int32_t[::1] numbers, const Py_ssize_t[::1] firsts, const Py_ssize_t[::1] stops,
    int32_t[::1] listed, Py_ssize_t[::1] starts, int32_t[::1] promoters_with, int32_t[::1] last_seen,
):
    """List the number of each k-mer once, between each promoter's first and stop. Promoter i's begin at starts[i]."""
    cdef Py_ssize_t promoter, position, end = 0
    cdef int32_t kmer
    cdef bint is_new
    with nogil:
        for promoter in range(firsts.shape[0]):
            starts[promoter] = end
            for position in range(firsts[promoter], stops[promoter]):
                if codes[position] >= 0:
                    kmer = numbers[codes[position]]
                    is_new = last_seen[kmer] != promoter
                    listed[end] = kmer
                    last_seen[kmer] = <int32_t> promoter
                    promoters_with[kmer] += is_new
                    end += is_new
        starts[firsts.shape[0]] = end


def sum_responses(
    const int32_t[::1] listed, const Py_ssize_t[::1] starts, const float[:, ::1] responses, float[:, ::1] sums
):
    """For each k-mer, sum `BLOCK` responses over the promoters that have it."""
    cdef Py_ssize_t promoter, entry
    cdef vecf values[VECTORS]
    cdef vecf* target
    cdef float* table = &sums[0, 0]
    cdef int part
    with nogil:
        memset(table, 0, sums.shape[0] * BLOCK * sizeof(float))
        for promoter in range(responses.shape[0]):
            for part in range(VECTORS):
                values[part] = (<const vecf*> &responses[promoter, 0])[part]
            for entry in range(starts[promoter], starts[promoter + 1]):
                target = <vecf*> (table + <Py_ssize_t> BLOCK * listed[entry])
                for part in range(VECTORS):
                    target[part] += values[part]


def keep_best(
    const float[:, :, ::1] sums, const float[:, ::1] variances, const float[:, ::1] discounts, float max_mean,
    float min_score, int first_response, float[::1] scores, int32_t[:, ::1] choices,
):
    """Raise each k-mer's score to the best of any response and run of bins, and note those three in `choices`.

    `sums` and `variances` are by bin and k-mer. A score is z² / 2, times the response's discount for its long tail.
    """
    cdef Py_ssize_t kmer, first, last, middle = discounts.shape[1] // 2, place
    cdef float total[BLOCK]
    cdef float variance, score, least
    cdef vecf lowest, value
    cdef int part, response
    with nogil:
        for kmer in range(sums.shape[1]):
            for first in range(sums.shape[0]):
                variance = 0
                for part in range(VECTORS):
                    (<vecf*> total)[part] = splatf(0)
                for last in range(first, sums.shape[0]):
                    variance += variances[last, kmer]
                    lowest = splatf(0)
                    for part in range(VECTORS):
                        value = (<vecf*> total)[part] + (<const vecf*> &sums[last, kmer, 0])[part]
                        (<vecf*> total)[part] = value
                        lowest = lesserf(lowest, splatf(0) - value * value)
                    lowest = least_lanef(lowest)
                    least = 2 * variance * max(min_score, scores[kmer])
                    if variance == 0 or -(<float*> &lowest)[0] <= least:
                        continue
                    for response in range(BLOCK):
                        if total[response] * total[response] > least:
                            place = min(<Py_ssize_t> (fabs(total[response]) / variance / max_mean * middle + 0.5), middle)
                            place = middle + place if total[response] > 0 else middle - place
                            score = total[response] * total[response] / (2 * variance) * discounts[response, place]
                            if score > scores[kmer]:
                                scores[kmer] = score
                                choices[kmer, 0] = first_response + response
                                choices[kmer, 1], choices[kmer, 2] = <int32_t> first, <int32_t> last
