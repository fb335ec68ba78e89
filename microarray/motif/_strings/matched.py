"""How many sequences hold each k-mer by chance, if they are drawn from input and control together.

The draw is made within strata of like length and GC content. Whatever difference is left between input and control
within the strata (all of it, where the two do not overlap) shifts the expected count.
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from microarray.core.arrays import Floats, Indices, Singles
from microarray.core.limits import require_memory
from microarray.motif._strings._tails import log_tails
from microarray.motif._strings.ranking import TINY, divergence
from microarray.motif._strings.vocabulary import Vocabulary
from microarray.motif.common.control import composition, stratify
from microarray.motif.common.copies import content_order
from microarray.motif.common.encoded import EncodedSequences, joined
from microarray.motif.common.kmers import Counts

# Real letters are not independent, so a difference in the log odds of GC, beyond what random sets show, also raises
# every k-mer's expected rate. The values are from `benchmarks/calibration.py --null richer`.
WELL_MATCHED, MARGIN = 0.05, 0.3
MAX_NEWTON_STEPS, TOLERANCE = 20, 1e-4
MAX_FRACTION = 1 - 1e-6  # below 1 in single precision


@dataclass(frozen=True, eq=False)
class Pool:
    """Several sets of sequences together, with their k-mers counted by stratum."""

    sets: Sequence[EncodedSequences]
    sequences: EncodedSequences
    vocabulary: Vocabulary
    groups: Indices  # the set of each sequence
    composition: Indices
    strata: Indices  # of each sequence
    counts: Singles  # of the sequences with a match, by stratum and k-mer
    set_counts: Counts  # the same by set

    @classmethod
    def of(
        cls,
        sets: Sequence[EncodedSequences],
        vocabulary: Vocabulary,
        count: Callable[[EncodedSequences, Indices], Counts],
    ) -> "Pool":
        """`count` gives the sequences with a match in each of some groups."""
        sequences = joined([each.with_codes(each.codes) for each in sets])
        groups = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        letters = composition(sequences.codes, sequences.offsets, sequences.alphabet)
        strata = stratify(letters, groups)
        strata[letters[0] == 0] = strata.max() + 1  # a sequence that is all masked stands in for no other
        rows = np.column_stack([groups, len(sets) + strata])
        require_memory(12.0 * vocabulary.offsets[-1] * (rows.max() + 1), "Counting k-mers", "try shorter k-mers")
        by_set, by_stratum = np.split(count(sequences, rows), [len(sets)])
        return cls(sets, sequences, vocabulary, groups, letters, strata, by_stratum.astype(np.float32), by_set.copy())

    @cached_property
    def by_content(self) -> Indices:
        """The sequences in an order that does not depend on the one given, nor therefore do the null sets."""
        return content_order(self.sequences.codes, self.sequences.offsets, self.vocabulary.size)[0]

    def null_for(self, group: int) -> "MatchedNull":
        """For one of the sets, against all the others."""
        # By side (the set, then the others) and stratum, the numbers of sequences, of letters, and of G and C
        sides = (self.groups == group, self.groups != group)
        sizes, letters, gc = (
            np.array([np.bincount(self.strata, weights * side) for side in sides], np.float64)
            for weights in (self.composition[0] > 0, *self.composition)
        )
        drawn, drawn_fractions = sizes[0].sum(), sizes[0] / np.maximum(sizes.sum(axis=0), 1)
        weights = sizes[0] / drawn
        # The strata act as one pool, of the size that gives the counts the same variance.
        fraction = min(float(weights @ drawn_fractions), MAX_FRACTION)
        held = np.einsum("s,sk->k", (drawn_fractions / drawn).astype(np.float32), self.counts).clip(1e-9, MAX_FRACTION)

        contrast = weights * (1 - drawn_fractions) / (1 - fraction)
        gc_content = (gc + 1) / (letters + 2) if self.sequences.alphabet.is_nucleic else np.full_like(gc, 0.5)
        ratios = _rate_ratios(self.vocabulary, letters / np.maximum(sizes, 1), gc_content, contrast)
        expected = _fraction_with_match(held, fraction, ratios) * np.float32(drawn)
        marked = held * np.float32(drawn / fraction)
        return MatchedNull(self.sets[group], self, group, int(drawn), float(drawn / fraction), marked, expected)


def _rate_ratios(vocabulary: Vocabulary, lengths: Floats, gc: Floats, weights: Floats) -> Singles:
    """For each k-mer, its matches in a drawn sequence for each one in another, if letters were independent.

    The mean `lengths` and `gc` contents are by side and stratum, and the ratios are averaged by the strata's `weights`.
    """

    def log_ratio(by_side: Floats) -> Floats:
        log_ratios: Floats = (np.log(by_side[..., 0, :] / by_side[..., 1, :]) * weights).sum(axis=-1)
        return log_ratios

    ratios, of_strong, of_weak = [], log_ratio(gc), log_ratio(1 - gc)
    margin = MARGIN * max(abs(float(of_strong - of_weak)) - WELL_MATCHED, 0)
    for family in vocabulary.families:
        strong = np.arange(family.shape.k + 1)  # letters G and C
        weak = family.shape.k - strong
        logs = log_ratio(np.maximum(lengths - family.shape.span + 1, 1)) + strong * of_strong + weak * of_weak
        if family.mismatches:
            logs += log_ratio(
                1 + np.multiply.outer(weak, (1 + gc) / (1 - gc)) + np.multiply.outer(strong, (2 - gc) / gc)
            )
        ratios.append(np.exp(logs + margin, dtype=np.float32).take(vocabulary.gc_counts(family)))
    return np.concatenate(ratios)


def _fraction_with_match(pooled: Singles, drawn_fraction: float, ratios: Singles) -> Singles:
    """Among the drawn sequences, if their matches are Poisson at `ratios` times the rate of the others'."""
    drawn, others = np.float32(drawn_fraction), np.float32(1 - drawn_fraction)
    # Newton's method finds the others' rate at which so many of all sequences have a match, rising to it from below.
    rate = -np.log1p(-pooled) / (drawn * ratios + others)
    for _ in range(MAX_NEWTON_STEPS):
        held: Singles = -np.expm1(-rate * ratios)
        held_by_others = -np.expm1(-rate)
        shortfall = np.maximum(pooled - drawn * held - others * held_by_others, 0)
        if (shortfall / pooled).max() < TOLERANCE:
            break
        rate += shortfall / np.maximum(drawn * ratios * (1 - held) + others * (1 - held_by_others), np.float32(1e-9))
    return held


@dataclass(frozen=True, eq=False)
class MatchedNull:
    """A draw of `drawn` sequences from a pool of `total`, of which `marked` hold each k-mer.

    A sequence whose sites were erased for an earlier motif still counts as marked, which errs on the safe side.
    """

    sequences: EncodedSequences
    pool: Pool
    group: int
    drawn: int
    total: float
    marked: Singles
    expected: Singles

    @property
    def vocabulary(self) -> Vocabulary:
        """The k-mers."""
        return self.pool.vocabulary

    def known_counts(self, sequences: EncodedSequences) -> Counts | None:
        """Those of the set itself, until sites are erased from it."""
        return self.pool.set_counts[self.group] if sequences is self.pool.sets[self.group] else None

    def quick_scores(self, sequences: EncodedSequences, observed: Singles) -> Singles:
        """About -ln p for every k-mer; negative if it is rarer than expected."""
        left, expected_left = (np.maximum(self.marked - count, 0) for count in (observed, self.expected))
        scores = divergence(observed, self.expected, self.drawn)
        scores += divergence(left, expected_left, self.total - self.drawn)
        np.copysign(scores, observed - self.expected, out=scores)
        return scores

    def expected_counts(self, sequences: EncodedSequences, kmers: Indices) -> tuple[Floats, Floats]:
        """The mean and variance of the count of some k-mers."""
        expected = self.expected[kmers].astype(np.float64)
        left = self.marked[kmers] - expected
        cells = np.array([expected, self.drawn - expected, left, self.total - self.drawn - left])
        return expected, 1 / (1 / np.maximum(cells, TINY)).sum(axis=0)

    def log_p_values(self, kmers: Indices, observed: Floats, expected: Floats) -> Floats:
        """ln P(at least so many sequences hold each k-mer)."""
        return log_tails(observed, expected, self.drawn, self.marked[kmers].astype(np.float64), self.total)

    def draw(self, random: np.random.Generator) -> "MatchedNull":
        """The same for a null set, which has as many sequences from each stratum."""
        pool, order = self.pool, self.pool.by_content
        shuffled = order[np.lexsort((random.random(len(order)), pool.strata[order]))]
        chosen = shuffled[(pool.groups == self.group)[np.argsort(pool.strata, kind="stable")]]
        expected = self.marked * np.float32(self.drawn / self.total)
        return dataclasses.replace(self, sequences=pool.sequences.take(chosen), expected=expected)
