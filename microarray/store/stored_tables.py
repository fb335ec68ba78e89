"""The tables of a result folder, read back."""

import csv
import io
from collections import namedtuple
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from microarray.core.arrays import Column, Floats, Sheet
from microarray.core.motif import Motif
from microarray.core.phrases import counted
from microarray.core.result import Result
from microarray.core.sheets import Columns, headings_of

# These hold names, which stay text even when they are all digits.
_NAMES = {"id", "note", "gene", "genes", "gene_set", "description", "symbol", "sample", "title", "group", "seed"}
_NAMES |= {"motif", "sequence", "match", "name", "resembles", "factor", "class", "family"}


def read_texts(content: bytes) -> Columns:
    """The columns of a TSV file that we wrote, as text."""
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    lines = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter="\t")
    return Columns.of(*_by_column([line for line in lines if line]))


def _by_column(lines: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    columns = list(zip(*lines, strict=True))
    return [column[0] for column in columns], [list(column[1:]) for column in columns]


def typed(texts: Sheet) -> Columns:
    """The same columns, with numbers as arrays."""
    columns = (cells if heading in _NAMES else _numbers_if_possible(cells) for heading, cells in texts.items())
    return Columns.of(headings_of(texts), columns)


def _numbers_if_possible(cells: Column) -> Column:
    with suppress(ValueError, OverflowError):
        return np.array(list(map(int, cells)), np.intp)
    with suppress(ValueError):
        return numbers(cells)
    return cells


def numbers(cells: Column) -> Floats:
    """A column of texts as numbers, with NaN for an empty cell."""
    return np.array([float(cell or "nan") for cell in cells])


def matrix(texts: Sheet, first: int = 0) -> Floats:
    """The columns from `first` on, as numbers."""
    return np.column_stack([numbers(cells) for cells in list(texts.values())[first:]])


class StoredRows(Sequence[Any], Result):
    """Sites or other results that only their tables hold. It reads as a list of the main table's rows."""

    def __init__(self, sheets: Mapping[str, Sheet], notes: Sequence[str] = ()) -> None:
        self.own_sheets, self.notes = sheets, tuple(notes)
        self.sheet = next(iter(sheets.values()), {})

    def _sheets(self) -> Mapping[str, Sheet]:
        return self.own_sheets

    @cached_property
    def _rows(self) -> list[Any]:
        row = namedtuple("Row", list(self.sheet), rename=True)  # type: ignore[misc]
        return list(map(row._make, zip(*self.sheet.values(), strict=True)))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'row')} of {next(iter(self.sheets), 'no table')}>"


class StoredMatches(StoredRows):
    """`matches.tsv` in place of a `Comparison`, whose library of PWMs the tables do not hold."""

    def __init__(self, sheet: Sheet, names: Mapping[str, str], notes: Sequence[str] = ()) -> None:
        super().__init__({"matches.tsv": sheet}, notes)
        self._names = names

    def of(self, motif: Motif) -> list[Any]:
        """The matches of one motif, best first."""
        return [
            SimpleNamespace(**row._asdict(), label=row.name or row.match) for row in self if row.motif == motif.name
        ]

    def name_of(self, motif: Motif) -> str:
        """The known motifs that it resembles, as `motifs.tsv` names them."""
        return self._names.get(motif.name, "")
