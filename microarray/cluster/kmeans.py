"""K-means: Lloyd's iteration, as Tavazoie et al. (1999) applied it to expression profiles.

1. Choose k centres to start from.
2. Assign each row to its nearest centre.
3. Move each centre to the mean of its rows.
4. Repeat from step 2 until no row changes cluster. Of several starts, keep the one with the lowest inertia.

`lloyd_iteration` is steps 2 to 4. The polish is `hasten`, `exchange_rows` and `relocate_centers`.
"""

import math
from concurrent.futures import Executor
from functools import partial
from operator import attrgetter
from threading import Lock
from typing import Annotated

from microarray.cluster._kmeans._lloyd import Lloyd
from microarray.cluster._kmeans.choose_k import choose_k
from microarray.cluster._kmeans.relocation import centers_after, promising_moves
from microarray.cluster._kmeans.seeding import plus_plus_starts, random_starts
from microarray.cluster.common.partition import Partition, distinct_profiles
from microarray.cluster.common.principal_axes import in_fewer_columns
from microarray.cluster.common.profiles import by_falling_size, usable_profiles
from microarray.cluster.common.stability import Resamples, with_stability
from microarray.core.arrays import Floats
from microarray.core.clustering import Clustering
from microarray.core.limits import require_memory
from microarray.core.method import Provenance, method
from microarray.core.parameters import (
    Axis,
    Choice,
    Integer,
    Polish,
    Seed,
    Span,
    SpanLike,
    Standardize,
    Threads,
    span_values,
)
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.nearest import MAX_CELLS_TO_COPY, NearestSearch, distances_to_own
from microarray.native.threads import map_tasks, thread_count

MAX_ITERATIONS = 300  # as in scikit-learn
QUICK_ROUNDS = 20  # where only the inertia matters: later rounds lower it by a few parts in a thousand
# The next five trade time against inertia; benchmarks/kmeans_constants.py shows what each is worth.
PILOT_ROUNDS, FINALISTS = 8, 2  # after so many rounds, only so many starts go on
FULL_ROUND_EVERY = 12  # so that rows which the rounds between overlook do not pile up
MOMENTUM = 0.8  # of a mean's last change, by which `hasten` sends its centre ahead
MIN_GAIN = 0.25  # of what relocation promised; with less, the loose clusters are only broad, and hold no groups
EXCHANGES_PER_ROUND = 6  # a pass of exchanges looks at few rows: on Gasch's table, so many take as long as a round
MIN_PRODUCTS_FOR_THREADS = 1_000_000  # in a round; with fewer, starts side by side only queue for Python's lock

POLISH_NOTE = (
    "a last step moved single rows and centres wherever that tightened the clusters (Hartigan and Wong 1979); "
    "--no-polish omits it"
)
POLISH_PROCEDURE = (
    "After Lloyd's iteration, single profiles were exchanged between clusters (Hartigan and Wong 1979), "
    "and centres were relocated, wherever that lowered the within-cluster sum of squares."
)


@method("Tavazoie et al. 1999, Nature Genetics 22:281")
def kmeans(
    table: TableLike,
    k: Annotated[SpanLike, Span("Number of clusters, or a range to choose it from.", auto=True)] = "auto",
    *,
    restarts: Annotated[
        int, Integer("Starts to try; the one with the tightest clusters (lowest inertia) is kept.", 1, 1_000_000)
    ] = 10,
    start: Annotated[
        str, Choice("Start from rows far apart (k-means++), or from a random partition.", ("plus-plus", "random"))
    ] = "plus-plus",
    max_iterations: Annotated[int, Integer("Maximum number of rounds from each start.")] = MAX_ITERATIONS,
    polish: Polish = True,
    stability: Resamples = 0,
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> Clustering:
    """Split the rows into k clusters, each row in that of its nearest centre.

    Distances use the values that a row has, so missing values need no imputation.

    >>> kmeans([[1, 2, 3], [2, 4, 7], [3, 2, 1], [0, 1, 2]], k=2).labels
    array([0, 0, 1, 0])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize, threads)
    candidates = None if k == "auto" else span_values(k)
    min_k, max_k = (candidates[0], candidates[-1]) if candidates else (1, 1)
    count, columns = len(profiles.rows), len(profiles.columns)
    each_start = 32 * count + 48 * min(max_k, count) * columns  # bytes, in `Lloyd`
    needed = 8 * count * columns + 4 * min(count * columns, MAX_CELLS_TO_COPY) + (threads + FINALISTS) * each_start
    require_memory(needed, "k-means", "try fewer rows, clusters or threads")
    choice = choose_k(profiles, candidates, partial(quick_partition, seed=seed), seed, progress, executor)
    values = distinct_profiles(profiles.values, min_k, required=True)[0]

    best = best_partition(
        NearestSearch(values if profiles.has_missing else in_fewer_columns(values), threads),
        choice.k,
        restarts=restarts,
        seed=seed,
        threads=threads,
        start=start,
        max_iterations=max_iterations,
        polish=polish,
        progress=progress,
    )
    notes, procedure = choice.notes, choice.procedure
    if polish and choice.k > 1:
        notes, procedure = (*notes, POLISH_NOTE), (*procedure, POLISH_PROCEDURE)
    if not best.converged:
        notes += (f"rows were still moving after {counted(max_iterations, 'round')}; --max-iterations allows more",)
    settings = {"restarts": restarts, "start": start, "max_iterations": max_iterations, "polish": polish}
    found: Clustering = profiles.clustering(
        by_falling_size(best.labels, choice.k)[0],
        scores={"k": choice.k, "inertia": best.inertia, "iterations": best.iterations},
        own_sheets=choice.sheets,
        notes=notes,
        procedure=procedure,
        provenance=Provenance(settings={"k": choice.k, "standardize": standardize, **settings}),
    )
    return with_stability(found, kmeans, stability, seed, threads, progress, executor)


def best_partition(
    search: NearestSearch,
    k: int,
    *,
    restarts: int,
    seed: int,
    threads: int,
    start: str = "plus-plus",
    max_iterations: int = MAX_ITERATIONS,
    polish: bool = True,
    progress: Progress = silent,
) -> Partition:
    """The partition with the lowest inertia, of several starts. There must be at least k distinct rows.

    Without `polish`, this is the published algorithm, with no shortcut. With it, only the starts that lead after
    a pilot run are run to the end, since late rounds change the inertia little, and `hasten` shortens those.
    """
    side_by_side = min(threads, restarts) if search.values.size * k > MIN_PRODUCTS_FOR_THREADS else 1
    threads_each = threads // side_by_side
    initial_centers = (plus_plus_starts if start == "plus-plus" else random_starts)(search, k, seed, threads)
    leaders: list[tuple[float, int, Lloyd]] = []  # only these are kept, so that memory does not grow with restarts
    lock = Lock()

    def run(state: Lloyd, last_round: int) -> None:
        lloyd_iteration(state, last_round, borders_only=polish)
        if polish:
            exchange_rows(state, last_round)

    def try_start(restart: int) -> None:
        state = start_from(search, initial_centers(restart, threads_each), threads_each)
        run(state, min(PILOT_ROUNDS, max_iterations) if polish else max_iterations)
        with lock:
            leaders[:] = sorted([*leaders, (state.inertia, restart, state)])[:FINALISTS]

    def finish(state: Lloyd) -> None:
        hasten(state, max_iterations - 1)
        run(state, max_iterations)

    map_tasks(try_start, range(restarts), side_by_side, progress=progress, stage="k-means")
    finalists = [state for _, _, state in leaders]
    map_tasks(finish, [state for state in finalists if not state.converged], side_by_side)
    best = _partition(search, min(finalists, key=attrgetter("inertia")), threads)
    return relocate_centers(search, best, threads, max_iterations) if polish else best


def lloyd_iteration(state: Lloyd, last_round: int, *, borders_only: bool) -> None:
    """Assign the rows and move the centres, until no row changes cluster.

    With `borders_only`, most rounds look only at rows near a border. The iteration still ends only when a round
    over every row changes nothing, so that each row ends with its nearest centre.
    """
    while not state.converged and state.rounds < last_round:
        state.rounds += 1
        shortcut = borders_only and state.rounds % FULL_ROUND_EVERY != 1 and state.rounds < last_round
        moved = (shortcut and state.assign_border_rows()) or state.assign_rows()
        state.refill_empty_clusters()
        state.move_centers()
        state.converged = not moved


def hasten(state: Lloyd, last_round: int) -> None:
    """Further rounds, in which each centre runs ahead of its mean, for as long as the inertia falls.

    Where clusters touch, their borders creep the same way for hundreds of rounds; the more rows, the longer.
    """
    goes_on, inertia = state.rounds < last_round, math.inf
    while goes_on:
        state.rounds += 1
        (state.assign_rows if state.rounds % FULL_ROUND_EVERY == 1 else state.assign_border_rows)()
        state.refill_empty_clusters()
        before, inertia = inertia, state.inertia
        goes_on = state.rounds < last_round and inertia < before
        state.move_centers(MOMENTUM if goes_on else 0)


def exchange_rows(state: Lloyd, last_round: int) -> None:
    """Move single rows for as long as that lowers the inertia (Hartigan and Wong 1979).

    A row pulls its own centre towards itself, so in a small cluster Lloyd's iteration leaves it where it started.
    """
    passes = 0
    while state.rounds < last_round:
        # After any exchange, a round over every row finds the runners-up afresh.
        moved = state.exchange_rows() or (not state.converged and (state.assign_rows() or state.exchange_rows()))
        state.converged = not moved
        if not moved:
            break
        passes += 1
        state.rounds += passes % EXCHANGES_PER_ROUND == 0
        state.refill_empty_clusters()
        state.move_centers()


def relocate_centers(
    search: NearestSearch, best: Partition, threads: int, max_iterations: int = MAX_ITERATIONS
) -> Partition:
    """Mend the usual local optimum, where two centres share one group of rows and another covers two groups."""
    max_moves = len(best.centers)
    while moves := promising_moves(best, threads)[:max_moves]:
        mended = iterate(search, centers_after(search, best, moves), max_iterations, threads)
        gain = best.inertia - mended.inertia
        if gain > 0:
            best = mended
        if gain <= 0 and len(moves) > 1:
            max_moves = 1  # the poorer moves may have hidden the best one's gain
        elif gain <= MIN_GAIN * sum(move.promise for move in moves):
            break
    return best


def iterate(search: NearestSearch, centers: Floats, max_iterations: int, threads: int) -> Partition:
    """Lloyd's iteration from these centres."""
    return _partition(search, _iterated(search, centers, max_iterations, threads), threads)


def quick_partition(values: Floats, k: int, seed: int = 0, restarts: int = 1) -> Partition:
    """K-means on one thread and for few rounds, where many partitions are only to be compared."""
    search = NearestSearch(values, 1)
    starts = plus_plus_starts(search, k, seed, 1)
    states = (_iterated(search, starts(restart, 1), QUICK_ROUNDS, 1) for restart in range(restarts))
    return relocate_centers(search, _partition(search, min(states, key=attrgetter("inertia")), 1), 1, QUICK_ROUNDS)


def start_from(search: NearestSearch, centers: Floats, threads: int) -> Lloyd:
    """The state of an iteration that has yet to assign the rows to these centres."""
    return Lloyd(search.compiled, centers, search.threads_for(centers, threads))


def _iterated(search: NearestSearch, centers: Floats, max_iterations: int, threads: int) -> Lloyd:
    state = start_from(search, centers, threads)
    lloyd_iteration(state, max_iterations, borders_only=True)
    return state


def _partition(search: NearestSearch, state: Lloyd, threads: int) -> Partition:
    labels = state.labels
    distances = distances_to_own(search.values, state.centers, labels, threads)
    return Partition(labels, state.centers, distances, float(distances.sum()), state.rounds, state.converged)
