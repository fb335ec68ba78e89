"""The steps by which a self-organising tree grows."""

import heapq
from collections.abc import Callable, Mapping
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np

from microarray.cluster.common._online import Learner
from microarray.cluster.common.lloyd import iterate
from microarray.core.arrays import Floats, Indices
from microarray.core.progress import Progress
from microarray.native.nearest import NearestSearch, distances_to_own
from microarray.native.random import stream
from microarray.native.rows import cluster_means, fits, take_rows, useful_threads
from microarray.native.threads import map_tasks

PRESENTATIONS = 5000  # are enough: a node forgets a row within a few hundred
SETTLING_ROUNDS = 20
AT_ONCE = 64  # leaves that are tried before they are needed
_WORTH_A_THREAD = 10_000  # cells in a node; below this, threads only queue for Python's lock

Result = TypeVar("Result")


class Node(NamedTuple):
    """Some rows, in order; their mean; and their mean distance from it."""

    rows: Indices
    profile: Floats
    resource: float


SplitRule = Callable[[Node, Floats, np.random.Generator, int], bool]
"""Whether to split a leaf, given its rows' values, a random stream and some threads."""


class GrowingTree:
    """Nodes in the order in which they were made."""

    def __init__(self, values: Floats, metric: str, threads: int) -> None:
        self.values, self.metric, self.threads = values, metric, threads
        self.nodes = [self.node_of(np.arange(len(values)), threads)]
        self.children: dict[int, tuple[int, int]] = {}
        self.root = 0

    @property
    def leaves(self) -> list[int]:
        """The nodes without children."""
        return [node for node in (self.root, *chain(*self.children.values())) if node not in self.children]

    def grow(self, k: int | None, should_split: SplitRule, seed: int, progress: Progress) -> None:
        """Split the leaf with the largest resource, until there are k leaves or the rule allows no more."""

        def try_split(leaf: int, threads: int) -> list[Node]:
            node = self.nodes[leaf]
            members, random = self.members(node.rows, threads), stream(seed, int(node.rows[0]), len(node.rows))
            return self.split(node, members, random, threads) if should_split(node, members, random, threads) else []

        waiting, settled = [(0.0, self.root)], 0
        tried: dict[int, list[Node]] = {}
        while waiting and len(self.children) + 1 != k:
            if waiting[0][1] not in tried:  # a split depends on its leaf alone, so the next ones are tried with it
                wanted = min(AT_ONCE, (k - len(self.children)) // 2) if k else AT_ONCE
                next_leaves = (leaf for _, leaf in heapq.nsmallest(wanted, waiting) if leaf not in tried)
                tried |= self.on_each(try_split, {leaf: len(self.nodes[leaf].rows) for leaf in next_leaves})
            leaf = heapq.heappop(waiting)[1]
            if tried[leaf]:
                self.children[leaf] = len(self.nodes), len(self.nodes) + 1
            else:
                settled += len(self.nodes[leaf].rows)
            for child in tried.pop(leaf):
                heapq.heappush(waiting, (-child.resource, len(self.nodes)))
                self.nodes.append(child)
            progress("growing the tree", *((len(self.children) + 1, k) if k else (settled, len(self.values))))

    def split(self, leaf: Node, members: Floats, random: np.random.Generator, threads: int) -> list[Node]:
        """Train two copies of the leaf by Herrero's rule, then settle each on the mean of the rows that it wins."""
        search = NearestSearch(members, threads)
        learner = Learner(search.compiled, np.array([search.means, search.means]))
        presented = random.choice(len(members), min(len(members), PRESENTATIONS), replace=False)
        learner.train_sisters(presented, -(-PRESENTATIONS // len(members)))
        return self.settle(leaf.rows, search, learner.weights(), threads)

    def settle(self, rows: Indices, search: NearestSearch, profiles: Floats, threads: int) -> list[Node]:
        """A node for each profile, after some rounds of k-means. None is left without rows."""
        found = iterate(search, search.complete(profiles), SETTLING_ROUNDS, useful_threads(search.values, threads))
        return self.nodes_of(rows, search.values, found.labels, threads)

    def present_to_all_leaves(self) -> None:
        """Let the rows that an early split sent the wrong way cross to their nearest leaf."""
        leaves, search = self.leaves, NearestSearch(self.values, self.threads)
        profiles = np.array([self.nodes[leaf].profile for leaf in leaves])
        settled = self.settle(np.arange(len(self.values)), search, profiles, self.threads)
        for leaf, node in zip(leaves, settled, strict=True):
            self.nodes[leaf] = node

    def update_inner_nodes(self) -> None:
        """After rows have moved between leaves."""
        for node, pair in reversed(self.children.items()):
            self.nodes[node] = self.nodes[node]._replace(rows=self.rows_of(*pair))
        sizes = {node: len(self.nodes[node].rows) for node in self.children}
        updated = self.on_each(lambda node, threads: self.node_of(self.nodes[node].rows, threads), sizes)
        self.nodes = [updated.get(number, node) for number, node in enumerate(self.nodes)]

    def rejoin_pieces(self, holds_groups: Callable[[Indices], bool]) -> bool:
        """An early split can cut through a cluster, whose pieces end as leaves. Returns whether any did."""
        leaves = sorted(self.leaves, key=lambda leaf: len(self.nodes[leaf].rows))
        profiles, pieces = np.nan_to_num([self.nodes[leaf].profile for leaf in leaves]), []
        for place, leaf in enumerate(leaves[:-1]):
            distances = np.square(profiles[place + 1 :] - profiles[place]).sum(axis=1)
            nearest = leaves[place + 1 + int(distances.argmin())]
            rows = self.rows_of(nearest, leaf)
            if not holds_groups(rows):
                self.nodes[nearest] = self.node_of(rows, self.threads)
                pieces.append(leaf)
        for leaf in pieces:
            self.remove(leaf)
        return bool(pieces)

    def remove(self, leaf: int) -> None:
        """Its sister takes the place of their parent."""
        parent = next(node for node, pair in self.children.items() if leaf in pair)
        sister = sum(self.children.pop(parent)) - leaf
        for node, (left, right) in self.children.items():
            self.children[node] = sister if left == parent else left, sister if right == parent else right
        if parent == self.root:
            self.root = sister

    def on_each(self, work: Callable[[int, int], Result], sizes: Mapping[int, int]) -> dict[int, Result]:
        """`work(node, threads)` for nodes of these sizes: side by side, but for those that the rest cannot balance."""
        nodes, left, done = sorted(sizes, key=sizes.__getitem__), sum(sizes.values()), {}
        while nodes and sizes[nodes[-1]] * self.threads > 1.1 * left:
            node = nodes.pop()
            done[node], left = work(node, self.threads), left - sizes[node]
        threads = self.threads if left * self.values.shape[1] > _WORTH_A_THREAD * len(nodes) else 1
        return done | dict(map_tasks(lambda node: (node, work(node, 1)), reversed(nodes), threads))

    def nodes_of(self, rows: Indices, members: Floats, labels: Indices, threads: int) -> list[Node]:
        """A node for each label of some rows, whose values are `members`."""
        sizes = np.bincount(labels)
        profiles = cluster_means(members, labels, len(sizes), threads)
        if self.metric == "pearson":
            distances = 1 - fits(members, labels, profiles, threads, standardized=True)
        else:
            distances = np.sqrt(distances_to_own(members, profiles, labels, threads))
        order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")  # small types sort by radix
        groups, resources = np.split(rows[order], np.cumsum(sizes)[:-1]), np.bincount(labels, distances) / sizes
        return list(map(Node, groups, profiles, resources.tolist()))

    def node_of(self, rows: Indices, threads: int) -> Node:
        """The node that holds these rows."""
        return self.nodes_of(rows, self.members(rows, threads), np.zeros(len(rows), np.intp), threads)[0]

    def members(self, rows: Indices, threads: int) -> Floats:
        """The values of a node's rows."""
        return self.values if len(rows) == len(self.values) else take_rows(self.values, rows, threads)

    def rows_of(self, first: int, second: int) -> Indices:
        """The rows of two nodes, in order."""
        return np.sort(np.concatenate([self.nodes[first].rows, self.nodes[second].rows]), kind="stable")
