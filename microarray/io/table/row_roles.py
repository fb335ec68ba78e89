"""Finding the header of a table that does not say where it is, and the first and last rows of values."""

import re
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.counts import are_whole
from microarray.core.errors import InputError
from microarray.core.phrases import counted, listed
from microarray.io.table.grid import EMPTY, TEXT, TEXTS, UNMARKED, VALUES, Grid, ranked
from microarray.io.table.headings import describes_samples, is_id_heading, stem
from microarray.io.table.spelling import advice_on

_MAX_ANNOTATION_ROWS = 1000  # bounds the search; GEO and TCGA files have a few hundred at most
_COMPARED_ROWS = 20  # enough to show what the ids and values of a table look like


class Rows(NamedTuple):
    """The parts of a table from top to bottom. `header` is None if it has none."""

    header: int | None
    annotations: list[int]
    body: Indices
    notes: list[str]


def find_rows(grid: Grid, has_header: str) -> Rows:
    """Tell titles, the header, annotation rows, values and footers apart. `has_header` is auto, yes or no."""
    contents = _LineContents(grid)
    header = None if has_header == "no" else _find_header(grid, contents, certain=has_header == "yes")
    notes = []
    if header is None:
        top = start = _first_of_values(grid, contents)
        annotations = []
        notes.append("the table has no header line, so its columns are numbered")
    else:
        top = header - _has_groups_above(grid, contents, header)
        start = _end_of_annotations(grid, contents, header + 1)
        annotations = [*range(top, header), *range(header + 1, start)]
    end = _start_of_footer(grid, contents, start)
    body = np.arange(start, end)
    body = body[~(contents.comments & ((contents.values == 0) | (grid.counts != contents.usual_count)))[body]]
    if not len(body):
        raise grid.error("the table has a header but no rows of values", header or 0)
    skipped = [grid.lines[row].strip("\t,; ") for row in (*range(top), *range(end, len(grid.counts)))]
    if texts := [repr(text[:40]) for text in skipped if not text.startswith("#")]:
        notes.append(f"{counted(len(texts), 'line')} above or below the table skipped: {listed(texts, 3)}")
    return Rows(header, annotations, body, notes)


class _LineContents:
    """What each line holds in the columns that mostly hold numbers, the first column aside."""

    def __init__(self, grid: Grid) -> None:
        values = grid.count_by_row(VALUES, range(1, grid.width))
        typical = np.flatnonzero(values >= max(1, ranked(values, 0.9) / 2))
        tally = grid.tally(typical)
        self.columns = 1 + np.flatnonzero((tally[:, VALUES].sum(axis=1) >= np.maximum(1, tally[:, TEXT]))[1:])
        if not len(self.columns):
            advice = advice_on(grid.row(-1)[grid.filled[-1] - 1]) or "a table needs a column of numbers for each sample"
            cause = f"found no rows of numbers, and the last line is {grid.lines[-1][:60]!r}"
            raise InputError(f"{cause}; {advice}", grid.lines.file)
        self.values = grid.count_by_row(VALUES, self.columns)
        self.texts = grid.count_by_row(TEXTS, self.columns)
        self.comments = grid.lines.start_with("#")
        self.usual_count = int(np.bincount(grid.counts[typical]).argmax())
        # Details above a table, such as "Rows, 12", hold numbers too, but few.
        enough = min(len(self.columns) // 2 + 1, ranked(self.values[self.values > 0], 0.5))
        numeric = (self.values >= self.texts) & (self.values >= enough) & (grid.counts >= self.columns[-1])
        numeric &= ~self.comments | (abs(grid.counts - self.usual_count) <= 1)
        self.first_numeric = int(numeric.argmax() if numeric.any() else (self.values > 0).argmax())


def _find_header(grid: Grid, contents: _LineContents, *, certain: bool) -> int | None:
    def merit(row: int) -> tuple[int, ...]:
        """Evidence that a line is the header, from the strongest to the weakest."""
        corner, *names = grid.row(row)
        is_plain = not contents.comments[row] and not describes_samples(corner)
        is_units, is_near = len(set(names)) == 1 < len(names), not grid.follows_blank(row + 1)
        named = int(np.count_nonzero(grid.kinds[row]))
        is_groups = not corner and len(set(names) - {""}) < len(contents.columns)  # as in ctl, ctl, heat
        return _fits(grid, contents, row), not is_units, is_id_heading(corner), is_plain, is_near, named, not is_groups

    top = contents.first_numeric
    if candidates := _possible_headers(grid, contents):
        labels = grid.columns(range(min(_MAX_ANNOTATION_ROWS, len(grid.counts))), [0])[0]
        if "EWEIGHT" in labels and candidates[0] == 0 and is_id_heading(labels[0]):
            return 0  # TreeView's layout, in which the header comes first even if its names repeat
        return max(candidates, key=merit)
    if certain or _is_header_of_numbers(grid, contents):
        return top
    has_line_above = top == _first_of_values(grid, contents) > 0 and not grid.follows_blank(top)
    if has_line_above and np.count_nonzero(grid.kinds[top - 1]) > 1 and not contents.comments[top - 1]:
        cause = f"this looks like the header, but has {grid.filled[top - 1]} cells, not {grid.filled[top]}"
        advice = "name every column, quote cells that hold the separator, or use --header no"
        raise grid.error(f"{cause}; {advice}", top - 1)
    return None


def _possible_headers(grid: Grid, contents: _LineContents) -> list[int]:
    """Lines of text that span the values; and the first line of numbers, if it opens as a header does."""
    top = contents.first_numeric
    spans = grid.filled[:top] >= contents.columns[-1] + contents.comments[:top]
    spans &= 2 * np.count_nonzero(grid.kinds[:top], axis=1) > len(contents.columns)
    spans &= (contents.texts[:top] > 0) | (contents.values[:top] == 0)
    rows = np.flatnonzero(spans).tolist()
    rows = [row for row in rows if _fits(grid, contents, row) or not grid.follows_blank(row + 1)]
    # A gene may be called IDS or spoT, so such a line never displaces a header of distinct names just above it.
    near = (row for row in rows if _fits(grid, contents, row) and not grid.follows_blank(row + 1))
    has_names = any(len(set(grid.row(row)) - {""}) >= len(contents.columns) for row in near)
    corner = next(filter(None, grid.row(top)), "")
    return [*rows, top] if is_id_heading(corner) and not has_names else rows


def _fits(grid: Grid, contents: _LineContents, row: int) -> bool:
    """A title may break into more cells than the table has columns."""
    return bool(grid.filled[row] <= contents.usual_count or abs(grid.counts[row] - contents.usual_count) <= 1)


def _is_header_of_numbers(grid: Grid, contents: _LineContents) -> bool:
    """Whether the first line of numbers names the samples, as time points do, or is a gene's."""
    top = contents.first_numeric
    below = range(top + 1, min(top + 1 + _COMPARED_ROWS, len(grid.counts)))
    if not below:
        return False
    corner, names = grid.row(top)[0], grid.columns(below, [0])[0]
    lacks_id = (grid.counts[below] > grid.counts[top]).all() or (not corner and all(names))
    is_label = describes_samples(corner) or (grid.kinds[top, 0] == TEXT and (grid.kinds[below, 0] >= UNMARKED).all())
    if contents.texts[top] or lacks_id or is_label or _heads_ids(grid, top, below, contents.columns[0]):
        return True
    if grid.kinds[top, 0] == TEXT and stem(corner) in map(stem, names):
        return False
    numbers = grid.numbers([top], contents.columns)[0]
    like_times = len(numbers) > 2 and bool((np.diff(numbers) > 0).all()) and numbers[0] >= 0
    like_times |= len(numbers) > 1 and are_whole(numbers) and not are_whole(grid.numbers(below, contents.columns))
    like_a_heading = not re.search(r"\d", corner) and all(re.search(r"\d", name) for name in names)
    if like_times != like_a_heading:
        cause = "this line could name the samples, or be a gene's values"
        raise grid.error(f"{cause}; say which with --header yes or --header no", top)
    return like_times


def _heads_ids(grid: Grid, row: int, below: range, first_value: int) -> bool:
    """Whether a cell between the corner and the values is a heading such as Gene ID, and no entry of its column."""
    texts = zip(grid.row(row)[1:], grid.columns(below, range(1, first_value)), strict=False)
    return any(is_id_heading(text) and not text.isalpha() and text not in column for text, column in texts)


def _first_of_values(grid: Grid, contents: _LineContents) -> int:
    """Rows that are mostly empty may come before the first numeric one."""
    row = contents.first_numeric
    while row and grid.counts[row - 1] == contents.usual_count and not contents.texts[row - 1]:
        if contents.comments[row - 1] or grid.follows_blank(row):
            break
        row -= 1
    return row


def _has_groups_above(grid: Grid, contents: _LineContents, header: int) -> bool:
    above = header - 1
    if above < 0 or grid.follows_blank(header) or grid.filled[above] > grid.width:
        return False
    entries = contents.texts[above] + contents.values[above]
    return bool(entries and (grid.kinds[above, 0] == EMPTY or entries == len(contents.columns) > 1))


def _end_of_annotations(grid: Grid, contents: _LineContents, start: int) -> int:
    """Annotation rows run to EWEIGHT where there is one, and on while they hold text or bear a known label."""
    rows = range(start, min(start + _MAX_ANNOTATION_ROWS, len(grid.counts)))
    labels = grid.columns(rows, [0])[0]
    end = labels.index("EWEIGHT") + 1 if "EWEIGHT" in labels else 0
    for row, label in zip(rows[end:], labels[end:], strict=True):
        numbers = (grid.kinds[row, contents.columns] >= UNMARKED).sum()
        is_text = (contents.texts[row] > 1 and not numbers) if label else contents.texts[row] >= numbers
        # MeV leaves the id empty, and puts the label in the last column of annotation.
        is_indented = not label and labels[-1] and grid.kinds[row, 1] == EMPTY and TEXT in grid.kinds[row]
        if not (is_text or is_indented or describes_samples(label)) or contents.comments[row]:
            break
        end += 1
    return start + end


def _start_of_footer(grid: Grid, contents: _LineContents, start: int) -> int:
    """A footer has no values, and is set off by a blank line or is a short line of prose."""
    valued = np.flatnonzero(contents.values)
    for row in range(max(start, int(valued[-1]) + 1), len(grid.counts)):
        is_prose = grid.counts[row] < contents.usual_count and re.search(r"\w \w|^\W", grid.lines[row])
        if is_prose or grid.follows_blank(row):
            return row
    return len(grid.counts)
