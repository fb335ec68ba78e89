"""Presenting rows one at a time to the nodes of a self-organising map or tree."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy

from microarray.native._nearest cimport Rows
from microarray.native.vectors cimport FLOAT_LANES, splatf, totalf, vecf

cdef enum:
    TILE = 4  # nodes

cdef double WINNER_RATE = 0.01, SISTER_RATE = 0.001, TOLERANCE = 1e-4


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
        nodes[:self.count, :rows.width] = (weights - rows.origin) * rows.scale
        self.nodes = nodes

    def weights(self):
        """The nodes, in the units of the table."""
        return np.array(self.nodes, float)[:self.count, :self.rows.width] / self.rows.scale + self.rows.origin

    cdef Py_ssize_t present(self, Py_ssize_t row, float* least) noexcept nogil:
        """The nearest node, and its squared distance."""
        cdef float* cells = &self.cells[0]
        cdef float* observed = &self.observed[0]
        cdef Py_ssize_t j, node, nearest = 0
        memcpy(cells, &self.rows.singles[row, 0], self.rows.width * sizeof(float))
        for j in range(self.vectors):
            (<vecf*> observed)[j] = splatf(1)
        for j in range(self.rows.gap_starts[row], self.rows.gap_starts[row + 1]):
            observed[self.rows.gap_columns[j]] = 0
        cdef float distances[TILE]
        cdef Py_ssize_t first = 0
        least[0] = INFINITY
        while first < self.count:
            squared_distances(<vecf*> cells, <vecf*> observed, <vecf*> &self.nodes[first, 0], self.vectors, distances)
            for node in range(min(TILE, self.count - first)):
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
                winner = self.present(rows[step], &distance)
                for node in range(positions.shape[0]):
                    across, down = positions[node, 0] - positions[winner, 0], positions[node, 1] - positions[winner, 1]
                    if across * across + down * down <= radii[step] * radii[step] + 1e-9:
                        self.pull(node, rates[step])

    def train_sisters(self, const Py_ssize_t[::1] rows, Py_ssize_t most_epochs):
        """Present the rows to two nodes, until both win some and the mean winning distance settles."""
        cdef Py_ssize_t step, winner, second_wins
        cdef double error = INFINITY, last_error
        cdef float distance
        with nogil:
            for _ in range(most_epochs):
                last_error, error, second_wins = error, 0, 0
                for step in range(rows.shape[0]):
                    winner = self.present(rows[step], &distance)
                    self.pull(winner, WINNER_RATE)
                    self.pull(1 - winner, SISTER_RATE)
                    error += sqrt(distance)
                    second_wins += winner
                if 0 < second_wins < rows.shape[0] and fabs(error - last_error) < TOLERANCE * error:
                    break


cdef inline void squared_distances(
    const vecf* cells, const vecf* observed, const vecf* weights, Py_ssize_t vectors, float* out
) noexcept nogil:
    """To TILE nodes at once, which share the reading of the row."""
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
