"""Hierarchical clustering: measure the rows, merge the closest pair until one is left, order the leaves, cut."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from microarray.cluster._hierarchical._linkage import order_by_weight
from microarray.cluster._hierarchical.leaf_order import check_optimal_size, optimal
from microarray.cluster._hierarchical.linkage import LINKAGES, link
from microarray.cluster.common.distances.metrics import METRICS, Metric, Space
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Floats, Indices
from microarray.core.errors import InputError, ParameterError
from microarray.core.method import method
from microarray.core.parameters import Choice, Standardize, Threads
from microarray.core.phrases import counted, listed
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike, as_table
from microarray.core.tree import CutCount, CutHeight, Dendrogram, Tree, TreeClustering
from microarray.native.rows import cluster_means, fits, summarize_rows
from microarray.native.threads import thread_count

CITATION = "Eisen et al. 1998, PNAS"
LARGEST_WEIGHT = 1e30


class MetricChoice(Choice):
    """Also takes the names that other programs use."""

    def convert(self, value: Any) -> str:
        name = str(value).lower().replace("centred", "centered")
        others = {"correlation": "pearson", "cosine": "uncentered", "manhattan": "cityblock", "city-block": "cityblock"}
        return super().convert(others.get(name, name))


Linkage = Annotated[str, Choice("How far apart two clusters are.", LINKAGES)]
MetricName = Annotated[str, MetricChoice("How far apart two rows are.", tuple(METRICS))]
LeafOrder = Annotated[
    str,
    Choice(
        "Which branch goes first: that of lower mean value, that which is earlier in the input, "
        "or whichever puts the most alike rows side by side.",
        ("mean", "input", "optimal"),
    ),
]
Axes = Annotated[str, Choice("Cluster the rows (genes), the columns (samples) or both.", ("genes", "samples", "both"))]


@method(CITATION)
def hierarchical(
    table: TableLike,
    linkage: Linkage = "average",
    metric: MetricName = "pearson",
    *,
    leaf_order: LeafOrder = "mean",
    axis: Axes = "genes",
    standardize: Standardize = False,
    threads: Threads = None,
    progress: Progress = silent,
) -> Tree:
    """The tree of a table's rows. With `axis="both"`, that of the samples is its `column_tree`.

    >>> tree = hierarchical([[1, 2, 3], [3, 2, 1], [2, 4, 7], [6, 4, 1]])
    >>> tree.linkage.shape, tree.cut(k=2).labels
    ((3, 4), array([0, 1, 0, 1]))
    """
    table, threads = as_table(table), thread_count(threads)

    def tree_of(axis: str) -> Tree:
        profiles, space = measurable_rows(table, axis, METRICS[metric], standardize, threads)
        if leaf_order == "optimal":
            check_optimal_size(len(profiles.rows))
        merges = link(space, linkage, progress)
        if metric == "mean-square":
            merges[:, 2] /= space.weights.sum()
        names = list(profiles.table.row_names)
        if profiles.set_aside:
            names = [names[row] for row in profiles.rows.tolist()]
        return Tree(
            order_leaves(Dendrogram(merges, names), profiles, space, leaf_order, progress),
            names,
            table=profiles.table,
            rows=profiles.rows,
            axis=axis,
            by_correlation=space.metric.is_correlation,
            describe_groups=partial(describe_groups, profiles, space.metric),
            notes=profiles.notes,
        )

    if axis != "both":
        return tree_of(axis)
    genes, samples = tree_of("genes"), tree_of("samples")
    return replace(genes, column_tree=samples, notes=genes.notes + tuple(f"sample tree: {n}" for n in samples.notes))


@method(CITATION)
def hierarchical_clusters(
    table: TableLike,
    k: CutCount = None,
    *,
    height: CutHeight = None,
    linkage: Linkage = "average",
    metric: MetricName = "pearson",
    leaf_order: LeafOrder = "mean",
    axis: Axes = "genes",
    standardize: Standardize = False,
    threads: Threads = None,
    progress: Progress = silent,
) -> TreeClustering:
    """Build a tree by merging the closest two clusters until one is left, and cut it with -k or --height.

    The tree is written for Java TreeView (tree.cdt, tree.gtr, tree.atr), as Newick (tree.nwk) and as
    SciPy's linkage array (linkage.tsv). Uncut, it counts as one cluster, and standard output gets the
    Newick form. With --axis both, the cut is of the genes.

    In Python, the result carries its `tree`.
    """
    if k is not None and height is not None:
        raise ParameterError("height", "cut either at a height or into k clusters, not both")
    tree = hierarchical(
        table,
        linkage,
        metric,
        leaf_order=leaf_order,
        axis=axis,
        standardize=standardize,
        threads=threads,
        progress=progress,
    )
    if k is None and height is None:
        whole = tree.cut(k=1)
        return replace(whole, notes=(*whole.notes, "the tree was not cut; -k or --height gives clusters"))
    return tree.cut(k, height)


def measurable_rows(
    table: TableLike, axis: str, metric: Metric, standardize: bool, threads: int
) -> tuple[Profiles, Space]:
    """Set aside the rows that have no distance from any other: under a correlation, the constant or all-zero ones."""
    profiles = usable_profiles(table, axis, standardize, threads, fewest_values=2 if metric.is_correlation else 1)
    space = weighted_space(profiles, metric)
    if not metric.is_correlation:
        return profiles, space
    summary = summarize_rows(space.values, threads)
    unusable = (summary.observed == 0) | (summary.deviations == 0) & (metric.ignores_level | (summary.means == 0))
    if not unusable.any():
        return profiles, space
    if unusable.all():
        raise InputError("no row can be clustered: each is constant; --metric euclidean clusters rows by level")
    values, found = profiles.values[~unusable], profiles.rows[unusable].tolist()
    names = listed(profiles.table.row_names[row] for row in found)
    profiles = replace(
        profiles,
        values=values,
        rows=profiles.rows[~unusable],
        has_gaps=bool(np.isnan(values).any()),
        set_aside={**profiles.set_aside, **dict.fromkeys(found, "constant")},
        notes=(*profiles.notes, f"{counted(len(found), 'row')} left unassigned (constant): {names}"),
    )
    return profiles, weighted_space(profiles, metric)


def weighted_space(profiles: Profiles, metric: Metric) -> Space:
    """Columns count by their weights: Cluster 3.0's EWEIGHT for a tree of genes, and GWEIGHT for one of samples."""
    table, values, has_gaps = profiles.table, profiles.values, profiles.has_gaps
    if (given := table.column_weights) is None:
        return Space(values, np.ones(values.shape[1]), metric, has_gaps, profiles.threads)
    if (bad := ~((given >= 0) & (given <= LARGEST_WEIGHT))).any():
        names = listed(table.column_names[column] for column in np.flatnonzero(bad).tolist())
        raise InputError(f"weights must lie between 0 and {LARGEST_WEIGHT:g}, and these do not: {names}")
    weights = given[profiles.columns]
    if not weights.any():
        raise InputError("every weight is 0, so nothing is left to measure")
    if not weights.all():
        values, weights = values.compress(weights > 0, axis=1), weights[weights > 0]
        has_gaps = bool(np.isnan(values).any())
    return Space(values, weights, metric, has_gaps, profiles.threads)


def order_leaves(tree: Dendrogram, profiles: Profiles, space: Space, leaf_order: str, progress: Progress) -> Floats:
    """The linkage, with the child that goes first on the left."""
    if leaf_order == "optimal" and len(space) > 2:
        return optimal(tree, space, progress)
    if leaf_order == "input":
        weights = profiles.rows.astype(np.float64)
    else:
        given = profiles.table.values[profiles.rows] if profiles.standardized else profiles.values
        weights = summarize_rows(given, profiles.threads).means
    order_by_weight(tree.linkage, weights)
    return tree.linkage


def describe_groups(profiles: Profiles, metric: Metric, tree: Tree, groups: Indices) -> TreeClustering:
    """The clustering for a cut. Under a centred correlation, a row's fit is its correlation with its centre."""
    k, leaves = int(groups.max()) + 1, len(groups)
    labels, _ = by_falling_size(groups, k)
    centers, fit = cluster_means(profiles.values, labels, k, profiles.threads), None
    if metric.ignores_level:
        rows, shapes = (
            summarize_rows(values, profiles.threads, standardize=True).values for values in (profiles.values, centers)
        )
        fit = fits(rows, labels, shapes, profiles.threads, standardized=True)
        fit = np.abs(fit) if metric.absolute else fit
    notes = tree.notes
    if k > (distinct := 1 + int(np.count_nonzero(tree.levels > 1e-14 * tree.levels[-1]))):
        notes += (f"with only {counted(distinct, 'distinct profile')}, the cut parts rows that are equal",)
    places = tree.starts[:leaves] + 1
    return replace(profiles, notes=notes).clustering(
        labels,
        centers,
        result=TreeClustering,
        fit=fit,
        row_details={"leaf": places},
        tree=tree,
        provenance=tree.provenance,
    )
