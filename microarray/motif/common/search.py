"""The earlier form of a finder's input, for the code that has not yet moved to `inputs.encode_with_control`."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.sequences import Sequences, SequencesLike
from microarray.motif.common import encoded
from microarray.motif.common.control import ControlTest, composition, control_test
from microarray.motif.common.copies import content_order
from microarray.motif.common.inputs import PIECE_LENGTH as PIECE  # noqa: F401
from microarray.motif.common.inputs import (
    NothingToSearchError,  # noqa: F401
    encode_with_control,
    piece_length,  # noqa: F401
    piece_note,  # noqa: F401
    searches_both_strands,  # noqa: F401
)
from microarray.motif.common.inputs import short_sequence_notes as input_notes  # noqa: F401


@dataclass(frozen=True, eq=False)
class Search(encoded.EncodedSequences):
    """Encoded sequences with their control."""

    control: "Search | None" = None

    @property
    def sequences(self) -> Sequences:
        """As given."""
        return self.source

    @cached_property
    def order(self) -> Indices:
        """Of the sequences, by content."""
        return content_order(self.unmasked, self.offsets, self.alphabet.size)[0]

    @cached_property
    def control_test(self) -> ControlTest:
        """The test of the input against the control, whose sequences it numbers after the input's."""
        assert self.control is not None
        parts = [composition(part.codes, part.offsets, self.alphabet) for part in (self, self.control)]
        return control_test(np.concatenate(parts, axis=1), np.repeat([True, False], [len(self), len(self.control)]))


MaskedSequences = Search


def prepare_search(sequences: SequencesLike, narrowest: int, **settings: Any) -> Search:
    """Mask the sequences and fit their background."""

    def as_search(part: encoded.EncodedSequences, control: Search | None = None) -> Search:
        return Search(**{field.name: getattr(part, field.name) for field in fields(part)}, control=control)

    searched, control = encode_with_control(sequences, narrowest, **settings)
    return as_search(searched, None if control is None else as_search(control))


def threads_for(sequences: Sequences, threads: int) -> int:
    """The threads that one pass over the sequences can use."""
    return encoded.threads_for(sequences.offsets[-1], threads)


def cut_in_pieces(bounds: Indices, most: int) -> Indices:
    """The bounds of sequences, with more that cut each into like pieces of at most so many positions."""
    lengths = np.diff(bounds)
    pieces = -(-lengths // most)
    owners = np.repeat(np.arange(len(lengths)), pieces)
    ranks = np.arange(len(owners)) - (np.cumsum(pieces) - pieces)[owners]
    return np.append(bounds[owners] + lengths[owners] * ranks // pieces[owners], bounds[-1])
