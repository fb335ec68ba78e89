"""Reading sequences in FASTA format."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress
from typing import Annotated, Any

from microarray.core.errors import InputError
from microarray.core.limits import memory_limit, require_memory
from microarray.core.method import method
from microarray.core.parameters import Choice
from microarray.core.phrases import counted, listed
from microarray.core.sequences import ALPHABETS, NOT_A_RESIDUE, PROTEIN, Alphabet, Sequences, guess_alphabet
from microarray.io.names import repeated_names
from microarray.io.sequence import _fasta
from microarray.io.source import SourceLike, as_source

# What BioMart writes in place of a sequence.
_PLACEHOLDER = re.compile(r"\s*(sequence unavailable|no \w+ (is|are) annotated)", re.IGNORECASE)
# Comment lines, and the positions that GenBank's layout puts before or after the letters.
_DECORATION = re.compile(r"^[;#].*|^ *\d+ | \d+ *$|^//$", re.MULTILINE)
_UNNAMED_SEQUENCE = re.compile(r"^[A-Za-z]{30,}\s*$", re.MULTILINE)  # longer than any word of a title
_SAMPLED_RECORDS, _SAMPLED_LETTERS = 200, 300  # about as many letters in all as `guess_alphabet` reads
_MIN_LETTERS = 50  # a third of a protein's letters are no nucleotide code, so 50 lack them with probability 2e-9
_BYTES_FOR_A_RECORD = 130  # two of Python's strings, and its places in three lists


@method()
def read_fasta(
    source: SourceLike,
    *,
    alphabet: Annotated[
        str, Choice("What the letters stand for; auto tells by their frequencies.", ("auto", *ALPHABETS))
    ] = "auto",
) -> Sequences:
    """Read DNA, RNA or protein sequences. Empty and placeholder records are skipped, and named in `notes`.

    >>> len(read_fasta("data/crp0.fa"))
    18
    """
    source = as_source(source)
    names: list[str] = []
    descriptions, texts, notes, room = [], [], [], memory_limit()

    def blocks() -> Iterator[bytes]:
        for block in source.text_blocks(source.blocks()):
            yield block
            work = f"reading the first {len(names):,} sequences of {source.name}"
            require_memory(_BYTES_FOR_A_RECORD * len(names), work, "try a part of it", room)

    for name, description, text in fasta_records(blocks(), source.name, as_text=True):
        names.append(name)
        descriptions.append(description)
        texts.append(text)
    if not any(texts):
        raise InputError("no record holds a sequence", source.name)
    if not all(texts):
        skipped = [name for name, text in zip(names, texts, strict=True) if not text]
        notes.append(f"{counted(len(skipped), 'record')} skipped (no sequence): {listed(skipped)}")
        names, descriptions, texts = (list(compress(column, texts)) for column in (names, descriptions, texts))
    if repeated := repeated_names(names):
        notes.append(f"{counted(len(repeated), 'sequence name')} repeated: {listed(repeated)}")
    letters = ALPHABETS.get(alphabet) or _one_alphabet(names, texts, source.name)
    return Sequences(names, texts, letters, descriptions, tuple(notes))


def fasta_records(blocks: Iterable[bytes], file: str, *, as_text: bool) -> Iterator[tuple[str, str, Any]]:
    """Each name, description and sequence: text, or else a view that the caller releases. A title may come first."""
    opening = ""

    def refusal() -> InputError:
        cause = f"not FASTA: each sequence must follow a line such as >name, and this is {opening[:40]!r}"
        return InputError(cause, file, 1)

    def check_title(text: str) -> None:
        nonlocal opening
        opening = opening or text.lstrip().partition("\n")[0]
        if _UNNAMED_SEQUENCE.search(text):
            raise refusal()

    if not (yield from _fasta.records(blocks, check_title, partial(_cleaned, file), as_text)):
        raise refusal()


def _cleaned(file: str, body: str, first_line: int) -> str:
    if _PLACEHOLDER.match(body):
        return ""
    body = _DECORATION.sub(lambda match: " " * len(match[0]), body)
    if stray := NOT_A_RESIDUE.search(body):
        before = body[: stray.start()]
        advice = "; a header must start a line" if stray[0] == ">" else ""
        line, column = first_line + before.count("\n"), len(before) - before.rfind("\n")
        raise InputError(f"{stray[0]!r} cannot be part of a sequence{advice}", file, line, column)
    return "".join(body.split())


def _one_alphabet(names: list[str], texts: list[str], file: str) -> Alphabet:
    """The alphabet of the file, unless some of its records (a few hundred are looked at) clearly have another."""
    step = len(texts) // _SAMPLED_RECORDS + 1
    openings = {name: text[:_SAMPLED_LETTERS] for name, text in zip(names[::step], texts[::step], strict=True)}
    examples = {
        guess_alphabet([text]) is PROTEIN: name
        for name, text in openings.items()
        if sum(map(text.upper().count, "NX")) + _MIN_LETTERS <= len(text)
    }
    if len(examples) == 2:
        cause = f"{examples[True]} looks like protein and {examples[False]} like DNA or RNA"
        raise InputError(f"{cause}; remove one kind, or say which is meant with --alphabet", file)
    return guess_alphabet(texts[::step])
