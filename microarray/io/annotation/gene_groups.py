"""Reading the genes to test: one list, or several groups."""

import re
from unicodedata import normalize

from microarray.io.annotation.cells import rows_of, without_titles
from microarray.io.annotation.gene_list import read_gene_list
from microarray.io.annotation.gene_sets import read_gene_sets
from microarray.io.source import RememberedSource, SourceLike, as_source

_GROUP_HEADING = re.compile(r"cluster|group|module|label|list|set|direction", re.IGNORECASE)
_CLUSTERS_TSV = ["id", "cluster", "fit", "note"]


def read_gene_groups(source: SourceLike) -> list[str] | dict[str, tuple[str, ...]] | dict[str, int]:
    """A plain list; the groups of GMT, GMX or a table; or each gene's cluster in a `clusters.tsv`, -1 for none.

    A table has groups if a heading says so, or if it has two columns and the second repeats a few words or integers.
    """
    source = RememberedSource(as_source(source))
    if re.search(r"\.gm[tx](\.\w+)?$", source.name, re.IGNORECASE):
        return read_gene_sets(source)
    rows = list(without_titles(rows_of(source.read_text())).values())
    if len(rows) < 2:
        return read_gene_list(source)
    if rows[0][:4] == _CLUSTERS_TSV and all(len(row) > 1 and row[1].isdecimal() for row in rows[1:]):
        return {gene: int(cluster) or -1 for gene, cluster, *_ in rows[1:]}

    body = rows[all(row[-1] != rows[0][-1] for row in rows[1:]) :]  # a label that only the first row has is a heading
    labels = {row[-1] for row in body}
    if headed := [column for column, cell in enumerate(rows[0]) if _GROUP_HEADING.fullmatch(cell)]:
        genes = [column for column, cell in enumerate(rows[0]) if column != headed[0] and cell] or [0]
        pairs = [(row[genes[0]], row[headed[0]]) for row in rows[1:] if len(row) > max(genes[0], headed[0])]
    elif {len(row) for row in rows} == {2} and 2 * len(labels) <= len(body) and "." not in "".join(labels):
        pairs = [(gene, group) for gene, group in body]
    else:
        pairs = []
    groups: dict[str, dict[str, None]] = {}
    spellings: dict[str, str] = {}  # "Up" and "up" are one group
    for gene, group in pairs:
        if gene and group and gene != group:
            groups.setdefault(spellings.setdefault(normalize("NFKC", group).casefold(), group), {})[gene] = None
    return {group: tuple(genes) for group, genes in groups.items()} or read_gene_list(source)
