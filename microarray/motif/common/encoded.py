"""Sequences as every motif search sees them: letter codes end to end, masked, with their background."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from microarray.core.arrays import Codes, Flags, Floats, Indices
from microarray.core.sequences import Alphabet, Sequences
from microarray.motif.common import _letters
from microarray.motif.common.background import Background, fit_background
from microarray.motif.common.copies import Copies, content_order, find_copies
from microarray.motif.common.kmers import KmerCounter

POSITIONS_PER_THREAD = 250_000  # a pass over fewer takes less time than starting a thread


@dataclass(frozen=True, eq=False, repr=False)
class EncodedSequences:
    """Sequence i is `codes[offsets[i] : offsets[i + 1] - 1]`, and a non-letter follows it.

    A non-letter has the code `alphabet.size`. It also stands for each unknown or masked letter, so a window counts
    only if it holds letters alone. The arrays are never changed: each method returns a new object.
    """

    source: Sequences  # as the user gave them; these may be only some of those, in another order
    codes: Codes  # to search: a stretch that several sequences share appears once
    every_copy: Codes  # as `codes`, but with every copy of those stretches
    unmasked: Codes
    offsets: Indices
    origins: Indices  # for each sequence, the position of its first letter in `source.codes`
    flipped: Flags  # for each sequence, whether it is the reverse complement of what the source has
    background: Background
    both_strands: bool  # whether both are searched
    copies: Copies = Copies()  # noqa: RUF009  # the letters that only `every_copy` has, by position in `source.codes`
    threads: int = 1  # that one pass over the letters can use
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def alphabet(self) -> Alphabet:
        """Of the sequences."""
        return self.source.alphabet

    @property
    def strands(self) -> int:
        """The number of strands that are searched."""
        return 1 + self.both_strands

    @cached_property
    def probabilities(self) -> Floats:
        """For each position, the background probability of its letter after those before it; 1 for a non-letter."""
        return self.background.probabilities(self.codes, self.threads)

    @property
    def kmers(self) -> KmerCounter:
        """Counts and finds the k-mers of `codes`."""
        return KmerCounter(self.codes, self.offsets, self.alphabet.size, self.both_strands)

    def longest_run(self, enough: int) -> int:
        """The most letters in a row, or `enough` if there are so many."""
        return _letters.longest_run(self.codes, self.alphabet.size, enough)

    def sequence_of(self, positions: Indices) -> Indices:
        """The sequence that holds each position."""
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def in_source(self, starts: Indices, reverse: Flags, width: int | Indices) -> tuple[Indices, Flags]:
        """For some sites, the leftmost position in `source.codes`, and whether the site is on the reverse strand."""
        owners = self.sequence_of(starts)
        within, flipped = starts - self.offsets[owners], self.flipped[owners]
        return self.origins[owners] + np.where(flipped, 1 - within - width, within), reverse ^ flipped

    def take(self, indices: Indices | Sequence[int], flip: Flags | None = None) -> "EncodedSequences":
        """Some of the sequences, each as its reverse complement where `flip` says so. Masks and background stay."""
        indices = np.asarray(indices, np.intp)
        flip = np.zeros(len(indices), bool) if flip is None else flip
        starts, lengths = self.offsets[indices], np.diff(self.offsets)[indices] - 1
        offsets = np.append(0, np.cumsum(lengths + 1))
        threads = threads_for(offsets[-1], self.threads)

        def arranged(codes: Codes) -> Codes:
            out = np.empty(offsets[-1], np.uint8)
            _letters.arrange(codes, starts, flip, offsets, out, threads)
            out[offsets[1:] - 1] = self.alphabet.size
            return out

        origins, flipped = self.in_source(starts + flip * (lengths - 1), flip, 1)
        codes = arranged(self.codes)
        return dataclasses.replace(
            self,
            codes=codes,
            every_copy=codes if self.every_copy is self.codes else arranged(self.every_copy),
            unmasked=codes if self.unmasked is self.codes else arranged(self.unmasked),
            offsets=offsets,
            origins=origins,
            flipped=flipped,
            threads=threads,
        )

    def in_content_order(self) -> "EncodedSequences":
        """In an order, and on strands, that the letters alone decide.

        Reordered or reverse-complemented input then gives the same motifs, and the first sequences are a fair sample.
        """
        order, flip = content_order(self.unmasked, self.offsets, self.alphabet.size)
        return self.take(order, flip[order] & self.both_strands)

    def in_pieces(self, max_length: int) -> "EncodedSequences":
        """With each longer sequence counted as several of equal length.

        No non-letter is put at the cuts, so no site is lost: a window belongs to the piece in which it starts.
        """
        lengths = np.diff(self.offsets)
        pieces = -(-lengths // max_length)
        owners = np.repeat(np.arange(len(self)), pieces)
        ranks = np.arange(len(owners)) - (np.cumsum(pieces) - pieces)[owners]
        starts = self.offsets[owners] + lengths[owners] * ranks // pieces[owners]
        origins, flipped = self.in_source(starts, np.zeros(len(starts), bool), 1)
        return dataclasses.replace(self, offsets=np.append(starts, self.offsets[-1]), origins=origins, flipped=flipped)

    def without_copies(self, either_strand: bool = True) -> "EncodedSequences":
        """With each stretch that several of these sequences share, exactly or nearly, left in only one of them.

        Without `either_strand`, both keep a stretch that two have on opposite strands, as divergent genes do.
        """
        copies, codes = (
            find_copies(self.unmasked, self.offsets, self.alphabet.size, either_strand),
            self.every_copy.copy(),
        )
        codes[copies.positions] = self.alphabet.size
        if self.unmasked is not self.source.codes:
            positions, originals = (self.in_source(part, np.zeros(len(part), bool), 1)[0] for part in copies)
            order = np.argsort(positions)
            copies = Copies(positions[order], originals[order])
        return dataclasses.replace(self, codes=codes, copies=copies)

    def without_sites(self, starts: Indices, width: int | Indices) -> "EncodedSequences":
        """With non-letters in place of some sites, which have one width or one each."""
        widths = np.reshape(width, (-1, 1))
        positions = starts[:, None] + np.minimum(np.arange(widths.max(initial=0)), widths - 1)
        codes, every_copy = self.codes.copy(), self.every_copy.copy()
        codes[positions] = every_copy[positions] = self.alphabet.size
        return dataclasses.replace(self, codes=codes, every_copy=every_copy)

    def with_codes(self, codes: Codes) -> "EncodedSequences":
        """Other letters in the same layout, such as those of a random null set."""
        return dataclasses.replace(self, codes=codes, every_copy=codes, unmasked=codes, copies=Copies())

    def with_background(self, background: Background) -> "EncodedSequences":
        """The same letters under another Markov chain."""
        return dataclasses.replace(self, background=background)

    def with_own_background(self, order: int | None = None) -> "EncodedSequences":
        """With a Markov chain fitted to these sequences alone."""
        return self.with_background(fit_background(self.codes, self.alphabet, order, both_strands=self.both_strands))


def joined(parts: Sequence[EncodedSequences]) -> EncodedSequences:
    """Several sets as one, with the settings of the first. Its positions no longer lead back to a source."""
    fields: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in ("codes", "origins", "flipped")
    }
    for name in ("every_copy", "unmasked"):
        is_shared = all(getattr(part, name) is part.codes for part in parts)
        fields[name] = fields["codes"] if is_shared else np.concatenate([getattr(part, name) for part in parts])
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)]))
    return dataclasses.replace(parts[0], offsets=offsets, copies=Copies(), **fields)


def threads_for(positions: int, threads: int) -> int:
    """The threads that one pass over so many positions can use."""
    return int(np.clip(positions // POSITIONS_PER_THREAD, 1, threads))
