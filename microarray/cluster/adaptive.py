"""Adaptive quality-based clustering (De Smet et al. 2002): locate a centre, fit its radius, accept, repeat."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Annotated, NamedTuple

import numpy as np

from microarray.cluster._adaptive._passes import Sphere
from microarray.cluster._adaptive.radius_model import RadiusModel, could_be_chance, effective_columns, fit_radius
from microarray.cluster.common.leftovers import AssignRest, MinSize, advice_if_few, settle_leftovers
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.method import method
from microarray.core.parameters import Axis, Number, Seed, Standardize, Threads
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.random import stream
from microarray.native.rows import summarize_rows, useful_threads
from microarray.native.threads import PRODUCTS_AT_ONCE, map_tasks, thread_count

SHRINKING_STEPS = 30
MOST_STEPS = 100
RADIUS_TOLERANCE = 0.1
MOST_RETRIES = 10
PATIENCE = 20  # attempts in a row that give no cluster
SAMPLED_STARTS = 512
DISTANCES_AT_ONCE = 1_000_000  # from those, in each thread
TIGHT = 0.5  # a mean correlation that is enough at any number of columns
EVIDENCE = 12  # otherwise, the least product of the two: it puts a typical member over three deviations from noise


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptiveClustering(Clustering):
    """Each cluster's radius about its centre, and each row's posterior: if unassigned, its highest."""

    radii: Floats
    posteriors: Floats


class Cluster(NamedTuple):
    """The rows within `radius` of `center`, nearest first."""

    rows: Indices
    center: Floats
    radius: float
    model: RadiusModel


@method("De Smet et al. 2002, Bioinformatics")
def adaptive(
    table: TableLike,
    significance: Annotated[
        float, Number("Least probability that a member belongs to its cluster.", 0, 1, True)
    ] = 0.95,
    min_size: MinSize = 5,
    *,
    assign_rest: AssignRest = False,
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> AdaptiveClustering:
    """Find tight clusters, each with a radius fitted to the data, leaving other rows out.

    A shrinking sphere settles on a dense spot, and a model of cluster and background says how far the
    cluster reaches. Neither a number of clusters nor a diameter is needed.

    >>> adaptive([[1, 2, 3, 4 + shift / 10] for shift in range(6)]).labels
    array([0, 0, 0, 0, 0, 0])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, True, threads, fewest_values=3)
    search = Search(profiles, significance, min_size, stream(seed, 0), progress)
    search.run(repeat(None), most_failures=1)
    # That search stalls where the sphere keeps settling on the same empty spot.
    search.sphere.restrict(np.flatnonzero(search.labels == UNASSIGNED))
    ending = search.run(dense_starts(profiles, search.sphere, min_size, stream(seed, 1)), PATIENCE)
    progress("finding clusters", len(profiles.values), len(profiles.values))

    notes = [f"the search ended because {ending}"]
    if not standardize:
        notes.append("rows were standardised all the same: this method's model holds for no others")
    return describe(profiles, search, assign_rest, tuple(notes))


def locate(sphere: Sphere, trial_radius: float, start: Floats | None) -> Floats | None:
    """The centre on which a sphere of the trial radius settles: from `start`, or shrinking from all the rows."""
    center, radius = start, trial_radius
    if center is None:
        sphere.enclose(math.inf)
        sphere.move_to(center := sphere.mean())
        radius = max(float(sphere.distances().max()), trial_radius)
    shrinkage = (radius - trial_radius) / SHRINKING_STEPS
    for step in range(MOST_STEPS):
        sphere.move_to(center)
        wider, radius = radius, max(trial_radius, radius - shrinkage)
        changed = sphere.enclose(radius)
        if not sphere.size:
            radius = (wider + float(sphere.distances().min())) / 2
            changed = sphere.enclose(radius)
        if not sphere.size:
            return None
        if step and not changed and radius == trial_radius:
            return center
        center = sphere.mean()
    return None


def dense_starts(profiles: Profiles, sphere: Sphere, min_size: int, random: np.random.Generator) -> Iterator[Floats]:
    """The neighbourhoods of one sample after another of the remaining rows, densest first."""

    def reaches(points: Floats) -> Floats:
        squares = sphere.squares_from(points)
        squares.partition(min_size - 1)
        return squares[:, min_size - 1].astype(np.float64)

    values, threads = profiles.values, useful_threads(profiles.values, profiles.threads, passes=4)
    distances_at_once = min(DISTANCES_AT_ONCE, 1 + PRODUCTS_AT_ONCE // values.shape[1])
    while True:
        sample = random.permutation(sphere.rows)[:SAMPLED_STARTS]
        points = np.nan_to_num(values[sample])
        parts = np.array_split(points, max(threads, len(points) * len(sphere.rows) // distances_at_once))
        for place in np.argsort(np.concatenate(map_tasks(reaches, parts, threads)), kind="stable"):
            if sample[place] in sphere.rows:
                sphere.move_to(points[place])
                distances = sphere.distances()
                nearest = sphere.rows[distances <= np.partition(distances, min_size - 1)[min_size - 1]]
                yield np.nansum(values[nearest], axis=0) / len(nearest)


class Search:
    """The clusters found so far, and a sphere among the rows that remain."""

    def __init__(
        self, profiles: Profiles, significance: float, min_size: int, random: np.random.Generator, progress: Progress
    ) -> None:
        values, self.threads, self.columns = profiles.values, profiles.threads, len(profiles.columns)
        observed = summarize_rows(values, self.threads).observed
        self.significance, self.min_size, self.progress = significance, min_size, progress
        self.effective = effective_columns(values, observed, random, self.threads)
        self.sphere = Sphere(values, observed, self.threads)
        self.clusters: list[Cluster] = []
        self.labels = np.full(len(values), UNASSIGNED)

    def run(self, starts: Iterator[Floats | None], most_failures: int) -> str:
        """Try one start after another. Each attempt removes rows or counts as a failure. Returns why it ended."""
        failures = fruitless = 0
        while len(self.sphere.rows) >= self.min_size:
            if failures == most_failures or fruitless == PATIENCE:
                return f"{fruitless} attempts in a row gave no cluster"
            found = self.attempt(start := next(starts))
            failures, fruitless = (0 if found else failures + 1), fruitless + 1
            if found and (cluster := self.accept(found, must_be_tight=start is None)):
                self.labels[cluster.rows] = len(self.clusters)
                self.clusters.append(cluster)
                self.progress("finding clusters", int((self.labels != UNASSIGNED).sum()), len(self.labels))
                found, fruitless = cluster, 0
            if found:
                self.sphere.restrict(np.delete(self.sphere.rows, np.searchsorted(self.sphere.rows, found.rows)))
        return "too few rows remained for another cluster"

    def attempt(self, start: Floats | None) -> Cluster | None:
        """Settle from the usual trial radius or, if that finds too few rows, from one that holds some."""
        # Never the last cluster's radius: one pair of clusters taken as one would lead to many more.
        usual_radius = math.sqrt(self.columns - 1) / 2
        found = self.settle(start, usual_radius)
        if start is None or (found and len(found.rows) >= self.min_size):
            return found
        # Over many columns, no row of a loose cluster comes near its centre.
        self.sphere.move_to(start)
        held = min(2 * self.min_size, len(self.sphere.rows) - 1)
        wider_radius = float(np.sort(np.partition(self.sphere.distances(), held)[: held + 1])[-2:].mean())
        wider = self.settle(start, wider_radius) if wider_radius > usual_radius else None
        return wider if wider and self.accept(wider) else found

    def settle(self, start: Floats | None, trial_radius: float) -> Cluster | None:
        """Locate a centre and fit its radius, until the fitted radius agrees with the trial one."""
        for _ in range(MOST_RETRIES):
            if (center := locate(self.sphere, trial_radius, start)) is None:
                return None
            distances = self.sphere.distances()
            model = fit_radius(distances, trial_radius, self.significance, self.columns, self.effective, self.threads)
            if model is None or (radius := model.radius(self.significance)) == 0:
                return None
            if abs(radius - trial_radius) < RADIUS_TOLERANCE * trial_radius:
                inside = np.flatnonzero(distances < radius)
                rows = self.sphere.rows[inside[np.argsort(distances[inside], kind="stable")]]
                return Cluster(rows, center, radius, model) if len(rows) else None
            trial_radius, start = radius, None if start is None else center
        return None

    def accept(self, found: Cluster, must_be_tight: bool = False) -> Cluster | None:
        """The cluster if it is large and tight enough; failing that, such a core of at least a quarter of its rows.

        A sphere that shrank from all the rows can settle between two loose clusters, so what it finds `must_be_tight`.
        """
        correlations, sums, counts = self.sphere.cohesion(found.rows)
        least = min(TIGHT, EVIDENCE / self.effective)
        size = int(np.flatnonzero(correlations >= least).max(initial=0)) + 1
        if size < max(self.min_size, 2, len(found.rows) / 4) or (must_be_tight and correlations[size - 1] < TIGHT):
            return None
        if size < len(found.rows):
            edge = self.sphere.distances()[np.searchsorted(self.sphere.rows, found.rows[size - 1 : size + 1])]
            found = found._replace(rows=found.rows[:size], radius=float(edge.mean()))
            _, sums, counts = self.sphere.cohesion(found.rows)
        return None if could_be_chance(sums, counts, size, len(self.labels), self.effective) else found


def describe(profiles: Profiles, search: Search, assign_rest: bool, notes: tuple[str, ...]) -> AdaptiveClustering:
    """Number the clusters, and give every row its posterior."""
    labels, order = by_falling_size(search.labels, len(search.clusters))
    clusters = [search.clusters[label] for label in order]
    centers = np.array([cluster.center for cluster in clusters]).reshape(len(clusters), profiles.values.shape[1])
    notes += advice_if_few(labels, "lower --significance or --min-size")
    rest = settle_leftovers(profiles.values, labels, centers, assign_rest, profiles.threads)
    posteriors = np.zeros(len(labels))
    search.sphere.restrict(np.arange(len(labels)))
    for label, cluster in enumerate(clusters):
        rows = np.flatnonzero((rest.labels == label) | (rest.labels == UNASSIGNED))
        search.sphere.move_to(cluster.center)
        posteriors[rows] = np.maximum(posteriors[rows], cluster.model.posteriors(search.sphere.distances()[rows]))
    radii = np.array([cluster.radius for cluster in clusters])
    return profiles.clustering(
        rest.labels,
        centers,
        result=AdaptiveClustering,
        row_notes=rest.row_notes,
        row_details={"posterior": posteriors},
        notes=notes + rest.notes,
        scores={"effective_columns": search.effective},
        sheets={"radii.tsv": {"cluster": range(1, len(clusters) + 1), "radius": radii}},
        radii=radii,
        posteriors=profiles.for_table(posteriors),
    )
