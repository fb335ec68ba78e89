"""Spreadsheet workbooks (.xlsx, .xls, .ods), whose sheets are read as if saved with tabs."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from microarray.core.errors import InputError
from microarray.core.phrases import listed
from microarray.io.lines import Lines, lines_from, lines_of
from microarray.io.source import Source
from microarray.io.table.grid import UNMARKED, guess_grid
from microarray.io.table.other_files import refuse_other_formats
from microarray.io.table.spelling import quoted

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A formula's cell without a value. One whose value is an empty text has the type "str".
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*"str")[^>]*><f[^>]*(?:/>|>([^<]*)</f>)(?:<v ?/>|<v></v>)?</c>')


def read_lines(source: Source, sheet: str | None) -> Lines:
    """The lines of a workbook's sheet, or of a text file."""
    blocks = source.blocks()
    return lines_in(next(blocks, b""), blocks, source, sheet)


def lines_in(first: bytes, blocks: Iterator[bytes], source: Source, sheet: str | None) -> Lines:
    """The same, once the first of the source's blocks has been read."""
    if first.startswith(_SIGNATURES):
        return _sheet_lines(first, source.name, sheet)
    refuse_other_formats(first, source.name)
    return lines_of(source.as_utf8(chain([first], blocks)), source.name)


def _sheet_lines(content: bytes, file: str, sheet: str | None) -> Lines:
    """The sheet of that name or number, else the only visible one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        visible = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        names = visible if sheet is None else [_named(sheet, workbook.sheet_names, file)]
        opened = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        contents = {each.name: each.to_python(skip_empty_area=False) for each in opened}
    except CalamineError as error:
        raise InputError(
            f"this is neither a workbook that can be read nor an archive of one file ({error})", file
        ) from None
    for name, rows in contents.items():
        _show_uncomputed_formulas(content, workbook.sheet_names.index(name) + 1, rows)
    texts = {name: ["\t".join(map(_cell, row)) for row in rows] for name, rows in contents.items()}
    sheets = {
        name: lines_from(rows, f"{file}, sheet {name}") for name, rows in texts.items() if any(map(str.strip, rows))
    }
    if not sheets:
        raise InputError("the workbook is empty" if sheet is None else f"the sheet {sheet} is empty", file)
    name = _only_table(sheets, file) if len(sheets) > 1 else next(iter(sheets))
    has_fractions = any(isinstance(cell, float) and cell % 1 for row in contents[name] for cell in row)
    return replace(sheets[name], has_typed_numbers=has_fractions)


def _show_uncomputed_formulas(content: bytes, number: int, rows: list[list[Any]]) -> None:
    """Scripts write formulas without their values. These would read as empty cells, and so pass for missing values."""
    import zipfile

    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        path = f"xl/worksheets/sheet{number}.xml"
        xml = archive.read(path) if path in archive.namelist() else b""
    for letters, line, formula in _UNCOMPUTED.findall(xml) if b"</f>" in xml else ():
        column = sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))
        for row in rows[int(line) - 1 : int(line)]:
            row += [""] * (column - len(row))
            if row[column - 1] == "":
                row[column - 1] = "=" + (formula.decode() or "...")


def _named(sheet: str, names: list[str], file: str) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name.lower(): name for name in names}
    if sheet.lower() not in choices:
        raise InputError(f"there is no sheet {sheet!r}; the sheets are {listed(names, 20)}", file)
    return choices[sheet.lower()]


def _only_table(sheets: dict[str, Lines], file: str) -> str:
    """A sheet of notes may hold a few numbers too."""
    numbers = {name: int((guess_grid(lines, "\t").kinds >= UNMARKED).sum()) for name, lines in sheets.items()}
    tables = [name for name in sheets if 10 * numbers[name] > max(numbers.values())] or list(sheets)[:1]
    if len(tables) > 1:
        raise InputError(f"several sheets hold tables ({listed(tables, 20)}); choose one with --sheet", file)
    return tables[0]


def _cell(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else quoted(str(value))
