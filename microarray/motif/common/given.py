"""Checking the motifs that a user hands to `scan` or `compare`."""

from collections.abc import Iterable

import numpy as np

from microarray.core.errors import InputError, LimitError
from microarray.core.motif import Motif
from microarray.core.sequences import Alphabet
from microarray.motif.common.settings import MAX_WIDTH

MotifsLike = Motif | Iterable[Motif]


def as_motifs(given: MotifsLike) -> list[Motif]:
    """One motif or several, as a list that the compiled loops can trust."""
    motifs = list(given) if isinstance(given, Iterable) else [given]
    for motif in motifs:
        if not isinstance(motif, Motif):
            raise InputError("expected motifs, as a finder or read_motifs returns them")
        shape = np.asarray(motif.matrix).shape
        if shape[1:] != (motif.alphabet.size,) or not shape[0]:
            raise InputError(f"motif {motif.name} needs a row for each position and a column for each letter")
        if shape[0] > MAX_WIDTH:
            raise LimitError(f"motif {motif.name} has {motif.width:,} positions, and the limit is {MAX_WIDTH}; trim it")
    if motifs:
        require_alphabet(motifs, motifs[0].alphabet, f"motif {motifs[0].name} is")
    if motifs and not _holds_frequencies(np.concatenate([motif.matrix for motif in motifs])):
        name = next(motif.name for motif in motifs if not _holds_frequencies(np.asarray(motif.matrix)))
        raise InputError(f"each row of motif {name} must hold frequencies that sum to 1")
    return motifs


def require_alphabet(motifs: Iterable[Motif], alphabet: Alphabet, owner: str) -> None:
    """DNA and RNA go together; protein goes with neither."""
    for motif in motifs:
        if motif.alphabet is not alphabet and motif.alphabet.size != alphabet.size:
            kinds = ["DNA or RNA" if each.is_nucleic else "protein" for each in (motif.alphabet, alphabet)]
            raise InputError(f"motif {motif.name} is {kinds[0]}, and {owner} {kinds[1]}")


def _holds_frequencies(rows: np.ndarray) -> bool:
    return bool(rows.min() >= 0 and np.abs(np.einsum("ij->i", rows) - 1).max() < 0.01)
