"""Model-based clustering: Gaussian mixtures, chosen by BIC (Yeung et al. 2001; Fraley and Raftery 2002)."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from microarray.cluster._model_based.covariances import (
    FIXED_SHAPE_MODELS,
    MCLUST_MODELS,
    SURVEY_NAMES,
    angle_count,
    orientation_parameters,
)
from microarray.cluster._model_based.fitting import Problem
from microarray.cluster._model_based.outcome import ModelBasedClustering, best_clustering
from microarray.cluster._model_based.search import Candidate, Search
from microarray.cluster._model_based.starts import given_labels, sample_of, starting_partitions
from microarray.cluster._model_based.subspace import ROWS_FOR_AN_AXIS, Subspace, spanned_subspace
from microarray.cluster.common.profiles import Profiles, usable_profiles
from microarray.core.arrays import Floats
from microarray.core.errors import InputError, LimitError, ParameterError
from microarray.core.limits import require_memory
from microarray.core.method import method
from microarray.core.parameters import (
    Axis,
    Choice,
    Data,
    Flag,
    Number,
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
from microarray.native.threads import one_blas_thread, thread_count

DEFAULT_K = range(1, 10)
MOST_DIMENSIONS = 1000
ANGLES_FOR_A_ROW = 4  # by default, a model with more orientation parameters than this is skipped

_MODEL = Choice("", (*MCLUST_MODELS, *FIXED_SHAPE_MODELS, *SURVEY_NAMES))
Models = Annotated[
    Sequence[str] | str | None,
    Several(f"Covariance models, of {', '.join(_MODEL.choices)}; by default, those that the data supports.", _MODEL),
]
Shape = Annotated[
    Sequence[float] | str | None,
    Several("For EFV and VFV, the relative variance along each axis.", Number("", 1e-12, 1e12)),
]
Init = Annotated[
    Mapping[str, Any] | ArrayLike | None, Data("Start from these groups (name, then label), which set k.", "groups")
]


@method("Yeung et al. 2001, Bioinformatics; Fraley and Raftery 2002, JASA")
def model_based(
    table: TableLike,
    k: Annotated[SpanLike, Span("Numbers of clusters to try.", 1, 1000)] = DEFAULT_K,
    models: Models = None,
    init: Init = None,
    *,
    criterion: Annotated[str, Choice("What picks the model; ICL favours distinct clusters.", ("BIC", "ICL"))] = "BIC",
    noise: Annotated[bool, Flag("Add a noise component, and leave the rows that it takes unassigned.")] = False,
    shape: Shape = None,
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
    probability of belonging to each cluster.

    In Python, `init` is a label for each row or a mapping from names to labels, and `executor` runs the fits.

    >>> rows = np.random.default_rng(0).normal(size=(90, 3)) + np.repeat([[0], [9], [18]], 30, axis=0)
    >>> found = model_based(rows, standardize=False)
    >>> found.model, found.sizes
    ('EII', array([30, 30, 30]))
    """
    names = _model_names(models, shape)
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, standardize, threads)
    _check_dimensions(profiles)
    with one_blas_thread():
        space = spanned_subspace(profiles)
        labels = None if init is None else given_labels(init, profiles)
        counts = span_values(k) if labels is None else _count_of_groups(int(labels.max()) + 1, span_values(k))
        asked = [(model, count) for model in names for count in counts]
        grid = [candidate for candidate in asked if models or supports(space, *candidate)]
        _check_memory(space, grid, threads)
        sample = sample_of(space, grid, seed) if labels is None else space
        problem = Problem(space, sample, _fixed_shape(shape, space), noise)
        if labels is None:
            partitions = starting_partitions(sample, counts, seed, threads)  # step 1: agglomerate
            grid = [(model, count) for model, count in grid if count in partitions]
            search = Search(problem, grid, criterion, threads, progress, executor)
            search.fit_roughly(partitions, may_skip=not models)  # step 2: try each model at each k
            if not models:
                search.rejoin_spheres(partitions)
            search.refine_leaders(partitions)
            search.converge_winner()
        else:
            search = Search(problem, grid, criterion, threads, progress, executor)
            search.fit_from_labels(labels)
        return best_clustering(profiles, search, asked)  # step 3: compare them by BIC


def supports(space: Subspace, model: str, k: int) -> bool:
    """Whether there are enough rows to estimate a model's orientations.

    Principal axes are themselves an orientation, which BIC does not charge the diagonal models for. Where
    the rows cannot support one, it would win by fitting chance, and only the spherical models are left.
    """
    rows, dimensions = len(space.points), space.dimensions
    if space.on_principal_axes and model[1] != "I":
        fewest_rows = max(angle_count(dimensions), ROWS_FOR_AN_AXIS * dimensions if model[2] == "I" else 0)
        if rows < fewest_rows:
            return False
    return orientation_parameters(model, k, dimensions) <= ANGLES_FOR_A_ROW * rows


def _model_names(models: Iterable[str] | None, shape: object) -> list[str]:
    asked = models or MCLUST_MODELS + (FIXED_SHAPE_MODELS if shape else ())
    names = list(dict.fromkeys(SURVEY_NAMES.get(name, name) for name in asked))
    if any(name in FIXED_SHAPE_MODELS for name in names) != bool(shape):
        raise ParameterError("shape", "the models EFV and VFV need it, and no other model takes it")
    return names


def _fixed_shape(shape: ArrayLike | None, space: Subspace) -> Floats | None:
    if shape is None:
        return None
    ascending = np.sort(np.asarray(shape, dtype=np.float64))
    if len(ascending) != space.dimensions:
        spanned = counted(space.dimensions, "dimension")
        raise InputError(f"the shape has {counted(len(ascending), 'value')}, and the rows span {spanned}")
    return ascending


def _count_of_groups(groups: int, counts: tuple[int, ...]) -> tuple[int, ...]:
    if groups not in counts and counts != tuple(DEFAULT_K):
        raise InputError(f"the starting labels form {counted(groups, 'group')}, which is not among the k asked for")
    return (groups,)


def _check_dimensions(profiles: Profiles) -> None:
    rows, columns = profiles.values.shape
    if (columns if columns <= rows else rows // 5) > MOST_DIMENSIONS:
        raise LimitError(
            f"model-based clustering takes {MOST_DIMENSIONS:,} columns, or more with at most "
            f"{5 * MOST_DIMENSIONS:,} rows, and the table is {rows:,} by {columns:,}; filter it, or try k-means"
        )


def _check_memory(space: Subspace, grid: Sequence[Candidate], threads: int) -> None:
    """Each running fit's sums and trials, all the fits' frames, copies of the table, and the memberships."""
    rows, line, most_gaps = len(space.points), space.dimensions + 16, space.dimensions - int(space.observed.min())

    def while_fitting(model: str, k: int) -> int:
        has_matrices = model[2] != "I" or (most_gaps and model[1] != "I")
        return (k + 4) * (line * (60 * line if has_matrices else 100) + 1200 * (most_gaps + 1))

    most_k = max((k for _, k in grid), default=1)
    running = min(threads, len(grid)) * max((while_fitting(*candidate) for candidate in grid), default=0)
    kept = sum(2 * (k * line + orientation_parameters(model, k, space.dimensions)) for model, k in grid)
    needed = 8 * (running + kept + rows * (3 * line + 3 * most_k))
    require_memory(
        needed, f"fitting up to {counted(most_k, 'cluster')}", "try a smaller k, fewer models or fewer threads"
    )
