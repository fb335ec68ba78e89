"""Splitting a file of gene names into cells."""

import csv
from contextlib import suppress

_SAMPLED_LINES = 100


def rows_of(text: str) -> dict[int, list[str]]:
    """The cells of each line, by its number, without comments and empty rows. Tabs, commas or semicolons part them.

    >>> rows_of('# sets\\na;"b; c"\\n;\\nd;e,f\\n')
    {2: ['a', 'b; c'], 4: ['d', 'e,f']}
    """
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line and line[0] not in "#!"}
    separator = _separator([line.strip() for line in list(lines.values())[:_SAMPLED_LINES]])
    rows = {}
    for number, line in lines.items():
        cells = line.split(separator)
        if '"' in line:
            with suppress(csv.Error):
                cells = cells if separator == "\t" else next(csv.reader([line], delimiter=separator or " "))
            cells = [cell.strip().strip('"') for cell in cells]
        elif " " in line or not line.isascii():
            cells = list(map(str.strip, cells))
        if any(cells) and not cells[0].startswith(("#", "!")):
            rows[number] = cells
    return rows


def _separator(lines: list[str]) -> str | None:
    """A tab, or the mark that is the first in most lines; None for spaces."""
    if any("\t" in line for line in lines):
        return "\t"
    commas = sum("," in line.partition(";")[0] for line in lines)
    semicolons = sum(";" in line.partition(",")[0] for line in lines)
    return None if 2 * (commas + semicolons) < len(lines) else "," if commas >= semicolons else ";"
