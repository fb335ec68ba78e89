"""Splitting a file of gene names into cells."""

import csv
import re
from contextlib import suppress
from itertools import dropwhile, islice

GENE_HEADING = re.compile(r"(\w+[ _.])?(genes?|symbol|orf|locus)([ _.]?(stable )?(id|name|symbol))?", re.IGNORECASE)

_COMMENT = ("#", "!", "```")
_SAMPLED_LINES = 100  # enough to outvote a title

Rows = dict[int, list[str]]  # the cells of each line, by its number


def rows_of(text: str) -> Rows:
    """Without comments and empty rows. Tabs, commas, semicolons or else spaces separate the cells.

    >>> rows_of('# sets\\na;"b; c"\\n;\\nd;e,f\\n')
    {2: ['a', 'b; c'], 4: ['d', 'e,f']}
    """
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line and not line.startswith(_COMMENT)}
    separator = _separator([line.strip() for line in islice(lines.values(), _SAMPLED_LINES)])
    rows = {}
    for number, line in lines.items():
        cells = line.split(separator)
        if '"' in line:
            if separator != "\t":
                with suppress(csv.Error):
                    cells = next(csv.reader([line.strip()], delimiter=separator or " ", skipinitialspace=True))
            cells = [cell.strip().strip('"') for cell in cells]
        elif " " in line or not line.isascii():
            cells = list(map(str.strip, cells))
        if any(cells) and not cells[0].startswith(_COMMENT):
            rows[number] = cells
    return rows


def without_titles(rows: Rows) -> Rows:
    """From the first row that has several cells, if any has."""
    return dict(dropwhile(lambda line: not any(line[1][1:]), rows.items())) or rows


def _separator(lines: list[str]) -> str | None:
    """A tab, or the mark that is the first in most lines; None for spaces."""
    if any("\t" in line for line in lines):
        return "\t"
    commas = sum("," in line.partition(";")[0] for line in lines)
    semicolons = sum(";" in line.partition(",")[0] for line in lines)
    return None if 2 * (commas + semicolons) < len(lines) else "," if commas >= semicolons else ";"
