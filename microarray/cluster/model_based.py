"""Model-based clustering with Gaussian mixtures (Yeung et al. 2001, Bioinformatics 17:977; Fraley and Raftery 2002).

1. Partition the rows by hierarchical agglomeration: `starting_partitions`.
2. Fit each covariance model with each number of clusters, by EM from those partitions: `fit_models`.
3. Compare the fits by BIC: `choose_by_bic`.

Our own last step, `restart_leaders`, runs EM again for the leading fits, from the solutions of the other fits.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Annotated

import numpy as np

from microarray.cluster._model_based import fitting, settings, shortlist
from microarray.cluster._model_based.fitting import Fit, FitTable, Partitions, Problem, Start, Task
from microarray.cluster._model_based.result import ModelBasedClustering, describe, how_em_ran
from microarray.cluster._model_based.subspace import Subspace, spanned_subspace
from microarray.cluster.common.partition import count_distinct
from microarray.cluster.common.principal_axes import principal_axes
from microarray.cluster.common.profiles import usable_profiles
from microarray.cluster.hierarchical import hierarchical
from microarray.cluster.kmeans import best_partition
from microarray.core.arrays import Indices
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Axis, Polish, Seed, Span, SpanLike, Standardize, Threads, span_values
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.nearest import NearestSearch
from microarray.native.threads import one_blas_thread, thread_count

# For the last step. benchmarks/cluster_constants.py shows the time or the BIC that is lost without each.
LEADERS = 4  # fits that are restarted; half as many in a large table
MAX_LAG = 0.1  # of BIC, for each cell: a fit that is farther behind the best is not worth restarting
NEIGHBORS = 5  # starts for k that are made from the fit at k + 1, and from the fit at k - 1


@method("Yeung et al. 2001, Bioinformatics; Fraley and Raftery 2002, JASA")
def model_based(
    table: TableLike,
    k: Annotated[SpanLike, Span("Numbers of clusters to try.", 1, 1000)] = settings.DEFAULT_K,
    models: settings.Models = None,
    init: settings.Init = None,
    *,
    criterion: settings.Criterion = "BIC",
    noise: settings.Noise = False,
    shape: settings.Shape = None,
    polish: Polish = True,
    axis: Axis = "genes",
    standardize: Standardize = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> ModelBasedClustering:
    """Fit mixtures of Gaussians for each covariance model and number of clusters, and keep the best.

    The three letters of a model say whether the clusters' volumes, shapes and orientations are Equal,
    Variable, the Identity or Fixed. bic.tsv compares the fits, and memberships.tsv gives each row's
    probability of belonging to each cluster. A last step restarts the leading fits from the other fits' solutions.

    In Python, `init` is a label for each row or a mapping from names to labels, and `executor` runs the fits.

    >>> rows = np.random.default_rng(0).normal(size=(90, 3)) + np.repeat([[0], [9], [18]], 30, axis=0)
    >>> found = model_based(rows, standardize=False)
    >>> found.model, found.sizes
    ('EII', array([30, 30, 30]))
    """
    names, counts, threads = settings.model_names(models, shape), span_values(k), thread_count(threads)
    profiles = usable_profiles(table, axis, standardize, threads)
    settings.check_dimensions(profiles)
    labels = None if init is None else settings.given_labels(init, profiles)
    if labels is not None:
        counts = settings.count_of_groups(int(labels.max()) + 1, counts)
    with one_blas_thread():
        space = spanned_subspace(profiles)
        candidates = [(model, count) for model in names for count in counts]
        skipped = {} if models else shortlist.unsupported(space, candidates)
        supported = [each for each in candidates if each not in skipped]
        settings.check_memory(space, supported, threads)
        sample = fitting.sample_of(space, supported, seed) if labels is None else space
        problem = Problem(space, sample, settings.fixed_shape(shape, space), noise)
        fits = FitTable(problem, candidates, skipped, criterion, threads, progress, executor)

        if labels is None:
            partitions = starting_partitions(sample, counts, seed, threads)
            fit_models(fits, partitions, may_choose=not models)
            if polish:
                restart_leaders(fits, partitions)
        else:
            fit_from_groups(fits, labels)
        return describe(profiles, fits, choose_by_bic(fits, converge=labels is None))


def starting_partitions(space: Subspace, counts: Sequence[int], seed: int, threads: int) -> Partitions:
    """Step 1, for each k that the distinct rows allow: two agglomerations by Ward's method, and k-means.

    The second is of principal components scaled as in mclust (Scrucca and Raftery 2015), so that the first few
    do not decide alone.
    """
    distinct = count_distinct(space.points, counts[-1])
    if distinct < counts[0]:
        raise InputError(f"there are only {distinct:,} distinct profiles, too few for {counts[0]:,} clusters")
    pca, search = principal_axes(space.points), NearestSearch(space.points, threads)
    views = (space.points, pca.scores / pca.variances**0.25) if distinct > 1 else ()
    trees = [hierarchical(view, linkage="ward", metric="euclidean", threads=threads) for view in views]

    def partitions(k: int) -> list[Indices]:
        if k == 1:
            return [np.zeros(len(space.points), np.intp)]
        by_kmeans = best_partition(search, k, restarts=3, seed=seed, threads=threads).labels
        return [*(tree.groups(k) for tree in trees), by_kmeans]

    return {k: partitions(k) for k in counts if k <= distinct}


def fit_models(fits: FitTable, partitions: Partitions, *, may_choose: bool) -> None:
    """Step 2, closely enough to compare the fits. Unless the user named the models, it `may_choose` which to fit."""
    fits.skipped |= {each: "there are fewer distinct profiles" for each in fits.untried() if each[1] not in partitions}
    for batch in shortlist.could_win(fits) if may_choose and fits.problem.is_large else [fits.untried()]:
        fits.run("Fitting models", [Task(model, k, partitions[k], fitting.SCREENING) for model, k in batch])
    fits.notes.append(how_em_ran(fits.problem))
    if may_choose:
        shortlist.try_common_covariance(fits, partitions)


def fit_from_groups(fits: FitTable, labels: Indices) -> None:
    """Step 2, when the user's groups stand for step 1."""
    fits.run("Fitting models", [Task(model, k, [labels], fitting.EXACT) for model, k in fits.untried()])
    fits.notes.append("EM started from the groups that were given")


def choose_by_bic(fits: FitTable, *, converge: bool) -> Fit:
    """Step 3: the fit with the largest BIC (or ICL). To `converge` is to run its EM on to a finer tolerance."""
    if not (ranking := fits.ranking()):
        raise InputError(
            "no mixture could be fitted: some cluster always has too few distinct rows; "
            f"try a smaller k, {'no noise component, ' * fits.problem.noise}or a simpler model such as EII"
        )
    if converge:
        budget = fits.problem.affordable(fitting.CONVERGING)
        fits.run("Converging", [Task(*ranking[0].candidate, [ranking[0].parameters], budget)])
    return fits.ranking()[0]


def restart_leaders(fits: FitTable, partitions: Partitions) -> None:
    """Our last step before the choice, since EM finds only local optima."""
    ranking, problem = fits.ranking(), fits.problem
    close = [fit for fit in ranking if fits.score(ranking[0]) - fits.score(fit) < MAX_LAG * problem.space.cells]
    leaders = [fit.candidate for fit in close[: LEADERS // 2 if problem.is_large else LEADERS]]
    budget = problem.affordable(fitting.RESTARTING)
    tasks = [Task(model, k, [*partitions[k], *solutions_near(fits, model, k)], budget) for model, k in leaders]
    fits.run("Restarting the best", tasks)
    fits.notes.append(
        f"a last step of ours (polish) ran EM again for the {counted(len(leaders), 'leading fit')}, from the solutions "
        "of the other models and of the same model with one cluster more or fewer; --no-polish omits it"
    )


def solutions_near(fits: FitTable, model: str, k: int) -> list[Start]:
    """Every model's solution at this k; this model's at k + 1 less a small cluster, and at k - 1 with one halved."""
    solutions: list[Start] = [fit.parameters for (_, count), fit in fits.fits.items() if fit and count == k]
    if larger := fits.fits.get((model, k + 1)):
        solutions += map(larger.parameters.without, larger.parameters.smallest_first()[:NEIGHBORS])
    if smaller := fits.fits.get((model, k - 1)):
        solutions += map(smaller.parameters.with_halves, smaller.parameters.smallest_first()[::-1][:NEIGHBORS])
    return solutions
