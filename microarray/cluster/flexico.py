"""FlexiCo: joint clustering of binary and continuous data (Zainul Abidin and Westhead 2017)."""

import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict
from itertools import islice
from typing import Annotated, Any

import numpy as np

from microarray.cluster._flexico.annealing import LONGEST_ROUND, Objective, Schedule, anneal
from microarray.cluster._flexico.joint_family import JointFamily
from microarray.cluster._flexico.joint_table import joint_table
from microarray.cluster.common.memberships import membership_sheet
from microarray.cluster.common.profiles import Profiles, by_falling_size, usable_profiles
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.errors import InputError
from microarray.core.flexico import Checkpoint, FlexicoClustering, Modules, Refinement, Snapshot
from microarray.core.limits import memory_limit, require_memory
from microarray.core.method import method
from microarray.core.parameters import Axis, Choice, Flag, Integer, Number, Seed, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.threads import one_blas_thread, thread_count

PENALTIES: dict[str, Callable[[int], float]] = {  # for each parameter, by the number of rows
    "AIC": lambda rows: 2,
    "AIC2": lambda rows: 2,
    "AIC2.5": lambda rows: 2.5,
    "AIC3": lambda rows: 3,
    "AIC4": lambda rows: 4,
    "AIC5": lambda rows: 5,
    "HQC": lambda rows: 2 * math.log(math.log(max(rows, 3))),
    "BIC": math.log,
    "CAIC": lambda rows: math.log(rows) + 1,
}
MAY_CHANGE_ON_RESUMING = ("max_temperatures", "patience", "em_iterations", "output_interval")
EM_TOLERANCE = 1e-8  # of log-likelihood, for each cell
MOST_MEMBERSHIPS = 20_000_000  # rows times clusters; beyond it there is no EM
BYTES_FOR_A_MEMBERSHIP = 100  # with its copies, and room for all else
MEMBERSHIPS_KEPT = 1_000_000  # of EM's iterations between the first and the last, and when EM is skipped


@method("Zainul Abidin and Westhead 2017, Nucleic Acids Research")
def flexico(
    binary: TableLike | None = None,
    continuous: TableLike | None = None,
    criterion: Annotated[str, Choice("The penalty for each parameter.", tuple(PENALTIES))] = "BIC",
    *,
    score: Annotated[
        str, Choice("Count a cluster's weight for each of its rows or, as released, once.", ("weighted", "published"))
    ] = "weighted",
    start: Annotated[
        str, Choice("Begin with a cluster for each row, or one for all.", ("agglomerative", "divisive"))
    ] = "agglomerative",
    merge_split_probability: Annotated[float, Number("The share of moves that merge or split.", 0, 1)] = 0.25,
    moves: Annotated[int, Integer("Moves that each chain proposes at each temperature.")] = 100,
    start_temperature: Annotated[float, Number("The first temperature.", 0, exclusive=True)] = 500.0,
    cooling: Annotated[float, Number("The factor from one temperature to the next.", 1e-6, 1)] = 0.99,
    max_temperatures: Annotated[int, Integer("Stop after this many temperatures.", 0)] = 100_000,
    patience: Annotated[int, Integer("Stop after this many cool temperatures with next to no gain.")] = 100,
    chains: Annotated[int, Integer("Chains that search side by side.", 1, 256)] = 4,
    em_iterations: Annotated[int, Integer("The most iterations of EM refinement; 0 skips it.", 0)] = 100,
    output_interval: Annotated[int, Integer("Temperatures between reports of the best solution.")] = 10,
    axis: Axis = "genes",
    standardize: Annotated[bool, Flag("Give each row's continuous values mean 0 and standard deviation 1.")] = False,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
    resume: Checkpoint | None = None,
    on_checkpoint: Callable[[Checkpoint], None] = lambda checkpoint: None,
    on_interval: Callable[[Snapshot], None] | None = None,
) -> FlexicoClustering:
    """Cluster rows by their binary and continuous values together, and choose the number of clusters.

    Within a cluster, each binary column is a Bernoulli variable and each continuous one a Gaussian.
    Simulated annealing finds the partition with the best penalised likelihood, and EM refines it.

    FILE is a table, whose columns of 0 and 1 are binary, or an input file of the original
    FlexiCoClustering, whose settings are obeyed unless an option is given.

    In Python, either table may be None, and two tables with names are joined by name. `on_interval` hears
    of the best solution so far, and any checkpoint that `on_checkpoint` was given can be passed as `resume`.

    >>> bits = np.repeat([[1, 1, 0], [0, 0, 1]], 20, axis=0)
    >>> flexico(bits, np.random.default_rng(0).normal(size=(40, 3)) + 5 * bits).sizes
    array([20, 20])
    """
    threads = thread_count(threads)
    table, binary_columns = joint_table(binary, continuous, axis, standardize, threads)
    profiles = usable_profiles(table, "genes", False, threads)
    values, bits = profiles.values, int((profiles.columns < binary_columns).sum())
    _check_memory(len(values), values.shape[1], chains, threads)

    family = JointFamily(values, bits)
    objective = Objective(family, PENALTIES[criterion](len(values)), score == "weighted")
    schedule = Schedule(
        merge_split_probability, moves, start_temperature, cooling, max_temperatures, patience, chains, seed
    )
    settings = asdict(schedule) | {"criterion": criterion, "score": score, "start": start, "axis": axis}
    settings |= {"standardize": standardize, "em_iterations": em_iterations, "output_interval": output_interval}
    first = initial_state(objective, values, bits, settings)
    state = first if resume is None else resumed_state(resume, first)
    for state, acceptance in anneal(objective, schedule, state, threads, on_checkpoint):  # noqa: B020
        step = state.step - 1
        progress("Annealing", state.step, schedule.expected_steps(state))
        if on_interval and step % output_interval == 0:
            labels = by_falling_size(state.best_labels, int(state.best_labels.max()) + 1)[0]
            best = profiles.for_table(labels, UNASSIGNED), state.best_score
            on_interval(Snapshot(table, binary_columns, step, schedule.temperature(step), acceptance, *best))

    refinements = refine(family, state.best_labels, em_iterations, threads, progress)
    return _result(profiles, objective, family, state, refinements, binary_columns, first.best_score)


def initial_state(objective: Objective, values: Floats, bits: int, settings: Mapping[str, Any]) -> Checkpoint:
    """Every row alone, or all together."""
    labels = np.arange(len(values)) if settings["start"] == "agglomerative" else np.zeros(len(values), np.intp)
    cells = np.where(np.isnan(values), np.inf, values).astype("<f4" if settings["standardize"] else "<f8")
    checksum = hashlib.sha256(f"{values.shape} {bits}".encode() + cells.tobytes()).hexdigest()
    return Checkpoint(checksum, settings, 0, labels, labels, objective.score(labels), 0)


def resumed_state(checkpoint: Checkpoint, first: Checkpoint) -> Checkpoint:
    """The checkpoint, if it belongs to the run that begins with `first`."""
    for name, value in first.settings.items():
        if name not in MAY_CHANGE_ON_RESUMING and (earlier := checkpoint.settings.get(name, value)) != value:
            raise InputError(f"cannot resume with {name.replace('_', ' ')} {value}: the checkpoint has {earlier}")
    partitions = (checkpoint.labels, checkpoint.best_labels)
    if checkpoint.data_checksum != first.data_checksum or any(p.shape != first.labels.shape for p in partitions):
        raise InputError("cannot resume: the checkpoint was made from other data")
    labels, best_labels = (np.unique(labels, return_inverse=True)[1] for labels in partitions)
    return checkpoint._replace(settings=first.settings, labels=labels, best_labels=best_labels)


def refine(family: JointFamily, labels: Indices, iterations: int, threads: int, progress: Progress) -> list[Refinement]:
    """Mixture EM from a partition: its own parameters, then each iteration's."""
    size = family.rows * (int(labels.max()) + 1)
    refinements: list[Refinement] = []
    if size > min(MOST_MEMBERSHIPS if iterations else MEMBERSHIPS_KEPT, memory_limit() // BYTES_FOR_A_MEMBERSHIP):
        return refinements
    with one_blas_thread():
        least_gain = EM_TOLERANCE * family.rows * family.columns
        for step in islice(family.em_steps(family.of_partition(labels), threads), iterations + 1):
            progress("Refining", len(refinements), iterations)
            if len(refinements) > max(1, MEMBERSHIPS_KEPT // size):
                refinements[-1] = refinements[-1]._replace(memberships=None)
            refinements.append(step)
            if len(refinements) > 1 and abs(step.log_likelihood - refinements[-2].log_likelihood) <= least_gain:
                break
    return refinements


def _check_memory(rows: int, columns: int, chains: int, threads: int) -> None:
    """Copies of the table, each running chain's sums and models, and a round's labels."""
    numbers = rows * ((columns + 10) * (12 + 5 * min(chains, threads)) + LONGEST_ROUND * chains)
    require_memory(8 * numbers, f"FlexiCo on {counted(rows, 'row')}", "filter the table, or use fewer threads")


def _result(
    profiles: Profiles,
    objective: Objective,
    family: JointFamily,
    state: Checkpoint,
    refinements: list[Refinement],
    binary_columns: int,
    starting_score: float,
) -> FlexicoClustering:
    """Number the modules by their final sizes, so that any that EM emptied come last, and are no clusters."""
    annealed = state.best_labels
    posteriors = refinements[-1].memberships if refinements else None
    refined = annealed if posteriors is None or len(refinements) == 1 else posteriors.argmax(axis=1)
    labels, order = by_falling_size(refined, int(annealed.max()) + 1)
    k = int(labels.max()) + 1

    def for_table(modules: Modules, order: Indices) -> Modules:
        variances = profiles.with_all_columns(np.pad(modules.variances[order], [(0, 0), (family.binary, 0)]))
        return Modules(
            modules.weights[order], profiles.with_all_columns(modules.means[order]), variances[:, binary_columns:]
        )

    def renumbered(step: Refinement) -> Refinement:
        memberships = None if step.memberships is None else profiles.for_table(step.memberships[:, order])
        return Refinement(for_table(step.modules, order), memberships, step.log_likelihood)

    kept = np.empty((len(labels), 0)) if posteriors is None else posteriors[:, order[:k]]
    memberships = profiles.for_table(kept / kept.sum(axis=1, keepdims=True))
    score, modules = objective.score(labels), family.of_partition(labels)
    return profiles.clustering(
        labels,
        result=FlexicoClustering,
        notes=_notes(profiles, family, modules, state, refined=bool(refinements)),
        own_sheets={"memberships.tsv": membership_sheet(profiles.table.row_names, memberships)} if refinements else {},
        scores={"criterion": state.settings["criterion"], "score": score, "temperatures": state.step},
        score=score,
        memberships=memberships,
        modules=for_table(modules, np.arange(k)),
        annealed_labels=profiles.for_table(np.argsort(order)[annealed], UNASSIGNED),
        annealed_score=objective.score(annealed),
        refinements=tuple(map(renumbered, refinements)),
        binary_columns=binary_columns,
        starting_score=starting_score,
    )


def _notes(
    profiles: Profiles, family: JointFamily, modules: Modules, state: Checkpoint, *, refined: bool
) -> tuple[str, ...]:
    notes, k = [], len(modules.weights)
    if state.step >= state.settings["max_temperatures"]:
        notes.append(f"the annealing was stopped after {counted(state.step, 'temperature')}, and may not have settled")
    elif family.rests_on_ties(modules):
        notes.append(
            "many clusters have one value throughout some continuous column, which the score rewards greatly; "
            "coarsely rounded or floored values suit k-means better"
        )
    elif k > max(10, family.rows // 5):
        wide = family.binary < family.columns and np.nanvar(profiles.values[:, family.binary :]) > 10
        cure = "the score suits values that vary by about 1: log them, or use --standardize"
        notes.append(f"most clusters are tiny; {cure if wide else 'a stricter criterion gives fewer'}")
    if not refined:
        notes.append(f"{counted(k, 'cluster')} are too many for EM refinement, so there are no memberships")
    return tuple(notes)
