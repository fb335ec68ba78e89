"""Sequences as the matrix finders search them.

Their order and their strands are decided by their letters alone. Reordered or reverse-complemented input therefore
gives the same text, and so the same motifs; and the start of a text is a fair sample of it.

A window, and so a site, is one number: twice its start in the text, plus 1 on the reverse strand.
"""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from microarray.core.arrays import Codes, Flags, Floats, Indices
from microarray.motif.common import _letters
from microarray.motif.common.background import Background
from microarray.motif.common.search import Search, cut_in_pieces
from microarray.motif.common.sites import site_letters
from microarray.motif.windows import MOST_COLUMNS, Windows, words_of

FEWEST_SAMPLED = 50  # sequences
REMEMBERED_WIDTHS = 4
MISFIT_POSITIONS = 50_000
POSITIONS_PER_PART = 100_000


@dataclass(frozen=True, eq=False)
class Text:
    """The windows of sequence i start in `bounds[i] : bounds[i + 1]`."""

    codes: Codes
    bounds: Indices
    probabilities: Floats  # of each letter after those before it, under the background
    frequencies: Floats  # of the letters, in the background
    strands: int
    threads: int = 1  # for one pass over it
    _weighed: dict[int, Windows] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def size(self) -> int:
        """The number of positions."""
        return len(self.codes)

    @property
    def letters(self) -> int:
        """The size of the alphabet."""
        return len(self.frequencies)

    @cached_property
    def longest(self) -> int:
        """The most starts in one sequence."""
        return int(np.diff(self.bounds).max())

    @cached_property
    def longest_run(self) -> int:
        """The most letters in a row, up to the greatest width."""
        return _letters.longest_run(self.codes, self.letters, MOST_COLUMNS)

    @cached_property
    def parts(self) -> Indices:
        """Threads take whole parts. Part p has the sequences from `parts[p]` up to `parts[p + 1]`."""
        return np.append(np.searchsorted(self.bounds, np.arange(0, self.size, POSITIONS_PER_PART)), len(self))

    @cached_property
    def runs(self) -> Indices:
        """The number of letters in a row from each position on."""
        positions = np.arange(self.size)
        breaks = np.where(self.codes >= self.letters, positions, self.size)
        runs: Indices = np.minimum.accumulate(breaks[::-1])[::-1] - positions
        return runs

    @cached_property
    def misfit(self) -> float:
        """The nats for each letter by which the background does worse than letter frequencies. A control's may."""
        codes, probabilities = self.codes[:MISFIT_POSITIONS], self.probabilities[:MISFIT_POSITIONS]
        return max(float(np.log(np.append(self.frequencies, 1)[codes] / probabilities).mean()), 0)

    @cached_property
    def words(self) -> Codes:
        """Packed for the scoring loop."""
        return words_of(self.codes, self.letters)

    def windows(self, width: int) -> Windows:
        """The windows of a width, with scratch space of their own."""
        if (weighed := self._weighed.get(width)) is None:
            if len(self._weighed) >= REMEMBERED_WIDTHS:
                self._weighed.clear()
            weighed = self._weighed[width] = Windows(self, width)
        return Windows(self, width, weighed)

    def sequence_of(self, sites: Indices) -> Indices:
        """The sequence in which each site starts."""
        return np.searchsorted(self.bounds, sites // 2, side="right") - 1

    def letters_of(self, sites: Indices, width: int) -> Codes:
        """A row for each site, read along the motif."""
        return site_letters(self.codes, sites // 2, sites % 2 == 1, width)

    def sample(self, positions: int, width: int, fewest: int = FEWEST_SAMPLED) -> "Text":
        """The first sequences, with about so many positions in all and room for the width. Sites keep their numbers."""
        count = max(int(np.searchsorted(self.bounds, positions)), fewest)
        if count >= len(self):
            return self
        stop = self.bounds[count]
        sample = Text(
            self.codes[:stop], self.bounds[: count + 1], self.probabilities[:stop], self.frequencies, self.strands
        )
        return sample if sample.longest_run >= min(width, self.longest_run) else self

    def in_pieces(self, most: int) -> "Text":
        """With each longer sequence counted as several of at most so many starts. Windows may cross the cuts."""
        return dataclasses.replace(self, bounds=cut_in_pieces(self.bounds, most))


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the sequences of a `Search` lie in its text."""

    search: Search
    bounds: Indices
    turned: Flags  # for each sequence of the text: it is the reverse complement of the one given

    def text(self, codes: Codes, background: Background, threads: int = 1) -> Text:
        """The text of `codes`, which are laid out as the search's are."""
        search, arranged = self.search, np.empty_like(codes)
        _letters.arrange(codes, search.offsets[search.order], self.turned, self.bounds, arranged, threads)
        probabilities = background.probabilities(arranged, threads)
        return Text(arranged, self.bounds, probabilities, background.frequencies, 1 + search.both_strands, threads)

    def as_given(self, sites: Indices, width: int | Indices) -> tuple[Indices, Flags]:
        """The leftmost position of each site in the search's codes, and whether it is on the reverse strand."""
        owners = np.searchsorted(self.bounds, sites // 2, side="right") - 1
        turned = self.turned[owners]
        within = np.where(turned, self.bounds[owners + 1] - 1 - sites // 2 - width, sites // 2 - self.bounds[owners])
        return self.search.offsets[self.search.order[owners]] + within, turned ^ (sites % 2 == 1)


def lay_out(search: Search) -> Layout:
    """Sequences go in the order of their content, each on the strand that sorts first."""
    turned = np.zeros(len(search.sequences), bool)
    if search.both_strands:
        _letters.find_turned(search.sequences.codes, search.offsets, turned)
    return Layout(search, np.append(0, np.cumsum(search.sequences.lengths[search.order] + 1)), turned[search.order])
