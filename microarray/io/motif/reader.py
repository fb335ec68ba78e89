"""Reading motifs: MEME (minimal, or the text output of MEME and STREME), JASPAR, TRANSFAC and bare counts."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError
from microarray.core.motif import Motif, Motifs
from microarray.core.sequences import ALPHABETS, DNA, PROTEIN, RNA, Alphabet
from microarray.io.source import RememberedSource, Source, SourceLike, as_source

DEFAULT_SITES = 20  # MEME's convention, where a file gives frequencies and no count
_ROUNDING = 0.05  # how far from 1 the frequencies of a position may sum


class _Line(NamedTuple):
    number: int
    text: str


def read_motifs(source: SourceLike) -> Motifs:
    """Read the motifs of a file, whose format is told by its content."""
    source = as_source(source)
    spaced = (" ".join(line.split()) for line in source.read_text().split("\n"))
    lines = [_Line(number, line) for number, line in enumerate(spaced, 1) if line]
    if any(line.text.startswith(("MEME version", "MOTIF ", "letter-probability")) for line in lines):
        reader = _meme
    elif any(_is_transfac_heading(line) for line in lines):
        reader = _transfac
    else:
        reader = _counts
    try:
        motifs = list(reader(lines))
    except InputError as error:
        raise InputError(error.cause, source.name, error.line) from None
    if not motifs:
        raise InputError("the file holds no motif", source.name)
    return Motifs(motifs)


def read_motifs_or_sites(source: Source) -> Motifs | list[str]:
    """A file's motifs or, if it has no numbers, its sites: one to a line, or in FASTA."""
    source = RememberedSource(source)
    body = re.sub(r"^\s*[>#].*", "", source.read_text(), flags=re.MULTILINE)
    return read_motifs(source) if re.search(r"\d", body) else body.split()


def _sections(lines: Sequence[_Line], opening: str) -> list[Sequence[_Line]]:
    """The lines before the first that matches `opening`, then those from each such line to the next."""
    matches = re.compile(opening).match
    starts = [index for index, line in enumerate(lines) if matches(line.text)]
    return [lines[start:end] for start, end in zip([0, *starts], [*starts, len(lines)], strict=True)]


def _numbers(words: Sequence[str], line: _Line, expected: int | None = None) -> list[float]:
    try:
        numbers = list(map(float, words))
    except ValueError:
        numbers = []
    if not numbers or min(numbers) < 0 or not sum(numbers) < 1e15:
        cause = "expected the counts or frequencies of a motif (MEME, JASPAR, TRANSFAC or a bare matrix)"
        raise InputError(f"{cause}, not {line.text[:40]!r}", line=line.number)
    if expected not in (None, len(numbers)):
        raise InputError(f"expected {expected} numbers, and found {len(numbers)}", line=line.number)
    return numbers


def _alphabet(letters: str, line: _Line) -> Alphabet:
    for alphabet in ALPHABETS.values():
        if sorted(letters.upper()) == list(alphabet.letters):
            return alphabet
    raise InputError(f"the letters {letters[:40]!r} are not those of DNA, RNA or protein", line=line.number)


def _motif(
    title: Sequence[str],
    counts: Floats,
    alphabet: Alphabet,
    line: _Line,
    sites: float = 0,
    background: Floats | None = None,
) -> Motif:
    """From counts or frequencies, with a row for each position."""
    if not len(counts):
        raise InputError(f"motif {title[0]} has no matrix", line=line.number)
    totals = counts.sum(axis=1, keepdims=True)
    if not totals.all():
        raise InputError(f"position {totals.argmin() + 1} of motif {title[0]} has only zeros", line=line.number)
    sites = sites or (DEFAULT_SITES if totals.max() < 1 + _ROUNDING else totals.max())
    description = " ".join(title[1:])
    return Motif(
        title[0], counts / totals, max(1, round(sites)), alphabet, background=background, description=description
    )


def _meme(lines: Sequence[_Line]) -> Iterator[Motif]:
    preamble, *sections = _sections(lines, r"MOTIF\s")
    alphabet = _meme_alphabet(preamble)
    background = _meme_background(preamble, alphabet) if alphabet else None
    for section in sections:
        title = re.split(r"\s+width\s*=", section[0].text)[0].split()[1:] or ["motif"]
        _, *matrices = _sections(section, "letter-probability matrix")
        if len(matrices) != 1:
            cause = f"motif {title[0]} must have one letter-probability matrix, and has {len(matrices)}"
            raise InputError(cause, line=section[0].number)
        heading, *rest = matrices[0]
        stated = {key: float(value) for key, value in re.findall(r"\b(w|nsites)\s*=\s*(\d{1,15}\.?\d*)", heading.text)}
        rows = _sections(rest, r"[^\d.+-]|--")[0]
        if stated.get("w", len(rows)) != len(rows):
            cause = f"motif {title[0]} should have {stated['w']:g} positions, and has {len(rows)}"
            raise InputError(cause, line=heading.number)
        letters = alphabet or (PROTEIN if rows and len(rows[0].text.split()) == PROTEIN.size else DNA)
        counts = np.array([_numbers(row.text.split(), row, letters.size) for row in rows])
        yield _motif(title, counts, letters, heading, stated.get("nsites", 0), background)


def _meme_alphabet(preamble: Sequence[_Line]) -> Alphabet | None:
    for line in preamble:
        if plain := re.match(r"ALPHABET\s*=\s*(\S+)", line.text):
            return _alphabet(plain[1], line)
        if defined := re.match(r"ALPHABET\b.*\b(DNA|RNA|PROTEIN)-LIKE", line.text):
            return ALPHABETS[defined[1].lower()]
    return None


def _meme_background(preamble: Sequence[_Line], alphabet: Alphabet) -> Floats | None:
    _, *sections = _sections(preamble, "Background letter frequencies")
    if not sections:
        return None
    heading, *rest = sections[0]
    shares = dict(re.findall(r"\b([A-Z])\s+(\d*\.?\d+(?:[eE]-\d+)?)", " ".join(line.text for line in rest))[::-1])
    if alphabet is RNA and "T" in shares:
        shares["U"] = shares["T"]
    background: Floats = np.array([float(shares.get(letter, "nan")) for letter in alphabet.letters])
    if not abs(background.sum() - 1) < _ROUNDING:
        cause = f"the background must give frequencies of {alphabet.letters} that sum to 1"
        raise InputError(cause, line=heading.number)
    return background / float(background.sum())


def _is_transfac_heading(line: _Line) -> bool:
    return line.text[:3].rstrip() in ("P0", "PO")


def _transfac(lines: Sequence[_Line]) -> Iterator[Motif]:
    for number, record in enumerate(_sections(lines, "//"), 1):
        headings = list(filter(_is_transfac_heading, record))
        if len(headings) > 1:
            raise InputError("a second matrix begins, with no // to end the first", line=headings[1].number)
        if headings:
            fields = {line.text[:2]: line.text[2:].strip() for line in reversed(record)}
            names = list(dict.fromkeys(fields[key] for key in ("AC", "ID", "NA", "DE") if fields.get(key)))
            letters = "".join(headings[0].text.split()[1:])
            alphabet = _alphabet(letters, headings[0])
            rows = [line for line in record if line.number > headings[0].number and line.text[0].isdigit()]
            counts = np.array([_numbers(_transfac_counts(row), row, alphabet.size) for row in rows])
            ordered = counts.reshape(-1, alphabet.size)[:, np.argsort(list(letters.upper()))]
            yield _motif(names[:2] or [f"motif_{number}"], ordered, alphabet, headings[0])


def _transfac_counts(row: _Line) -> list[str]:
    """What lies between the position and the consensus letter, if there is one."""
    words = row.text.split()
    return words[1:-1] if words[-1].isalpha() else words[1:]


def _counts(lines: Sequence[_Line]) -> Iterator[Motif]:
    """JASPAR's format, and matrices without its titles, letters or brackets."""
    untitled, *titled = _sections([line for line in lines if line.text[0] not in "#;"], ">")
    if untitled:
        yield _motif(["motif_1"], *_matrix(untitled), untitled[0])
    for number, (title, *rows) in enumerate(titled, 1 + bool(untitled)):
        yield _motif(title.text[1:].split() or [f"motif_{number}"], *_matrix(rows), title)


def _matrix(lines: Sequence[_Line]) -> tuple[Floats, Alphabet]:
    """Counts with a row for each position, from lines that stand for letters or for positions."""
    if not lines:
        return np.empty((0, DNA.size)), DNA
    rows = [re.sub(r"[][|:,;]", " ", line.text).split() or [""] for line in lines]
    if len(rows) > 1 and len(rows[0]) >= DNA.size and "".join(rows[0]).isalpha():  # letters head the columns
        numbered = len(rows[0][0]) > 1  # as under CIS-BP's heading "Pos"
        letters = "".join(rows[0][numbered:])
        body = zip(rows[1:], lines[1:], strict=True)
        counts = np.array([_numbers(row[numbered:], line, len(letters)) for row, line in body])
    elif all(len(row[0]) == 1 and row[0].isalpha() for row in rows):
        letters = "".join(row[0] for row in rows)
        counts = np.array([_numbers(row[1:], line, len(rows[0]) - 1) for row, line in zip(rows, lines, strict=True)]).T
    else:
        counts = np.array([_numbers(row, line, len(rows[0])) for row, line in zip(rows, lines, strict=True)])
        counts = _by_position(counts, lines[0])
        letters = (DNA if counts.shape[1] == DNA.size else PROTEIN).letters
    return counts[:, np.argsort(list(letters.upper()))], _alphabet(letters, lines[0])


def _by_position(counts: Floats, line: _Line) -> Floats:
    """Turn a bare matrix so that its rows are positions. In a square one, those have the more equal sums."""
    for size in (DNA.size, PROTEIN.size):
        if fitting := [matrix for matrix in (counts.T, counts) if matrix.shape[1] == size]:
            return min(fitting, key=lambda matrix: float(np.ptp(matrix.sum(axis=1))))
    cause = f"a matrix needs 4 rows or 4 columns (A, C, G, T), and this is {len(counts)} by {counts.shape[1]}"
    raise InputError(cause, line=line.number)
