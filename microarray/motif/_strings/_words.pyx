"""Counting the sequences that hold each word, and finding its matches.

A segment is a row of three numbers: its start, its length and its sequence, by which the rows are sorted.
The value of the window at i is `lefts[i] * place + rights[i]`, and it fits if `span` letters of a segment follow.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    BLOCK = 64  # sequences at a time, one in each bit


cdef inline int32_t bit_count(uint64_t bits) noexcept nogil:
    """In steps that the compiler can vectorise on any processor."""
    bits -= bits >> 1 & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
    bits = bits + (bits >> 4) & 0x0F0F0F0F0F0F0F0FULL
    bits += bits >> 8
    bits += bits >> 16
    return bits + (bits >> 32) & 0x7F


cdef inline void mark_windows(
    const uint16_t* lefts, const uint16_t* rights, Py_ssize_t count, Py_ssize_t place, uint64_t bit, uint64_t* holders
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        holders[lefts[i] * place + rights[i]] |= bit


cdef inline void allow_mismatch(const uint64_t* exact, Py_ssize_t values, int size, uint64_t* loose) noexcept nogil:
    """Give each value the holders of all that differ from it in one letter."""
    cdef Py_ssize_t first, i, step = 1
    cdef int letter
    cdef uint64_t anyone
    memcpy(loose, exact, values * sizeof(uint64_t))
    while step < values:
        first = 0
        while first < values:
            for i in range(first, first + step):
                anyone = 0
                for letter in range(size):
                    anyone |= exact[i + letter * step]
                for letter in range(size):
                    loose[i + letter * step] |= anyone
            first += step * size
        step *= size


cdef void add_holders(const uint64_t* holders, Py_ssize_t words, uint64_t members, int32_t* counts) noexcept nogil:
    cdef Py_ssize_t word
    for word in range(words):
        counts[word] += bit_count(holders[word] & members)


cdef void add_block(
    const uint64_t* holders, const Py_ssize_t[:, ::1] rows, Py_ssize_t first, int32_t[:, ::1] counts
) noexcept nogil:
    """Neighbouring sequences that add to the same row are counted together."""
    cdef Py_ssize_t kind, sequence, end = min(first + BLOCK, rows.shape[0])
    cdef uint64_t members = 0
    for kind in range(rows.shape[1]):
        for sequence in range(first, end):
            members |= 1ULL << (sequence - first)
            if sequence + 1 == end or rows[sequence + 1, kind] != rows[sequence, kind]:
                add_holders(holders, counts.shape[1], members, &counts[rows[sequence, kind], 0])
                members = 0


def count_holders(const Py_ssize_t[:, ::1] segments, const uint16_t[::1] lefts, const uint16_t[::1] rights,
                  Py_ssize_t place, family, const int32_t[:, ::1] spellings, const Py_ssize_t[:, ::1] rows,
                  uint64_t[:, ::1] scratch, int32_t[:, ::1] counts):
    """Add 1 to `counts[row, w]`, for each row in `rows[s]`, if sequence s holds either of `spellings[:, w]`."""
    cdef Py_ssize_t block, word, start, segment = 0, span = family.span, values = scratch.shape[1]
    cdef int size = family.size
    cdef bint mismatch = family.mismatches
    cdef uint64_t* exact = &scratch[0, 0]
    cdef uint64_t* by_value = &scratch[1, 0] if mismatch else exact
    cdef uint64_t* by_word = &scratch[2, 0]
    with nogil:
        while segment < segments.shape[0]:
            block = segments[segment, 2] // BLOCK
            memset(exact, 0, values * sizeof(uint64_t))
            while segment < segments.shape[0] and segments[segment, 2] // BLOCK == block:
                start = segments[segment, 0]
                if segments[segment, 1] >= span:
                    mark_windows(
                        &lefts[start], &rights[start], segments[segment, 1] - span + 1, place,
                        1ULL << segments[segment, 2] % BLOCK, exact,
                    )
                segment += 1
            if mismatch and size == 4:  # a constant size unrolls the loops
                allow_mismatch(exact, values, 4, by_value)
            elif mismatch:
                allow_mismatch(exact, values, size, by_value)
            for word in range(spellings.shape[1]):
                by_word[word] = by_value[spellings[0, word]] | by_value[spellings[1, word]]
            add_block(by_word, rows, block * BLOCK, counts)


def find_values(const Py_ssize_t[:, ::1] segments, const uint16_t[::1] lefts, const uint16_t[::1] rights,
                Py_ssize_t place, Py_ssize_t span, const uint8_t[::1] wanted, Py_ssize_t[:, ::1] found):
    """Write the start and value of each window whose value is wanted, and return their number."""
    cdef Py_ssize_t segment, start, value, count = 0
    with nogil:
        for segment in range(segments.shape[0]):
            for start in range(segments[segment, 0], segments[segment, 0] + segments[segment, 1] - span + 1):
                value = lefts[start] * place + rights[start]
                if wanted[value]:
                    found[count, 0], found[count, 1] = start, value
                    count += 1
    return count
