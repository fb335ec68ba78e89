"""The loops of the k-mer counter."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    BLOCK = 64  # sequences at a time, one in each bit


def run_lengths(const uint8_t[::1] letters, int size):
    """For each position, the number of letters in a row from there on, up to 255."""
    cdef uint8_t[::1] runs = np.empty(letters.shape[0], np.uint8)
    cdef Py_ssize_t i, stop = letters.shape[0]
    with nogil:
        for i in range(letters.shape[0] - 1, -1, -1):
            if letters[i] >= size:
                stop = i
            runs[i] = min(stop - i, 255)
    return np.asarray(runs)


def count_windows(const uint8_t[::1] runs, const Py_ssize_t[::1] offsets, uint8_t span):
    """For each sequence, the number of positions from which `span` letters follow."""
    cdef Py_ssize_t[::1] counts = np.empty(offsets.shape[0] - 1, np.intp)
    cdef Py_ssize_t sequence, i
    cdef int count
    cdef const uint8_t* lengths = &runs[0]
    with nogil:
        for sequence in range(counts.shape[0]):
            count = 0
            for i in range(offsets[sequence], offsets[sequence + 1]):
                count += lengths[i] >= span
            counts[sequence] = count
    return np.asarray(counts)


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


cdef struct Reader:
    const uint16_t* lefts
    const uint16_t* rights
    const uint8_t* runs
    int span, place


cdef inline bint counts_at(Reader reader, Py_ssize_t i) noexcept nogil:
    return reader.runs[i] >= reader.span


cdef inline int32_t code_at(Reader reader, Py_ssize_t i) noexcept nogil:
    return reader.lefts[i] * reader.place + reader.rights[i]


cdef void flag_windows(Reader reader, Py_ssize_t start, Py_ssize_t stop, uint64_t flag, uint64_t* flags) noexcept nogil:
    """Set a flag for the code of each window. Going a run of letters at a time spares the inner loop any test."""
    cdef Py_ssize_t i, count
    while start < stop:
        count = min(reader.runs[start] - reader.span + 1, stop - start)
        for i in range(start, start + count):
            flags[code_at(reader, i)] |= flag
        start += count if count > 0 else reader.runs[start] + 1


@cython.final
cdef class Windows:
    """The windows of one shape. That at i has the code `lefts[i] * place + rights[i]`, which is below `kmers`."""

    cdef Reader reader
    cdef object arrays  # keeps the reader's memory alive
    cdef Py_ssize_t positions, kmers

    def __init__(self, const uint16_t[::1] lefts, const uint16_t[::1] rights, const uint8_t[::1] runs, int span,
                 int place, Py_ssize_t kmers):
        self.reader.lefts, self.reader.runs, self.reader.span, self.reader.place = &lefts[0], &runs[0], span, place
        if rights.shape[0]:  # or else no window fits
            self.reader.rights = &rights[0]
        self.arrays, self.positions, self.kmers = (lefts, rights, runs), runs.shape[0], kmers

    def codes(self):
        """The code at each position, or -1."""
        cdef int32_t[::1] codes = np.empty(self.positions, np.int32)
        cdef Reader reader = self.reader
        cdef Py_ssize_t i
        with nogil:
            for i in range(codes.shape[0]):
                codes[i] = code_at(reader, i) if counts_at(reader, i) else -1
        return np.asarray(codes)

    def totals(self):
        """The number of windows with each code."""
        cdef Py_ssize_t[::1] totals = np.zeros(self.kmers, np.intp)
        cdef Reader reader = self.reader
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.positions):
                if counts_at(reader, i):
                    totals[code_at(reader, i)] += 1
        return np.asarray(totals)

    def find(self, const uint8_t[::1] strands):
        """Twice the start of each window whose code has bit 0 set in `strands`, and 1 more of each that has bit 1."""
        cdef Py_ssize_t[::1] found = np.empty(2 * self.positions, np.intp)
        cdef Reader reader = self.reader
        cdef Py_ssize_t i, strand, count = 0
        with nogil:
            for i in range(self.positions):
                if counts_at(reader, i) and strands[code_at(reader, i)]:
                    for strand in range(2):
                        found[count] = 2 * i + strand
                        count += strands[code_at(reader, i)] >> strand & 1
        return np.asarray(found)[:count].copy()

    def sparse_counts(self, const Py_ssize_t[::1] offsets, const int32_t[::1] column_of, uint8_t max_count):
        """The values, columns and row starts of a sparse matrix that counts each sequence's windows by column."""
        cdef uint8_t[::1] values = np.empty(self.positions, np.uint8), tally = np.zeros(self.kmers, np.uint8)
        cdef int32_t[::1] columns = np.empty(self.positions + 1, np.int32), starts = np.zeros(len(offsets), np.int32)
        cdef Reader reader = self.reader
        cdef Py_ssize_t sequence, i, column, count = 0
        with nogil:
            for sequence in range(offsets.shape[0] - 1):
                for i in range(offsets[sequence], offsets[sequence + 1]):
                    if counts_at(reader, i):
                        columns[count] = column = column_of[code_at(reader, i)]
                        count += tally[column] == 0
                        tally[column] += tally[column] < max_count
                for i in range(starts[sequence], count):
                    values[i], tally[columns[i]] = tally[columns[i]], 0
                starts[sequence + 1] = count
        return np.asarray(values)[:count], np.asarray(columns)[:count], np.asarray(starts)

    def count_sequences(self, const Py_ssize_t[::1] offsets, const Py_ssize_t[::1] sequences,
                        const Py_ssize_t[:, ::1] groups, const int32_t[:, ::1] strands, int size, bint mismatch,
                        int32_t[:, ::1] counts):
        """Add 1 to `counts[g, j]`, for each g in `groups[s]`, if sequence s has either code of `strands[:, j]`."""
        cdef uint64_t[:, ::1] scratch = np.empty((3, max(self.kmers, strands.shape[1])), np.uint64)
        cdef uint64_t* exact = &scratch[0, 0]
        cdef uint64_t* by_code = &scratch[1, 0] if mismatch else exact
        cdef uint64_t* matched = &scratch[2, 0]
        cdef Reader reader = self.reader
        cdef Py_ssize_t block, first, stop, member, i
        with nogil:
            for block in range((sequences.shape[0] + BLOCK - 1) // BLOCK):
                first, stop = block * BLOCK, min((block + 1) * BLOCK, sequences.shape[0])
                memset(exact, 0, self.kmers * sizeof(uint64_t))
                for member in range(first, stop):
                    i = sequences[member]
                    flag_windows(reader, offsets[i], offsets[i + 1], 1ULL << (member - first), exact)
                if mismatch and size == 4:  # a constant size unrolls the loops
                    allow_mismatch(exact, self.kmers, 4, by_code)
                elif mismatch:
                    allow_mismatch(exact, self.kmers, size, by_code)
                for i in range(strands.shape[1]):
                    matched[i] = by_code[strands[0, i]] | by_code[strands[1, i]]
                add_block(matched, sequences[first:stop], groups, counts)
