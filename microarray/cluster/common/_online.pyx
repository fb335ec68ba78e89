"""Presenting rows one at a time to the nodes of a self-organising map or tree."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, sqrt

from microarray.native._nearest cimport Rows
from microarray.native.memory cimport prefetch
from microarray.native.vectors cimport FLOAT_LANES, splatf, totalf, vecf

cdef enum:
    TILE = 4  # nodes whose distances are summed in one pass over a row


@cython.final
cdef class Learner:
    """Nodes that learn from rows, in their single precision and scaled units."""

    cdef Rows rows
    cdef float[:, ::1] nodes  # padded to whole tiles, and like the next two to whole vectors
    cdef float[::1] cells, observed  # the row that is being presented
    cdef Py_ssize_t count, vectors

    def __init__(self, Rows rows, weights):
        self.rows, self.count = rows, len(weights)
        self.vectors = (rows.width + FLOAT_LANES - 1) // FLOAT_LANES
        self.cells, self.observed = np.zeros((2, self.vectors * FLOAT_LANES), np.float32)
        nodes = np.zeros(((self.count + TILE - 1) // TILE * TILE, self.vectors * FLOAT_LANES), np.float32)
        nodes[:self.count, :rows.width] = (weights - rows.means) * rows.scale
        self.nodes = nodes

    def weights(self):
        """The nodes, in the units of the table."""
        return np.array(self.nodes, float)[:self.count, :self.rows.width] / self.rows.scale + self.rows.means

    cdef Py_ssize_t present(self, Py_ssize_t row, Py_ssize_t rivals, float* least) noexcept nogil:
        """Find the row's nearest node among the first `rivals`, and its squared distance."""
        cdef float* cells = &self.cells[0]
        cdef float* observed = &self.observed[0]
        cdef Py_ssize_t j, node, nearest = 0
        self.rows.copy_single(row, cells)
        for j in range(self.vectors):
            (<vecf*> observed)[j] = splatf(1)
        if self.rows.has_missing:
            for j in range(self.rows.missing_starts[row], self.rows.missing_starts[row + 1]):
                observed[self.rows.missing_columns[j]] = 0
        cdef float distances[TILE]
        cdef Py_ssize_t first = 0
        least[0] = INFINITY
        while first < rivals:
            squared_distances(<vecf*> cells, <vecf*> observed, <vecf*> &self.nodes[first, 0], self.vectors, distances)
            for node in range(min(TILE, rivals - first)):
                if distances[node] < least[0]:
                    least[0], nearest = distances[node], first + node
            first += TILE
        return nearest

    cdef void pull(self, Py_ssize_t node, float rate) noexcept nogil:
        """Move a node towards the row that was presented last."""
        cdef vecf* weights = <vecf*> &self.nodes[node, 0]
        cdef const vecf* cells = <const vecf*> &self.cells[0]
        cdef const vecf* observed = <const vecf*> &self.observed[0]
        cdef Py_ssize_t j
        for j in range(self.vectors):
            weights[j] += rate * (cells[j] - observed[j] * weights[j])

    def train_map(
        self, const Py_ssize_t[::1] rows, const double[::1] rates, const double[::1] radii,
        const double[:, ::1] positions
    ):
        """At each step, the nodes within its radius of the row's nearest move at its rate."""
        cdef Py_ssize_t step, node, winner
        cdef double across, down
        cdef float distance
        with nogil:
            for step in range(rows.shape[0]):
                winner = self.present(rows[step], self.count, &distance)
                for node in range(positions.shape[0]):
                    across, down = positions[node, 0] - positions[winner, 0], positions[node, 1] - positions[winner, 1]
                    if across * across + down * down <= radii[step] * radii[step] + 1e-9:
                        self.pull(node, rates[step])

    def train_sisters(self, const Py_ssize_t[::1] rows, float winner_rate, float sister_rate, float parent_rate):
        """One epoch for nodes 0 and 1, whose parent is node 2.

        Returns the sum of the winning distances, and the number of rows that node 1 won.
        """
        cdef Py_ssize_t step, winner, line, second_wins = 0, count = rows.shape[0]
        cdef double error = 0
        cdef float distance
        with nogil:
            for step in range(count):
                for line in range(min(self.rows.width // 16 + 1, 8) if self.rows.singles else 0):  # of 16 floats
                    prefetch(self.rows.singles + rows[min(step + 4, count - 1)] * self.rows.width + 16 * line)
                winner = self.present(rows[step], 2, &distance)
                self.pull(winner, winner_rate)
                self.pull(1 - winner, sister_rate)
                self.pull(2, parent_rate)
                error += sqrt(distance)
                second_wins += winner
        return error, second_wins


cdef inline void squared_distances(
    const vecf* cells, const vecf* observed, const vecf* weights, Py_ssize_t vectors, float* out
) noexcept nogil:
    """The squared distances from a row to TILE nodes, over its observed values."""
    cdef vecf difference
    cdef vecf sums[TILE]
    cdef Py_ssize_t j, node
    for node in range(TILE):
        sums[node] = splatf(0)
    for j in range(vectors):
        for node in range(TILE):
            difference = cells[j] - observed[j] * weights[node * vectors + j]
            sums[node] += difference * difference
    for node in range(TILE):
        out[node] = totalf(sums[node])
