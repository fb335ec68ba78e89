"""The self-organising tree algorithm, SOTA (Herrero, Valencia and Dopazo 2001).

1. The root holds the mean of all rows (`GrowingTree`).
2. The leaf with the largest resource gets two children, both copies of it (`grow`, `split`).
3. Its rows are presented in turn. The nearer child, its parent and its sister move towards each (`train_children`).
4. Step 3 is repeated until the error settles. Each row then goes to its nearer child, and step 2 follows.

The polish is `polish_by_kmeans`.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from microarray.cluster._sota.stopping import holds_clusters, shuffled_quantile, varies_beyond
from microarray.cluster._sota.tree import GrowingTree, Node
from microarray.cluster.common._online import Learner
from microarray.cluster.common.partition import count_distinct, distinct_profiles
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.cluster.kmeans import QUICK_ROUNDS, iterate, relocate_centers
from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.clustering import Clustering
from microarray.core.method import method
from microarray.core.parameters import Axis, Choice, Integer, Number, Polish, Seed, Standardize, Threads
from microarray.core.phrases import as_sentence
from microarray.core.progress import Progress, silent
from microarray.core.sheets import profile_sheet
from microarray.core.table import TableLike
from microarray.core.tree import Dendrogram
from microarray.native.nearest import NearestSearch, distances_to_own
from microarray.native.random import stream
from microarray.native.rows import cluster_means
from microarray.native.threads import check_interrupt, map_tasks, thread_count

# These five are the defaults of Herrero's program, as in the R package clValid.
WINNER_RATE, PARENT_RATE, SISTER_RATE = 0.01, 0.005, 0.001
TOLERANCE, MAX_EPOCHS = 1e-4, 1000

SplitRule = Callable[[Node, Floats], bool]
"""Whether to split a leaf, given the values of its rows."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SotaClustering(Clustering):
    """Leaf i of `tree` is cluster i. The `node_` fields follow its numbering: the leaves first, the root last."""

    tree: Dendrogram
    node_names: list[str]
    node_profiles: Floats
    node_sizes: Indices
    node_resources: Floats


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
        Number(
            "Grow until any two rows of a leaf are closer than all but this fraction of shuffled pairs.", 0, 1, True
        ),
    ] = None,
    metric: Annotated[str, Choice("Euclidean distance, or 1 - correlation.", ("euclidean", "pearson"))] = "euclidean",
    polish: Polish = True,
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> SotaClustering:
    """Grow a binary tree of clusters from the top, always splitting the most varied leaf.

    With none of -k, --threshold and --confidence, it grows for as long as a leaf holds clusters that shuffled data
    does not. With several, each can stop it.

    >>> sota([[1, 2, 3], [3, 2, 1], [2, 4, 7]], k=2).labels
    array([0, 1, 0])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize or metric == "pearson", threads)
    values = distinct_profiles(profiles.values, k or 2, required=bool(k))[0]
    widest = None if confidence is None else shuffled_quantile(values, confidence, metric, stream(seed))
    automatic = (k, threshold, confidence) == (None, None, None)
    has_clusters = partial(holds_clusters, profiles=profiles, seed=seed)

    def should_split(leaf: Node, members: Floats) -> bool:
        return (
            leaf.resource > (threshold or 0)
            and count_distinct(members, 2) > 1
            and (widest is None or varies_beyond(members, leaf.profile, widest, metric, 1))
            and (not automatic or has_clusters(members))
        )

    tree = GrowingTree(values, metric, threads)
    grow(tree, k, should_split, seed, progress)
    steps = ["a leaf was split for as long as it held distinct clusters or, if large, beat shuffled data"] * automatic
    if polish and (threshold, confidence) == (None, None):
        tree.regroup(polish_by_kmeans(tree, has_clusters if automatic else None))
        rejoined = ", and leaves that were pieces of one cluster were joined" * automatic
        steps.append(f"the leaves were polished by k-means{rejoined}")
    elif polish:  # moving rows between leaves could break what these rules promise
        tree.regroup(tree.labels)
        steps.append("the tree was polished by setting each node to the mean of its profiles")
    return describe(profiles, tree, {} if widest is None else {"variability_threshold": widest}, steps)


def grow(tree: GrowingTree, k: int | None, should_split: SplitRule, seed: int, progress: Progress) -> None:
    """Split the leaf with the largest resource, until there are k leaves or the rule allows no more."""

    def try_split(leaf: int) -> list[Node]:
        node = tree.nodes[leaf]
        members = tree.members(node.rows, 1)
        return split(tree, node, members, stream(seed, leaf)) if should_split(node, members) else []

    waiting, settled = [(0.0, tree.root)], 0
    tried: dict[int, list[Node]] = {}
    while waiting and len(tree.children) + 1 != k:
        if waiting[0][1] not in tried:  # a split depends on its leaf alone, so other threads try the next ones
            ahead = 1 if tree.threads == 1 else max(1, (k - len(tree.children)) // 2) if k else len(waiting)
            leaves = [leaf for _, leaf in heapq.nsmallest(ahead, waiting) if leaf not in tried]
            tried.update(zip(leaves, map_tasks(try_split, leaves, tree.threads), strict=True))
        leaf = heapq.heappop(waiting)[1]
        if family := tried.pop(leaf):
            tree.nodes[leaf] = family[0]
            for child in tree.add_children(leaf, *family[1:]):
                heapq.heappush(waiting, (-tree.nodes[child].resource, child))
        else:
            settled += len(tree.nodes[leaf].rows)
        progress("growing the tree", *((len(tree.children) + 1, k) if k else (settled, len(tree.values))))


def split(tree: GrowingTree, leaf: Node, members: Floats, random: np.random.Generator) -> list[Node]:
    """Train two copies of a leaf, and give each row to the nearer. Returns the moved leaf, then its children."""
    search, order = NearestSearch(members, 1), random.permutation(len(members))
    # The profile of a tiny leaf can lie so far from its rows that one child wins them all. Their mean cannot.
    for start in (search.complete(leaf.profile), search.means):
        profiles = train_children(search, start, order)
        labels = search.nearest(profiles[:2], 1).labels
        if 0 < labels.sum() < len(labels):
            return [leaf._replace(profile=profiles[2]), *tree.nodes_of(leaf.rows, members, labels, profiles[:2], 1)]
    return []


def train_children(search: NearestSearch, profile: Floats, order: Indices) -> Floats:
    """Present the rows, epoch by epoch, until the error settles. Returns both children's profiles and the parent's."""
    learner, last_error = Learner(search.compiled, np.array([profile] * 3)), math.inf
    for _ in range(MAX_EPOCHS):
        check_interrupt()
        error, second_wins = learner.train_sisters(order, WINNER_RATE, SISTER_RATE, PARENT_RATE)
        if 0 < second_wins < len(order) and abs(error - last_error) < TOLERANCE * error:
            break
        last_error = error
    return learner.weights()


def polish_by_kmeans(tree: GrowingTree, has_clusters: Callable[[Floats], bool] | None) -> Indices:
    """New labels, by k-means from the leaves, so that rows which an early split sent the wrong way can cross over.

    Such a split can also cut through a cluster. So with `has_clusters`, each leaf joins its nearest larger one
    if the two together would not be split.
    """
    search, threads = NearestSearch(tree.values, tree.threads), tree.threads
    leaves = np.array([tree.nodes[leaf].profile for leaf in tree.leaves])
    found = iterate(search, search.complete(leaves), QUICK_ROUNDS, threads)
    found = relocate_centers(search, found, threads, QUICK_ROUNDS)
    if has_clusters is None:
        return found.labels
    labels, by_size = found.labels, np.argsort(np.bincount(found.labels), kind="stable")
    centers = cluster_means(tree.values, labels, len(by_size), threads)
    for place, leaf in enumerate(by_size[:-1].tolist(), 1):
        nearest = by_size[place + np.nansum(np.square(centers[by_size[place:]] - centers[leaf]), axis=1).argmin()]
        if not has_clusters(tree.values[(labels == leaf) | (labels == nearest)]):
            labels[labels == leaf] = nearest
    centers = cluster_means(tree.values, labels, len(by_size), threads)[np.unique(labels)]
    return iterate(search, search.complete(centers), QUICK_ROUNDS, threads).labels


def describe(profiles: Profiles, tree: GrowingTree, scores: dict[str, float], steps: list[str]) -> SotaClustering:
    """Number the leaves by falling size, and the inner nodes as they were split."""
    nodes, children, leaves = tree.nodes, tree.children, tree.leaves
    labels, order = by_falling_size(tree.labels, len(leaves))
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
    sizes = np.array([len(nodes[node].rows) for node in in_order])
    parents = {child: names[number[node]] for node, pair in children.items() for child in pair}
    sheet: Sheet = {"node": names, "parent": list(map(parents.get, in_order)), "size": sizes, "resource": resources}
    node_profiles = profiles.with_all_columns(node_profiles)
    return profiles.clustering(
        labels,
        centers,
        result=SotaClustering,
        scores={"inertia": inertia, "largest_resource": float(resources[: len(leaves)].max()), **scores},
        own_sheets={"nodes.tsv": profile_sheet(sheet, profiles.table.column_names, node_profiles)},
        notes=tuple(steps),
        procedure=tuple(map(as_sentence, steps)),
        tree=Dendrogram(linkage, names[: len(leaves)]),
        node_names=names,
        node_profiles=node_profiles,
        node_sizes=sizes,
        node_resources=resources,
    )
