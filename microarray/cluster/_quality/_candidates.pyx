"""Growing Heyer's candidate clusters over the close pairs.

Seeds that lie near each other have much the same neighbours. They are grown as a batch, over a small square table
of the distances among those neighbours, where a step of growth is one sweep along a line. A candidate whose
members come to be those that another once had would go on as that one did, so it is not grown further.
"""

import numpy as np

from microarray.core.limits import require_memory
from microarray.native.aligned import aligned_zeros
from microarray.native.threads import check_interrupt

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from microarray.cluster._quality._growth cimport (
    BLOCK, FAR, Growth, count_close, first_row_at, minimum, sweep, take, would_raise
)
from microarray.native.streams cimport new_stream
from microarray.native.vectors cimport FLOAT_LANES

cdef extern from * nogil:
    enum: __ATOMIC_ACQUIRE, __ATOMIC_RELEASE
    int32_t __atomic_load_n(int32_t*, int order)
    void __atomic_store_n(int32_t*, int32_t, int order)
    bint __sync_bool_compare_and_swap(int32_t*, int32_t old, int32_t new)

cdef enum:  # these change the time and the memory, never the result
    STEPS_BETWEEN_CHECKS = 16  # of how many rows are left, and of whether another candidate had the same members
    LINES_AT_ONCE = 8  # in a sweep; it divides the number above
    SEEDS_AT_ONCE = 16  # for each thread; they cannot follow each other
    SAMPLED_LINES = 32  # that tell how central each place is
    SPARE_PLACES = 256  # that a batch may add to the table, beyond half as many again as its first seed needs
    CELLS_FOR_THREADS = 6000 * FLOAT_LANES  # swept
    CELLS_AT_ONCE = 1 << 30  # swept between checks for Ctrl-C

cdef enum LineState:
    EMPTY, FILLING, FILLED


@cython.final
cdef class Candidates:
    """The candidate of each seed, from lists of the close `pairs` of rows, which are used up."""

    cdef Py_ssize_t rows, min_size
    cdef int threads
    # Row r's neighbours lie from `starts[r]`, each below its distance's 32 bits, and its members from `starts[r] + r`.
    cdef const Py_ssize_t[::1] starts
    cdef Py_ssize_t[::1] ends
    cdef int64_t[::1] neighbors
    cdef int32_t[::1] members, member_counts, diameters, degrees
    cdef int32_t[::1] bounds  # the size of a finished candidate, and the most that any other could reach
    cdef uint8_t[::1] is_finished, is_taken
    cdef Py_ssize_t largest, largest_size  # the first of the largest finished candidates
    # The batch's table has `side` places, of which `used` hold a row. A line is filled when it is first needed.
    cdef Py_ssize_t side, used
    cdef int32_t[::1] table, line_states, row_in_place, place_of_row, batch
    cdef int32_t[:, :, ::1] scratch
    # A hash table of the sets that the batch's candidates passed through. A set's code is the sum of its rows'.
    cdef uint64_t batches
    cdef uint64_t[::1] trail_codes
    cdef int32_t[::1] trail_seeds

    def __init__(self, is_seed, list pairs, Py_ssize_t min_size, int threads):
        self.rows, self.min_size, self.threads = len(is_seed), min_size, threads
        self.member_counts, self.diameters, self.degrees, self.batch = np.zeros((4, self.rows), np.int32)
        self.is_finished, self.is_taken = np.zeros((2, self.rows), np.uint8)
        self.list_neighbors(pairs)
        self.bounds = (np.add(self.degrees, 1) * is_seed).astype(np.int32)
        self.members = np.empty(self.starts[self.rows] + self.rows, np.int32)
        places = (self.max_places(np.max(self.degrees)) // BLOCK + 1) * BLOCK
        require_memory(6 * places**2, f"a row with {np.max(self.degrees):,} neighbours", "lower --diameter")
        self.table = aligned_zeros(places**2, dtype=np.int32)
        self.line_states, self.row_in_place = aligned_zeros(2, places, dtype=np.int32)
        self.trail_codes, self.trail_seeds = np.zeros(8 * self.rows, np.uint64), np.zeros(8 * self.rows, np.int32)
        self.place_of_row = np.full(self.rows, -1, np.int32)
        self.scratch = aligned_zeros(threads, 2, places, dtype=np.int32)

    cdef list_neighbors(self, list pairs):
        cdef const int32_t[:, ::1] part
        cdef Py_ssize_t i, side
        for part in pairs:
            PyErr_CheckSignals()
            for i in range(part.shape[0]):
                self.degrees[part[i, 0]] += 1
                self.degrees[part[i, 1]] += 1
        self.starts = np.append(0, np.cumsum(self.degrees))
        self.neighbors = np.empty(self.starts[self.rows] + 1, np.int64)
        self.ends = np.array(self.starts)
        while pairs:
            PyErr_CheckSignals()
            part = pairs.pop()
            for i in range(part.shape[0]):
                for side in range(2):
                    self.neighbors[self.ends[part[i, side]]] = <int64_t> part[i, 2] << 32 | part[i, 1 - side]
                    self.ends[part[i, side]] += 1

    cdef inline int32_t* members_of(self, Py_ssize_t seed) noexcept nogil:
        return &self.members[self.starts[seed] + seed]

    cdef inline uint64_t code_of(self, int32_t row) noexcept nogil:
        """New in each batch, so that earlier trails are lost."""
        return new_stream(self.batches, row).state

    cdef inline Py_ssize_t max_places(self, Py_ssize_t degree) noexcept nogil:
        return min(degree + degree // 2 + SPARE_PLACES, self.rows)

    cdef inline Py_ssize_t size_to_win(self, Py_ssize_t seed) noexcept nogil:
        return max(self.min_size, self.largest_size + (seed > self.largest))

    cdef inline bint is_contender(self, Py_ssize_t seed) noexcept nogil:
        return not self.is_finished[seed] and self.bounds[seed] >= self.size_to_win(seed)

    cdef inline void give_place(self, int32_t row) noexcept nogil:
        if self.place_of_row[row] < 0 and not self.is_taken[row]:
            self.place_of_row[row], self.row_in_place[self.used], self.line_states[self.used] = self.used, row, EMPTY
            self.used += 1

    cdef bint give_places(self, int32_t seed, Py_ssize_t most) noexcept nogil:
        """To a seed and its neighbours, unless the table would then have more than `most`."""
        cdef Py_ssize_t i, needed = self.used
        cdef int32_t row
        for i in range(self.starts[seed], self.ends[seed]):
            row = <int32_t> self.neighbors[i]
            needed += (self.place_of_row[row] < 0) & (not self.is_taken[row])
        if self.used < needed <= most:
            for i in range(self.starts[seed], self.ends[seed]):
                self.give_place(<int32_t> self.neighbors[i])
        return needed <= most

    cdef Py_ssize_t gather_batch(self, int32_t leader) except -1:
        """The leader and the contenders nearest to it; returns their number."""
        cdef Py_ssize_t place, count = 0
        for place in range(self.used):
            self.place_of_row[self.row_in_place[place]] = -1
        np.asarray(self.neighbors[self.starts[leader] : self.ends[leader]]).sort()
        self.used, self.batches = 0, self.batches + 1
        self.give_place(leader)
        self.give_places(leader, self.rows)
        for place in range(self.used):
            if self.is_contender(self.row_in_place[place]):
                PyErr_CheckSignals()
                self.batch[count] = self.row_in_place[place]
                count += self.give_places(self.batch[count], self.max_places(self.degrees[leader]))
        self.side = (self.used + BLOCK - 1) // BLOCK * BLOCK
        if count > 2 * SAMPLED_LINES:
            self.order_places()
        return count

    cdef order_places(self):
        """The most central rows first. They join most candidates early, and sweeps then skip their blocks."""
        cdef Py_ssize_t place, line
        cdef const int32_t* distances
        cdef double[::1] sums = np.zeros(self.used)
        for line in range(SAMPLED_LINES):
            distances = self.line_of(self.row_in_place[line * self.used // SAMPLED_LINES])
            for place in range(self.used):
                sums[place] += min(distances[place], FAR // 2)  # which is the diameter
        cdef const int32_t[::1] rows = np.take(self.row_in_place, np.argsort(sums))
        self.used = 0
        for place in range(rows.shape[0]):
            self.place_of_row[rows[place]] = -1
            self.give_place(rows[place])

    cdef const int32_t* line_of(self, int32_t row) noexcept nogil:
        """The row's distances to all the places. One thread fills the line, while any other that needs it waits."""
        cdef const int32_t* places = &self.place_of_row[0]
        cdef const int64_t* neighbors = &self.neighbors[0]
        cdef Py_ssize_t i, place, own = places[row]
        cdef int32_t* line = &self.table[own * self.side]
        cdef int32_t* state = &self.line_states[own]
        while __atomic_load_n(state, __ATOMIC_ACQUIRE) != FILLED:
            if __sync_bool_compare_and_swap(state, EMPTY, FILLING):
                for i in range(self.side):
                    line[i] = FAR
                for i in range(self.starts[row], self.ends[row]):
                    place = places[<int32_t> neighbors[i]]
                    line[place if place >= 0 else own] = neighbors[i] >> 32  # spares a branch
                line[own] = FAR
                __atomic_store_n(state, FILLED, __ATOMIC_RELEASE)
        return line

    cdef void leave_trail(self, int32_t seed) noexcept nogil:
        cdef uint64_t code = 0, slots = self.trail_codes.shape[0]
        cdef Py_ssize_t size
        for size in range(1, self.member_counts[seed] + 1):
            code += self.code_of(self.members_of(seed)[size - 1])
            if size % STEPS_BETWEEN_CHECKS == 2:
                self.trail_codes[code % slots], self.trail_seeds[code % slots] = code, seed

    cdef bint follow_trail(self, int32_t seed, uint64_t code, Py_ssize_t size, Py_ssize_t needed_size) noexcept nogil:
        """Take over the outcome of a candidate that had the same `size` members, if there is one that settles it."""
        cdef Py_ssize_t i, slot = code % <uint64_t> self.trail_codes.shape[0], other = self.trail_seeds[slot]
        if self.trail_codes[slot] != code or not (self.is_finished[other] or self.bounds[other] < needed_size):
            return False
        for i in range(size, self.member_counts[other]):
            self.members_of(seed)[i] = self.members_of(other)[i]
        self.member_counts[seed], self.bounds[seed] = self.member_counts[other], self.bounds[other]
        self.diameters[seed], self.is_finished[seed] = self.diameters[other], self.is_finished[other]
        return True

    cdef void grow(self, int32_t seed, int thread) noexcept nogil:
        """Add the row that widens the candidate least, until no row is within the diameter of all the members.

        A candidate that cannot become the largest is left unfinished, but only once, or it would be regrown often.
        A new member seldom raises the least reach, and until one does, its line can wait to be swept with others.
        """
        cdef Growth growth = Growth(&self.scratch[thread, 0, 0], &self.scratch[thread, 1, 0], self.side // BLOCK)
        cdef int32_t* members = self.members_of(seed)
        cdef Py_ssize_t place, size = 0, left = 0
        cdef Py_ssize_t needed_size = 0 if self.member_counts[seed] else self.size_to_win(seed)
        cdef int32_t nearest = seed, reach = 0, diameter
        cdef const int32_t* lines[LINES_AT_ONCE]
        cdef int waiting = 0
        cdef uint64_t code = 0
        for place in range(self.side):
            growth.reaches[place] = 0 if place < self.used else FAR
        for place in range(growth.blocks):
            growth.floors[place] = 0
        while True:
            members[size], diameter = nearest, reach
            size, code = size + 1, code + self.code_of(nearest)
            lines[waiting] = self.line_of(nearest)
            waiting += 1
            if size > LINES_AT_ONCE and size % LINES_AT_ONCE != 2:
                take(growth, self.place_of_row[nearest])
                reach = minimum(growth.floors, growth.blocks)
                if reach != FAR:
                    nearest = first_row_at(growth, reach, &self.row_in_place[0])
                    if not would_raise(lines, waiting, self.place_of_row[nearest], reach):
                        continue
            sweep(growth, lines, waiting)
            waiting = 0
            reach = minimum(growth.floors, growth.blocks)
            if reach == FAR or size % STEPS_BETWEEN_CHECKS == 2:
                left = count_close(growth)
                if left == 0 or size + left < needed_size:
                    break
                if self.follow_trail(seed, code, size, needed_size):
                    return
            nearest = first_row_at(growth, reach, &self.row_in_place[0])
        self.member_counts[seed], self.bounds[seed], self.diameters[seed] = size, size + left, diameter
        self.is_finished[seed] = left == 0

    cdef grow_batch(self, Py_ssize_t count):
        """Grow few candidates at first, since one that is finished may rule out the rest."""
        cdef Py_ssize_t i, start = 0, stop = 1, cells = self.side * (self.degrees[self.batch[0]] + 1)
        cdef Py_ssize_t each
        cdef int threads
        while start < count:
            PyErr_CheckSignals()
            check_interrupt()
            threads = self.threads if (stop - start) * cells > CELLS_FOR_THREADS else 1
            for i in prange(start, stop, nogil=True, num_threads=threads, schedule="dynamic"):
                if self.is_contender(self.batch[i]):
                    self.grow(self.batch[i], threadid())
            for i in range(start, stop):
                self.update_largest(self.batch[i])
                self.leave_trail(self.batch[i])
            each = min(4 * stop, SEEDS_AT_ONCE, 1 + CELLS_AT_ONCE // cells)
            start, stop = stop, min(count, stop + self.threads * each)

    cdef inline void update_largest(self, Py_ssize_t seed) noexcept nogil:
        if self.is_finished[seed] and self.bounds[seed] >= self.size_to_win(seed):
            self.largest, self.largest_size = seed, self.bounds[seed]

    def highest_bound(self):
        """The first seed whose candidate is, or could be, the largest. None if none can reach the minimum size."""
        cdef Py_ssize_t seed = int(np.argmax(self.bounds))
        return seed if self.bounds[seed] >= self.min_size else None

    def is_grown(self, Py_ssize_t seed):
        """Whether the seed's candidate can take no more rows."""
        return bool(self.is_finished[seed])

    def grow_near(self, int32_t seed):
        """Grow this seed's candidate, and those of the seeds near it that could also be the largest."""
        self.grow_batch(self.gather_batch(seed))

    def candidate(self, Py_ssize_t seed):
        """The rows of a grown candidate as they joined, and its diameter."""
        rows = self.members[self.starts[seed] + seed :][: self.member_counts[seed]]
        return np.array(rows, np.intp), self.diameters[seed]

    def remove(self, const Py_ssize_t[::1] rows):
        """Take rows out of the search. Candidates that lose a member must be grown again."""
        cdef int32_t[::1] earlier_degrees = self.degrees.copy()
        cdef Py_ssize_t i, j
        for i in range(rows.shape[0]):
            PyErr_CheckSignals()
            self.is_taken[rows[i]], self.bounds[rows[i]] = True, 0
            for j in range(self.starts[rows[i]], self.ends[rows[i]]):
                self.degrees[<int32_t> self.neighbors[j]] -= 1
        for i in range(self.rows):
            if not self.is_taken[i] and 4 * self.degrees[i] < 3 * (self.ends[i] - self.starts[i]):
                self.forget_taken(i)
            if self.degrees[i] < earlier_degrees[i] and self.bounds[i] > 0:
                if self.lost_member(i):
                    self.member_counts[i], self.is_finished[i], self.bounds[i] = 0, False, FAR
                self.bounds[i] = min(self.bounds[i], self.degrees[i] + 1)
        self.largest = self.largest_size = 0
        for i in range(self.rows):
            self.update_largest(i)

    cdef void forget_taken(self, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t i, kept = self.starts[row]
        for i in range(self.starts[row], self.ends[row]):
            self.neighbors[kept] = self.neighbors[i]
            kept += not self.is_taken[<int32_t> self.neighbors[i]]
        self.ends[row] = kept

    cdef bint lost_member(self, Py_ssize_t seed) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.member_counts[seed]):
            if self.is_taken[self.members_of(seed)[i]]:
                return True
        return False
