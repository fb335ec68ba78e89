"""Fitting one Gaussian model at one k from several starts: a task for a thread or another machine."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from microarray.cluster._model_based._gaussians import Climber
from microarray.cluster._model_based.covariances import parameter_count
from microarray.cluster._model_based.gaussians import Gaussians
from microarray.cluster._model_based.packed_rows import PackedRows, pack_rows
from microarray.cluster._model_based.subspace import Subspace
from microarray.core.arrays import Floats, Indices

SETTLING_ROUNDS = 6
FIRST_TRIAL = 2  # iterations
SECOND_TRIAL_STARTS = 6

Start = Indices | Gaussians  # labels of the sample's rows, or any model's solution


class Effort(NamedTuple):
    """Each start is tried briefly, and the best goes on until an iteration gains less than `tolerance` a cell."""

    second_trial: int  # iterations for the few starts that lead after the first trial
    tolerance: float
    most_iterations: int
    momentum: bool = True  # quicker, but it may leap to another optimum than the start leads to

    @property
    def negligible(self) -> float:
        """The M-step skips smaller memberships, which is most of them. That costs about their square."""
        return 0.3 * math.sqrt(self.tolerance)


ROUGH = Effort(0, 5e-5, 50)  # for the whole grid
FINE = Effort(10, 1e-6, 150)  # for the few that lead
RESTART = Effort(0, 1e-5, 40)  # for the leader's other starts
FINAL = Effort(0, 1e-7, 200)  # for the winner
EXACT = Effort(1000, 1e-10, 1000, momentum=False)  # from the user's labels


class Task(NamedTuple):
    """One cell of the grid."""

    model: str
    k: int
    starts: Sequence[Start]
    effort: Effort
    rival: float = -math.inf  # a BIC; the fit gives up when it is closing on that too slowly


class Fit(NamedTuple):
    """A fitted model. For both criteria, larger is better."""

    parameters: Gaussians
    log_likelihood: float
    bic: float
    icl: float

    @property
    def candidate(self) -> tuple[str, int]:
        """The model and k."""
        return self.parameters.model, len(self.parameters.means)


@dataclass(frozen=True, eq=False)
class Problem:
    """What all the tasks share. Starts are tried on `sample`, which for a small table is `space` itself."""

    space: Subspace
    sample: Subspace
    shape: Floats | None
    noise: bool

    def __getstate__(self) -> dict[str, object]:
        """Another machine packs the rows for its own vectors."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def _all_rows(self) -> PackedRows:
        return pack_rows(self.space)

    @cached_property
    def _sample_rows(self) -> PackedRows:
        return self._all_rows if self.sample is self.space else pack_rows(self.sample)

    def parameter_count(self, model: str, k: int) -> int:
        """As in mclust, noise adds its weight and its volume."""
        return parameter_count(model, k, self.space.dimensions) + 2 * self.noise

    def penalty(self, model: str, k: int) -> float:
        """What BIC takes from twice the log-likelihood."""
        return self.parameter_count(model, k) * math.log(len(self.space.points))

    def fit(self, task: Task, threads: int = 1) -> Fit | None:
        """None if every start ends in a singular fit."""
        climber = self._climber(task, self._sample_rows, threads)
        starts = self._promising_starts(task, climber)
        if self.sample is not self.space:
            climber = self._climber(task, self._all_rows, threads)
        space, effort, penalty = self.space, task.effort, self.penalty(task.model, task.k)
        goal = (task.rival + penalty) / 2 - space.log_constant
        for start in starts:
            climber.start_from_mixture(*start)
            height = climber.climb(effort.most_iterations, effort.tolerance * space.cells, effort.momentum, goal)
            if height is not None:
                log_likelihood = height + space.log_constant
                bic = 2 * log_likelihood - penalty
                return Fit(Gaussians(task.model, *climber.parameters()), log_likelihood, bic, bic - 2 * climber.doubt)
        return None

    def memberships(self, parameters: Gaussians, threads: int) -> Floats:
        """An array of (rows, components)."""
        climber = self._climber(Task(parameters.model, len(parameters.means), (), FINAL), self._all_rows, threads)
        climber.start_from_mixture(*parameters)
        return climber.memberships()[np.argsort(self._all_rows.order)]

    def _climber(self, task: Task, rows: PackedRows, threads: int) -> Climber:
        return Climber(rows, task.model, task.k, self.noise, self.shape, task.effort.negligible, threads)

    def _promising_starts(self, task: Task, climber: Climber) -> list[Gaussians]:
        """Those that survive the trials, best first."""
        if len(task.starts) == 1 and isinstance(only := task.starts[0], Gaussians):
            return [only]
        survivors = self._best_first(task, climber, task.starts, FIRST_TRIAL)
        if task.effort.second_trial:
            survivors = self._best_first(task, climber, survivors[:SECOND_TRIAL_STARTS], task.effort.second_trial)
        return survivors

    def _best_first(self, task: Task, climber: Climber, starts: Sequence[Start], iterations: int) -> list[Gaussians]:
        least_gain = task.effort.tolerance * self.sample.cells
        trials = [
            (height, Gaussians(task.model, *climber.parameters()))
            for start in starts
            for is_sound in self._beginnings(task, climber, start)
            if is_sound and (height := climber.climb(iterations, least_gain, task.effort.momentum)) is not None
        ]
        return [parameters for _, parameters in sorted(trials, key=lambda trial: -trial[0])]

    def _beginnings(self, task: Task, climber: Climber, start: Start) -> Iterator[bool]:
        """Set the climber to each way of using a start in turn, and say whether that is sound."""
        if isinstance(start, Gaussians):
            yield climber.start_from_mixture(*start)
            return
        labels = start[self._sample_rows.order]
        yield climber.start_from_labels(labels, upright=False, rounds=1)
        if task.model in ("EVE", "VVE") and task.effort.second_trial:  # shared axes have many local optima
            yield climber.start_from_labels(labels, upright=True, rounds=1)
            yield climber.start_from_labels(labels, upright=False, rounds=SETTLING_ROUNDS)
