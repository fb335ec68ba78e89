"""Cutting the regions upstream of genes out of a genome."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

from microarray.analysis.operons import operon_leaders, operon_tag
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.method import method
from microarray.core.parameters import Flag, Integer
from microarray.core.phrases import counted, listed
from microarray.core.sequences import DNA, Sequences
from microarray.io.annotation.gff import Gene, read_genes
from microarray.io.names import repeated_names
from microarray.io.sequence.genome import Chromosome, bare_name, read_chromosomes
from microarray.io.source import SourceLike

_COMPLEMENT = bytes.maketrans(b"ACGTURYKMBVDHacgturykmbvdh", b"TGCAAYRMKVBHDtgcaayrmkvbhd")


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

    Each region is read along its gene, so that it ends where the gene starts, and is clipped at the ends of the
    chromosome. Either file may be compressed. Nothing is written beside them.

    In Python, `genome` and `annotation` are paths.
    """
    genes = read_genes(annotation)
    cutter = _Cutter(genes, length, downstream, _Neighbors(genes if stop_at_neighbor else []))
    for chromosome in read_chromosomes(genome):
        cutter.cut(chromosome)
    homes, leaders = cutter.homes(), operon_leaders(genes)
    names, texts, descriptions = [], [], []
    skipped = defaultdict(list)
    for number, gene in enumerate(genes):
        if (home := homes.get(gene.chromosome)) is None:
            skipped["the genome lacks its chromosome"].append(gene.name)
        elif gene.start >= cutter.lengths[home]:
            raise InputError(
                f"gene {gene.name} starts at {gene.start + 1:,} on {gene.chromosome}, which has "
                f"{cutter.lengths[home]:,} bases; the genome and the annotation must be of the same assembly"
            )
        elif gene.strand not in "+-":
            skipped["no strand"].append(gene.name)
        elif cut := cutter.cuts[home].get(number):
            start, end, text = cut
            names.append(gene.name)
            texts.append(text)
            place = f"locus={home}:{start + 1}-{end}({gene.strand})"
            place += f" {operon_tag(leaders[gene.name])}" if gene.name in leaders else ""
            descriptions.append(f"gene={gene.symbol} {place}" if gene.symbol not in ("", gene.name) else place)
        else:
            skipped["no room upstream"].append(gene.name)
    notes = [f"{counted(len(some), 'gene')} skipped ({cause}): {listed(some)}" for cause, some in skipped.items()]
    if not names:
        raise InputError(f"no gene has a promoter; {'; '.join(notes)}")
    if renamed := [f"{name} as {home}" for name, home in homes.items() if name != home]:
        notes.append(f"the genome names chromosomes differently: {listed(renamed, 3)}")
    if leaders:
        notes.append(
            f"the genome is compact, like a bacterium's: {counted(len(leaders), 'gene')} closely follow another on "
            "the same strand, and their headers name the first gene of that operon"
        )
    if repeated := repeated_names(names):
        notes.append(f"{counted(len(repeated), 'gene')} annotated in several places: {listed(repeated)}")
    return Sequences(names, texts, DNA, descriptions, tuple(notes))


class _Cutter:
    """Cuts from each chromosome, as it passes, the promoters of all the genes whose chromosome it may be."""

    def __init__(self, genes: Sequence[Gene], length: int, downstream: int, neighbors: "_Neighbors") -> None:
        self._genes, self._length, self._downstream, self._neighbors = genes, length, downstream, neighbors
        self._annotated = dict.fromkeys(gene.chromosome for gene in genes)
        self._numbers = defaultdict(list)  # of the genes, by the bare name of their chromosome
        for number, gene in enumerate(genes):
            self._numbers[bare_name(gene.chromosome)].append(number)
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        self._held = 0
        self.lengths: dict[str, int] = {}
        self.cuts: dict[str, dict[int, tuple[int, int, str]]] = defaultdict(dict)  # start, end and text

    def cut(self, chromosome: Chromosome) -> None:
        name, letters = chromosome.name, chromosome.letters
        self.lengths[name] = size = len(letters)
        for bare in chromosome.bare_names & self._numbers.keys():
            self._namesakes[bare].append(name)
            self._held += len(self._numbers[bare]) * min(self._length + self._downstream, size)
            require_memory(self._held, f"holding {counted(len(self._genes), 'promoter')}", "try a shorter length")
            for number in self._numbers[bare]:
                gene = self._genes[number]
                start, end = self._region(gene, size)
                if start < end:
                    text = letters[start:end]
                    text = text if gene.strand == "+" else text.translate(_COMPLEMENT)[::-1]
                    self.cuts[name][number] = start, end, text.decode("ascii", "replace").replace("\ufffd", "?")

    def _region(self, gene: Gene, size: int) -> tuple[int, int]:
        upstream = self._neighbors.room(gene, self._length)
        if gene.strand == "+":
            return max(gene.start - upstream, 0), min(gene.start + self._downstream, size)
        return max(gene.end - self._downstream, 0), min(gene.end + upstream, size)

    def homes(self) -> dict[str, str]:
        """The genome's name for each chromosome that it shares with the annotation."""
        homes = {}
        for name in self._annotated:
            if len(candidates := [name] if name in self.lengths else self._namesakes[bare_name(name)]) == 1:
                homes[name] = candidates[0]
        if not homes:
            raise InputError(
                f"the annotation has chromosomes such as {listed(self._annotated, 2)}, and the genome "
                f"{listed(self.lengths, 2)}; take both files from the same source"
            )
        return homes


class _Neighbors:
    """For each chromosome, how far the genes that lie before and after any place reach towards it."""

    def __init__(self, genes: Sequence[Gene]) -> None:
        spans = defaultdict(list)
        for gene in genes:
            spans[gene.chromosome, "+"].append((gene.start, gene.end))
            spans[gene.chromosome, "-"].append((-gene.end, -gene.start))  # mirrored, so that upstream is leftwards
        self._starts = {key: sorted(start for start, _ in some) for key, some in spans.items()}
        self._reach = {key: list(accumulate((end for _, end in sorted(some)), max)) for key, some in spans.items()}

    def room(self, gene: Gene, wanted: int) -> int:
        """The bases upstream of a gene that no gene covers, up to `wanted`."""
        if not self._starts:
            return wanted
        key, start = (gene.chromosome, gene.strand), gene.start if gene.strand == "+" else -gene.end
        earlier = bisect_left(self._starts.get(key, ()), start)
        return max(0, min(wanted, start - self._reach[key][earlier - 1])) if earlier else wanted
