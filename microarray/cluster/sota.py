"""The self-organising tree algorithm, SOTA (Herrero, Valencia and Dopazo 2001). Its steps are in `sota_tree`."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from microarray.cluster._sota.rules import beats_shuffled, shuffled_quantile, varies_beyond
from microarray.cluster._sota.tree import GrowingTree, Node
from microarray.cluster.common.lloyd import count_distinct
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Axis, Choice, Integer, Number, Seed, Standardize, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.core.tree import Dendrogram
from microarray.native.nearest import distances_to_own
from microarray.native.random import stream
from microarray.native.threads import thread_count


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

    def should_split(leaf: Node, members: Floats, random: np.random.Generator, threads: int) -> bool:
        return (
            leaf.resource > (threshold or 0)
            and count_distinct(members, 2) > 1
            and (widest is None or varies_beyond(members, leaf.profile, widest, metric, threads))
            and (not by_default or beats_shuffled(members, profiles, random))
        )

    tree = GrowingTree(values, metric, threads)
    tree.grow(k, should_split, seed, progress)
    if threshold is None and confidence is None:  # moving rows could break their promise
        tree.present_to_all_leaves()
        if by_default and tree.rejoin_pieces(lambda rows: beats_shuffled(values[rows], profiles, random)):
            tree.present_to_all_leaves()
        tree.update_inner_nodes()
    return describe(profiles, tree, {} if widest is None else {"variability_threshold": widest})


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
