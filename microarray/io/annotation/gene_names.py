"""The names that a gene carries in the attributes of GFF3 or GTF."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import unquote

# In order of preference, from the files of NCBI, Ensembl, GENCODE, UCSC, FlyBase, WormBase, Araport and StringTie.
GENE_ID_KEYS = ("gene_id", "geneID", "locus_tag")
_ID_KEYS = (*GENE_ID_KEYS, "ID", "Name", "gene_name", "gene")
_SYMBOL_KEYS = ("gene_name", "gene", "gene_symbol", "symbol", "ref_gene_name", "locus", "Name")
_REFERENCE_KEYS = ("Dbxref", "db_xref", "dbxref")
_NAME_KEYS = {
    *_ID_KEYS,
    *_SYMBOL_KEYS,
    *_REFERENCE_KEYS,
    *("Alias", "alias", "gene_synonym", "synonym", "old_locus_tag", "sequence_name", "standard_name"),
    *("ref_gene_id", "hgnc_id", "mgi_id", "havana_gene"),
}
_ID_PREFIX = re.compile(r"(?:gene|transcript|rna|cds)[-:]|(?:Gene|Transcript|CDS):")
_ENTREZ = ("GeneID", "EntrezGene", "NCBI_Gene")

Attributes = Mapping[str, str]


def gene_id(attributes: Attributes) -> str:
    """The name that the gene's promoter gets; empty if it has none.

    >>> gene_id({"ID": "gene:ENSG01", "Name": "ABC1"})
    'ENSG01'
    """
    for key in _ID_KEYS:
        if key in attributes:
            return _word(_without_prefix(attributes[key]) if key == "ID" else attributes[key])
    return ""


def other_names(name: str, lines: Sequence[Attributes]) -> tuple[str, tuple[str, ...]]:
    """The gene's symbol, and all its further names, from the attributes of each of its lines.

    >>> other_names("b0001", [{"Dbxref": "MIM:12,GeneID:944742", "gene": "thrL", "locus_tag": "b0001"}])
    ('thrL', ('MIM:12', '944742'))
    """
    symbols = (line[key] for key in _SYMBOL_KEYS for line in lines if key in line and not line[key].isdigit())
    symbol = _word(next(symbols, ""))
    aliases = {
        alias: None
        for line in lines
        for key, value in line.items()
        if value != name and value != symbol and key in _NAME_KEYS
        for alias in _aliases(key, value)
        if alias not in ("", name, symbol)
    }
    return symbol, tuple(aliases)


def _aliases(key: str, value: str) -> Iterator[str]:
    """A bare number is kept only if it is an Entrez id, since tables use no other, and it would be taken for one."""
    if key == "ID":
        value = _without_prefix(value)
    for alias in value.replace("%2C", ",").split(","):  # NCBI escapes the commas between old locus tags
        database, _, accession = alias.partition(":")
        if key in _REFERENCE_KEYS and accession and (database in _ENTREZ or not accession.isdigit()):
            yield _word(accession)
        elif not alias.isdigit():
            yield _word(alias)


def _without_prefix(identifier: str) -> str:
    prefix = _ID_PREFIX.match(identifier)
    return identifier[prefix.end() :] if prefix else identifier


def _word(value: str) -> str:
    """Unescaped, and as one word, since it goes into a FASTA header."""
    return value if value.isalnum() else "_".join(unquote(value).split())
