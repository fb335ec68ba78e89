"""Motifs from the whole table, one at a time: refine the best seed, grow it into a PWM, allow for it, and go on."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from microarray.analysis.regulators import _seeds, consensus
from microarray.analysis.regulators.association import Association
from microarray.analysis.regulators.candidates import Candidate
from microarray.analysis.regulators.growth import grow
from microarray.analysis.regulators.refinement import Refined, Refiner
from microarray.analysis.regulators.regions import Promoters
from microarray.analysis.regulators.responses import Responses
from microarray.analysis.regulators.seeds import Screen, Seed
from microarray.core.arrays import Floats
from microarray.core.motif import SIGNIFICANT
from microarray.native.threads import check_interrupt

# Like responses, nested regions and overlapping patterns are far from independent, so Bonferroni's bound is loose.
# With this, fewer than 5% of runs with shuffled promoters list a motif (docs/accuracy.md).
DEPENDENCE = 5
MAX_FAILURES = 12  # seeds in a row that come to nothing
MAX_MOTIFS = 100  # bounds the work


def discover(screen: Screen, promoters: Promoters, responses: Responses, association: Association) -> list[Candidate]:
    """The motifs whose E-value is below 0.05 times their rank. `association` is left allowing for them all."""
    refiner = Refiner(promoters, association, responses.penalties)
    queue = _SeedQueue(screen.seeds, association, responses.penalties, promoters)
    found: list[Candidate] = []
    failures = accepted = 0
    while queue and failures < MAX_FAILURES and accepted < MAX_MOTIFS:
        check_interrupt()
        refined = refiner.refine(queue.pop())
        log_e_value = refined.log_e_value - math.log(DEPENDENCE)
        if log_e_value > math.log(SIGNIFICANT * (len(found) + 1)):
            failures += 1
            continue
        failures, accepted = 0, accepted + 1
        explained: list[NDArray[np.number]] = [refined.sites, refined.all_sites]
        if _stands_out(refined, screen, promoters):
            response = refined.sign * association.responses[refined.response]
            grown = grow(consensus.frequencies(refined.pattern), promoters, refined.region, response)
            if len(grown.sites.starts):
                found.append(Candidate(log_e_value, grown, refined.region, response, responses.names[refined.response]))
                explained += [grown.sites.counts(len(promoters)), grown.occupancy(len(promoters))]
        association.allow_for(*explained)
        queue.rescore()
    return found


def _stands_out(refined: Refined, screen: Screen, promoters: Promoters) -> bool:
    """Whether the pattern beats what the best of all patterns would owe to the broad differences between genes."""
    inflation = screen.inflation(refined.response, refined.region, refined.sites)
    return refined.log_p / inflation + consensus.penalty(refined.pattern, promoters.sequences.strands) < 0


class _SeedQueue:
    """The seeds by their promise, which falls as the motifs that are found explain them."""

    def __init__(
        self, seeds: Sequence[Seed], association: Association, penalties: Floats, promoters: Promoters
    ) -> None:
        self._seeds, self._association, self._waiting = seeds, association, np.ones(len(seeds), bool)
        strands = promoters.sequences.strands
        self._scales = np.array([seed.score for seed in seeds]) / self._sums() ** 2
        self._penalties = [consensus.penalty(seed.pattern, strands) + penalties[seed.response] for seed in seeds]
        self.rescore()

    def __bool__(self) -> bool:
        return bool(self._waiting.any())

    def pop(self) -> Seed:
        """The most promising seed that has not been tried."""
        best = int(np.argmax(np.where(self._waiting, self._promise, -np.inf)))
        self._waiting[best] = False
        return self._seeds[best]

    def rescore(self) -> None:
        """Against what is left of the responses."""
        self._promise = self._scales * self._sums() ** 2 - self._penalties

    def _sums(self) -> Floats:
        return _seeds.sums_of_seeds(self._seeds, self._association.responses)
