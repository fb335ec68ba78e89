"""Markov chains over encoded sequences: each letter's probability, and drawing letters."""

import numpy as np

from cython.parallel cimport prange
from libc.stdint cimport uint8_t, uint64_t

from microarray.native.streams cimport Stream, new_stream, uniform


cdef void look_up(
    const uint8_t* codes, Py_ssize_t start, Py_ssize_t stop, int size, int longest, const double* tables, double* out
) noexcept nogil:
    cdef Py_ssize_t i, kmer = 0, run = 0, first = 0, kmers = 1
    cdef double entry
    for i in range(max(start - longest, 0), stop):
        if codes[i] >= size:
            kmer, run, kmers, entry = 0, 0, 1, 1
        else:
            kmer = kmer * size + codes[i]
            run += 1
            if run > longest:
                kmer -= codes[i - longest] * kmers
            else:
                first = first + kmers if run > 1 else 0
                kmers *= size
            entry = tables[first + kmer]
        if i >= start:
            out[i] = entry


def probabilities(const uint8_t[::1] codes, int size, int longest, const double[::1] tables, int threads):
    """For each letter, the entry of the k-mer of up to `longest` letters that ends there; 1 for a non-letter.

    `tables` holds the entries for all k-mers of one letter, then for those of two, and so on.
    """
    cdef Py_ssize_t part, count = codes.shape[0]
    cdef double[::1] out = np.empty(count)
    for part in prange(threads if count else 0, nogil=True, num_threads=threads):
        look_up(&codes[0], count * part // threads, count * (part + 1) // threads, size, longest, &tables[0], &out[0])
    return np.asarray(out)


cdef void adapt(
    const uint8_t* codes, Py_ssize_t length, const double* table, Py_ssize_t contexts, double prior, bint both_strands,
    double* out
) noexcept nogil:
    cdef double observed[16]
    cdef double expected[16]
    cdef double factors[16]
    cdef double counts[4]
    cdef double seen, predicted
    cdef const double* row
    cdef const double* tilt
    cdef Py_ssize_t i, pair, first, letter, context = 0
    for pair in range(16):
        observed[pair] = expected[pair] = 0
    for i in range(length):
        if codes[i] < 4:
            observed[4 * (context & 3) + codes[i]] += 1
            for letter in range(4):
                expected[4 * (context & 3) + letter] += table[4 * (context & (contexts - 1)) + letter]
            context = (4 * context + codes[i]) & (4 * contexts - 1)
    for first in range(4):
        seen, predicted = 0, 1e-9
        for letter in range(4):
            counts[letter] = observed[4 * first + letter] + both_strands * observed[15 - 4 * letter - first]
            seen += counts[letter]
            predicted += expected[4 * first + letter]
        for letter in range(4):
            pair = 4 * first + letter
            factors[pair] = (prior + counts[letter]) / (prior + seen * expected[pair] / predicted)
    context = 0
    for i in range(length):
        if codes[i] < 4:
            row, tilt = table + 4 * (context & (contexts - 1)), factors + 4 * (context & 3)
            out[i] = row[codes[i]] * tilt[codes[i]] / (
                row[0] * tilt[0] + row[1] * tilt[1] + row[2] * tilt[2] + row[3] * tilt[3]
            )
            context = (4 * context + codes[i]) & (4 * contexts - 1)


def adapted_probabilities(sequences, const double[:, ::1] transitions, double prior):
    """Each base's probability under the chain, with each dinucleotide made as common as it is in the base's sequence.

    `prior` is added to a dinucleotide's observed and expected counts. A non-letter has probability 1.
    """
    cdef const uint8_t[::1] codes = sequences.codes
    cdef const Py_ssize_t[::1] offsets = sequences.offsets
    cdef bint both_strands = sequences.both_strands
    cdef int threads = sequences.threads
    cdef Py_ssize_t each, first
    cdef double[::1] out = np.ones(len(codes))
    for each in prange(offsets.shape[0] - 1, nogil=True, num_threads=threads, schedule="static"):
        first = offsets[each]
        adapt(
            &codes[first], offsets[each + 1] - first, &transitions[0, 0], transitions.shape[0], prior, both_strands,
            &out[first],
        )
    return np.asarray(out)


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
