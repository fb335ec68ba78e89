"""The grid of a self-organising map."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.parameters import Integer, Kind

MAX_NODES = 40_000  # 200x200, which is more nodes than a genome has genes


class GridShape(Kind):
    """Rows and columns: `5x6`, or a pair."""

    metavar = "ROWSxCOLUMNS"

    def convert(self, value: Any) -> tuple[int, int]:
        try:
            rows, columns = re.split("[x,\N{MULTIPLICATION SIGN}]", value.lower()) if isinstance(value, str) else value
        except (TypeError, ValueError):
            raise ValueError(f"expected rows and columns, such as 5x6, not {value!r}") from None
        rows, columns = map(Integer("", 1, 1000).convert, (rows, columns))
        if rows * columns > MAX_NODES:
            raise ValueError(f"a map has at most {MAX_NODES:,} nodes, not {rows * columns:,}")
        return rows, columns

    def show(self, value: Any) -> str:
        return f"{value[0]}x{value[1]}"


@dataclass(frozen=True)
class Grid:
    """Nodes are numbered row by row. In a hexagonal grid, every second row is shifted right by half a node."""

    rows: int
    columns: int
    topology: str

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return self.rows * self.columns

    @cached_property
    def positions(self) -> Floats:
        """The x and y of each node. Neighbours are 1 apart."""
        row, column = np.divmod(np.arange(self.nodes, dtype=float), self.columns)
        if self.topology == "hexagonal":
            return np.column_stack([column + row % 2 / 2, row * math.sqrt(3) / 2])
        return np.column_stack([column, row])

    @cached_property
    def _lattice(self) -> tuple[Floats, Floats, Indices]:
        """The squared distances among the distinct x values, and among the y values; each node's lattice point."""
        (xs, across), (ys, down) = (np.unique(axis, return_inverse=True) for axis in self.positions.T)
        return np.square(xs[:, None] - xs), np.square(ys[:, None] - ys), down * len(xs) + across

    def are_adjacent(self, nodes: Indices, others: Indices) -> Flags:
        """Whether each node is next to its partner in `others`. The diagonal neighbours of a rectangular grid count."""
        adjacent: Flags = np.square(self.positions[nodes] - self.positions[others]).sum(axis=1) < 2.5
        return adjacent

    def blur(self, vectors: Floats, radius: float) -> Floats:
        """For each node, the sum of all nodes' vectors, weighted by a Gaussian of their distance on the grid."""
        # A Gaussian works along each axis in turn, which spares a matrix of all pairs of nodes.
        across, down, places = self._lattice
        lattice = np.zeros((len(down) * len(across), vectors.shape[1]))
        lattice[places] = vectors
        rate = -0.5 / radius**2
        lattice = np.einsum("bx,yxv->ybv", np.exp(rate * across), lattice.reshape(len(down), len(across), -1))
        lattice = np.einsum("ay,yxv->axv", np.exp(rate * down), lattice)
        blurred: Floats = lattice.reshape(-1, vectors.shape[1]).take(places, axis=0)
        return blurred

    def arrangement(self, weights: Floats) -> Indices:
        """An order for the nodes' weights that brings like ones together, by swapping pairs while that helps."""
        nodes = np.arange(len(weights))
        closeness = np.exp(-np.square(self.positions[:, None] - self.positions).sum(axis=2)) - np.eye(len(nodes))
        distances = np.array([np.square(weights - weight).sum(axis=1) for weight in weights])
        while True:
            between = distances[np.ix_(nodes, nodes)]
            costs = np.einsum("ik,kj->ij", closeness, between)  # of weight j, were it at position i
            changes = costs + costs.T - costs.diagonal() - costs.diagonal()[:, None] + 2 * closeness * between
            if changes.min() >= -1e-9 * costs.max():
                return nodes
            pair = list(divmod(int(changes.argmin()), len(nodes)))
            nodes[pair] = nodes[pair[::-1]]
