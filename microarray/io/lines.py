"""The lines of a text, which stay in one buffer until they are asked for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from microarray.core.arrays import Codes, Flags, Indices
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.io import _lines

_OPENS_QUOTE = re.compile(r'(?:^|[\t,; ])"((?:[^"\t]|"")*)$')
_CLOSES_QUOTE = re.compile(r'(?:[^"\t]|"")*"(?:[\t,; ]|$)')
_RUNS_INTO_VALUES = re.compile(r"[,;]-?[\d.]+([,;]|$)")
_MAX_LINES_IN_A_CELL = 20  # bounds the search for a closing quote
_BYTES_FOR_AN_ENTRY = 130  # its name, and its share of the arrays that describe the lines


@dataclass(frozen=True, eq=False)
class Lines:
    """Some lines of a file. `spans` says where each starts and ends in `text`, and `numbers` where in the file."""

    text: Codes  # UTF-8, with a line end after every line
    spans: Indices
    numbers: Indices  # from 1
    file: str
    has_typed_numbers: bool = False  # a workbook stored fractions as numbers, so their point is a decimal one

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, row: int) -> str:
        start, end = self.spans[row].tolist()
        return str(self.text.data[start:end], "utf-8")

    def __iter__(self) -> Iterator[str]:
        text = self.text.data
        return (str(text[start:end], "utf-8") for start, end in zip(*self.spans.T.tolist(), strict=True))

    def number(self, row: int) -> int:
        """Where a line stands in the file."""
        return int(self.numbers[row])

    def take(self, rows: slice | Indices | Flags) -> "Lines":
        """Some of them."""
        return replace(self, spans=np.ascontiguousarray(self.spans[rows]), numbers=self.numbers[rows])

    def start_with(self, opening: str) -> Flags:
        """For each line."""
        found = np.ones(len(self), bool)
        for place, byte in enumerate(opening.encode()):
            found &= self.text.take(self.spans[:, 0] + place, mode="clip") == byte
        return found

    def release_from(self, row: int) -> None:
        """Give back the memory of this line and all later ones, which must never be read again."""
        self.text.resize(self.spans[row, 0], refcheck=False)


def count_entries(text: Codes, mark: str, file: str) -> int:
    """The lines or records that each have this mark. Very many are refused, however short they are."""
    count = _lines.count(text, ord(mark))
    require_memory(_BYTES_FOR_AN_ENTRY * count, f"reading {count:,} lines of {file}", "try a part of it")
    return count


def every_line(text: Codes, file: str) -> Lines:
    """As they stand."""
    spans = np.empty((count_entries(text, "\n", file), 2), np.intp)
    _lines.find(text, spans)
    return Lines(text, spans, np.arange(1, len(spans) + 1), file)


def lines_of(text: Codes, file: str) -> Lines:
    """Those that are not blank. Rows of bare separators count as blank, and a quoted cell may hold line breaks."""
    lines = every_line(text, file)
    _join_quoted_breaks(lines)
    return _without_blanks(lines)


def lines_from(texts: Sequence[str], file: str) -> Lines:
    """Those of some lines that are not blank."""
    encoded = [line.encode() for line in texts]
    sizes = np.array(list(map(len, encoded)), np.intp)
    ends = np.cumsum(sizes + 1) - 1
    text = np.frombuffer(b"\n".join([*encoded, b""]), np.uint8).copy()  # its own memory, so that it can be released
    return _without_blanks(Lines(text, np.column_stack([ends - sizes, ends]), np.arange(1, len(texts) + 1), file))


def _without_blanks(lines: Lines) -> Lines:
    if not (blank := _lines.blank(lines.text, lines.spans)):
        return lines
    if len(blank) == len(lines):
        raise InputError("the file is empty", lines.file)
    return lines.take(np.delete(np.arange(len(lines)), blank))


def _join_quoted_breaks(lines: Lines) -> None:
    """Leaves blanks in place of the joined lines. A stray quote must never swallow rows of values."""
    waiting = _lines.with_open_quote(lines.text, lines.spans)[::-1]
    while waiting:
        first = waiting.pop()
        if (opened := _OPENS_QUOTE.search(lines[first])) and not _RUNS_INTO_VALUES.search(opened[1]):
            for last in range(first + 1, min(first + _MAX_LINES_IN_A_CELL, len(lines))):
                if _CLOSES_QUOTE.match(lines[last]):
                    lines.spans[last, 0] = lines.spans[first, 0]
                    lines.spans[first:last, 1] = lines.spans[first:last, 0]
                    while waiting and waiting[-1] <= last:
                        waiting.pop()
                    waiting += [last] * len(_lines.with_open_quote(lines.text, lines.spans[last : last + 1]))
                    break
                if '"' in lines[last].replace('""', ""):
                    break
