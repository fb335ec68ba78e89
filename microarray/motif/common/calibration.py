"""The one test of all five finders: a motif's score against the best scores of the same search on null sets.

A score is minus the logarithm of a bound on the p-value, such as a Bayes factor's or Bonferroni's. Such a bound is
often a thousand times too high, so wherever that matters the search is repeated on sets that have no motif.
"""

import math
from collections.abc import Callable

import numpy as np

from microarray.core.motif import SIGNIFICANT
from microarray.motif.common import _calibration
from microarray.motif.common.encoded import EncodedSequences
from microarray.native.random import stream
from microarray.native.threads import map_tasks

# The null sets drawn by the end of each stage. The test stops after a stage by whose end two have done as well as
# the input (Besag and Clifford 1991), so an input without a motif costs 8.5 searches on average.
STAGES = (2, 4, 8, 24)
MIN_FITTED_P_VALUE = 1e-6  # two dozen null sets say nothing of the tail beyond this, where the bound is reported
MIN_SCALE = 0.5  # the tail of -ln p has a scale of 1, but the null scores of a tiny input are nearly tied


class CalibratedTest:
    """`null_score` draws a null set with the generator that it is given, searches it, and returns the best score.

    The null scores are kept, so one test serves all the motifs of an input. They never depend on a seed.
    """

    def __init__(self, null_score: Callable[[np.random.Generator], float], threads: int = 1) -> None:
        self._null_score, self._threads = null_score, threads
        self.null_scores: list[float] = []

    def log_p_value(self, score: float) -> float:
        """The natural logarithm of the probability that the search scores as high in a null set."""
        if -score < math.log(MIN_FITTED_P_VALUE):
            return -score
        for count in STAGES:
            streams = [stream(0, index) for index in range(len(self.null_scores), count)]
            self.null_scores += map_tasks(self._null_score, streams, self._threads)
            as_high = sum(null >= score for null in self.null_scores[:count])
            if as_high >= 2 and count < STAGES[-1]:
                return math.log((as_high + 1) / (count + 1))
        fitted = max(tail_probability(score, self.null_scores), MIN_FITTED_P_VALUE)
        # Far out, the fitted tail is the more cautious, since its scale is uncertain.
        return min(math.log(fitted), -score) if fitted < SIGNIFICANT else math.log(fitted)

    @property
    def description(self) -> str:
        """A sentence for a methods section."""
        if not self.null_scores:
            return f"Each p-value is below {MIN_FITTED_P_VALUE:g}, and is a bound that allows for the whole search."
        return (
            f"The p-values come from repeating the search on {len(self.null_scores)} null sets, with an exponential "
            f"tail fitted to the best scores; a p-value below {MIN_FITTED_P_VALUE:g} is a bound."
        )


def tail_probability(score: float, null_scores: list[float]) -> float:
    """The probability that one more null score is as high: by rank up to the median, and then by an exponential tail.

    The tail's scale is integrated out, so the result is exact for an exponential tail, however few scores fit it.
    """
    nulls, half = np.sort(null_scores)[::-1], len(null_scores) // 2
    median = nulls[half]
    if score <= median or median == -np.inf:
        return (np.count_nonzero(nulls >= score) + 1) / (len(nulls) + 1)
    excess = max((nulls[:half] - median).sum(), MIN_SCALE * half)
    return float((half + 1) / (len(nulls) + 1) * (1 + (score - median) / excess) ** -half)


def markov_null_set(sequences: EncodedSequences, random: np.random.Generator) -> EncodedSequences:
    """The sequences with random letters from their background, and a background fitted to those in turn."""
    background = sequences.background
    cumulative = background.transitions[-1].cumsum(axis=1)
    codes = _calibration.markov_letters(sequences.codes, cumulative, int(random.integers(2**63)))
    return sequences.with_codes(codes).with_own_background(background.order)
