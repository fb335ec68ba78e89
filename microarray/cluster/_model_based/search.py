"""The search of model-based clustering: every model and k roughly, then the effort on those that may win."""

import math
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial

from microarray.cluster._model_based.fitting import EXACT, FINAL, FINE, RESTART, ROUGH, Fit, Problem, Start, Task
from microarray.core.arrays import Indices
from microarray.core.progress import Progress
from microarray.native.threads import map_tasks

FINALISTS = 4
NEIGHBOURS = 5  # starts at k that come from the fit at k + 1, and from that at k - 1
LARGE_TABLE = 10_000_000  # rows times dimensions squared; beyond it, the whole grid would take a minute
LEEWAY = 0.005  # of BIC, for each cell: what a large table's rough fit may lack of its optimum
REACH, LEAST_REACH = 0.1, 200  # of BIC, for each cell and in all: no other start makes up for more
WORTH_A_THREAD = 10_000  # cells; below this, threads only queue for Python's lock

Candidate = tuple[str, int]  # a model and a k
Partitions = Mapping[int, Sequence[Indices]]  # by k


@dataclass(eq=False)
class Search:
    """`fits` holds the best so far of each candidate that was tried, or None if it failed."""

    problem: Problem
    grid: Sequence[Candidate]
    criterion: str
    threads: int
    progress: Progress
    executor: Executor | None
    fits: dict[Candidate, Fit | None] = field(default_factory=dict)

    @property
    def is_large(self) -> bool:
        return self.problem.space.points.size * self.problem.space.dimensions > LARGE_TABLE

    def ranking(self) -> list[Fit]:
        """Best first. Models that coincide, as many do at k = 1, stay in their order."""
        fits = filter(None, map(self.fits.get, self.grid))
        return sorted(fits, key=lambda fit: -round(self._score(fit), 4))

    def fit_from_labels(self, labels: Indices) -> None:
        self._run("Fitting models", (Task(*candidate, [labels], EXACT) for candidate in self.grid))

    def fit_roughly(self, partitions: Partitions, *, may_skip: bool) -> None:
        """On a large table each model's largest k goes first, since that limits what it can reach below."""
        tasks = sorted((Task(model, k, partitions[k], ROUGH) for model, k in self.grid), key=lambda task: -task.k)
        if not (may_skip and self.is_large):
            self._run("Fitting models", tasks)
            return
        most = dict(sorted(self.grid))
        self._run("Fitting the largest k", (task for task in tasks if task.k == tasks[0].k))
        self._race("Fitting the other models", [task for task in tasks if most[task.model] == task.k < tasks[0].k])
        self._race("Fitting smaller k", [task for task in tasks if task.k < most[task.model] and self._may_win(task)])

    def rejoin_spheres(self, partitions: Partitions) -> None:
        """Spheres cut up a cluster whose noise is correlated, so EEE gets a trial even if it is not on the grid.

        It is let in if it scores better with fewer clusters, which keep most of the spheres' spread. Otherwise it
        has merely taken the clusters into one long cloud.
        """
        if self.is_large or 1 not in partitions or any(model[1] != "I" for model, _ in self.grid):
            return
        trial = replace(self, grid=[("EEE", k) for k in partitions], fits={})
        trial.fit_roughly(partitions, may_skip=False)
        for spheres, joined in zip(self.ranking()[:1], trial.ranking(), strict=False):
            is_better = self._score(joined) > self._score(spheres) and joined.candidate[1] < spheres.candidate[1]
            if is_better and joined.parameters.spread() > spheres.parameters.spread() / 2:
                self.grid, self.fits = [*self.grid, *trial.grid], self.fits | trial.fits

    def refine_leaders(self, partitions: Partitions) -> None:
        """Try them again, and from the other fits' solutions.

        A sample cannot rank the starts of a model with more parameters than it has rows, so then the first
        leader follows each partition on the whole table as well.
        """
        ranking, sample = self.ranking(), self.problem.sample
        reach = max(LEAST_REACH, REACH * self.problem.space.cells)
        leaders = [fit.candidate for fit in ranking if self._score(fit) + reach > self._score(ranking[0])]
        finalists = leaders[: FINALISTS // 2 if self.is_large else FINALISTS]
        tasks = [Task(model, k, [*partitions[k], *self._solutions_near(model, k)], FINE) for model, k in finalists]
        for model, k in leaders[:1]:
            if sample is not self.problem.space and self.problem.parameter_count(model, k) > len(sample.points):
                tasks += (Task(model, k, [labels], RESTART) for labels in partitions[k])
        self._run("Refining the best", tasks)

    def converge_winner(self) -> None:
        self._run("Converging", (Task(*fit.candidate, [fit.parameters], FINAL) for fit in self.ranking()[:1]))

    def _score(self, fit: Fit) -> float:
        return fit.icl if self.criterion == "ICL" else fit.bic

    def _may_win(self, task: Task) -> bool:
        """Fewer clusters cannot have a larger likelihood. The leading model is fitted anyway, to show its course."""
        ranking = self.ranking()
        largest = next((fit for fit in ranking if fit.parameters.model == task.model), None)
        if largest is None or largest is ranking[0]:
            return True
        ceiling = 2 * largest.log_likelihood - self.problem.penalty(task.model, task.k)
        return ceiling + LEEWAY * self.problem.space.cells > self._score(ranking[0])

    def _solutions_near(self, model: str, k: int) -> list[Start]:
        """Every model's solution at this k; this model's at k + 1 less a small cluster, and at k - 1 with one cut."""
        solutions: list[Start] = [fit.parameters for (_, count), fit in self.fits.items() if fit and count == k]
        if larger := self.fits.get((model, k + 1)):
            solutions += map(larger.parameters.without, larger.parameters.smallest_first()[:NEIGHBOURS])
        if smaller := self.fits.get((model, k - 1)):
            solutions += map(smaller.parameters.with_halves, smaller.parameters.smallest_first()[-NEIGHBOURS:])
        return solutions

    def _race(self, stage: str, tasks: Iterable[Task]) -> None:
        """Fit, but give up on those that trail far behind the best so far."""
        rival = max(map(self._score, self.ranking()), default=-math.inf)
        self._run(stage, (task._replace(rival=rival) for task in tasks))

    def _run(self, stage: str, tasks: Iterable[Task]) -> None:
        """Fit, and keep what is new or better. Threads that the tasks leave over go into each fit."""
        tasks = list(tasks)
        side_by_side = max(1, min(self.threads, len(tasks))) if self.problem.space.cells > WORTH_A_THREAD else 1
        fit_one = partial(self.problem.fit, threads=1 if self.executor else self.threads // side_by_side)
        fits = map_tasks(fit_one, tasks, side_by_side, progress=self.progress, stage=stage, executor=self.executor)
        for task, fit in zip(tasks, fits, strict=True):
            before = self.fits.get((task.model, task.k))
            if before is None or (fit and fit.log_likelihood > before.log_likelihood):
                self.fits[task.model, task.k] = fit
