"""The names that a gene carries in the attributes of GFF3 or GTF. It is compiled since it runs for every gene."""

from urllib.parse import unquote

# In order of preference, from the files of NCBI, Ensembl, GENCODE, UCSC, FlyBase, WormBase, Araport and StringTie.
GENE_ID_KEYS = ("gene_id", "geneID", "locus_tag")
cdef tuple ID_KEYS = (*GENE_ID_KEYS, "ID", "Name", "gene_name", "gene")
cdef tuple SYMBOL_KEYS = ("gene_name", "gene", "gene_symbol", "symbol", "ref_gene_name", "locus", "Name")
cdef tuple REFERENCE_KEYS = ("Dbxref", "db_xref", "dbxref")
cdef set NAME_KEYS = {*ID_KEYS, *SYMBOL_KEYS, *REFERENCE_KEYS, "Alias", "alias", "gene_synonym", "synonym"}
NAME_KEYS |= {"old_locus_tag", "sequence_name", "standard_name", "ref_gene_id", "hgnc_id", "mgi_id", "havana_gene"}
cdef tuple ID_PREFIXES = ("gene:", "gene-", "Gene:", "transcript:", "transcript-", "rna:", "rna-", "cds:", "cds-")
cdef tuple ENTREZ = ("GeneID", "EntrezGene", "NCBI_Gene")


def gene_id(dict attributes):
    """The name that the gene's promoter gets; empty if it has none."""
    for key in ID_KEYS:
        if key in attributes:
            return word(without_prefix(attributes[key]) if key == "ID" else attributes[key])
    return ""


def other_names(str name, list lines):
    """The gene's symbol and all its further names, from the attributes of each of its lines.

    A bare number is kept only if it is an Entrez id, since tables use no other, and it would be taken for one.
    """
    cdef str key, value, alias, symbol = symbol_in(lines)
    cdef dict attributes, aliases = {}
    for attributes in lines:
        for key, value in attributes.items():
            value = without_prefix(value) if key == "ID" else value
            if key in NAME_KEYS and value != name and (value != symbol or "," in value):
                for alias in value.replace("%2C", ",").split(","):  # NCBI escapes the commas between old locus tags
                    database, _, accession = alias.partition(":") if key in REFERENCE_KEYS else ("", "", "")
                    if accession and (database in ENTREZ or not accession.isdigit()):
                        aliases[word(accession)] = None
                    elif not alias.isdigit():
                        aliases[word(alias)] = None
    return symbol, tuple([alias for alias in aliases if alias not in ("", name, symbol)])


cdef str symbol_in(list lines):
    cdef dict attributes
    for key in SYMBOL_KEYS:
        for attributes in lines:
            if key in attributes and not attributes[key].isdigit():
                return word(attributes[key])
    return ""


cdef str without_prefix(str identifier):
    for prefix in ID_PREFIXES:
        if identifier.startswith(prefix):
            return identifier[len(prefix):]
    return identifier


cdef str word(str value):
    """Unescaped, and as one word, since it goes into a FASTA header."""
    cdef Py_UCS4 character
    for character in value:
        if character == "%" or character.isspace():
            return "_".join(unquote(value).split())
    return value
