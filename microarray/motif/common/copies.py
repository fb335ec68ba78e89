"""Stretches that several sequences share. Each counts once, or paralogues and transposons would pass for motifs."""

import math
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Flags, Indices
from microarray.motif.common import _copies, _letters

MIN_IDENTICAL = 30  # letters in a row: more than the sites of a motif share
# Of an alignment with mismatches, at 1 for a match and -2 for a mismatch. No motif of up to 50 letters can pass it,
# while 72 letters at 90% identity do, and 125 at 80%.
MIN_SCORE = 50


class Copies(NamedTuple):
    """The positions that lie in copies, and for each the position that it repeats."""

    positions: Indices = np.empty(0, np.intp)
    originals: Indices = np.empty(0, np.intp)

    def of_sites(self, starts: Indices, reverse: Flags, width: int) -> tuple[Indices, Flags, Indices]:
        """The windows that repeat some sites, or copies of them: their starts, their strands, and which site."""
        found = [(starts, reverse, np.arange(len(starts)))]
        # A window is a copy if its first and last letters repeat the two ends of another window.
        firsts, lasts = self.originals[: 1 - width], self.originals[width - 1 :]
        windows = self.positions[: 1 - width]
        is_whole = (self.positions[width - 1 :] - windows == width - 1) & (np.abs(lasts - firsts) == width - 1)
        is_whole &= ~np.isin(windows, starts)
        windows, repeated, flipped = windows[is_whole], np.minimum(firsts, lasts)[is_whole], (lasts < firsts)[is_whole]
        while len(found[-1][0]):
            starts, reverse, sites = found[-1]
            order = np.argsort(starts)
            places = order[np.searchsorted(starts, repeated, sorter=order).clip(max=len(starts) - 1)]
            is_new = starts[places] == repeated
            found.append((windows[is_new], reverse[places[is_new]] ^ flipped[is_new], sites[places[is_new]]))
        starts, reverse, sites = (np.concatenate(part)[len(found[0][0]) :] for part in zip(*found, strict=True))
        return starts, reverse, sites


def find_copies(codes: Codes, offsets: Indices, size: int, either_strand: bool = True) -> Copies:
    """Every copy of a shared stretch but the first in content order."""
    # Seeds are long enough that few match by chance, and odd so that none is its own reverse complement.
    k = (math.ceil(math.log(len(codes) + 1000, size)) + 3) | 1
    order, flip = content_order(codes, offsets, size)
    either_strand &= size == 4
    return Copies(*_copies.find_copies(codes, offsets, order, flip, size, k, either_strand, MIN_IDENTICAL, MIN_SCORE))


def content_order(codes: Codes, offsets: Indices, size: int) -> tuple[Indices, Flags]:
    """The sequences in an order that their letters decide; and for each, whether its reverse complement sorts first."""
    fingerprints, flip = np.empty(len(offsets) - 1, np.uint64), np.zeros(len(offsets) - 1, bool)
    _letters.fingerprint(codes, offsets, size, fingerprints)
    if size == 4:
        _letters.find_flipped(codes, offsets, flip)
    return np.argsort(fingerprints, kind="stable"), flip
