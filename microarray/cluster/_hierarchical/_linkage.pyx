"""Passes over the merges of a finished tree."""

import numpy as np

from microarray.cluster.common._union_find cimport root_of


def number_merges(const double[:, ::1] merges):
    """SciPy's linkage array, from merges that name any row of each cluster."""
    cdef Py_ssize_t step, side, node, count = merges.shape[0] + 1
    result = np.zeros((count - 1, 4))
    cdef double[:, ::1] linkage = result
    cdef Py_ssize_t[::1] parents = np.arange(2 * count - 1)
    for step in range(count - 1):
        for side in range(2):
            node = root_of(&parents[0], <Py_ssize_t> merges[step, side])
            parents[node] = count + step
            linkage[step, side] = node
            linkage[step, 3] += 1 if node < count else linkage[node - count, 3]
        linkage[step, 2] = merges[step, 2]
    return result


def order_by_weight(double[:, ::1] linkage, const double[::1] weights):
    """Eisen's order: swap children, so that the one whose leaves have the lower mean weight goes first."""
    cdef Py_ssize_t step, left, right, count = weights.shape[0]
    cdef double[::1] sums = np.empty(2 * count), sizes = np.ones(2 * count)
    sums[:count] = weights
    for step in range(count - 1):
        left, right = <Py_ssize_t> linkage[step, 0], <Py_ssize_t> linkage[step, 1]
        sums[count + step], sizes[count + step] = sums[left] + sums[right], linkage[step, 3]
        if sums[left] / sizes[left] > sums[right] / sizes[right]:
            linkage[step, 0], linkage[step, 1] = right, left
