"""The loops of the k-mer counter."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy, memset

from microarray.native.vectors cimport LANES  # no-cython-lint  # so that the compiler gets the widest vectors

cdef enum:
    BLOCK = 64  # sequences at a time, one in each bit
    BUFFER = 1024  # codes at a time


cdef inline int32_t bit_count(uint64_t bits) noexcept nogil:
    """In steps that the compiler can vectorise on any processor."""
    bits -= bits >> 1 & 0x5555555555555555ULL
    bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
    bits = bits + (bits >> 4) & 0x0F0F0F0F0F0F0F0FULL
    bits += bits >> 8
    bits += bits >> 16
    return bits + (bits >> 32) & 0x7F


cdef inline void allow_mismatch(const uint64_t* exact, Py_ssize_t kmers, int size, uint64_t* loose) noexcept nogil:
    """Give each k-mer the sequences of all that differ from it in one letter."""
    cdef Py_ssize_t first, i, step = 1
    cdef int letter
    cdef uint64_t any_letter
    memcpy(loose, exact, kmers * sizeof(uint64_t))
    while step < kmers:
        first = 0
        while first < kmers:
            for i in range(first, first + step):
                any_letter = 0
                for letter in range(size):
                    any_letter |= exact[i + letter * step]
                for letter in range(size):
                    loose[i + letter * step] |= any_letter
            first += step * size
        step *= size


cdef void add_block(
    const uint64_t* matched, const Py_ssize_t[::1] block, const Py_ssize_t[:, ::1] groups, int32_t[:, ::1] counts
) noexcept nogil:
    """Add the sequences of a block to the counts of their groups, taking neighbours in one group together."""
    cdef Py_ssize_t column, bit, kmer, kmers = counts.shape[1]
    cdef uint64_t members = 0
    cdef int32_t* row
    for column in range(groups.shape[1]):
        for bit in range(block.shape[0]):
            members |= 1ULL << bit
            if bit + 1 == block.shape[0] or groups[block[bit + 1], column] != groups[block[bit], column]:
                row = &counts[groups[block[bit], column], 0]
                for kmer in range(kmers):
                    row[kmer] += bit_count(matched[kmer] & members)
                members = 0


@cython.final
cdef class Windows:
    """The windows of k letters and a spacer. Their codes are made as they are needed, and take no memory."""

    cdef const uint8_t[::1] letters
    cdef int size, k, span
    cdef Py_ssize_t kmers

    def __init__(self, const uint8_t[::1] letters, int size, int k, int spacer):
        self.letters, self.size, self.k, self.span, self.kmers = letters, size, k, k + spacer, int(size) ** int(k)

    cdef Py_ssize_t read(self, Py_ssize_t* start, Py_ssize_t stop, int32_t* codes) noexcept nogil:
        """Move `start` on to a window that holds only letters, and count such windows in a row before `stop`.

        Writes their codes, `BUFFER` at most, unless `codes` is NULL.
        """
        cdef const uint8_t* text
        cdef const uint8_t* blank
        cdef Py_ssize_t length
        while start[0] < stop:
            text = &self.letters[start[0]]
            length = min(min(stop - start[0], BUFFER) + self.span - 1, self.letters.shape[0] - start[0])
            if blank := <const uint8_t*> memchr(text, self.size, length):
                length = blank - text
            if length >= self.span:
                if codes:
                    self.encode(text, length - self.span + 1, codes)
                return length - self.span + 1
            start[0] += length + 1
        return 0

    cdef void encode(self, const uint8_t* text, Py_ssize_t count, int32_t* codes) noexcept nogil:
        cdef int column, spacer = self.span - self.k, half = self.k // 2
        cdef uint64_t bases = 0, right = (1ULL << 2 * (self.k - half)) - 1, left = self.kmers - 1 - right
        cdef Py_ssize_t i
        if self.size == 4 and self.span <= 32:  # the latest bases fit in one number
            for i in range(self.span - 1):
                bases = 4 * bases + text[i]
            text += self.span - 1
            for i in range(count):
                bases = 4 * bases + text[i]
                codes[i] = bases >> 2 * spacer & left | bases & right
        else:
            memset(codes, 0, count * sizeof(int32_t))
            for column in range(self.k):
                for i in range(count):
                    codes[i] = codes[i] * self.size + text[i + column + spacer * (column >= half)]

    def codes(self):
        """The code at each position, or -1."""
        cdef int32_t[::1] out = np.full(len(self.letters), -1, np.int32)
        cdef int32_t codes[BUFFER]
        cdef Py_ssize_t count, start = 0
        with nogil:
            while count := self.read(&start, out.shape[0], codes):
                memcpy(&out[start], codes, count * sizeof(int32_t))
                start += count
        return np.asarray(out)

    def by_sequence(self, const Py_ssize_t[::1] offsets):
        """The number of windows that start in each sequence."""
        cdef Py_ssize_t[::1] counts = np.zeros(len(offsets) - 1, np.intp)
        cdef Py_ssize_t sequence, count, start
        with nogil:
            for sequence in range(counts.shape[0]):
                start = offsets[sequence]
                while count := self.read(&start, offsets[sequence + 1], NULL):
                    counts[sequence] += count
                    start += count
        return np.asarray(counts)

    def totals(self):
        """The number of windows with each code."""
        cdef Py_ssize_t[::1] totals = np.zeros(self.kmers, np.intp)
        cdef int32_t codes[BUFFER]
        cdef Py_ssize_t i, count, start = 0
        with nogil:
            while count := self.read(&start, self.letters.shape[0], codes):
                for i in range(count):
                    totals[codes[i]] += 1
                start += count
        return np.asarray(totals)

    def find(self, const uint8_t[::1] strands):
        """Twice the start of each window whose code has bit 0 set in `strands`, and 1 more of each that has bit 1."""
        cdef Py_ssize_t[::1] found = np.empty(2 * len(self.letters), np.intp)
        cdef int32_t codes[BUFFER]
        cdef Py_ssize_t i, strand, count, start = 0, matches = 0
        with nogil:
            while count := self.read(&start, self.letters.shape[0], codes):
                for i in range(count):
                    for strand in range(2 if strands[codes[i]] else 0):
                        found[matches] = 2 * (start + i) + strand
                        matches += strands[codes[i]] >> strand & 1
                start += count
        return np.array(found[:matches])

    cdef void flag(self, Py_ssize_t start, Py_ssize_t stop, uint64_t flag, uint64_t* flags) noexcept nogil:
        """Set a flag for the code of each window."""
        cdef int32_t codes[BUFFER]
        cdef Py_ssize_t i, count
        while count := self.read(&start, stop, codes):
            for i in range(count):
                flags[codes[i]] |= flag
            start += count

    def count_sequences(self, const Py_ssize_t[::1] offsets, const Py_ssize_t[::1] sequences,
                        const Py_ssize_t[:, ::1] groups, const int32_t[::1] kmers, const int32_t[::1] others,
                        bint mismatch, int32_t[:, ::1] counts):
        """Add 1 to `counts[g, j]`, for each g in `groups[s]`, if sequence s has `kmers[j]` or `others[j]`."""
        cdef uint64_t[:, ::1] scratch = np.empty((3, max(self.kmers, kmers.shape[0])), np.uint64)
        cdef uint64_t* exact = &scratch[0, 0]
        cdef uint64_t* by_code = &scratch[1, 0] if mismatch else exact
        cdef uint64_t* matched = &scratch[2, 0]
        cdef Py_ssize_t block, first, stop, member, i
        with nogil:
            for block in range((sequences.shape[0] + BLOCK - 1) // BLOCK):
                first, stop = block * BLOCK, min((block + 1) * BLOCK, sequences.shape[0])
                memset(exact, 0, self.kmers * sizeof(uint64_t))
                for member in range(first, stop):
                    i = sequences[member]
                    self.flag(offsets[i], offsets[i + 1], 1ULL << (member - first), exact)
                if mismatch and self.size == 4:  # a constant size unrolls the loops
                    allow_mismatch(exact, self.kmers, 4, by_code)
                elif mismatch:
                    allow_mismatch(exact, self.kmers, self.size, by_code)
                for i in range(kmers.shape[0]):
                    matched[i] = by_code[kmers[i]] | by_code[others[i]]
                add_block(matched, sequences[first:stop], groups, counts)
