"""What the two Gibbs samplers share: where chains start, and when they stop."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.parameters import Integer
from microarray.motif._gibbs import Sampler
from microarray.motif.matrix_search.finder import Finder, Trial
from microarray.motif.matrix_search.fitting import Fit
from microarray.motif.matrix_search.starts import promising_starts
from microarray.motif.matrix_search.text import Text
from microarray.native.random import stream
from microarray.native.threads import check_interrupt, map_tasks

State = TypeVar("State")
Restarts = Annotated[int, Integer("Chains to run at each width that is tried.", 1, 100_000)]

SWEEPS_PER_ROUND, BRISK_SWEEPS = 5, 2  # between shifts
MOST_ROUNDS = 100
PATIENCE = 4  # rounds without a better state
WORTHWHILE = 0.05  # nats for each sequence; a smaller gain is noise, and does not renew the patience
SCREENED_WINDOWS = 3e7


@dataclass(frozen=True)
class Sampling(Finder):
    """A finder that proposes the best state of each of several chains."""

    restarts: int
    seed: int

    @abstractmethod
    def run_chain(self, text: Text, width: int, start: Fit | None, sweeps: int, random: np.random.Generator) -> Indices:
        """The best sites that a chain meets, from a motif or from random sites."""

    def propose(self, trial: Trial) -> list[Fit]:
        text, width = trial.text, trial.width
        effort = trial.effort * SCREENED_WINDOWS
        starts = promising_starts(text, trial.words, width, self.model, effort, trial.threads)
        starts = starts[: (self.restarts + 1) // 2]
        sweeps = BRISK_SWEEPS if trial.is_brisk else SWEEPS_PER_ROUND

        def restart(chain: int) -> Fit:
            start = starts[chain] if chain < len(starts) else None
            sites = self.run_chain(text, width, start, sweeps, stream(self.seed, width, chain))
            return self.model.assess(text, sites, width)

        fits = map_tasks(restart, range(self.restarts), trial.threads)
        return [*fits, starts[0]]  # chains may lose a faint motif, or all their sites


def searching_pseudocounts(text: Text, sites: int) -> Floats:
    """They sum to the square root of the number of sites, which keeps a chain from settling too soon."""
    return math.sqrt(max(sites, 1)) * text.frequencies


def new_sampler(text: Text, width: int, pseudocounts: Floats, random: np.random.Generator) -> Sampler:
    """The compiled site step of one chain."""
    return Sampler(text.windows(width), pseudocounts, int(random.integers(2**63)))


def best_state(text: Text, step: Callable[[], tuple[State, float]]) -> State:
    """Take steps, each of which gives a state and its score, until they bring nothing better."""
    (best, highest), idle = step(), 0
    for _ in range(MOST_ROUNDS - 1):
        check_interrupt()
        state, score = step()
        idle = 0 if score > highest + WORTHWHILE * len(text) else idle + 1
        if score > highest:
            best, highest = state, score
        if idle == PATIENCE:
            break
    return best


def draw(log_weights: Floats, random: np.random.Generator) -> int:
    """An index, in proportion to its weight."""
    return int(np.argmax(log_weights + random.gumbel(size=len(log_weights))))
