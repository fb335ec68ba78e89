"""Adaptive quality-based clustering (De Smet et al. 2002, Bioinformatics 18:735).

1. Start from a trial radius, which the number of columns sets: `Problem.first_radius`.
2. Shrink a sphere to that radius, moving it to the mean of the rows inside: `locate_center`.
3. Fit the radius at which a row's posterior falls to the significance level: `fit_radius`.
4. Repeat steps 2 and 3 until the fitted radius agrees with the trial radius: `find_cluster`.
5. Remove the rows inside, keep them if they are a cluster, and start again: `extract_clusters`.

Our own last step, `verify_and_extend`, tests those clusters against noise and searches the rows that are left.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from microarray.cluster._adaptive._passes import Sphere
from microarray.cluster._adaptive.radius_model import (
    MIN_EFFECTIVE_COLUMNS,
    MIN_MODEL_COLUMNS,
    RadiusModel,
    could_be_noise,
    effective_columns,
    fit_radius_model,
)
from microarray.cluster.common.leftovers import AssignRest, MinSize, advice_if_few, settle_leftovers
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.method import method
from microarray.core.parameters import Axis, Number, Polish, Seed, Standardize, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.random import stream
from microarray.native.rows import useful_threads
from microarray.native.threads import PRODUCTS_AT_ONCE, map_tasks, thread_count

# The published search
SHRINKING_STEPS, RADIUS_TOLERANCE = 30, 0.1  # De Smet et al.
MAX_STEPS, MAX_RETRIES = 100, 10  # these only end a search that goes in circles
MAX_REJECTED = 10  # candidates in a row, after which only noise is taken to be left
# Our last step. benchmarks/cluster_constants.py shows what is lost without each of these.
TIGHT = 0.5  # a mean correlation that is enough over any number of columns
EVIDENCE = 12  # or it reaches this over the effective columns, which puts a member √12 deviations above noise
SAMPLED_STARTS = 512  # rows, among which the densest are sought
DISTANCES_AT_ONCE = 1_000_000  # from those starts, in each thread: 4 MB


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptiveClustering(Clustering):
    """Each cluster's radius about its centre, and each row's posterior (its highest, if it is unassigned)."""

    radii: Floats
    posteriors: Floats


class Cluster(NamedTuple):
    """The rows within `radius` of `center`, nearest first."""

    rows: Indices
    center: Floats
    radius: float
    model: RadiusModel


class Problem(NamedTuple):
    """What every step needs. The `sphere` knows which rows remain."""

    values: Floats
    sphere: Sphere
    effective_columns: float
    significance: float
    min_size: int
    threads: int
    progress: Progress

    @property
    def first_radius(self) -> float:
        """Step 1: half the length of a z-scored row."""
        return math.sqrt(self.values.shape[1] - 1) / 2

    def mean_correlation(self, rows: Indices) -> float:
        """The mean correlation over all pairs of these rows."""
        return float(self.sphere.mean_correlations(rows)[0][-1])

    def remove(self, rows: Indices) -> None:
        """Take these rows out of the search."""
        self.sphere.restrict(np.delete(self.sphere.rows, np.searchsorted(self.sphere.rows, rows)))
        self.progress("finding clusters", len(self.values) - len(self.sphere.rows), len(self.values))


@method("De Smet et al. 2002, Bioinformatics")
def adaptive(
    table: TableLike,
    significance: Annotated[
        float, Number("The lowest probability with which a member may belong to its cluster.", 0, 1, True)
    ] = 0.95,
    min_size: MinSize = 5,
    *,
    assign_rest: AssignRest = False,
    polish: Polish = True,
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> AdaptiveClustering:
    """Find tight clusters, each with a radius fitted to the data, leaving other rows out.

    A shrinking sphere settles on a dense spot, and a model of cluster and background says how far the
    cluster reaches. Neither a number of clusters nor a diameter is needed. A last step drops the clusters
    that noise could give, and searches the remaining rows again from their densest spots.

    >>> adaptive([[1, 2, 3, 4 + shift / 10] for shift in range(6)]).labels
    array([0, 0, 0, 0, 0, 0])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, True, threads, min_values=3)
    values, observed = profiles.values, profiles.summary.observed[profiles.rows]
    effective = effective_columns(values, observed, stream(seed, 0), threads)
    problem = Problem(values, Sphere(values, observed, threads), effective, significance, min_size, threads, progress)

    clusters, ending = extract_clusters(problem)
    procedure = [f"De Smet's search ended because {ending}; it found {counted(len(clusters), 'cluster')}."]
    if polish:
        clusters, sentence = verify_and_extend(problem, clusters, stream(seed, 1))
        procedure.append(sentence)
    progress("finding clusters", len(values), len(values))
    if not standardize:
        procedure.append("The rows were z-scored all the same, since this method's model holds for no others.")
    return describe(profiles, problem, clusters, assign_rest, (*procedure, dimension_sentence(problem)))


def locate_center(sphere: Sphere, trial_radius: float, start: Floats | None = None) -> Floats | None:
    """Step 2: where a sphere of the trial radius settles. Without a `start`, it shrinks from all the rows."""
    center, radius = start, trial_radius
    if center is None:
        sphere.enclose(math.inf)
        sphere.move_to(center := sphere.mean())
        radius = max(float(sphere.distances().max()), trial_radius)
    shrinkage = (radius - trial_radius) / SHRINKING_STEPS
    for step in range(MAX_STEPS):
        sphere.move_to(center)
        wider, radius = radius, max(trial_radius, radius - shrinkage)
        changed = sphere.enclose(radius)
        if not sphere.size:  # shrink only halfway to the nearest row
            radius = (wider + float(sphere.distances().min())) / 2
            changed = sphere.enclose(radius)
        if not sphere.size:
            return None
        if step and not changed and radius == trial_radius:
            return center
        center = sphere.mean()
    return None


def fit_radius(problem: Problem, center: Floats, trial_radius: float) -> Cluster | None:
    """Step 3: the rows within the radius that EM fits to the distances from the sphere's centre, if there are any."""
    distances, columns, significance = problem.sphere.distances(), problem.values.shape[1], problem.significance
    model = fit_radius_model(distances, trial_radius, significance, columns, problem.effective_columns, problem.threads)
    if model is None or (radius := model.radius(significance)) == 0:
        return None
    inside = np.flatnonzero(distances < radius)
    return Cluster(problem.sphere.rows[inside[np.argsort(distances[inside], kind="stable")]], center, radius, model)


def find_cluster(problem: Problem, trial_radius: float, start: Floats | None = None) -> Cluster | None:
    """Step 4. None if the centre or the radius does not settle."""
    for _ in range(MAX_RETRIES):
        center = locate_center(problem.sphere, trial_radius, start)
        if center is None or (found := fit_radius(problem, center, trial_radius)) is None:
            return None
        if abs(found.radius - trial_radius) < RADIUS_TOLERANCE * trial_radius:
            return found if len(found.rows) else None
        trial_radius, start = found.radius, None if start is None else center
    return None


def extract_clusters(problem: Problem) -> tuple[list[Cluster], str]:
    """Step 5: the clusters, and why the search ended.

    A cluster must have the minimum size, and a mean correlation of 0.5 or of three standard deviations of noise.
    """
    min_correlation = min(TIGHT, 3 / math.sqrt(problem.effective_columns - 1))
    clusters: list[Cluster] = []
    trial_radius, rejected = problem.first_radius, 0
    while len(problem.sphere.rows) >= problem.min_size:
        if rejected == MAX_REJECTED:
            return clusters, f"{rejected} candidates in a row were too small or too loose"
        if (found := find_cluster(problem, trial_radius)) is None:
            if trial_radius == problem.first_radius:
                return clusters, "no further centre and radius could be fitted"
            trial_radius = problem.first_radius
            continue
        problem.remove(found.rows)
        rejected += 1
        if len(found.rows) >= problem.min_size and problem.mean_correlation(found.rows) >= min_correlation:
            clusters.append(found)
            trial_radius, rejected = found.radius, 0
    return clusters, "too few rows remained for another cluster"


def verify_and_extend(
    problem: Problem, published: list[Cluster], random: np.random.Generator
) -> tuple[list[Cluster], str]:
    """Our last step: the final clusters, and a sentence that describes it.

    A sphere that shrinks from all the rows can settle between two loose clusters, so only tight ones are kept. It
    also keeps returning to the same empty spot, so steps 2 to 4 are run again from the densest of the other rows.
    """
    sphere = problem.sphere
    sphere.restrict(np.arange(len(problem.values)))
    cores = [verified(problem, cluster) for cluster in published]
    clusters = [core for core in cores if core and problem.mean_correlation(core.rows) >= TIGHT]
    for cluster in clusters:
        problem.remove(cluster.rows)
    kept, fruitless, starts = len(clusters), 0, dense_starts(problem, random)
    while len(sphere.rows) >= problem.min_size and fruitless < MAX_REJECTED:
        found, fruitless = cluster_near(problem, next(starts)), fruitless + 1
        if found and (core := verified(problem, found)):
            clusters.append(core)
            found, fruitless = core, 0
        if found:
            problem.remove(found.rows)
    ending = f"{fruitless} starts in a row gave none" if fruitless == MAX_REJECTED else "too few rows remained"
    return clusters, (
        f"A last step of ours (polish) kept the tight cores of {kept:,} of those, as unlikely in noise, and found "
        f"{len(clusters) - kept:,} more by starting that search from the densest of up to {SAMPLED_STARTS} randomly "
        f"drawn rows at a time, until {ending}."
    )


def verified(problem: Problem, found: Cluster) -> Cluster | None:
    """The cluster, or its rows nearest the centre, if they are enough, tight, and unlikely in noise."""
    correlations, sums, counts = problem.sphere.mean_correlations(found.rows)
    size = int(np.flatnonzero(correlations >= min(TIGHT, EVIDENCE / problem.effective_columns)).max(initial=0)) + 1
    if size < max(problem.min_size, 2):
        return None
    if size < len(found.rows):
        problem.sphere.move_to(found.center)
        edge = problem.sphere.distances()[np.searchsorted(problem.sphere.rows, found.rows[size - 1 : size + 1])]
        found = found._replace(rows=found.rows[:size], radius=float(edge.mean()))
        _, sums, counts = problem.sphere.mean_correlations(found.rows)
    return None if could_be_noise(sums, counts, size, len(problem.values), problem.effective_columns) else found


def dense_starts(problem: Problem, random: np.random.Generator) -> Iterator[Floats]:
    """The means of the neighbourhoods of one sample after another of the remaining rows, densest first."""
    values, sphere, last = problem.values, problem.sphere, problem.min_size - 1

    def neighborhood_radii(points: Floats) -> Floats:
        squares = sphere.squares_from(points)
        squares.partition(last)
        return squares[:, last].astype(np.float64)

    threads = useful_threads(values, problem.threads, passes=4)
    distances_at_once = min(DISTANCES_AT_ONCE, 1 + PRODUCTS_AT_ONCE // values.shape[1])
    while True:
        sample = random.permutation(sphere.rows)[:SAMPLED_STARTS]
        points = np.nan_to_num(values[sample])
        parts = np.array_split(points, max(threads, len(points) * len(sphere.rows) // distances_at_once))
        for place in np.argsort(np.concatenate(map_tasks(neighborhood_radii, parts, threads)), kind="stable"):
            if sample[place] in sphere.rows:
                sphere.move_to(points[place])
                distances = sphere.distances()
                nearest = sphere.rows[distances <= np.partition(distances, last)[last]]
                yield np.nansum(values[nearest], axis=0) / len(nearest)


def cluster_near(problem: Problem, start: Floats) -> Cluster | None:
    """Steps 2 to 4 from a start, with the first trial radius or, if that finds too few rows, with a wider one.

    Over many columns, no row of a loose cluster comes within the first radius of its centre.
    """
    found = find_cluster(problem, problem.first_radius, start)
    if found and len(found.rows) >= problem.min_size:
        return found
    problem.sphere.move_to(start)
    held = min(2 * problem.min_size, len(problem.sphere.rows) - 1)
    radius = float(np.sort(np.partition(problem.sphere.distances(), held)[: held + 1])[-2:].mean())
    wider = find_cluster(problem, radius, start) if radius > problem.first_radius else None
    return wider if wider and verified(problem, wider) else found


def dimension_sentence(problem: Problem) -> str:
    """How many columns the model took to be independent, and why."""
    columns, effective = problem.values.shape[1], problem.effective_columns
    in_model = max(effective, min(MIN_MODEL_COLUMNS, columns))
    return (
        f"The {columns:,} columns counted as {effective:.1f} independent ones, from the median squared correlation of "
        f"random pairs of rows (kept between {min(MIN_EFFECTIVE_COLUMNS, columns)} and {columns:,})"
        + (f", and as {in_model:g}, the fewest allowed, in fitting radii." if in_model > effective else ".")
    )


def describe(
    profiles: Profiles, problem: Problem, clusters: list[Cluster], assign_rest: bool, procedure: tuple[str, ...]
) -> AdaptiveClustering:
    """Number the clusters, and give every row its posterior."""
    labels = np.full(len(problem.values), UNASSIGNED)
    for label, cluster in enumerate(clusters):
        labels[cluster.rows] = label
    labels, order = by_falling_size(labels, len(clusters))
    clusters = [clusters[label] for label in order]
    centers = np.array([cluster.center for cluster in clusters]).reshape(len(clusters), profiles.values.shape[1])
    rest = settle_leftovers(profiles.values, labels, centers, assign_rest, profiles.threads)
    posteriors = np.zeros(len(labels))
    problem.sphere.restrict(np.arange(len(labels)))
    for label, cluster in enumerate(clusters):
        rows = np.flatnonzero((rest.labels == label) | (rest.labels == UNASSIGNED))
        problem.sphere.move_to(cluster.center)
        posteriors[rows] = np.maximum(posteriors[rows], cluster.model.posteriors(problem.sphere.distances()[rows]))
    radii = np.array([cluster.radius for cluster in clusters])
    return profiles.clustering(
        rest.labels,
        centers,
        result=AdaptiveClustering,
        row_notes=rest.row_notes,
        row_details={"posterior": posteriors},
        notes=procedure + advice_if_few(labels, "lower --significance or --min-size") + rest.notes,
        procedure=procedure,
        scores={"effective_columns": problem.effective_columns},
        own_sheets={"radii.tsv": {"cluster": range(1, len(clusters) + 1), "radius": radii}},
        radii=radii,
        posteriors=profiles.for_table(posteriors),
    )
