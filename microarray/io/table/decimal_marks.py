"""Taking the values out of a grid: every cell a number or a missing value, under one decimal mark."""

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.errors import InputError
from microarray.io.table.grid import COMMA, COMMA_OR_GROUP, POINT, POINT_OR_GROUP, TEXT, UNMARKED, Grid
from microarray.io.table.layout import Layout
from microarray.io.table.spelling import advice_on

_GROUPED = {"point": COMMA_OR_GROUP, "comma": POINT_OR_GROUP}


def take_values(layout: Layout, decimal: str) -> Floats:
    """The values, after which the grid's text is gone. `decimal` is auto, point or comma."""
    counts = layout.grid.tally(layout.rows)[layout.value_columns].sum(axis=0).tolist()  # by kind
    if bad := counts[TEXT]:
        others = f" (and nor are {bad - 1:,} more cells)" if bad > 1 else ""
        raise _fault(layout, TEXT, f"is not a number{others}")
    if decimal == "auto":
        decimal = _guess_decimal(layout, counts)
    foreign = COMMA if decimal == "point" else POINT
    if counts[foreign]:
        raise _fault(layout, foreign, f"is not a number in a table with decimal {decimal}s")
    decimal = decimal if counts[_GROUPED[decimal]] else "auto"
    return numbers_of(layout.grid, layout.rows, layout.value_columns, decimal, last_use=True)


def numbers_of(grid: Grid, rows: Indices, columns: list[int], decimal: str, *, last_use: bool = False) -> Floats:
    """Some cells as numbers, where the mark that is not the decimal one groups thousands."""
    values = grid.numbers(rows, columns, last_use=last_use)
    if decimal != "auto":
        thousands = grid.kinds[rows].take(columns, axis=1) == _GROUPED[decimal]
        values[thousands] = np.round(values[thousands] * 1000)
    return values


def _guess_decimal(layout: Layout, counts: list[int]) -> str:
    """The mark that the cells prove. Whether another one groups thousands is never guessed."""
    points, commas = counts[POINT], counts[COMMA]
    doubtful = [POINT_OR_GROUP if commas > points else COMMA_OR_GROUP]
    is_unproven = not points and not commas and counts[POINT_OR_GROUP] and not layout.grid.lines.has_typed_numbers
    if is_unproven and _has_bare_hundreds(layout):  # as in 980, 1.120, 2.450
        doubtful.append(POINT_OR_GROUP)
    for kind in doubtful:
        if counts[kind]:
            cause = "could hold a decimal mark or a thousands separator; say which mark is the decimal one"
            raise _fault(layout, kind, f"{cause} with --decimal point or --decimal comma")
    return "comma" if commas > points else "point"


def _has_bare_hundreds(layout: Layout) -> bool:
    bare = _cells_of(layout, UNMARKED)
    rows = bare.any(axis=1)
    numbers = layout.grid.numbers(layout.rows[rows], layout.value_columns)[bare[rows]]
    return bool(((numbers >= 100) & (numbers < np.inf)).any())


def _cells_of(layout: Layout, kind: int) -> Flags:
    cells: Flags = layout.grid.kinds[layout.rows].take(layout.value_columns, axis=1) == kind
    return cells


def _fault(layout: Layout, kind: int, cause: str) -> InputError:
    """An error that names the first cell of a kind."""
    row, column = divmod(int(_cells_of(layout, kind).argmax()), len(layout.value_columns))
    row, column = int(layout.rows[row]), layout.value_columns[column]
    cell = layout.grid.row(row)[column]
    cause += f"; {advice_on(cell) or 'correct it, or write NA for a missing value'}" if kind == TEXT else ""
    return layout.grid.error(f"{cell[:40]!r} {cause}", row, layout.headings[column])
