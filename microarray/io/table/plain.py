"""The layout of a table that does not declare one: spreadsheets, R's output, PCL, CDT, TDMS and read counts."""

import re
from itertools import accumulate

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.counts import are_whole
from microarray.core.phrases import counted, listed
from microarray.io.table.decimal_marks import numbers_of
from microarray.io.table.grid import EMPTY, NUMBERS, TEXT, Grid
from microarray.io.table.headings import is_id_heading, mark_annotation, simplified, stem
from microarray.io.table.layout import Layout, check_lengths
from microarray.io.table.quantities import parsed
from microarray.io.table.row_roles import Rows, find_rows
from microarray.io.table.samples import find_samples, rows_to_judge

_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_ROW_COUNTERS = ("", "unnamed0", "x", "no", "nr", "sno", "index")
_DAMAGED_NUMBER = re.compile(r"[(<>~≤≥$'=]*\s*[-+\u2212]?\d*[.,]?\d+\s*([-)%*†]*|\(.*\)|±.*)|=.+")


def plain_layout(
    grid: Grid, has_header: str, id_heading: str | None, decimal: str, *, mixed_columns: bool, transpose: bool
) -> Layout:
    """Find the header, the ids, the annotation and the values, which are all of a kind unless `mixed_columns`."""
    rows = find_rows(grid, has_header)
    headings = _headings(grid, rows)
    columns = _Columns(grid, rows.body, headings, named=rows.header is not None)
    id_column = guessed = columns.find_ids()
    if id_heading in headings:
        id_column, columns.notes = headings.index(id_heading), []
    layout = Layout(grid, headings, rows.body, id_column, [], notes=rows.notes + columns.notes)
    numeric, below = columns.find_numbers(id_column, guessed), [grid.row(row) for row in rows.annotations]
    if headings[:6] == _FEATURE_COUNTS:
        layout.holds_counts = True
        headings[6:] = _file_names(headings[6:])
    # In Cluster 3.0's files, GWEIGHT and EWEIGHT end the annotation.
    first = next((column + 1 for column, heading in enumerate(headings[:-1]) if heading.lower() == "gweight"), 0)
    names, is_annotation = headings, mark_annotation(headings)
    if not first and (line := _second_line(headings, below, numeric)):
        is_annotation = list(map(any, zip(is_annotation, mark_annotation(line), strict=False)))
        samples, quantities = sorted((headings, line), key=lambda cells: sum(bool(c.quantity) for c in parsed(cells)))
        names = _joined(samples, quantities)
        for column in numeric:
            headings[column] = samples[column]
    layout.value_columns = [column for column in numeric if column >= first and not is_annotation[column]]
    for number, column in enumerate(layout.value_columns, 1):
        headings[column] = headings[column] or names[column] or str(number)
    layout.full_headings = {column: names[column] or headings[column] for column in numeric}
    if layout.value_columns and not (first or mixed_columns or layout.holds_counts):
        _keep_samples(layout, columns.texts, decimal, transpose=transpose)
    _keep_annotation_rows(layout, below)
    return layout


def _keep_samples(layout: Layout, texts: Indices, decimal: str, *, transpose: bool) -> None:
    """Narrow the columns of values down to those that their headings and distributions show to be samples."""
    columns = layout.value_columns
    values = numbers_of(layout.grid, layout.rows[rows_to_judge(len(layout.rows), len(columns))], columns, decimal)
    names = [layout.full_headings[column] for column in columns]
    verdict = find_samples(names, values, 0 if transpose else len(layout.rows), np.flatnonzero(texts[columns]).tolist())
    layout.value_columns = [columns[place] for place in verdict.samples]
    layout.rivals = [[columns[place] for place in group] for group in verdict.rivals]
    layout.holds_counts, layout.sample_notes = verdict.holds_counts, verdict.notes


def _second_line(headings: list[str], lines: list[list[str]], numeric: list[int]) -> list[str] | None:
    """Where headings repeat, a line that tells their columns apart: one names the samples, the other the quantities."""
    if len({headings[each] for each in numeric} - {""}) == len(numeric) or any(line[0] == "EWEIGHT" for line in lines):
        return None
    return next((line for line in lines if len(set(np.take(_joined(headings, line), numeric))) == len(numeric)), None)


def _joined(*lines: list[str]) -> list[str]:
    """Lines of headings as one. A merged cell of a spreadsheet is saved in its first column only."""
    spread = (list(accumulate(line, lambda before, cell: cell or before, initial=""))[1:] for line in lines)
    return [" ".join(cells).strip() for cells in zip(*spread, strict=False)]


def _file_names(paths: list[str]) -> list[str]:
    """File names, with their folders only where the names alone would repeat."""
    names = [path.rpartition("/")[2] for path in paths]
    return names if len(set(names)) == len(names) else paths


def _headings(grid: Grid, rows: Rows) -> list[str]:
    """One for each column. R leaves out the first, and a spreadsheet then pads the line at its end."""
    filled = grid.filled[rows.body]
    if rows.header is None:
        return [""] * min(int(filled.max()), int(np.bincount(grid.counts[rows.body]).argmax()), grid.width)
    headings = grid.row(rows.header)[: grid.filled[rows.header]]
    if len(headings) > grid.width:
        check_lengths(grid, rows.body, len(headings), len(headings))
    # A few long lines are faults. A last column that is mostly empty still has its separators.
    overhang = (filled > len(headings)).any() and (grid.counts[rows.body] > len(headings)).all()
    is_padded = grid.counts[rows.header] > len(headings)
    has_corner = "" in headings or (is_id_heading(headings[0]) and TEXT not in grid.kinds[rows.body, 1])
    if overhang and not has_corner and (filled > len(headings)).mean() > 0.2:
        headings.insert(0, "")
    elif overhang and is_padded:
        headings += [""] * int(min(filled.max(), grid.counts[rows.header]) - len(headings))
    return headings[: grid.width]


class _Columns:
    """Judges columns by their headings and by what they hold."""

    def __init__(self, grid: Grid, rows: Indices, headings: list[str], *, named: bool) -> None:
        self.grid, self.rows, self.headings, self.named = grid, rows, headings, named
        tally = grid.tally(rows)
        self.numbers, self.texts = tally[:, NUMBERS].sum(axis=1), tally[:, TEXT]
        self.blank = tally[:, EMPTY] == len(rows)
        self.used = [column for column, heading in enumerate(headings) if heading or not self.blank[column]]
        self.notes: list[str] = []

    def find_ids(self) -> int | None:
        """The first column, unless it holds values or descriptions, or merely counts the rows."""
        first, *others = self.used or [0]
        if others and not self._is_numeric(others[0]) and (self.headings[0] == "GID" or self._counts_rows(first)):
            return others[0]
        if not self.blank[first] and (not self._is_numeric(first) or self._holds_numeric_ids(first, others)):
            return self._instead_of_descriptions(first, others)
        for column in others:
            if not self.blank[column] and (is_id_heading(self.headings[column]) or not self._is_numeric(column)):
                self.notes.append(f"the ids are taken from column {self.headings[column] or column + 1}")
                return column
        self.notes.append("the table has no column of ids, so its rows are numbered")
        return None

    def find_numbers(self, id_column: int | None, guessed_ids: int | None) -> list[int]:
        """The columns of numbers. One with some bad cells is among them, so that those can be reported."""
        columns = [column for column in self.used if column not in (id_column, guessed_ids)]
        if columns[:1] == [0] and self._counts_rows(0):
            del columns[0]
        is_annotation = mark_annotation(self.headings) if self.texts[columns].any() else [False] * len(self.headings)
        clean = [each for each in columns if self.numbers[each] and not self.texts[each] and not is_annotation[each]]
        return [each for each in columns if not self._is_text(each, bool(clean) and clean[0] < each < clean[-1])]

    def _instead_of_descriptions(self, first: int, others: list[int]) -> int:
        """Where the first column holds phrases, a column of distinct single words under a heading for ids."""
        rows = self.rows[:: len(self.rows) // 50 + 1]
        if 2 * sum(" " in text for text in self.grid.columns(rows, [first])[0]) > len(rows):
            for column in others:
                if self.texts[column] and is_id_heading(self.headings[column]) and "GWEIGHT" not in self.headings:
                    texts = self.grid.columns(rows, [column])[0]
                    if len({text for text in texts if text and " " not in text}) == len(rows):
                        self.notes.append(f"the ids are taken from column {self.headings[column]}")
                        return column
        return first

    def _is_numeric(self, column: int) -> bool:
        return bool(self.numbers[column] > self.texts[column])

    def _is_text(self, column: int, among_values: bool) -> bool:
        if self.texts[column] <= self.numbers[column] or (among_values and self.numbers[column]):
            return False
        examples = self.rows[self.grid.kinds[self.rows, column] == TEXT][:10].tolist()
        return not all(map(_DAMAGED_NUMBER.fullmatch, self.grid.columns(examples, [column])[0]))

    def _counts_rows(self, column: int) -> bool:
        """Whether this only numbers the rows, as R, pandas and spreadsheets do."""
        if not self.named or simplified(self.headings[column]) not in _ROW_COUNTERS or self.texts[column]:
            return False
        numbers = self.grid.numbers(self.rows, [column])[:, 0]
        return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    def _holds_numeric_ids(self, column: int, others: list[int]) -> bool:
        heading, numbers = self.headings[column], self.grid.numbers(self.rows, [column])[:, 0]
        if self.named and (not heading or is_id_heading(heading)):
            return True
        is_like_a_sample = self.named and stem(heading) in {stem(self.headings[other]) for other in others}
        if is_like_a_sample or not are_whole(numbers) or len(set(numbers.tolist())) < 0.9 * len(numbers):
            return False
        self.notes.append("the first column holds distinct whole numbers, and is taken as the ids")
        return True


def _keep_annotation_rows(layout: Layout, lines: list[list[str]]) -> None:
    first = min(layout.value_columns, default=1)
    for cells in lines:
        layout.annotate_columns(next(filter(None, cells[:first]), "annotation"), cells)
    if unusual := [label for label in layout.column_annotations if label not in ("AID", "EWEIGHT", "EORDER")]:
        layout.notes.append(f"{counted(len(unusual), 'row')} kept as annotation of the samples: {listed(unusual)}")
