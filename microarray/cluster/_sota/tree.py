"""The nodes of a self-organising tree."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.native.nearest import distances_to_own
from microarray.native.rows import cluster_means, fits, take_rows


class Node(NamedTuple):
    """Some rows, in order; the node's profile; and its resource, which is their mean distance from that profile."""

    rows: Indices
    profile: Floats
    resource: float


class GrowingTree:
    """Nodes are numbered in the order in which they were made. The first holds every row, and their mean."""

    def __init__(self, values: Floats, metric: str, threads: int) -> None:
        self.values, self.metric, self.threads = values, metric, threads
        self.nodes = [self.node_of(np.arange(len(values)))]
        self.children: dict[int, tuple[int, int]] = {}  # in the order of splitting
        self.root = 0

    @property
    def leaves(self) -> list[int]:
        """The nodes without children."""
        return [node for node in (self.root, *chain(*self.children.values())) if node not in self.children]

    @property
    def labels(self) -> Indices:
        """For each row, the place of its leaf in `leaves`."""
        labels = np.empty(len(self.values), np.intp)
        for label, leaf in enumerate(self.leaves):
            labels[self.nodes[leaf].rows] = label
        return labels

    def members(self, rows: Indices, threads: int) -> Floats:
        """The values of a node's rows."""
        return self.values if len(rows) == len(self.values) else take_rows(self.values, rows, threads)

    def nodes_of(self, rows: Indices, members: Floats, labels: Indices, profiles: Floats, threads: int) -> list[Node]:
        """A node for each profile, which holds the rows with its label. `members` are the values of `rows`."""
        if self.metric == "pearson":
            distances = 1 - fits(members, labels, profiles, threads, standardized=True)
        else:
            distances = np.sqrt(distances_to_own(members, profiles, labels, threads))
        resources = np.bincount(labels, distances) / np.bincount(labels)
        return [Node(rows[labels == label], profiles[label], resources[label]) for label in range(len(profiles))]

    def node_of(self, rows: Indices) -> Node:
        """A node whose profile is the mean of these rows."""
        members, labels = self.members(rows, self.threads), np.zeros(len(rows), np.intp)
        return self.nodes_of(rows, members, labels, cluster_means(members, labels, 1, self.threads), self.threads)[0]

    def add_children(self, leaf: int, first: Node, second: Node) -> tuple[int, int]:
        """Make a leaf an inner node. Returns its children's numbers."""
        self.children[leaf] = len(self.nodes), len(self.nodes) + 1
        self.nodes += first, second
        return self.children[leaf]

    def remove(self, leaf: int) -> None:
        """The leaf's sister takes the place of their parent."""
        parent = next(node for node, pair in self.children.items() if leaf in pair)
        sister = sum(self.children.pop(parent)) - leaf
        for node, (left, right) in self.children.items():
            self.children[node] = sister if left == parent else left, sister if right == parent else right
        if parent == self.root:
            self.root = sister

    def regroup(self, labels: Indices) -> None:
        """Make these clusters the leaves, and each node the mean of the rows beneath it.

        A cluster takes the place of the leaf that gave it most rows. A leaf with two such clusters is split, and one
        with none is removed.
        """
        leaves, old_labels = self.leaves, self.labels
        heirs: dict[int, int] = {}  # for each old leaf that is taken, the node that now holds its first cluster
        for label in np.unique(labels).tolist():
            node = self.node_of(np.flatnonzero(labels == label))
            leaf = leaves[np.bincount(old_labels[node.rows]).argmax()]
            if leaf in heirs:
                heirs[leaf] = self.add_children(heirs[leaf], self.nodes[heirs[leaf]], node)[0]
            else:
                heirs[leaf], self.nodes[leaf] = leaf, node
        for leaf in leaves:
            if leaf not in heirs:
                self.remove(leaf)
        for inner, pair in reversed(self.children.items()):
            rows = np.concatenate([self.nodes[child].rows for child in pair])
            self.nodes[inner] = self.node_of(np.sort(rows, kind="stable"))
