"""Motifs that a user proposes for EM to start from: a consensus, sites, or matrices."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError
from microarray.core.motif import Motif
from microarray.core.parameters import Kind
from microarray.core.sequences import Alphabet, Sequences, SequencesLike
from microarray.motif.common.given import as_motifs, require_alphabet

AMBIGUOUS_BASES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "N": "ACGT"}
AMBIGUOUS_BASES |= {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG"}


@dataclass(frozen=True)
class Proposal(Kind):
    """A consensus, sites or motifs. They are checked once the alphabet is known."""

    metavar = "CONSENSUS|FILE"

    def convert(self, value: Any) -> Any:
        if not isinstance(value, Motif | Sequences | Iterable):
            raise ValueError(f"expected a consensus, sites or motifs, not {value!r}")
        return value


Proposed = str | Motif | Sequence[Motif] | SequencesLike
Start = Annotated[
    Proposed | None,
    Proposal("Start from this in place of a search: a consensus such as TGASTCA, a motif file or a file of sites."),
]


def proposed_matrices(start: Proposed, alphabet: Alphabet) -> list[Floats]:
    """The letter frequencies of each proposed motif."""
    items: list[Any]
    if isinstance(start, Sequences):
        items = list(start.texts)
    else:
        items = (
            [start] if isinstance(start, str | Motif) else list(start.values() if isinstance(start, Mapping) else start)
        )
    if items and all(isinstance(item, str) for item in items):
        matrices = [_of_sites(items, alphabet)]
    elif items and all(isinstance(item, Motif) for item in items):
        require_alphabet(as_motifs(items), alphabet, "the sequences are")
        matrices = [np.asarray(motif.matrix, float) for motif in items]
    else:
        raise InputError("the start must be a consensus, some sites or some motifs")
    if min(map(len, matrices)) < 2:
        raise InputError("the start must be at least 2 letters wide")
    return matrices


def _of_sites(sites: list[str], alphabet: Alphabet) -> Floats:
    if len(lengths := set(map(len, sites))) > 1:
        raise InputError(f"the start's sites must be of one length, and they are from {min(lengths)} to {max(lengths)}")
    rows = {letter: _row_of(letter, alphabet) for letter in sorted(set("".join(sites)))}
    matrix: Floats = np.mean([[rows[letter] for letter in site] for site in sites], axis=0)
    return matrix


def _row_of(letter: str, alphabet: Alphabet) -> Floats:
    ambiguous = AMBIGUOUS_BASES if alphabet.is_nucleic else {"X": alphabet.letters}
    codes = alphabet.encode(ambiguous.get(letter.upper(), letter).encode("ascii", "replace"))
    if codes.max() >= alphabet.size:
        raise InputError(f"the start holds {letter!r}, which is not a letter of {alphabet.name}")
    return np.bincount(codes, minlength=alphabet.size) / len(codes)
