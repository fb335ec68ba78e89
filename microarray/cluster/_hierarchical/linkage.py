"""Merging the closest two clusters until one is left, by the cheapest route that gives the exact tree."""

from dataclasses import replace

import numpy as np

from microarray.cluster._hierarchical._linkage import number_merges
from microarray.cluster._hierarchical._profile_merger import ProfileMerger
from microarray.cluster._hierarchical._spanning_tree import spanning_tree, useful_edges
from microarray.cluster._hierarchical._triangle_merger import TriangleMerger
from microarray.cluster.common.distances._distance_table import TILE_SIDE
from microarray.cluster.common.distances._metrics import Formula
from microarray.cluster.common.distances.metrics import Distances, Space
from microarray.core.arrays import Floats
from microarray.core.limits import require_memory
from microarray.core.progress import Progress, silent
from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt

LINKAGES = ("single", "complete", "average", "weighted", "centroid", "median", "ward")
BY_PROFILE = ("centroid", "median")  # a cluster is measured by its profile, so heights can fall

_FEW_ROWS = 1500  # storing their distances is quicker than any way round it
_UNDIVIDED_ROWS = 8 * TILE_SIDE  # in single linkage
_MOST_STRIPS = 16  # of distances that it holds at once, one for each thread


def link(space: Space, linkage: str, progress: Progress) -> Floats:
    """The merges, in SciPy's layout."""
    if len(space) == 1:
        return np.empty((0, 4))
    on_squares = space.metric.rooted and linkage not in ("average", "weighted")
    if on_squares:
        space = replace(space, metric=space.metric._replace(rooted=False))
    merges = _merge(space, linkage, progress)
    if linkage not in BY_PROFILE:
        merges = merges[np.argsort(merges[:, 2], kind="stable")]
    heights = np.maximum(merges[:, 2], 0)
    merges[:, 2] = np.sqrt(heights) if on_squares else heights
    return number_merges(merges)


def _merge(space: Space, linkage: str, progress: Progress) -> Floats:
    """A row for each merge: one row of each of its two clusters, and its height."""
    few = _FEW_ROWS // 3 if linkage in BY_PROFILE else _FEW_ROWS  # these cannot merge many pairs in a round
    triangle_is_small = len(space) <= max(few, 4 * space.values.shape[1])  # beside the table, at least
    if linkage in BY_PROFILE:
        has_recurrence = space.is_euclidean and space.metric.formula == Formula.SQUARES
        route = _merge_in_triangle if has_recurrence and triangle_is_small else _merge_profiles
        return route(space, linkage, progress)
    space = space.ranked_once()
    if linkage == "single":
        return _merge_singly(space, progress)
    if linkage == "complete" or triangle_is_small or space.metric.rooted or not space.is_euclidean:
        return _merge_in_triangle(space, linkage, progress)
    return _merge_profiles(space.as_points(), linkage, progress)


def _merge_in_triangle(space: Space, linkage: str, progress: Progress) -> Floats:
    count = len(space)
    require_memory(
        4 * count**2,
        f"{linkage} linkage of {count:,} rows with this metric{' and gaps' if space.has_gaps else ''}",
        "keep fewer rows, or use a linkage that stores no distances: single, centroid or median, "
        "or (with Pearson's metric, and no gaps) average, weighted or ward",
    )
    return _merge_stored(Distances(space), range(count), linkage, space.threads, progress)


def _merge_stored(distances: Distances, rows: range, linkage: str, threads: int, progress: Progress) -> Floats:
    """The merges of a range of rows, which count from its start."""
    count = len(rows)
    offsets = np.arange(count) * np.arange(-1, count - 1) // 2
    triangle, merges = np.empty(count * (count - 1) // 2), np.empty((count - 1, 3))
    distances.fill(rows, rows, triangle, offsets, progress)
    _run(TriangleMerger(triangle, offsets, linkage, merges, threads), count, 100 * count, progress)
    return merges


def _merge_profiles(space: Space, linkage: str, progress: Progress) -> Floats:
    count, width = space.values.shape
    scale = 1 / max(space.radius, 1e-150) if space.metric.comes_from_products else 0
    masses = np.isfinite(space.values).astype(np.float64) if space.has_gaps and linkage == "centroid" else None
    merges = np.empty((count - 1, 3))
    cost = width + 30 if space.is_euclidean else space.cost
    merger = ProfileMerger(space.pairs(), linkage, scale, space.is_euclidean, masses, merges)
    _run(merger, count, cost * count, progress)
    return merges


def _run(merger: TriangleMerger | ProfileMerger, count: int, search_cost: int, progress: Progress) -> None:
    while merger.done < count - 1:
        check_interrupt()
        merger.advance(max(1, PRODUCTS_AT_ONCE // search_cost))
        progress("merges", merger.done, count - 1)


def _merge_singly(space: Space, progress: Progress) -> Floats:
    """The minimum spanning tree: those of two halves of the rows, and the few edges between them that can matter."""
    distances, threads, measured = Distances(space), min(space.threads, _MOST_STRIPS), 0

    def tree_of(rows: range) -> Floats:
        nonlocal measured
        if len(rows) <= _UNDIVIDED_ROWS:
            return _merge_stored(distances, rows, "single", 1, silent)
        half = len(rows) // (2 * TILE_SIDE) * TILE_SIDE  # edges count their rows from `rows.start`
        later = rows[half:]
        tree, order, gaps = spanning_tree(tree_of(later), len(later))
        edges, waiting = [tree_of(rows[:half]), tree + np.array([half, half, 0])], 0
        room = np.empty((threads, len(later), TILE_SIDE))
        for start in range(0, half, threads * TILE_SIDE):
            strips = room[: (half - start) // TILE_SIDE]
            distances.fill_strips(later, rows[start], strips)
            edges.append(useful_edges(strips, order, gaps, threads) + np.array([half, start, 0]))
            waiting, measured = waiting + len(edges[-1]), measured + strips.size
            if waiting > 8 * len(rows):  # a row amid many far ones has an edge to each
                edges, waiting = [spanning_tree(np.concatenate(edges), len(rows))[0]], 0
            progress("merges", 2 * measured // len(space), len(space))
        return spanning_tree(np.concatenate(edges), len(rows))[0]

    tree = tree_of(range(len(space)))
    progress("merges", len(space), len(space))
    return tree
