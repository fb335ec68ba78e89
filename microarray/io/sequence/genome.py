"""Reading a genome a chromosome at a time, since it may be too large for memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.io.source import Source, SourceLike, as_source

_NAMED_IN_HEADER = re.compile(r"\bchromosome[= ](\w+)(?:\]|, (?:complete|GRC\S+ Primary)|$)|\b(mito)chondrion\b")
_LINE_END = re.compile(rb"[\r\n]")
_LONGEST_HEADER = 2**20


class Chromosome(NamedTuple):
    """One sequence of a genome."""

    header: str
    letters: bytearray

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
    """In the order of the file."""
    source, names = as_source(source), set()
    for chromosome in _in_turn(source):
        if chromosome.name in names:
            raise InputError(f"not a genome in FASTA: two sequences are named {chromosome.name}", source.name)
        names.add(chromosome.name)
        yield chromosome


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
            require_memory(len(letters), f"one chromosome of {source.name}", "try a larger machine")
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
