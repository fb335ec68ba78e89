"""Loops over the sites of an alignment, and over its columns."""

import numpy as np

from libc.math cimport INFINITY, exp, lgamma, log
from libc.stdint cimport uint8_t, uint16_t

from microarray.motif.windows cimport Windows, fill_tables, score_windows, table_size

cdef enum:
    BLOCK = 512  # windows scored at a time


def tally(text, const Py_ssize_t[::1] sites, const double[::1] amounts, int width, int margin):
    """The letter counts of the sites, with `margin` more columns on each side, and each column's log probability
    under the background. A margin ends at the first non-letter.
    """
    cdef const uint8_t[::1] codes = text.codes
    cdef const double[::1] probabilities = text.probabilities
    cdef int letters = text.letters, columns = width + 2 * margin, column, letter
    counts, backgrounds = np.zeros((columns, letters)), np.zeros(columns)
    cdef double[:, ::1] counts_out = counts
    cdef double[::1] backgrounds_out = backgrounds, products = np.ones(columns)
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
                if amounts[site] != 1:
                    backgrounds_out[column] += amounts[site] * log(probabilities[i])
                    continue
                products[column] *= probabilities[i]  # which spares most of the logarithms
                if products[column] < 1e-200:
                    backgrounds_out[column] += log(products[column])
                    products[column] = 1
    return counts, backgrounds + np.log(products)


def tally_words(const uint16_t[::1] halves, const double[::1] weights, Py_ssize_t step, Py_ssize_t place):
    """For each word of two halves `step` apart, its count and its summed weights. A half's value is below `place`."""
    totals = np.zeros((place * place, 2))
    cdef double[:, ::1] out = totals
    cdef Py_ssize_t i, word
    cdef double weight
    with nogil:
        for i in range(halves.shape[0] - step):
            if (weight := weights[i] * weights[i + step]) > 0:
                word = halves[i] * place + halves[i + step]
                out[word, 0] += 1
                out[word, 1] += weight
    return totals[:, 0], totals[:, 1]


def log_marginals(const double[:, ::1] counts, const double[:, ::1] components):
    """The log probability of each column's letters under an even mixture of Dirichlet priors, one in each row."""
    result = np.empty(len(counts))
    cdef double[::1] out = result
    cdef Py_ssize_t column, component, letter
    cdef double term, total, strength, count, prior
    with nogil:
        out[:] = -INFINITY
        for component in range(components.shape[0]):
            strength = prior = 0
            for letter in range(counts.shape[1]):
                strength += components[component, letter]
                prior += lgamma(components[component, letter])
            prior += log(components.shape[0]) - lgamma(strength)
            for column in range(counts.shape[0]):
                term, total = -prior, strength
                for letter in range(counts.shape[1]):
                    count = counts[column, letter]
                    term += lgamma(count + components[component, letter])
                    total += count
                term -= lgamma(total)
                out[column] = max(term, out[column]) + log(1 + exp(-abs(term - out[column])))
    return result


def likeliest_alignment(
    Windows windows, const Py_ssize_t[::1] sites, const Py_ssize_t[::1] rooms, const double[::1] pseudocounts
):
    """The letter counts of the first few sites: as many as make the likeliest alignment, and two if there are two.

    Each site is one of `rooms` windows of a sequence of its own, and any number of sequences may have one.
    """
    counts = np.zeros((windows.width, windows.letters))
    cdef double[:, ::1] out = counts, own = np.zeros_like(counts)
    cdef double strength = np.sum(pseudocounts), score = 0, best = 0, odds
    cdef Py_ssize_t site, kept = 0, column, letter
    with nogil:
        for site in range(sites.shape[0]):
            odds = windows.weights[sites[site] // 2] / rooms[site] * (site + 1) / (sites.shape[0] - site)
            own[:, :] = 0
            windows.count(sites[site], 1, &own[0, 0])
            for column in range(windows.width):
                for letter in range(windows.letters):
                    if own[column, letter]:
                        odds *= (out[column, letter] + pseudocounts[letter]) / (site + strength)
                        out[column, letter] += 1
            score += log(odds)
            if score > best or site < 2:
                best, kept = score, site + 1
        for site in range(kept, sites.shape[0]):
            windows.count(sites[site], -1, &out[0, 0])
    return counts


def without_overlaps(const Py_ssize_t[::1] starts, const Py_ssize_t[::1] ranking, int width):
    """For each of some rising starts, whether it is taken: those in `ranking` are in turn, unless they overlap."""
    is_taken = np.zeros(len(starts), dtype=bool)
    cdef uint8_t[::1] taken = is_taken, blocked = np.zeros(len(starts), dtype=bool)
    cdef Py_ssize_t turn, site, other
    with nogil:
        for turn in range(ranking.shape[0]):
            site = other = ranking[turn]
            if blocked[site]:
                continue
            taken[site] = True
            while other > 0 and starts[site] - starts[other - 1] < width:
                other -= 1
            while other < starts.shape[0] and starts[other] - starts[site] < width:
                blocked[other] = True
                other += 1
    return is_taken


def best_products(
    const uint8_t[::1] words, const Py_ssize_t[::1] firsts, const Py_ssize_t[::1] stops, const double[:, ::1] matrix,
    bint both_strands
):
    """For each run of letters, the highest product of the matrix's factors over its windows; 0 if none fits."""
    cdef int width = matrix.shape[0], letters = matrix.shape[1]
    result = np.zeros(len(firsts))
    cdef double[::1] out = result, tables = np.empty(table_size(width, letters))
    cdef double[::1] weights = np.ones(BLOCK), odds = np.empty(2 * BLOCK)
    cdef Py_ssize_t run, first, count, i
    cdef double best
    with nogil:
        fill_tables(&matrix[0, 0], width, letters, both_strands, &tables[0])
        for run in range(firsts.shape[0]):
            first, best = firsts[run], 0
            while (count := min(stops[run] - width + 1 - first, BLOCK)) > 0:
                score_windows(&tables[0], width, letters, &words[first], &weights[0], count, &odds[0])
                for i in range(count):
                    best = max(best, max(odds[2 * i], odds[2 * i + 1]))
                first += count
            out[run] = best
    return result
