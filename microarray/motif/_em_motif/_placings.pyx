"""The expectation step for two blocks with a variable spacer. A site's odds are one block's times the other's."""

import numpy as np


cimport cython
from libc.math cimport log
from libc.stdint cimport uint8_t
from libc.string cimport memset

from microarray.motif.windows cimport Windows, fold_tables, pair, pair_of, pair_sum, table_size

cdef enum:  # the rows of the scratch space, which have a pair of strands for each start in a sequence
    LEFT, RIGHT, NEAR, FAR, FAR_AMOUNTS, ROWS


cdef run_lengths(const uint8_t[::1] letters, int size):
    """For each position, the number of letters in a row from there on, up to 255."""
    cdef uint8_t[::1] runs = np.empty(letters.shape[0], np.uint8)
    cdef Py_ssize_t i, stop = letters.shape[0]
    with nogil:
        for i in range(letters.shape[0] - 1, -1, -1):
            if letters[i] >= size:
                stop = i
            runs[i] = min(stop - i, 255)
    return np.asarray(runs)


@cython.final
cdef class Placings:
    """Every start, strand and spacer of two blocks in a target.

    The *near* block of a site is the one at its start: the left block on the forward strand, and the right one on the
    reverse. The *far* block's odds are kept at the start that the site would have without a spacer, plus the spacer.
    """

    cdef readonly object rooms  # for each sequence, its starts and strands that have room for a site
    cdef Windows left, right
    cdef const uint8_t[::1] runs
    cdef const Py_ssize_t[::1] spacers
    cdef const double[::1] spacer_priors
    cdef double[:, ::1] scratch
    cdef Py_ssize_t width

    def __init__(self, target, int left_width, int right_width, spacers):
        """`spacers` must rise."""
        self.left, self.right = target.windows(left_width), target.windows(right_width)
        self.width = left_width + right_width
        self.runs = run_lengths(target.sequences.codes, self.left.letters)
        self.spacers = np.array(spacers, dtype=np.intp)
        self.rooms = target.windows(self.width + spacers[0]).room
        self.scratch = np.empty((ROWS, 2 * (self.left.longest + self.width + max(spacers))))

    cdef load(self, blocks):
        cdef const double[:, ::1] left = blocks.left, right = blocks.right
        self.left.load(&left[0, 0])
        self.right.load(&right[0, 0])
        self.spacer_priors = blocks.spacer_priors

    cdef inline pair* row(self, int name) noexcept nogil:
        return <pair*> &self.scratch[name, 0]

    cdef inline Py_ssize_t fitting_spacers(self, Py_ssize_t start) noexcept nogil:
        """How many of the spacers give a site from this start that holds only letters."""
        cdef Py_ssize_t count = self.spacers.shape[0]
        while count and self.width + self.spacers[count - 1] > self.runs[start]:
            count -= 1
        return count

    cdef Py_ssize_t score(self, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        """Fill NEAR and FAR for sites at these starts. Returns the number of windows that they reach over."""
        cdef Py_ssize_t i, span = self.width + self.spacers[self.spacers.shape[0] - 1]
        cdef Py_ssize_t reach = count + min(max(self.runs[first + count - 1] - 1, 0), span)
        cdef double* lefts = &self.scratch[LEFT, 0]
        cdef double* rights = &self.scratch[RIGHT, 0]
        self.left.score(first, first + reach, lefts)
        self.right.score(first, first + reach, rights)
        for i in range(count):
            self.row(NEAR)[i] = pair_of(lefts[2 * i], rights[2 * i + 1])
        for i in range(reach - self.width + 1):
            self.row(FAR)[i] = pair_of(rights[2 * (i + self.left.width)], lefts[2 * (i + self.right.width) + 1])
        return reach

    cdef double spread(self, Py_ssize_t first, Py_ssize_t count, Py_ssize_t reach, double* by_spacer) noexcept nogil:
        """Sum the odds of all sites: by window of each block in LEFT and RIGHT, by spacer, and in all."""
        cdef pair* near = self.row(NEAR)
        cdef pair* far = self.row(FAR)
        cdef pair* far_amounts = self.row(FAR_AMOUNTS)
        cdef double* lefts = &self.scratch[LEFT, 0]
        cdef double* rights = &self.scratch[RIGHT, 0]
        cdef const Py_ssize_t* spacers = &self.spacers[0]
        cdef const double* priors = &self.spacer_priors[0]
        cdef pair odds, own, block, total = pair_of(0, 0)
        cdef Py_ssize_t i, spacer
        memset(far_amounts, 0, reach * sizeof(pair))
        memset(lefts, 0, reach * sizeof(pair))
        memset(rights, 0, reach * sizeof(pair))
        for i in range(count):
            own, block = pair_of(0, 0), near[i]
            for spacer in range(self.fitting_spacers(first + i)):
                odds = block * far[i + spacers[spacer]] * priors[spacer]
                own += odds
                far_amounts[i + spacers[spacer]] += odds
                (<pair*> by_spacer)[spacer] += odds
            near[i] = own
            total += own
        for i in range(count):
            lefts[2 * i], rights[2 * i + 1] = self.scratch[NEAR, 2 * i], self.scratch[NEAR, 2 * i + 1]
        for i in range(reach - self.width + 1):
            rights[2 * (i + self.left.width)] = self.scratch[FAR_AMOUNTS, 2 * i]
            lefts[2 * (i + self.right.width) + 1] = self.scratch[FAR_AMOUNTS, 2 * i + 1]
        return pair_sum(total)

    def expect(self, blocks, double fraction):
        """The log likelihood ratio; the expected letters of both blocks, and spacers; each sequence's mean odds."""
        cdef int letters = self.left.letters, split = self.left.width
        counts, spacer_counts = np.empty((self.width, letters)), np.zeros(len(self.spacers))
        means = np.ones(len(self.rooms))
        cdef double[:, ::1] counts_out = counts
        cdef double[::1] spacers_out = spacer_counts, means_out = means, by_spacer = np.empty(2 * len(self.spacers))
        cdef double[::1] left_words = np.zeros(table_size(split, letters))
        cdef double[::1] right_words = np.zeros(table_size(self.right.width, letters))
        cdef const Py_ssize_t[::1] rooms = self.rooms
        cdef Py_ssize_t sequence, first, count, reach, spacer
        cdef double total, likelihood, scale, log_likelihood = 0
        self.load(blocks)
        with nogil:
            for sequence in range(rooms.shape[0]):
                if not rooms[sequence]:
                    continue
                first = self.left.bounds[sequence]
                count = self.left.bounds[sequence + 1] - first
                reach = self.score(first, count)
                by_spacer[:] = 0
                total = self.spread(first, count, reach, &by_spacer[0])
                likelihood = 1 - fraction + fraction * total / rooms[sequence] + 1e-300
                scale = fraction / rooms[sequence] / likelihood
                log_likelihood += log(likelihood)
                means_out[sequence] = total / rooms[sequence]
                for spacer in range(spacers_out.shape[0]):
                    spacers_out[spacer] += scale * (by_spacer[2 * spacer] + by_spacer[2 * spacer + 1])
                self.left.add(&self.scratch[LEFT, 0], scale, first, first + reach, &left_words[0])
                self.right.add(&self.scratch[RIGHT, 0], scale, first, first + reach, &right_words[0])
            fold_tables(&left_words[0], split, letters, &counts_out[0, 0])
            fold_tables(&right_words[0], self.right.width, letters, &counts_out[split, 0])
        return log_likelihood, counts, spacer_counts, means

    def best(self, blocks):
        """The best site of each sequence, and its spacer; 0 for a sequence without room."""
        found = np.zeros((2, len(self.rooms)), dtype=np.intp)
        cdef Py_ssize_t[:, ::1] out = found
        cdef Py_ssize_t sequence, first, count, i, spacer
        cdef double odds, most
        self.load(blocks)
        with nogil:
            for sequence in range(out.shape[1]):
                first, most = self.left.bounds[sequence], 0
                count = self.left.bounds[sequence + 1] - first
                self.score(first, count)
                for i in range(2 * count):
                    for spacer in range(self.fitting_spacers(first + i // 2)):
                        odds = self.scratch[NEAR, i] * self.scratch[FAR, i + 2 * self.spacers[spacer]]
                        odds *= self.spacer_priors[spacer]
                        if odds > most:
                            most, out[0, sequence], out[1, sequence] = odds, 2 * first + i, self.spacers[spacer]
        return found[0], found[1]
