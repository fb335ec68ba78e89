"""What the two Gibbs samplers share: their schedule, their starts, and drawing by log weights."""

import math
from typing import Annotated

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.parameters import Integer
from microarray.motif.common.pwm._evidence import ColumnPrior
from microarray.motif.common.pwm._sampler import Sampler
from microarray.motif.common.pwm.evidence import Fit
from microarray.motif.common.pwm.target import Target

# The defaults of Gibbs 3.2: all sites shift every 5 sweeps, and a chain ends 20 sweeps after its best, or after 500.
SWEEPS_PER_ROUND, PATIENCE, MAX_ROUNDS = 5, 4, 100
FULL_SEARCH_LETTERS = 10_000  # in more, a random start seldom meets a motif, so chains are fewer and shorter

Restarts = Annotated[
    int, Integer("Chains to run; fewer in a large input, where one that starts at random fails.", 1, 100_000)
]


def plan_chains(target: Target, starts: list[Fit], restarts: int) -> tuple[list[tuple[Fit, bool, int]], int]:
    """Groups of chains, and the most rounds in a chain.

    A group has a starting point, whether its chains take only the width from that and start at random, and their
    number. Half the chains start at random.
    """
    budget = min(FULL_SEARCH_LETTERS / target.size, 1)
    chains = math.ceil(restarts * budget)
    groups = [(start, False, math.ceil(chains / 2 / len(starts))) for start in starts]
    groups += [(start, True, chains // 2) for start in starts[:1] if chains > 1]
    rounds = math.ceil(MAX_ROUNDS * budget)
    if budget < 1:
        target.notes.append(
            f"for an input of this size, --restarts was cut to {chains}, and each chain to "
            f"{rounds * SWEEPS_PER_ROUND} sweeps"
        )
    return groups, rounds


def new_sampler(target: Target, width: int, pseudocounts: float, random: np.random.Generator) -> Sampler:
    """With so many pseudocounts in each column, shared among the letters as in the background."""
    return Sampler(target.windows(width), pseudocounts * target.frequencies, int(random.integers(2**63)))


def fitted_pseudocounts(counts: Floats, frequencies: Floats) -> float:
    """The total, of a few, under which these letter counts are likeliest: low if the columns are conserved."""
    totals = 2.0 ** np.arange(-2, 4)
    return float(max(totals, key=lambda total: ColumnPrior(total * frequencies[None]).posterior(counts)[0].sum()))


def draw(log_weights: Floats, random: np.random.Generator) -> int:
    """An index, in proportion to its weight."""
    return int(np.argmax(log_weights + random.gumbel(size=len(log_weights))))
