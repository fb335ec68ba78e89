"""How a search for a PWM uses the control.

The input and a matched sample of the control form a pool. What the pool has in common goes into the background, so
that it does not attract the search; a motif is marked down for its sites in the rest of the pool; and null sets are
drawn from the pool. Nothing in the pool depends on which sequences are the input, so a null set is treated alike.
"""

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.motif.common import _markov
from microarray.motif.common.background import fit_background
from microarray.motif.common.control import composition, stratify
from microarray.motif.common.encoded import EncodedSequences, joined
from microarray.motif.common.kmers import Shape
from microarray.motif.common.pwm.target import Target

CONTROLS_PER_SEQUENCE = 8  # which keeps 8/9 of the information that an endless control would give
POOL_LETTERS = (400_000, 2_000_000)  # enough to show a genome's repeats, and few enough to scan for each motif
LETTERS_PER_PARAMETER, MAX_ORDER = 50, 5  # of the pool's Markov chain
DINUCLEOTIDE_PRIOR = 10  # a dinucleotide's rate varies among human promoters by a third, about 1 / sqrt(10)
# What the evidence for a motif owes to the search alone, in nats: the middle of 7 to 15, over which
# benchmarks.accuracy_finders is level.
SEARCH_GAIN = 11
MIN_DIFFERENCE = 1.92  # nats, at which the likelihood ratio test tells two fractions apart at 5%
FRACTIONS = np.append(0, 1 / (1 + np.exp(np.linspace(9, -4, 27))))  # of sequences with a site, 0.5 apart in log odds


class Pool:
    """Sequences that judge motifs, and the Markov chain of what they have in common."""

    def __init__(self, everything: EncodedSequences, chosen: Indices, order: int) -> None:
        self.chain = fit_background(everything.codes, everything.alphabet, order, both_strands=everything.both_strands)
        self.sequences = everything.take(chosen)
        self._rates: dict[Shape, Floats] = {}

    @cached_property
    def target(self) -> Target:
        """The sequences, ready for PWMs to score them."""
        return Target(self.sequences, self.probabilities(self.sequences), ())

    def kmer_rates(self, shape: Shape, codes: Indices) -> Floats:
        """The matches of some k-mers for each window, with half a match added so that none is impossible."""
        if shape not in self._rates:
            kmers = self.sequences.kmers
            self._rates[shape] = (kmers.totals(shape) + 0.5) / max(kmers.windows(shape).sum(), 1)
        return self._rates[shape][codes]

    def probabilities(self, sequences: EncodedSequences) -> Floats:
        """Of each letter under the pool's chain, adapted to its sequence: promoters differ in GC content and CpG."""
        if not sequences.alphabet.is_nucleic:
            return self.chain.probabilities(sequences.codes, sequences.threads)
        return _markov.adapted_probabilities(
            sequences, self.chain.transitions[-1], DINUCLEOTIDE_PRIOR * sequences.strands
        )


class MatchedPool(Pool):
    """The input's sequences, followed by control sequences of like length and GC content."""

    def __init__(self, searched: EncodedSequences, control: EncodedSequences, order: int | None) -> None:
        both, inputs = joined([dataclasses.replace(searched, codes=searched.every_copy), control]), len(searched)
        strata = stratify(composition(both.codes, both.offsets, both.alphabet), (np.arange(len(both)) < inputs) * 1)
        ratio = max(np.clip(CONTROLS_PER_SEQUENCE * len(searched.codes), *POOL_LETTERS) / len(searched.codes), 1)
        self._counts = dict(zip(*np.unique(strata[:inputs], return_counts=True), strict=True))
        matched = [np.flatnonzero(strata == each)[: int((1 + ratio) * count)] for each, count in self._counts.items()]
        chosen = np.sort(np.concatenate(matched))
        self._strata = strata[chosen]
        super().__init__(both, chosen, affordable_order(control) if order is None else order)

    def draw(self, random: np.random.Generator) -> Indices:
        """The members of a null set, which has as many sequences from each stratum as the input has."""
        strata = [(np.flatnonzero(self._strata == each), count) for each, count in self._counts.items()]
        return np.concatenate([random.choice(members, count, replace=False) for members, count in strata])


def affordable_order(control: EncodedSequences) -> int:
    """The highest order of a Markov chain that the control can estimate; 0 for protein."""
    affordable = math.log(len(control.codes) / LETTERS_PER_PARAMETER, 4) - 1
    return int(np.clip(affordable, 0, MAX_ORDER)) if control.alphabet.is_nucleic else 0


@dataclass(frozen=True, eq=False)
class Contrast:
    """The sequences that are searched against a pool, without those of its `members` that are among them."""

    pool: Pool
    members: Indices

    def discounted(self, evidence: float, odds: Floats, pool_odds: Floats) -> float:
        """The part of a motif's evidence that sets the members apart, from each sequence's odds under it.

        The evidence shrinks by the part of its log likelihood ratio that the control's fraction of sequences with a
        site explains as well. Nor can it pass the log likelihood ratio of two fractions against one, which is all
        that a small control can prove.
        """
        inside, outside = (
            np.log1p(FRACTIONS[:, None] * (each - 1)).sum(axis=1) for each in (odds, np.delete(pool_odds, self.members))
        )
        two_fractions = inside.max() + outside.max() - (inside + outside).max()
        if inside.argmax() <= outside.argmax() or two_fractions < MIN_DIFFERENCE:
            return min(evidence, -2 * SEARCH_GAIN)  # below what chance gives, so that a shared repeat does not lead
        unexplained = 1 - max(inside[outside.argmax()], 0) / inside.max()
        return min(evidence, float(min(unexplained * (evidence + SEARCH_GAIN), two_fractions)) - SEARCH_GAIN)
