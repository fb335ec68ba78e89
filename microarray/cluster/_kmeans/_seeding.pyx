"""Greedy k-means++: each seed is the best of several rows, drawn by their distance from the seeds so far."""

import numpy as np

from cython cimport final
from cython.parallel cimport prange
from libc.math cimport isnan
from libc.stdint cimport uint64_t
from libc.string cimport memset

from microarray.native._nearest cimport Rows
from microarray.native.distances cimport padded, panel_products
from microarray.native.memory cimport zeros
from microarray.native.row_vectors cimport maxf, minf, zero_vectors
from microarray.native.streams cimport Stream, new_stream, uniform
from microarray.native.vectors cimport FLOAT_LANES, splatf, totalf, vecf

from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt

cdef enum:
    TRIALS = 8  # candidates for each seed; scikit-learn tries 2 + ln k, which is 8 at k = 400
    CHUNK = 96  # sampled rows that a thread takes at a time: whole tiles, at any width of vector
    FAR = 1_000_000  # in scaled units


cdef struct Chunk:
    float halves[TRIALS * CHUNK]  # for each candidate, half of each row's squared distance to the seeds and it
    float costs[TRIALS]  # their weighted sums


@final
cdef class Sample:
    """Weighted rows, in a panel. If any value is missing, each row is followed by a flag for each column."""

    cdef Rows rows
    cdef const Py_ssize_t[::1] members
    cdef Py_ssize_t count, width, chunk_count
    cdef list memory
    cdef vecf* panel
    cdef float* weights
    cdef float* half_squares

    def __init__(self, Rows rows, const Py_ssize_t[::1] members, const double[::1] weights):
        self.rows, self.members, self.count, self.memory = rows, members, members.shape[0], []
        self.width = 2 * rows.width if rows.has_missing else rows.width
        self.chunk_count = (self.count + CHUNK - 1) // CHUNK
        cdef Py_ssize_t i, strips = padded(self.count) // FLOAT_LANES
        self.panel = <vecf*> zero_vectors(self.memory, strips * self.width + FLOAT_LANES)
        self.half_squares = <float*> zero_vectors(self.memory, strips)
        self.weights = <float*> zero_vectors(self.memory, strips)
        spare_memory = []
        cdef float* spare = <float*> zero_vectors(spare_memory, 0 if rows.singles else padded(rows.width))
        with nogil:
            for i in range(self.count):
                self.half_squares[i], self.weights[i] = rows.squares[members[i]] / 2, weights[i]
            for i in range(strips):
                self.pack(i * FLOAT_LANES, spare, self.panel + i * self.width)

    cdef void pack(self, Py_ssize_t first, float* spare, vecf* strip) noexcept nogil:
        cdef Py_ssize_t i, j, row, width = self.rows.width
        self.rows.pack(&self.members[first], self.count - first, spare, <float*> strip)
        if self.rows.has_missing:
            memset(strip + width, 0, width * sizeof(vecf))
            for i in range(min(FLOAT_LANES, self.count - first)):
                row = self.members[first + i]
                for j in range(self.rows.missing_starts[row], self.rows.missing_starts[row + 1]):
                    (<float*> &strip[width + self.rows.missing_columns[j]])[i] = 1

    def spread_seeds(self, Py_ssize_t k, uint64_t seed, uint64_t task, int threads):
        """k of the rows, with the column's mean in place of each missing value."""
        cdef Seeding seeding = Seeding.__new__(Seeding, self, seed, task)
        cdef Py_ssize_t i, first, step = max(1, PRODUCTS_AT_ONCE // (TRIALS * self.count * self.width))
        seeds = np.empty((k, self.rows.width))
        cdef double[:, ::1] cells = seeds
        for first in range((k + step - 1) // step):
            check_interrupt()
            with nogil:
                for i in range(first * step, min((first + 1) * step, k)):
                    self.copy_row(seeding.add_seed(i == 0, threads), &cells[i, 0])
        return seeds

    cdef void copy_row(self, Py_ssize_t row, double* cells) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.rows.width):
            cells[j] = self.rows.origin[j] if isnan(self.rows.values[row, j]) else self.rows.values[row, j]


@final
cdef class Seeding:
    """One run. Each chunk keeps its own sums, so neither they nor the draws depend on the threads."""

    cdef Sample sample
    cdef Stream stream
    cdef list memory
    cdef Chunk* chunks
    cdef float* candidates  # laid out like a row of the panel, with half of each cell's square for its flag
    cdef Py_ssize_t drawn[TRIALS]
    cdef Py_ssize_t best  # of the last candidates

    def __cinit__(self, Sample sample, uint64_t seed, uint64_t task):
        self.sample, self.stream = sample, new_stream(seed, task)
        self.memory = []
        self.chunks = <Chunk*> zeros(self.memory, sample.chunk_count, sizeof(Chunk))
        self.candidates = <float*> zeros(self.memory, TRIALS * sample.width, sizeof(float))
        cdef Py_ssize_t i
        for i in range(padded(sample.count)):
            self.chunks[i // CHUNK].halves[i % CHUNK] = FAR
            self.chunks[i // CHUNK].costs[0] += FAR * sample.weights[i]

    cdef Py_ssize_t add_seed(self, bint is_first, int threads) noexcept nogil:
        # The first seed is any row, not the most central of several.
        cdef Py_ssize_t trial, chunk, trials = 1 if is_first else TRIALS
        cdef double cost, least = self.cost_of(self.best)
        for trial in range(trials):
            self.set_candidate(trial, self.sample.members[self.draw(uniform(&self.stream) * least)])
        if threads == 1:  # even a team of one costs a system call
            for chunk in range(self.sample.chunk_count):
                self.try_candidates(chunk, trials)
        else:
            for chunk in prange(self.sample.chunk_count, num_threads=threads, schedule="static"):
                self.try_candidates(chunk, trials)
        for trial in range(trials):
            cost = self.cost_of(trial)
            if trial == 0 or cost < least:
                least, self.best = cost, trial
        return self.drawn[self.best]

    cdef double cost_of(self, Py_ssize_t trial) noexcept nogil:
        cdef double cost = 0
        cdef Py_ssize_t chunk
        for chunk in range(self.sample.chunk_count):
            cost += self.chunks[chunk].costs[trial]
        return cost

    cdef Py_ssize_t draw(self, double target) noexcept nogil:
        """The sampled row at which the running cost passes `target`."""
        cdef Py_ssize_t i = 0, chunk = 0
        while chunk < self.sample.chunk_count - 1 and target >= self.chunks[chunk].costs[self.best]:
            target -= self.chunks[chunk].costs[self.best]
            chunk += 1
        cdef Py_ssize_t first = chunk * CHUNK, count = min(CHUNK, self.sample.count - first)
        cdef const float* nearest = self.chunks[chunk].halves + self.best * padded(count)
        for i in range(count):
            target -= nearest[i] * self.sample.weights[first + i]
            if target < 0:
                break
        return first + i

    cdef void set_candidate(self, Py_ssize_t trial, Py_ssize_t row) noexcept nogil:
        cdef Py_ssize_t j, width = self.sample.rows.width
        cdef float* cells = self.candidates + trial * self.sample.width
        self.drawn[trial] = row
        self.sample.rows.copy_single(row, cells)
        for j in range(width, self.sample.width):
            cells[j] = cells[j - width] * cells[j - width] / 2

    cdef void try_candidates(self, Py_ssize_t number, Py_ssize_t trials) noexcept nogil:
        cdef Chunk* chunk = &self.chunks[number]
        cdef Py_ssize_t trial, v, first = number * CHUNK, count = min(CHUNK, self.sample.count - first)
        cdef Py_ssize_t width = self.sample.width, vectors = padded(count) // FLOAT_LANES
        cdef const vecf* weights = <const vecf*> &self.sample.weights[first]
        cdef const vecf* half_squares = <const vecf*> &self.sample.half_squares[first]
        cdef const float* candidates[TRIALS]
        cdef float nearest[CHUNK]
        cdef vecf* halves = <vecf*> chunk.halves
        cdef vecf half, cost, zero = splatf(0)
        cdef float own
        for v in range(vectors):
            (<vecf*> nearest)[v] = halves[self.best * vectors + v]
        for trial in range(trials):
            candidates[trial] = self.candidates + trial * width
        cdef const float* panel = <const float*> self.sample.panel + first * width
        panel_products(<const float**> candidates, trials, panel, count, width, <float*> chunk.halves)
        for trial in range(trials):
            own, cost = self.sample.rows.squares[self.drawn[trial]] / 2, zero
            for v in range(vectors):
                half = minf(half_squares[v] - halves[trial * vectors + v] + own, (<vecf*> nearest)[v])
                halves[trial * vectors + v] = half = maxf(half, zero)
                cost += half * weights[v]
            chunk.costs[trial] = totalf(cost)
