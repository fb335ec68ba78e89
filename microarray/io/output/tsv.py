"""Writing tab-separated tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TextIO

import numpy as np

from microarray.core.arrays import Column, Floats, Sheet
from microarray.io.output import _writing
from microarray.io.table.spelling import quoted

DIGITS = 6
_CELLS_IN_A_BLOCK = 2**16

Style = Callable[[Floats], list[str]]
"""How some rows of numbers are written: a text for each row."""

_ROUNDED: Style = partial(_writing.rows, digits=DIGITS, gap=b"", infinity=b"inf")


def write_sheet(sheet: Sheet, out: TextIO) -> None:
    """Write columns under their headings."""
    write_columns(list(sheet), list(sheet.values()), out)


def write_columns(headings: Sequence[str], columns: Sequence[Column], out: TextIO) -> None:
    """Headings may repeat, and a matrix stands for all of its columns. NaN and None are empty cells."""
    write_line(headings, out)
    write_rows(columns, out)


def write_line(texts: Sequence[str], out: TextIO) -> None:
    """One line of texts."""
    out.write("\t".join(_cells(texts, _ROUNDED)) + "\n")


def write_rows(columns: Sequence[Column], out: TextIO, style: Style = _ROUNDED) -> None:
    """The lines under the headings."""
    width = sum(column.shape[1] if isinstance(column, np.ndarray) and column.ndim == 2 else 1 for column in columns)
    for rows in blocks_of(max(map(len, columns)), width):
        block = [_cells(column[rows], style) for column in columns]
        out.write("\n".join(map("\t".join, zip(*block, strict=True))) + "\n")


def blocks_of(rows: int, width: int) -> Iterator[slice]:
    """As many rows at a time as keeps their text small."""
    step = _CELLS_IN_A_BLOCK // max(width, 1) + 16
    return (slice(start, start + step) for start in range(0, rows, step))


def _cells(column: Column, style: Style) -> Iterable[str]:
    """A column of one kind is formatted in one call."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return style(column.reshape(len(column), -1).astype(np.float64, copy=False))
    values: Iterable[Any] = column.tolist() if isinstance(column, np.ndarray) else column
    kinds = set(map(type, values))
    if kinds == {str} and not any(map("".join(values).__contains__, '\t\n\r"')):
        return values
    if kinds <= {float, np.float64, type(None)}:
        return _cells(np.array(values, np.float64), style)
    return map(str if kinds == {int} else partial(_cell, style), values)


def _cell(style: Style, value: Any) -> str:
    if isinstance(value, float):
        return style(np.array([[value]]))[0]
    return "" if value is None else quoted(str(value))
