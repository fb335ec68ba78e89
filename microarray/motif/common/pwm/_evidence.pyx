"""The evidence for a PWM's columns, and the variational steps that raise the evidence for a motif."""

import numpy as np

cimport cython
from cython.parallel cimport prange
from libc.math cimport INFINITY, exp, lgamma, log
from libc.stdint cimport uint8_t

from microarray.motif.windows cimport Windows
from microarray.native.memory cimport zeros

cdef enum:
    MAX_PRIORS = 16

cdef double MIN_POSTERIOR = 0.01  # of a window that is worth counting
# The Beta prior of the fraction of sequences whose site has a second beside it. Long sites mostly come singly, and
# short ones often in clusters, so it peaks at 0 and has a long tail.
cdef double REPEATED_A = 0.5, REPEATED_B = 2


cdef inline double log_dirichlet(const double* counts, const double* prior, int letters) noexcept nogil:
    """The log of the Dirichlet integral of counts + prior, less a constant, by Stirling's series from x + 3."""
    cdef double x, total = 0, result = 0, product = 1
    cdef int letter
    for letter in range(letters):
        x = counts[letter] + prior[letter]
        total += x
        product *= x * (x + 1) * (x + 2)
        result += (x + 2.5) * log(x + 3) + 1 / (12 * (x + 3))
    product /= total * (total + 1) * (total + 2)
    return result - (total + 2.5) * log(total + 3) - 1 / (12 * (total + 3)) - log(product)


@cython.final
cdef class ColumnPrior:
    """A mixture of Dirichlet priors on a column's letter probabilities, one in each row of `components`."""

    cdef const double[:, ::1] components
    cdef double[::1] constants

    def __init__(self, components, weights=None):
        weights = weights or (1,) * len(components)
        cdef double[::1] nothing = np.zeros(components.shape[1])
        self.components, self.constants = components, np.empty(len(components))
        for row in range(len(components)):
            self.constants[row] = log_dirichlet(&nothing[0], &self.components[row, 0], len(nothing))
            self.constants[row] -= log(weights[row] / sum(weights))

    cdef double log_marginal(self, const double* counts, double* estimate, bint sharp) noexcept nogil:
        """The log probability of a column's letters. Also writes the estimate of its letter probabilities:
        their posterior mean or, if `sharp`, the geometric mean that variational Bayes scores windows by.
        """
        cdef int row, letter, rows = self.components.shape[0], letters = self.components.shape[1]
        cdef double terms[MAX_PRIORS]
        cdef double x, weight, strength, total = 0, highest = -INFINITY
        for row in range(rows):
            terms[row] = log_dirichlet(counts, &self.components[row, 0], letters) - self.constants[row]
            highest = max(highest, terms[row])
        for letter in range(letters):
            estimate[letter] = 0
        for row in range(rows):
            weight, strength = exp(terms[row] - highest), 0
            total += weight
            for letter in range(letters):
                strength += counts[letter] + self.components[row, letter]
            for letter in range(letters):
                x = counts[letter] + self.components[row, letter]
                estimate[letter] += weight * (exp_digamma(x) / exp_digamma(strength) if sharp else x / strength)
        for letter in range(letters):
            estimate[letter] /= total
        return highest + log(total)

    def posterior(self, const double[:, ::1] counts, bint sharp=False):
        """For each row of counts, its log probability, and the estimate of its letter probabilities."""
        logs, means = np.empty(len(counts)), np.empty_like(counts)
        cdef double[::1] logs_out = logs
        cdef double[:, ::1] means_out = means
        cdef Py_ssize_t column
        for column in range(counts.shape[0]):
            logs_out[column] = self.log_marginal(&counts[column, 0], &means_out[column, 0], sharp)
        return logs, means


cdef inline double exp_digamma(double x) noexcept nogil:
    """Roughly, which is enough: any PWM gives a true bound."""
    return x - 0.5 if x > 1 else 0.5 * x * x


cdef struct Placings:
    # Of a sequence: the log likelihood ratio, and the posteriors of having a site and of having two
    double log_likelihood, any, two


cdef Py_ssize_t likely_windows(
    Windows windows, Py_ssize_t sequence, int thread, double fraction, double repeated, Py_ssize_t* sites,
    double* posteriors, Placings* placings
) noexcept nogil:
    """List the windows of a sequence that may be sites, taking the others for impossible. Returns their number."""
    cdef Py_ssize_t i, j, found = 0, first = windows.bounds[sequence], count = windows.bounds[sequence + 1] - first
    cdef double* odds = &windows.odds[thread, 0]
    cdef double room = windows.usable[sequence] * windows.strands, total = windows.score(first, first + count, odds)
    # The prior weights of no site and of a pair, against that of a single site
    cdef double none = (1 - fraction) / fraction / (1 - repeated) * room, pair = 2 * repeated / (1 - repeated) / room
    cdef double least = MIN_POSTERIOR * (none + min(total, 1 / pair)), singles = 0, pairs = 0, apart = 0
    for i in range(count if total > least else 0):
        if odds[2 * i] + odds[2 * i + 1] > least:
            for j in range(2 * i, 2 * i + 2):
                sites[found], posteriors[found] = 2 * first + j, odds[j]
                found += odds[j] > least
    # `odds` now gets, for each listed window, the summed odds of those before and after it that it does not overlap.
    j = 0
    for i in range(found):
        while sites[j] // 2 + windows.width <= sites[i] // 2:
            apart, j = apart + posteriors[j], j + 1
        odds[i], singles, pairs = apart, singles + posteriors[i], pairs + pair * apart * posteriors[i]
    apart, j = 0, found - 1
    for i in range(found - 1, -1, -1):
        while sites[j] // 2 - windows.width >= sites[i] // 2:
            apart, j = apart + posteriors[j], j - 1
        odds[i] += apart
    total = none + singles + pairs
    for i in range(found):
        posteriors[i] *= (1 + pair * odds[i]) / total
    placings[0] = Placings(log((1 - fraction) * total / none), (singles + pairs) / total, pairs / total)
    return found


cdef inline double occam_factor(double hits, double trials, double fitted, double a, double b) noexcept nogil:
    """The log likelihood that is lost by averaging a fitted probability over its prior, Beta(a, b)."""
    cdef double misses = trials - hits, prior = lgamma(a + b) - lgamma(a) - lgamma(b)
    return (
        prior + lgamma(hits + a) + lgamma(misses + b) - lgamma(trials + a + b)
        - hits * log(fitted) - misses * log(1 - fitted)
    )


def refine(Windows windows, ColumnPrior prior, start, double expected, int iterations, bint palindrome):
    """Variational Bayes, from a PWM and an expected number of sequences with a site.

    Returns the evidence after the last iteration, the PWM, that number, the fraction of those sequences that have a
    second site, the windows that may be sites, and their posteriors.
    """
    cdef int width = windows.width, letters = windows.letters, parts = windows.threads, column, letter, iteration, part
    cdef Py_ssize_t sequence, site, found = 0, trials = windows.trials
    cdef double[:, ::1] matrix = np.array(start, order="C"), counts = np.empty_like(start, order="C")
    # A thread lists the windows of its sequences from where their own windows are numbered, and they are then joined.
    cdef Py_ssize_t[::1] sites = np.empty(2 * len(windows.codes), np.intp), ends = np.empty(parts, np.intp)
    cdef double[::1] posteriors = np.empty(len(sites))
    cdef list owner = []
    cdef Placings* placings = <Placings*> zeros(owner, windows.sequences, sizeof(Placings))
    cdef double fraction, twice, evidence = 0, repeated = REPEATED_A / (REPEATED_A + REPEATED_B)
    with nogil:
        for iteration in range(iterations):
            fraction = (min(expected, trials) + 0.5) / (trials + 1)
            windows.load(&matrix[0, 0])
            for part in prange(parts, num_threads=parts):
                ends[part] = 2 * windows.bounds[windows.sequences * part // parts]
                for sequence in range(windows.sequences * part // parts, windows.sequences * (part + 1) // parts):
                    if windows.usable[sequence]:
                        ends[part] += likely_windows(
                            windows, sequence, part, fraction, repeated, &sites[ends[part]], &posteriors[ends[part]],
                            &placings[sequence],
                        )
            counts[:, :] = 0
            found, evidence, expected, twice = 0, 0, 0, 0
            for part in range(parts):
                for site in range(2 * windows.bounds[windows.sequences * part // parts], ends[part]):
                    sites[found], posteriors[found] = sites[site], posteriors[site]
                    windows.count(sites[found], posteriors[found], &counts[0, 0])
                    found += 1
            for sequence in range(windows.sequences):
                evidence += placings[sequence].log_likelihood
                expected, twice = expected + placings[sequence].any, twice + placings[sequence].two

            # Take out what the fitted values gave, and put in the average over their priors. The fraction's is
            # Beta(2, 1), since sequences are searched together in the belief that many of them share a motif.
            evidence += occam_factor(expected, trials, fraction, 2, 1)
            evidence += occam_factor(twice, expected, repeated, REPEATED_A, REPEATED_B)
            repeated = (twice + REPEATED_A) / (expected + REPEATED_A + REPEATED_B)
            for column in range(width):
                for letter in range(letters):
                    if counts[column, letter]:
                        evidence -= counts[column, letter] * log(matrix[column, letter])
            for column in range(width - width // 2 if palindrome else width):
                if palindrome and column < width // 2:
                    for letter in range(letters):
                        counts[column, letter] += counts[width - 1 - column, letters - 1 - letter]
                evidence += prior.log_marginal(&counts[column, 0], &matrix[column, 0], iteration < iterations - 1)
                if palindrome and column < width // 2:
                    for letter in range(letters):
                        matrix[width - 1 - column, letters - 1 - letter] = matrix[column, letter]
    return evidence, np.asarray(matrix), expected, repeated, np.array(sites[:found]), np.array(posteriors[:found])


def tally(target, const Py_ssize_t[::1] sites, const double[::1] amounts, int width, int margin):
    """The letter counts of some sites and of `margin` more columns on each side, and each column's log probability
    under the background. A margin ends at the first non-letter.
    """
    cdef const uint8_t[::1] codes = target.sequences.codes
    cdef const double[::1] logs = target.log_probabilities
    cdef int letters = len(target.frequencies), columns = width + 2 * margin, column, letter
    counts, backgrounds = np.zeros((columns, letters)), np.zeros(columns)
    cdef double[:, ::1] counts_out = counts
    cdef double[::1] backgrounds_out = backgrounds
    cdef Py_ssize_t site, start, first, stop, i
    with nogil:
        for site in range(sites.shape[0]):
            first = stop = start = sites[site] // 2
            while first > max(start - margin, 0) and codes[first - 1] < letters:
                first -= 1
            while stop < min(start + width + margin, codes.shape[0]) and codes[stop] < letters:
                stop += 1
            for i in range(first, stop):
                column, letter = i - start + margin, codes[i]
                if sites[site] % 2:
                    column, letter = columns - 1 - column, letters - 1 - letter
                counts_out[column, letter] += amounts[site]
                backgrounds_out[column] += amounts[site] * logs[i]
    return counts, backgrounds
