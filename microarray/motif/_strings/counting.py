"""Which sequences hold which words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Indices
from microarray.core.progress import Progress, silent
from microarray.motif._strings import _words
from microarray.motif._strings.words import Counts, Family
from microarray.motif.common.spelling import short_words
from microarray.native.threads import check_interrupt, map_tasks

SEQUENCES_BETWEEN_INTERRUPTS = 1024

Values = NDArray[np.uint16]


@dataclass(frozen=True, eq=False)
class Segments:
    """The unbroken runs of letters in packed sequences. A row of `table` is a start, a length and a sequence."""

    codes: Codes
    table: Indices
    sequence_count: int
    _values: dict[int, Values] = field(default_factory=dict)

    def windows(self, span: int) -> Indices:
        """Each sequence's number of windows."""
        by_segment = np.maximum(self.table[:, 1] - span + 1, 0)
        return np.bincount(self.table[:, 2], by_segment, self.sequence_count).astype(np.intp)

    def count_words(
        self, families: Sequence[Family], threads: int, progress: Progress = silent, rows: Indices | None = None
    ) -> dict[Family, Counts]:
        """For each family, a table of how many sequences hold each word of its vocabulary.

        Sequence s adds to each row of the table that `rows[s]` names; by default there is one row.
        """
        targets = np.zeros((self.sequence_count, 1), np.intp) if rows is None else rows
        tables = map_tasks(
            lambda family: self._count(family, targets), families, threads, progress=progress, stage="Counting words"
        )
        return dict(zip(families, tables, strict=True))

    def find(self, family: Family, values: Indices) -> tuple[Indices, Indices]:
        """The start and value of each window that has one of these values."""
        found = np.empty((len(self.codes), 2), np.intp)
        count = _words.find_values(self.table, *self._halves(family), family.span, family.marks(values), found)
        return found[:count, 0], found[:count, 1]

    def _count(self, family: Family, rows: Indices) -> Counts:
        spellings = family.vocabulary.spellings
        counts = np.zeros((rows.max() + 1, spellings.shape[1]), np.int32)
        scratch = np.empty((3, family.size**family.letters), np.uint64)
        pauses = np.arange(SEQUENCES_BETWEEN_INTERRUPTS, self.sequence_count, SEQUENCES_BETWEEN_INTERRUPTS)
        for part in np.split(self.table, np.searchsorted(self.table[:, 2], pauses)):
            check_interrupt()
            _words.count_holders(part, *self._halves(family), family, spellings, rows, scratch, counts)
        return counts

    def _halves(self, family: Family) -> tuple[Values, Values, int]:
        """The values of the two halves of each window, and the place value of the first. Families share them."""
        left = family.letters // 2
        right = family.letters - left
        lefts, rights = (self._short_words(family.size, letters) for letters in (left, right))
        return lefts, rights[left + family.spacer :], family.size**right

    def _short_words(self, size: int, letters: int) -> Values:
        if letters not in self._values:
            self._values[letters] = short_words(self.codes, size, letters)
        return self._values[letters]


def segments_of(codes: Codes, offsets: Indices, size: int, order: Indices) -> Segments:
    """The segments of the sequences, which are numbered by their place in `order`."""
    edges = np.flatnonzero(np.diff(codes < size, prepend=False))
    starts, ends = edges[::2], edges[1::2]
    owners = np.argsort(order)[np.searchsorted(offsets, starts, side="right") - 1]
    table = np.column_stack([starts, ends - starts, owners])
    return Segments(codes, table[np.argsort(owners, kind="stable")], len(order))
