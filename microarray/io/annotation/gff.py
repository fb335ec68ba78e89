"""Reading the places of genes from GFF3 or GTF."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from microarray.core.errors import InputError
from microarray.io.annotation import _gff
from microarray.io.lines import Lines, every_line
from microarray.io.source import SourceLike, as_source

_GTF_GENE = re.compile(r'gene_id(?<!\wgene_id) +"*([^";]*)')
_ATTRIBUTES = {  # the key comes first, since a pattern that opens with plain text is sought much faster
    key: re.compile(
        rf'{key}(?:(?<![^;]{key})|(?<=; {key})|(?<=;  {key})|(?<=" {key}))(?:=([^;]*)| +"+([^"]*)"| +([^\s;]+))'
    )
    for key in ("ID", "Name", "gene", "gene_id", "gene_name", "locus_tag")
}
_ID_PREFIX = re.compile(r"^(?:gene|transcript|rna|cds)[-:]")  # as Ensembl and NCBI write ids
_TRANSCRIBED = ("RNA", "transcript", "CDS")


@dataclass(slots=True)
class Gene:
    """`start` counts from 0, and `end` is exclusive."""

    name: str
    symbol: str
    chromosome: str
    start: int
    end: int
    strand: str  # "+", "-", or anything else when unknown


class _Feature(NamedTuple):
    chromosome: str
    kind: str
    start: int
    end: int
    strand: str
    attributes: str


def read_genes(source: SourceLike) -> list[Gene]:
    """The genes of an annotation, in its order. A gene with no line of its own spans all of its parts.

    In GFF3, a transcript or coding sequence that has no parent stands for its gene.
    """
    source = as_source(source)
    stated: dict[tuple[str, str, str], Gene] = {}
    implied: dict[tuple[str, str, str], Gene] = {}
    order: dict[tuple[str, str, str], None] = {}
    lines = every_line(source.as_utf8(source.blocks()), source.name)
    for feature in _features(lines.take(_gff.telling(lines.text, lines.spans))):
        is_gene = feature.kind.endswith("gene")
        if identifier := _identifier(feature, is_gene):
            key = (identifier, feature.chromosome, feature.strand)
            genes = stated if is_gene else implied
            if gene := genes.get(key):
                gene.start, gene.end = min(gene.start, feature.start), max(gene.end, feature.end)
            elif key not in stated:
                genes[key], order[key] = _gene(feature, identifier), None
    if not order:
        raise InputError("found no gene: GFF3 needs gene lines with an ID, and GTF needs gene_id", source.name)
    genes = implied | stated
    names = {gene.name for gene in stated.values()}
    return [genes[key] for key in order if key in stated or genes[key].name not in names]


def _features(lines: Lines) -> Iterator[_Feature]:
    file = lines.file
    for number, line in zip(lines.numbers.tolist(), map(str.strip, lines), strict=True):
        if line.startswith(("##FASTA", ">")):
            return
        if not line or line.startswith(("#", '"#', "track ", "browser ")):
            continue
        cells = line.split("\t", 8) if line.count("\t") >= 7 else line.split(maxsplit=8)
        if len(cells) < 8:
            raise InputError(f"expected GFF3 or GTF (nine columns, separated by tabs), not {line[:40]!r}", file, number)
        chromosome, _, kind, start, end, _, strand, *_ = map(str.strip, cells)
        if not (start.isdecimal() and end.isdecimal() and 0 < int(start) <= int(end)):
            cause = f"expected a start from 1 and an end no smaller, not {start!r} and {end!r}"
            raise InputError(cause, file, number, 4)
        if strand not in ("+", "-", ".", "?"):
            raise InputError(f"expected the strand as +, - or a dot, not {strand!r}", file, number, 7)
        attributes = "".join(cells[8:]).strip()
        if attributes.startswith('"'):  # a spreadsheet has quoted the cell
            attributes = attributes[1:].removesuffix('"')
        yield _Feature(unquote(chromosome), kind, int(start) - 1, int(end), strand, attributes)


def _identifier(feature: _Feature, is_gene: bool) -> str:
    """That of the gene whose extent the feature tells; empty for any other feature."""
    if match := _GTF_GENE.search(feature.attributes):
        return match[1].strip()
    if is_gene or (feature.kind.endswith(_TRANSCRIBED) and "Parent=" not in feature.attributes):
        return _first(feature.attributes, "ID", "gene_id", "locus_tag", "Name")
    return ""


def _gene(feature: _Feature, identifier: str) -> Gene:
    name = _first(feature.attributes, "gene_id", "locus_tag") or _ID_PREFIX.sub("", identifier)
    symbol = _first(feature.attributes, "gene_name", "gene", "Name")
    return Gene(name, symbol, feature.chromosome, feature.start, feature.end, feature.strand)


def _first(attributes: str, *keys: str) -> str:
    """The first of these that has a value, as one word, since it may go into a FASTA header."""
    for key in keys:
        if (match := _ATTRIBUTES[key].search(attributes)) and (value := match[match.lastindex or 0]):
            return "_".join(unquote(value).split())
    return ""
