"""Reading the places of genes from GFF3 or GTF."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from urllib.parse import unquote

from microarray.core.errors import InputError
from microarray.io.annotation._gene_names import GENE_ID_KEYS, gene_id, other_names
from microarray.io.annotation._gff import Feature, features
from microarray.io.source import SourceLike, as_source

_SEQUENCE_REGION = re.compile(r"##sequence-region\s+(\S+)\s+1\s+(\d+)")
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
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


def read_annotation(source: SourceLike) -> tuple[list[Gene], dict[str, Landmark]]:
    """The genes, in the order of the file, and the chromosomes. A gene with no line of its own spans its parts."""
    source = as_source(source)
    blocks = source.text_blocks(source.blocks(are_kept=False))
    spaced = (block.replace(_NO_BREAK_SPACE, b"  ") if b"\xa0" in block else block for block in blocks)
    found, start_codons, regions = features(spaced, source.name)
    deque(blocks, 0)  # any sequences that follow the features are part of the checksum
    landmarks: dict[str, Landmark] = defaultdict(Landmark)
    for region in filter(None, map(_SEQUENCE_REGION.match, regions)):
        landmarks[unquote(region[1])].length = int(region[2])
    for chromosome, start, strand in start_codons:
        landmarks[unquote(chromosome)].start_codons.append((start, strand))
    for feature in found:
        if feature.kind == "other":
            _describe(landmarks[unquote(feature.chromosome)], feature)
    if not (genes := list(_genes(_lines_by_gene(found), landmarks))):
        raise InputError("found no gene: GFF3 needs gene lines with an ID, and GTF needs gene_id", source.name)
    return genes, landmarks


def _lines_by_gene(found: Sequence[Feature]) -> list[tuple[str, list[Feature]]]:
    """Each gene's name with its own lines or, if it has none, with its transcripts. A gene's child is no gene."""
    ignored = set(filter(_NOT_GENES.fullmatch, {feature.source for feature in found}))
    gene_ids = {feature.attributes.get("ID", "") for feature in found if feature.kind == "gene"}
    grouped, stated = defaultdict(list), set()
    for feature in found:
        attributes, kind = feature.attributes, feature.kind
        if kind != "other" and feature.source not in ignored and attributes.get("Parent") not in gene_ids:
            name = gene_id(attributes)
            strand = "" if "part" in attributes else feature.strand  # the parts of a gene may lie on both strands
            grouped[name, kind, feature.chromosome, strand, kind == "gene" and attributes.get("ID")].append(feature)
            if kind == "gene":
                stated.add(name)
    return [(key[0], lines) for key, lines in grouped.items() if key[0] and (key[1] == "gene" or key[0] not in stated)]


def _genes(lines_by_gene: Sequence[tuple[str, list[Feature]]], landmarks: dict[str, Landmark]) -> Iterator[Gene]:
    surroundings = None
    for name, lines in lines_by_gene:
        first = lines[0]
        if first.kind == "gene" or (len(lines) > 1 and "part" in first.attributes):
            yield _split_gene(name, lines, landmarks[unquote(first.chromosome)]) if lines[1:] else _gene(name, lines)
            continue
        surroundings = surroundings or _Surroundings([lines[0] for _, lines in lines_by_gene])
        if len(copies := surroundings.copies(lines)) > 1:
            yield from (replace(_gene(name, lines), start=start, end=end) for start, end in copies)
        elif not surroundings.is_other_model(first):
            yield from _assembled_genes(name, lines)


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
    chromosome = unquote(first.chromosome) if "%" in first.chromosome else first.chromosome
    symbol, aliases = other_names(name, [line.attributes for line in lines])
    return Gene(name, symbol, aliases, chromosome, start, end, first.strand)


def _split_gene(name: str, lines: Sequence[Feature], landmark: Landmark) -> Gene:
    """A gene in several parts, which are in the order of their numbers, or else follow its strand."""
    is_reverse = lines[0].strand == "-"
    if all(line.attributes.get("part", "").partition("/")[0].isdecimal() for line in lines):
        parts = sorted(lines, key=lambda line: int(line.attributes["part"].partition("/")[0]))
    else:
        parts = sorted(lines, key=lambda line: line.start)
        if landmark.is_circular and (parts[0].start, parts[-1].end) == (0, landmark.length):
            parts.append(parts.pop(0))
        parts = parts[::-1] if is_reverse else parts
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

    def __init__(self, first_lines: Sequence[Feature]) -> None:
        self._starts, self._stated = defaultdict(list), defaultdict(list)
        for first in sorted(first_lines, key=lambda line: line.start):
            self._starts[first.chromosome].append(first.start)
            if first.kind == "gene":
                self._stated[first.chromosome, first.strand].append(first)
        self._reach = {key: list(accumulate((line.end for line in some), max)) for key, some in self._stated.items()}

    def is_other_model(self, line: Feature) -> bool:
        """Whether a transcript or coding sequence that names no gene overlaps a gene on its strand."""
        key = line.chromosome, line.strand
        if key not in self._reach or any(map(line.attributes.get, GENE_ID_KEYS)):
            return False
        earlier = bisect_left(self._stated[key], line.end, key=lambda gene: gene.start)
        return earlier > 0 and self._reach[key][earlier - 1] > line.start

    def copies(self, lines: Sequence[Feature]) -> list[Span]:
        """UCSC gives every copy of a gene the same id. Transcripts with another gene between them are two copies."""
        spans: dict[str, Span] = {}
        for line in lines:
            for name, start, end in line.transcripts or [(line.attributes.get("ID", ""), line.start, line.end)]:
                spans[name] = (min(start, spans[name][0]), max(end, spans[name][1])) if name in spans else (start, end)
        starts, (first, *later) = self._starts[lines[0].chromosome], sorted(spans.values())
        copies = [first]
        for start, end in later:
            opening, reach = copies[-1]
            if reach < start and bisect_left(starts, reach) < bisect_left(starts, start):
                copies.append((start, end))
            elif reach < end:
                copies[-1] = opening, end
        return copies
