"""The evidence for a PWM's columns, and the variational steps that raise the evidence for a motif."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, lgamma, log
from libc.stdint cimport uint8_t

from microarray.motif.windows cimport Windows

cdef enum:
    MAX_PRIORS = 16
    MAX_SITES = 100  # of a sequence that have a posterior worth counting, which is 1 / MAX_SITES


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


cdef Py_ssize_t likely_windows(
    Windows windows, double fraction, Py_ssize_t* sites, double* posteriors, double* log_likelihood
) noexcept nogil:
    """List the windows that may be sites under the ZOOPS model, taking the others for impossible."""
    cdef Py_ssize_t sequence, first, count, i, earlier, found = 0
    cdef double* odds = &windows.odds[0, 0]
    cdef double total, none, least, kept
    log_likelihood[0] = 0
    for sequence in range(windows.sequences):
        if not windows.usable[sequence]:
            continue
        first = windows.bounds[sequence]
        count = windows.bounds[sequence + 1] - first
        total = windows.score(first, first + count, odds)
        none = (1 - fraction) / fraction * windows.usable[sequence] * windows.strands
        least, kept, earlier = (none + total) / MAX_SITES, none, found
        if total > least:
            for i in range(2 * count):
                if odds[i] > least:
                    sites[found], posteriors[found] = 2 * first + i, odds[i]
                    kept += odds[i]
                    found += 1
        for i in range(earlier, found):
            posteriors[i] /= kept
        log_likelihood[0] += log((1 - fraction) * kept / none)
    return found


def refine(Windows windows, ColumnPrior prior, start, double expected, int iterations, bint palindrome):
    """Variational Bayes under the ZOOPS model, from a PWM and an expected number of sites.

    Returns the evidence after the last iteration, the PWM, the windows that may be sites, and their posteriors.
    """
    cdef int width = windows.width, letters = windows.letters, column, letter, iteration
    cdef Py_ssize_t site, found = 0, trials = windows.trials
    pwm, sites = np.array(start, order="C"), np.empty(min(MAX_SITES * trials, 2 * len(windows.codes)), np.intp)
    posteriors = np.empty(len(sites))
    cdef double[:, ::1] matrix = pwm, counts = np.empty_like(pwm)
    cdef Py_ssize_t[::1] sites_out = sites
    cdef double[::1] posteriors_out = posteriors
    cdef double fraction, evidence = 0
    with nogil:
        for iteration in range(iterations):
            fraction = (min(expected, trials) + 0.5) / (trials + 1)
            windows.load(&matrix[0, 0])
            found = likely_windows(windows, fraction, &sites_out[0], &posteriors_out[0], &evidence)
            counts[:, :] = 0
            expected = 0
            for site in range(found):
                windows.count(sites_out[site], posteriors_out[site], &counts[0, 0])
                expected += posteriors_out[site]

            # Take out what the fitted values gave, and put in the average over their priors. The fraction's is
            # Beta(2, 1), since sequences are searched together in the belief that many of them share a motif.
            evidence -= expected * log(fraction) + (trials - expected) * log(1 - fraction)
            evidence += log(2) + lgamma(expected + 2) + lgamma(trials - expected + 1) - lgamma(trials + 3)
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
    return evidence, pwm, sites[:found].copy(), posteriors[:found].copy()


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
