"""Reading motifs: the formats of MEME, TRANSFAC, CIS-BP, JASPAR, HOMER, HOCOMOCO and UniPROBE, and bare counts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError
from microarray.core.motif import Motif, Motifs
from microarray.core.phrases import counted
from microarray.core.sequences import ALPHABETS, DNA, PROTEIN, RNA, Alphabet
from microarray.io.source import RememberedSource, Source, SourceLike, as_source

DEFAULT_SITES = 20  # MEME's convention, where a file gives frequencies and no count
_ROUNDING = 0.05  # how far from 1 the frequencies of a position may sum, given two decimals
_MAX_TOTAL = 1e15  # counts beyond it are no longer exact as floats
_NUMBER = re.compile(r"[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?")
_PUNCTUATION = str.maketrans(dict.fromkeys('[]|:,;"', " "))
_HOMER_TITLE = re.compile(r"[ACGTURYSWKMBDHVN]{4,} (.+?) -?\d[\d.]*(?: |$)")  # consensus, name and threshold
_UNIPROBE_TITLE = re.compile(r"(?:(?:Protein|Gene|Motif): ?|\d+ (?=[ACGT.]{5,} ))(\S+)")
_UNIPROBE_SCORES = re.compile(r"(?:enrichment score|energy|reverse complement) matrix|PO 1 2", re.IGNORECASE)


class _Line(NamedTuple):
    number: int
    text: str


def read_motifs(source: SourceLike) -> Motifs:
    """Read the motifs of a file, whose format is told by its content."""
    source = as_source(source)
    spaced = (" ".join(line.replace('"', "").split()) for line in source.read_text().split("\n"))
    lines = [_Line(number, line) for number, line in enumerate(spaced, 1) if line]
    if any(line.text.startswith(("MEME version", "MOTIF ", "letter-probability")) for line in lines):
        reader = _meme
    elif any(_is_transfac_heading(line) for line in lines):
        reader = _transfac
    elif any(line.text.startswith("TF Name") for line in lines):
        reader = _cisbp
    elif any(line.text.startswith(">") for line in lines):
        reader = _jaspar
    else:
        reader = _uniprobe
    notes: list[str] = []
    try:
        motifs = list(reader(lines, notes))
    except InputError as error:
        raise InputError(error.cause, source.name, error.line) from None
    if not motifs:
        raise InputError("the file holds no motif", source.name)
    return Motifs(motifs, tuple(dict.fromkeys(notes)))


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


def _numbers(words: Sequence[str], line: _Line, expected: int, *, signed: bool = False) -> list[float]:
    try:
        numbers = list(map(float, words))
    except ValueError:
        numbers = []
    if not numbers or (min(numbers) < 0 and not signed) or not abs(sum(numbers)) < _MAX_TOTAL:
        raise _no_numbers(line)
    if expected != len(numbers):
        raise InputError(f"expected {expected} numbers, and found {len(numbers)}", line=line.number)
    return numbers


def _no_numbers(line: _Line) -> InputError:
    cause = "expected the counts or frequencies of a motif (as MEME, JASPAR, TRANSFAC, HOMER or CIS-BP write them)"
    return InputError(f"{cause}, not {line.text[:40]!r}", line=line.number)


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


def _meme(lines: Sequence[_Line], notes: list[str]) -> Iterator[Motif]:
    preamble, *sections = _sections(lines, r"MOTIF\s")
    alphabet = _meme_alphabet(preamble)
    background = _meme_background(preamble, alphabet) if alphabet else None
    both_strands = not any(re.fullmatch(r"strands: ?\+", line.text) for line in preamble)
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
        motif = _motif(title, counts, letters, heading, stated.get("nsites", 0), background)
        yield motif if both_strands else replace(motif, both_strands=False)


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
    return line.text[:3].rstrip() in ("P0", "PO") and not _UNIPROBE_SCORES.match(line.text)


def _transfac(lines: Sequence[_Line], notes: list[str]) -> Iterator[Motif]:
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


def _cisbp(lines: Sequence[_Line], notes: list[str]) -> Iterator[Motif]:
    """A motif is named by its factor, and by its id too where the factor has several. Licensed ones come empty."""
    records, empty = [], 0
    for record in _sections(lines, r"TF (?!Name)" if any(re.match("TF (?!Name)", t) for _, t in lines) else "TF Name"):
        head, *matrices = _sections(record, "Pos ")
        fields = dict(re.findall(r"^(TF Name|Motif) (.+)", "\n".join(line.text for line in head), re.MULTILINE))
        records += [(fields.get("TF Name", "motif"), fields.get("Motif"), rows) for rows in matrices if len(rows) > 1]
        empty += bool(fields) and sum(map(len, matrices)) < 2
    if empty:
        notes.append(f"{counted(empty, 'motif')} skipped (no matrix in the file)")
    counts = Counter(factor for factor, _, _ in records)
    for number, (factor, identifier, rows) in enumerate(records, 1):
        name = factor if counts[factor] == 1 else f"{factor} {identifier or number}"
        yield _motif([name.replace(" ", "_"), factor], *_matrix(rows, notes), rows[0])


def _jaspar(lines: Sequence[_Line], notes: list[str]) -> Iterator[Motif]:
    """Matrices under titles that open with >, as HOMER and HOCOMOCO write them too."""
    untitled, *titled = _sections([line for line in lines if line.text[0] not in "#;"], ">")
    if has_untitled := any(map(_is_row, untitled)):
        yield _motif(["motif_1"], *_matrix(untitled, notes), untitled[0])
    for number, (title, *rows) in enumerate(titled, 1 + has_untitled):
        homer = _HOMER_TITLE.match(title.text, 1)
        words = [homer[1].replace(" ", "_"), homer[1]] if homer else title.text[1:].split()
        yield _motif(words or [f"motif_{number}"], *_matrix(rows, notes), title)


def _uniprobe(lines: Sequence[_Line], notes: list[str]) -> Iterator[Motif]:
    """Matrices under plain titles, or under none. UniPROBE's long form gives scores before the probabilities."""
    titles: list[str] = []
    number = 0
    for is_matrix, run in groupby((line for line in lines if line.text[0] not in "#;"), _is_row):
        rows = list(run)
        if not is_matrix:
            titles += [line.text for line in rows]
        elif not (titles and _UNIPROBE_SCORES.match(titles[-1])):
            names = [title for title in titles if "matrix" not in title.lower() and title[:3] != "PO "]
            number, tagged = number + 1, _UNIPROBE_TITLE.match("".join(names[-1:]))
            words = [tagged[1]] if tagged else names[-1].split() if names else [f"motif_{number}"]
            yield _motif(words, *_matrix(rows, notes), rows[0])
            titles = []
    if titles and not number:
        raise _no_numbers(lines[0])


def _is_row(line: _Line) -> bool:
    """Whether a line belongs to a matrix: it has mostly numbers, or it names one letter or all four."""
    words = line.text.translate(_PUNCTUATION).split() or [""]
    if _UNIPROBE_TITLE.match(line.text) or _UNIPROBE_SCORES.match(line.text):
        return False
    has_letters = words[0].upper() in set("ACGTU") or set("ACG") <= {word.upper() for word in words[-4:]}
    return has_letters or 2 * sum(map(bool, map(_NUMBER.fullmatch, words))) > len(words)


def _matrix(lines: Sequence[_Line], notes: list[str]) -> tuple[Floats, Alphabet]:
    """Counts with a row for each position, from lines that stand for letters or for positions."""
    if not lines:
        return np.empty((0, DNA.size)), DNA
    rows = [line.text.translate(_PUNCTUATION).split() or [""] for line in lines]

    def numbers(first_row: int, first_column: int) -> Floats:
        body, width = zip(rows[first_row:], lines[first_row:], strict=True), len(rows[0]) - first_column
        return np.array([_numbers(row[first_column:], line, width, signed=True) for row, line in body])

    if len(rows) > 1 and len(rows[0]) >= DNA.size and "".join(rows[0]).isalpha():  # letters head the columns
        is_numbered = len(rows[0][0]) > 1  # as under CIS-BP's heading "Pos"
        letters, counts = "".join(rows[0][is_numbered:]), numbers(1, is_numbered)
    elif all(len(row[0]) == 1 and row[0].isalpha() for row in rows):
        letters, counts = "".join(row[0] for row in rows), numbers(0, 1).T
    else:
        counts = _by_position(numbers(0, 0), lines[0])
        letters = (DNA if counts.shape[1] == DNA.size else PROTEIN).letters
    if counts.min() < 0:
        counts = _from_log_odds(counts, lines[0])
        notes.append("the motifs' matrices are log-odds, and were turned into frequencies")
    return counts[:, np.argsort(list(letters.upper()))], _alphabet(letters, lines[0])


def _from_log_odds(scores: Floats, line: _Line) -> Floats:
    """Frequencies, if some base of the logarithm and a uniform background make them sum to 1, as in HOCOMOCO's."""
    for base in (np.e, 2, 10):
        frequencies: Floats = base ** scores.clip(max=scores.shape[1]) / scores.shape[1]
        if (abs(frequencies.sum(axis=1) - 1) < _ROUNDING).all():
            return frequencies
    cause = "expected the counts or frequencies of a motif, but these look like log-odds of an unknown background"
    raise InputError(f"{cause}; use the library's file of counts", line=line.number)


def _by_position(counts: Floats, line: _Line) -> Floats:
    """Turn a bare matrix so that its rows are positions. In a square one, those have the more equal sums."""
    for size in (DNA.size, PROTEIN.size):
        if fitting := [matrix for matrix in (counts.T, counts) if matrix.shape[1] == size]:
            is_log = counts.min() < 0
            return min(fitting, key=lambda matrix: np.ptp((np.exp(matrix.clip(max=size)) if is_log else matrix).sum(1)))
    cause = f"a matrix needs 4 rows or 4 columns (A, C, G, T), and this is {len(counts)} by {counts.shape[1]}"
    raise InputError(cause, line=line.number)
