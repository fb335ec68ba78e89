"""Families of words, and how they are numbered."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Flags, Indices
from microarray.motif.common.spelling import other_strands

Counts = NDArray[np.int32]

SHORTEST_REPEAT = 5
SHORTEST_FLAWED_REPEAT = 7  # at fewer letters, real motifs such as AGGGG are one letter from a repeat


class Vocabulary(NamedTuple):
    """The words worth testing: one strand of each, and no simple repeat. A value is a word read as a number."""

    spellings: Counts  # two rows: each word's value, and that of its other strand if both are searched, else the same
    strong: Codes  # each word's number of C and G

    @property
    def values(self) -> Counts:
        """On the strand by which each word is named."""
        values: Counts = self.spellings[0]
        return values


@dataclass(frozen=True)
class Family:
    """All words of one shape, over an alphabet of `size`. A spacer lies between the two halves of the letters."""

    size: int
    both_strands: bool
    letters: int
    mismatches: int = 0
    spacer: int = 0

    @property
    def span(self) -> int:
        """The width of a site."""
        return self.letters + self.spacer

    @property
    def vocabulary(self) -> Vocabulary:
        """Shared by the families with as many letters."""
        return _vocabulary(self.size, self.letters, self.both_strands)

    def pattern(self, value: int) -> Codes:
        """The letters of a word, with non-letters for its spacer."""
        letters = spell(np.array(value), self.size, self.letters)
        half = self.letters // 2
        return np.concatenate([letters[:half], np.full(self.spacer, self.size, np.uint8), letters[half:]])

    def marks(self, values: Indices) -> Flags:
        """For every value, whether it is one of these."""
        is_marked = np.zeros(self.size**self.letters, bool)
        is_marked[values] = True
        return is_marked

    def matches(self, values: Indices) -> Indices:
        """By word and strand, the values of the windows that match. Some may come twice."""
        forward = neighbours(values, self.size, self.letters) if self.mismatches else values[:, None]
        if not self.both_strands:
            return forward[:, None]
        return np.stack([forward, other_strands(self.letters)[forward].astype(np.intp)], axis=1)


class Word(NamedTuple):
    """A tested word."""

    family: Family
    value: int
    sequences: int
    expected: float
    z: float
    log_p_value: float  # corrected for all the words tried

    @property
    def pattern(self) -> Codes:
        """Its letters, with non-letters for a spacer."""
        return self.family.pattern(self.value)


def spell(values: Indices, size: int, letters: int) -> Codes:
    """The letters of each value, along a new last axis."""
    return (values[..., None] // _places(size, letters) % size).astype(np.uint8)


def neighbours(values: Indices, size: int, letters: int) -> Indices:
    """A row for each value: itself, then all that differ from it in one letter."""
    spelled = spell(values, size, letters).astype(np.intp)[..., None]
    changes = ((spelled + np.arange(1, size)) % size - spelled) * _places(size, letters)[:, None]
    return np.column_stack([values, values[:, None] + changes.reshape(len(values), letters * (size - 1))])


def _places(size: int, letters: int) -> Indices:
    return size ** np.arange(letters - 1, -1, -1)


def _letter_sums(by_letter: list[int], letters: int) -> Codes:
    """For every value, the sum over its letters."""
    sums = np.zeros(1, np.uint8)
    for _ in range(letters):
        sums = np.add.outer(np.array(by_letter, np.uint8), sums).ravel()
    return sums


@lru_cache(maxsize=16)
def _vocabulary(size: int, letters: int, both_strands: bool) -> Vocabulary:
    every = np.arange(size**letters, dtype=np.int32)
    is_tested = np.ones(len(every), bool)
    is_tested[simple_repeats(size, letters)] = False
    turned = every
    if both_strands:  # the strand with more A and G speaks for both
        turned = other_strands(letters)
        excess = 2 * _letter_sums([1, 0, 1, 0], letters).astype(np.int8) - letters
        is_tested &= (excess > 0) | ((excess == 0) & (every <= turned))
    values = every[is_tested]
    strong = _letter_sums([0, 1, 1, 0] if size == 4 else [0] * size, letters)
    return Vocabulary(np.stack([values, turned[values]]), strong[values])


def simple_repeats(size: int, letters: int) -> Indices:
    """The values of the words that are pieces of simple repeats, too short for masking."""

    def repeating(period: int) -> Indices:
        values: Indices = np.tile(spell(np.arange(size**period), size, period), letters)[:, :letters] @ places
        return values

    places = _places(size, letters)
    if letters < SHORTEST_REPEAT:
        return np.empty(0, np.intp)
    if letters < SHORTEST_FLAWED_REPEAT:
        return repeating(2)
    return np.concatenate([neighbours(repeating(2), size, letters).ravel(), repeating(3)])
