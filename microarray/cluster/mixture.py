"""Expectation maximisation for a finite mixture of any family (Dempster, Laird and Rubin 1977).

Memberships and log densities are arrays of (components, padded rows): see `padded_rows`.
"""

from collections.abc import Iterator
from typing import Generic, NamedTuple, Protocol, TypeVar

from microarray.cluster.mixtures import _gaussians
from microarray.core.arrays import Floats
from microarray.native.threads import check_interrupt

Parameters = TypeVar("Parameters")


class Family(Protocol[Parameters]):
    """Some rows of data, and the kind of distribution that each component has."""

    @property
    def rows(self) -> int: ...

    def log_densities(self, parameters: Parameters) -> Floats:
        """A new array of the log of each component's weight times its density at each row."""

    def estimate(self, memberships: Floats, previous: Parameters | None) -> Parameters:
        """The M-step. `previous`, if any, is what `log_densities` was last given."""


class Step(NamedTuple, Generic[Parameters]):
    """Parameters, and what the E-step makes of them."""

    parameters: Parameters
    memberships: Floats
    log_likelihood: float


def padded_rows(rows: int) -> int:
    """The length that the compiled loops need: whole vectors, for any instruction set."""
    return -(-rows // 64) * 64


def expect(family: Family[Parameters], parameters: Parameters) -> Step[Parameters]:
    """The E-step, in logs, so that nothing underflows."""
    memberships = family.log_densities(parameters)
    return Step(parameters, memberships, _gaussians.to_memberships(memberships, family.rows))


def em_steps(
    family: Family[Parameters], start: Parameters, least_gain: float, iterations: int
) -> Iterator[Step[Parameters]]:
    """The start, then each iteration, until one changes the log-likelihood by no more than `least_gain`."""
    step = expect(family, start)
    yield step
    for _ in range(iterations):
        check_interrupt()
        before = step.log_likelihood
        step = expect(family, family.estimate(step.memberships, step.parameters))
        yield step
        if abs(step.log_likelihood - before) <= least_gain:
            return
