"""How often words turn up by chance under a Markov background."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.motif._strings import _automaton
from microarray.motif._strings.counting import Segments
from microarray.motif._strings.ranking import Candidates
from microarray.motif._strings.words import Counts, Family, spell
from microarray.motif.common.background import Background
from microarray.motif.common.significance import Verdicts, log_binomial_tails

SETTLED_LENGTH = 48  # by then, the chance of a miss falls by a constant factor with each letter
LENGTH_CLASSES = 8


@dataclass(frozen=True, eq=False)
class MarkovNull:
    """Tests words against sequences of the same lengths, drawn from the background."""

    background: Background
    _window_chances: dict[Family, Floats] = field(default_factory=dict)

    def window_chances(self, family: Family) -> Floats:
        """For each word, the chance that one window matches it."""
        if family not in self._window_chances:
            self._window_chances[family] = window_chances(self.background, family)
        return self._window_chances[family]

    def rough_chances(self, segments: Segments, family: Family, observed: Counts) -> Floats:
        """For each word, about the share of the sequences that would hold it."""
        windows = np.sort(segments.windows(family.span))
        typical = [part.mean() for part in np.array_split(windows, min(4, len(windows)))]
        chances: Floats = -np.expm1(np.multiply.outer(typical, -self.window_chances(family))).mean(axis=0)
        return chances

    def test(self, segments: Segments, shortlist: Sequence[Candidates]) -> Verdicts:
        """Tompa's z-score from each sequence's exact chance, and the tail probability of the count."""
        log_misses = np.concatenate([self.log_misses(part.family, part.words) for part in shortlist])
        observed = np.concatenate([part.observed for part in shortlist])
        # Giving a class of like lengths its mean chance can only make the tail heavier (Hoeffding 1956).
        lengths = segments.windows(1)
        classes = np.searchsorted(np.sort(lengths), lengths) * LENGTH_CLASSES // len(lengths)
        sizes = np.bincount(classes, minlength=LENGTH_CLASSES).astype(np.float64)
        expected, variances = np.zeros((len(observed), LENGTH_CLASSES)), np.zeros(len(observed))
        _automaton.add_chances(log_misses, segments.table, classes, expected, variances)
        log_p_values = log_binomial_tails(observed, sizes, expected / np.maximum(sizes, 1))
        return Verdicts(expected.sum(axis=1), variances, log_p_values)

    def log_misses(self, family: Family, words: Indices) -> Floats:
        """ln P(a random sequence lacks the word), by word and by length up to `SETTLED_LENGTH`."""
        if family.spacer:  # its automaton would have to remember the whole spacer
            windows = np.maximum(np.arange(SETTLED_LENGTH + 1) - family.span + 1, 0)
            return np.outer(np.log1p(-np.minimum(self.window_chances(family)[words], 1 - 1e-12)), windows)
        return exact_log_misses(self.background, family, family.vocabulary.values[words].astype(np.intp))


def exact_log_misses(background: Background, family: Family, values: Indices) -> Floats:
    """Push probability through an automaton for each word, absorbing it wherever the word is matched."""
    size, order = background.size, background.order
    spellings = spell(family.matches(values).reshape(len(values), -1), size, family.letters)
    transitions = np.concatenate(background.transitions)
    # Contexts are numbered as a tree: a short one grows by the new letter, and a full one also loses its first.
    inside = len(transitions) - size**order
    growing, full = 1 + np.arange(inside * size), inside + np.arange(size ** (order + 1)) % size**order
    next_context = np.concatenate([growing, full]).reshape(-1, size).astype(np.int32)
    most_states = len(transitions) + spellings[0].size
    table, masses = np.empty((most_states, size + 4), np.int32), np.empty((2, most_states))
    log_misses = np.empty((len(values), SETTLED_LENGTH + 1))
    _automaton.absorb(spellings, transitions, next_context, inside, table, masses, log_misses)
    return log_misses


def window_chances(background: Background, family: Family) -> Floats:
    """For each word, the chance that one window matches it, on either strand that is searched."""
    size, letters, (values, turned) = family.size, family.letters, family.vocabulary.spellings
    chances = word_probabilities(background, family)
    if family.mismatches:
        exact, chances = chances, chances * (1 - letters)
        for column in range(letters):
            any_letter = np.einsum("ijk->ik", exact.reshape(size**column, size, -1))
            chances.reshape(size**column, size, -1)[:] += any_letter[:, None]
    either: Floats = chances[values] + np.where(turned == values, 0, chances[turned])
    return either


def word_probabilities(background: Background, family: Family) -> Floats:
    """The probability of every value, whatever letters its spacer has."""
    if not family.spacer:
        return _extended(background, np.ones((1, 1)), range(family.letters)).ravel()
    size, half = family.size, family.letters // 2
    joint = np.diag(_extended(background, np.ones((1, 1)), range(half))[0])
    for position in range(half, half + family.spacer):
        context = size ** min(position + 1, background.order)
        joint = _extended(background, joint, [position]).reshape(len(joint), -1, context).sum(axis=1)
    joint = _extended(background, joint, range(half + family.spacer, family.span))
    probabilities: Floats = joint.reshape(len(joint), -1, size**half).sum(axis=1).ravel()
    return probabilities


def _extended(background: Background, joint: Floats, positions: Iterable[int]) -> Floats:
    """Rows of probabilities by the latest letters, grown by a letter for each position in the window."""
    for position in positions:
        transitions = background.transitions[min(position, background.order)]
        joint = (joint.reshape(len(joint), -1, len(transitions), 1) * transitions).reshape(len(joint), -1)
    return joint
