"""Adding to an alignment the window that raises its information most."""

import numpy as np

from libc.math cimport exp, log, log1p
from libc.stdint cimport uint8_t

from microarray.motif.windows cimport Windows


cdef growth_factors(Py_ssize_t most):
    """For each count c, (c + 1)^(c + 1) / c^c: how one more such letter multiplies an alignment's likelihood."""
    factors = np.ones(most + 1)
    cdef double[::1] out = factors
    cdef Py_ssize_t count
    for count in range(1, most + 1):
        out[count] = (count + 1) * exp(count * log1p(1.0 / count))
    return factors


cdef void load_growth(
    Windows windows, const double* counts, Py_ssize_t sites, const double* factors, double* matrix
) noexcept nogil:
    """Score each window by the factor by which it would multiply the alignment's likelihood ratio."""
    cdef int cell
    cdef double scale = 1 / factors[sites]
    for cell in range(windows.width * windows.letters):
        matrix[cell] = factors[<Py_ssize_t> counts[cell]] * scale
    windows.load(matrix)


def best_children(Windows windows, const Py_ssize_t[:, ::1] parents, const Py_ssize_t[:, ::1] owners):
    """For each row of sites, the best window in a sequence that owns none of them (or -1), and its gain in nats."""
    cdef Py_ssize_t parent, site, sequence, window, sites = parents.shape[1]
    children, gains = np.full(len(parents), -1, dtype=np.intp), np.empty(len(parents))
    cdef Py_ssize_t[::1] children_out = children
    cdef double[::1] gains_out = gains, factors = growth_factors(sites)
    cdef double[::1] counts = np.empty(windows.width * windows.letters), matrix = np.empty(len(counts))
    cdef uint8_t[::1] used = np.empty(windows.sequences, dtype=np.uint8)
    cdef double best
    with nogil:
        for parent in range(parents.shape[0]):
            counts[:] = 0
            used[:] = False
            for site in range(sites):
                windows.count(parents[parent, site], 1, &counts[0])
                used[owners[parent, site]] = True
            load_growth(windows, &counts[0], sites, &factors[0], &matrix[0])
            best = 0
            for sequence in range(windows.sequences):
                if not used[sequence] and (window := windows.best_in(sequence, &best, 0)) >= 0:
                    children_out[parent] = window
            gains_out[parent] = log(best)
    return children, gains


def choose_in_turn(Windows windows, Py_ssize_t[::1] sites):
    """Give each sequence in turn its best window, in place of its site or its -1."""
    cdef double[::1] factors = growth_factors(windows.sequences)
    cdef double[::1] counts = np.zeros(windows.width * windows.letters), matrix = np.empty(len(counts))
    cdef Py_ssize_t sequence, window, aligned = 0
    cdef double best
    with nogil:
        for sequence in range(windows.sequences):
            if sites[sequence] >= 0:
                windows.count(sites[sequence], 1, &counts[0])
                aligned += 1
        for sequence in range(windows.sequences):
            if sites[sequence] >= 0:
                windows.count(sites[sequence], -1, &counts[0])
                aligned -= 1
            load_growth(windows, &counts[0], aligned, &factors[0], &matrix[0])
            best = 0
            window = windows.best_in(sequence, &best, 0)
            sites[sequence] = window
            if window >= 0:
                windows.count(window, 1, &counts[0])
                aligned += 1
