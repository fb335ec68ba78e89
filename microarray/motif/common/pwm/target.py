"""The sequences of one search, ready for PWMs to score them.

A window, and so a site, is one number: twice its start in the codes, plus 1 on the reverse strand.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.pwm import _evidence
from microarray.motif.common.pwm.priors import Kinds, kinds_of_motif
from microarray.motif.windows import Windows, words_of

if TYPE_CHECKING:
    from microarray.motif.common.pwm.control import Contrast

MAX_CACHED_WEIGHTS = 2**23  # 64 MB


@dataclass(frozen=True, eq=False)
class Target:
    """The input with earlier motifs erased, or a null set."""

    sequences: EncodedSequences
    probabilities: Floats  # of each letter under the background
    widths: tuple[int, ...]  # that a motif may have
    contrast: "Contrast | None" = None
    number: int = 0  # of the motif that is sought, from 0
    is_null: bool = False  # if so, only the score of its motif is needed
    notes: list[str] = field(default_factory=list)  # the search adds a clause for each choice that it makes
    _weighed: dict[int, Windows] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.sequences)

    @property
    def size(self) -> int:
        """The number of positions."""
        return len(self.sequences.codes)

    @property
    def frequencies(self) -> Floats:
        """Of single letters in the background."""
        return self.sequences.background.frequencies

    @cached_property
    def log_probabilities(self) -> Floats:
        """Of each letter under the background."""
        return np.log(self.probabilities)

    @cached_property
    def kinds(self) -> Kinds:
        """The kinds of motif that the alphabet allows."""
        return kinds_of_motif(self.frequencies)

    @cached_property
    def words(self) -> Codes:
        """The letters, packed for the scoring loop."""
        return words_of(self.sequences.codes, self.sequences.alphabet.size)

    def windows(self, width: int) -> Windows:
        """The windows of a width, with scratch space of their own."""
        if (weighed := self._weighed.get(width)) is None:
            if len(self._weighed) * self.size > MAX_CACHED_WEIGHTS:
                self._weighed.clear()
            weighed = self._weighed[width] = Windows(self, width)
        return Windows(self, width, weighed)

    def tally(
        self, sites: Indices, width: int, margin: int = 0, amounts: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The letter counts of some sites, and each column's log probability under the background.

        Sites count once, or by their `amounts`. There are `margin` more columns on each side.
        """
        return _evidence.tally(self, sites, np.ones(len(sites)) if amounts is None else amounts, width, margin)

    def shifted(self, sites: Indices, width: int, shift: int) -> Indices:
        """The sites moved along the motif, without those that would leave their sequence or meet a non-letter."""
        moved = np.clip(sites + 2 * np.where(sites % 2, -shift, shift), 0, 2 * self.size - 1)
        stays = self.sequences.sequence_of(moved // 2) == self.sequences.sequence_of(sites // 2)
        stays &= np.abs(moved - sites) == 2 * abs(shift)
        kept: Indices = moved[stays & (self.windows(width).all_weights[moved // 2] > 0)]
        return kept
