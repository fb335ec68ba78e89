"""The exact chance that random sequence holds a word."""

from libc.math cimport expm1, log1p
from libc.stdint cimport int32_t, uint8_t

# The columns of an automaton's table that follow its moves, one for each letter
cdef enum:
    CONTEXT, ACCEPTS, FALLBACK, QUEUE


cdef int build_automaton(
    const uint8_t[:, ::1] spellings, const int32_t[:, ::1] next_context, int contexts_inside, int32_t[:, ::1] table
) noexcept nogil:
    """Aho and Corasick's automaton for the spellings, whose states also know the chain's context.

    Its first states are the contexts themselves: the tree of all words up to the chain's order, of which
    `contexts_inside` are not leaves. Returns the number of states.
    """
    cdef int size = next_context.shape[1], states = next_context.shape[0]
    cdef int state, letter, child, row, column, head = 0, tail = 1
    cdef int32_t* fallback
    table[:, :] = 0
    for state in range(contexts_inside):
        for letter in range(size):
            table[state, letter] = next_context[state, letter]
    for row in range(spellings.shape[0]):
        state = 0
        for column in range(spellings.shape[1]):
            if table[state, spellings[row, column]] == 0:
                table[state, spellings[row, column]] = states
                states += 1
            state = table[state, spellings[row, column]]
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


def absorb(const uint8_t[:, :, ::1] spellings, const double[:, ::1] transitions, const int32_t[:, ::1] next_context,
           int contexts_inside, int32_t[:, ::1] table, double[:, ::1] masses, double[:, ::1] log_misses):
    """`log_misses[w, n]` becomes ln P(n random letters hold none of `spellings[w]`)."""
    cdef Py_ssize_t word
    cdef int states
    with nogil:
        for word in range(spellings.shape[0]):
            states = build_automaton(spellings[word], next_context, contexts_inside, table)
            push_probability(table, states, transitions, &masses[0, 0], &masses[1, 0], log_misses[word])


def add_chances(const double[:, ::1] log_misses, const Py_ssize_t[:, ::1] segments, const Py_ssize_t[::1] classes,
                double[:, ::1] expected, double[::1] variances):
    """Add each sequence's chance p of holding word w to `expected[w, its class]`, and p(1 - p) to `variances[w]`.

    Past the end of `log_misses`, its last step goes on.
    """
    cdef Py_ssize_t word, segment, length, last = log_misses.shape[1] - 1, count = segments.shape[0]
    cdef double log_miss, known, chance, step
    with nogil:
        for word in range(log_misses.shape[0]):
            step = log_misses[word, last] - log_misses[word, last - 1]
            log_miss = known = chance = 0
            for segment in range(count):
                length = segments[segment, 1]
                log_miss += log_misses[word, min(length, last)] + max(length - last, 0) * step
                if segment + 1 < count and segments[segment + 1, 2] == segments[segment, 2]:
                    continue
                if log_miss != known:
                    known, chance = log_miss, -expm1(log_miss)
                expected[word, classes[segments[segment, 2]]] += chance
                variances[word] += chance * (1 - chance)
                log_miss = 0
