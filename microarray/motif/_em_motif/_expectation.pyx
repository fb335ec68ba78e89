"""The expectation step of motif EM."""

import numpy as np

cimport cython
from cython.parallel cimport prange, threadid
from libc.math cimport log, log1p
from libc.string cimport memset

from microarray.motif.windows cimport Windows, fold_tables, pair, pair_sum, table_size

POSITIONS_PER_PART = 100_000  # threads take whole parts, which are added in order, so that threads change no sum

cdef struct Sums:
    double log_likelihood
    double sites


@cython.final
cdef class Expectation:
    """Under ZOOPS, `fraction` is the prior probability of a site in a sequence, which is 1 for OOPS.

    With `any_number`, it is that of a site at each start.
    """

    cdef Windows windows
    cdef bint any_number
    cdef double fraction
    cdef const Py_ssize_t[::1] parts  # part p has the sequences from parts[p] up to parts[p + 1]
    cdef double[:, ::1] word_counts, sums  # a row for each part

    def __init__(self, Windows windows, bint any_number):
        self.windows, self.any_number = windows, any_number
        firsts = np.searchsorted(windows.bounds, np.arange(0, len(windows.codes), POSITIONS_PER_PART))
        self.parts = np.append(firsts, windows.sequences)
        self.word_counts = np.empty((len(firsts), table_size(windows.width, windows.letters)))
        self.sums = np.empty((len(firsts), 2))

    cdef double weigh_one(self, Py_ssize_t sequence, int thread, Sums* sums) noexcept nogil:
        """Score a sequence that has at most one site. Returns the factor that turns its odds into posteriors."""
        cdef Py_ssize_t first = self.windows.bounds[sequence], stop = self.windows.bounds[sequence + 1]
        cdef double total = self.windows.score(first, stop, &self.windows.odds[thread, 0])
        cdef double prior = self.fraction / (self.windows.usable[sequence] * self.windows.strands)
        cdef double likelihood = 1 - self.fraction + prior * total + 1e-300
        sums.log_likelihood += log(likelihood)
        sums.sites += prior * total / likelihood
        return prior / likelihood

    cdef double weigh_any(self, Py_ssize_t sequence, int thread, Sums* sums) noexcept nogil:
        """The same for any number of sites, by the forward-backward algorithm."""
        cdef Py_ssize_t i, first = self.windows.bounds[sequence], count = self.windows.bounds[sequence + 1] - first
        cdef Py_ssize_t width = self.windows.width
        cdef pair* posteriors = <pair*> &self.windows.odds[thread, 0]
        cdef double* ended = &self.windows.ahead[thread, 0]  # the probability that a site ends just before each start
        cdef double site, free = 1, sites = 0, prior_odds = self.fraction / (1 - self.fraction) / self.windows.strands
        self.windows.score(first, first + count, <double*> posteriors)
        sums.log_likelihood += self.windows.condition(count, prior_odds, thread)
        sums.log_likelihood += self.windows.usable[sequence] * log1p(-self.fraction)
        memset(ended, 0, width * sizeof(double))
        for i in range(count):
            free += ended[i]
            site = pair_sum(posteriors[i])
            posteriors[i] *= free
            ended[i + width] = site * free
            sites += site * free
            free *= 1 - site
        sums.sites += sites
        return 1

    cdef double weigh(self, Py_ssize_t sequence, int thread, Sums* sums) noexcept nogil:
        return self.weigh_any(sequence, thread, sums) if self.any_number else self.weigh_one(sequence, thread, sums)

    cdef void expect_in(self, Py_ssize_t part, int thread) noexcept nogil:
        cdef Py_ssize_t sequence, first, stop
        cdef double scale
        cdef Sums sums = Sums(0, 0)
        memset(&self.word_counts[part, 0], 0, self.word_counts.shape[1] * sizeof(double))
        for sequence in range(self.parts[part], self.parts[part + 1]):
            if self.windows.usable[sequence]:
                first, stop = self.windows.bounds[sequence], self.windows.bounds[sequence + 1]
                scale = self.weigh(sequence, thread, &sums)
                self.windows.add(&self.windows.odds[thread, 0], scale, first, stop, &self.word_counts[part, 0])
        self.sums[part, 0], self.sums[part, 1] = sums.log_likelihood, sums.sites

    def step(self, const double[:, ::1] pwm, double fraction):
        """The log likelihood ratio against the background, the expected number of sites, and their letter counts."""
        counts = np.empty_like(pwm)
        cdef double[:, ::1] out = counts
        cdef Py_ssize_t part, entry, parts = self.sums.shape[0]
        self.fraction = fraction
        with nogil:
            self.windows.load(&pwm[0, 0])
            for part in prange(parts, num_threads=self.windows.threads, schedule="dynamic"):
                self.expect_in(part, threadid())
            for part in range(1, parts):
                self.sums[0, 0] += self.sums[part, 0]
                self.sums[0, 1] += self.sums[part, 1]
                for entry in range(self.word_counts.shape[1]):
                    self.word_counts[0, entry] += self.word_counts[part, entry]
            fold_tables(&self.word_counts[0, 0], self.windows.width, self.windows.letters, &out[0, 0])
        return self.sums[0, 0], self.sums[0, 1], counts

    def likely_windows(self, const double[:, ::1] pwm, double fraction, double least):
        """The windows whose probability of being a site passes `least`, in order, and those posteriors."""
        cdef Py_ssize_t sequence, first, i, found = 0, most = 2 * len(self.windows.codes)
        windows, posteriors = np.empty(most, dtype=np.intp), np.empty(most)
        cdef Py_ssize_t[::1] windows_out = windows
        cdef double[::1] posteriors_out = posteriors
        cdef const double* odds = &self.windows.odds[0, 0]
        cdef double scale
        cdef Sums unused = Sums(0, 0)
        self.fraction = fraction
        with nogil:
            self.windows.load(&pwm[0, 0])
            for sequence in range(self.windows.sequences):
                if self.windows.usable[sequence]:
                    first, scale = self.windows.bounds[sequence], self.weigh(sequence, 0, &unused)
                    for i in range(2 * (self.windows.bounds[sequence + 1] - first)):
                        if odds[i] * scale > least and found < most:
                            windows_out[found], posteriors_out[found] = 2 * first + i, odds[i] * scale
                            found += 1
        return windows[:found].copy(), posteriors[:found].copy()
