"""Reading gene sets: one on each line (GMT), one in each column (GMX), or pairs of a gene and a term."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest

from microarray.core.errors import InputError
from microarray.io.annotation.cells import Rows, rows_of, without_titles
from microarray.io.annotation.gene_terms import (
    GAF_COLUMNS,
    TERM,
    GenesAmong,
    Membership,
    gaf_memberships,
    table_memberships,
)
from microarray.io.source import SourceLike, as_source

_WEIGHT = re.compile(r",[-+]?[\d.]+(?:[eE][-+]?\d+)?$")  # Enrichr writes GENE,1.0
_NO_ANCESTORS = "each gene is in the GO terms that the file gives it; their ancestor terms are not added"


class GeneSets(dict[str, tuple[str, ...]]):
    """The genes of each set, by its name. `descriptions` has the same keys."""

    def __init__(self) -> None:
        super().__init__()
        self.descriptions: dict[str, str] = {}
        self.notes: tuple[str, ...] = ()
        self._as_read: tuple[Rows, str, dict[str, tuple[str, ...]]] | None = None

    def fitted(self, genes_among: GenesAmong) -> "GeneSets":
        """The sets as the file gives them once it is known which names are genes. Edited sets stay as they are."""
        if self._as_read and self == self._as_read[2]:
            with suppress(InputError):
                sets = _sets(*self._as_read[:2], genes_among)
                sets.descriptions |= {name: self.descriptions[name] for name in sets if sets[name] == self.get(name)}
                return sets
        return self


def read_gene_sets(source: SourceLike) -> GeneSets:
    """Read GMT, GMX, GAF, or a table with a column of genes and one of terms. A gene counts once in a set.

    Where several fields could hold the genes, the tests of enrichment use the one that matches the genes being tested.
    """
    source = as_source(source)
    rows = without_titles(rows_of(source.read_text()))
    sets = _sets(rows, source.name, lambda _: set())
    sets._as_read = rows, source.name, dict(sets)
    return sets


def _sets(rows: Rows, file: str, genes_among: GenesAmong) -> GeneSets:
    body, numbers = list(rows.values()), list(rows)
    width = max(map(len, body), default=0)
    if width >= GAF_COLUMNS and "".join(body[0][4:5]).startswith("GO:") and not TERM.match(body[0][3]):
        return _from_memberships(gaf_memberships(body, genes_among), _NO_ANCESTORS)
    # Only GMT, and genes that are followed by their terms, have lines of any length.
    if len(body) > 1 and width > 1 and (_is_rectangular(body, width) or TERM.fullmatch(body[-1][-1])):
        columns = list(zip_longest(*body, fillvalue=""))
        if table := table_memberships(columns, genes_among):
            return _from_memberships(*table)
        if _has_sets_in_columns(columns, file, genes_among):
            blank = [""] * (numbers[1] > numbers[0] + 1)  # a row of empty descriptions
            lines = [(numbers[0], [name, *blank, *rest]) for name, *rest in columns if name or any(rest)]
            return _from_lines(lines, file, genes_among)
    return _from_lines(list(rows.items()), file, genes_among)


def _is_rectangular(body: Sequence[list[str]], width: int) -> bool:
    """Allowing for a header without its first cell, and for empty cells that were cut off the ends of lines."""
    lengths = list(map(len, body))
    if width > lengths[0] + 1:
        return False
    return len(lengths) > width or lengths[1:] == sorted(lengths[1:], reverse=True)


def _has_sets_in_columns(columns: Sequence[Sequence[str]], file: str, genes_among: GenesAmong) -> bool:
    """In GMX the first column goes on with genes, and in GMT the first row. Failing that, the name or shape tells."""
    if not all(columns[0]):  # in GMT, that line would have no name
        return all(column[0] or not any(column) for column in columns)
    down, across = set(columns[0][2:]), {column[0] for column in columns[2:]} - {""}
    in_column, in_row = (len(genes_among(cells)) / max(len(cells), 1) for cells in (down, across))
    if any(not column[0] and any(column) for column in columns[1:]) or len(columns[0]) < 3:
        return False
    is_named_gmx = bool(re.search(r"\.gmx(\.\w+)?$", file.lower()))
    genes = [[*filter(None, column[2:])] for column in columns]
    if any(len(set(some)) < 0.9 * len(some) for some in genes):  # a set lists a gene once, or twice by oversight
        return is_named_gmx
    if max(in_column, in_row) > 2 * min(in_column, in_row):
        return in_column > in_row
    return is_named_gmx or (".gmt" not in file.lower() and len(columns[0]) > len(columns))


def _from_lines(lines: Sequence[tuple[int, list[str]]], file: str, genes_among: GenesAmong) -> GeneSets:
    """Each line has a name, perhaps a description, and genes. Lines of the same name and description add up."""
    first_gene = 2 if _has_descriptions([row for _, row in lines], genes_among) else 1
    sets = GeneSets()
    for number, row in lines:
        name, description, genes = row[0], "".join(row[1:first_gene]), row[first_gene:]
        if len(row) < 2 or not name:
            cause = "expected GMT (a name, a description and genes on each line), GMX, GAF, or genes and their terms"
            raise InputError(f"{cause}, not {' '.join(row)[:40]!r}", file, number)
        if sets.descriptions.setdefault(name, description) != description:
            raise InputError(f"an earlier set is also named {name!r}; each needs a name of its own", file, number)
        if "," in "".join(genes):
            genes = [_WEIGHT.sub("", gene) for gene in genes]
        sets[name] = tuple(filter(None, dict.fromkeys([*sets[name], *genes] if name in sets else genes)))
    if not any(sets.values()):
        raise InputError("no set has a gene; in GMT, genes follow the set's name and description", file)
    if first_gene == 1:
        sets.notes = ("the gene sets have genes in place of descriptions, and these count as members",)
    return sets


def _has_descriptions(rows: Sequence[list[str]], genes_among: GenesAmong) -> bool:
    """False if the second cells are genes more than half as often as the third ones, which surely are."""
    seconds, thirds = ([_WEIGHT.sub("", row[i]) for row in rows if row[i:] and row[i] != row[0]] for i in (1, 2))
    if not genes_among(seconds):
        return True
    known = genes_among(seconds + thirds).union(*(row[3:] for row in rows)) - {""}
    return 2 * len(known.intersection(seconds)) <= len(known.intersection(thirds))


def _from_memberships(memberships: Iterable[Membership], note: str) -> GeneSets:
    sets, members = GeneSets(), dict[str, list[str]]()
    for term, description, genes in memberships:
        if genes:
            sets.descriptions.setdefault(term, description)
            members.setdefault(term, []).extend(genes)
    sets.update({term: tuple(dict.fromkeys(genes)) for term, genes in members.items()})
    sets.notes = (note,)
    return sets
