"""Drawing letters from a Markov chain."""

import numpy as np

from libc.stdint cimport uint8_t, uint64_t

from microarray.native.streams cimport Stream, new_stream, uniform


def markov_letters(const uint8_t[::1] codes, const double[:, ::1] cumulative, uint64_t seed):
    """Random letters, with the non-letters of `codes`. `cumulative` has each context's cumulative probabilities."""
    drawn = np.array(codes)
    cdef uint8_t[::1] out = drawn
    cdef Stream stream = new_stream(seed, 0)
    cdef unsigned int contexts = cumulative.shape[0], size = cumulative.shape[1], context = 0, letter, other
    cdef Py_ssize_t i
    cdef double draw
    with nogil:
        for i in range(codes.shape[0]):
            draw, letter = uniform(&stream), 0
            for other in range(size - 1):
                letter += draw >= cumulative[context, other]
            context = (context * size + letter) % contexts
            if codes[i] < size:
                out[i] = letter
    return drawn
