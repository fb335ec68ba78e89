"""The exact probability that a Markov sequence holds a k-mer."""

import numpy as np

from libc.math cimport expm1, log1p
from libc.stdint cimport int32_t, uint8_t

# The columns of an automaton's table that follow its moves, one for each letter
cdef enum:
    CONTEXT, ACCEPTS, FALLBACK, QUEUE


cdef int build_automaton(
    const uint8_t[:, ::1] matches, const int32_t[:, ::1] next_context, int short_contexts, int32_t[:, ::1] table
) noexcept nogil:
    """Aho and Corasick's automaton for some k-mers, whose states also know the chain's context.

    Its first states are the contexts themselves: the tree of all strings up to the chain's order, of which
    `short_contexts` are not leaves. Returns the number of states.
    """
    cdef int size = next_context.shape[1], states = next_context.shape[0]
    cdef int state, letter, child, row, column, head = 0, tail = 1
    cdef int32_t* fallback
    table[:, :] = 0
    for state in range(short_contexts):
        for letter in range(size):
            table[state, letter] = next_context[state, letter]
    for row in range(matches.shape[0]):
        state = 0
        for column in range(matches.shape[1]):
            if table[state, matches[row, column]] == 0:
                table[state, matches[row, column]] = states
                states += 1
            state = table[state, matches[row, column]]
        table[state, size + ACCEPTS] = True
    while head < tail:
        state = table[head, size + QUEUE]
        head += 1
        fallback = &table[table[state, size + FALLBACK], 0]
        table[state, size + ACCEPTS] |= fallback[size + ACCEPTS]
        for letter in range(size):
            child = table[state, letter]
            if child == 0:
                table[state, letter] = fallback[letter]
                continue
            table[child, size + FALLBACK] = fallback[letter] if state else 0
            table[child, size + CONTEXT] = next_context[table[state, size + CONTEXT], letter]
            table[tail, size + QUEUE] = child
            tail += 1
    return states


cdef void push_probability(
    const int32_t[:, ::1] table, int states, const double[:, ::1] transitions, double* now, double* later,
    double[::1] log_misses
) noexcept nogil:
    """Move the probability of each state on, a letter at a time, and absorb what reaches a match."""
    cdef int length, state, letter, size = transitions.shape[1]
    cdef double absorbed, alive
    for state in range(states):
        now[state] = state == 0
    log_misses[0] = 0
    for length in range(1, log_misses.shape[0]):
        for state in range(states):
            later[state] = 0
        for state in range(states):
            if now[state] > 0:
                for letter in range(size):
                    later[table[state, letter]] += now[state] * transitions[table[state, size + CONTEXT], letter]
        absorbed = alive = 0
        for state in range(states):
            now[state] = 0 if table[state, size + ACCEPTS] else later[state]
            absorbed += later[state] - now[state]
            alive += now[state]
        log_misses[length] = log_misses[length - 1] - log1p(absorbed / alive if alive > 1e-300 else 1e15)


def log_misses(const uint8_t[:, :, ::1] matches, const double[:, ::1] transitions, const int32_t[:, ::1] next_context,
               int short_contexts, int max_length):
    """In row w and column n, ln P(n random letters hold none of the k-mers `matches[w]`)."""
    cdef Py_ssize_t kmer, states = next_context.shape[0] + matches.shape[1] * matches.shape[2]
    cdef int32_t[:, ::1] table = np.empty((states, next_context.shape[1] + QUEUE + 1), np.int32)
    cdef double[:, ::1] masses = np.empty((2, states)), out = np.empty((matches.shape[0], max_length + 1))
    with nogil:
        for kmer in range(matches.shape[0]):
            states = build_automaton(matches[kmer], next_context, short_contexts, table)
            push_probability(table, states, transitions, &masses[0, 0], &masses[1, 0], out[kmer])
    return np.asarray(out)


def sum_over_sequences(const double[:, ::1] log_misses, const Py_ssize_t[::1] lengths, const Py_ssize_t[::1] owners):
    """For each k-mer, the sums of p and of p(1 - p), where p is a sequence's probability of a match.

    The sequences are unbroken runs of letters, each with its length and owner. Past the end of `log_misses`, its last
    step goes on.
    """
    cdef Py_ssize_t kmer, run, last = log_misses.shape[1] - 1, runs = lengths.shape[0]
    cdef double[::1] means = np.zeros(len(log_misses)), variances = np.zeros(len(log_misses))
    cdef double log_miss, known, p, step
    with nogil:
        for kmer in range(log_misses.shape[0]):
            step = log_misses[kmer, last] - log_misses[kmer, last - 1]
            log_miss = known = p = 0
            for run in range(runs):
                log_miss += log_misses[kmer, min(lengths[run], last)] + max(lengths[run] - last, 0) * step
                if run + 1 < runs and owners[run + 1] == owners[run]:
                    continue
                if log_miss != known:
                    known, p = log_miss, -expm1(log_miss)
                means[kmer] += p
                variances[kmer] += p * (1 - p)
                log_miss = 0
    return np.asarray(means), np.asarray(variances)
