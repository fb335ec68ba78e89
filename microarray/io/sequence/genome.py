"""Reading a genome a chromosome at a time, since it may be too large for memory."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from microarray.core.errors import InputError
from microarray.core.limits import memory_limit, require_memory
from microarray.io.sequence.fasta import fasta_records
from microarray.io.source import SourceLike, as_source

# NCBI, ENA and SGD name a whole chromosome so. A scaffold's header goes on: "chromosome 1 unlocalized scaffold".
_NAMED_IN_HEADER = re.compile(
    r"\bchromosome(?:=|:? )(\w+)(?:[],]|(?: sequence)?$)|\b(mitochondrion|chloroplast|plastid)\b"
)
_CIRCULAR = re.compile(r"circular=true|topology=circular", re.IGNORECASE)  # as assemblers and NCBI write it
_PREFIX = re.compile(r"^(?:chromosome|chr)?_?0*(?=.)")
_GROWTH = 1.25  # the parser's buffer grows by an eighth at a time, and the promoters need room too
_ORGANELLES = {
    **dict.fromkeys(["mt", "mito", "mtdna", "mitochondrion", "mitochondrion_genome"], "m"),
    **dict.fromkeys(["pt", "pltd", "chloroplast", "plastid"], "c"),
}


class Chromosome(NamedTuple):
    """One sequence of a genome."""

    name: str
    description: str
    letters: memoryview  # ASCII; it lasts until the next chromosome is read

    @property
    def bare_names(self) -> set[str]:
        """Its own, and that of a header which says "chromosome I"."""
        stated = _NAMED_IN_HEADER.search(self.description)
        return set(map(bare_name, [self.name, *filter(None, stated.groups() if stated else ())]))

    @property
    def is_circular(self) -> bool:
        """Whether its header says so."""
        return bool(_CIRCULAR.search(self.description))


def bare_name(name: str) -> str:
    """What the names of one chromosome have in common.

    >>> [bare_name(name) for name in ("chrI", "Chr01", "MT", "chrM")]
    ['i', '1', 'm', 'm']
    """
    bare = _PREFIX.sub("", name.lower())
    return _ORGANELLES.get(bare, bare)


def read_chromosomes(source: SourceLike) -> Iterator[Chromosome]:
    """In the order of the file."""
    source, names, unfinished, room = as_source(source), set(), 0, memory_limit()

    def blocks() -> Iterator[bytes]:
        nonlocal unfinished
        for block in (text := source.text_blocks(source.blocks(are_kept=False))):
            unfinished += len(block)
            if _GROWTH * unfinished > room:  # read on, to say how much the whole of it needs
                size = unfinished + sum(map(len, takewhile(lambda later: b">" not in later, text)))
                require_memory(_GROWTH * size, f"one chromosome of {source.name}", "allow more memory", room)
            yield block

    for name, description, letters in fasta_records(blocks(), source.name, as_text=False):
        if name in names:
            raise InputError(f"not a genome in FASTA: two sequences are named {name}", source.name)
        names.add(name)
        unfinished = 0
        with letters:
            yield Chromosome(name, description, letters)
