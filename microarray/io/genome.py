"""Reading a genome a chromosome at a time, since it may be too large for memory."""

import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.io.source import Source, SourceLike, as_source

_NAMED_IN_HEADER = re.compile(r"\bchromosome[= ](\w+)(?:\]|, (?:complete|GRC\S+ Primary)|$)|\b(mito)chondrion\b")
_INDEX_LINE = re.compile(rb"^(\S+)\t(\d+)\t(\d+)\t(\d+)\t(\d+)", re.MULTILINE)
_LINE_END = re.compile(rb"[\r\n]")
_LONGEST_HEADER = 2**20


@dataclass(frozen=True)
class _IndexedLetters:
    """Those of one chromosome, in a file whose lines are of equal length."""

    file: mmap.mmap
    length: int
    offset: int
    line_letters: int
    line_bytes: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, stretch: slice) -> bytes:
        return _without_spaces(self.file[self.place_of(stretch.start) : self.place_of(stretch.stop)])

    def place_of(self, letter: int) -> int:
        lines, rest = divmod(letter, self.line_letters or 1)
        return self.offset + lines * self.line_bytes + rest


class Chromosome(NamedTuple):
    """`letters` can be measured and sliced."""

    header: str
    letters: bytearray | _IndexedLetters

    @property
    def name(self) -> str:
        return "".join(self.header.split()[:1])

    @property
    def bare_names(self) -> set[str]:
        """Its own, and that of a header which says "chromosome I"."""
        stated = _NAMED_IN_HEADER.search(self.header)
        return set(map(bare_name, [self.name, *filter(None, stated.groups() if stated else ())]))


def bare_name(name: str) -> str:
    """What the names of one chromosome, such as "chrI" and "I", have in common."""
    bare = name.lower().removeprefix("chr")
    return "m" if bare in ("mt", "mito") else bare


def read_chromosomes(source: SourceLike) -> Iterator[Chromosome]:
    """A genome that has an up-to-date index is read in place, and any other from start to end."""
    source, names = as_source(source), set()
    for chromosome in _by_index(source) or _in_turn(source):
        if chromosome.name in names:
            raise InputError(f"not a genome in FASTA: two sequences are named {chromosome.name}", source.name)
        names.add(chromosome.name)
        yield chromosome


def _by_index(source: Source) -> list[Chromosome]:
    """None, unless a .fai file fits the genome."""
    path, index = Path(source.path), Path(source.path + ".fai")
    if not (path.is_file() and index.is_file() and index.stat().st_mtime >= path.stat().st_mtime):
        return []
    with path.open("rb") as stored:
        if stored.read(1) != b">":
            return []
        file = mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_READ)
    chromosomes = []
    for name, *numbers in _INDEX_LINE.findall(index.read_bytes()):
        letters = _IndexedLetters(file, *map(int, numbers))
        if letters.place_of(max(len(letters) - 1, 0)) > len(file):
            return []
        header = file[file.rfind(b"\n>", 0, letters.offset) + 2 : letters.offset]
        if header.split()[:1] != [name] or header.find(b"\n") != len(header) - 1:
            return []
        chromosomes.append(Chromosome(_as_text(header), letters))
    source.take_checksum()
    return chromosomes


def _in_turn(source: Source) -> Iterator[Chromosome]:
    header, letters = None, bytearray()
    for part in _parts(source):
        if part.startswith(b">"):
            if header is not None:
                yield Chromosome(header, letters)
            header, letters = _as_text(part[1:]), bytearray()
        elif not part.startswith(b";"):
            letters += _without_spaces(part)
            if header is None and letters.removeprefix("\ufeff".encode()):
                break
            require_memory(len(letters), f"one chromosome of {source.name}", "index it with samtools faidx")
    if header is None:
        raise InputError("not a genome in FASTA: it must start with a line such as >chrI", source.name)
    yield Chromosome(header, letters)


def _parts(source: Source) -> Iterator[bytes]:
    """Whole header and comment lines, and the stretches between them."""
    unfinished = b""
    for piece in source.pieces():
        piece, unfinished, start = unfinished + piece, b"", 0
        while start < len(piece):
            if piece[start] not in b">;":
                end = _next(piece, b";", start, _next(piece, b">", start, len(piece)))
            elif line_end := _LINE_END.search(piece, start):
                end = line_end.start()
            else:
                unfinished = piece[start : start + _LONGEST_HEADER]
                break
            yield piece[start:end]
            start = end
    yield unfinished


def _next(piece: bytes, mark: bytes, start: int, end: int) -> int:
    return found if (found := piece.find(mark, start, end)) >= 0 else end


def _without_spaces(text: bytes) -> bytes:
    """Several times as fast as `translate`."""
    return text.replace(b"\n", b"").replace(b"\r", b"").replace(b" ", b"").replace(b"\t", b"")


def _as_text(header: bytes) -> str:
    return header.decode(errors="replace").strip()
