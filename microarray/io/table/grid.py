"""Lines of text as a grid of cells, each of a known kind."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Floats, Indices
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.io.lines import Lines
from microarray.io.table import _cells
from microarray.io.table.spelling import respell, split

# The kinds of cell. From UNMARKED on they are numbers, told apart by their decimal mark;
# the mark of 1.120 or 1,120 may instead group thousands.
EMPTY, TEXT, MISSING, UNMARKED, POINT, POINT_OR_GROUP, COMMA, COMMA_OR_GROUP, KINDS = range(9)
TEXTS, VALUES, NUMBERS = slice(TEXT, MISSING), slice(MISSING, KINDS), slice(UNMARKED, KINDS)

Places = Sequence[int] | Indices

_BYTES_IN_A_ROUND = 2**23  # between rounds Ctrl-C is heard, and text is released
_BYTES_FOR_A_THREAD = 2**19  # a millisecond or two of work, which outweighs waking a thread
_SAMPLED_LINES = 40  # enough that titles and footers are a minority


def _tally(kinds: Codes) -> Indices:
    counts = np.zeros((kinds.shape[1], KINDS), np.intp)
    _cells.tally(kinds, counts)
    return counts


class Grid:
    """The `kinds` of the first `width` cells of each line.

    `counts` is the number of cells in each line, and `filled` that number without trailing empty cells.
    """

    def __init__(self, lines: Lines, separator: str, width: int, threads: int = 1) -> None:
        self.lines, self.separator, self.width, self._threads = lines, separator, width, threads
        require_memory(9 * len(lines) * width, f"reading {lines.file}", "try fewer rows, or a larger machine")
        self._line_size = float(lines.spans[:, 1].sum() - lines.spans[:, 0].sum()) / len(lines) + 1
        self.kinds, sizes = np.zeros((len(lines), width), np.uint8), np.empty((len(lines), 2), np.intp)
        for part, threads in self._rounds(len(lines)):
            _cells.classify(
                lines.text, lines.spans[part], ord(separator), respell, self.kinds[part], sizes[part], threads
            )
        self.counts, self.filled = sizes.T

    def _rounds(self, rows: int) -> Iterator[tuple[slice, int]]:
        """Stretches of so many lines, from the last to the first, and the threads that each can keep busy."""
        step = int(_BYTES_IN_A_ROUND / self._line_size) + self._threads
        for start in range(0, rows, step)[::-1]:
            yield slice(start, start + step), min(self._threads, int(rows * self._line_size / _BYTES_FOR_A_THREAD) + 1)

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
        out = np.empty((len(rows), len(columns)))
        for part, threads in self._rounds(len(rows)):
            spans = lines.spans.take(rows[part], axis=0)
            _cells.numbers(lines.text, spans, ord(self.separator), respell, wanted, out[part], threads)
            if last_use:
                lines.release_from(rows[part.start])
        return out

    def count_by_row(self, kinds: slice, columns: Places) -> NDArray[np.intc]:
        """For every row, its cells in some columns that lie within a range of kinds."""
        in_use, counts = np.zeros(self.width, np.uint8), np.empty(len(self.lines), np.intc)
        in_use[np.asarray(columns, np.intp)] = 1
        _cells.count_by_row(self.kinds, kinds.start, kinds.stop - 1, in_use, counts)
        return counts

    def tally(self, rows: Indices) -> Indices:
        """The cells of each column by kind, in some rows, which are mostly all but a few."""
        others = np.ones(len(self.lines), bool)
        others[rows] = False
        return self._whole_tally - _tally(self.kinds[others])

    @cached_property
    def _whole_tally(self) -> Indices:
        return _tally(self.kinds)

    def follows_blank(self, row: int) -> bool:
        """Whether a blank line comes just before."""
        if not 0 < row < len(self.counts):
            return False
        return self.lines.number(row) - self.lines[row].count("\n") > self.lines.number(row - 1) + 1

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


def ranked(counts: NDArray[np.integer], fraction: float) -> int:
    """The count that a fraction of them lie below."""
    place = int(fraction * len(counts))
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
