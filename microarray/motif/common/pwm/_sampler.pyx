"""The site steps of the two Gibbs samplers."""

import numpy as np

cimport cython
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memset

from microarray.motif.windows cimport Windows
from microarray.native.streams cimport Stream, new_stream, uniform


@cython.final
cdef class Sampler:
    """The letter counts of a chain's sites, and its random stream."""

    cdef Windows windows
    cdef Stream stream
    cdef double[::1] counts, matrix
    cdef const double[::1] pseudocounts
    cdef double strength
    cdef Py_ssize_t aligned

    def __init__(self, Windows windows, pseudocounts, uint64_t seed):
        self.windows, self.pseudocounts, self.strength = windows, pseudocounts, pseudocounts.sum()
        self.counts, self.matrix = np.empty((2, windows.width * windows.letters))
        self.stream = new_stream(seed, 0)

    cdef void count(self, Py_ssize_t window, int change) noexcept nogil:
        self.windows.count(window, change, &self.counts[0])
        self.aligned += change * (window >= 0)

    cdef void recount(self, const Py_ssize_t[::1] sites) noexcept nogil:
        cdef Py_ssize_t site
        self.counts[:] = 0
        self.aligned = 0
        for site in range(sites.shape[0]):
            self.count(sites[site], 1)

    cdef void predict(self, const uint8_t* active) noexcept nogil:
        """Score by the counts so far. A column that is not active predicts the background's letters."""
        cdef int column, letter, letters = self.windows.letters
        cdef double used, scale
        for column in range(self.windows.width):
            used = active == NULL or active[column]
            scale = 1 / (used * self.aligned + self.strength)
            for letter in range(letters):
                self.matrix[column * letters + letter] = (
                    used * self.counts[column * letters + letter] + self.pseudocounts[letter]
                ) * scale
        self.windows.load(&self.matrix[0])

    cdef Py_ssize_t draw_one(self, Py_ssize_t sequence, double none) noexcept nogil:
        """A window of the sequence in proportion to its odds, or -1 in proportion to `none`."""
        cdef Py_ssize_t i, first = self.windows.bounds[sequence], stop = self.windows.bounds[sequence + 1]
        cdef double* odds = &self.windows.odds[0, 0]
        cdef double left = uniform(&self.stream) * (none + self.windows.score(first, stop, odds)) - none
        for i in range(stop - first if left >= 0 else 0):
            left -= odds[2 * i] + odds[2 * i + 1]
            if left < 0:
                return 2 * (first + i) + (left + odds[2 * i + 1] > 0)
        return -1

    def sweep_one(self, Py_ssize_t[::1] sites, int sweeps, double prior_with, double prior_without):
        """Redraw the one site of each sequence, in place. -1 is no site.

        Under ZOOPS, the prior is as if so many sequences had been seen with a site and without. For OOPS, both are 0.
        """
        cdef Py_ssize_t sequence
        cdef double none
        with nogil:
            self.recount(sites)
            for _ in range(sweeps):
                for sequence in range(self.windows.sequences):
                    self.count(sites[sequence], -1)
                    self.predict(NULL)
                    none = 0
                    if prior_without:
                        none = (self.windows.trials - 1 - self.aligned + prior_without) / (self.aligned + prior_with)
                    none *= self.windows.usable[sequence] * self.windows.strands
                    sites[sequence] = self.draw_one(sequence, none)
                    self.count(sites[sequence], 1)

    cdef void place(self, Py_ssize_t window, bint present, uint8_t* covered) noexcept nogil:
        self.count(window, 1 if present else -1)
        memset(covered + window // 2, present, self.windows.width)

    cdef void exclude(self, Py_ssize_t first, Py_ssize_t stop, const uint8_t* covered, Py_ssize_t end) noexcept nogil:
        """Zero the odds of the windows that would overlap a site."""
        cdef Py_ssize_t i, reach = min(stop + self.windows.width - 1, end), last = reach + self.windows.width
        if memchr(covered + first, True, reach - first):
            for i in range(reach - 1, first - 1, -1):
                if covered[i]:
                    last = i
                if i < stop and last - i < self.windows.width:
                    self.windows.odds[0, 2 * (i - first)] = self.windows.odds[0, 2 * (i - first) + 1] = 0

    cdef Py_ssize_t draw_any(self, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t* drawn) noexcept nogil:
        """Walk along the conditioned odds, taking sites by their posteriors. Returns how many were drawn."""
        cdef const double* posteriors = &self.windows.odds[0, 0]
        cdef double posterior, none_yet = 1, threshold = uniform(&self.stream)
        cdef Py_ssize_t i = 0, count = 0
        while i < stop - first:
            posterior = posteriors[2 * i] + posteriors[2 * i + 1]
            none_yet *= 1 - posterior
            if none_yet < threshold:  # one random number for each site, not for each window
                drawn[count] = 2 * (first + i) + (uniform(&self.stream) * posterior < posteriors[2 * i + 1])
                count, i, none_yet, threshold = count + 1, i + self.windows.width, 1, uniform(&self.stream)
            else:
                i += 1
        return count

    def sweep_any(
        self, const Py_ssize_t[::1] sites, const uint8_t[::1] active, uint8_t[::1] covered,
        const Py_ssize_t[::1] blocks, double prior_sites, double prior_starts
    ):
        """Redraw all the sites of each block of starts in turn, and return them, in order as `sites` must be.

        `covered` marks the letters in a site of any motif. The prior is as if `prior_sites` had been seen
        beside the current ones, in `prior_starts` starts in all.
        """
        drawn = np.empty(len(covered) // self.windows.width + 1, dtype=np.intp)
        cdef Py_ssize_t[::1] out = drawn
        cdef Py_ssize_t block, first, stop, site, new, old = 0, count = 0
        cdef double fraction
        with nogil:
            self.recount(sites)
            for block in range(blocks.shape[0] - 1):
                first, stop = blocks[block], blocks[block + 1]
                while old < sites.shape[0] and sites[old] < 2 * stop:
                    self.place(sites[old], False, &covered[0])
                    old += 1
                self.predict(&active[0])
                self.windows.score(first, stop, &self.windows.odds[0, 0])
                self.exclude(first, stop, &covered[0], covered.shape[0])
                fraction = min((self.aligned + prior_sites) / prior_starts, 0.5)
                self.windows.condition(stop - first, fraction / (1 - fraction) / self.windows.strands, 0)
                new = self.draw_any(first, stop, &out[count])
                for site in range(count, count + new):
                    self.place(out[site], True, &covered[0])
                count += new
        return drawn[:count].copy()
