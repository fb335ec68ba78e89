"""A result's tables as one Excel workbook, in which names stay text."""

import io
import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from microarray.core.arrays import Sheet
from microarray.core.sheets import headings_of, row_count

# Excel's own limits.
MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH, MAX_TITLE_LENGTH = 1_048_576, 16_384, 32_767, 31


def workbook(sheets: Mapping[str, Sheet]) -> tuple[bytes, list[str]]:
    """A worksheet for each table, and notes on whatever Excel cannot hold."""
    import xlsxwriter

    content, notes = io.BytesIO(), []
    with xlsxwriter.Workbook(content, {"constant_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # so that the same tables give the same bytes
        as_text, as_heading = book.add_format({"num_format": "@"}), book.add_format({"num_format": "@", "bold": True})
        for name, sheet in sheets.items():
            if row_count(sheet) >= MAX_ROWS or len(sheet) > MAX_COLUMNS:
                notes.append(f"{name} has more rows or columns than Excel takes, and is not in the workbook")
                continue
            page = book.add_worksheet(name.removesuffix(".tsv")[:MAX_TITLE_LENGTH])
            page.freeze_panes(1, 1)
            page.set_column(0, max(len(sheet) - 1, 0), 14)
            columns = [column.tolist() if isinstance(column, np.ndarray) else column for column in sheet.values()]
            for row, cells in enumerate([headings_of(sheet), *zip(*columns, strict=True)]):
                for column, cell in enumerate(cells):
                    _write_cell(page, row, column, cell, as_text if row else as_heading)
                    if isinstance(cell, str) and len(cell) > MAX_CELL_LENGTH:
                        notes.append(f"the workbook cuts cells of {name} at Excel's {MAX_CELL_LENGTH:,} characters")
    return content.getvalue(), list(dict.fromkeys(notes))


def _write_cell(page: Any, row: int, column: int, cell: Any, text_format: Any) -> None:
    if cell is None or cell == "" or cell != cell:
        return
    if isinstance(cell, int | float | np.number) and math.isfinite(cell):
        page.write_number(row, column, cell)
    elif (text := str(cell)).startswith("<r>"):  # XlsxWriter would take this, in one piece, for markup
        page.write_rich_string(row, column, text[0], text[1], text[2:], text_format)
    else:
        page.write_string(row, column, text, text_format)
