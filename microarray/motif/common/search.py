"""What every finder starts from: masked sequences, their background, and the control."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from microarray.core.arrays import Codes, Indices
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.phrases import counted, listed
from microarray.core.sequences import DNA, Alphabet, Sequences, SequencesLike, as_sequences
from microarray.motif.common import _letters
from microarray.motif.common.background import Background, fit_background
from microarray.motif.common.control import ControlTest, composition, control_test
from microarray.motif.common.copies import SHORTEST_COPY, content_order, mask_copies
from microarray.motif.common.masking import masked_codes

BYTES_PER_POSITION = 32
POSITIONS_PER_THREAD = 250_000
PIECE, FEWEST_PIECES = 1000, 8
LONGEST_WHOLE = 50_000  # letters, on average


class NothingToSearchError(InputError):
    """No sequence has room for a motif."""


@dataclass(frozen=True, eq=False)
class MaskedSequences:
    """Sequences laid out as in `Sequences.codes`, with a non-letter in place of each letter that does not count."""

    sequences: Sequences
    codes: Codes  # to search: a shared stretch appears once
    every_copy: Codes  # to list sites: only repeats and lower case are masked
    order: Indices  # of the sequences, by content

    @property
    def alphabet(self) -> Alphabet:
        """Of the sequences."""
        return self.sequences.alphabet

    @property
    def offsets(self) -> Indices:
        """Sequence i is `codes[offsets[i] : offsets[i + 1] - 1]`."""
        return self.sequences.offsets

    def sequence_of(self, positions: Indices) -> Indices:
        """The sequence that holds each position of `codes`."""
        return np.searchsorted(self.offsets, positions, side="right") - 1


@dataclass(frozen=True, eq=False)
class Search(MaskedSequences):
    """The input of a motif finder, ready to search. Nothing in it may be changed: erase sites in a copy."""

    background: Background
    both_strands: bool
    control: MaskedSequences | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def control_test(self) -> ControlTest:
        """The test of the input against the control, whose sequences it numbers after the input's."""
        assert self.control is not None
        parts = [composition(part.codes, part.offsets, self.alphabet) for part in (self, self.control)]
        is_input = np.repeat([True, False], [len(self.sequences), len(self.control.sequences)])
        return control_test(np.concatenate(parts, axis=1), is_input)


def prepare_search(
    sequences: SequencesLike,
    narrowest: int,
    *,
    control: SequencesLike | None = None,
    background_order: int | None = None,
    strand: str | None = None,
    mask_lowercase: bool = False,
    threads: int = 1,
) -> Search:
    """Mask the sequences and fit their background. `narrowest` is the least width that will be tried."""
    given = as_sequences(sequences)
    threads = threads_for(given, threads)
    masked = masked_for_search(given, narrowest, "sequence", mask_lowercase, threads)
    both_strands = searches_both_strands(given.alphabet, strand)
    background = fit_background(
        masked.codes, given.alphabet, background_order, both_strands=both_strands, threads=threads
    )
    masked_control = None
    if control is not None:
        others = as_sequences(control)
        masked_control = masked_for_search(others, narrowest, "control sequence", mask_lowercase, threads)
        if others.alphabet.size != given.alphabet.size:
            raise InputError(f"the sequences are {given.alphabet.name}, but the control is {others.alphabet.name}")
    notes = (*input_notes(given, narrowest), *masking_notes(masked))
    return Search(given, masked.codes, masked.every_copy, masked.order, background, both_strands, masked_control, notes)


def threads_for(sequences: Sequences, threads: int) -> int:
    """The threads that one pass over the sequences can use."""
    return int(np.clip(sequences.offsets[-1] // POSITIONS_PER_THREAD, 1, threads))


def piece_length(sequences: Sequences, widths: Sequence[int]) -> int | None:
    """Of the pieces that count as sequences, if there is but one sequence or they are too long to lack any word."""
    lengths = sequences.lengths[sequences.lengths >= widths[0]]
    if len(lengths) > 1 and lengths.mean() <= LONGEST_WHOLE:
        return None
    return min(PIECE, max(int(lengths.max() + 1) // FEWEST_PIECES, 2 * widths[-1]))


def piece_note(piece: int) -> str:
    """Says that the sequences were cut."""
    return f"there is only one sequence, or they are very long, so each piece of up to {piece:,} letters counts as one"


def cut_in_pieces(bounds: Indices, most: int) -> Indices:
    """The bounds of sequences, with more that cut each into like pieces of at most so many positions."""
    lengths = np.diff(bounds)
    pieces = -(-lengths // most)
    owners = np.repeat(np.arange(len(lengths)), pieces)
    ranks = np.arange(len(owners)) - (np.cumsum(pieces) - pieces)[owners]
    return np.append(bounds[owners] + lengths[owners] * ranks // pieces[owners], bounds[-1])


def searches_both_strands(alphabet: Alphabet, strand: str | None) -> bool:
    """What the `strand` setting means for an alphabet."""
    if strand == "both" and not alphabet.is_nucleic:
        raise InputError("the sequences are protein, which has no second strand to search")
    return alphabet == DNA if strand is None else strand == "both"


def masked_for_search(
    sequences: Sequences, narrowest: int, noun: str, mask_lowercase: bool, threads: int
) -> MaskedSequences:
    """Mask repeats and copies, and refuse sequences in which no window is left."""
    if not len(sequences):
        raise InputError(f"there are no {noun}s")
    size = int(sequences.offsets[-1])
    require_memory(size * BYTES_PER_POSITION, f"Searching {size:,} letters", "try fewer or shorter sequences")
    lengths = sequences.lengths
    if (longest := lengths.max()) < narrowest:
        raise NothingToSearchError(f"no {noun} can hold a motif of width {narrowest}: the longest has length {longest}")
    every_copy = masked_codes(sequences, mask_lowercase=mask_lowercase, threads=threads)
    if lengths.min() < narrowest:
        every_copy[np.repeat(lengths < narrowest, lengths + 1)] = sequences.alphabet.size
    codes, order = every_copy.copy(), content_order(sequences, threads)
    mask_copies(sequences, order, codes, threads)
    if _letters.longest_run(codes, sequences.alphabet.size, narrowest) < narrowest:
        causes = "lower case, repeats" if mask_lowercase else "repeats"
        raise NothingToSearchError(
            f"no {noun} has {narrowest} letters in a row, once {causes} and unknown letters are masked"
        )
    return MaskedSequences(sequences, codes, every_copy, order)


def input_notes(sequences: Sequences, narrowest: int) -> list[str]:
    """Names the sequences that are too short."""
    if short := [sequences.names[index] for index in np.flatnonzero(sequences.lengths < narrowest).tolist()]:
        return [f"skipped {counted(len(short), 'sequence')} of fewer than {narrowest} letters: {listed(short)}"]
    return []


def masking_notes(masked: MaskedSequences) -> list[str]:
    """Says how much lay in copies."""
    if copied := int(np.count_nonzero(masked.codes != masked.every_copy)):
        return [
            f"{counted(copied, 'letter')} lie in stretches of {SHORTEST_COPY} or more that another sequence has too; "
            "each such stretch counts once"
        ]
    return []
