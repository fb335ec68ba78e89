"""Stretches that several sequences share. Each counts once, or gene families would pass for motifs."""

import numpy as np

from microarray.core.arrays import Codes, Indices
from microarray.motif.common import _letters
from microarray.native.threads import map_tasks

SHORTEST_COPY = 30
SLOTS_PER_LETTER, SPARE_SLOTS = 2, 1000
LOOK_AHEAD = 16  # keys that the compiled loop reads past a sequence's
MOST_SHARDS = 4  # each reads all the letters


def content_order(codes: Codes, offsets: Indices, size: int, threads: int) -> Indices:
    """The sequences in an order that their letters decide, whatever their order and strand in the input."""
    fingerprints = np.empty(len(offsets) - 1, np.uint64)
    _letters.fingerprint(codes, offsets, size, fingerprints, threads)
    return np.argsort(fingerprints, kind="stable")


def mask_copies(codes: Codes, offsets: Indices, size: int, masked: Codes, threads: int) -> None:
    """Erase from `masked` every copy of a shared stretch but the first in content order."""
    order = content_order(codes, offsets, size, threads)
    if len(order) < 2:
        return
    letters, room, shards = len(masked), int(np.diff(offsets).max()) + LOOK_AHEAD, min(threads, MOST_SHARDS)

    def mask(shard: int) -> None:
        seen = np.zeros(SLOTS_PER_LETTER * letters // shards + SPARE_SLOTS, np.uint64)
        scratch = np.zeros(room, np.uint64), np.empty(room, np.intp)
        _letters.mask_copies(codes, offsets, order, size, SHORTEST_COPY, shard, shards, seen, *scratch, masked)

    map_tasks(mask, range(shards), shards)
