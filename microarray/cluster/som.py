"""Self-organising maps (Tamayo et al. 1999), and Kohonen's batch form of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from microarray.cluster._som.grid import Grid, GridShape
from microarray.cluster.common._online import Learner
from microarray.cluster.common.lloyd import count_distinct, iterate, relocate_centers
from microarray.cluster.common.profiles import Profiles, usable_profiles
from microarray.core.arrays import Floats
from microarray.core.clustering import Clustering
from microarray.core.limits import require_memory
from microarray.core.method import method
from microarray.core.parameters import Axis, Choice, Flag, Integer, Seed, Standardize, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.nearest import NearestSearch, distances_to_own
from microarray.native.random import stream
from microarray.native.rows import cluster_means
from microarray.native.threads import PRODUCTS_AT_ONCE, thread_count

LAST_RADIUS = 0.38  # of the batch Gaussian: narrower fits the rows better, and wider keeps the map smoother
TAMAYO_STEPS = 50_000
FEWEST_STEPS_FOR_A_NODE = 500  # Kohonen's rule of thumb
SMALL_MAP = 50  # nodes; these are read as clusters, and larger maps as pictures
WORTH_POLISHING = 0.97  # of the inertia; a fall to this means that the map had run distinct clusters together
POLISH_ROUNDS = 100

Schedule = Callable[[Floats], tuple[Floats, Floats]]
"""The rates and radii of the online rule, when these shares of its steps are done."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MapClustering(Clustering):
    """Cluster i is node i of `grid`, even if it is empty, and its centre is that node's weights."""

    grid: Grid
    quantization_error: float  # the mean distance from a row to its node
    topographic_error: float  # the share of rows whose two nearest nodes are not adjacent


@method("Tamayo et al. 1999, PNAS 96:2907")
def som(
    table: TableLike,
    grid: Annotated[
        Sequence[int] | str | None, GridShape("Rows and columns of the map; by default, to suit the table.")
    ] = None,
    epochs: Annotated[int, Integer("Passes over the table.", 1, 1_000_000)] = 20,
    *,
    topology: Annotated[str, Choice("The shape of the grid's cells.", ("rectangular", "hexagonal"))] = "rectangular",
    training: Annotated[
        str, Choice("All rows at once; one at a time; or so, by Tamayo's schedule.", ("batch", "online", "tamayo"))
    ] = "batch",
    polish: Annotated[
        bool | None, Flag("End with k-means; by default, on a small batch map where that fits far better.")
    ] = None,
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> MapClustering:
    """Lay clusters out on a grid, so that neighbouring nodes hold similar profiles.

    Each row goes to its nearest node. Clusters are numbered by grid position, row by row.

    >>> som([[1, 2, 3], [3, 2, 1], [2, 4, 7], [4, 2, 1]], grid=(1, 2)).sizes
    array([2, 2])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize, threads)
    count, columns = profiles.values.shape
    layout = Grid(*(GridShape("").convert(grid) if grid else suitable_shape(count)), topology)
    require_memory(150 * layout.nodes * columns, f"a map of {layout.nodes:,} nodes", "use a smaller --grid")
    notes = [] if grid else [f"the grid is {layout.rows}x{layout.columns}; --grid sets another"]

    search, random = NearestSearch(profiles.values, threads), stream(seed)
    weights = search.complete(profiles.values[random.choice(count, layout.nodes, replace=layout.nodes > count)])
    if training == "batch":
        weights = train_in_batches(search, weights, layout, epochs, threads, progress)
    elif training == "online":
        steps = max(epochs * count, FEWEST_STEPS_FOR_A_NODE * layout.nodes)
        weights = train_online(search, weights, layout, steps, full_schedule(layout), random, progress)
    else:
        weights = train_online(search, weights, layout, TAMAYO_STEPS, tamayo_schedule, random, progress)

    if (distinct := count_distinct(profiles.values, layout.nodes)) < layout.nodes:
        notes.append(f"the table has only {counted(distinct, 'distinct profile')}, for {layout.nodes:,} nodes")
    elif polish or (polish is None and training == "batch" and layout.nodes <= SMALL_MAP):
        before = search.nearest(weights, threads).squared_distances.sum()
        polished, inertia = polish_by_kmeans(search, weights, layout, threads)
        if polish or inertia < WORTH_POLISHING * before:
            weights = polished
            notes.append("the map was polished by k-means")
    return describe(profiles, search, weights, layout, notes)


def suitable_shape(rows: int) -> tuple[int, int]:
    """3x4 for 800 rows, 5x6 for a yeast genome, and at most 10x10."""
    side = min(math.sqrt(0.4 * math.sqrt(rows)), 10)
    return max(1, round(side - 0.4)), round(side + 0.4)


def train_in_batches(
    search: NearestSearch, weights: Floats, grid: Grid, epochs: int, threads: int, progress: Progress
) -> Floats:
    """In each epoch, every node becomes the mean of the rows of the nodes around it, in a shrinking Gaussian."""
    radii = np.geomspace(LAST_RADIUS, max(grid.rows / 3, grid.columns / 3, LAST_RADIUS), epochs)[::-1]
    for epoch, radius in enumerate(radii.tolist(), 1):
        labels = search.nearest(weights, threads).labels
        means = cluster_means(search.values, labels, grid.nodes, threads)
        counts, empty = np.bincount(labels, minlength=grid.nodes)[:, None].astype(float), np.isnan(means)
        if empty[counts[:, 0] > 0].any():  # a node has no say in a column that all its rows lack
            counts = counts * ~empty
        means[empty] = 0
        sums, totals = grid.blur(counts * means, radius), grid.blur(counts, radius)
        np.divide(sums, totals, out=weights, where=totals > 1e-100)  # a node far from all rows stays put
        progress("training the map", epoch, epochs)
    return weights


def tamayo_schedule(done: Floats) -> tuple[Floats, Floats]:
    """The rate falls too soon for the nodes to reach their clusters."""
    return 0.02 / (1 + 100 * done), 3 * (1 - done)


def full_schedule(grid: Grid) -> Schedule:
    """Both fall steadily, and for the last part the winner moves alone."""
    first_radius = max(grid.rows / 2, grid.columns / 2, 1.5)
    return lambda done: (0.05 - 0.047 * done, first_radius * (0.8 / first_radius) ** done)


def train_online(
    search: NearestSearch,
    weights: Floats,
    grid: Grid,
    steps: int,
    schedule: Schedule,
    random: np.random.Generator,
    progress: Progress,
) -> Floats:
    """At each step, draw a row, and move its nearest node and those within the radius towards it."""
    learner = Learner(search.compiled, weights)
    at_once = max(1, min(PRODUCTS_AT_ONCE // (16 * weights.size), 2**16))
    for first in range(0, steps, at_once):
        done = np.arange(first, min(first + at_once, steps)) / steps
        rows = random.integers(len(search.values), size=len(done), dtype=np.intp)
        learner.train_map(rows, *schedule(done), grid.positions)
        progress("training the map", first + len(done), steps)
    return learner.weights()


def polish_by_kmeans(search: NearestSearch, weights: Floats, grid: Grid, threads: int) -> tuple[Floats, float]:
    """The weights and their inertia. On a small map, a spare node may move to where it is needed."""
    found = iterate(search, weights, POLISH_ROUNDS, threads)
    if grid.nodes > SMALL_MAP:
        return found.centers, found.inertia
    found = relocate_centers(search, found, POLISH_ROUNDS, threads)
    return found.centers[grid.arrangement(found.centers)], found.inertia


def describe(profiles: Profiles, search: NearestSearch, weights: Floats, grid: Grid, notes: list[str]) -> MapClustering:
    """Label each row by its nearest node, and measure the map."""
    labels, runners_up, _ = search.nearest(weights, profiles.threads)
    errors = {
        "quantization_error": float(
            np.sqrt(distances_to_own(profiles.values, weights, labels, profiles.threads)).mean()
        ),
        "topographic_error": float(np.mean(~grid.are_adjacent(labels, runners_up))),
    }
    rows, columns = np.divmod(np.arange(grid.nodes), grid.columns)
    places = {"grid_row": rows + 1, "grid_column": columns + 1}
    x, y = grid.positions.T
    sheet = {
        "cluster": range(1, grid.nodes + 1),
        **places,
        "x": x,
        "y": y,
        "size": np.bincount(labels, minlength=grid.nodes),
    }
    return profiles.clustering(
        labels,
        weights,
        result=MapClustering,
        row_details={name: place[labels] for name, place in places.items()},
        notes=tuple(notes),
        scores=errors,
        sheets={"grid.tsv": sheet},
        grid=grid,
        quantization_error=errors["quantization_error"],
        topographic_error=errors["topographic_error"],
    )
