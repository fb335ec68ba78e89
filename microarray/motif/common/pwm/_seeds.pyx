"""Comparing many windows with every window of the sequences, at a cost that does not grow with their width.

As in MEME (Bailey and Elkan 1995), the score of two windows follows from that of the two one letter earlier.
"""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int16_t, uint8_t

from microarray.motif.windows cimport Windows
from microarray.native.vectors cimport FLOAT_LANES

STEPS_PER_NAT = 8  # scores are 16-bit whole numbers, so that the compiler can work on many at once
MAX_SCORE = 8 * 100


cdef inline void slide(
    int16_t* sums, const int16_t* entering, const int16_t* leaving, int16_t weight, int16_t* best, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int16_t score
    for i in range(count):
        score = sums[i] + entering[i] - leaving[i]
        sums[i] = score
        score = score + weight
        best[i] = score if score > best[i] else best[i]


def seed_likelihoods(
    Windows windows, const int16_t[::1] log_weights, scores, const Py_ssize_t[::1] owners,
    const float[:, ::1] gains
):
    """The log likelihood ratio of the sequences under the PWM of each window in a stretch of letters.

    `scores[letter, i]` is the score of that letter against letter i of the stretch, which `owners[i]` holds. With two
    strands, the stretch's reverse complement follows it. A sequence counts by its best window, whose log odds
    `gains[score + MAX_SCORE]` turns into two log likelihood ratios; so each window gets a row of two sums.
    """
    cdef int width = windows.width, letters = windows.letters
    cdef Py_ssize_t length = scores.shape[1], lanes = 2 * FLOAT_LANES, count = (length // lanes + 1) * lanes
    cdef Py_ssize_t seeds = owners.shape[0] - width + 1, longest = windows.longest + width
    padded = np.zeros((letters + 1, width + count), np.int16)
    padded[:letters, width : width + length] = scores
    likelihoods = np.zeros((seeds, 2), np.float32)
    cdef const int16_t[:, ::1] rows = padded
    cdef int16_t[::1] sums = np.empty(longest + count, np.int16), best = np.empty(count, np.int16)
    cdef float[:, ::1] out = likelihoods
    cdef const uint8_t* codes = &windows.codes[0]
    cdef Py_ssize_t sequence, first, stop, last, start, seed
    cdef int score, room, steps = STEPS_PER_NAT, highest = MAX_SCORE
    with nogil:
        for sequence in range(windows.sequences):
            if not windows.usable[sequence]:
                continue
            first = windows.bounds[sequence]
            stop = min(windows.bounds[sequence + 1] + width - 1, windows.codes.shape[0])
            sums[longest - (stop - first) :] = 0
            best[:] = -highest
            for last in range(first, stop):
                start = last - width + 1
                slide(
                    &sums[longest - 1 - (last - first)],
                    &rows[codes[last], width],
                    &rows[codes[start - 1] if start > first else letters, 0],
                    log_weights[start] if start >= first else -highest,
                    &best[0],
                    count,
                )
            room = <int> (steps * log(windows.usable[sequence] * windows.strands))
            for seed in range(seeds):
                if owners[seed] != sequence:
                    score = best[seed + width - 1]
                    if windows.strands == 2:
                        score = max(score, best[length - 1 - seed])
                    score = min(max(score - room, -highest), highest) + highest
                    out[seed, 0] += gains[score, 0]
                    out[seed, 1] += gains[score, 1]
    return likelihoods
