"""The self-organising tree algorithm, SOTA (Herrero, Valencia and Dopazo 2001)."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, NamedTuple

import numpy as np

from microarray.cluster._online import Learner
from microarray.cluster.lloyd import count_distinct, iterate
from microarray.cluster.profiles import Profiles, by_falling_size, usable_profiles
from microarray.cluster.sota_rules import beats_shuffled, shuffled_quantile, varies_beyond
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Axis, Choice, Integer, Number, Seed, Standardize, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.core.tree import Dendrogram
from microarray.native.nearest import NearestSearch, distances_to_own
from microarray.native.random import stream
from microarray.native.rows import cluster_means, fits, take_rows, useful_threads
from microarray.native.threads import check_interrupt, thread_count

PRESENTATIONS = 5000  # are enough: a node forgets a row within a few hundred
SETTLING_ROUNDS = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SotaClustering(Clustering):
    """Leaf i of `tree` is cluster i. The `node_` fields follow its numbering: the leaves first, the root last."""

    tree: Dendrogram
    node_names: list[str]
    node_profiles: Floats
    node_sizes: Indices
    node_resources: Floats


class Node(NamedTuple):
    """Some rows, their mean, and their mean distance from it."""

    rows: Indices
    profile: Floats
    resource: float


@method("Herrero, Valencia and Dopazo 2001, Bioinformatics 17:126")
def sota(
    table: TableLike,
    k: Annotated[int | None, Integer("Grow to this many leaves.")] = None,
    *,
    threshold: Annotated[
        float | None, Number("Grow until no leaf's mean distance to its profile exceeds this.", 0)
    ] = None,
    confidence: Annotated[
        float | None,
        Number("Grow until any two rows of a leaf are closer than all but this share of shuffled pairs.", 0, 1, True),
    ] = None,
    metric: Annotated[str, Choice("Euclidean distance, or 1 - correlation.", ("euclidean", "pearson"))] = "euclidean",
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> SotaClustering:
    """Grow a binary tree of clusters from the top, always splitting the most varied leaf.

    With none of -k, --threshold and --confidence, it grows for as long as a split clearly beats one of
    shuffled data. With several, each can stop it.

    >>> sota([[1, 2, 3], [3, 2, 1], [2, 4, 7]], k=2).labels
    array([0, 1, 0])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize or metric == "pearson", threads)
    values, random = profiles.values, stream(seed)
    if k and (distinct := count_distinct(values, k)) < k:
        raise InputError(f"cannot make {k:,} leaves: the table has only {counted(distinct, 'distinct profile')}")
    widest = None if confidence is None else shuffled_quantile(values, confidence, metric, random)
    by_default = (k, threshold, confidence) == (None, None, None)

    def should_split(leaf: Node, members: Floats) -> bool:
        return (
            leaf.resource > (threshold or 0)
            and count_distinct(members, 2) > 1
            and (widest is None or varies_beyond(members, leaf.profile, widest, metric, threads))
            and (not by_default or beats_shuffled(members, profiles, random))
        )

    tree = GrowingTree(values, metric, threads)
    settled = 0
    while len(tree.children) + 1 != k and (leaf := tree.next_leaf()) is not None:
        members = tree.members(tree.nodes[leaf].rows)
        if should_split(tree.nodes[leaf], members):
            tree.split(leaf, members, random)
        else:
            settled += len(tree.nodes[leaf].rows)
        progress("growing the tree", *((len(tree.children) + 1, k) if k else (settled, len(values))))
    if threshold is None and confidence is None:  # moving rows could break their promise
        tree.present_to_all_leaves()
        if by_default and tree.rejoin_pieces(lambda rows: beats_shuffled(values[rows], profiles, random)):
            tree.present_to_all_leaves()
        tree.update_inner_nodes()
    return describe(profiles, tree, {} if widest is None else {"variability_threshold": widest})


class GrowingTree:
    """Nodes in the order in which they were made."""

    def __init__(self, values: Floats, metric: str, threads: int) -> None:
        self.values, self.metric, self.threads = values, metric, threads
        self.nodes = [self.node_of(np.arange(len(values)))]
        self.children: dict[int, tuple[int, int]] = {}
        self.root, self.waiting = 0, [(0.0, 0)]

    @property
    def leaves(self) -> list[int]:
        """The nodes without children."""
        return [node for node in (self.root, *chain(*self.children.values())) if node not in self.children]

    def nodes_of(self, rows: Indices, members: Floats, labels: Indices) -> list[Node]:
        """A node for each label of some rows, whose values are `members`."""
        sizes = np.bincount(labels)
        profiles = cluster_means(members, labels, len(sizes), self.threads)
        if self.metric == "pearson":
            distances = 1 - fits(members, labels, profiles, self.threads, standardized=True)
        else:
            distances = np.sqrt(distances_to_own(members, profiles, labels, self.threads))
        # A stable sort of small numbers is a radix sort.
        order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
        groups, resources = np.split(rows[order], np.cumsum(sizes)[:-1]), np.bincount(labels, distances) / sizes
        return list(map(Node, groups, profiles, resources.tolist()))

    def node_of(self, rows: Indices) -> Node:
        """The node that holds these rows."""
        return self.nodes_of(rows, self.members(rows), np.zeros(len(rows), np.intp))[0]

    def members(self, rows: Indices) -> Floats:
        """The values of some rows, which are in order."""
        return self.values if len(rows) == len(self.values) else take_rows(self.values, rows, self.threads)

    def rows_of(self, first: int, second: int) -> Indices:
        """The rows of two nodes, in order."""
        return np.sort(np.concatenate([self.nodes[first].rows, self.nodes[second].rows]), kind="stable")

    def next_leaf(self) -> int | None:
        """Of those not yet considered, the one with the largest resource."""
        return heapq.heappop(self.waiting)[1] if self.waiting else None

    def split(self, leaf: int, members: Floats, random: np.random.Generator) -> None:
        """Train two copies of the leaf by Herrero's rule, then settle each on the mean of the rows that it wins."""
        rows, search = self.nodes[leaf].rows, NearestSearch(members, self.threads)
        learner = Learner(search.compiled, np.array([search.means, search.means]))
        presented = random.choice(len(rows), min(len(rows), PRESENTATIONS), replace=False)
        learner.train_sisters(presented, -(-PRESENTATIONS // len(rows)))
        self.children[leaf] = len(self.nodes), len(self.nodes) + 1
        for child in self.nodes_of(rows, members, self.settle(search, learner.weights())):
            heapq.heappush(self.waiting, (-child.resource, len(self.nodes)))
            self.nodes.append(child)

    def settle(self, search: NearestSearch, profiles: Floats) -> Indices:
        """Each row's profile, after some rounds of k-means. None is left without rows."""
        return iterate(
            search, search.complete(profiles), SETTLING_ROUNDS, useful_threads(search.values, self.threads)
        ).labels

    def present_to_all_leaves(self) -> None:
        """Let the rows that an early split sent the wrong way cross to their nearest leaf."""
        leaves = self.leaves
        profiles = np.array([self.nodes[leaf].profile for leaf in leaves])
        labels = self.settle(NearestSearch(self.values, self.threads), profiles)
        for leaf, node in zip(leaves, self.nodes_of(np.arange(len(labels)), self.values, labels), strict=True):
            self.nodes[leaf] = node

    def update_inner_nodes(self) -> None:
        """After rows have moved between leaves."""
        for node, pair in reversed(self.children.items()):
            check_interrupt()
            self.nodes[node] = self.node_of(self.rows_of(*pair))

    def rejoin_pieces(self, holds_groups: Callable[[Indices], bool]) -> bool:
        """An early split can cut through a cluster, whose pieces end as leaves. Returns whether any did."""
        leaves = sorted(self.leaves, key=lambda leaf: len(self.nodes[leaf].rows))
        profiles, pieces = np.nan_to_num([self.nodes[leaf].profile for leaf in leaves]), []
        for place, leaf in enumerate(leaves[:-1]):
            distances = np.square(profiles[place + 1 :] - profiles[place]).sum(axis=1)
            nearest = leaves[place + 1 + int(distances.argmin())]
            rows = self.rows_of(nearest, leaf)
            if not holds_groups(rows):
                self.nodes[nearest] = self.node_of(rows)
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


def describe(profiles: Profiles, tree: GrowingTree, scores: dict[str, float]) -> SotaClustering:
    """Number the leaves by falling size, and the inner nodes as they were split."""
    nodes, children, leaves = tree.nodes, tree.children, tree.leaves
    labels = np.empty(len(profiles.values), np.intp)
    for label, leaf in enumerate(leaves):
        labels[nodes[leaf].rows] = label
    labels, order = by_falling_size(labels, len(leaves))
    in_order = [leaves[label] for label in order] + list(reversed(children))
    number = {node: place for place, node in enumerate(in_order)}

    linkage, leaf_counts = np.empty((len(children), 4)), [1] * len(leaves)
    for merge, node in zip(linkage, reversed(children), strict=True):
        left, right = (number[child] for child in children[node])
        leaf_counts.append(leaf_counts[left] + leaf_counts[right])
        merge[:] = left, right, nodes[node].resource, leaf_counts[-1]
    names = [f"cluster{leaf + 1}" for leaf in range(len(leaves))] + [f"node{n}" for n in range(len(children), 0, -1)]
    node_profiles = np.array([nodes[node].profile for node in in_order])
    centers = node_profiles[: len(leaves)]
    inertia = float(distances_to_own(profiles.values, centers, labels, profiles.threads).sum())
    resources = np.array([nodes[node].resource for node in in_order])
    return profiles.clustering(
        labels,
        centers,
        result=SotaClustering,
        scores={"inertia": inertia, "largest_resource": float(resources[: len(leaves)].max()), **scores},
        tree=Dendrogram(linkage, names[: len(leaves)]),
        node_names=names,
        node_profiles=profiles.with_all_columns(node_profiles),
        node_sizes=np.array([len(nodes[node].rows) for node in in_order]),
        node_resources=resources,
    )
