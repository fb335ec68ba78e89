"""Greedy k-means++: each seed is the best of several rows, drawn by their distance from the seeds so far."""

import numpy as np

from cython cimport final
from cython.parallel cimport prange
from libc.math cimport isnan
from libc.stdint cimport uint64_t

from microarray.native._nearest cimport Rows
from microarray.native.distances cimport pack_panel, padded, panel_products
from microarray.native.memory cimport zeros
from microarray.native.streams cimport Stream, new_stream, uniform
from microarray.native.vectors cimport FLOAT_LANES, if_lessf, lesserf, splatf, totalf, vecf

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
    cdef float[::1] panel, weights, half_squares

    def __init__(self, Rows rows, members, weights):
        self.rows, self.members, self.count = rows, members, len(members)
        self.width = 2 * rows.width if rows.missing_starts[rows.count] else rows.width
        self.chunk_count = (self.count + CHUNK - 1) // CHUNK
        self.panel = np.empty(padded(self.count) * self.width, np.float32)
        self.half_squares = np.zeros(padded(self.count), np.float32)
        self.weights = padded_weights = np.zeros(padded(self.count), np.float32)
        padded_weights[:self.count] = weights
        cdef double[:, ::1] points = np.empty((FLOAT_LANES, self.width))
        cdef Py_ssize_t strip
        with nogil:
            for strip in range(padded(self.count) // FLOAT_LANES):
                self.pack_strip(strip * FLOAT_LANES, &points[0, 0])

    cdef void pack_strip(self, Py_ssize_t first, double* points) noexcept nogil:
        cdef Py_ssize_t i, j, row, count = min(FLOAT_LANES, self.count - first)
        for i in range(count):
            row = self.members[first + i]
            self.half_squares[first + i] = self.rows.squares[row] / 2
            for j in range(self.rows.width):
                points[i * self.width + j] = self.rows.singles[row, j]
            for j in range(self.rows.width, self.width):
                points[i * self.width + j] = 0
            for j in range(self.rows.missing_starts[row], self.rows.missing_starts[row + 1]):
                points[i * self.width + self.rows.width + self.rows.missing_columns[j]] = 1
        pack_panel(points, count, self.width, &self.panel[first * self.width])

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
        for j in range(width):
            cells[j] = self.sample.rows.singles[row, j]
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
        panel_products(<const float**> candidates, trials, <const float*> &self.sample.panel[first * width], count,
                       width, <float*> chunk.halves)
        for trial in range(trials):
            own, cost = self.sample.rows.squares[self.drawn[trial]] / 2, zero
            for v in range(vectors):
                half = lesserf(half_squares[v] - halves[trial * vectors + v] + own, (<vecf*> nearest)[v])
                halves[trial * vectors + v] = half = if_lessf(half, zero, zero, half)
                cost += half * weights[v]
            chunk.costs[trial] = totalf(cost)
