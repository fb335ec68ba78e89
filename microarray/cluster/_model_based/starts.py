"""The partitions from which model-based clustering starts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from microarray.cluster._model_based.subspace import Subspace
from microarray.cluster.common.lloyd import best_partition, count_distinct
from microarray.cluster.common.profiles import Profiles
from microarray.cluster.hierarchical import hierarchical
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.errors import InputError
from microarray.core.phrases import counted
from microarray.native.nearest import NearestSearch
from microarray.native.random import stream

SAMPLE_ROWS = 1000


def sample_of(space: Subspace, grid: Sequence[tuple[str, int]], seed: int) -> Subspace:
    """Enough rows to agglomerate, and to compare starts on, for each model and k."""
    needs = (k * (20 if model[2] == "I" else 3 * space.dimensions) for model, k in grid)
    rows, wanted = len(space.points), max([SAMPLE_ROWS, *needs])
    return space if rows <= wanted else space.of_rows(np.sort(stream(seed).choice(rows, wanted, replace=False)))


def starting_partitions(space: Subspace, counts: Sequence[int], seed: int, threads: int) -> dict[int, list[Indices]]:
    """For each k that the distinct rows allow: two agglomerations by Ward's method, and k-means."""
    distinct = count_distinct(space.points, counts[-1])
    if distinct < counts[0]:
        raise InputError(f"there are only {distinct:,} distinct profiles, too few for {counts[0]:,} clusters")
    views = (space.points, _half_whitened(space.points))
    trees = [hierarchical(view, linkage="ward", metric="euclidean", threads=threads) for view in views]
    search = NearestSearch(space.points, threads)

    def partitions(k: int) -> list[Indices]:
        if k == 1:
            return [np.zeros(len(space.points), np.intp)]
        nearest_mean = best_partition(search, k, restarts=3, seed=seed, threads=threads).labels
        return [*(tree.groups(k) for tree in trees), nearest_mean]

    return {k: partitions(k) for k in counts if k <= distinct}


def _half_whitened(points: Floats) -> Floats:
    """Principal components scaled by the roots of their deviations, so that the first ones do not decide alone."""
    squares, axes = np.linalg.eigh(points.T @ points)
    scaled: Floats = points @ (axes / np.maximum(squares, 1e-12 * squares[-1]) ** 0.25)
    return scaled


def given_labels(init: Mapping[str, Any] | ArrayLike, profiles: Profiles) -> Indices:
    """The usable rows' groups, from 0. A row that is not named, or whose label is -1, None or NaN, has none."""
    names = profiles.table.row_names
    given = np.asarray(list(map(init.get, names)) if isinstance(init, Mapping) else init, dtype=object)
    if given.shape != (len(names),):
        raise InputError(f"init needs one label for each of {counted(len(names), 'row')}, not the shape {given.shape}")
    groups: dict[object, int] = {}
    labels = [
        UNASSIGNED if label in (None, UNASSIGNED) or label != label else groups.setdefault(label, len(groups))
        for label in given[profiles.rows]
    ]
    if not groups:
        raise InputError("init gives a label to none of the rows; its names must be the table's")
    return np.array(labels, dtype=np.intp)
