"""Minimum spanning trees, which are single linkage's merges. An edge is two rows and a length."""

import numpy as np

from cython.parallel cimport prange
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from microarray.cluster.common._union_find cimport root_of
from microarray.native.memory cimport prefetch
from microarray.native.vectors cimport LANES, if_less, splat, total, vec

cdef extern from * nogil:
    int __builtin_ctzll(uint64_t)
    int __builtin_popcountll(uint64_t)

cdef enum:
    SIDE = 48  # outside rows that are sifted together, one for each bit of a word
    STRIPS = SIDE // LANES
    AHEAD = 8  # leaves to prefetch


# The leaves of a tree from left to right, and the height at which each joins the next
cdef struct Leaves:
    const Py_ssize_t* order
    const double* heights
    Py_ssize_t count


cdef inline uint64_t nearer(const double* distances, double* reaches, uint64_t candidates) noexcept nogil:
    """Those of the candidates whose edge to this leaf is shorter than their reach, which it then becomes."""
    cdef uint64_t found = 0
    cdef int row
    for row in range(SIDE):
        found |= <uint64_t> (distances[row] < reaches[row]) << row
    candidates = found = found & candidates
    while candidates:
        row = __builtin_ctzll(candidates)
        reaches[row] = distances[row]
        candidates &= candidates - 1
    return found


cdef Py_ssize_t sift_edges(const double* strip, Leaves leaves, uint64_t* useful) noexcept nogil:
    """Mark and count the useful edges, in a sweep each way along the leaves.

    A row's reach is the least height at which the edges that were passed already join it to the leaf.
    """
    cdef vec reaches[STRIPS]
    cdef vec shorter, height
    cdef const double* distances
    cdef double widest = INFINITY
    cdef Py_ssize_t place, part, count = 0
    for part in range(STRIPS):
        reaches[part] = splat(INFINITY)
    for place in range(leaves.count):
        for part in range(0, SIDE, 8):
            prefetch(strip + leaves.order[min(place + AHEAD, leaves.count - 1)] * SIDE + part)
        distances, shorter, height = strip + leaves.order[place] * SIDE, splat(0), splat(leaves.heights[place])
        for part in range(STRIPS):
            shorter = if_less((<const vec*> distances)[part], reaches[part], splat(1), shorter)
        useful[place] = nearer(distances, <double*> reaches, <uint64_t> -1) if total(shorter) else 0
        for part in range(STRIPS):
            reaches[part] = if_less(reaches[part], height, height, reaches[part])
    for place in range(leaves.count - 1, -1, -1):
        widest = max(widest, leaves.heights[place])
        if useful[place]:
            for part in range(STRIPS):
                reaches[part] = if_less(reaches[part], splat(widest), splat(widest), reaches[part])
            useful[place], widest = nearer(strip + leaves.order[place] * SIDE, <double*> reaches, useful[place]), 0
            count += __builtin_popcountll(useful[place])
    return count


def useful_edges(const double[:, :, ::1] strips, const Py_ssize_t[::1] order, const double[::1] heights, int threads):
    """The edges between a tree's leaves and outside rows that no path through the tree can replace.

    `strips[s, leaf, j]` is the length to row `s * SIDE + j`.
    """
    cdef Py_ssize_t strip, place, j, count = 0
    cdef Leaves leaves = Leaves(&order[0], &heights[0], order.shape[0])
    cdef uint64_t[:, ::1] useful = np.empty((strips.shape[0], leaves.count), np.uint64)
    for strip in prange(strips.shape[0], nogil=True, num_threads=threads, schedule="static"):
        count += sift_edges(&strips[strip, 0, 0], leaves, &useful[strip, 0])
    result, count = np.empty((count, 3)), 0
    cdef double[:, ::1] edges = result
    for strip in range(strips.shape[0]):
        for place in range(leaves.count):
            while useful[strip, place]:
                j = __builtin_ctzll(useful[strip, place])
                useful[strip, place] &= useful[strip, place] - 1
                edges[count, 0], edges[count, 1] = order[place], strip * SIDE + j
                edges[count, 2] = strips[strip, order[place], j]
                count += 1
    return result


def spanning_tree(const double[:, ::1] edges, Py_ssize_t count):
    """Kruskal's algorithm. Returns the tree's edges from the shortest, and its leaves' `order` and `heights`."""
    tree_array, order_array, height_array = np.empty((count - 1, 3)), np.empty(count, np.intp), np.zeros(count)
    cdef double[:, ::1] tree = tree_array
    cdef double[::1] heights = height_array, height_after = np.zeros(count)
    cdef Py_ssize_t[::1] order = order_array, parents = np.arange(count), lasts = np.arange(count)
    cdef Py_ssize_t[::1] following = np.zeros(count, np.intp)  # a cluster's leaves are a list that begins at its root
    cdef const Py_ssize_t[::1] by_length = np.argsort(edges[:, 2], kind="stable")
    cdef Py_ssize_t place, edge, left, right, done = 0
    for place in range(by_length.shape[0]):
        edge = by_length[place]
        left = root_of(&parents[0], <Py_ssize_t> edges[edge, 0])
        right = root_of(&parents[0], <Py_ssize_t> edges[edge, 1])
        if left != right:
            left, right = min(left, right), max(left, right)
            following[lasts[left]], height_after[lasts[left]] = right, edges[edge, 2]
            parents[right], lasts[left] = left, lasts[right]
            tree[done, 0], tree[done, 1], tree[done, 2] = edges[edge, 0], edges[edge, 1], edges[edge, 2]
            done += 1
    left = 0
    for place in range(count):
        order[place], heights[place] = left, height_after[left]
        left = following[left]
    return tree_array, order_array, height_array
