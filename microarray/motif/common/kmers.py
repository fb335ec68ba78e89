"""Counting and finding k-mers. A k-mer's code is its letters read as the digits of a number, first letter highest."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Flags, Indices
from microarray.motif.common import _kmers
from microarray.native.threads import check_interrupt

Counts = NDArray[np.int32]
KmerCodes = NDArray[np.int32]

SEQUENCES_BETWEEN_INTERRUPTS = 1024


class Shape(NamedTuple):
    """K-mers of `k` letters. With a `spacer` they are spaced pairs: so many free letters lie between the halves."""

    k: int
    spacer: int = 0

    @property
    def span(self) -> int:
        """The width of a match."""
        return self.k + self.spacer

    def pattern(self, code: int, size: int) -> Codes:
        """The letters of a k-mer, with non-letters for its spacer."""
        letters, half = letters_of(np.array(code), size, self.k).tolist(), self.k // 2
        return np.array(letters[:half] + [size] * self.spacer + letters[half:], np.uint8)


@dataclass(frozen=True, eq=False)
class KmerCounter:
    """The k-mers of encoded sequences, whose alphabet has `size` letters. A spaced pair needs an even k.

    A window counts if it holds letters alone, in its spacer too. Where both strands are searched, a window that reads
    as a k-mer or as its reverse complement is one match of each.
    """

    letters: Codes
    offsets: Indices
    size: int
    both_strands: bool

    def codes(self, shape: Shape) -> KmerCodes:
        """For each position, the code of the k-mer that starts there on the forward strand, or -1."""
        return self._windows(shape).codes()

    def windows(self, shape: Shape) -> Indices:
        """For each sequence, the number of its windows that count, on one strand."""
        return self._windows(Shape(1, shape.span - 1)).by_sequence(self.offsets)

    def totals(self, shape: Shape) -> Indices:
        """For each code, its number of matches."""
        forward = self._windows(shape).totals()
        others = self._other_strand(shape.k)
        totals: Indices = forward + forward[others] * (others != np.arange(len(others)))
        return totals

    def sequences_with(
        self, shape: Shape, kmers: KmerCodes | None = None, *, mismatch: bool = False, groups: Indices | None = None
    ) -> Counts:
        """For each of the `kmers`, or else for each code, the number of sequences with a match.

        With `mismatch`, a match may differ in one letter. With `groups`, which has for each sequence a group number or
        a row of several, the result has a row for each group.
        """
        kmers = np.arange(self.size**shape.k, dtype=np.int32) if kmers is None else kmers
        rows = np.zeros(len(self.offsets) - 1, np.intp) if groups is None else groups
        rows = np.ascontiguousarray(rows.reshape(len(rows), -1))
        counts = np.zeros((rows.max() + 1, len(kmers)), np.int32)
        windows, others = self._windows(shape), self._other_strand(shape.k).take(kmers)
        order = np.lexsort(rows.T[::-1])  # neighbours in one group are counted together
        for first in range(0, len(order), SEQUENCES_BETWEEN_INTERRUPTS):
            check_interrupt()
            part = order[first : first + SEQUENCES_BETWEEN_INTERRUPTS]
            windows.count_sequences(self.offsets, part, rows, kmers, others, mismatch, counts)
        return counts[0] if groups is None else counts

    def find(self, shape: Shape, kmers: KmerCodes | Indices) -> tuple[Indices, Flags]:
        """The start of each match of any of these k-mers, in order, and whether it is on the reverse strand.

        A window that matches on both strands is listed twice.
        """
        strands = np.zeros(self.size**shape.k, np.uint8)
        strands[kmers] = 1
        if self.both_strands:
            strands[reverse_complements(shape.k)[kmers]] |= 2
        starts, reverse = np.divmod(self._windows(shape).find(strands), 2)
        return starts, reverse.astype(bool)

    def _other_strand(self, k: int) -> KmerCodes:
        return reverse_complements(k) if self.both_strands else np.arange(self.size**k, dtype=np.int32)

    def _windows(self, shape: Shape) -> _kmers.Windows:
        return _kmers.Windows(self.letters, self.size, *shape)


@cache
def reverse_complements(k: int) -> KmerCodes:
    """For the code of each k-mer of bases, that of its reverse complement."""
    return np.flip(np.arange(4**k, dtype=np.int32).reshape((4,) * k)).T.ravel()


def letters_of(codes: KmerCodes | Indices, size: int, k: int) -> Codes:
    """The letters of each k-mer, along a new last axis."""
    return (codes[..., None] // size ** np.arange(k - 1, -1, -1) % size).astype(np.uint8)


def code_of(letters: Codes, size: int) -> Indices:
    """The code of the letters along the last axis."""
    codes: Indices = letters @ size ** np.arange(letters.shape[-1] - 1, -1, -1)
    return codes


def with_one_mismatch(codes: KmerCodes | Indices, size: int, k: int) -> Indices:
    """A row for each k-mer: itself, then all that differ from it in one letter."""
    letters = letters_of(codes, size, k).astype(np.intp)[..., None]
    changes = ((letters + np.arange(1, size)) % size - letters) * size ** np.arange(k - 1, -1, -1)[:, None]
    return np.column_stack([codes, codes[:, None] + changes.reshape(len(codes), k * (size - 1))])
