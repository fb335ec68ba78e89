"""How many sequences hold each k-mer by chance, if they are drawn from a Markov chain."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby, islice
from operator import itemgetter

import numpy as np

from microarray.core.arrays import Floats, Indices, Singles
from microarray.motif._strings import _automaton
from microarray.motif._strings._tails import log_tails
from microarray.motif._strings.ranking import divergence
from microarray.motif._strings.vocabulary import PAIR_LETTERS, Family, Vocabulary, matching_codes
from microarray.motif.common.background import Background
from microarray.motif.common.calibration import markov_null_set
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.kmers import Shape, letters_of, reverse_complements

SETTLED_LENGTH = 48  # by then, the probability of no match falls by a constant factor with each letter
ENDLESS = 1e30  # a draw from a pool that is so many times larger is binomial
LENGTH_CLASSES = 4  # for the quick scores, which only choose the k-mers to test


@dataclass(frozen=True, eq=False)
class MarkovNull:
    """Random sequences of the same lengths as these, from their background."""

    sequences: EncodedSequences
    vocabulary: Vocabulary

    def quick_scores(self, sequences: EncodedSequences, observed: Singles) -> Singles:
        """About -ln p for every k-mer, with its windows taken as independent; negative if it is rarer than expected."""
        rates = [
            np.multiply(probabilities, sequences.kmers.windows(family.shape).sum(), dtype=np.float32)
            for family, probabilities in self._window_probabilities.items()
        ]
        matches, lengths = np.concatenate(rates), np.sort(sequences.kmers.windows(Shape(1)))
        expected = np.zeros_like(observed)
        for alike in np.array_split(lengths, min(LENGTH_CLASSES, len(lengths))):
            expected -= len(alike) * np.expm1(matches * np.float32(-alike.mean() / max(lengths.sum(), 1)))
        scores = divergence(observed, expected, len(sequences))
        np.copysign(scores, observed - expected, out=scores)
        return scores

    def expected_counts(self, sequences: EncodedSequences, kmers: Indices) -> tuple[Floats, Floats]:
        """The mean and variance of the count of some k-mers, from each sequence's exact probability of a match."""
        by_family = groupby(self.vocabulary.entries(kmers), itemgetter(0))
        log_misses = [self._log_misses(family, np.array([code for _, code in part])) for family, part in by_family]
        edges = np.flatnonzero(np.diff(sequences.codes < self.vocabulary.size, prepend=False))
        lengths, owners = edges[1::2] - edges[::2], sequences.sequence_of(edges[::2])
        return _automaton.sum_over_sequences(np.concatenate(log_misses), lengths, owners)

    def log_p_values(self, kmers: Indices, observed: Floats, expected: Floats) -> Floats:
        """The binomial tail, which bounds that for sequences of unequal probabilities (Hoeffding 1956)."""
        count = len(self.sequences)
        return log_tails(observed, expected, count, expected * ENDLESS, count * ENDLESS)

    def draw(self, random: np.random.Generator) -> "MarkovNull":
        """The same for a null set."""
        return MarkovNull(markov_null_set(self.sequences, random), self.vocabulary)

    def _log_misses(self, family: Family, codes: Indices) -> Floats:
        if not family.shape.spacer:
            return exact_log_misses(self.sequences.background, family, codes, self.vocabulary.both_strands)
        # A spaced pair's automaton would have to remember the whole spacer, so its windows count as independent.
        probabilities = self._window_probabilities[family][np.searchsorted(self.vocabulary.codes(family), codes)]
        windows = np.maximum(np.arange(SETTLED_LENGTH + 1) - family.shape.span + 1, 0)
        return np.outer(np.log1p(-np.minimum(probabilities, 1 - 1e-12)), windows)

    @cached_property
    def _window_probabilities(self) -> dict[Family, Floats]:
        return window_probabilities(self.sequences.background, self.vocabulary)


def exact_log_misses(background: Background, family: Family, codes: Indices, both_strands: bool) -> Floats:
    """ln P(a random sequence has no match), by k-mer and by length up to `SETTLED_LENGTH`."""
    size, order, k = background.size, background.order, family.shape.k
    matches = matching_codes(family, codes, size)
    if both_strands:
        matches = np.hstack([matches, reverse_complements(k)[matches]], dtype=np.intp)
    transitions = np.concatenate(background.transitions)
    # Contexts are numbered as a tree: a short one grows by the new letter, and a full one also loses its first.
    short = len(transitions) - size**order
    growing, full = 1 + np.arange(short * size), short + np.arange(size ** (order + 1)) % size**order
    next_context = np.concatenate([growing, full]).reshape(-1, size).astype(np.int32)
    return _automaton.log_misses(letters_of(matches, size, k), transitions, next_context, short, SETTLED_LENGTH)


def window_probabilities(background: Background, vocabulary: Vocabulary) -> dict[Family, Floats]:
    """For each k-mer of each family, the probability that one window matches it, on either strand that is searched."""
    size, by_family = vocabulary.size, {}
    pairs = list(islice(_pair_probabilities(background), max(shape.spacer for shape, _ in vocabulary.families)))
    for family in vocabulary.families:
        (k, spacer), codes = family.shape, vocabulary.codes(family)
        by_code = exact = pairs[spacer - 1] if spacer else background.kmer_probabilities(k)
        if family.mismatches:
            by_code = exact * (1 - k)
            for column in range(k):
                any_letter = np.einsum("ijk->ik", exact.reshape(size**column, size, -1))
                by_code.reshape(size**column, size, -1)[:] += any_letter[:, None]
        others = reverse_complements(k).take(codes) if vocabulary.both_strands else codes
        by_family[family] = by_code.take(codes) + by_code.take(others) * (others != codes)
    return by_family


def _pair_probabilities(background: Background) -> Iterator[Floats]:
    """The probability of each pair of triplets, with spacers of 1, 2 and so on."""
    size, half = background.size, PAIR_LETTERS // 2
    joint = np.diag(background.kmer_probabilities(half))  # by first triplet and latest letters
    following = joint
    for length in count(half + 1):
        context = size ** min(length, background.order)
        joint = background.extended(joint, range(length - 1, length)).reshape(len(joint), -1, context)
        joint = np.einsum("ijc->ic", joint)
        if length <= max(half + 1, background.order):  # after which it stays the same
            following = background.extended(np.ones((1, context)), range(length, length + half)).reshape(context, -1)
        yield np.einsum("ic,cj->ij", joint, following).ravel()
