"""Fitting Gaussian models by EM, each a task for a thread or another machine, and the table of their fits."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from microarray.cluster._model_based._gaussians import EMFit
from microarray.cluster._model_based.mixture import Gaussians, parameter_count
from microarray.cluster._model_based.packed_rows import PackedRows, pack_rows
from microarray.cluster._model_based.subspace import Subspace
from microarray.core.arrays import Floats, Indices
from microarray.core.progress import Progress
from microarray.native.random import stream
from microarray.native.threads import map_tasks

# Short runs of EM choose among the starts (Biernacki, Celeux and Govaert 2003).
PILOT_ITERATIONS, SECOND_PILOT_STARTS = 2, 6
SETTLING_ROUNDS = 6  # of an iterative M-step; with one, EVE ends below mclust from the classes of Cho's data
CELLS_FOR_THREADS = 10_000  # below this, a fit is so short that threads only queue for Python's lock
SAMPLE_ROWS = 1000  # to agglomerate and to compare starts on; mclust likewise takes 2,000 to agglomerate
LARGE_TABLE = 10_000_000  # rows times dimensions squared, where all fits take seconds (benchmarks/cluster_constants.py)

Candidate = tuple[str, int]  # a model and a k
Start = Indices | Gaussians  # labels of the sample's rows, or any model's solution
Partitions = Mapping[int, Sequence[Indices]]  # of the sample's rows, by k


class Budget(NamedTuple):
    """Each start gets a pilot run, and the best goes on until an iteration gains less than `tolerance` a cell."""

    tolerance: float
    max_iterations: int
    second_pilot: int = 0  # further iterations for the starts that lead after the first pilot run
    momentum: bool = True  # it is quicker, but may end in another optimum than plain EM would

    @property
    def negligible(self) -> float:
        """The M-step skips smaller memberships, which is most of them. The likelihood loses about their square."""
        return 0.3 * math.sqrt(self.tolerance)


# A cell's log density is of the order of 1, so these are near relative tolerances.
MCLUST_TOLERANCE = 1e-5  # its default, which a large table is held to
SCREENING = Budget(5e-5, 50)  # for every model and k
RESTARTING = Budget(1e-6, 150, second_pilot=10)  # for the leaders
CONVERGING = Budget(1e-7, 200)  # for the winner
EXACT = Budget(1e-10, 1000, second_pilot=1000, momentum=False)  # from the user's labels


class Task(NamedTuple):
    """One model and k to fit."""

    model: str
    k: int
    starts: Sequence[Start]
    budget: Budget


class Fit(NamedTuple):
    """A fitted model. For both criteria, larger is better."""

    parameters: Gaussians
    log_likelihood: float
    bic: float
    icl: float

    @property
    def candidate(self) -> Candidate:
        """The model and k."""
        return self.parameters.model, len(self.parameters.means)


@dataclass(frozen=True, eq=False)
class Problem:
    """What all the tasks need. Starts are compared on `sample`, which for a small table is `space` itself."""

    space: Subspace
    sample: Subspace
    shape: Floats | None
    noise: bool

    def __getstate__(self) -> dict[str, object]:
        """Another machine packs the rows for its own vectors."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _all_rows(self) -> PackedRows:
        return pack_rows(self.space)

    @cached_property
    def _sample_rows(self) -> PackedRows:
        return self._all_rows if self.sample is self.space else pack_rows(self.sample)

    @property
    def is_large(self) -> bool:
        """Whether fitting every model at every k would take many seconds."""
        return self.space.points.size * self.space.dimensions > LARGE_TABLE

    def affordable(self, budget: Budget) -> Budget:
        """In a large table, shared axes would creep on for hundreds of iterations after the memberships settle."""
        return budget._replace(tolerance=MCLUST_TOLERANCE) if self.is_large else budget

    def parameter_count(self, model: str, k: int) -> int:
        """As in mclust, noise adds its weight and its volume."""
        return parameter_count(model, k, self.space.dimensions) + 2 * self.noise

    def bic(self, model: str, k: int, log_likelihood: float) -> float:
        """The Bayesian information criterion, with mclust's sign."""
        return 2 * log_likelihood - self.parameter_count(model, k) * math.log(len(self.space.points))

    def fit(self, task: Task, threads: int = 1) -> Fit | None:
        """Run EM from the most promising start. None if every start ends in a singular fit."""
        em, budget = self._em(task, self._sample_rows, threads), task.budget
        starts = self._promising_starts(task, em)
        if self.sample is not self.space:
            em = self._em(task, self._all_rows, threads)
        for start in starts:
            em.start_from_mixture(*start)
            reached = em.iterate(budget.max_iterations, budget.tolerance * self.space.cells, budget.momentum)
            if reached is not None:
                log_likelihood = reached + self.space.log_constant
                bic = self.bic(task.model, task.k, log_likelihood)
                return Fit(Gaussians(task.model, *em.parameters()), log_likelihood, bic, bic - 2 * em.entropy)
        return None

    def memberships(self, fit: Fit, threads: int) -> Floats:
        """An array of (rows, components)."""
        em = self._em(Task(*fit.candidate, (), CONVERGING), self._all_rows, threads)
        em.start_from_mixture(*fit.parameters)
        return em.memberships()[np.argsort(self._all_rows.order)]

    def _em(self, task: Task, rows: PackedRows, threads: int) -> EMFit:
        return EMFit(rows, task.model, task.k, self.noise, self.shape, task.budget.negligible, threads)

    def _promising_starts(self, task: Task, em: EMFit) -> list[Gaussians]:
        """Those that survive the pilot runs, best first."""
        if len(task.starts) == 1 and isinstance(only := task.starts[0], Gaussians):
            return [only]
        survivors = self._pilot_runs(task, em, task.starts, PILOT_ITERATIONS)
        if task.budget.second_pilot:
            survivors = self._pilot_runs(task, em, survivors[:SECOND_PILOT_STARTS], task.budget.second_pilot)
        return survivors

    def _pilot_runs(self, task: Task, em: EMFit, starts: Sequence[Start], iterations: int) -> list[Gaussians]:
        tolerance = task.budget.tolerance * self.sample.cells
        runs = [
            (log_likelihood, Gaussians(task.model, *em.parameters()))
            for start in starts
            for is_regular in self._initialize(task, em, start)
            if is_regular and (log_likelihood := em.iterate(iterations, tolerance, task.budget.momentum)) is not None
        ]
        return [parameters for _, parameters in sorted(runs, key=lambda run: -run[0])]

    def _initialize(self, task: Task, em: EMFit, start: Start) -> Iterator[bool]:
        """Set EM to each way of using a start in turn. Each yields False if a covariance is singular."""
        if isinstance(start, Gaussians):
            yield em.start_from_mixture(*start)
            return
        labels = start[self._sample_rows.order]
        yield em.start_from_labels(labels, upright=False, rounds=1)
        if task.model in ("EVE", "VVE") and task.budget == EXACT:  # their shared axes have many local optima
            yield em.start_from_labels(labels, upright=True, rounds=1)
            yield em.start_from_labels(labels, upright=False, rounds=SETTLING_ROUNDS)


def sample_of(space: Subspace, candidates: Sequence[Candidate], seed: int) -> Subspace:
    """Random rows: at least 20 for each cluster or, if it has a full covariance, 3 for each of its dimensions."""
    needs = (k * (20 if model[2] == "I" else 3 * space.dimensions) for model, k in candidates)
    rows, wanted = len(space.points), max([SAMPLE_ROWS, *needs])
    return space if rows <= wanted else space.of_rows(np.sort(stream(seed).choice(rows, wanted, replace=False)))


@dataclass(eq=False)
class FitTable:
    """`fits` has the best fit so far of each candidate that was tried, or None if it failed.

    `skipped` has the reason for each that will not be tried, and `notes` say what was done.
    """

    problem: Problem
    candidates: Sequence[Candidate]
    skipped: dict[Candidate, str]
    criterion: str
    threads: int
    progress: Progress
    executor: Executor | None
    fits: dict[Candidate, Fit | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def untried(self) -> list[Candidate]:
        """The candidates that were neither fitted nor skipped."""
        return [each for each in self.candidates if each not in self.fits and each not in self.skipped]

    def score(self, fit: Fit) -> float:
        """The fit's value of the criterion."""
        return fit.icl if self.criterion == "ICL" else fit.bic

    def ranking(self) -> list[Fit]:
        """Best first. Models that coincide, as many do at k = 1, stay in their order."""
        return sorted(filter(None, map(self.fits.get, self.candidates)), key=lambda fit: -round(self.score(fit), 4))

    def run(self, stage: str, tasks: Iterable[Task]) -> None:
        """Fit, and keep what is new or better. Threads that the tasks leave over go into each fit."""
        # The longest go first, so that the threads end together.
        tasks = sorted(tasks, key=lambda task: -self.problem.parameter_count(task.model, task.k))
        side_by_side = max(1, min(self.threads, len(tasks))) if self.problem.space.cells > CELLS_FOR_THREADS else 1
        fit_one = partial(self.problem.fit, threads=1 if self.executor else self.threads // side_by_side)
        fits = map_tasks(fit_one, tasks, side_by_side, progress=self.progress, stage=stage, executor=self.executor)
        for task, fit in zip(tasks, fits, strict=True):
            before = self.fits.get((task.model, task.k))
            if before is None or (fit and fit.log_likelihood > before.log_likelihood):
                self.fits[task.model, task.k] = fit
