"""The layout of a table that does not declare one: spreadsheets, R's output, PCL, CDT, TDMS and read counts."""

import re
from collections import Counter

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.phrases import counted, listed
from microarray.io.table.cells import ANYTHING, NUMBERS, TEXT, TEXTS, UNMARKED, Grid
from microarray.io.table.header import Rows, find_rows
from microarray.io.table.headings import is_fold_change, is_id_heading, mark_annotation, simplified, stem
from microarray.io.table.layout import Layout, are_whole, check_lengths

_FEATURE_COUNTS = ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
_ROW_COUNTERS = ("", "unnamed0", "x", "no", "nr", "sno", "index")
_FEWEST_TELLING_ROWS, _SAMPLED_CELLS = 20, 100_000
_DAMAGED_NUMBER = re.compile(r"[(<>~≤≥$'=]*\s*[-+\u2212]?\d*[.,]?\d+\s*([-)%*†]*|\(.*\)|±.*)")


def plain_layout(grid: Grid, has_header: str, id_heading: str | None, mixed_columns: bool) -> Layout:
    """Find the header, the ids, the annotation and the values, which are all of a kind unless `mixed_columns`."""
    rows = find_rows(grid, has_header)
    headings = _headings(grid, rows)
    columns = _Columns(grid, rows.body, headings, named=rows.header is not None)
    id_column = guessed = columns.find_ids()
    if id_heading in headings:
        id_column, columns.notes = headings.index(id_heading), []
    value_columns = columns.find_values(id_column, guessed, mixed_columns)
    check_lengths(grid, rows.body, value_columns[-1] + 1, len(headings))
    layout = Layout(grid, headings, rows.body, id_column, value_columns, notes=rows.notes + columns.notes)
    for number, column in enumerate(value_columns, 1):
        headings[column] = headings[column] or str(number)
    _keep_annotation_rows(layout, rows.annotations)
    if headings[:6] == _FEATURE_COUNTS:
        layout.holds_counts = True
        headings[6:] = _file_names(headings[6:])
    return layout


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
    # A few long lines are faults. A last column that is mostly gaps still has its separators.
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
        self.numbers, self.texts, self.blank = tally.of(NUMBERS), tally.of(TEXTS), tally.of(ANYTHING) == 0
        self.used = [column for column, heading in enumerate(headings) if heading or not self.blank[column]]
        self.notes: list[str] = []

    def find_ids(self) -> int | None:
        """The first column, unless it holds values or merely counts the rows."""
        first, *others = self.used or [0]
        if self.headings[:1] == ["GID"] and others and not self._is_numeric(others[0]):
            return others[0]
        if others and self._counts_rows(first) and not self._is_numeric(others[0]):
            return others[0]
        if not self.blank[first] and (not self._is_numeric(first) or self._holds_numeric_ids(first, others)):
            return first
        for column in others:
            if not self.blank[column] and (is_id_heading(self.headings[column]) or not self._is_numeric(column)):
                self.notes.append(f"the ids are taken from column {self.headings[column] or column + 1}")
                return column
        self.notes.append("the table has no column of ids, so its rows are numbered")
        return None

    def find_values(self, id_column: int | None, guessed_ids: int | None, mixed_columns: bool) -> list[int]:
        """A column with some bad cells is still one of values, so that they are reported."""
        plain = list(map(str.lower, self.headings))
        first = plain.index("gweight") + 1 if "gweight" in plain[:-1] else 0
        is_annotation = mark_annotation(self.headings)
        candidates = [
            column
            for column in self.used
            if column >= first and column not in (id_column, guessed_ids) and not is_annotation[column]
        ]
        if candidates[:1] == [0] and self._counts_rows(0):
            del candidates[0]
        clean = [column for column in candidates if self.numbers[column] and not self.texts[column]] or [0]
        values = [column for column in candidates if not self._is_text(column, clean[0] < column < clean[-1])]
        if not mixed_columns:
            values = self._without_codes(self._on_one_scale(values))
        if not values:
            raise self.grid.error("the table has no column of values", self.rows[0])
        kept = set(values) | {id_column}
        if others := [self.headings[column] or str(column + 1) for column in self.used[first:] if column not in kept]:
            self.notes.append(f"{counted(len(others), 'column')} kept as annotation, not as values: {listed(others)}")
        return values

    def _on_one_scale(self, columns: list[int]) -> list[int]:
        """The fold changes or the samples, whichever are more."""
        changes = [column for column in columns if is_fold_change(self.headings[column])]
        return max(sorted(set(columns) - set(changes)), changes, key=len)

    def _without_codes(self, columns: list[int]) -> list[int]:
        """Beside samples that hold fractions, an unlike column of whole numbers holds ids or classes."""
        if len(self.rows) < _FEWEST_TELLING_ROWS:
            return columns
        rows = self.rows[:: min(len(self.rows) * len(columns) // _SAMPLED_CELLS + 1, len(self.rows) // 500 + 1)]
        is_whole = self.grid.kinds[rows].max(axis=0)[columns] <= UNMARKED
        if not is_whole.any() or (~is_whole).sum() < max(2, is_whole.sum()):
            return columns
        if are_whole(numbers := self.grid.numbers(rows, columns)):
            return columns
        highest = np.nanmax(numbers[:, ~is_whole])
        stems = Counter(stem(self.headings[column]) for column in columns)

        def holds_codes(place: int) -> bool:
            cells = numbers[:, place][numbers[:, place] > 1]  # a baseline of 0 or 1 is a sample
            if not len(cells) or stems[stem(self.headings[columns[place]])] > 1:
                return False
            return bool(np.median(cells) > highest or len(set(cells.tolist())) <= min(30, len(cells) / 5))

        codes = set(filter(holds_codes, np.flatnonzero(is_whole).tolist()))
        return [column for place, column in enumerate(columns) if place not in codes]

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


def _keep_annotation_rows(layout: Layout, rows: list[int]) -> None:
    for row in rows:
        cells = layout.grid.row(row)
        label = next(filter(None, cells[: layout.value_columns[0]]), "annotation")
        layout.annotate_columns_from(label, cells)
    if unusual := [label for label in layout.column_annotations if label not in ("AID", "EWEIGHT", "EORDER")]:
        layout.notes.append(f"{counted(len(unusual), 'row')} kept as annotation of the samples: {listed(unusual)}")
