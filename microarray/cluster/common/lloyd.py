"""The steps of k-means, which other methods also use for their starts.

Lloyd's iteration as Tavazoie et al. (1999) applied it, from the centres that `seeding` gives.
"""

from collections.abc import Iterator
from itertools import islice
from threading import Lock
from typing import NamedTuple

import numpy as np

from microarray.cluster.common import _lloyd
from microarray.cluster.common._lloyd import Lloyd
from microarray.cluster.common.seeding import plus_plus_starts, random_starts
from microarray.core.arrays import Floats, Indices
from microarray.core.progress import Progress, silent
from microarray.native.nearest import NearestSearch, distances_to_own
from microarray.native.rows import useful_threads
from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt, map_tasks, one_blas_thread

TRIAL_ROUNDS, EXCHANGING_TRIAL_ROUNDS = 25, 8
FINALISTS = 2
LARGE_CLUSTER = 1000  # rows; one of them barely moves the centre, so exchanges gain nothing
MOST_RELOCATIONS = 10
KEPT_PROMISE = 0.25  # below this share, the loose clusters were only broad, and held no groups
_WORTH_A_THREAD = 1_000_000  # products in all starts' first rounds; below this, threads only queue for Python's lock


class Partition(NamedTuple):
    """One converged start."""

    labels: Indices
    centers: Floats
    squared_distances: Floats  # from each row to its centre, over observed cells
    inertia: float  # their sum
    iterations: int
    converged: bool


class Move(NamedTuple):
    """Join two clusters, and use the spare centre to split a loose one."""

    spare: int
    partner: int
    loosest: int
    promise: float  # the fall in inertia that is hoped for


def best_partition(
    search: NearestSearch,
    k: int,
    *,
    restarts: int,
    seed: int,
    threads: int,
    start: str = "plus-plus",
    max_iterations: int = 300,
    exchange: bool = False,
    progress: Progress = silent,
) -> Partition:
    """The least inertia of several starts. There must be at least k distinct rows.

    A start's later rounds change its inertia little, so only the leaders after a trial are run to the end.
    Hartigan's exchanges suit small clusters: with `exchange` they are made from the first round.
    """
    passes = 1 + k // 8
    side_by_side = min(threads, restarts) if search.values.size * k * restarts > _WORTH_A_THREAD else 1
    threads_each = useful_threads(search.values, threads // side_by_side, passes)
    centers_of = (plus_plus_starts if start == "plus-plus" else random_starts)(search, k, seed, threads)
    trial_rounds = min(EXCHANGING_TRIAL_ROUNDS if exchange else TRIAL_ROUNDS, max_iterations)
    leaders: list[tuple[float, int, Lloyd]] = []  # only these are kept, so that memory ignores the restarts
    lock = Lock()

    def try_start(restart: int) -> None:
        lloyd = Lloyd(search.compiled, centers_of(restart, threads_each), threads_each)
        lloyd.iterate(trial_rounds, exchange)
        inertia = _partition(search, lloyd, threads_each).inertia
        with lock:
            leaders[:] = sorted([*leaders, (inertia, restart, lloyd)])[:FINALISTS]

    def finish(lloyd: Lloyd) -> Partition:
        lloyd.iterate(max_iterations, len(search.values) < LARGE_CLUSTER * k)
        return _partition(search, lloyd, threads_each)

    map_tasks(try_start, range(restarts), side_by_side, progress=progress, stage="k-means")
    finalists = map_tasks(finish, [lloyd for _, _, lloyd in leaders], side_by_side)
    found = min(finalists, key=lambda finalist: finalist.inertia)
    if start == "plus-plus":
        found = relocate_centers(search, found, max_iterations, useful_threads(search.values, threads, passes))
    return found


def iterate(search: NearestSearch, centers: Floats, max_iterations: int, threads: int) -> Partition:
    """Lloyd's iteration from these centres."""
    lloyd = Lloyd(search.compiled, centers, threads)
    lloyd.iterate(max_iterations, False)
    return _partition(search, lloyd, threads)


def _partition(search: NearestSearch, lloyd: Lloyd, threads: int) -> Partition:
    distances = distances_to_own(search.values, lloyd.centers, lloyd.labels, threads)
    return Partition(lloyd.labels, lloyd.centers, distances, float(distances.sum()), lloyd.rounds, lloyd.converged)


def relocate_centers(search: NearestSearch, best: Partition, max_iterations: int, threads: int) -> Partition:
    """Mend the usual bad optimum, where two centres share one group of rows and another covers two groups."""
    most = len(best.centers) // 3
    for _ in range(MOST_RELOCATIONS):
        moves = list(islice(promising_moves(best, threads), most))
        if not moves:
            break
        mended = iterate(search, _after_moves(search, best, moves), max_iterations, threads)
        gain = best.inertia - mended.inertia
        if gain > 0:
            best = mended
        if gain <= 0 and len(moves) > 1:
            most = 1  # the poorer moves may have hidden the best one's gain
        elif gain < KEPT_PROMISE * sum(move.promise for move in moves):
            break
    return best


def promising_moves(partition: Partition, threads: int) -> Iterator[Move]:
    """The best first. No cluster comes twice."""
    sizes, squares = np.bincount(partition.labels), np.bincount(partition.labels, partition.squared_distances)
    excess = squares - sizes * np.sort(squares / sizes)[(len(sizes) - 1) // 2]
    costs, partners = cheapest_merges(partition, threads)
    loosest_first, used = np.argsort(-excess, kind="stable").tolist(), set[int]()
    for spare in np.argsort(costs, kind="stable").tolist():
        pair = spare, int(partners[spare])
        if used.isdisjoint(pair):
            used.update(pair)
            loosest = next((cluster for cluster in loosest_first if cluster not in used), None)
            if loosest is None or excess[loosest] <= 2 * costs[spare]:
                # Two tight groups under one centre show no excess, but two centres on one group still show.
                if len(used) == 2 and len(costs) > 2 and 2 * costs[spare] < np.partition(costs, 1)[1]:
                    squares[list(pair)] = -1
                    yield Move(*pair, int(squares.argmax()), costs[spare])
                return
            used.add(loosest)
            yield Move(*pair, loosest, excess[loosest] - costs[spare])


def _after_moves(search: NearestSearch, partition: Partition, moves: list[Move]) -> Floats:
    centers, sizes = partition.centers.copy(), np.bincount(partition.labels)
    for spare, partner, loosest, _ in moves:
        centers[partner] += (centers[spare] - centers[partner]) * sizes[spare] / (sizes[spare] + sizes[partner])
        members = np.flatnonzero(partition.labels == loosest)
        farthest = search.values[members[partition.squared_distances[members].argmax()]]
        step = np.where(np.isnan(farthest), 0, farthest - centers[loosest]) / 8
        centers[spare], centers[loosest] = centers[loosest] + step, centers[loosest] - step
    return centers


def cheapest_merges(partition: Partition, threads: int) -> tuple[Floats, Indices]:
    """For each cluster: the least rise in inertia from joining a later one, and which that is."""
    centers = partition.centers
    sizes = np.bincount(partition.labels, minlength=len(centers))
    costs, partners = np.empty(len(centers)), np.empty(len(centers), np.intp)
    step, threads = max(1, PRODUCTS_AT_ONCE // (4 * centers.size)), useful_threads(centers, threads, len(centers))
    for first in range(0, len(centers), step):
        check_interrupt()
        part = slice(first, first + step)
        _lloyd.cheapest_merges(centers, sizes, first, costs[part], partners[part], threads)
    return costs, partners


def count_distinct(values: Floats, enough: int) -> int:
    """How many rows differ by more than rounding, counting no further than `enough`."""
    seen: set[bytes] = set()
    done = 0
    while done < len(values):
        rows = values[done : 2 * done + enough]  # the first few nearly always suffice
        done += len(rows)
        mantissas, exponents = np.frexp(np.where(np.isnan(rows), np.inf, rows))
        # Each row is rounded at the 36th bit of its largest cell.
        scale = np.where(np.isfinite(mantissas) & (mantissas != 0), exponents, -1000).max(axis=1, keepdims=True) - 36
        rounded = np.ldexp(np.rint(np.ldexp(mantissas, exponents - scale)), scale) + 0.0
        seen.update(row.tobytes() for row in rounded)
        if len(seen) >= enough:
            return enough
    return len(seen)


def fewest_columns(values: Floats) -> Floats:
    """Rows at the same distances from each other, in no more columns than rows, if that saves much. No gaps."""
    if len(values) > min(1000, values.shape[1] // 4):
        return values
    centred = values - values[0]
    with one_blas_thread():
        variances, axes = np.linalg.eigh(centred @ centred.T)
    return np.ascontiguousarray(axes * np.sqrt(np.maximum(variances, 0)))
