"""Reading a plain list of genes."""

import re

from microarray.core.errors import InputError
from microarray.io.source import SourceLike, as_source

_CELL = re.compile(r'"[^"]*"|[^\s,;]+')


def read_gene_list(source: SourceLike) -> list[str]:
    """Each name once: from the first column of a table, or else all that lines, commas or spaces separate.

    A column that only numbers the rows, as R and pandas write it, is passed over. A heading counts as a name.
    """
    source = as_source(source)
    lines = [line for line in source.read_text().split("\n") if not line.startswith("#")]
    if any(line.startswith(">") for line in lines):
        raise InputError("expected a list of gene names, but this looks like FASTA", source.name)
    has_tabs = any("\t" in line.strip() for line in lines)
    split = (line.split("\t") if has_tabs else _CELL.findall(line) for line in lines)
    rows = [row for row in ([cell.strip().strip('"') for cell in cells] for cells in split) if any(row)]
    if len(rows) > 1 and (has_tabs or (len({len(row) for row in rows[1:]}) == 1 and len(rows[1]) > 1)):
        firsts = [row[0] for row in rows[1:]]
        is_numbered = any(firsts == list(map(str, range(start, start + len(firsts)))) for start in range(3))
        rows = [row[1:2] if is_numbered else row[:1] for row in rows]
    if not (names := [name for row in rows for name in row if name]):
        raise InputError("the file names no gene", source.name)
    return list(dict.fromkeys(names))
