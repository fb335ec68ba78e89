"""Reading a plain list of genes."""

import re
from itertools import zip_longest

from microarray.core.errors import InputError
from microarray.io.annotation.cells import GENE_HEADING, rows_of, without_titles
from microarray.io.source import SourceLike, as_source

_WORD = re.compile(r"[^\s,;]+")
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


def read_gene_list(source: SourceLike) -> list[str]:
    """Each name once: from the genes' column of a table, or else all that lines, commas or spaces separate.

    That column is the first that holds neither row numbers nor scores. A heading such as `gene` is no name.
    """
    source = as_source(source)
    text = source.read_text()
    lines = rows_of(text)
    rows = list(lines.values())
    if any(row[0].startswith(">") for row in rows):
        raise InputError("expected a list of gene names, but this looks like FASTA", source.name)
    widths = set(map(len, rows[1:]))
    has_scores = any(_FRACTION.fullmatch(cell) for row in rows[-1:] for cell in row)
    if max(widths, default=0) > 1 and (len(widths) == 1 or has_scores or re.search(r"\S\t+\S", text)):
        titled = list(without_titles(lines).values())
        names = _gene_column(titled if any(map(GENE_HEADING.fullmatch, titled[0])) else rows)
    else:
        has_heading = bool(rows and GENE_HEADING.fullmatch(" ".join(rows[0])))
        names = [name for row in rows[has_heading:] for cell in row for name in _WORD.findall(cell)]
    if not any(names):
        raise InputError("the file names no gene", source.name)
    return list(dict.fromkeys(filter(None, names)))


def _gene_column(rows: list[list[str]]) -> list[str]:
    """Without its heading. R writes none over the row names, which keep their numbers when rows are left out."""
    has_header = any(map(GENE_HEADING.fullmatch, rows[0]))
    if has_header and len(rows) > 1 and len(rows[1]) == len(rows[0]) + 1:
        rows = [["", *rows[0]], *rows[1:]]
    for heading, *cells in zip_longest(*rows, fillvalue=""):
        is_numbered = any(cells == list(map(str, range(start, start + len(cells)))) for start in range(3))
        are_scores = 2 * sum(map(bool, map(_FRACTION.fullmatch, cells))) > len(cells)
        if not (is_numbered or are_scores or (has_header and not heading and "".join(cells).isdigit())):
            return cells if GENE_HEADING.fullmatch(heading) else [heading, *cells]
    return []
