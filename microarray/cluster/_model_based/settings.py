"""The settings of model-based clustering: checking them against the table, and which models the table supports."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from microarray.cluster._model_based.fitting import Candidate
from microarray.cluster._model_based.mixture import (
    FIXED_SHAPE_MODELS,
    MCLUST_MODELS,
    SHORT_NAMES,
    orientation_parameters,
)
from microarray.cluster._model_based.subspace import Subspace
from microarray.cluster.common.profiles import Profiles
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.errors import InputError, LimitError, ParameterError
from microarray.core.limits import require_memory
from microarray.core.parameters import Choice, Data, Flag, Number, Several
from microarray.core.phrases import counted

DEFAULT_K = range(1, 10)  # as in mclust
MAX_DIMENSIONS = 1000  # a stated limit: an iteration's time grows with their square or cube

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
Criterion = Annotated[
    str, Choice("The criterion that picks the model; ICL favours clusters that do not overlap.", ("BIC", "ICL"))
]
Noise = Annotated[bool, Flag("Add a noise component, and leave the rows that it takes unassigned.")]


def given_labels(init: Mapping[str, Any] | ArrayLike, profiles: Profiles) -> Indices:
    """The usable rows' groups, from 0. A row that is not named, or whose label is -1, None or NaN, has none."""
    names = profiles.table.row_names
    given = np.asarray(list(map(init.get, names)) if isinstance(init, Mapping) else init, dtype=object)
    if given.shape != (len(names),):
        raise InputError(f"init needs one label for each of {counted(len(names), 'row')}, not the shape {given.shape}")
    groups: dict[object, int] = {}
    labels = [
        UNASSIGNED if label in (None, UNASSIGNED) or label != label else groups.setdefault(label, len(groups))
        for label in given[profiles.rows]
    ]
    if not groups:
        raise InputError("init gives a label to none of the rows; its names must be the table's")
    return np.array(labels, dtype=np.intp)


def model_names(models: Iterable[str] | None, shape: object) -> list[str]:
    """The full names of the models to try."""
    asked = models or MCLUST_MODELS + (FIXED_SHAPE_MODELS if shape else ())
    names = list(dict.fromkeys(SHORT_NAMES.get(name, name) for name in asked))
    if any(name in FIXED_SHAPE_MODELS for name in names) != bool(shape):
        raise ParameterError("shape", "the models EFV and VFV need it, and no other model takes it")
    return names


def fixed_shape(shape: ArrayLike | None, space: Subspace) -> Floats | None:
    """The variances that EFV and VFV are given, ascending."""
    if shape is None:
        return None
    ascending = np.sort(np.asarray(shape, dtype=np.float64))
    if len(ascending) != space.dimensions:
        spanned = counted(space.dimensions, "dimension")
        raise InputError(f"the shape has {counted(len(ascending), 'value')}, and the rows span {spanned}")
    return ascending


def count_of_groups(groups: int, counts: Sequence[int]) -> tuple[int, ...]:
    """The one k that starting labels allow."""
    if groups not in counts and tuple(counts) != tuple(DEFAULT_K):
        raise InputError(f"the starting labels form {counted(groups, 'group')}, which is not among the k asked for")
    return (groups,)


def check_dimensions(profiles: Profiles) -> None:
    """Refuse a table with too many dimensions."""
    rows, columns = profiles.values.shape
    if (columns if columns <= rows else rows // 5) > MAX_DIMENSIONS:
        raise LimitError(
            f"model-based clustering takes {MAX_DIMENSIONS:,} columns, or more with at most "
            f"{5 * MAX_DIMENSIONS:,} rows, and the table is {rows:,} by {columns:,}; filter it, or try k-means"
        )


def check_memory(space: Subspace, grid: Sequence[Candidate], threads: int) -> None:
    """Refuse work that needs too much: the running fits' sums, all the fits' frames, the table and the memberships."""
    rows, line, max_missing = len(space.points), space.dimensions + 16, space.dimensions - int(space.observed.min())

    def while_fitting(model: str, k: int) -> int:
        has_matrices = model[2] != "I" or (max_missing and model[1] != "I")
        return (k + 4) * (line * (60 * line if has_matrices else 100) + 1200 * (max_missing + 1) + rows)

    max_k = max((k for _, k in grid), default=1)
    running = min(threads, len(grid)) * max((while_fitting(*candidate) for candidate in grid), default=0)
    kept = sum(2 * (k * line + orientation_parameters(model, k, space.dimensions)) for model, k in grid)
    needed = 8 * (running + kept + rows * (3 * line + 3 * max_k))
    require_memory(
        needed, f"fitting up to {counted(max_k, 'cluster')}", "try a smaller k, fewer models or fewer threads"
    )
