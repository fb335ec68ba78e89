"""Motifs against a library, which is laid out as `comparison._Library` describes."""

cimport cython
from libc.math cimport sqrtf
from libc.stdint cimport INT32_MIN, int32_t, uint8_t, uint16_t
from libc.string cimport memset

from microarray.native.memory cimport zeros
from microarray.native.vectors cimport FLOAT_LANES, LANES, splat, vec

cdef enum:
    SCORE_LEVELS = 50  # that a column's score is rounded to; the ties that this makes are broken by the exact score
    MAX_SUMS = 4000  # wide motifs get fewer levels, which bounds the work
    ROOM = 64  # for the levels, with zeros after them
    OFFSET_BITS = 10
    BLOCK = 32 * FLOAT_LANES  # columns that are scored together
    TARGETS = 2 * FLOAT_LANES  # those that are aligned together
    STRIDE = 8  # vectors of sums kept in registers
    SHARED = 7  # levels that are a whole vector apart, and so read the same vectors


@cython.final
cdef class Search:
    """The scratch space of one thread, for motifs up to `widest` positions."""

    cdef const float[:, ::1] columns
    cdef const int32_t[:, ::1] groups
    cdef list owner
    cdef Py_ssize_t strands, known, width, levels, tail_size
    cdef const float* motif
    cdef uint8_t* scores  # by position of the motif, and column of the library
    cdef double* probabilities  # by position and score
    cdef int32_t* medians  # summed over the positions before each
    cdef int32_t* alignments  # each target's best total, with the offset in the low bits
    cdef int32_t* totals  # of each known motif, on its better strand
    cdef double* p_values
    cdef double* tails

    def __init__(self, const float[:, ::1] columns, const int32_t[:, ::1] groups, int strands, Py_ssize_t widest):
        self.columns, self.groups, self.strands, self.owner = columns, groups, strands, []
        self.known = sum([groups[group, 1] for group in range(groups.shape[0])])
        self.tail_size = 2 * ROOM + MAX_SUMS + STRIDE * LANES
        self.scores = <uint8_t*> zeros(self.owner, widest * columns.shape[1] + TARGETS, 1)
        self.probabilities = <double*> zeros(self.owner, widest * ROOM, sizeof(double))
        self.medians = <int32_t*> zeros(self.owner, widest + 1, sizeof(int32_t))
        self.alignments = <int32_t*> zeros(self.owner, strands * self.known + TARGETS, sizeof(int32_t))
        self.totals = <int32_t*> zeros(self.owner, self.known, sizeof(int32_t))
        self.p_values = <double*> zeros(self.owner, self.known, sizeof(double))
        self.tails = <double*> zeros(self.owner, 2 * self.tail_size, sizeof(double))

    def best_matches(self, const float[:, ::1] rows, const Py_ssize_t[::1] widths, double[:, :, ::1] best):
        """For motifs that lie end to end in `rows`, fill `best[motif, rank]`.

        That is the p-value on one strand, what rounding took from the score, the known motif, strand and offset.
        """
        cdef Py_ssize_t query, position
        self.motif = &rows[0, 0]
        with nogil:
            for query in range(widths.shape[0]):
                self.width = widths[query]
                self.levels = MAX_SUMS // min(self.width, self.groups[self.groups.shape[0] - 1, 0])
                self.levels = min(self.levels, <Py_ssize_t> SCORE_LEVELS)
                for position in range(self.width):
                    self.score_columns(position)
                    self.count_scores(position)
                self.align()
                self.find_p_values()
                self.rank(best[query])
                self.motif += self.width * rows.shape[1]

    cdef inline float score(self, float square) noexcept nogil:
        """From the squared distance of two columns. Its whole part is the nearest level."""
        return self.levels - <float> 0.5 - (self.levels - 1) / sqrtf(2) * sqrtf(square)

    cdef void score_columns(self, Py_ssize_t position) noexcept nogil:
        """Score one column of the motif against each of the library."""
        cdef Py_ssize_t count = self.columns.shape[1], letters = self.columns.shape[0], block, size, letter, i
        cdef float squares[BLOCK]
        cdef float top = self.score(0), scale = top - self.score(1), a, c, g, t
        cdef const float* shares
        cdef uint8_t* row
        for block in range((count + BLOCK - 1) // BLOCK):
            size, row = min(<Py_ssize_t> BLOCK, count - block * BLOCK), self.scores + position * count + block * BLOCK
            memset(squares, 0, sizeof(squares))
            for letter in range(0, letters, 4):  # there are 4 or 20
                shares = &self.columns[letter, block * BLOCK]
                for i in range(size):
                    a = shares[i] - self.motif[position * letters + letter]
                    c = shares[i + count] - self.motif[position * letters + letter + 1]
                    g = shares[i + 2 * count] - self.motif[position * letters + letter + 2]
                    t = shares[i + 3 * count] - self.motif[position * letters + letter + 3]
                    squares[i] += a * a + c * c + g * g + t * t
            for i in range(size):
                row[i] = <int32_t> (top - scale * sqrtf(squares[i]))

    cdef void count_scores(self, Py_ssize_t position) noexcept nogil:
        """The probability of each score at a position, and their median. Counting pairs halves the work."""
        cdef Py_ssize_t count = self.columns.shape[1], half = count // 2, block, size, i, level, median = 0
        cdef const uint8_t* row = self.scores + position * count
        cdef uint16_t pairs[BLOCK]
        cdef int32_t pair_counts[SCORE_LEVELS * ROOM]
        cdef int32_t counts[ROOM]
        cdef int32_t total, below = 0
        memset(pair_counts, 0, sizeof(pair_counts))
        memset(counts, 0, sizeof(counts))
        for block in range((half + BLOCK - 1) // BLOCK):
            size = min(<Py_ssize_t> BLOCK, half - block * BLOCK)
            for i in range(size):
                pairs[i] = row[block * BLOCK + i] * ROOM + row[half + block * BLOCK + i]
            for i in range(size):
                pair_counts[pairs[i]] += 1
        for level in range(self.levels):
            for i in range(ROOM):
                counts[i] += pair_counts[level * ROOM + i]
        counts[row[count - 1]] += count % 2
        memset(self.probabilities + position * ROOM, 0, ROOM * sizeof(double))
        for level in range(self.levels):
            total = counts[level]
            for i in range(ROOM):
                total += pair_counts[level * ROOM + i]
            self.probabilities[position * ROOM + level] = <double> total / count
            below += total
            median += below < count - half
        self.medians[position + 1] = self.medians[position] + median

    cdef void align(self) noexcept nogil:
        """Each target's greatest sum of scores above their medians. A column that overhangs scores its median."""
        cdef Py_ssize_t group, target_width, count, block, offset, first, stop, position, i, width = self.width
        cdef int32_t sums[TARGETS]
        cdef int32_t best[TARGETS]
        cdef int32_t* alignments = self.alignments
        cdef int32_t* totals = self.totals
        cdef const uint8_t* scores = self.scores
        cdef const uint8_t* row
        for group in range(self.groups.shape[0]):
            target_width, count = self.groups[group, 0], self.strands * self.groups[group, 1]
            for block in range((count + TARGETS - 1) // TARGETS):  # the next group overwrites what lies past the end
                for i in range(TARGETS):
                    best[i] = INT32_MIN
                for offset in range(1 - width, target_width):
                    first, stop = max(0, -offset), min(width, target_width - offset)
                    for i in range(TARGETS):
                        sums[i] = self.medians[first] - self.medians[stop]
                    for position in range(first, stop):
                        row = scores + position * self.columns.shape[1] + (offset + position) * count + block * TARGETS
                        for i in range(TARGETS):
                            sums[i] += row[i]
                    for i in range(TARGETS):
                        best[i] = max(best[i], sums[i] * (1 << OFFSET_BITS) + <int32_t> (offset + width))
                for i in range(TARGETS):
                    alignments[block * TARGETS + i] = best[i]
            for i in range(self.groups[group, 1]):
                totals[i] = max(alignments[i], alignments[count - self.groups[group, 1] + i]) >> OFFSET_BITS
            alignments, totals = alignments + count, totals + self.groups[group, 1]
            scores += target_width * count

    cdef void find_p_values(self) noexcept nogil:
        """The probability that some offset reaches each known motif's total with random columns."""
        cdef Py_ssize_t widest = self.groups[self.groups.shape[0] - 1, 0], first, stop, size, shift, group, start, i, _
        # tails[i] is the probability of a sum of at least i, so the margin before it holds ones
        cdef double* tails = self.tails + ROOM
        cdef double* spare = tails + self.tail_size
        cdef double* p_values = self.p_values
        memset(p_values, 0, self.known * sizeof(double))
        for first in range(self.width):
            for i in range(-ROOM, 1):
                tails[i] = spare[i] = 1
            size = 1
            for stop in range(first + 1, min(self.width, first + widest) + 1):
                memset(tails + size, 0, (ROOM + STRIDE * LANES) * sizeof(double))
                size, shift = size + self.levels - 1, self.medians[stop] - self.medians[first]
                add_column(tails, size, self.probabilities + (stop - 1) * ROOM, self.levels, spare)
                tails, spare, start = spare, tails, 0
                for group in range(self.groups.shape[0]):
                    for _ in range(offsets_with_span(first, stop, self.width, self.groups[group, 0])):
                        for i in range(start, start + self.groups[group, 1]):
                            p_values[i] += (1 - p_values[i]) * tails[min(max(self.totals[i] + shift, 0), size)]
                    start += self.groups[group, 1]

    cdef void rank(self, double[:, ::1] best) noexcept nogil:
        """Keep the lowest p-values, in order. Rounding makes ties, which the unrounded scores break."""
        cdef Py_ssize_t group, count, i, target, offset, place, field, known = 0, column = 0, last = best.shape[0] - 1
        cdef double[5] match
        for place in range(last + 1):
            best[place, 0] = 2
        for group in range(self.groups.shape[0]):
            count = self.groups[group, 1]
            for i in range(count):
                if self.p_values[known + i] > best[last, 0]:
                    continue
                target = i if self.alignments[self.strands * known + i] >> OFFSET_BITS == self.totals[known + i] else (
                    i + count
                )
                offset = (self.alignments[self.strands * known + target] & ((1 << OFFSET_BITS) - 1)) - self.width
                match = [self.p_values[known + i], 0, known + i, target != i, offset]
                match[1] = self.rounded_off(group, column + target, offset)
                place = min(known + i, last + 1)
                while place and (match[0] < best[place - 1, 0] or (
                    match[0] == best[place - 1, 0] and match[1] > best[place - 1, 1]
                )):
                    place -= 1
                    for field in range(5 if place < last else 0):
                        best[place + 1, field] = best[place, field]
                for field in range(5 if place <= last else 0):
                    best[place, field] = match[field]
            known, column = known + count, column + self.groups[group, 0] * self.strands * count

    cdef double rounded_off(self, Py_ssize_t group, Py_ssize_t first_column, Py_ssize_t offset) noexcept nogil:
        """How much higher an alignment would score without rounding."""
        cdef Py_ssize_t letters = self.columns.shape[0], position, letter, column
        cdef double lost = 0
        cdef float square
        for position in range(max(0, -offset), min(self.width, self.groups[group, 0] - offset)):
            square, column = 0, first_column + (offset + position) * self.strands * self.groups[group, 1]
            for letter in range(letters):
                square += (self.columns[letter, column] - self.motif[position * letters + letter]) ** 2
            lost += self.score(square) - 0.5 - self.scores[position * self.columns.shape[1] + column]
        return lost


cdef void add_column(
    const double* tails, Py_ssize_t size, const double* probabilities, Py_ssize_t levels, double* out
) noexcept nogil:
    """The first `size` + 1 tails of a sum with one more column. It reads and writes into the margins."""
    cdef vec sums[STRIDE]
    cdef const vec* before
    cdef Py_ssize_t step, part, lane, level, i, j
    for step in range(size // (STRIDE * LANES) + 1):
        for i in range(STRIDE):
            sums[i] = splat(0)
        for part in range((levels + SHARED * LANES - 1) // (SHARED * LANES)):
            for lane in range(LANES):
                level = part * SHARED * LANES + lane
                before = <const vec*> (tails + step * STRIDE * LANES - level)
                for j in range(SHARED):
                    for i in range(STRIDE):
                        sums[i] += splat(probabilities[level + j * LANES]) * before[i - j]
        for i in range(STRIDE):
            (<vec*> out)[step * STRIDE + i] = sums[i]


cdef inline Py_ssize_t offsets_with_span(
    Py_ssize_t first, Py_ssize_t stop, Py_ssize_t width, Py_ssize_t target_width
) noexcept nogil:
    """At how many offsets just the columns first:stop of the motif overlap a target."""
    cdef Py_ssize_t spare = target_width - (stop - first)
    if first == 0 and stop == width:
        return max(spare + 1, 0)
    return spare >= 0 if first == 0 or stop == width else spare == 0
