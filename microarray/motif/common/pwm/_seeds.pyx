"""Scoring every window of the sequences under many PWMs at once, one in each lane of a vector."""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int16_t, uint8_t, uintptr_t

from microarray.motif.windows cimport Windows
from microarray.native.vectors cimport FLOAT_LANES

cdef extern from * nogil:
    """
    typedef short ma_shorts __attribute__((vector_size(MA_VECTOR_BYTES), may_alias));
    #define ma_splat_short(x) ((short)(x) + (ma_shorts){0})
    """
    ctypedef int16_t shorts "ma_shorts"
    shorts splat_short "ma_splat_short"(int16_t)
    shorts if_less "ma_if_less"(shorts a, shorts b, shorts yes, shorts no)

STEPS_PER_NAT = 8  # scores are 16-bit whole numbers, so that a vector holds many
MAX_SCORE = 8 * 100

cdef enum:
    VECTORS = 4  # of PWMs in one pass, whose sums stay in registers


cdef void fill_tables(
    const int16_t[:, ::1] scores, const uint8_t[:, ::1] seeds, Py_ssize_t first, int step, int16_t* tables
) noexcept nogil:
    """For each `step` columns and each word of so many letters, its score under each seed from `first` on."""
    cdef int lanes = 2 * FLOAT_LANES * VECTORS, letters = scores.shape[0], width = seeds.shape[1], table, word, lane
    cdef const uint8_t* seed
    for table in range((width + step - 1) // step):
        for word in range(letters if step == 1 else 16):
            for lane in range(min(lanes, seeds.shape[0] - first)):
                seed = &seeds[first + lane, table * step]
                tables[lane] = scores[word if step == 1 else word >> 2, seed[0]]
                if step == 2 and 2 * table + 1 < width:
                    tables[lane] += scores[word & 3, seed[1]]
            tables += lanes


cdef void best_scores(
    Windows windows, const int16_t* log_weights, const shorts* tables, int step, Py_ssize_t sequence, shorts* out
) noexcept nogil:
    """Raise each lane of `out` to the score of the sequence's best window."""
    cdef int entries = windows.letters if step == 1 else 16, shift = 4 * (step - 1)
    cdef int count = (windows.width + step - 1) // step, table, each
    cdef const uint8_t* words = &windows.words[0]
    cdef const shorts* row
    cdef shorts sums[VECTORS]
    cdef shorts best[VECTORS]
    cdef Py_ssize_t start
    for each in range(VECTORS):
        best[each] = out[each]
    for start in range(windows.bounds[sequence], windows.bounds[sequence + 1]):
        for each in range(VECTORS):
            sums[each] = splat_short(log_weights[start])
        for table in range(count):
            row = tables + (table * entries + (words[start + table * step] >> shift)) * VECTORS
            for each in range(VECTORS):
                sums[each] += row[each]
        for each in range(VECTORS):
            best[each] = if_less(best[each], sums[each], sums[each], best[each])
    for each in range(VECTORS):
        out[each] = best[each]


def seed_likelihoods(
    Windows windows, const int16_t[::1] log_weights, const int16_t[:, ::1] scores, const uint8_t[:, ::1] seeds,
    const Py_ssize_t[::1] owners, const float[:, ::1] gains
):
    """The log likelihood ratio of the sequences under the PWM of each seed, leaving out the sequence that owns it.

    `seeds` has a row of letters for each seed and strand, and `scores[a, b]` is the score of a against a seed's b.
    A sequence counts by its best window, whose log odds `gains[score + MAX_SCORE]` turns into two log likelihood
    ratios; so each seed gets a row of two sums.
    """
    cdef int lanes = 2 * FLOAT_LANES * VECTORS, strands = windows.strands, step = 2 if windows.letters == 4 else 1
    cdef int16_t[::1] space = np.zeros((windows.width * 2 * windows.letters + 10) * lanes, np.int16)
    cdef int16_t* best = <int16_t*> ((<uintptr_t> &space[0] + 63) // 64 * 64)  # vectors must be aligned
    cdef int16_t* tables = best + lanes
    likelihoods = np.zeros((len(owners), 2), np.float32)
    cdef float[:, ::1] out = likelihoods
    cdef Py_ssize_t sequence, block, first, seed
    cdef int lane, score, room, steps = STEPS_PER_NAT, highest = MAX_SCORE
    with nogil:
        for block in range((seeds.shape[0] + lanes - 1) // lanes):
            first = block * lanes
            fill_tables(scores, seeds, first, step, tables)
            for sequence in range(windows.sequences):
                if not windows.usable[sequence]:
                    continue
                for lane in range(lanes):
                    best[lane] = -highest
                best_scores(windows, &log_weights[0], <shorts*> tables, step, sequence, <shorts*> best)
                room = <int> (steps * log(windows.usable[sequence] * strands))
                for seed in range(first // strands, min((first + lanes) // strands, owners.shape[0])):
                    if owners[seed] != sequence:
                        lane = seed * strands - first
                        score = min(max(max(best[lane], best[lane + strands - 1]) - room, -highest), highest) + highest
                        out[seed, 0] += gains[score, 0]
                        out[seed, 1] += gains[score, 1]
    return likelihoods
