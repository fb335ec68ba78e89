"""Reading sequences in FASTA format."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress
from typing import Annotated

from microarray.core.arrays import Codes
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Choice
from microarray.core.phrases import counted, listed
from microarray.core.sequences import ALPHABETS, NOT_A_RESIDUE, PROTEIN, Alphabet, Sequences, guess_alphabet
from microarray.io.lines import count_entries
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
    content = source.as_utf8(source.blocks())
    count_entries(content, ">", source.name)
    names, descriptions, texts = next(fasta_records([content], source.name))
    notes = []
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


def fasta_records(blocks: Iterable[bytes | Codes], file: str) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """Names, descriptions and sequences, in a batch for each block of whole lines. A title may come first."""
    opening = ""

    def refusal() -> InputError:
        cause = f"not FASTA: each sequence must follow a line such as >name, and this is {opening[:40]!r}"
        return InputError(cause, file, 1)

    def check_title(text: str) -> None:
        nonlocal opening
        opening = opening or text.lstrip().partition("\n")[0]
        if _UNNAMED_SEQUENCE.search(text):
            raise refusal()

    if not (yield from _fasta.records(blocks, check_title, partial(_cleaned, file))):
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
