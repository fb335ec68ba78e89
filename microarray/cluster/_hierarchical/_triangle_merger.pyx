"""Merging over stored distances. A merge is recorded as a row of each of its two clusters, and a height.

Each row's key is a lower bound on its distance to the rows above it, and is made exact only when it is among
the least (Müllner 2011). Where heights never fall, mutual nearest neighbours may merge out of turn. So a round
makes many merges, and visits each row once for all of them: a walk down a column misses the cache at every cell.
"""

import numpy as np

cimport cython
from cython.parallel cimport prange
from libc.math cimport INFINITY, NAN

from microarray.cluster._hierarchical._tournament cimport change_key, start_tournament
from microarray.native.memory cimport prefetch
from microarray.native.vectors cimport LANES, if_less, lane, splat, vec

cdef enum:  # these change the time, never the tree
    MAX_CANDIDATES = 128  # rows that a round looks at
    ROWS_FOR_A_CANDIDATE = 24  # each is checked against the others, which must cost less than its merge
    ROWS_IN_A_TASK = 128
    CELLS_AHEAD = 32  # to prefetch
    THREADED_CELLS = 40_000  # a pass over fewer does not pay for waking the threads

cdef enum Rule:
    SINGLE, COMPLETE, AVERAGE, WEIGHTED, CENTROID, MEDIAN, WARD

RULES = {
    "single": SINGLE, "complete": COMPLETE, "average": AVERAGE, "weighted": WEIGHTED,
    "centroid": CENTROID, "median": MEDIAN, "ward": WARD,
}


cdef struct Merge:
    Py_ssize_t first, second  # the merged cluster takes the row of the first, which is the earlier
    double height, first_size, second_size, fraction  # the second cluster's weight in the mean
    double* second_line


cdef inline double joined(Rule rule, const Merge* merge, double first, double second, double size) noexcept nogil:
    """Lance and Williams: the distance to a cluster of `size` rows, from its distances to the two halves."""
    if rule == SINGLE:
        return min(first, second)
    if rule == COMPLETE:
        return max(first, second)
    if rule == WARD:
        first = (size + merge.first_size) * first + (size + merge.second_size) * second - size * merge.height
        return first / (size + merge.first_size + merge.second_size)
    first += merge.fraction * (second - first)
    return first - merge.fraction * (1 - merge.fraction) * merge.height if rule >= CENTROID else first


@cython.final
cdef class TriangleMerger:
    """Overwrites a lower triangle of distances, whose row i begins at `offsets[i]`. Emptied columns become NaN."""

    cdef readonly Py_ssize_t done
    cdef Rule rule
    cdef int threads
    cdef double[::1] triangle
    cdef double[:, ::1] merges
    cdef const Py_ssize_t[::1] offsets
    cdef object memory
    cdef Py_ssize_t count, live_count
    cdef double* keys
    cdef double* sizes
    cdef double* lowered  # a key that fell in this round, until the tournament hears of it
    cdef Py_ssize_t* winners
    cdef Py_ssize_t* nearest
    cdef Py_ssize_t* live  # the rows that hold a cluster, in order
    cdef Py_ssize_t* is_merging
    # The round: its merges by their first rows, and the rows whose keys must be found again
    cdef Merge batch[MAX_CANDIDATES]
    cdef Py_ssize_t stale[MAX_CANDIDATES]
    cdef Py_ssize_t batch_size, stale_count

    def __init__(self, triangle, offsets, linkage, merges, threads):
        self.triangle, self.offsets, self.rule, self.merges = triangle, offsets, RULES[linkage], merges
        self.count, self.live_count, self.threads = len(offsets), len(offsets), threads
        cdef double[:, ::1] numbers = np.empty((3, self.count))
        cdef Py_ssize_t[:, ::1] places = np.zeros((5, self.count), np.intp)
        self.memory = numbers, places
        self.keys, self.sizes, self.lowered = &numbers[0, 0], &numbers[1, 0], &numbers[2, 0]
        self.nearest, self.live, self.is_merging = &places[0, 0], &places[1, 0], &places[2, 0]
        self.winners = &places[3, 0]
        cdef Py_ssize_t row
        for row in range(self.count):
            self.keys[row], self.sizes[row], self.lowered[row], self.live[row] = -INFINITY, 1, INFINITY, row
        self.keys[0] = INFINITY
        start_tournament(self.keys, self.winners, self.count)

    cdef inline double* line(self, Py_ssize_t row) noexcept nogil:
        return &self.triangle[0] + self.offsets[row]

    cdef inline double between(self, Py_ssize_t row, Py_ssize_t other) noexcept nogil:
        return self.line(max(row, other))[min(row, other)]

    cdef inline void set_key(self, Py_ssize_t row, double key) noexcept nogil:
        change_key(self.keys, self.winners, self.count, row, key)

    cdef inline bint is_worth_threads(self, Py_ssize_t lines) noexcept nogil:
        """Even a team of one costs more to start than a whole round of a small table."""
        return self.threads > 1 and lines * self.live_count > THREADED_CELLS

    cdef void choose(self, Py_ssize_t most) noexcept nogil:
        """Look at the rows of least key, each of which is stale, merges, or must wait for a nearer pair."""
        cdef Py_ssize_t rows[MAX_CANDIDATES]
        cdef double keys[MAX_CANDIDATES]
        cdef Py_ssize_t row, other, earlier, place, seen = 0
        cdef bint is_mutual
        self.batch_size = self.stale_count = 0
        while seen < most and self.keys[self.winners[1]] < INFINITY:
            rows[seen] = row = self.winners[1]
            keys[seen], other = self.keys[row], self.nearest[row]
            self.set_key(row, INFINITY)
            if self.is_merging[row] or self.is_merging[other]:
                pass
            elif self.sizes[other] == 0 or self.line(row)[other] != keys[seen]:
                self.stale[self.stale_count] = row
                self.stale_count += 1
            else:
                is_mutual = True  # a nearer pair can lie only in a row of lower key
                for place in range(seen):
                    earlier = rows[place]
                    if earlier == other:
                        is_mutual &= keys[place] >= keys[seen]
                    elif earlier > other:
                        is_mutual &= min(self.line(earlier)[other], self.between(earlier, row)) >= keys[seen]
                if is_mutual:
                    self.add_merge(other, row, keys[seen])
            seen += 1
        for place in range(seen):
            self.set_key(rows[place], keys[place])

    cdef void add_merge(self, Py_ssize_t first, Py_ssize_t second, double height) noexcept nogil:
        cdef Merge merge = Merge(first, second, height, self.sizes[first], self.sizes[second], 0.5, self.line(second))
        cdef Py_ssize_t place = self.batch_size
        if self.rule in (AVERAGE, CENTROID):
            merge.fraction = merge.second_size / (merge.first_size + merge.second_size)
        while place > 0 and self.batch[place - 1].first > first:
            self.batch[place] = self.batch[place - 1]
            place -= 1
        self.batch[place], self.is_merging[first], self.is_merging[second] = merge, True, True
        self.merges[self.done, 0], self.merges[self.done, 1], self.merges[self.done, 2] = first, second, height
        self.batch_size += 1
        self.done += 1

    cdef void update_rows(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """The distances to the merged clusters, in a range of the live rows that are not merging themselves."""
        cdef Py_ssize_t place, row, later, step, ahead = 1 + CELLS_AHEAD // (2 * self.batch_size)
        cdef Rule rule = self.rule
        cdef const Merge* merge
        cdef double* line
        cdef double* later_line
        cdef double* second
        cdef double distance, key, size
        for place in range(start, stop):
            row, later = self.live[place], self.live[min(place + ahead, self.live_count - 1)]
            line, later_line, key, size = self.line(row), self.line(later), self.keys[row], self.sizes[row]
            for step in range(0 if self.is_merging[row] else self.batch_size):
                merge = &self.batch[step]
                if merge.first > row:
                    break
                prefetch(later_line + merge.first)
                prefetch(later_line + merge.second if merge.second < later else merge.second_line + later)
                second = line + merge.second if merge.second < row else merge.second_line + row
                line[merge.first] = distance = joined(rule, merge, line[merge.first], second[0], size)
                if merge.second < row:
                    second[0] = NAN
                if distance < key:
                    key = self.lowered[row] = distance
                    self.nearest[row] = merge.first

    cdef void update_merged(self, Py_ssize_t step) noexcept nogil:
        """The row of a merged cluster: first its distances to the other merged ones, then those to the rest."""
        cdef Merge own = self.batch[step]  # a copy, which no write to the line can change
        cdef const Merge* merge = &own
        cdef const Merge* other
        cdef double* line = self.line(merge.first)
        cdef const double* added = merge.second_line
        cdef Py_ssize_t place
        cdef double[2] halves
        cdef double[MAX_CANDIDATES] to_merged
        for place in range(step):
            other = &self.batch[place]
            halves[0] = joined(self.rule, merge, line[other.first], added[other.first], other.first_size)
            halves[1] = joined(
                self.rule, merge, self.between(merge.first, other.second), self.between(merge.second, other.second),
                other.second_size,
            )
            to_merged[place] = joined(self.rule, other, halves[0], halves[1], merge.first_size + merge.second_size)
        for place in range(merge.first):
            line[place] = joined(self.rule, merge, line[place], added[place], self.sizes[place])
        for place in range(step):
            line[self.batch[place].first] = to_merged[place]
            if self.batch[place].second < merge.first:
                line[self.batch[place].second] = NAN

    cdef void update(self, Py_ssize_t task) noexcept nogil:
        """The first tasks are the merged clusters. The others are ranges of rows, from the longest."""
        if task < self.batch_size:
            self.update_merged(task)
        else:
            task = self.live_count - (task - self.batch_size) * ROWS_IN_A_TASK
            self.update_rows(max(task - ROWS_IN_A_TASK, 0), task)

    cdef void merge_batch(self) noexcept nogil:
        cdef Py_ssize_t task, place, row, kept = 0, tasks = self.batch_size + 1 + self.live_count // ROWS_IN_A_TASK
        if self.is_worth_threads(self.batch_size):
            for task in prange(tasks, num_threads=self.threads, schedule="dynamic"):
                self.update(task)
        else:
            for task in range(tasks):
                self.update(task)
        for place in range(self.batch_size):
            row = self.batch[place].first
            self.sizes[row] += self.batch[place].second_size
            self.sizes[self.batch[place].second], self.is_merging[self.batch[place].second] = 0, False
            self.set_key(self.batch[place].second, INFINITY)
            self.stale[self.stale_count], self.is_merging[row] = row, False
            self.stale_count += 1
        for place in range(self.live_count):
            self.live[kept] = row = self.live[place]
            kept += self.sizes[row] > 0
            if self.lowered[row] < INFINITY:
                self.set_key(row, self.lowered[row])
                self.lowered[row] = INFINITY
        self.live_count = kept

    cdef double search(self, Py_ssize_t row) noexcept nogil:
        """The row's least distance. The last of a tie is its nearest, or every copy of a row would have the same."""
        cdef const double* line = self.line(row)
        cdef Py_ssize_t column, part, nearest = 0, length = row if self.sizes[row] > 0 else 0
        cdef double least = INFINITY
        cdef vec cells, lowest = splat(INFINITY), firsts = splat(0)
        for column in range(length - 1, length - length % LANES - 1, -1):
            if line[column] < least:
                least, nearest = line[column], column
        for part in range(length // LANES - 1, -1, -1):
            cells = (<const vec*> line)[part]
            firsts, lowest = if_less(cells, lowest, splat(part * LANES), firsts), if_less(cells, lowest, cells, lowest)
        for part in range(LANES):
            column = <Py_ssize_t> lane(firsts, part) + part
            if lane(lowest, part) < least or (lane(lowest, part) == least < INFINITY and column > nearest):
                least, nearest = lane(lowest, part), column
        self.nearest[row] = nearest
        return least

    cdef void search_stale(self) noexcept nogil:
        cdef double keys[MAX_CANDIDATES]
        cdef Py_ssize_t place
        if self.is_worth_threads(self.stale_count):
            for place in prange(self.stale_count, num_threads=self.threads, schedule="dynamic"):
                keys[place] = self.search(self.stale[place])
        else:
            for place in range(self.stale_count):
                keys[place] = self.search(self.stale[place])
        for place in range(self.stale_count):
            self.set_key(self.stale[place], keys[place])

    def advance(self, Py_ssize_t searches):
        """Merge until about so many clusters have been searched for."""
        cdef Py_ssize_t most
        with nogil:
            while searches > 0 and self.done < self.count - 1:
                most = min(MAX_CANDIDATES, 1 + self.live_count // ROWS_FOR_A_CANDIDATE, 16 + 4 * self.batch_size)
                self.choose(1 if self.rule in (CENTROID, MEDIAN) else most)
                if self.batch_size:
                    self.merge_batch()
                self.search_stale()
                searches -= self.stale_count
