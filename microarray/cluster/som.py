"""Self-organising maps (Tamayo et al. 1999), and Kohonen's batch form of them.

1. Nodes have fixed places on a grid, and weights that start at random rows (`initial_weights`).
2. Draw a row, find its nearest node, and move that node and its neighbours on the grid towards the row.
3. Repeat, with a falling rate and radius (`train_online`). `train_in_batches` takes all rows in each step.
4. Label each row by its nearest node (`describe`).

The polish is `polish_by_kmeans`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from microarray.cluster._som.grid import Grid, GridShape
from microarray.cluster.common._online import Learner
from microarray.cluster.common.partition import distinct_profiles
from microarray.cluster.common.profiles import Profiles, usable_profiles
from microarray.cluster.kmeans import MAX_ITERATIONS, iterate, relocate_centers, start_from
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
from microarray.native.threads import PRODUCTS_AT_ONCE, thread_count

TAMAYO_STEPS = 50_000
MIN_STEPS_PER_NODE = 500  # Kohonen's rule of thumb
# The next three are measured by benchmarks/kmeans_constants.py.
LAST_RADIUS = 0.38  # of the batch Gaussian: narrower fits the rows better, and wider keeps the map smoother
MAX_POLISHED_NODES = 50  # a larger map is read as a picture, whose smoothness k-means would spoil
MIN_POLISH_GAIN = 0.03  # of the inertia; k-means gains less than this unless the map has run clusters together

TRAININGS = {
    "batch": "The map was trained by Kohonen's batch rule (Kohonen 2013), with a shrinking Gaussian neighbourhood.",
    "online": "The map was trained one profile at a time, with a rate that fell linearly from 0.05 to 0.003.",
    "tamayo": f"The map was trained one profile at a time, for {TAMAYO_STEPS:,} steps of GeneCluster's schedule.",
}

Schedule = Callable[[Floats], tuple[Floats, Floats]]
"""The rates and radii of the online rule, when these fractions of its steps are done."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MapClustering(Clustering):
    """Cluster i is node i of `grid`, even if it is empty, and its centre is that node's weights."""

    grid: Grid
    quantization_error: float  # the mean distance from a row to its node
    topographic_error: float  # the fraction of rows whose two nearest nodes are not adjacent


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
        str,
        Choice(
            "`batch` updates the map once for each pass, `online` after each gene, and `tamayo` is online training "
            "with GeneCluster's learning rate and radius.",
            tuple(TRAININGS),
        ),
    ] = "batch",
    polish: Annotated[
        bool | None, Flag("End with k-means. By default, only a small batch map does, and only if it then fits better.")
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
    notes, procedure = [], [TRAININGS[training]]
    if not grid:
        notes.append(f"the {layout.rows}x{layout.columns} grid was chosen from the number of rows; --grid sets another")
        procedure.append(f"Its {layout.rows}x{layout.columns} grid was chosen from the number of profiles.")

    values, distinct = distinct_profiles(profiles.values, layout.nodes)
    search, random = NearestSearch(values, threads), stream(seed)
    weights = initial_weights(search, layout, random)
    if training == "batch":
        weights = train_in_batches(search, weights, layout, epochs, threads, progress)
    elif training == "online":
        steps = max(epochs * count, MIN_STEPS_PER_NODE * layout.nodes)
        weights = train_online(search, weights, layout, steps, full_schedule(layout), random, progress)
    else:
        weights = train_online(search, weights, layout, TAMAYO_STEPS, tamayo_schedule, random, progress)

    if distinct < layout.nodes:
        notes.append(f"the table has only {counted(distinct, 'distinct profile')}, for {layout.nodes:,} nodes")
    elif polish or (polish is None and training == "batch" and layout.nodes <= MAX_POLISHED_NODES):
        before = search.nearest(weights, threads).squared_distances.sum()
        polished, inertia = polish_by_kmeans(search, weights, layout, threads)
        if polish or inertia < (1 - MIN_POLISH_GAIN) * before:
            weights = polished
            notes.append("the map was polished by k-means; --no-polish omits this")
            procedure.append("The nodes were then polished by k-means, and like nodes were kept together on the grid.")
    return describe(profiles, search, weights, layout, notes, procedure)


def suitable_shape(rows: int) -> tuple[int, int]:
    """Nodes grow with the root of the rows: 3x4 for 800, Tamayo's 5x6 for a yeast genome, and at most 10x10."""
    side = min(math.sqrt(0.4 * math.sqrt(rows)), 10)
    return max(1, round(side - 0.4)), round(side + 0.4)


def initial_weights(search: NearestSearch, grid: Grid, random: np.random.Generator) -> Floats:
    """A random row for each node."""
    count = len(search.values)
    return search.complete(search.values[random.choice(count, grid.nodes, replace=grid.nodes > count)])


def train_in_batches(
    search: NearestSearch, weights: Floats, grid: Grid, epochs: int, threads: int, progress: Progress
) -> Floats:
    """In each epoch, every node becomes the mean of the rows of the nodes around it, in a shrinking Gaussian."""
    state, widening = start_from(search, weights, threads), max(grid.rows, grid.columns) / 3 / LAST_RADIUS
    for epoch in range(1, epochs + 1):
        radius = LAST_RADIUS * max(widening, 1) ** ((epochs - epoch) / max(epochs - 1, 1))
        state.assign_rows()
        state.place_centers(grid.blur(state.totals(), radius))
        progress("training the map", epoch, epochs)
    return state.centers


def tamayo_schedule(done: Floats) -> tuple[Floats, Floats]:
    """GeneCluster's rate and radius. The rate falls too soon for the nodes to reach their clusters."""
    return 0.02 / (1 + 100 * done), 3 * (1 - done)


def full_schedule(grid: Grid) -> Schedule:
    """The rate falls linearly from 0.05, as in SOM_PAK. The radius ends below 1, where the winner moves alone."""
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
    """K-means from the weights. Returns the new weights, and their inertia.

    On a small map, spare nodes also move to where they are needed, and nodes swap places to bring like ones together.
    """
    found = iterate(search, weights, MAX_ITERATIONS, threads)
    if grid.nodes > MAX_POLISHED_NODES:
        return found.centers, found.inertia
    found = relocate_centers(search, found, threads)
    return found.centers[grid.arrangement(found.centers)], found.inertia


def describe(
    profiles: Profiles, search: NearestSearch, weights: Floats, grid: Grid, notes: list[str], procedure: list[str]
) -> MapClustering:
    """Label each row by its nearest node, and measure the map."""
    labels, runners_up, _ = search.nearest(weights, profiles.threads)
    quantization = float(np.sqrt(distances_to_own(profiles.values, weights, labels, profiles.threads)).mean())
    topographic = float(np.mean(~grid.are_adjacent(labels, runners_up)))
    rows, columns = np.divmod(np.arange(grid.nodes), grid.columns)
    places = {"grid_row": rows + 1, "grid_column": columns + 1}
    x, y = grid.positions.T
    sizes = np.bincount(labels, minlength=grid.nodes)
    sheet = {"cluster": range(1, grid.nodes + 1), **places, "x": x, "y": y, "size": sizes}
    return profiles.clustering(
        labels,
        weights,
        result=MapClustering,
        row_details={name: place[labels] for name, place in places.items()},
        notes=tuple(notes),
        procedure=tuple(procedure),
        scores={"quantization_error": quantization, "topographic_error": topographic},
        own_sheets={"grid.tsv": sheet},
        grid=grid,
        quantization_error=quantization,
        topographic_error=topographic,
    )
