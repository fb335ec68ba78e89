"""Overlapping gene modules by independent component analysis, with the genes as observations.

The components come from FastICA (Hyvärinen 1999). As in Sastry et al. (2019), those that recur over random starts are
kept, and a module is the genes whose weights in a component stand out.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated

import numpy as np

from microarray.cluster._ica.members import noise_of
from microarray.cluster._ica.modules import Module, distinct_modules, modules_of, recurring
from microarray.cluster._ica.whitening import MAX_COMPONENTS, VARIANCE_PRIOR, axes_above_noise, scaled_with_scales
from microarray.cluster._ica.whitening import Whitened as Whitened
from microarray.cluster._ica.whitening import scale_genes as scale_genes
from microarray.cluster._ica.whitening import whiten as whiten
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Floats, Indices, Sheet, Singles
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.method import method
from microarray.core.parameters import Axis, Flag, Integer, Seed, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.sheets import profile_sheet
from microarray.core.table import TableLike
from microarray.native.random import stream
from microarray.native.threads import check_interrupt, map_tasks, one_blas_thread, thread_count

# benchmarks/accuracy_ica.py varies these two.
MIN_COMPONENTS = 20  # of the largest decomposition
SIZES = 7  # the most decompositions
TOLERANCE, MAX_ITERATIONS = 1e-4, 200  # as in scikit-learn's FastICA
AVERAGED_TOLERANCE = 1e-3  # for starts whose components are averaged; benchmarks/accuracy_ica.py varies it


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Modules(Clustering):
    """Overlapping modules. Cluster i holds the genes whose strongest module is module i."""

    module_rows: Sequence[Indices]  # each module's rows of the table, strongest first
    weights: Floats  # rows by modules; a column has mean 0 and variance 1, and NaN for rows that were set aside
    activities: Floats  # modules by samples: the change in a scaled profile for each unit of weight

    @cached_property
    def modules(self) -> Mapping[str, list[str]]:
        """The genes of each module, strongest first, by its name: `module_1` and so on, numbered like the clusters."""
        names = self.table.row_names
        return {
            f"module_{number}": [names[row] for row in rows.tolist()] for number, rows in enumerate(self.module_rows, 1)
        }

    def _sheets(self) -> Mapping[str, Sheet]:
        leading: Sheet = {"module": list(self.modules), "genes": list(map(len, self.module_rows))}
        return {
            **super()._sheets(),
            "weights.tsv": profile_sheet({"id": list(self.table.row_names)}, list(self.modules), self.weights),
            "activities.tsv": profile_sheet(leading, self.table.column_names, self.activities),
        }


@method("Hyvärinen 1999, IEEE Transactions on Neural Networks 10:626; Sastry et al. 2019, Nat Commun 10:5536")
def ica(
    table: TableLike,
    components: Annotated[
        int | None, Integer("Number of components; by default, several numbers are chosen from the data.", 1, 2000)
    ] = None,
    *,
    restarts: Annotated[int, Integer("Random starts; a component must recur in more than half.", 1, 1000)] = 3,
    max_modules: Annotated[int, Integer("Most modules to report; the strongest are kept.")] = 200,
    axis: Axis = "genes",
    standardize: Annotated[bool, Flag("Scale down the rows that vary most, so that they do not dominate.")] = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> Modules:
    """Find modules of genes that respond together. A gene may be in several modules, or in none.

    >>> random = np.random.default_rng(0)
    >>> values = random.normal(size=(500, 40))
    >>> values[:30] += 2 * random.normal(size=40)
    >>> values[20:40] += 2 * random.normal(size=40)
    >>> [len(genes) for genes in ica(values).modules.values()]
    [30, 20]
    """
    threads = thread_count(threads)
    profiles = usable_profiles(table, axis, True, threads)
    rows, columns = profiles.rows, profiles.columns
    axes = min(max(components or 0, MAX_COMPONENTS), len(rows), len(columns))
    needed = len(rows) * (8 * len(columns) + (8 * restarts + 16 * threads) * axes)
    require_memory(needed, "ICA", "try fewer rows or restarts")

    scaled, scales = scaled_with_scales(profiles.summary.values, VARIANCE_PRIOR if standardize else None, rows, columns)
    whitened = whiten(scaled, axes)
    del scaled
    if not standardize:  # activities are then in the table's units
        whitened = whitened._replace(loadings=whitened.loadings * scales[0])
    if components and components > whitened.axes:
        raise InputError(f"cannot find {counted(components, 'component')}: the table's rank is {whitened.axes}")
    above_noise = 0 if components else axes_above_noise(whitened)
    sizes = [components] if components else decomposition_sizes(above_noise, whitened.rank)

    starts = [(size, start) for size in sizes for start in range(restarts)]
    task = partial(_from_start, whitened.scores, seed, AVERAGED_TOLERANCE if restarts > 1 else TOLERANCE)
    found = map_tasks(task, starts, threads, progress=progress, stage="ICA", executor=executor)
    noise = noise_of(whitened, scales)
    with one_blas_thread():
        kept = [recurring(found[first : first + restarts]) for first in range(0, len(found), restarts)]
        # A program recurs in several decompositions, so cutting every other one tightly gives its core and its whole.
        cut = (modules_of(each, whitened, noise, tight=step % 2 == 0) for step, each in enumerate(kept))
        modules = distinct_modules([module for some in cut for module in some])

    account = _account(sizes, above_noise, restarts, sum(map(len, kept)), len(modules), max_modules)
    scores = {"components": max(sizes, default=0), "modules": min(len(modules), max_modules)}
    return _result(profiles, modules[:max_modules], account, scores)


def decomposition_sizes(above_noise: int, rank: int) -> list[int]:
    """The numbers of components to try, two for each halving. Many split a large module, which fewer keep whole.

    A small module may lift no axis above the noise, so some more are tried. If most axes are noise, the others
    count the table's programs, and a handful of components would only merge them.

    >>> decomposition_sizes(100, 150), decomposition_sizes(17, 17)
    ([100, 71, 50, 35, 25, 18, 12], [17, 12, 8, 6, 4, 3, 2])
    >>> decomposition_sizes(6, 50), decomposition_sizes(0, 50)
    ([20, 14, 10, 7], [])
    """
    if not above_noise:
        return []
    most = max(above_noise, min(MIN_COMPONENTS, rank))
    fewest = min(above_noise, MIN_COMPONENTS if 2 * above_noise <= rank + 1 else 2)
    sizes = {round(most / 2 ** (step / 2)) for step in range(SIZES)}
    return sorted((size for size in sizes if size >= fewest), reverse=True)


def fast_ica(whitened: Whitened, components: int, seed: int = 0, start: int = 0) -> Singles:
    """The genes' weights (genes by components) in the independent components of the leading axes, from one start."""
    unmixing = _from_start(whitened.scores, seed, TOLERANCE, (min(components, whitened.axes), start))
    with one_blas_thread():
        weights = whitened.scores[:, : len(unmixing)] @ unmixing.T
    weights[:, np.einsum("ij,ij,ij->j", weights, weights, weights) < 0] *= -1  # the longer tail is the upper one
    return weights


def _from_start(scores: Singles, seed: int, tolerance: float, task: tuple[int, int]) -> Singles:
    components, _ = task
    with one_blas_thread():
        return unmix(scores[:, :components], stream(seed, *task).standard_normal((components, components)), tolerance)


def unmix(scores: Singles, start: Floats, tolerance: float = TOLERANCE) -> Singles:
    """Symmetric FastICA: the orthogonal matrix whose rows turn whitened scores into independent components.

    A component that has converged is left alone, and the others go on in the space that is orthogonal to it.
    """
    unmixing = decorrelate(start).astype(np.float32)
    moving, weights = np.arange(len(unmixing)), unmixing @ scores.T
    step, previous = 1.0, 0.0
    for _ in range(MAX_ITERATIONS):
        check_interrupt()
        if not len(moving):
            break
        moments, slopes = expectations(weights)
        contrast = float(moments.trace(dtype=float))
        if contrast < previous:
            step /= 2  # Hyvärinen's remedy for a step that overshoots
        rotation = decorrelate(fixed_point_step(moments, slopes, step))
        unmixing[moving] = rotation @ unmixing[moving]
        has_moved = 1 - np.abs(rotation.diagonal()) > tolerance * step**2  # as if the step had been a full one
        moving, weights = moving[has_moved], rotation[has_moved] @ weights
        previous = contrast if has_moved.all() else 0.0  # only the same components can be compared
    return unmixing


def expectations(weights: Singles) -> tuple[Singles, Singles]:
    """E{g(y) y'} and E{g'(y)} for the components y, where g(u) = max(u, 0)².

    This contrast rewards a long upper tail, which is what a module is: a few genes of large weight.
    """
    g = np.maximum(weights, 0)
    slopes = 2 * g.mean(axis=1)
    g *= g
    return g @ weights.T / weights.shape[1], slopes


def fixed_point_step(moments: Singles, slopes: Singles, step: float) -> Singles:
    """Hyvärinen's stabilised update, with the present components as axes. At step 1 it is E{x g(y)} - E{g'(y)} w."""
    moved = moments.copy()
    np.fill_diagonal(moved, np.abs(moments.diagonal() - slopes) / step)
    return moved


def decorrelate(vectors: Floats | Singles) -> Singles:
    """Symmetric decorrelation: (W W')^(-1/2) W, the orthogonal matrix that is nearest to W."""
    vectors = vectors.astype(float)  # squaring W would cost single precision all its digits
    values, axes = np.linalg.eigh(vectors @ vectors.T)
    nearest: Singles = ((axes / np.sqrt(values.clip(1e-30))) @ (axes.T @ vectors)).astype(np.float32)
    return nearest


def _account(sizes: list[int], above_noise: int, restarts: int, kept: int, modules: int, max_modules: int) -> list[str]:
    """What was decided, in sentences."""
    if not sizes:
        return ["No principal axis has more variance than noise would give, so there are no modules."]
    sentences = []
    if above_noise:
        axes = "at least " * (above_noise == MAX_COMPONENTS) + counted(above_noise, "principal component")
        smaller = f", and again with {', '.join(map(str, sizes[1:]))}" if sizes[1:] else ""
        sentences.append(
            f"The table had {axes} above the noise. FastICA was run with {counted(sizes[0], 'component')}{smaller}."
        )
    sentences.append(
        f"Of {counted(sum(sizes), 'component')}, {kept} recurred in more than half of {counted(restarts, 'start')}, "
        f"and the genes that stand out in them form {counted(modules, 'distinct module')}."
    )
    if modules > max_modules:
        sentences.append(f"The strongest {counted(max_modules, 'module')} were kept.")
    return sentences


def _result(profiles: Profiles, modules: list[Module], account: list[str], scores: Mapping[str, int]) -> Modules:
    """Give each gene to its strongest module, and number the modules by the size of those clusters."""
    genes, samples = profiles.values.shape
    labels, strongest = np.full(genes, UNASSIGNED), np.zeros(genes)
    for label, module in enumerate(modules):
        strengths = np.abs(module.z_scores)
        labels[module.genes[strengths > strongest[module.genes]]] = label
        np.maximum.at(strongest, module.genes, strengths)
    labels, order = by_falling_size(labels, len(modules))
    modules = [modules[label] for label in order]

    weights = profiles.for_table(np.reshape([module.weights for module in modules], (-1, genes)).T.astype(float))
    activities = profiles.with_all_columns(np.reshape([module.activity for module in modules], (-1, samples)))
    centers = np.reshape([module.center(profiles.values) for module in modules], (-1, samples))
    return profiles.clustering(
        labels,
        centers,
        result=Modules,
        module_rows=[profiles.rows[module.genes] for module in modules],
        weights=weights,
        activities=activities,
        row_notes=dict.fromkeys(np.flatnonzero(labels == UNASSIGNED).tolist(), "in no module"),
        scores=scores,
        notes=tuple(account),
        procedure=tuple(account),
    )
