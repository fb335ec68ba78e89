"""Hierarchical clustering (Eisen, Spellman, Brown and Botstein 1998, PNAS 95:14863).

1. Make the table of distances between the rows: `distance_table`.
2. Merge the closest two clusters and update the table, until one is left: `merge_closest_pairs`.
3. Order the leaves: `order_leaves`.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from microarray.cluster._hierarchical import mergers
from microarray.cluster._hierarchical._linkage import number_merges, order_by_weight
from microarray.cluster._hierarchical.leaf_order import check_optimal_size, optimal
from microarray.cluster.common.distances.metrics import METRICS, Metric, Space
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Floats
from microarray.core.errors import InputError, ParameterError
from microarray.core.method import method
from microarray.core.parameters import Choice, Standardize, Threads
from microarray.core.phrases import counted, listed
from microarray.core.progress import Progress, silent
from microarray.core.table import Table, TableLike, as_table
from microarray.core.tree import CutCount, CutHeight, Dendrogram, Tree, TreeClustering
from microarray.native.rows import cluster_means, fits, summarize_rows
from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt, thread_count

CITATION = "Eisen et al. 1998, PNAS"
LINKAGES = ("single", "complete", "average", "weighted", "centroid", "median", "ward")
MAX_WEIGHT = 1e30  # so that weighted sums of squares cannot overflow
# Rounding error. Z-scoring two values that agree in 7 of their 16 digits leaves 9; a correlation loses up to 3.
VALUE_ROUNDING, CORRELATION_ROUNDING = 1e-9, 1e-13


class MetricChoice(Choice):
    """A metric, by our name for it or by another program's."""

    def convert(self, value: Any) -> str:
        name = str(value).lower().replace("centred", "centered")
        others = {"correlation": "pearson", "cosine": "uncentered", "manhattan": "cityblock", "city-block": "cityblock"}
        return super().convert(others.get(name, name))


Linkage = Annotated[str, Choice("How the distance between two clusters is measured.", LINKAGES)]
MetricName = Annotated[str, MetricChoice("How the distance between two rows is measured.", tuple(METRICS))]
LeafOrder = Annotated[
    str,
    Choice(
        "Which branch is drawn first: the one with the lower mean value, the one that is earlier in the input, "
        "or whichever puts the most similar rows side by side.",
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
        merges = agglomerate(space, linkage, progress)
        if metric == "mean-square":
            merges[:, 2] /= space.weights.sum()
        names = list(profiles.table.row_names)
        if len(profiles.rows) < len(names):
            names = [names[row] for row in profiles.rows.tolist()]
        return HierarchicalTree(
            order_leaves(Dendrogram(merges, names), profiles, space, leaf_order, progress),
            names,
            table=profiles.table,
            rows=profiles.rows,
            axis=axis,
            by_correlation=space.metric.is_correlation,
            metric=metric,
            standardized=standardize,
            notes=profiles.notes + advice_on_levels(profiles, space) if axis == "samples" else profiles.notes,
        )

    if axis != "both":
        return tree_of(axis)
    genes, samples = tree_of("genes"), tree_of("samples")
    return replace(genes, column_tree=samples, notes=genes.notes + tuple(f"sample tree: {n}" for n in samples.notes))


def agglomerate(space: Space, linkage: str, progress: Progress) -> Floats:
    """Steps 1 and 2. Returns the merges in SciPy's layout."""
    if len(space) == 1:
        return np.empty((0, 4))
    on_squares = space.metric.rooted and linkage not in ("average", "weighted")  # only means need the roots
    if on_squares:
        space = replace(space, metric=space.metric._replace(rooted=False))
    if linkage not in mergers.BY_PROFILE:
        space = space.ranked_once()
    if linkage == "single":
        merges = mergers.minimum_spanning_tree(space, progress)
    else:
        merges = merge_closest_pairs(distance_table(space, linkage, progress), progress)
    if linkage not in mergers.BY_PROFILE:  # mutual nearest neighbours may have been merged ahead of their turn
        merges = merges[np.argsort(merges[:, 2], kind="stable")]
    heights = np.maximum(merges[:, 2], 0)
    merges[:, 2] = np.sqrt(heights) if on_squares else heights
    return number_merges(merges)


def distance_table(space: Space, linkage: str, progress: Progress) -> mergers.Merging:
    """Step 1: every row is a cluster. A large table is not stored if the clusters' profiles give its entries."""
    if mergers.should_store_distances(space, linkage):
        return mergers.stored_distances(space, linkage, progress)
    return mergers.distances_on_demand(space, linkage)


def merge_closest_pairs(clusters: mergers.Merging, progress: Progress) -> Floats:
    """Step 2. One compiled call makes as many merges as take a fraction of a second."""
    merger, merges, search_cost = clusters
    while merger.done < len(merges):
        check_interrupt()
        merger.advance(max(1, PRODUCTS_AT_ONCE // search_cost))
        progress("merges", merger.done, len(merges))
    return merges


def order_leaves(tree: Dendrogram, profiles: Profiles, space: Space, leaf_order: str, progress: Progress) -> Floats:
    """Step 3: the linkage array, with the child that is drawn first on the left."""
    if leaf_order == "optimal" and len(space) > 2:
        return optimal(tree, space, progress)
    weights = profiles.rows.astype(np.float64) if leaf_order == "input" else profiles.summary.means[profiles.rows]
    order_by_weight(tree.linkage, weights)
    return tree.linkage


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
    SciPy's linkage array (linkage.tsv). An uncut tree is one cluster, and standard output gets the
    Newick form. With --axis both, it is the tree of genes that is cut.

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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HierarchicalTree(Tree):
    """A tree with the settings that it was built by, which a cut needs to describe its clusters."""

    metric: str
    standardized: bool

    def cut(self, k: int | None = None, height: float | None = None) -> TreeClustering:
        """Cut into k clusters, or at `height`. Rows that differ only by rounding error are never separated.

        Under a centred correlation, a row's fit is its correlation with its cluster's centre.
        """
        metric, notes, groups = METRICS[self.metric], self.notes, self.groups(k, height)
        profiles, _ = measurable_rows(self.table, "genes", metric, self.standardized, 1, warn_of_counts=False)
        inseparable = self.groups(height=rounding_error(profiles.values, self.metric))
        if groups.max() > inseparable.max():
            groups, distinct = inseparable, counted(int(inseparable.max()) + 1, "distinct profile")
            notes += (f"the rows have only {distinct} under this metric, so the cut gives no more clusters than that",)
        k = int(groups.max()) + 1
        labels, _ = by_falling_size(groups, k)
        centers, fit = cluster_means(profiles.values, labels, k, threads=1), None
        if metric.is_centered:
            rows, means = (summarize_rows(values, 1, standardize=True).values for values in (profiles.values, centers))
            fit = fits(rows, labels, means, threads=1, standardized=True)
            fit = np.abs(fit) if metric.absolute else fit
        return replace(profiles, notes=notes).clustering(
            labels,
            centers,
            result=TreeClustering,
            fit=fit,
            row_details={"leaf": self.starts[: len(labels)] + 1},
            tree=self,
            provenance=self.provenance,
        )


def rounding_error(values: Floats, metric: str) -> float:
    """The largest distance that rounding error alone puts between two typical rows."""
    if METRICS[metric].is_correlation:
        return CORRELATION_ROUNDING
    error = VALUE_ROUNDING * float(np.median(np.fmax.reduce(np.abs(values), axis=1)))
    return error**2 if metric == "mean-square" else error


def advice_on_levels(profiles: Profiles, samples: Space) -> tuple[str, ...]:
    """A note if the genes' means hold most of a sample's variance, as they do in uncentred log levels."""
    if not samples.metric.is_correlation or len(samples) < 3:  # the mean of two holds half by chance
        return ()
    levels = cluster_means(samples.values, np.zeros(len(samples), np.intp), 1, samples.threads)
    variance = 1 if profiles.standardized else np.mean(profiles.summary.deviations[profiles.rows] ** 2)
    advice = "all the samples correlate through the genes' mean levels; --center mean compares their changes instead"
    return (advice,) if np.nanvar(levels) > variance / 2 else ()


def measurable_rows(
    table: Table, axis: str, metric: Metric, standardize: bool, threads: int, warn_of_counts: bool = True
) -> tuple[Profiles, Space]:
    """Set aside the rows that have no distance from any other: under a correlation, the constant or all-zero ones."""
    profiles = usable_profiles(
        table, axis, standardize, threads, 2 if metric.is_correlation else 1, warn_of_counts=warn_of_counts
    )
    space = weighted_space(profiles, metric)
    if not metric.is_correlation:
        return profiles, space
    summary = summarize_rows(space.values, threads)
    unusable = (summary.observed == 0) | (summary.deviations == 0) & (metric.is_centered | (summary.means == 0))
    if not unusable.any():
        return profiles, space
    if unusable.all():
        raise InputError(
            "no row can be clustered: each is constant; --metric euclidean can cluster constant rows by their values"
        )
    values, found = profiles.values[~unusable], profiles.rows[unusable].tolist()
    names = listed(profiles.table.row_names[row] for row in found)
    profiles = replace(
        profiles,
        rows=profiles.rows[~unusable],
        has_missing=bool(np.isnan(values).any()),
        set_aside={**profiles.set_aside, **dict.fromkeys(found, "constant")},
        notes=(*profiles.notes, f"{counted(len(found), 'row')} left unassigned (constant): {names}"),
    )
    return profiles, weighted_space(profiles, metric)


def weighted_space(profiles: Profiles, metric: Metric) -> Space:
    """Columns count by their weights: Cluster 3.0's EWEIGHT for a tree of genes, and GWEIGHT for one of samples."""
    table, values, has_missing = profiles.table, profiles.values, profiles.has_missing
    if (given := table.column_weights) is None:
        return Space(values, np.ones(values.shape[1]), metric, has_missing, profiles.threads)
    if (bad := ~((given >= 0) & (given <= MAX_WEIGHT))).any():
        names = listed(table.column_names[column] for column in np.flatnonzero(bad).tolist())
        raise InputError(f"weights must lie between 0 and {MAX_WEIGHT:g}, and these do not: {names}")
    weights = given[profiles.columns]
    if not weights.any():
        raise InputError("every weight is 0, so nothing is left to measure")
    if not weights.all():
        values, weights = values.compress(weights > 0, axis=1), weights[weights > 0]
        has_missing = bool(np.isnan(values).any())
    return Space(values, weights, metric, has_missing, profiles.threads)
