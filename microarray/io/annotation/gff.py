"""Reading the places of genes from GFF3 or GTF."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from urllib.parse import unquote

from microarray.core.errors import InputError
from microarray.io.annotation._gff import Feature, features
from microarray.io.annotation.gene_names import GENE_ID_KEYS, gene_id, other_names
from microarray.io.source import SourceLike, as_source

_SEQUENCE_REGION = re.compile(r"##sequence-region\s+(\S+)\s+1\s+(\d+)")
_NOT_GENES = re.compile(r"history(_\w+)?|\w+_pmap_position")  # WormBase's sources of retired models and genetic loci

Span = tuple[int, int]  # the start counts from 0, and the end is exclusive


@dataclass(slots=True)
class Gene:
    """`start` and `end` are the span of its first part, which in most genes is the only one."""

    name: str
    symbol: str
    aliases: tuple[str, ...]
    chromosome: str
    start: int
    end: int
    strand: str  # "+", "-", or anything else when unknown
    later_parts: Sequence[Span] = ()


@dataclass
class Landmark:
    """What an annotation says of one chromosome or scaffold."""

    length: int = 0  # 0 if it is not stated
    is_circular: bool = False
    aliases: list[str] = field(default_factory=list)
    start_codons: list[tuple[int, str]] = field(default_factory=list)  # the start and strand of one for each gene


def read_genes(source: SourceLike) -> list[Gene]:
    """The genes of an annotation, in its order."""
    return read_annotation(source)[0]


def read_annotation(source: SourceLike) -> tuple[list[Gene], dict[str, Landmark]]:
    """The genes, in the order of the file, and the chromosomes. A gene with no line of its own spans its parts."""
    source = as_source(source)
    found, start_codons, regions = features(source.as_utf8(source.blocks()), source.name, _is_gene, _is_transcribed)
    ignored = set(filter(_NOT_GENES.fullmatch, {feature.source for feature in found}))
    landmarks: dict[str, Landmark] = defaultdict(Landmark)
    for region in filter(None, map(_SEQUENCE_REGION.match, regions)):
        landmarks[unquote(region[1])].length = int(region[2])
    for chromosome, start, strand in start_codons:
        landmarks[unquote(chromosome)].start_codons.append((start, strand))

    gene_ids = {feature.attributes.get("ID") for feature in found if _is_gene(feature.kind)} - {None}
    lines_by_gene: dict[tuple[str, str, str, str | None], list[Feature]] = {}
    for feature in found:
        attributes, is_stated = feature.attributes, _is_gene(feature.kind)
        if not (is_stated or _is_transcribed(feature.kind)):
            _describe(landmarks[unquote(feature.chromosome)], feature)
        elif (
            (name := gene_id(attributes)) and feature.source not in ignored and attributes.get("Parent") not in gene_ids
        ):
            strand = "" if "part" in attributes else feature.strand  # the parts of a gene may lie on both strands
            key = name, feature.chromosome, strand, attributes.get("ID", "") if is_stated else None
            lines_by_gene.setdefault(key, []).append(feature)
    if not lines_by_gene:
        raise InputError("found no gene: GFF3 needs gene lines with an ID, and GTF needs gene_id", source.name)

    stated_names = {name for name, _, _, identifier in lines_by_gene if identifier is not None}
    surroundings = _Surroundings(list(lines_by_gene.values()) if any(key[3] is None for key in lines_by_gene) else [])
    genes = []
    for (name, chromosome, _, identifier), lines in lines_by_gene.items():
        if identifier is not None or "part" in lines[0].attributes:
            if identifier is not None or name not in stated_names:
                genes.append(_gene(name, lines) if len(lines) == 1 else _split_gene(name, lines, landmarks[chromosome]))
        elif name not in stated_names and not surroundings.is_other_model(lines[0]):
            genes += [gene for copy in surroundings.copies(lines) for gene in _assembled_genes(name, copy)]
    return genes, landmarks


def _is_gene(kind: str) -> bool:
    return kind.endswith(("gene", "gene_segment"))


def _is_transcribed(kind: str) -> bool:
    return kind.endswith(("rna", "transcript", "cds"))


def _describe(landmark: Landmark, feature: Feature) -> None:
    """Take what a feature says of its chromosome, if it stands for the whole of it."""
    attributes = feature.attributes
    is_circular = attributes.get("Is_circular", "").lower() == "true"
    if is_circular or feature.chromosome in attributes.get("ID", "").split(":"):
        landmark.length = max(landmark.length, feature.end)
        landmark.is_circular |= is_circular
        molecule = attributes.get("genome", "genomic")  # NCBI's word for a scaffold, which is no whole chromosome
        stated = attributes.get("chromosome", "") if molecule == "chromosome" else molecule
        landmark.aliases += {*attributes.get("Alias", "").split(","), stated} - {"", "genomic", "plasmid"}


def _gene(name: str, lines: Sequence[Feature]) -> Gene:
    """The gene that spans these lines."""
    first = lines[0]
    start, end = first.start, first.end
    for line in lines[1:]:
        start, end = min(start, line.start), max(end, line.end)
    symbol, aliases = other_names(name, [line.attributes for line in lines])
    return Gene(name, symbol, aliases, unquote(first.chromosome), start, end, first.strand)


def _split_gene(name: str, lines: Sequence[Feature], landmark: Landmark) -> Gene:
    """A gene in several parts, which are in the order of their numbers, or else follow its strand."""
    is_reverse = lines[0].strand == "-"
    if all(line.attributes.get("part", "").partition("/")[0].isdecimal() for line in lines):
        parts = sorted(lines, key=lambda line: int(line.attributes["part"].partition("/")[0]))
    else:
        wraps = landmark.is_circular and max(line.end for line in lines) == landmark.length
        parts = sorted(lines, key=lambda line: (wraps and not line.start, -line.end if is_reverse else line.start))
        if wraps and is_reverse:
            parts.sort(key=lambda line: line.start > 0)
    # GTF cannot say that a chromosome is circular, but a gene that runs on from its end to its first base shows it.
    leftwards = parts[::-1] if is_reverse else parts
    landmark.is_circular |= any(left.start > right.start == 0 for left, right in pairwise(leftwards))
    gene = _gene(name, parts)
    gene.start, gene.end, gene.later_parts = parts[0].start, parts[0].end, [(p.start, p.end) for p in parts[1:]]
    return gene


def _assembled_genes(name: str, transcripts: Sequence[Feature]) -> Iterator[Gene]:
    """The gene that these transcripts make. Where StringTie has joined known genes, each is also a gene by itself."""
    known = defaultdict(list)
    for transcript in transcripts:
        if "ref_gene_id" in transcript.attributes:
            known[gene_id({"gene_id": transcript.attributes["ref_gene_id"]})].append(transcript)
    whole = _gene(name, transcripts)
    if len(known) > 1:
        whole.symbol, whole.aliases = "", ()
        yield from (_gene(reference, some) for reference, some in known.items())
    yield whole


class _Surroundings:
    """Where the features of all genes lie, for judging those that have no gene line."""

    def __init__(self, lines_by_gene: Sequence[Sequence[Feature]]) -> None:
        self._starts, self._stated = defaultdict(list), defaultdict(list)
        for first in sorted((lines[0] for lines in lines_by_gene), key=lambda line: line.start):
            self._starts[first.chromosome].append(first.start)
            if _is_gene(first.kind):
                self._stated[first.chromosome, first.strand].append(first)
        self._reach = {key: list(accumulate((line.end for line in some), max)) for key, some in self._stated.items()}

    def is_other_model(self, line: Feature) -> bool:
        """Whether a transcript or coding sequence that names no gene overlaps a gene on its strand."""
        key = line.chromosome, line.strand
        if key not in self._reach or any(map(line.attributes.get, GENE_ID_KEYS)):
            return False
        earlier = bisect_left(self._stated[key], line.end, key=lambda gene: gene.start)
        return earlier > 0 and self._reach[key][earlier - 1] > line.start

    def copies(self, lines: Sequence[Feature]) -> list[list[Feature]]:
        """UCSC gives every copy of a gene the same id. Transcripts with another gene between them are two copies."""
        transcripts = defaultdict(list)
        for line in lines:
            transcripts[line.attributes.get("transcript_id") or line.attributes.get("ID")].append(line)
        starts, reach = self._starts[lines[0].chromosome], 0
        copies: list[list[Feature]] = []
        for start, _, some in sorted(
            (min(p.start for p in some), i, some) for i, some in enumerate(transcripts.values())
        ):
            if not copies or bisect_left(starts, reach) < bisect_left(starts, start):
                copies.append([])
            copies[-1] += some
            reach = max(reach, *(part.end for part in some))
        return copies
