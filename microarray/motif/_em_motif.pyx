"""The expectation and maximisation steps of motif EM."""

import numpy as np

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport fabs, log, log1p
from libc.string cimport memset

from microarray.motif.windows cimport Windows, fold_tables, pair, pair_sum, table_size

cdef enum:  # in the order of `fitting.MODELS`
    ONE, ZERO_OR_ONE, ANY

cdef struct Sums:
    double log_likelihood
    double sites


@cython.final
cdef class Expectation:
    """A motif being fitted. `share` is the prior chance of a site: in a sequence, or under ANY at a start.

    After a step, `counts`, `sites` and `log_likelihood` are those expected under `matrix` and `share`.
    """

    cdef readonly double share, sites, log_likelihood, trials
    cdef readonly object matrix, counts
    cdef Windows windows
    cdef int model
    cdef double[:, ::1] _matrix, _counts
    # By part of the text. Parts are added in order, so that the threads make no difference.
    cdef double[:, ::1] word_counts, sums

    def __init__(self, Windows windows, matrix, int model, double sites):
        """Start from a matrix of probabilities, and the number of sites to expect."""
        room = windows.room
        self.windows, self.model = windows, model
        self.trials = room.sum() / windows.strands if model == ANY else np.count_nonzero(room)
        self._matrix = self.matrix = np.array(matrix, order="C").reshape(windows.width, windows.letters)
        self._counts = self.counts = np.zeros_like(self.matrix)
        self.word_counts = np.empty((len(windows.parts) - 1, table_size(windows.width, windows.letters)))
        self.sums = np.empty((len(windows.parts) - 1, 2))
        self.sites = sites
        self.update_share()

    cdef void update_share(self) noexcept nogil:
        cdef double most = 0.5 / self.windows.width if self.model == ANY else 1
        self.share = 1 if self.model == ONE else min((self.sites + 0.5) / (self.trials + 1), most)

    cdef double weigh_one(self, Py_ssize_t sequence, int thread, Sums* sums) noexcept nogil:
        """Score a sequence that has at most one site. Returns the factor that turns its odds into posteriors."""
        cdef Py_ssize_t first = self.windows.bounds[sequence], stop = self.windows.bounds[sequence + 1]
        cdef double total = self.windows.score(first, stop, &self.windows.odds[thread, 0])
        cdef double prior = self.share / (self.windows.usable[sequence] * self.windows.strands)
        cdef double likelihood = 1 - self.share + prior * total + 1e-300
        sums.log_likelihood += log(likelihood)
        sums.sites += prior * total / likelihood
        return prior / likelihood

    cdef double weigh_any(self, Py_ssize_t sequence, int thread, Sums* sums) noexcept nogil:
        """The same for any number of sites, by the forward-backward algorithm."""
        cdef Py_ssize_t i, first = self.windows.bounds[sequence], count = self.windows.bounds[sequence + 1] - first
        cdef Py_ssize_t width = self.windows.width
        cdef pair* chances = <pair*> &self.windows.odds[thread, 0]
        cdef double* ended = &self.windows.ahead[thread, 0]  # the chance that a site ends just before each start
        cdef double site, free = 1, sites = 0, prior_odds = self.share / (1 - self.share) / self.windows.strands
        self.windows.score(first, first + count, <double*> chances)
        sums.log_likelihood += self.windows.condition(count, prior_odds, thread)
        sums.log_likelihood += self.windows.usable[sequence] * log1p(-self.share)
        memset(ended, 0, width * sizeof(double))
        for i in range(count):
            free += ended[i]
            site = pair_sum(chances[i])
            chances[i] *= free
            ended[i + width] = site * free
            sites += site * free
            free *= 1 - site
        sums.sites += sites
        return 1

    cdef double weigh(self, Py_ssize_t sequence, int thread, Sums* sums) noexcept nogil:
        return self.weigh_any(sequence, thread, sums) if self.model == ANY else self.weigh_one(sequence, thread, sums)

    cdef void expect_in(self, Py_ssize_t part, int thread) noexcept nogil:
        cdef Py_ssize_t sequence, first, stop
        cdef double scale
        cdef Sums sums = Sums(0, 0)
        memset(&self.word_counts[part, 0], 0, self.word_counts.shape[1] * sizeof(double))
        for sequence in range(self.windows.parts[part], self.windows.parts[part + 1]):
            if self.windows.usable[sequence]:
                first, stop = self.windows.bounds[sequence], self.windows.bounds[sequence + 1]
                scale = self.weigh(sequence, thread, &sums)
                self.windows.add(&self.windows.odds[thread, 0], scale, first, stop, &self.word_counts[part, 0])
        self.sums[part, 0], self.sums[part, 1] = sums.log_likelihood, sums.sites

    cdef void expect(self) noexcept nogil:
        cdef Py_ssize_t part, entry, parts = self.sums.shape[0]
        self.windows.load(&self._matrix[0, 0])
        for part in prange(parts, num_threads=self.windows.threads, schedule="dynamic"):
            self.expect_in(part, threadid())
        self.log_likelihood, self.sites = self.sums[0, 0], self.sums[0, 1]
        for part in range(1, parts):
            self.log_likelihood += self.sums[part, 0]
            self.sites += self.sums[part, 1]
            for entry in range(self.word_counts.shape[1]):
                self.word_counts[0, entry] += self.word_counts[part, entry]
        fold_tables(&self.word_counts[0, 0], self.windows.width, self.windows.letters, &self._counts[0, 0])

    cdef void maximize(self, const double* pseudocounts, bint palindrome) noexcept nogil:
        cdef int column, letter, width = self.windows.width, letters = self.windows.letters
        cdef double count, total
        for column in range(width):
            total = 0
            for letter in range(letters):
                count = self._counts[column, letter]
                if palindrome:
                    count += self._counts[width - 1 - column, letters - 1 - letter]
                self._matrix[column, letter] = count + pseudocounts[letter]
                total += self._matrix[column, letter]
            for letter in range(letters):
                self._matrix[column, letter] /= total
        self.update_share()

    def start(self):
        """The first expectation step."""
        with nogil:
            self.expect()

    def iterate(self, const double[::1] pseudocounts, bint palindrome, int iterations, double tolerance):
        """Maximise and expect, that many times. Returns whether the likelihood settled first."""
        cdef double before
        cdef bint settled = False
        with nogil:
            while iterations > 0 and not settled:
                before = self.log_likelihood
                self.maximize(&pseudocounts[0], palindrome)
                self.expect()
                settled, iterations = fabs(self.log_likelihood - before) < tolerance, iterations - 1
        return settled

    def posteriors(self, double least):
        """The windows whose chance of being a site passes `least`, in order, and those chances."""
        cdef Py_ssize_t sequence, first, i, found = 0, most = <Py_ssize_t> (self.sites / least) + 2
        most = min(most, 2 * len(self.windows.codes))
        windows, chances = np.empty(most, dtype=np.intp), np.empty(most)
        cdef Py_ssize_t[::1] windows_out = windows
        cdef double[::1] chances_out = chances
        cdef const double* odds = &self.windows.odds[0, 0]
        cdef double scale
        cdef Sums unused = Sums(0, 0)
        with nogil:
            self.windows.load(&self._matrix[0, 0])
            for sequence in range(self.windows.sequences):
                if self.windows.usable[sequence]:
                    first, scale = self.windows.bounds[sequence], self.weigh(sequence, 0, &unused)
                    for i in range(2 * (self.windows.bounds[sequence + 1] - first)):
                        if odds[i] * scale > least and found < most:
                            windows_out[found], chances_out[found] = 2 * first + i, odds[i] * scale
                            found += 1
        return windows[:found].copy(), chances[:found].copy()
