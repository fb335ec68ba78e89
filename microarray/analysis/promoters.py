"""Cutting the regions upstream of genes out of a genome."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from microarray.analysis.operons import Layout, operon_leaders, operon_tag
from microarray.core.arrays import Indices
from microarray.core.errors import InputError
from microarray.core.limits import memory_limit, require_memory
from microarray.core.method import method
from microarray.core.parameters import Flag, Integer
from microarray.core.phrases import counted, listed
from microarray.core.sequences import DNA, Sequences
from microarray.io.annotation.gff import Gene, Landmark, read_annotation
from microarray.io.names import repeated_names
from microarray.io.sequence.genome import Chromosome, bare_name, read_chromosomes
from microarray.io.source import SourceLike

_COMPLEMENT = bytes.maketrans(b"ACGTURYKMBVDHacgturykmbvdh", b"TGCAAYRMKVBHDtgcaayrmkvbhd")
_START_CODONS = ("ATG", "GTG", "TTG", "CTG")  # over 99% of genes start with one, and 1 in 16 misplaced ones
_MIN_START_CODONS = 200  # fewer may be an organelle's or a virus's, with a genetic code of its own
_SAME_ASSEMBLY = "the genome and the annotation must be of the same assembly"


class _Cuts(NamedTuple):
    """What one sequence of the genome gave for the genes of one annotated chromosome."""

    name: str
    layout: Layout
    regions: list[tuple[int, int, str]]  # the start, end and text for each gene
    start_codons: list[str]


@method()
def promoters(
    genome: SourceLike,
    annotation: SourceLike,
    *,
    length: Annotated[int, Integer("Bases to take upstream of each gene.")] = 800,
    downstream: Annotated[int, Integer("Bases to add from the start of the gene onwards.", 0)] = 0,
    stop_at_neighbor: Annotated[bool, Flag("End each promoter where another gene lies, on either strand.")] = False,
) -> Sequences:
    """Cut the region upstream of each gene out of a genome (FASTA), given its annotation (GFF3 or GTF).

    Each region is read along its gene, so that it ends where the gene starts. It is clipped at the ends of a linear
    chromosome, and wraps round a circular one. Either file may be compressed. Nothing is written beside them.

    In Python, `genome` and `annotation` are paths or open files.

    >>> promoters("genome.fa", "genes.gff3")  # doctest: +SKIP
    """
    genes, landmarks = read_annotation(annotation)
    genes_on: dict[str, list[Gene]] = defaultdict(list)
    for gene in genes:
        genes_on[gene.chromosome].append(gene)
    namesakes = defaultdict(list)
    for name in genes_on:
        for bare in set(map(bare_name, [name, *landmarks[name].aliases])):
            namesakes[bare].append(name)

    # Which sequence a chromosome is shows only at the end, so its genes are cut from each that it may be.
    candidates, seen, held, room = defaultdict(list), [], 0, memory_limit()
    for chromosome in read_chromosomes(genome):
        seen.append(chromosome.name)
        for name in {name for bare in chromosome.bare_names for name in namesakes.get(bare, ())}:
            size = min(length + downstream, len(chromosome.letters))
            if (held := held + len(genes_on[name]) * size) > room:
                require_memory(
                    max(held, len(genes) * size), f"holding {len(genes):,} promoters", "lower --length", room
                )
            cuts = _cut(chromosome, genes_on[name], landmarks[name], length, downstream, stop_at_neighbor)
            candidates[name].append(cuts)
    homes = {}
    for name in genes_on:
        if len(best := [cuts for cuts in candidates[name] if cuts.name == name] or candidates[name]) == 1:
            homes[name] = best[0]
    if 2 * len(lost := [gene.chromosome for gene in genes if gene.chromosome not in homes]) > len(genes):
        raise InputError(
            f"the genome lacks the chromosome of {len(lost):,} of {counted(len(genes), 'gene')}: the annotation has "
            f"chromosomes such as {listed(dict.fromkeys(lost), 2)}, and the genome {listed(seen, 2)}; take both "
            "files from the same source, or keep only the annotation of the genome's chromosomes"
        )
    _require_same_assembly(homes, landmarks)
    return _collected(genes, homes)


def _cut(
    chromosome: Chromosome, genes: list[Gene], landmark: Landmark, length: int, downstream: int, stop_at_neighbor: bool
) -> _Cuts:
    letters, size = chromosome.letters, len(chromosome.letters)
    layout = Layout.of(genes, size, bool(size) and (landmark.is_circular or chromosome.is_circular))
    is_reverse = np.array([gene.strand == "-" for gene in genes])
    origins = np.where(is_reverse, layout.ends[: len(genes)], layout.starts[: len(genes)])
    upstream, downstream = np.full(len(genes), min(length, size)), min(downstream, size)
    if stop_at_neighbor:
        starts, ends = layout.starts, layout.ends
        if layout.is_circular:
            starts, ends = (np.concatenate([places - size, places, places + size]) for places in (starts, ends))
        upstream = np.where(is_reverse, _room(-origins, -ends, -starts), _room(origins, starts, ends)).clip(0, upstream)
    starts = origins - np.where(is_reverse, downstream, upstream)
    ends = origins + np.where(is_reverse, upstream, downstream)
    if layout.is_circular:  # a region across the origin ends past the chromosome's length, as in GFF3
        starts, ends, letters = starts % size, starts % size + ends - starts, memoryview(bytes(letters) * 3)
    else:
        starts, ends = starts.clip(0, size), np.where(origins > size, 0, ends.clip(0, size))
    regions = [
        (start, end, _along(gene.strand, letters[start:end]))
        for start, end, gene in zip(starts.tolist(), ends.tolist(), genes, strict=True)
    ]
    codons = [_along(strand, letters[start : start + 3]).upper() for start, strand in landmark.start_codons]
    return _Cuts(chromosome.name, layout, regions, codons)


def _room(origins: Indices, starts: Indices, ends: Indices) -> Indices:
    """The bases to the left of each origin that no gene covers; negative inside a gene."""
    order = starts.argsort()
    reach = np.append(-np.iinfo(np.intp).max // 2, np.maximum.accumulate(ends[order]))
    room: Indices = origins - reach[starts[order].searchsorted(origins)]
    return room


def _along(strand: str, letters: memoryview) -> str:
    """The text as that strand reads it."""
    return letters.tobytes().translate(_COMPLEMENT)[::-1].decode() if strand == "-" else str(letters, "ascii")


def _require_same_assembly(homes: Mapping[str, _Cuts], landmarks: Mapping[str, Landmark]) -> None:
    """The stated lengths, the genes' places and the start codons must all fit the genome."""
    for name, cuts in homes.items():
        genes, starts, ends, size, _ = cuts.layout
        # Some tools state a region that merely ends with the last gene.
        if (stated := landmarks[name].length) not in (0, size) and not stated == ends.max() < size:
            cause = f"the annotation gives {name} {stated:,} bases, and the genome {size:,}"
            raise InputError(f"{cause}; {_SAME_ASSEMBLY}")
        if (last := genes[int(starts[: len(genes)].argmax())]).start >= size:
            cause = f"gene {last.name} starts at {last.start + 1:,} on {name}, which has {size:,} bases"
            raise InputError(f"{cause}; {_SAME_ASSEMBLY}")
    codons = [codon in _START_CODONS for cuts in homes.values() for codon in cuts.start_codons if "N" not in codon]
    if len(codons) >= _MIN_START_CODONS and 2 * sum(codons) < len(codons):
        cause = f"the genome has a start codon at only {sum(codons):,} of the {len(codons):,} annotated places"
        raise InputError(f"{cause}; {_SAME_ASSEMBLY}")


def _collected(genes: Sequence[Gene], homes: Mapping[str, _Cuts]) -> Sequences:
    """The promoters in the annotation's order, with their headers and the notes."""
    leaders = dict(zip(homes, operon_leaders([cuts.layout for cuts in homes.values()]), strict=True))
    names, texts, descriptions = [], [], []
    skipped, counts = defaultdict(list), dict.fromkeys(homes, 0)
    for gene in genes:
        if (cuts := homes.get(gene.chromosome)) is None:
            skipped["the genome lacks its chromosome"].append(gene.name)
            continue
        number = counts[gene.chromosome]
        counts[gene.chromosome] += 1
        leader = leaders[gene.chromosome].get(number, number)
        start, end, text = cuts.regions[number if cuts.regions[number][2] else leader]
        if gene.strand not in "+-" or not text:
            skipped["no room upstream" if gene.strand in "+-" else "no strand"].append(gene.name)
            continue
        description = f"locus={cuts.name}:{start + 1}-{end}({gene.strand})"
        if gene.symbol not in ("", gene.name):
            description = f"gene={gene.symbol} {description}"
        if leader != number:
            description += f" {operon_tag(cuts.layout.genes[leader].name)}"
        names.append(gene.name)
        texts.append(text)
        descriptions.append(f"{description} alias={','.join(gene.aliases)}" if gene.aliases else description)

    notes = [f"{counted(len(some), 'gene')} skipped ({cause}): {listed(some)}" for cause, some in skipped.items()]
    if not names or 2 * len(skipped["no strand"]) > len(genes):
        raise InputError(f"{'most genes have no' if names else 'no gene has a'} promoter; {'; '.join(notes)}")
    if renamed := [f"{name} as {cuts.name}" for name, cuts in homes.items() if name != cuts.name]:
        notes.append(f"the genome names chromosomes differently: {listed(renamed, 3)}")
    if followers := sum(map(len, leaders.values())):
        notes.append(
            f"the genome is compact, like a bacterium's: {counted(followers, 'gene')} closely follow another on "
            "the same strand, and are taken to share its operon"
        )
    if repeated := repeated_names(names):
        notes.append(f"{counted(len(repeated), 'gene')} annotated in several places: {listed(repeated)}")
    return Sequences(names, texts, DNA, descriptions, tuple(notes))
