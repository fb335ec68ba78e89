"""Writing tab-separated tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TextIO

import numpy as np
import orjson

from microarray.core.arrays import Column, Floats, Sheet
from microarray.core.sheets import headings_of
from microarray.io.table.spelling import quoted

DIGITS = 6
_CELLS_IN_A_BLOCK = 2**16

Style = Callable[[Floats], list[str]]
"""How some rows of numbers are written: a text for each row."""


def number_rows(
    values: Floats, digits: int = DIGITS, missing: str = "", infinity: str = "inf", point_zero: bool = False
) -> list[str]:
    """A text for each row, with tabs between its numbers. `point_zero` writes 3 as 3.0.

    A number keeps so many `digits` and, below 1e13, two decimals; with 0 digits, the fewest that read back.

    >>> number_rows(np.array([[1 / 3, np.nan, 123456.789]]), missing="NA")[0].split()
    ['0.333333', 'NA', '123456.79']
    """
    # orjson writes the digits of `repr`, ten times as fast. Python spells the cells that it would write otherwise:
    # missing values, numbers with an exponent, and those too near a tie for NumPy to round exactly.
    sizes, shown = np.abs(values), values
    is_plain = (sizes >= 1e-4) & (sizes < 1e13) | (sizes == 0)
    if digits:
        with np.errstate(all="ignore"):
            scales = 10 ** np.clip(digits - 1 - np.floor(np.log10(sizes)), 2, digits + 4)
            scaled = values * scales
            is_plain &= 0.5 - np.abs(scaled - np.rint(scaled)) > 1e-15 * np.abs(scaled)
            shown = np.rint(scaled) / scales + 0.0
    shown = np.ascontiguousarray(np.where(is_plain, shown, np.nan))
    text = orjson.dumps(shown, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    if not is_plain.all():
        text = text.replace("null", "%s") % _spelled(values[~is_plain], digits, missing, infinity)
    if not point_zero:
        text = text.replace(".0,", ",").replace(".0]", "]")
    return text[2:-2].replace(",", "\t").split("]\t[") if len(values) else []


def _spelled(values: Floats, digits: int, missing: str, infinity: str) -> tuple[str, ...]:
    texts, sizes = np.full(len(values), missing, object), np.abs(values)
    texts[values == np.inf], texts[values == -np.inf] = infinity, f"-{infinity}"
    is_finite, keeps_decimals = sizes < np.inf, (sizes >= 10.0 ** (digits - 2)) & (sizes < 1e13) & bool(digits)
    texts[is_finite] = list(map(f"%.{digits}g".__mod__ if digits else repr, values[is_finite].tolist()))
    texts[keeps_decimals] = [f"{value:.2f}".rstrip("0").removesuffix(".") for value in values[keeps_decimals]]
    return tuple(texts.tolist())


def write_sheet(sheet: Sheet, out: TextIO) -> None:
    """Write columns under their headings."""
    columns: list[Column] = []
    for are_floats, run in groupby(sheet.values(), _is_float_array):  # a matrix is quicker than its columns
        alike = list(run)
        columns += [np.array(alike).T] if are_floats else alike
    write_columns(headings_of(sheet), columns, out)


def write_columns(headings: Sequence[str], columns: Sequence[Column], out: TextIO) -> None:
    """Headings may repeat, and a matrix stands for all of its columns. NaN and None are empty cells."""
    write_line(headings, out)
    write_rows(columns, out)


def write_line(texts: Sequence[str], out: TextIO) -> None:
    """Write one line of texts."""
    out.write("\t".join(_cells(texts, number_rows)) + "\n")


def write_rows(columns: Sequence[Column], out: TextIO, style: Style = number_rows) -> None:
    """Write the lines under the headings."""
    width = sum(column.shape[1] if isinstance(column, np.ndarray) and column.ndim == 2 else 1 for column in columns)
    for rows in blocks_of(max(map(len, columns), default=0), width):
        block = [_cells(column[rows], style) for column in columns]
        out.write("\n".join(map("\t".join, zip(*block, strict=True))) + "\n")


def blocks_of(rows: int, width: int) -> Iterator[slice]:
    """As many rows at a time as keeps their text small."""
    step = _CELLS_IN_A_BLOCK // max(width, 1) + 16
    return (slice(start, start + step) for start in range(0, rows, step))


def _is_float_array(column: Column) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind == "f"


def _cells(column: Column, style: Style) -> Iterable[str]:
    """A column of one type is formatted in one call."""
    if _is_float_array(column):
        return style(np.asarray(column, np.float64).reshape(len(column), -1))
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
