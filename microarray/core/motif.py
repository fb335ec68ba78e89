"""A sequence motif, and what a search for motifs returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

from microarray.core.arrays import Floats, Sheet
from microarray.core.method import Provenance
from microarray.core.phrases import counted, listed
from microarray.core.result import Result
from microarray.core.sequences import DNA, Alphabet, Sequences
from microarray.core.sheets import as_html, frame_of, motif_sheets

if TYPE_CHECKING:
    from pandas import DataFrame

SIGNIFICANT = 0.05

_IUPAC = "NACMGRSVTWYHKDBN"  # by the set of bases: A is bit 0, C bit 1, G bit 2, T bit 3


class Site(NamedTuple):
    """One occurrence. `start` and `end` count from 1, inclusive, on the sequence as given."""

    sequence: str
    start: int
    end: int
    strand: str  # "+" or "-"
    score: float  # log2 odds against the background
    site: str  # the letters, read along the motif
    posterior: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Motif:
    """`matrix` is the PWM of observed frequencies, with a row for each position and a column for each letter."""

    name: str
    matrix: Floats
    site_count: int
    alphabet: Alphabet = DNA
    sites: Sequence[Site] = ()
    p_value: float = float("nan")  # corrected for the whole search; NaN for a motif read from a file
    background: Floats | None = None  # letter frequencies; uniform when None
    description: str = ""  # a second name, such as the factor's
    scores: Mapping[str, float] = field(default_factory=dict)
    both_strands: bool = True  # False if it was sought on the given strand alone

    def __repr__(self) -> str:
        return f"<Motif {self.name} {self.consensus}: {self.site_count} sites, p = {self.p_value:.2g}>"

    def _repr_html_(self) -> str:
        return as_html(self)

    def to_frame(self) -> "DataFrame":
        """The sites as a pandas DataFrame, with the columns of `sites.tsv`."""
        return frame_of(motif_sheets([self])["sites.tsv"])

    @property
    def width(self) -> int:
        """The number of positions."""
        return len(self.matrix)

    @property
    def letter_frequencies(self) -> Floats:
        """The background, as an array even where none was given."""
        return np.full(self.alphabet.size, 1 / self.alphabet.size) if self.background is None else self.background

    @property
    def information(self) -> float:
        """Bits, relative to the background."""
        ratios = np.where(self.matrix > 0, self.matrix / np.maximum(self.letter_frequencies, 1e-12), 1)
        return float((self.matrix * np.log2(ratios)).sum())

    @property
    def consensus(self) -> str:
        """IUPAC letters, by Cavener's (1987) rules; for protein, the commonest residue."""
        if not self.alphabet.is_nucleic:
            return self.alphabet.decode(self.matrix.argmax(axis=1).astype(np.uint8))
        letters = [_iupac_letter(*row) for row in np.asarray(self.matrix).tolist()]
        return "".join(letters).replace("T", self.alphabet.letters[3])


def _iupac_letter(*frequencies: float) -> str:
    order = sorted(range(4), key=frequencies.__getitem__, reverse=True)
    first, second = frequencies[order[0]], frequencies[order[1]]
    if first > 0.5 and first > 2 * second:
        return "ACGT"[order[0]]
    bases = 2 if first + second > 0.75 else 4 - (frequencies[order[3]] == 0)
    return _IUPAC[sum(1 << base for base in order[:bases])]


@dataclass(frozen=True, eq=False, repr=False)
class Motifs(Sequence[Motif], Result):
    """Motifs, best first, as a read-only list that also carries the notes and tables of their search."""

    motifs: Sequence[Motif]
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()  # sentences for a methods section: each automatic choice, and any last step
    own_sheets: Mapping[str, Sheet] = field(default_factory=dict, repr=False)  # by file name, such as words.tsv
    provenance: Provenance = field(default_factory=Provenance, repr=False)
    sequences: Sequences | None = None  # those that were searched

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'motif')}: {listed(motif.consensus for motif in self)}>" if self else "<0 motifs>"

    def _sheets(self) -> Mapping[str, Sheet]:
        return {**motif_sheets(self), **self.own_sheets}

    def __len__(self) -> int:
        return len(self.motifs)

    def __iter__(self) -> Iterator[Motif]:
        return iter(self.motifs)

    @overload
    def __getitem__(self, index: int) -> Motif: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Motif]: ...
    def __getitem__(self, index: int | slice) -> Motif | Sequence[Motif]:
        return self.motifs[index]
