"""Passes over encoded sequences, in which a code of `size` or more is not a letter."""

from cython.parallel cimport prange
from libc.math cimport log
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

cdef uint64_t MIXER = 0x9E3779B97F4A7C15ULL  # 2^64 over the golden ratio (Knuth)


def count_columns(const uint8_t[:, ::1] sites, const double[::1] amounts, double[:, ::1] counts):
    """Add each site's amount to the count of its letter in each column."""
    cdef Py_ssize_t site, column
    with nogil:
        for site in range(sites.shape[0]):
            for column in range(sites.shape[1]):
                if sites[site, column] < counts.shape[1]:
                    counts[column, sites[site, column]] += amounts[site]


def leave_one_out(const uint8_t[:, ::1] sites, const double[::1] amounts, const double[:, ::1] counts,
                  const double[::1] frequencies, double strength, double total, double[::1] log_odds):
    """Each site's log odds against the frequencies, by the counts less its own amount, of `total` in all."""
    cdef Py_ssize_t site, column, letter
    cdef double odds, others
    with nogil:
        for site in range(sites.shape[0]):
            log_odds[site], odds, others = 0, 1, total - amounts[site] + strength
            for column in range(sites.shape[1]):
                if (letter := sites[site, column]) < counts.shape[1]:
                    odds *= (max(counts[column, letter] - amounts[site], 0) / frequencies[letter] + strength) / others
                if not 1e-200 < odds < 1e200:
                    log_odds[site], odds = log_odds[site] + log(odds), 1
            log_odds[site] += log(odds)


def mask_repeats(const uint8_t[::1] codes, int size, int period, int shortest, uint8_t[::1] masked):
    """In `masked`, erase every stretch of `shortest` letters or more that repeats with this period."""
    cdef Py_ssize_t start, end, i = period, needed = shortest - period, count = codes.shape[0]
    with nogil:
        while i < count:
            if codes[i] != codes[i - period] or codes[i] >= size:
                i += needed  # no long enough repeat fits in between
                continue
            start = end = i
            while start > period and codes[start - 1] < size and codes[start - 1] == codes[start - 1 - period]:
                start -= 1
            while end < count and codes[end] < size and codes[end] == codes[end - period]:
                end += 1
            if end - start >= needed:
                for i in range(start - period, end):
                    masked[i] = size
            i = end + needed


def count_gc(const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, int size, Py_ssize_t[::1] letters,
             Py_ssize_t[::1] strong):
    """Each sequence's number of letters, and of codes 1 and 2 (C and G)."""
    cdef Py_ssize_t sequence, i
    cdef int letter_count, strong_count
    cdef const uint8_t* text = &codes[0]
    with nogil:
        for sequence in range(letters.shape[0]):
            letter_count = strong_count = 0
            for i in range(offsets[sequence], offsets[sequence + 1]):
                letter_count += text[i] < size
                strong_count += <uint8_t> (text[i] - 1) < 2
            letters[sequence], strong[sequence] = letter_count, strong_count


cdef inline uint64_t mixed(uint64_t bits) noexcept nogil:
    bits = (bits ^ (bits >> 31)) * MIXER
    return bits ^ (bits >> 29)


cdef inline uint8_t complement(uint8_t code) noexcept nogil:
    return 3 - code if code < 4 else code


cdef uint64_t fingerprint_of(const uint8_t* text, Py_ssize_t length, int size) noexcept nogil:
    cdef uint64_t forward = 1, backward = 1
    cdef Py_ssize_t i
    for i in range(length):
        forward = forward * MIXER + text[i]
        backward = backward * MIXER + complement(text[length - 1 - i])
    return mixed(min(forward, backward) if size == 4 else forward)


def fingerprint(const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, int size, uint64_t[::1] out):
    """A number for each sequence that depends on its letters alone, and for bases not on the strand."""
    cdef Py_ssize_t sequence
    for sequence in range(out.shape[0]):
        out[sequence] = fingerprint_of(&codes[offsets[sequence]], offsets[sequence + 1] - offsets[sequence] - 1, size)


def find_flipped(const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, uint8_t[::1] flipped):
    """For each sequence of bases, whether its reverse complement sorts before it."""
    cdef Py_ssize_t sequence, first, last
    with nogil:
        for sequence in range(flipped.shape[0]):
            first, last = offsets[sequence], offsets[sequence + 1] - 2
            while first < last and codes[first] == complement(codes[last]):
                first, last = first + 1, last - 1
            flipped[sequence] = first <= last and complement(codes[last]) < codes[first]


cdef void copy_sequence(const uint8_t* text, Py_ssize_t length, bint flipped, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t i
    memcpy(out, text, length + 1)
    for i in range(length if flipped else 0):
        out[i] = complement(text[length - 1 - i])


def arrange(const uint8_t[::1] codes, const Py_ssize_t[::1] starts, const uint8_t[::1] flipped,
            const Py_ssize_t[::1] bounds, uint8_t[::1] out, int threads):
    """Copy the sequence at each start, or its reverse complement, to its place between `bounds`."""
    cdef Py_ssize_t i
    for i in prange(starts.shape[0], nogil=True, num_threads=threads, schedule="static"):
        copy_sequence(&codes[starts[i]], bounds[i + 1] - bounds[i] - 1, flipped[i], &out[bounds[i]])


def longest_run(const uint8_t[::1] codes, int size, Py_ssize_t enough):
    """The most letters in a row, or `enough` if there are so many."""
    cdef Py_ssize_t i, run = 0, longest = 0
    with nogil:
        for i in range(codes.shape[0]):
            run = run + 1 if codes[i] < size else 0
            longest = max(longest, run)
            if longest == enough:
                break
    return longest
