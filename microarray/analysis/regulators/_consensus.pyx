"""The matches of a consensus, and of every consensus that differs from it in one column.

A column is a set of bases, with a bit for each: A is 1, C 2, G 4 and T 8. The search is Wu and Manber's (1992): a
state has a bit for each column and strand, which is 0 while the letters so far match up to that column.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

cpdef enum:
    MAX_WIDTH = 32  # both strands' states share 64 bits
    FLANK = 12  # columns tried on each side: Gal4's spacer of 11 is the longest of the well-known ones
cdef enum:
    MAX_SITES = 3
    ANY = 15
    SYMBOLS = 5  # the bases, and a masked letter


def count_sites(
    const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, const uint8_t[::1] columns, const uint8_t[::1] bin_at,
    uint8_t[:, :, :] sites,
):
    """Count the matches by bin, strand and promoter. `bin_at` is by a match's distance from its promoter's end."""
    cdef uint64_t misfits[SYMBOLS]
    cdef uint64_t state, last = fill_misfits(columns, misfits)
    cdef Py_ssize_t promoter, position, stop
    cdef const uint8_t* letters = &codes[0]
    cdef uint8_t* count
    with nogil:
        for promoter in range(offsets.shape[0] - 1):
            state, stop = <uint64_t> -1, offsets[promoter + 1] - 1
            for position in range(offsets[promoter], stop):
                state = state << 2 | misfits[letters[position]]
                if ~state & 3 * last:
                    count = &sites[bin_at[stop - 1 - position], (state & last) != 0, promoter]  # a palindrome once
                    count[0] += count[0] < MAX_SITES


def tally_neighbors(
    const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, const uint8_t[::1] columns, Py_ssize_t nearest,
    Py_ssize_t farthest, int strands, const float[::1] response, const uint8_t[::1] choices, double[:, :, ::1] tallies,
    double[:, ::1] sums,
):
    """For each column, flanks included, and each of the `choices` that might stand there, tally the matches.

    They lie between two distances and on the `strands` (1, 2 or both). `tallies` gets the promoters with 1, 2 and 3
    sites, and `sums` the response summed over the sites.
    """
    cdef int width = columns.shape[0], column, symbol, strand, choice, count
    cdef uint64_t misfits[SYMBOLS]
    cdef uint64_t exact, near, touched, last = fill_misfits(columns, misfits)
    cdef int seen[MAX_WIDTH + 2 * FLANK][SYMBOLS]
    cdef Py_ssize_t promoter, first, stop, position
    cdef const uint8_t* letters = &codes[0]
    memset(seen, 0, sizeof(seen))
    with nogil:
        for promoter in range(offsets.shape[0] - 1):
            first, stop, touched = offsets[promoter], offsets[promoter + 1] - 1, 0
            exact = near = <uint64_t> -1
            for position in range(max(first, stop - farthest - width + 1), stop - nearest):
                near = (near << 2 | misfits[letters[position]]) & exact << 2  # with at most one mismatch
                exact = exact << 2 | misfits[letters[position]]
                for strand in range(2 if ~near & strands * last else 0):
                    if near & last << strand or not strands >> strand & 1:
                        continue
                    if not exact & last << strand:
                        for column in range(-FLANK, width + FLANK):
                            seen[FLANK + column][letter_at(letters, first, stop, position, width, column, strand)] += 1
                        touched = <uint64_t> -1
                        continue
                    for column in range(width):
                        symbol = letter_at(letters, first, stop, position, width, column, strand)
                        if misfits[symbol] >> 2 * column & 1:
                            seen[FLANK + column][symbol] += 1
                            touched |= <uint64_t> 1 << (FLANK + column)
                            break
            for column in range(width + 2 * FLANK if touched else 0):
                if touched >> column & 1:
                    for choice in range(choices.shape[0]):
                        count = seen[column][4] * (choices[choice] == ANY)
                        for symbol in range(4):
                            count += seen[column][symbol] * (choices[choice] >> symbol & 1)
                        if count:
                            tallies[column, choice, min(count, MAX_SITES)] += 1
                            sums[column, choice] += min(count, MAX_SITES) * response[promoter]
                    memset(seen[column], 0, sizeof(seen[0]))


cdef uint64_t fill_misfits(const uint8_t[::1] columns, uint64_t* misfits) noexcept:
    """For each symbol, the bits of the columns that it does not fit. Returns the last column's bit on the forward
    strand; the reverse strand's is the next."""
    cdef int width = columns.shape[0], column, symbol
    for symbol in range(SYMBOLS):
        misfits[symbol] = 0
        for column in range(width):
            if columns[column] != ANY and not columns[column] >> symbol & 1:
                misfits[symbol] |= <uint64_t> 1 << 2 * column
            if columns[column] != ANY and (symbol == 4 or not columns[column] >> (3 - symbol) & 1):
                misfits[symbol] |= <uint64_t> 2 << 2 * (width - 1 - column)
    return <uint64_t> 1 << 2 * (width - 1)


cdef inline int letter_at(
    const uint8_t* codes, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t last, int width, int column, int strand
) noexcept nogil:
    """The letter in a column of the window that ends at `last`, read along the strand."""
    cdef Py_ssize_t position = last - column if strand else last - width + 1 + column
    if not first <= position < stop or codes[position] > 3:
        return 4
    return 3 - codes[position] if strand else codes[position]
