"""Gene sets from rows that pair genes with terms: two columns, a BioMart export or GAF."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

from microarray.io.annotation.cells import GENE_HEADING

TERM = re.compile(r"\b(?:(?:GO|HP|MP|PO|DOID|KEGG):|R-[A-Z]{3}-|IPR|PF|WP|path:[a-z]+|ko|map)\d{3,}\b")
GAF_COLUMNS = 15  # in version 1.0; later ones have two more

_TERM_HEADING = re.compile(r"term|pathway|set|gs_name|module|cluster|regulon", re.IGNORECASE)
_NEGATED = re.compile(r"NOT(?:[|_ ][a-z]|$)")  # the qualifier of an annotation that is known to be false
_BETWEEN_GENES = re.compile(r"[\s,;|/]+|\b[a-z]{3}:")  # KEGG puts the organism first, as in hsa:7157
_NO_VALUE = ("", "-", "NA", "---")
_MIN_GROUP = 1.5  # a gene's other name stands for one gene, and a term for two or more; this is halfway

GenesAmong = Callable[[Iterable[str]], set[str]]
Membership = tuple[str, str, Sequence[str]]  # a term, its description, and some of its genes


def gaf_memberships(rows: Sequence[list[str]], genes_among: GenesAmong) -> Iterator[Membership]:
    """A gene goes by the first of its symbol, id and synonyms that is known, or else by its symbol."""
    names = {row[1]: [row[2], row[1], *"".join(row[10:11]).split("|")] for row in rows if row[4:]}
    own = genes_among(name for some in names.values() for name in some[:2])
    synonyms = genes_among(name for some in names.values() for name in some[2:]) - own  # not another gene's symbol
    genes = {
        key: [next(chain(filter(own.__contains__, some[:2]), filter(synonyms.__contains__, some[2:]), some))]
        for key, some in names.items()
    }
    return ((row[4], "", genes[row[1]]) for row in rows if row[4:] and not _NEGATED.match(row[3]))


class _Column:
    def __init__(self, number: int, cells: Sequence[str]) -> None:
        self.number, self.cells, self.heading = number, cells, cells[0]
        self.values = set(cells[1:]).difference(_NO_VALUE)
        self.has_accessions = 2 * sum(map(bool, map(TERM.search, self.values))) > len(self.values)
        self.is_headed_as_genes = bool(GENE_HEADING.fullmatch(self.heading))
        self.is_headed_as_terms = bool(_TERM_HEADING.search(self.heading))

    def repeats(self, factor: float = 1) -> bool:
        """Whether its values fill more than `factor` rows each, on average."""
        return sum(map(self.values.__contains__, self.cells[1:])) > factor * len(self.values)

    def groups(self, members: Sequence[Sequence[str]]) -> bool:
        """Whether each value stands for several genes, as a term does and another name of the gene does not."""
        pairs = {(cell, gene) for cell, genes in zip(self.cells, members, strict=True) for gene in genes}
        sizes = Counter(cell for cell, _ in pairs if cell in self.values)
        return bool(sizes) and sizes.total() >= _MIN_GROUP * len(sizes)

    def describes(self, terms: "_Column") -> bool:
        """Whether it puts the terms in words: it changes with the term, and only with the term."""
        is_varied = self is not terms and 2 * len(self.values) > len(terms.values)
        return is_varied and len({*zip(terms.cells, self.cells, strict=True)}) == len({*terms.cells})


def table_memberships(
    cells: Sequence[Sequence[str]], genes_among: GenesAmong
) -> tuple[Iterator[Membership], str] | None:
    """What some columns say, and a note on which were used; None unless one has genes and another groups them."""
    columns = [_Column(number, column) for number, column in enumerate(cells, 1)]
    if not _may_be_table(columns):
        return None
    listed = cache(lambda cell: [gene for gene in _BETWEEN_GENES.split(cell) if gene not in _NO_VALUE])

    def evidence_of_genes(column: _Column) -> tuple[int, ...]:
        known = len(genes_among(chain.from_iterable(map(listed, column.values))))
        is_symbol = "symbol" in column.heading.lower()
        return not column.has_accessions, known, column.is_headed_as_genes, is_symbol, len(column.values), column.number

    genes = max(columns, key=evidence_of_genes)
    members, others = list(map(listed, genes.cells)), [column for column in columns if column is not genes]
    accessions = [column for column in others if column.has_accessions]
    varied = [column for column in others if len(column.values) > 1 or len(others) == 1]
    if not genes.values or genes.has_accessions:
        return None
    if not (grouping := accessions or [column for column in varied if column.groups(members)]):
        return None
    terms = max(grouping, key=lambda column: (column.is_headed_as_terms, len(column.values)))
    described = [column.cells for column in others if column.describes(terms) and not column.has_accessions]
    words = min(described, key=lambda texts: texts[-1].startswith("http"), default=[""] * len(members))
    qualifiers = [column.cells for column in others if any(map(_NEGATED.match, column.values))]
    is_data = TERM.search(terms.heading) or terms.heading in terms.values or genes_among(members[0])
    has_header = genes.is_headed_as_genes or not is_data
    mark = "\n" if genes.repeats() else ";"  # only a gene that has a single row needs a list of terms
    named = cache(TERM.findall if accessions else lambda cell: [*map(str.strip, cell.split(mark))])
    memberships = (
        (name, words[row] if column is terms and len(named(column.cells[row])) == 1 else "", members[row])
        for row in range(has_header, len(members))
        if not (qualifiers and any(_NEGATED.match(texts[row]) for texts in qualifiers))
        for column in accessions or [terms]
        for name in named(column.cells[row])
        if name not in _NO_VALUE
    )
    genes_at, terms_at = (repr(column.heading) if has_header else column.number for column in (genes, terms))
    return memberships, f"the gene sets have their genes in column {genes_at} and their names in column {terms_at}"


def _may_be_table(columns: Sequence[_Column]) -> bool:
    """GMT and GMX are wider than three columns, name each set once, and hold only genes from the third column on."""
    is_repeating = columns[0].repeats(_MIN_GROUP)
    is_headed = any(column.is_headed_as_genes for column in columns) and any(
        column.is_headed_as_terms and not column.is_headed_as_genes for column in columns
    )
    return len(columns) <= 3 or is_repeating or is_headed or any(column.has_accessions for column in columns[2:])
