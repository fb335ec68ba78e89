"""Quality-threshold clustering (Heyer, Kruglyak and Yooseph 1999, Genome Research 9:1106).

1. Z-score the rows: `z_scores`.
2. Find the jackknife distances: `close_pairs`.
3. Grow a candidate cluster from every row, and keep the largest: `largest_candidate`.
4. Remove its rows, and repeat from step 3 until the largest is too small: `extract_clusters`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from microarray.cluster._quality._candidates import Candidates
from microarray.cluster._quality._close_pairs import STEPS
from microarray.cluster._quality.close_pairs import close_pairs, linked_groups, pair_finder
from microarray.cluster.common.leftovers import AssignRest, MinSize, advice_if_few, settle_leftovers
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Flags, Floats, Indices, Sheet
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Axis, Choice, Number, Several, Standardize, Threads
from microarray.core.phrases import listed
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.rows import cluster_means, row_medians, summarize_rows
from microarray.native.threads import thread_count

# Neither changes the result. A larger table is first divided into groups that no close pair links, which saves
# memory and time (benchmarks/cluster_constants.py).
FEW_ROWS = 8000
SMALL_GROUP = 1024  # rows; smaller groups are searched together, to save calls


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QualityClustering(Clustering):
    """Each cluster's median profile, its largest distance between two members, and the row that it grew from."""

    medians: Floats
    diameters: Floats
    seeds: Indices

    def _sheets(self) -> Mapping[str, Sheet]:
        return {**super()._sheets(), "medians.tsv": self.profile_sheet(self.medians)}


class Cluster(NamedTuple):
    """A candidate that was kept."""

    rows: Indices  # as they joined, the seed first
    diameter: float


@method("Heyer, Kruglyak and Yooseph 1999, Genome Research")
def quality(
    table: TableLike,
    diameter: Annotated[
        float, Number("The largest distance allowed between two rows of a cluster.", 0, 1e100, True)
    ] = 0.3,
    min_size: MinSize = 5,
    *,
    metric: Annotated[
        str,
        Choice(
            "The jackknife correlation is the lowest of those that leave out one column, or none.",
            ("jackknife", "pearson", "euclidean"),
        ),
    ] = "jackknife",
    around: Annotated[Sequence[str] | str | None, Several("Grow clusters only from the rows with these names.")] = None,
    assign_rest: AssignRest = False,
    axis: Axis = "genes",
    standardize: Standardize = True,
    threads: Threads = None,
    progress: Progress = silent,
) -> QualityClustering:
    """Find tight clusters of bounded diameter, leaving other rows out.

    A candidate grows from every row, always by the row that widens it least, up to the diameter. The largest
    is kept, and the search repeats on the other rows. No number of clusters is needed, and nothing is random.
    The distance is one minus the correlation, unless the metric is Euclidean.

    >>> quality([[1, 2, 3, 4], [4, 1, 3, 2], [2, 4, 6, 9]], min_size=2).labels
    array([ 0, -1,  0])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize, threads, min_values=1 if metric == "euclidean" else 3)
    values = profiles.values if standardize or metric == "euclidean" else z_scores(profiles.values, threads)

    if around is None:
        is_seed = np.ones(len(values), bool)
        groups = [np.arange(len(values))]
        if len(values) > FEW_ROWS:
            groups = separate_groups(linked_groups(values, metric, diameter, threads, progress), min_size)
    else:
        is_seed = named_rows(profiles, around)
        groups = [rows_around(values, is_seed, metric, diameter, threads)]

    clusters, settled, total = [], 0, sum(map(len, groups))
    for rows in groups:
        pairs = close_pairs(values[rows], metric, diameter, threads)
        for members, steps in extract_clusters(Candidates(is_seed[rows], pairs, min_size, threads)):
            clusters.append(Cluster(rows[members], diameter * steps / STEPS))
            settled += len(members)
            progress("growing clusters", settled, total)
    progress("growing clusters", total, total)
    return describe(profiles, values, clusters, is_seed, assign_rest)


def z_scores(values: Floats, threads: int) -> Floats:
    """Step 1. A constant row becomes all 0, and correlates with nothing."""
    standardized = summarize_rows(values, threads, standardize=True).values
    return np.where(np.isnan(values), np.nan, np.nan_to_num(standardized))


def largest_candidate(candidates: Candidates) -> int | None:
    """Step 3: the seed of the largest candidate (the first, in a tie), or None if it is below the minimum size.

    Every seed has an upper bound on its candidate's size, so only those that could still be the largest are grown.
    """
    while (seed := candidates.highest_bound()) is not None and not candidates.is_grown(seed):
        candidates.grow_near(seed)
    return seed


def extract_clusters(candidates: Candidates) -> Iterator[tuple[Indices, int]]:
    """Step 4: each cluster's rows, and its diameter in `STEPS` of the largest that is allowed."""
    while (seed := largest_candidate(candidates)) is not None:
        members, diameter = candidates.candidate(seed)
        candidates.remove(members)
        yield members, diameter


def separate_groups(groups: Indices, min_size: int) -> list[Indices]:
    """Sets of rows with no close pair between them, which can therefore be clustered one by one."""
    sizes = np.bincount(groups)
    rows = np.flatnonzero(sizes[groups] >= min_size)
    small_rows_so_far = np.cumsum(sizes * ((sizes >= min_size) & (sizes < SMALL_GROUP)))
    batches = np.where(sizes[groups] < SMALL_GROUP, -1 - small_rows_so_far[groups] // SMALL_GROUP, groups)[rows]
    order = np.argsort(batches, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(batches[order])) + 1) if len(rows) else []


def named_rows(profiles: Profiles, names: Sequence[str]) -> Flags:
    """Which usable rows have one of these names."""
    wanted, row_names = set(names), profiles.table.row_names
    is_named = np.array([row_names[row] in wanted for row in profiles.rows.tolist()])
    if unusable := wanted - {row_names[row] for row in profiles.rows[is_named].tolist()}:
        reasons = {row_names[row]: reason for row, reason in profiles.set_aside.items()}
        reasons |= {row.name: row.reason for row in profiles.table.dropped}
        faults = (f"{name} ({reasons.get(name, 'no row has this name')})" for name in sorted(unusable))
        raise InputError(f"cannot grow a cluster around {listed(faults)}")
    return is_named


def rows_around(values: Floats, is_seed: Flags, metric: str, diameter: float, threads: int) -> Indices:
    """The seeds, and the rows close to any of them."""
    finder, is_close = pair_finder(values, metric, diameter, threads), is_seed.copy()
    for seed in np.flatnonzero(is_seed).tolist():
        is_close |= finder.distances_from(seed) <= diameter
    return np.flatnonzero(is_close)


def describe(
    profiles: Profiles, values: Floats, clusters: list[Cluster], is_seed: Flags, assign_rest: bool
) -> QualityClustering:
    """Number the clusters, and find their centres and medians."""
    labels = np.full(len(values), UNASSIGNED)
    for label, cluster in enumerate(clusters):
        labels[cluster.rows] = label
    labels, order = by_falling_size(labels, len(clusters))
    clusters = [clusters[label] for label in order]
    medians = np.array([row_medians(profiles.values[cluster.rows].T) for cluster in clusters])
    diameters = np.array([cluster.diameter for cluster in clusters])
    seeds = profiles.rows[[cluster.rows[0] for cluster in clusters]]
    means = cluster_means(values, labels, len(clusters), profiles.threads)
    rest = settle_leftovers(values, labels, means, assign_rest, profiles.threads)
    sheet = {
        "cluster": range(1, len(clusters) + 1),
        "seed": [profiles.table.row_names[seed] for seed in seeds.tolist()],
        "diameter": diameters,
    }
    return profiles.clustering(
        rest.labels,
        cluster_means(profiles.values, labels, len(clusters), profiles.threads),
        result=QualityClustering,
        row_notes=rest.row_notes,
        notes=advice_if_few(labels[is_seed], "raise --diameter or lower --min-size") + rest.notes,
        own_sheets={"diameters.tsv": sheet},
        medians=profiles.with_all_columns(medians.reshape(len(clusters), values.shape[1])),
        diameters=diameters,
        seeds=seeds,
    )
