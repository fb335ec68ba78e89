"""Loops over the sites of an alignment."""

import numpy as np

from libc.stdint cimport uint8_t

from microarray.motif.windows cimport Windows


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


def choose_in_turn(Windows windows, Py_ssize_t[::1] sites, const double[::1] growth_factors):
    """Give each sequence in turn the window that adds most, in place of its site or its -1. Returns how many moved."""
    cdef double[::1] counts = np.zeros(windows.width * windows.letters), matrix = np.empty(len(counts))
    cdef Py_ssize_t sequence, window, cell, moved = 0
    cdef double best, scale = 1 / growth_factors[windows.trials]
    with nogil:
        for sequence in range(windows.sequences):
            windows.count(sites[sequence], 1, &counts[0])
        for sequence in range(windows.sequences):
            windows.count(sites[sequence], -1, &counts[0])
            for cell in range(counts.shape[0]):
                matrix[cell] = growth_factors[<Py_ssize_t> counts[cell]] * scale
            windows.load(&matrix[0])
            best = 0
            window = windows.best_in(sequence, &best, 0)
            moved += window != sites[sequence]
            sites[sequence] = window
            windows.count(window, 1, &counts[0])
    return moved


def best_children(Windows windows, const double[:, :, ::1] matrices, const Py_ssize_t[:, ::1] used):
    """For each matrix, its best window outside the sequences in its row of `used` (or -1), and that window's odds."""
    cdef Py_ssize_t parent, site, sequence, window
    children, odds = np.full(len(matrices), -1, dtype=np.intp), np.zeros(len(matrices))
    cdef Py_ssize_t[::1] children_out = children
    cdef double[::1] odds_out = odds
    cdef uint8_t[::1] is_used = np.empty(windows.sequences, dtype=np.uint8)
    with nogil:
        for parent in range(matrices.shape[0]):
            is_used[:] = False
            for site in range(used.shape[1]):
                is_used[used[parent, site]] = True
            windows.load(&matrices[parent, 0, 0])
            for sequence in range(windows.sequences):
                if not is_used[sequence] and (window := windows.best_in(sequence, &odds_out[parent], 0)) >= 0:
                    children_out[parent] = window
    return children, odds
