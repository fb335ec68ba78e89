"""The matches of a consensus, and of every consensus that differs from it in one column.

A column is a set of bases, with a bit for each: A is 1, C 2, G 4 and T 8. For each base, a *plane* has a bit for each
position of the promoters, so that one operation on the shifted planes tests a column in hundreds of windows.
"""

from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.string cimport memset

from microarray.native.vectors cimport LANES

cdef extern from * nogil:
    """typedef uint64_t ma_words __attribute__((vector_size(MA_VECTOR_BYTES), aligned(8), may_alias));"""
    ctypedef uint64_t words "ma_words"
    int lowest_bit "__builtin_ctzll"(uint64_t)

cpdef enum:
    MAX_WIDTH = 32  # with both flanks, each column has a bit in a word
    FLANK = 12  # columns tried on each side: Gal4's spacer of 11 is the longest of the well-known ones
    SPARE_WORDS = LANES + 1  # that are read beyond the last promoter
cdef enum:
    MAX_SITES = 3
    ANY = 15
    MASKED = 4

cdef struct Pattern:  # on one strand, without its free columns
    int size
    int shifts[MAX_WIDTH]
    const uint64_t* planes[MAX_WIDTH][2]  # of a column's two bases, or twice of its one

cdef struct Windows:  # a bit for each, by its start
    uint64_t exact[LANES]
    uint64_t near[LANES]  # with at most one mismatch


def count_sites(
    const uint64_t[:, ::1] planes, const Py_ssize_t[::1] offsets, const uint8_t[::1] columns,
    const uint8_t[::1] bin_at, uint8_t[:, :, ::1] sites,
):
    """Count the matches by bin, strand and promoter. `bin_at` is by a match's distance from its promoter's end."""
    cdef Pattern forward = on_strand(planes, columns, 0), reverse = on_strand(planes, columns, 1)
    cdef Windows ahead, behind
    cdef Py_ssize_t promoter, first, last, word, start
    cdef uint64_t found
    cdef uint8_t* count
    cdef int lane
    with nogil:
        for promoter in range(offsets.shape[0] - 1):
            first, last = offsets[promoter], offsets[promoter + 1] - 1 - columns.shape[0]
            for word in range(first // 64, last // 64 + 1):
                lane = (word - first // 64) % LANES
                if lane == 0:
                    match(&forward, word, &ahead)
                    match(&reverse, word, &behind)
                found = ahead.exact[lane] | behind.exact[lane]
                while found:
                    start = 64 * word + lowest_bit(found)
                    if first <= start <= last:  # a palindrome counts once, on the forward strand
                        count = &sites[bin_at[last - start], ~ahead.exact[lane] >> start % 64 & 1, promoter]
                        count[0] += count[0] < MAX_SITES
                    found &= found - 1


def tally_neighbors(
    const uint64_t[:, ::1] planes, const uint8_t[::1] codes, const Py_ssize_t[::1] offsets, const uint8_t[::1] columns,
    Py_ssize_t nearest, Py_ssize_t farthest, int strands, const float[::1] response, double[:, :, ::1] tallies,
):
    """For each column, flanks included, tally the letters that it holds in the windows that match all the others.

    They lie between two distances and on the `strands` (1, 2 or both). A promoter's numbers of A, C, G, T and masked
    letters, each up to 3, are the digits of its `kind`, lowest first. `tallies[0, column, kind]` counts such
    promoters, and `tallies[1, column, kind]` sums their response.
    """
    cdef Pattern patterns[2]
    cdef Windows windows
    cdef uint16_t kinds[MAX_WIDTH + 2 * FLANK]
    cdef Py_ssize_t promoter, first, stop, lowest, highest, word, start
    cdef int width = columns.shape[0], column, strand, lane, letter
    cdef uint64_t found, touched
    cdef const uint8_t* letters = &codes[0]
    patterns[0], patterns[1] = on_strand(planes, columns, 0), on_strand(planes, columns, 1)
    memset(kinds, 0, sizeof(kinds))
    with nogil:
        for promoter in range(offsets.shape[0] - 1):
            first, stop, touched = offsets[promoter], offsets[promoter + 1] - 1, 0
            lowest, highest = max(first, stop - farthest - width + 1), stop - nearest - width
            for strand in range(2):
                for word in range(lowest // 64, highest // 64 + 1 if strands >> strand & 1 else 0):
                    lane = (word - lowest // 64) % LANES
                    if lane == 0:
                        match(&patterns[strand], word, &windows)
                    found = windows.near[lane]
                    while found:
                        start = 64 * word + lowest_bit(found)
                        found &= found - 1
                        if not lowest <= start <= highest:
                            continue
                        if windows.exact[lane] >> start % 64 & 1:
                            for column in range(-FLANK, width + FLANK):
                                letter = letter_at(letters, first, stop, start, width, column, strand)
                                touched |= add_letter(kinds, FLANK + column, letter)
                            continue
                        for column in range(width):
                            letter = letter_at(letters, first, stop, start, width, column, strand)
                            if columns[column] != ANY and not columns[column] >> letter & 1:
                                touched |= add_letter(kinds, FLANK + column, letter)
                                break
            while touched:
                column = lowest_bit(touched)
                tallies[0, column, kinds[column]] += 1
                tallies[1, column, kinds[column]] += response[promoter]
                kinds[column], touched = 0, touched & (touched - 1)


cdef Pattern on_strand(const uint64_t[:, ::1] planes, const uint8_t[::1] columns, bint reverse) noexcept:
    cdef Pattern pattern
    cdef int column, side, base
    pattern.size = 0
    for column in range(columns.shape[0]):
        if columns[column] != ANY:
            pattern.shifts[pattern.size] = columns.shape[0] - 1 - column if reverse else column
            for side in range(2):
                base = lowest_bit(side * (columns[column] & (columns[column] - 1)) or columns[column])
                pattern.planes[pattern.size][side] = &planes[3 - base if reverse else base, 0]
            pattern.size += 1
    return pattern


cdef inline void match(const Pattern* pattern, Py_ssize_t word, Windows* windows) noexcept nogil:
    """Test the windows that start in `LANES` words."""
    cdef words exact = ~(either_base(pattern.planes[0], word) & 0), near = exact, fits
    cdef int column, shift
    for column in range(pattern.size):
        shift = pattern.shifts[column]
        fits = either_base(pattern.planes[column], word) >> shift
        fits |= either_base(pattern.planes[column], word + 1) << 1 << (63 - shift)
        near = near & fits | exact
        exact &= fits
    (<words*> windows.exact)[0] = exact
    (<words*> windows.near)[0] = near


cdef inline words either_base(const uint64_t* const* planes, Py_ssize_t word) noexcept nogil:
    return (<const words*> (planes[0] + word))[0] | (<const words*> (planes[1] + word))[0]


cdef inline uint64_t add_letter(uint16_t* kinds, int column, int letter) noexcept nogil:
    """Returns the column's bit."""
    kinds[column] += (kinds[column] >> 2 * letter & 3 != MAX_SITES) << 2 * letter
    return <uint64_t> 1 << column


cdef inline int letter_at(
    const uint8_t* codes, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t start, int width, int column, int strand
) noexcept nogil:
    """The letter in a column of a window, read along the strand."""
    cdef Py_ssize_t position = start + (width - 1 - column if strand else column)
    if not first <= position < stop or codes[position] >= MASKED:
        return MASKED
    return 3 - codes[position] if strand else codes[position]
