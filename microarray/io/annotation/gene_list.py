"""Reading a plain list of genes."""

import csv
import re

from microarray.core.errors import InputError
from microarray.io.source import SourceLike, as_source


def read_gene_list(source: SourceLike) -> list[str]:
    """Each name once: from the first column of a table, or else all that lines, commas or spaces separate.

    A heading counts as a name, which then matches nothing.
    """
    source = as_source(source)
    lines = [line for line in source.read_text().split("\n") if line.strip('\t,; "') and not line.startswith("#")]
    if any(line.startswith(">") for line in lines):
        raise InputError("expected a list of gene names, but this looks like FASTA", source.name)
    cells = _first_column(lines) or re.split(r'[\s,;"]+', " ".join(lines))
    if not (names := [name for cell in cells if (name := cell.strip())]):
        raise InputError("the file names no gene", source.name)
    return list(dict.fromkeys(names))


def _first_column(lines: list[str]) -> list[str]:
    """Nothing, unless the lines are a table. A column that only numbers the rows, as R writes it, is passed over."""
    for separator in "\t,; ":
        rows = [next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator)) for line in lines]
        widths = {len(row) for row in rows[1:]}
        if max(widths, default=0) > 1 and (len(widths) == 1 or separator == "\t"):
            if separator == " " and not all(row[0] and row[1] for row in rows[1:]):
                break  # a list with stray spaces
            firsts = [row[0] for row in rows[1:]]
            is_numbered = any(firsts == list(map(str, range(start, start + len(firsts)))) for start in range(3))
            return [cell for row in rows for cell in row[is_numbered:][:1]]
    return []
