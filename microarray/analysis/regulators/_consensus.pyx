"""The matches of a consensus, and of every consensus that differs from it in one column.

A column is a set of bases, with a bit for each: A is 1, C 2, G 4 and T 8.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memset

cpdef enum:
    MAX_WIDTH = 31  # both strands' states share 64 bits
    FLANK = 12  # columns tried on each side: Gal4's spacer of 11 is the longest of the well-known ones
cdef enum:
    MAX_SITES = 3
    ANY = 15
    SYMBOLS = 5  # the bases, and a masked letter


def match(
    const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, const uint8_t[::1] columns, const uint8_t[::1] bin_at,
    Py_ssize_t nearest, Py_ssize_t farthest, int strands, const float[::1] response,
    const uint8_t[::1] options, uint8_t[:, :, :] sites, double[:, :, ::1] tallies, double[:, ::1] sums,
):
    """Count the matches in `sites`, by bin, strand and promoter; `bin_at` is by a match's distance from the end.

    Matches between the two distances and on the `strands` (1, 2 or both) also count for each column, flanks included, and
    each of the `options` that might stand there: `tallies` has the promoters with 1, 2 and 3 sites, and `sums` the
    response summed over the sites. The search is Wu and Manber's (1992), with at most one mismatch.
    """
    cdef int width = columns.shape[0], column, symbol, strand, found, site_bin, option, count
    cdef uint64_t fits[SYMBOLS]
    cdef uint64_t begin = 1 | <uint64_t> 1 << 32, finish = begin << (width - 1), exact, near, started
    cdef int letters[MAX_WIDTH + 2 * FLANK][SYMBOLS]
    cdef int* seen
    cdef bint is_within, is_repeat
    cdef uint64_t touched
    cdef Py_ssize_t promoter, first, stop, position
    for symbol in range(SYMBOLS):
        fits[symbol] = 0
        for column in range(width):
            if columns[column] == ANY or columns[column] >> symbol & 1:
                fits[symbol] |= <uint64_t> 1 << column
            if columns[column] == ANY or (symbol < 4 and columns[column] >> (3 - symbol) & 1):
                fits[symbol] |= <uint64_t> 1 << (32 + width - 1 - column)
    memset(letters, 0, sizeof(letters))
    with nogil:
        for promoter in range(offsets.shape[0] - 1):
            first, stop, exact, near, touched = offsets[promoter], offsets[promoter + 1] - 1, 0, 0, 0
            for position in range(first, stop):
                started = exact << 1 | begin
                exact = started & fits[codes[position]]
                near = (near << 1) & fits[codes[position]] | started
                is_within = <size_t> (stop - 1 - position - nearest) < <size_t> (farthest - nearest)
                if not (near if is_within else exact) & finish:
                    continue
                site_bin = bin_at[stop - 1 - position]
                for strand in range(2):
                    if not near >> (32 * strand + width - 1) & 1:
                        continue
                    found = exact >> (32 * strand + width - 1) & 1
                    is_repeat = strand and exact >> (width - 1) & 1  # a palindrome is one site, but has two flanks
                    if found and not is_repeat and sites[site_bin, strand, promoter] < MAX_SITES:
                        sites[site_bin, strand, promoter] += 1
                    if not (is_within and strands >> strand & 1):
                        continue
                    if found:
                        for column in range(-FLANK, width + FLANK):
                            symbol = letter_at(&codes[0], first, stop, position, width, column, strand)
                            letters[FLANK + column][symbol] += 1
                        touched = <uint64_t> -1
                    else:
                        for column in range(width):
                            symbol = letter_at(&codes[0], first, stop, position, width, column, strand)
                            if not fits[symbol] >> column & 1:
                                letters[FLANK + column][symbol] += 1
                                touched |= <uint64_t> 1 << (FLANK + column)
                                break
            for column in range(width + 2 * FLANK if touched else 0):
                if touched >> column & 1:
                    seen = letters[column]
                    for option in range(options.shape[0]):
                        count = seen[4] * (options[option] == ANY)
                        for symbol in range(4):
                            count += seen[symbol] * (options[option] >> symbol & 1)
                        count = min(count, MAX_SITES)
                        tallies[column, option, count] += 1
                        sums[column, option] += count * response[promoter]
                    memset(seen, 0, sizeof(letters[0]))


cdef inline int letter_at(
    const uint8_t* codes, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t last, int width, int column, int strand
) noexcept nogil:
    """The letter in a column of the window that ends at `last`, read along the strand."""
    cdef Py_ssize_t position = last - column if strand else last - width + 1 + column
    if not first <= position < stop or codes[position] > 3:
        return 4
    return 3 - codes[position] if strand else codes[position]
