"""FlexiCo's search: simulated annealing over partitions, in parallel chains that can be stopped and resumed.

The temperatures are taken in rounds. All chains begin a round from the same partition, with sums
made afresh, so that a round depends on nothing but its checkpoint.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from microarray.cluster._flexico import _annealing
from microarray.cluster._flexico.joint_family import JointFamily
from microarray.core.arrays import Indices
from microarray.core.flexico import Checkpoint
from microarray.native.threads import map_tasks

COOL = 2.0  # the score is -2 ln L, so here a chain wanders as widely as the likelihood itself allows
LEAST_GAIN = 3e-5  # for each cell; a large table creeps on by less for thousands of temperatures, and EM is quicker
MOVES_IN_A_ROUND = 2000
LONGEST_ROUND = 20
ROWS_FOR_A_THREAD = 2000


class Objective:
    """The score of partitions of a family's rows."""

    def __init__(self, family: JointFamily, penalty: float, weighted: bool) -> None:
        terms, binary, columns = family.terms[: family.rows], family.binary, family.columns
        observed, logs = np.einsum("ij->i", terms[:, 0]), np.log(np.arange(family.rows + 1).clip(1))
        self.least_gain = LEAST_GAIN * family.rows * columns
        self.chain_from = partial(_annealing.Chain, terms, binary, columns, penalty, weighted, observed, logs)

    def score(self, labels: Indices) -> float:
        return self.chain_from(np.unique(labels, return_inverse=True)[1]).score()


class Visit(NamedTuple):
    """Where a chain is after one temperature."""

    score: float
    accepted: int
    labels: Indices | None  # a large table's are slow to read, so only at a clear gain and at the end of a round


@dataclass(frozen=True)
class Schedule:
    """How to cool, and when to stop."""

    merge_split_probability: float
    moves: int
    start_temperature: float
    cooling: float
    max_temperatures: int
    patience: int
    chains: int
    seed: int

    def temperature(self, step: int) -> float:
        return self.start_temperature * self.cooling**step

    def is_over(self, state: Checkpoint) -> bool:
        return state.step >= self.max_temperatures or state.idle_steps >= self.patience

    def expected_steps(self, state: Checkpoint) -> int:
        """How many temperatures the run will have taken, if the score improves no more."""
        warm = math.log(COOL / self.start_temperature, self.cooling) if self.cooling < 1 else self.max_temperatures
        return min(self.max_temperatures, max(state.step, math.ceil(warm)) + self.patience - state.idle_steps)


def anneal(
    objective: Objective, schedule: Schedule, state: Checkpoint, threads: int, save: Callable[[Checkpoint], None]
) -> Iterator[tuple[Checkpoint, float]]:
    """The state after each temperature, and the share of moves accepted. `save` gets those that begin a round."""
    length = max(1, min(LONGEST_ROUND, MOVES_IN_A_ROUND // schedule.moves))
    save(state)
    while not schedule.is_over(state):
        steps = range(state.step, min(state.step + length, schedule.max_temperatures))
        run = partial(_run_chain, objective, schedule, state, _restless_rows(objective, state.labels, threads), steps)
        for visits in zip(*map_tasks(run, range(schedule.chains), threads), strict=True):
            accepted = sum(visit.accepted for visit in visits)
            cool = not accepted or schedule.temperature(state.step) <= COOL
            state = _advanced(state, visits, objective.least_gain, cool=cool)
            yield state, accepted / (schedule.moves * schedule.chains)
            if state.step % length == 0:
                save(state)
            if schedule.is_over(state):
                return


def _restless_rows(objective: Objective, labels: Indices, threads: int) -> Indices:
    """Those that some other cluster suits better. Found once, they spare every chain a look at all the rest."""
    restless = np.empty(len(labels), dtype=bool)
    step = max(ROWS_FOR_A_THREAD, -(-len(labels) // threads))

    def search_from(first: int) -> None:
        objective.chain_from(labels).find_restless(first, restless[first : first + step])

    map_tasks(search_from, range(0, len(labels), step), threads)
    return np.flatnonzero(restless)


def _run_chain(
    objective: Objective, schedule: Schedule, state: Checkpoint, restless: Indices, steps: range, number: int
) -> list[Visit]:
    chain, record, visits = objective.chain_from(state.labels), state.best_score, []
    for step in steps:
        moves = schedule.moves, schedule.merge_split_probability
        accepted = chain.anneal(schedule.temperature(step), *moves, schedule.seed, step * schedule.chains + number)
        if step == steps[0]:
            chain.sweep(restless)
        score, labels = chain.score(), None
        if score < record - objective.least_gain or step == steps[-1]:
            record, labels = min(record, score), np.empty_like(state.labels)
            chain.read_labels(labels)
        visits.append(Visit(score, accepted, labels))
    return visits


def _advanced(state: Checkpoint, visits: Sequence[Visit], least_gain: float, *, cool: bool) -> Checkpoint:
    state = state._replace(step=state.step + 1, idle_steps=state.idle_steps + cool)
    if not (known := [(visit.score, visit.labels) for visit in visits if visit.labels is not None]):
        return state
    score, labels = min(known, key=lambda visit: visit[0])
    gain = state.best_score - score
    state = state._replace(labels=labels, idle_steps=0 if gain > least_gain else state.idle_steps)
    is_better = gain > 1e-9 * (1 + abs(state.best_score))  # by more than rounding
    return state._replace(best_labels=labels, best_score=score) if is_better else state
