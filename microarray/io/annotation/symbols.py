"""Reading the gene symbol of each id: from a GEO platform, a GSEA .chip, a GFF or two columns."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from microarray.core.errors import InputError
from microarray.core.phrases import listed
from microarray.core.table import SYMBOL_HEADING
from microarray.io.annotation.gff import read_annotation
from microarray.io.lines import Lines, lines_of
from microarray.io.source import SourceLike, as_source
from microarray.io.table.spelling import split
from microarray.io.table.workbook import lines_in

_GFF_LINE = re.compile(r"([^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t")
_OTHER_HEADINGS = ("gene_assignment", "ilmn_gene", "gene", "orf")  # of platforms without a column of symbols
_NO_SYMBOL = ("", "---", "NA", "-", "null")
_MAX_TITLE_LINES = 3


def read_symbols(source: SourceLike) -> dict[str, str]:
    """The symbol of each id that has one. Several symbols of one id stay as written, as in `Hba1 /// Hba2`."""
    source = as_source(source)
    blocks = source.blocks()
    first = next(blocks, b"")
    if b"\0" in first[:1024]:  # a workbook. Text is not left to `lines_in`, which refuses a platform as no table.
        lines = lines_in(first, blocks, source, None)
    else:
        lines = lines_of(source.as_utf8(chain([first], blocks)), source.name)
    symbols: dict[str, str] = {}
    for table in _tables(lines):
        if len(table) and _GFF_LINE.match(table[0]):
            pairs: Iterable[tuple[str, str]] = ((gene.name, gene.symbol) for gene in read_annotation(source)[0])
        else:
            pairs = _pairs(table)
        for name, symbol in pairs:
            if symbol not in _NO_SYMBOL:
                symbols.setdefault(name, symbol)
    if not symbols:
        raise InputError("found no gene symbol; expected a GEO platform, a .chip, a GFF or two columns", lines.file)
    return symbols


def _tables(lines: Lines) -> list[Lines]:
    """The table of each platform in a SOFT file; of any other file, all but its comments."""
    is_metadata = lines.start_with("!") | lines.start_with("^") | lines.start_with("#")
    marks = np.flatnonzero(is_metadata).tolist()
    ends = dict(zip(marks, [*marks[1:], len(lines)], strict=False))
    starts = [row for row in marks if lines[row].lower().startswith("!platform_table_begin")]
    return [lines.take(slice(row + 1, ends[row])) for row in starts] or [lines.take(~is_metadata)]


def _pairs(table: Lines) -> Iterator[tuple[str, str]]:
    """The ids are in the first column, or in the second if the symbols come first."""
    opening = list(table.take(slice(_MAX_TITLE_LINES + 1)))
    separator = next((mark for mark in "\t;," if any(mark in line for line in opening[-2:])), " ")
    rows = [split(line, separator) for line in opening]
    header, column = next(
        ((row, found) for row, cells in enumerate(rows) if (found := _symbol_column(cells)) >= 0), (-1, 1)
    )
    if header < 0 and any(any(cells[2:]) for cells in rows[-1:]):
        raise InputError(f"no column is headed as gene symbols; the first line has {listed(rows[0], 8)}", table.file)
    is_assignment = header >= 0 and rows[header][column].lower() == "gene_assignment"
    for line in table.take(slice(header + 1, None)):
        if len(cells := split(line, separator)) > max(column, 1):
            symbol = cells[column]
            if is_assignment:  # accession // symbol // title // ...
                symbol = symbol.partition(" // ")[2].partition(" // ")[0]
            yield cells[0 if column else 1], symbol


def _symbol_column(headings: list[str]) -> int:
    """The column whose heading speaks most plainly of symbols, or -1."""
    words = [heading.lower() for heading in headings]
    named = [column for column, word in enumerate(words) if SYMBOL_HEADING.fullmatch(word)]
    named.sort(key=lambda column: ("symbol" not in words[column], column == 0))
    others = [words.index(word, 1) for word in _OTHER_HEADINGS if word in words[1:]]
    return [*named, *others, -1][0]
