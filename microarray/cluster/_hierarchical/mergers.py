"""Three ways to know the distances between clusters. All give the exact tree, and differ in time and memory.

A merge is recorded as one row from each of its two clusters, and their distance.
"""

from typing import NamedTuple

import numpy as np

from microarray.cluster._hierarchical._profile_merger import ProfileMerger
from microarray.cluster._hierarchical._spanning_tree import spanning_tree, useful_edges
from microarray.cluster._hierarchical._triangle_merger import TriangleMerger
from microarray.cluster.common.distances._distance_table import TILE_SIDE
from microarray.cluster.common.distances._metrics import Formula
from microarray.cluster.common.distances.metrics import Distances, Space
from microarray.core.arrays import Floats
from microarray.core.limits import require_memory
from microarray.core.progress import Progress, silent

BY_PROFILE = ("centroid", "median")  # these linkages measure a cluster by its profile, so heights can fall

SMALL_TABLE_ROWS = 1500  # storing their distances is the quickest way (benchmarks/cluster_constants.py)
UNDIVIDED_ROWS = 8 * TILE_SIDE  # in single linkage; their distances, 0.6 MB, fit the second-level cache
CACHED_CELLS = 250_000  # of profiles, 1 MB; more outgrow that cache, and are searched by way of anchors
MAX_STRIPS = 16  # of distances that single linkage holds at once, one for each thread; it bounds the memory


class Merging(NamedTuple):
    """Clusters that are ready to be merged."""

    merger: TriangleMerger | ProfileMerger
    merges: Floats  # which the merger fills in
    search_cost: int  # roughly the multiplications that finding one cluster's nearest neighbour takes


def should_store_distances(space: Space, linkage: str) -> bool:
    """Whether the table of distances must be stored, or is small enough to be the quickest way."""
    rows, columns = space.values.shape
    if linkage in BY_PROFILE:  # these merge one pair at a time, which is slower in a stored table
        has_update_formula = space.is_euclidean and space.metric.formula == Formula.SQUARES
        return has_update_formula and rows <= max(SMALL_TABLE_ROWS // 3, 4 * columns)
    follows_from_profiles = linkage != "complete" and space.is_euclidean and not space.metric.rooted
    return not follows_from_profiles or rows <= max(SMALL_TABLE_ROWS, 4 * columns)


def stored_distances(space: Space, linkage: str, progress: Progress) -> Merging:
    """Measure every pair of rows, and store the lower triangle."""
    require_memory(
        4 * len(space) ** 2,
        f"{linkage} linkage of {len(space):,} rows with this metric{' and missing values' * space.has_missing}",
        "keep fewer rows, or use a linkage that stores no distances: single, centroid or median, "
        "or (with Pearson's metric, and no missing values) average, weighted or ward",
    )
    return _triangle(Distances(space), range(len(space)), linkage, space.threads, progress)


def distances_on_demand(space: Space, linkage: str) -> Merging:
    """Keep one profile for each cluster, and measure a distance when it is needed."""
    space = space if linkage in BY_PROFILE else space.as_points()
    count = len(space)
    scale = 1 / max(space.radius, 1e-150) if space.metric.comes_from_products else 0
    counts = np.isfinite(space.values).astype(np.float64) if space.has_missing and linkage == "centroid" else None
    merges = np.empty((count - 1, 3))
    anchored = CACHED_CELLS // len(space.weights) if linkage in BY_PROFILE and space.is_euclidean else count
    merger = ProfileMerger(space.pairs(), linkage, scale, space.is_euclidean, counts, anchored, merges)
    return Merging(merger, merges, count * (space.cost // 10 if space.is_euclidean else space.cost))


def minimum_spanning_tree(space: Space, progress: Progress) -> Floats:
    """Its edges are the merges of single linkage (Gower and Ross 1969).

    It is made from the trees of the two halves of the rows, and the few edges between them that can matter.
    """
    distances, threads, measured = Distances(space), min(space.threads, MAX_STRIPS), 0

    def tree_of(rows: range) -> Floats:
        """The edges count their rows from `rows.start`."""
        nonlocal measured
        if len(rows) <= UNDIVIDED_ROWS:
            merger, merges, _ = _triangle(distances, rows, "single", 1, silent)
            merger.advance(len(rows) ** 2)
            return merges
        half = len(rows) // (2 * TILE_SIDE) * TILE_SIDE
        later = rows[half:]
        tree, order, heights = spanning_tree(tree_of(later), len(later))
        edges, waiting = [tree_of(rows[:half]), tree + np.array([half, half, 0])], 0
        room = np.empty((threads, len(later), TILE_SIDE))
        for start in range(0, half, threads * TILE_SIDE):
            strips = room[: (half - start) // TILE_SIDE]
            distances.fill_strips(later, rows[start], strips)
            edges.append(useful_edges(strips, order, heights, threads) + np.array([half, start, 0]))
            waiting, measured = waiting + len(edges[-1]), measured + strips.size
            if waiting > 8 * len(rows):  # a central row can have an edge to every other, so bound the memory
                edges, waiting = [spanning_tree(np.concatenate(edges), len(rows))[0]], 0
            progress("merges", 2 * measured // len(space), len(space))
        return spanning_tree(np.concatenate(edges), len(rows))[0]

    tree = tree_of(range(len(space)))
    progress("merges", len(space), len(space))
    return tree


def _triangle(distances: Distances, rows: range, linkage: str, threads: int, progress: Progress) -> Merging:
    count = len(rows)
    offsets = np.arange(count) * np.arange(-1, count - 1) // 2
    triangle, merges = np.empty(count * (count - 1) // 2), np.empty((count - 1, 3))
    distances.fill(rows, rows, triangle, offsets, progress)
    return Merging(TriangleMerger(triangle, offsets, linkage, merges, threads), merges, 100 * count)
