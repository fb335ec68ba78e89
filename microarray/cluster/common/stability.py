"""How well each cluster survives resampling (Hennig 2007)."""

import dataclasses
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Annotated, Any, TypeVar

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import InputError
from microarray.core.method import Setting, settings_of
from microarray.core.parameters import Integer
from microarray.core.phrases import listed
from microarray.core.progress import Progress
from microarray.core.table import Numbered, Table
from microarray.native.random import stream
from microarray.native.threads import map_tasks

SAMPLED_FRACTION = 0.8  # as in consensus clustering (Monti et al. 2003)
DISSOLVED = 0.5  # Hennig's name for a cluster below this

STABILITY = Setting(
    "stability", Integer("Cluster this many random subsets again, to rate each cluster's stability.", 0, 10_000), 0
)
Resamples = Annotated[int, STABILITY.kind]
Result = TypeVar("Result", bound=Clustering)


def best_overlaps(labels: Indices, others: Indices, k: int) -> Floats:
    """For each of k clusters, its Jaccard index with the most similar of the other clusters; NaN if it is empty.

    >>> best_overlaps(np.array([0, 0, 1, 1]), np.array([1, 1, 1, 0]), 2).round(2)
    array([0.67, 0.5 ])
    """
    sizes, other_sizes = np.bincount(labels + 1, minlength=k + 1)[1:], np.bincount(others + 1)[1:]
    both = (labels != UNASSIGNED) & (others != UNASSIGNED)
    pairs, shared = np.unique(labels[both] * len(other_sizes) + others[both], return_counts=True)
    ours, theirs = np.divmod(pairs, max(len(other_sizes), 1))
    best = np.zeros(k)
    np.maximum.at(best, ours, shared / (sizes[ours] + other_sizes[theirs] - shared))
    return np.where(sizes > 0, best, np.nan)


def with_stability(
    found: Result,
    function: Callable[..., Clustering],
    resamples: int,
    seed: int,
    threads: int,
    progress: Progress,
    executor: Executor | None,
) -> Result:
    """`found`, which `function` made, with the sheet `stability.tsv`."""
    if not resamples:
        return found
    table = found.table  # its rows are what was clustered, whatever the axis
    bare = Table(
        table.values, table.row_names, Numbered(table.shape[1]), {}, {}, table.row_weights, table.column_weights
    )
    settings = {name: value for name, value in found.provenance.settings.items() if name not in ("axis", "stability")}
    if settings.get("k") == "auto" or np.size(settings.get("k", 1)) > 1:
        settings["k"] = found.k  # it is these clusters that are tested, not the choice of k
    task = partial(_overlaps_in_sample, bare, found.labels, found.k, function, settings, seed)
    overlaps = np.array(
        map_tasks(task, range(resamples), threads, progress=progress, stage="stability", executor=executor)
    )
    with np.errstate(invalid="ignore"):
        stability = np.nansum(overlaps, axis=0) / np.isfinite(overlaps).sum(axis=0)
    weak = np.flatnonzero(stability < DISSOLVED) + 1
    notes = (
        (f"clusters that dissolve when resampled (stability below {DISSOLVED}): {listed(weak, 12)}",)
        if len(weak)
        else ()
    )
    sheet = {"cluster": np.arange(1, found.k + 1), "size": found.sizes, "stability": stability}
    return dataclasses.replace(
        found, own_sheets={**found.own_sheets, "stability.tsv": sheet}, notes=found.notes + notes
    )


def _overlaps_in_sample(
    table: Table,
    labels: Indices,
    k: int,
    function: Callable[..., Clustering],
    settings: Mapping[str, Any],
    seed: int,
    resample: int,
) -> Floats:
    random = stream(seed, resample, 1)
    rows = np.sort(random.permutation(len(labels))[: round(SAMPLED_FRACTION * len(labels))])
    weights = None if table.row_weights is None else table.row_weights[rows]
    names = [table.row_names[row] for row in rows.tolist()]
    sample = dataclasses.replace(table, values=table.values[rows], row_names=names, row_weights=weights)
    if "seed" in settings_of(function):
        settings = {**settings, "seed": int(random.integers(2**62))}
    try:
        return best_overlaps(labels[rows], function(sample, **settings, threads=1).labels, k)
    except InputError:  # too few rows are left for these settings, so no cluster was found again
        return np.zeros(k)
