"""The one test of all five finders: a motif's score against the best scores of the same search on null sets.

A score is minus the logarithm of a bound on the p-value, such as a Bayes factor's or Bonferroni's. Such a bound is
often a thousand times too high, so wherever that matters the search is repeated on sets that have no motif.
"""

import math
from collections.abc import Callable

import numpy as np

from microarray.core.motif import SIGNIFICANT
from microarray.motif.common import _markov
from microarray.motif.common.encoded import EncodedSequences
from microarray.native.random import stream
from microarray.native.threads import map_tasks

# The test stops as soon as two null sets have done as well as the input (Besag and Clifford 1991), so an input without
# a motif costs 6.6 searches on average.
MAX_NULL_SETS, ENOUGH_AS_HIGH = 24, 2
# A lower bound is reported as it is: on the sets of benchmarks.accuracy_finders, it is there within a factor of ten of
# the tail that two dozen null sets give.
MIN_FITTED_P_VALUE = 1e-4
MIN_SCALE = 0.5  # the tail of -ln p has a scale of 1, but the null scores of a tiny input are nearly tied


class CalibratedTest:
    """`null_score` draws a null set with the generator that it is given, searches it, and returns the best score.

    The null scores are kept, so one test serves all the motifs of an input. They never depend on a seed.
    P-values that will be corrected for so many `tests` are fitted that much further out.
    """

    def __init__(self, null_score: Callable[[np.random.Generator], float], threads: int = 1, tests: int = 1) -> None:
        self._null_score, self._threads, self._min_fitted = null_score, threads, MIN_FITTED_P_VALUE / tests
        self._null_scores: list[float] = []
        self.null_sets = 0  # that the p-values rest on; idle threads may have searched more

    def log_p_value(self, score: float, overstated: float = 0) -> float:
        """The natural logarithm of the probability that the search scores as high in a null set.

        The score is a bound only once it is lowered by `overstated`.
        """
        if (bound := overstated - score) < math.log(self._min_fitted):
            return bound
        nulls, as_high = self._null_scores, 0
        for count in range(1, MAX_NULL_SETS + 1):
            if count > len(nulls):
                streams = [stream(0, index) for index in range(MAX_NULL_SETS)[len(nulls) :][: self._threads]]
                nulls += map_tasks(self._null_score, streams, self._threads)
            self.null_sets, as_high = max(self.null_sets, count), as_high + (nulls[count - 1] >= score)
            if as_high == ENOUGH_AS_HIGH:
                return math.log(as_high / count)
        fitted = max(tail_probability(score, nulls), self._min_fitted)
        # Far out, the fitted tail is the more cautious, since its scale is uncertain.
        return min(math.log(fitted), bound) if fitted < SIGNIFICANT else math.log(fitted)

    @property
    def description(self) -> str:
        """A sentence for a methods section."""
        if not self.null_sets:
            return f"Each p-value is below {self._min_fitted:g}, and is a bound that allows for the whole search."
        repeated = f"The p-values come from repeating the search on {self.null_sets} null sets"
        fitted = ", with an exponential tail fitted to the best scores" * (self.null_sets == MAX_NULL_SETS)
        return f"{repeated}{fitted}; a p-value below {self._min_fitted:g} is a bound."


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
    codes = _markov.markov_letters(sequences.codes, cumulative, int(random.integers(2**63)))
    return sequences.with_codes(codes).with_own_background(background.order)
