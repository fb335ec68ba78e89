"""Named sequences over one alphabet, packed for the compiled loops."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from microarray.core.arrays import Codes, Flags, Indices
from microarray.core.errors import InputError
from microarray.core.sequences import _encoding
from microarray.core.sheets import frame_of

if TYPE_CHECKING:
    from pandas import DataFrame

NOT_A_RESIDUE = re.compile(r"[^A-Za-z*.?\-\s]")  # stops, gaps and unknowns keep their places
_SAMPLED_LETTERS = 50_000


@dataclass(frozen=True)
class Alphabet:
    """Letters in code order. In DNA and RNA the complement of code c is 3 - c."""

    name: str
    letters: str

    @property
    def size(self) -> int:
        """The number of letters, which is also the code of anything else (N, X, * and so on)."""
        return len(self.letters)

    @property
    def is_nucleic(self) -> bool:
        """DNA or RNA."""
        return self.size == 4

    def encode(self, text: bytes) -> Codes:
        """The code of each character, whatever its case. T and U stand for each other."""
        codes = bytearray([self.size]) * 256
        for code, letter in enumerate(self.letters):
            for spelling in "TU" if self.is_nucleic and code == 3 else letter:
                codes[ord(spelling)] = codes[ord(spelling.lower())] = code
        return np.frombuffer(text.translate(codes), dtype=np.uint8)

    def decode(self, codes: Codes) -> str:
        """The upper-case letters of some codes."""
        letters = self.letters + ("N" if self.is_nucleic else "X")
        return codes.tobytes().translate(letters.encode().ljust(256)).decode()


DNA = Alphabet("dna", "ACGT")
RNA = Alphabet("rna", "ACGU")
PROTEIN = Alphabet("protein", "ACDEFGHIKLMNPQRSTVWY")
ALPHABETS = {alphabet.name: alphabet for alphabet in (DNA, RNA, PROTEIN)}


@dataclass(frozen=True, eq=False, repr=False)
class Sequences:
    """Sequences as they were given: `texts` keeps letter case and ambiguity codes.

    `names` is the first word of each FASTA header, and `descriptions` the rest, if there were any.
    """

    names: Sequence[str]
    texts: Sequence[str]
    alphabet: Alphabet = DNA
    descriptions: Sequence[str] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.alphabet.name} sequences>"

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __getitem__(self, key: str | int) -> str:
        """The text of a sequence, by its name or its place."""
        return self.texts[self._places[key] if isinstance(key, str) else key]

    def keys(self) -> Sequence[str]:
        """The names, as of a dictionary."""
        return self.names

    def items(self) -> Iterator[tuple[str, str]]:
        """Each name with its text."""
        return zip(self.names, self.texts, strict=True)

    def to_frame(self) -> "DataFrame":
        """The names and texts as a pandas DataFrame."""
        return frame_of({"name": self.names, "sequence": self.texts})

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in reversed(list(enumerate(self.names)))}

    @cached_property
    def lengths(self) -> Indices:
        """Of the sequences."""
        return np.fromiter(map(len, self.texts), np.intp, len(self))

    @cached_property
    def offsets(self) -> Indices:
        """Sequence i is `codes[offsets[i] : offsets[i + 1] - 1]`."""
        return np.append(0, np.cumsum(self.lengths + 1))

    @cached_property
    def codes(self) -> Codes:
        """All sequences end to end, each followed by one non-letter so that no window spans two. Read-only."""
        codes, table = np.empty(self.offsets[-1], np.uint8), self.alphabet.encode(bytes(range(256)))
        _encoding.encode(self.texts, table, self.alphabet.is_nucleic, codes)
        codes.flags.writeable = False
        return codes

    @property
    def lowercase(self) -> Flags:
        """Which of `codes` were in lower case."""
        return np.frombuffer("*".join([*self.texts, ""]).encode("ascii", "replace"), np.uint8) >= ord("a")

    def take(self, indices: Iterable[int]) -> "Sequences":
        """Some of the sequences, in the order asked."""
        chosen = list(indices)
        descriptions = [self.descriptions[i] for i in chosen] if self.descriptions else ()
        return Sequences([self.names[i] for i in chosen], [self.texts[i] for i in chosen], self.alphabet, descriptions)


SequencesLike = Sequences | Sequence[str] | Mapping[str, str]


def as_sequences(data: SequencesLike) -> Sequences:
    """`Sequences` from strings or Biopython records, or from a mapping of names to them. White space is dropped."""
    if isinstance(data, Sequences):
        return data
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise InputError("expected a list of sequences; read a file with read_fasta")
    if hasattr(data, "items"):  # a pandas Series has them too
        names, texts = [str(name) for name, _ in data.items()], [text for _, text in data.items()]
    else:
        texts = list(data)
        names = [str(getattr(text, "id", number)) for number, text in enumerate(texts, 1)]
    if set(map(type, texts)) != {str} or not all(text.isascii() and text.encode().isalpha() for text in texts):
        texts = list(map(_cleaned, names, texts))
    return Sequences(names, texts, guess_alphabet(texts))


def _cleaned(name: str, text: object) -> str:
    if type(text).__module__.startswith("Bio."):
        text = str(getattr(text, "seq", text))
    if not isinstance(text, str):
        raise InputError(f"sequence {name} is of type {type(text).__name__}, not text; convert it with str()")
    if stray := NOT_A_RESIDUE.search(text):
        raise InputError(f"sequence {name} holds {stray[0]!r}, which is not a letter")
    return "".join(text.split())


def guess_alphabet(texts: Sequence[str]) -> Alphabet:
    """Tell DNA, RNA and protein apart, by letters from all over the input. N, X and gaps say nothing.

    >>> [guess_alphabet([text]).name for text in ("ACGTNNNNXXXX", "TGASTCAYRW", "acguu", "MKVLAT")]
    ['dna', 'dna', 'rna', 'protein']
    """
    joined = "".join(texts)
    sample = joined[:: len(joined) // _SAMPLED_LETTERS | 1].upper()
    bases, ambiguous, residues = (sum(map(sample.count, letters)) for letters in ("ACGTU", "RYSWKMBDHV", "EFILPQ"))
    # Of a typical protein's letters, a third are no nucleotide code and a quarter spell a base.
    if residues > 0.02 * (bases + ambiguous) or ambiguous > bases:
        return PROTEIN
    return RNA if sample.count("U") > sample.count("T") else DNA
