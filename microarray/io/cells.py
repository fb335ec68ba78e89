"""Lines of text as a grid of cells, each of a known kind."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.io import _cells
from microarray.io.lines import Lines

# The kinds of cell. From UNMARKED on they are numbers, told apart by their decimal mark;
# the mark of 1.120 or 1,120 may instead group thousands.
EMPTY, TEXT, MISSING, UNMARKED, POINT, POINT_OR_GROUP, COMMA, COMMA_OR_GROUP = range(8)
# Ranges of kinds.
TEXTS, NUMBERS = (TEXT, TEXT), (UNMARKED, COMMA_OR_GROUP)
VALUES, ANYTHING = (MISSING, COMMA_OR_GROUP), (TEXT, COMMA_OR_GROUP)

Places = Sequence[int] | Indices

# `is_plainly_text` in _cells.pyx knows how these words begin.
_MISSING = re.compile(
    r"n\.?/?[ad]\.?|<na>|-?nan|null|none|nil|missing|undetermined|--?|[?.]"
    r"|#(n/?[advb]|n/a n/a|[\w/¡¿]+[!?])",  # the error cells of spreadsheets, in several languages
    re.IGNORECASE,
)
_INFINITY = re.compile(r"([-+]?)(?:inf|infinity|∞)", re.IGNORECASE)
_PLAIN_MARKS = str.maketrans("\u2212\u2010\u2013\u2014\u2019", "----'")

_NEEDS_QUOTES = re.compile(r'[\t\n\r]|^ *"|[,; ]"(?:[^"]|"")*$')  # other quotes cannot be taken to open a cell
_BYTES_IN_A_ROUND = 2**23  # between rounds Ctrl-C is heard, and text is released
_BYTES_FOR_A_THREAD = 2**19
_SAMPLED_LINES = 40


def split(line: str, separator: str = "\t") -> list[str]:
    """The cells of a line, without quotes or outer spaces. A space as separator stands for any run of spaces.

    >>> split('a, "b, ""c"" d",5" disc,', ",")
    ['a', 'b, "c" d', '5" disc', '']
    """
    return _cells.split(line, ord(separator))


def quoted(text: str) -> str:
    """A text as one cell of a line with tabs."""
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def respell(text: str) -> bytes | None:
    """A cell that is no plain number, as one if it can be: empty for a missing value, None for text.

    >>> [respell(text) for text in ("#DIV/0!", "\N{MINUS SIGN}1.5", "ACT1")]
    [b'', b'-1.5', None]
    """
    if not text.isascii():
        text = "".join(map(_plain_character, text)).translate(_PLAIN_MARKS)
    if _MISSING.fullmatch(text):
        return b""
    if infinity := _INFINITY.fullmatch(text):
        return infinity[1].encode() + b"1e999"
    return text.encode() if text[0] in "+-.,0123456789" else None


def _plain_character(character: str) -> str:
    """Full-width forms and odd spaces as ASCII. A superscript, which marks a footnote, is no digit."""
    is_variant = unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>")) or character.isspace()
    return unicodedata.normalize("NFKC", character) if is_variant else character


class Counts(NamedTuple):
    """For each of the rows asked about, and for every column."""

    by_row: Indices
    by_column: Indices


class Grid:
    """The `kinds` of the first `width` cells of each line.

    `counts` is the number of cells in each line, and `filled` that number without trailing empty cells.
    """

    def __init__(self, lines: Lines, separator: str, width: int, threads: int = 1) -> None:
        self.lines, self.separator, self.width, self._threads = lines, separator, width, threads
        require_memory(9 * len(lines) * width, f"reading {lines.file}", "try fewer rows, or a larger machine")
        self.kinds, sizes = np.zeros((len(lines), width), np.uint8), np.empty((len(lines), 2), np.intp)
        for part, threads in self._rounds(lines.spans):
            _cells.classify(
                lines.text, lines.spans[part], ord(separator), respell, self.kinds[part], sizes[part], threads
            )
        self.counts, self.filled = sizes.T

    def _rounds(self, spans: Indices) -> Iterator[tuple[slice, int]]:
        """Stretches of some lines, from the last to the first, and the threads that each can keep busy."""
        size = int(spans[:, 1].sum() - spans[:, 0].sum()) + 1
        step = _BYTES_IN_A_ROUND * len(spans) // size + self._threads
        for start in range(0, len(spans), step)[::-1]:
            yield slice(start, start + step), min(self._threads, size // _BYTES_FOR_A_THREAD + 1)

    def row(self, row: int) -> list[str]:
        """The texts of a line's cells: at least `width` of them."""
        cells = split(self.lines[row], self.separator)
        return cells + [""] * (self.width - len(cells))

    def columns(self, rows: Places, columns: Sequence[int]) -> list[list[str]]:
        """The texts of some columns, which ascend."""
        return _cells.columns(self.lines.text, self.lines.spans.take(rows, axis=0), ord(self.separator), list(columns))

    def numbers(self, rows: Places, columns: Places, *, last_use: bool = False) -> Floats:
        """The numbers of some rows and columns, which ascend; NaN for other cells.

        In the grid's `last_use`, its text is released as the numbers grow, so that the two are never whole together.
        """
        lines, wanted = self.lines, np.asarray(columns, np.intp)
        spans, out = lines.spans.take(rows, axis=0), np.empty((len(rows), len(columns)))
        for part, threads in self._rounds(spans):
            _cells.numbers(lines.text, spans[part], ord(self.separator), respell, wanted, out[part], threads)
            if last_use:
                lines.release_from(rows[part.start])
        return out

    def count(self, kinds: tuple[int, int], rows: Indices, columns: Places) -> Counts:
        """The cells of some rows and columns that lie within a range of kinds."""
        in_use = np.zeros(self.width, np.uint8)
        by_row, by_column = np.empty(len(rows), np.intp), np.zeros(self.width, np.intc)
        in_use[np.asarray(columns, np.intp)] = 1
        _cells.count(self.kinds, *kinds, rows, in_use, by_row, by_column)
        return Counts(by_row, by_column.astype(np.intp))

    def follows_blank(self, row: int) -> bool:
        """Whether a blank line comes just before."""
        return 0 < row < len(self.counts) and self.lines.number(row) > self.lines.number(row - 1) + 1

    def error(self, cause: str, row: int, column: str | int | None = None) -> InputError:
        """A fault at some place."""
        return InputError(cause, self.lines.file, self.lines.number(row), column)


def guess_grid(lines: Lines, separator: str | None = None, threads: int = 1) -> Grid:
    """The grid of a table whose width, and perhaps separator, must be told from a sample of its lines."""
    sample = lines.take(slice(None, None, -(len(lines) // _SAMPLED_LINES + 1)))
    separator = separator or _guess_separator(sample)
    spread, top = (Grid(some, separator, 1) for some in (sample, lines.take(slice(_SAMPLED_LINES))))
    # Neither a wordy title nor a spreadsheet's thousands of empty columns may widen every row.
    usual, filled = ranked(spread.counts, 0.75), np.append(spread.filled, top.filled)
    widest = int(filled[filled <= 2 * usual + 10].max())
    if sum(not line.isascii() for line in sample) > len(sample) / 2:
        threads = 1  # numbers with a typeset minus or space go through `respell`, where threads only take turns
    return Grid(lines, separator, max(1, widest, min(usual, widest + 256)), threads)


def ranked(counts: Indices, share: float) -> int:
    """The count that a share of them lie below."""
    place = int(share * len(counts))
    return int(np.partition(counts, place)[place])


def _guess_separator(sample: Lines) -> str:
    """Tabs, if most lines have them; else whatever frees the most numbers, in lines of equal length."""
    if 2 * sum("\t" in line.strip() for line in sample) > len(sample):
        return "\t"

    def merit(separator: str) -> tuple[int, int]:
        grid = Grid(sample, separator, 200)
        numbers = (grid.kinds[:, 1:] >= UNMARKED).sum(axis=1)
        alike = grid.counts == np.bincount(grid.counts[numbers > 0], minlength=1).argmax()
        return int(numbers[alike].sum()), int(alike.sum())

    return max("\t;, ", key=merit)
