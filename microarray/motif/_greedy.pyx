"""The inner loop of the greedy alignment."""

import numpy as np

from libc.stdint cimport uint8_t

from microarray.motif.windows cimport Windows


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
