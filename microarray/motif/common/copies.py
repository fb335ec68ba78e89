"""Stretches that several sequences share. Each counts once, or gene families would pass for motifs."""

import numpy as np

from microarray.core.arrays import Codes, Indices
from microarray.core.sequences import Sequences
from microarray.motif.common import _letters
from microarray.native.threads import map_tasks

SHORTEST_COPY = 30
SLOTS_PER_LETTER, SPARE_SLOTS = 2, 1000
LOOK_AHEAD = 16  # keys that the compiled loop reads past a sequence's
MOST_SHARDS = 4  # each reads all the letters


def content_order(sequences: Sequences, threads: int) -> Indices:
    """The sequences in an order that their letters decide, whatever their order and strand in the input."""
    fingerprints = np.empty(len(sequences), np.uint64)
    _letters.fingerprint(sequences.codes, sequences.offsets, sequences.alphabet.size, fingerprints, threads)
    return np.argsort(fingerprints, kind="stable")


def mask_copies(sequences: Sequences, order: Indices, masked: Codes, threads: int) -> None:
    """Among the sequences in `order`, erase from `masked` every copy of a shared stretch but the first."""
    if len(order) < 2:
        return
    letters, room, shards = len(masked), int(sequences.lengths.max()) + LOOK_AHEAD, min(threads, MOST_SHARDS)

    def mask(shard: int) -> None:
        seen = np.zeros(SLOTS_PER_LETTER * letters // shards + SPARE_SLOTS, np.uint64)
        scratch = np.zeros(room, np.uint64), np.empty(room, np.intp)
        codes, offsets, size = sequences.codes, sequences.offsets, sequences.alphabet.size
        _letters.mask_copies(codes, offsets, order, size, SHORTEST_COPY, shard, shards, seen, *scratch, masked)

    map_tasks(mask, range(shards), shards)
