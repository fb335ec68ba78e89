"""K-means (Tavazoie et al. 1999). Its steps are in `lloyd`, and the choice of k in `choose_k`."""

from concurrent.futures import Executor
from typing import Annotated, Any

from microarray.cluster._kmeans.choose_k import choose_k
from microarray.cluster.common.lloyd import FINALISTS, best_partition, count_distinct, fewest_columns
from microarray.cluster.common.profiles import by_falling_size, usable_profiles
from microarray.cluster.common.stability import Resamples, with_stability
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.method import Provenance, method
from microarray.core.parameters import Axis, Choice, Integer, Seed, Span, SpanLike, Standardize, Threads, span_values
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.nearest import NearestSearch
from microarray.native.threads import thread_count

SMALL_CLUSTER = 250  # rows; in smaller ones, exchanges decide which start is best


@method("Tavazoie et al. 1999, Nature Genetics 22:281")
def kmeans(
    table: TableLike,
    k: Annotated[
        SpanLike, Span("Number of clusters, or a range in which to find the finest stable one.", auto=True)
    ] = "auto",
    *,
    restarts: Annotated[int, Integer("Starts to try; the tightest result is kept.", 1, 1_000_000)] = 10,
    start: Annotated[
        str, Choice("Start from rows far apart, or from a random partition.", ("plus-plus", "random"))
    ] = "plus-plus",
    max_iterations: Annotated[int, Integer("Most rounds from each start.")] = 300,
    stability: Resamples = 0,
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> Clustering:
    """Split the rows into k clusters, each row in that of its nearest centre.

    Distances use the cells that a row has, so gaps need no filling.

    >>> kmeans([[1, 2, 3], [2, 4, 7], [3, 2, 1], [0, 1, 2]], k=2).labels
    array([0, 0, 1, 0])
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize, threads)
    candidates = None if k == "auto" else span_values(k)
    if candidates and (distinct := count_distinct(profiles.values, candidates[0])) < candidates[0]:
        raise InputError(
            f"cannot make {candidates[0]:,} clusters: the table has only {counted(distinct, 'distinct profile')}"
        )
    values = profiles.values if profiles.has_gaps else fewest_columns(profiles.values)
    each_start = 48 * (len(values) + (candidates[-1] if candidates else 1) * values.shape[1])
    require_memory(
        12 * values.size + (threads + FINALISTS) * each_start, "k-means", "try fewer rows, clusters or threads"
    )
    choice = choose_k(profiles, candidates, seed, progress, executor)

    effort: dict[str, Any] = {"restarts": restarts, "start": start, "max_iterations": max_iterations}
    best = best_partition(
        NearestSearch(values, threads),
        choice.k,
        exchange=len(values) < SMALL_CLUSTER * choice.k,
        seed=seed,
        threads=threads,
        progress=progress,
        **effort,
    )
    notes = choice.notes
    if not best.converged:
        notes += (f"rows were still moving after {counted(max_iterations, 'round')}; --max-iterations allows more",)
    found: Clustering = profiles.clustering(
        by_falling_size(best.labels, choice.k)[0],
        scores={"k": choice.k, "inertia": best.inertia, "iterations": best.iterations},
        sheets=choice.sheets,
        notes=notes,
        provenance=Provenance(settings={"k": choice.k, "standardize": standardize, **effort}),
    )
    return with_stability(found, kmeans, stability, seed, threads, progress, executor)
