"""FlexiCo: clustering of binary and continuous data together (Zainul Abidin and Westhead 2017, NAR 45:e53).

The steps are those of Algorithm 1 in the FlexiCoClustering manual.

1. Z-score the continuous values, if that is asked: `joint_table`.
2. Start with a cluster for each row, or with one for all: `initial_state`.
3. Lower the temperature until the score stops improving: `anneal`. At each temperature,
   a. propose to move a row, merge two clusters or split one, and accept by Metropolis's rule: `run_chain`;
   b. remember the best partition: `keep_best`.
4. Refine the best partition by EM: `refine_by_em`.
"""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from microarray.cluster._flexico._annealing import Chain
from microarray.cluster._flexico.joint_table import joint_table
from microarray.cluster._flexico.joint_table import split_by_kind as split_by_kind
from microarray.cluster._flexico.mixture import Mixture
from microarray.cluster._flexico.result import describe
from microarray.cluster.common.profiles import by_falling_size, usable_profiles
from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.errors import InputError
from microarray.core.flexico import Checkpoint, FlexicoClustering, Refinement, Snapshot
from microarray.core.limits import memory_limit, require_memory
from microarray.core.method import method
from microarray.core.parameters import Axis, Choice, Flag, Integer, Number, Seed, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.table import TableLike
from microarray.native.threads import map_tasks, one_blas_thread, thread_count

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
COOL = 2.0  # the score is -2 ln L, so at this temperature a chain wanders as widely as the likelihood allows
MIN_GAIN = 3e-5  # for each cell; a large table creeps on by less, where EM is quicker (benchmarks/cluster_constants.py)
MOVES_IN_A_ROUND, MAX_ROUND = 2000, 20  # a checkpoint lies at the start of a round, so these are part of its format
EM_TOLERANCE = 1e-8  # of log-likelihood, for each cell
MAX_MEMBERSHIPS, BYTES_FOR_A_MEMBERSHIP = 20_000_000, 100  # stated limits of EM, for rows times clusters
MEMBERSHIPS_KEPT = 1_000_000  # of EM's iterations before the last, so that EMRefinement.txt stays near 10 MB


class Schedule(NamedTuple):
    """How to cool, and when to stop. The temperatures are taken in rounds."""

    merge_split_probability: float
    moves: int
    start_temperature: float
    cooling: float
    max_temperatures: int
    patience: int
    chains: int
    seed: int

    @property
    def round_length(self) -> int:
        """The number of temperatures in a round."""
        return max(1, min(MAX_ROUND, MOVES_IN_A_ROUND // self.moves))

    def temperature(self, step: int) -> float:
        """The temperature at a step, which counts from 0."""
        return self.start_temperature * self.cooling**step

    def needs_sweeps(self, rows: int) -> bool:
        """Whether a round has too few random moves to reach every row."""
        return rows > self.round_length * self.moves

    def is_over(self, state: Checkpoint) -> bool:
        """Whether the annealing should stop."""
        return state.step >= self.max_temperatures or state.idle_steps >= self.patience

    def expected_steps(self, state: Checkpoint) -> int:
        """How many temperatures the run will have taken, if the score improves no more."""
        warm = math.log(COOL / self.start_temperature, self.cooling) if self.cooling < 1 else self.max_temperatures
        return min(self.max_temperatures, max(state.step, math.ceil(warm)) + self.patience - state.idle_steps)


class Position(NamedTuple):
    """Where a chain is after one temperature."""

    score: float
    accepted: int
    labels: Indices | None  # a large table's are slow to copy, so only at a clear gain and at the end of a round


@method("Zainul Abidin and Westhead 2017, Nucleic Acids Research")
def flexico(
    binary: TableLike | None = None,
    continuous: TableLike | None = None,
    criterion: Annotated[
        str, Choice("The information criterion, which sets the penalty for each parameter.", tuple(PENALTIES))
    ] = "BIC",
    *,
    score: Annotated[
        str,
        Choice(
            "Whether the score counts a cluster's weight for each row or, as published, once.",
            ("weighted", "published"),
        ),
    ] = "weighted",
    start: Annotated[
        str, Choice("Begin with a cluster for each row, or one for all.", ("agglomerative", "divisive"))
    ] = "agglomerative",
    merge_split_probability: Annotated[
        float, Number("The probability that a move is a merge or a split.", 0, 1)
    ] = 0.25,
    moves: Annotated[int, Integer("The number of moves that each chain proposes at each temperature.")] = 100,
    start_temperature: Annotated[float, Number("The first temperature.", 0, exclusive=True)] = 500.0,
    cooling: Annotated[float, Number("The factor by which each temperature is multiplied.", 1e-6, 1)] = 0.99,
    max_temperatures: Annotated[int, Integer("Stop after this many temperatures.", 0)] = 100_000,
    patience: Annotated[int, Integer("Stop after this many cool temperatures without a clear gain.")] = 100,
    chains: Annotated[int, Integer("The number of chains that search side by side.", 1, 256)] = 4,
    em_iterations: Annotated[int, Integer("Stop EM after this many iterations; 0 skips it.", 0)] = 100,
    output_interval: Annotated[int, Integer("Report the best solution after every so many temperatures.")] = 10,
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

    In Python, either table may be None, and two tables with names are joined by name. `on_interval` is called
    with the best solution so far, and any checkpoint that `on_checkpoint` was given can be passed as `resume`.

    >>> bits = np.repeat([[1, 1, 0], [0, 0, 1]], 20, axis=0)
    >>> flexico(bits, np.random.default_rng(0).normal(size=(40, 3)) + 5 * bits).sizes
    array([20, 20])
    """
    threads = thread_count(threads)
    table, binary_columns = joint_table(binary, continuous, axis, standardize, threads)
    profiles = usable_profiles(table, "genes", False, threads, warn_of_counts=False)
    values, bits = profiles.values, int((profiles.columns < binary_columns).sum())
    _check_memory(len(values), values.shape[1], chains, threads)

    mixture = Mixture(values, bits, PENALTIES[criterion](len(values)), score == "weighted")
    schedule = Schedule(
        merge_split_probability, moves, start_temperature, cooling, max_temperatures, patience, chains, seed
    )
    settings = schedule._asdict() | {"criterion": criterion, "score": score, "start": start, "axis": axis}
    settings |= {"standardize": standardize, "em_iterations": em_iterations, "output_interval": output_interval}
    first = initial_state(mixture, values, settings)
    on_checkpoint(checkpoint := first if resume is None else resumed_state(resume, first))
    state = checkpoint
    for state, acceptance in anneal(mixture, schedule, checkpoint, threads):
        progress("Annealing", state.step, schedule.expected_steps(state))
        if on_interval and (step := state.step - 1) % output_interval == 0:
            labels = by_falling_size(state.best_labels, int(state.best_labels.max()) + 1)[0]
            best = profiles.for_table(labels, UNASSIGNED), state.best_score
            on_interval(Snapshot(table, binary_columns, step, schedule.temperature(step), acceptance, *best))
        if state.step % schedule.round_length == 0:
            on_checkpoint(checkpoint := state)

    refinements = refine_by_em(mixture, state.best_labels, em_iterations, threads, progress)
    notes = _notes(mixture, schedule, state, refinements)
    fields = {"starting_score": first.best_score, "checkpoint": checkpoint}
    return describe(profiles, mixture, state, refinements, notes, binary_columns, **fields)


def initial_state(mixture: Mixture, values: Floats, settings: Mapping[str, Any]) -> Checkpoint:
    """Step 2: every row alone, or all together."""
    labels = np.arange(len(values)) if settings["start"] == "agglomerative" else np.zeros(len(values), np.intp)
    cells = np.where(np.isnan(values), np.inf, values)
    checksum = hashlib.sha256(f"{values.shape} {mixture.binary}".encode())
    checksum.update(np.ascontiguousarray(cells, "<f4" if settings["standardize"] else "<f8").data)
    return Checkpoint(checksum.hexdigest(), settings, 0, labels, labels, mixture.score(labels), 0)


def anneal(mixture: Mixture, schedule: Schedule, state: Checkpoint, threads: int) -> Iterator[tuple[Checkpoint, float]]:
    """Step 3: the state after each temperature, and the fraction of its moves that were accepted.

    All chains begin a round from the partition of the one that led the last, so a round depends only on its checkpoint.
    """
    min_gain, start = MIN_GAIN * mixture.rows * mixture.columns, Chain(mixture, state.labels)
    while not schedule.is_over(state):
        if not np.array_equal(start.labels(), state.labels):  # or it keeps the scores of the moves that it has rejected
            start = Chain(mixture, state.labels)
        steps = range(state.step, min(state.step + schedule.round_length, schedule.max_temperatures))
        run = partial(run_chain, start, schedule, state, steps, min_gain)
        for positions in zip(*map_tasks(run, range(schedule.chains), threads), strict=True):
            accepted = sum(position.accepted for position in positions)
            is_cool = not accepted or schedule.temperature(state.step) <= COOL
            state = state._replace(step=state.step + 1, idle_steps=state.idle_steps + is_cool)
            state = keep_best(state, positions, min_gain)
            yield state, accepted / (schedule.moves * schedule.chains)
            if schedule.is_over(state):
                return


def run_chain(
    start: Chain, schedule: Schedule, state: Checkpoint, steps: range, min_gain: float, number: int
) -> list[Position]:
    """Step 3a: one chain's moves at each temperature of a round. `Chain.propose_moves` has the three kinds."""
    chain, record, positions = start.copy(), state.best_score, []
    for step in steps:
        moves, stream = (schedule.moves, schedule.merge_split_probability), step * schedule.chains + number
        accepted = chain.propose_moves(schedule.temperature(step), *moves, schedule.seed, stream)
        if step == steps[0] and schedule.needs_sweeps(len(state.labels)):
            chain.sweep()
        score, labels = chain.score(), None
        if score < record - min_gain or step == steps[-1]:
            record, labels = min(record, score), chain.labels()
        positions.append(Position(score, accepted, labels))
    return positions


def keep_best(state: Checkpoint, positions: Sequence[Position], min_gain: float) -> Checkpoint:
    """Step 3b: follow the leading chain, and keep its partition if it is the best so far."""
    if not (known := [(score, labels) for score, _, labels in positions if labels is not None]):
        return state
    score, labels = min(known, key=lambda position: position[0])
    gain = state.best_score - score
    state = state._replace(labels=labels, idle_steps=0 if gain > min_gain else state.idle_steps)
    is_better = gain > 1e-9 * (1 + abs(state.best_score))  # by more than rounding error
    return state._replace(best_labels=labels, best_score=score) if is_better else state


def refine_by_em(
    mixture: Mixture, labels: Indices, iterations: int, threads: int, progress: Progress
) -> list[Refinement]:
    """Step 4: the partition's own parameters, then each iteration's. Empty if the memberships are too many."""
    size = mixture.rows * (int(labels.max()) + 1)
    if size > min(MAX_MEMBERSHIPS if iterations else MEMBERSHIPS_KEPT, memory_limit() // BYTES_FOR_A_MEMBERSHIP):
        return []
    with one_blas_thread():
        latest, sums = mixture.e_step(mixture.of_partition(labels), threads)
        refinements = [latest]
        for iteration in range(iterations):
            progress("Refining", iteration, iterations)
            latest, sums = mixture.e_step(mixture.m_step(sums, latest.modules), threads)
            if (gain := latest.log_likelihood - refinements[-1].log_likelihood) < 0:  # only rounding error is left
                latest = refinements[-1]
            if len(refinements) > max(1, MEMBERSHIPS_KEPT // size):
                refinements[-1] = refinements[-1]._replace(memberships=None)
            refinements.append(latest)
            if gain <= EM_TOLERANCE * mixture.rows * mixture.columns:
                break
    return refinements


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


def _check_memory(rows: int, columns: int, chains: int, threads: int) -> None:
    """Copies of the table, each running chain's sums and models, and a round's labels."""
    numbers = rows * ((columns + 10) * (8 + 3 * min(chains, threads)) + MAX_ROUND * chains)
    require_memory(8 * numbers, f"FlexiCo on {counted(rows, 'row')}", "filter the table, or use fewer threads")


def _notes(mixture: Mixture, schedule: Schedule, state: Checkpoint, steps: list[Refinement]) -> list[str]:
    """What was done."""
    notes = [
        f"the search (simulated annealing) stopped after {counted(state.step, 'temperature')}, "
        + (
            f"once {schedule.patience:,} cool ones had improved the score by under {MIN_GAIN:g} for each value"
            if state.idle_steps >= schedule.patience
            else "which was its limit, and may not have settled"
        ),
        "the search proposed the moves that the data suggested, where the published one draws them at random"
        + f", and every {counted(schedule.round_length, 'temperature')} it proposed a move for each row"
        * schedule.needs_sweeps(mixture.rows),
    ]
    if not steps:
        k = counted(int(state.best_labels.max()) + 1, "cluster")
        notes.append(f"EM was left out and there are no memberships, since {k} are too many for so many rows")
    elif len(steps) > 1:
        notes.append(f"EM refined the best clusters in {counted(len(steps) - 1, 'iteration')}")
    return notes
