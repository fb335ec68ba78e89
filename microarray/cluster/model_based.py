"""Model-based clustering with Gaussian mixtures (Yeung et al. 2001, Bioinformatics 17:977; Fraley and Raftery 2002).

1. Partition the rows by hierarchical agglomeration: `starting_partitions`.
2. Fit each covariance model with each number of clusters, by EM from those partitions: `fit_models`.
3. Compare the fits by BIC: `choose_by_bic`.

Our own last step, `restart_leaders`, runs EM again for the leading fits, from the solutions of the other fits.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from microarray.cluster._model_based import settings
from microarray.cluster._model_based.fitting import (
    CONVERGING,
    EXACT,
    RESTARTING,
    SCREENING,
    Candidate,
    Fit,
    FitTable,
    Problem,
    Start,
    Task,
)
from microarray.cluster._model_based.mixture import FIXED_SHAPE_MODELS, MCLUST_MODELS, SHORT_NAMES
from microarray.cluster._model_based.result import ModelBasedClustering, describe
from microarray.cluster._model_based.subspace import Subspace, spanned_subspace
from microarray.cluster.common.partition import count_distinct
from microarray.cluster.common.principal_axes import principal_axes
from microarray.cluster.common.profiles import usable_profiles
from microarray.cluster.hierarchical import hierarchical
from microarray.cluster.kmeans import best_partition
from microarray.core.arrays import Indices
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import (
    Axis,
    Choice,
    Data,
    Flag,
    Number,
    Polish,
    Seed,
    Several,
    Span,
    SpanLike,
    Standardize,
    Threads,
    span_values,
)
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.nearest import NearestSearch
from microarray.native.random import stream
from microarray.native.threads import one_blas_thread, thread_count

SAMPLE_ROWS = 1000  # to agglomerate and to compare starts on; mclust likewise takes 2,000 to agglomerate
# benchmarks/cluster_constants.py shows the time or the BIC that is lost without each of these.
LARGE_TABLE = 10_000_000  # rows times dimensions squared; beyond it, fits that cannot win are skipped
LEADERS = 4  # fits that the last step restarts; half as many in a large table
MAX_LAG = 0.1  # of BIC, for each cell: a fit that is farther behind the best is not worth restarting
NEIGHBORS = 5  # starts for k that are made from the fit at k + 1, and from the fit at k - 1

Partitions = Mapping[int, Sequence[Indices]]  # by k

_MODEL = Choice("", (*MCLUST_MODELS, *FIXED_SHAPE_MODELS, *SHORT_NAMES))
Models = Annotated[
    Sequence[str] | str | None,
    Several(f"Covariance models, of {', '.join(_MODEL.choices)}; by default, those that the data supports.", _MODEL),
]
Shape = Annotated[
    Sequence[float] | str | None,
    Several("For EFV and VFV, the relative variance along each axis.", Number("", 1e-12, 1e12)),
]
Init = Annotated[
    Mapping[str, Any] | ArrayLike | None, Data("Start EM from these groups (name, then label), which set k.", "groups")
]


@method("Yeung et al. 2001, Bioinformatics; Fraley and Raftery 2002, JASA")
def model_based(
    table: TableLike,
    k: Annotated[SpanLike, Span("Numbers of clusters to try.", 1, 1000)] = settings.DEFAULT_K,
    models: Models = None,
    init: Init = None,
    *,
    criterion: Annotated[
        str, Choice("The criterion that picks the model; ICL favours clusters that do not overlap.", ("BIC", "ICL"))
    ] = "BIC",
    noise: Annotated[bool, Flag("Add a noise component, and leave the rows that it takes unassigned.")] = False,
    shape: Shape = None,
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
    names = settings.model_names(models, shape)
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize, threads)
    settings.check_dimensions(profiles)
    with one_blas_thread():
        space, counts = spanned_subspace(profiles), span_values(k)
        labels = None if init is None else settings.given_labels(init, profiles)
        if labels is not None:
            counts = settings.count_of_groups(int(labels.max()) + 1, counts)
        candidates = [(model, count) for model in names for count in counts]
        skipped = {each: why for each in candidates if not models and (why := settings.why_unsupported(space, *each))}
        supported = [each for each in candidates if each not in skipped]
        settings.check_memory(space, supported, threads)
        sample = sample_of(space, supported, seed) if labels is None else space
        problem = Problem(space, sample, settings.fixed_shape(shape, space), noise)
        fits = FitTable(problem, candidates, skipped, criterion, threads, progress, executor)
        if labels is not None:
            fits.run("Fitting models", (Task(*candidate, [labels], EXACT) for candidate in supported))
            return describe(profiles, fits, choose_by_bic(fits), ["EM started from the groups that were given."])

        partitions = starting_partitions(sample, counts, seed, threads)
        procedure = fit_models(fits, partitions, may_choose=not models)
        procedure += restart_leaders(fits, partitions) if polish else []
        return describe(profiles, fits, choose_by_bic(fits, converge=True), procedure)


def sample_of(space: Subspace, candidates: Sequence[Candidate], seed: int) -> Subspace:
    """Random rows: at least 20 for each cluster or, if it has a full covariance, 3 for each of its dimensions."""
    needs = (k * (20 if model[2] == "I" else 3 * space.dimensions) for model, k in candidates)
    rows, wanted = len(space.points), max([SAMPLE_ROWS, *needs])
    return space if rows <= wanted else space.of_rows(np.sort(stream(seed).choice(rows, wanted, replace=False)))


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


def fit_models(fits: FitTable, partitions: Partitions, *, may_choose: bool) -> list[str]:
    """Step 2. Unless the user named the models, it `may_choose` which to fit. Returns what it did, as sentences."""
    fits.skipped |= {each: "there are fewer distinct profiles" for each in fits.untried() if each[1] not in partitions}
    if may_choose and is_large(fits.problem.space):
        screen(fits, list(dict(sorted(fits.untried())).items()), partitions)  # each model at its largest k
        skip_losers(fits)
    screen(fits, fits.untried(), partitions)

    space, sample = fits.problem.space, fits.problem.sample
    where = "" if sample is space else f" on a random sample of {len(sample.points):,} rows"
    procedure = [
        f"Each fit started from the best, after a short run{where}, of two partitions by Ward's method and one by "
        f"k-means. EM with momentum stopped at a gain in log-likelihood of {SCREENING.tolerance:g} for each value or "
        f"after {SCREENING.max_iterations} iterations, and for the chosen fit at {CONVERGING.tolerance:g} or after "
        f"{CONVERGING.max_iterations}."
    ]
    only_spherical = all(model[1] == "I" for model, _ in fits.fits)
    if may_choose and only_spherical and 1 in partitions and not is_large(space):
        procedure += try_common_covariance(fits, partitions)
    return procedure


def screen(fits: FitTable, candidates: Sequence[Candidate], partitions: Partitions) -> None:
    """Fit these candidates by EM, closely enough to compare them."""
    fits.run("Fitting models", (Task(model, k, partitions[k], SCREENING) for model, k in candidates))


def is_large(space: Subspace) -> bool:
    """Whether fitting every model at every k would take many seconds."""
    return space.points.size * space.dimensions > LARGE_TABLE


def skip_losers(fits: FitTable) -> None:
    """Fewer clusters cannot have a larger likelihood, so a model's fit at its largest k bounds its BIC at the others.

    The leading model is fitted at every k all the same, so that its curve can be drawn.
    """
    ranking, problem = fits.ranking(), fits.problem
    trailing = {fit.parameters.model: fit.log_likelihood for fit in ranking[1:]}
    reason = "the table is large, and they would not win even with the same model's likelihood at its largest k"
    for model, k in fits.untried():
        bound = problem.bic(model, k, trailing.get(model, np.inf))
        if ranking and bound <= fits.score(ranking[0]):
            fits.skipped[model, k] = reason


def try_common_covariance(fits: FitTable, partitions: Partitions) -> list[str]:
    """Spherical components cut up a cluster whose noise is correlated, so EEE is tried even if the rows are few.

    If its clusters keep little of the variance between the spherical ones, it has only taken them into one long cloud.
    """
    trial = replace(fits, candidates=[("EEE", k) for k in partitions], fits={})
    screen(trial, trial.candidates, partitions)
    rule = "a better score with fewer clusters, which keep over half of the variance between the spherical ones"
    for spherical, common in zip(fits.ranking()[:1], trial.ranking(), strict=False):
        is_better = fits.score(common) > fits.score(spherical) and common.candidate[1] < spherical.candidate[1]
        if is_better and common.parameters.between_variance() > spherical.parameters.between_variance() / 2:
            fits.fits |= trial.fits
            fits.skipped = {each: reason for each, reason in fits.skipped.items() if each not in trial.fits}
            return [f"EEE was compared although the rows are few, since it gave {rule}."]
    return [f"EEE was tried although the rows are few, and left out, since it did not give {rule}."]


def restart_leaders(fits: FitTable, partitions: Partitions) -> list[str]:
    """Our last step before the choice, since EM finds only local optima. Returns a sentence that describes it."""
    ranking, space = fits.ranking(), fits.problem.space
    leaders = [fit.candidate for fit in ranking if fits.score(ranking[0]) - fits.score(fit) < MAX_LAG * space.cells]
    leaders = leaders[: LEADERS // 2 if is_large(space) else LEADERS]
    tasks = [Task(model, k, [*partitions[k], *solutions_near(fits, model, k)], RESTARTING) for model, k in leaders]
    fits.run("Restarting the best", tasks)
    return [
        f"A last step of ours (polish) ran EM again for the {counted(len(leaders), 'leading fit')}, from the solutions "
        "of the other models and of the same model with one cluster more or fewer."
    ]


def solutions_near(fits: FitTable, model: str, k: int) -> list[Start]:
    """Every model's solution at this k; this model's at k + 1 less a small cluster, and at k - 1 with one halved."""
    solutions: list[Start] = [fit.parameters for (_, count), fit in fits.fits.items() if fit and count == k]
    if larger := fits.fits.get((model, k + 1)):
        solutions += map(larger.parameters.without, larger.parameters.smallest_first()[:NEIGHBORS])
    if smaller := fits.fits.get((model, k - 1)):
        solutions += map(smaller.parameters.with_halves, smaller.parameters.smallest_first()[::-1][:NEIGHBORS])
    return solutions


def choose_by_bic(fits: FitTable, *, converge: bool = False) -> Fit:
    """Step 3: the fit with the largest BIC (or ICL). To `converge` is to run its EM on to a finer tolerance."""
    if not (ranking := fits.ranking()):
        raise InputError(
            "no mixture could be fitted: some cluster always has too few distinct rows; "
            f"try a smaller k, {'no noise component, ' * fits.problem.noise}or a simpler model such as EII"
        )
    if converge:
        fits.run("Converging", [Task(*ranking[0].candidate, [ranking[0].parameters], CONVERGING)])
    return fits.ranking()[0]
