"""Cutting the regions upstream of genes out of a genome."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated

from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.method import method
from microarray.core.parameters import Flag, Integer
from microarray.core.phrases import counted, listed
from microarray.core.sequences import DNA, Sequences
from microarray.io.annotation import Gene, read_genes
from microarray.io.genome import Genome, open_genome
from microarray.io.names import repeated_names
from microarray.io.source import SourceLike

_COMPLEMENT = str.maketrans("ACGTURYKMBVDHacgturykmbvdh", "TGCAAYRMKVBHDtgcaayrmkvbhd")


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
    names, texts, descriptions = [], [], []
    skipped = defaultdict(list)
    with open_genome(genome) as chromosomes:
        homes = _chromosomes_of(genes, chromosomes)
        longest = min(length + downstream, max(chromosomes.lengths.values()))
        require_memory(len(genes) * longest, f"holding {counted(len(genes), 'promoter')}", "try a shorter length")
        neighbors = _Neighbors(genes if stop_at_neighbor else [])
        for gene in genes:
            if (home := homes.get(gene.chromosome)) is None:
                skipped["the genome lacks its chromosome"].append(gene.name)
            elif gene.strand not in "+-":
                skipped["no strand"].append(gene.name)
            elif region := _region(gene, chromosomes.lengths[home], neighbors.room(gene, length), downstream):
                text = chromosomes.read(home, region.start, region.stop)
                names.append(gene.name)
                texts.append(text if gene.strand == "+" else text.translate(_COMPLEMENT)[::-1])
                place = f"locus={home}:{region.start + 1}-{region.stop}({gene.strand})"
                descriptions.append(f"gene={gene.symbol} {place}" if gene.symbol not in ("", gene.name) else place)
            else:
                skipped["no room upstream"].append(gene.name)
    notes = [f"{counted(len(some), 'gene')} skipped ({cause}): {listed(some)}" for cause, some in skipped.items()]
    if not names:
        raise InputError(f"no gene has a promoter; {'; '.join(notes)}")
    if renamed := [f"{name} as {home}" for name, home in homes.items() if name != home]:
        notes.append(f"the genome names chromosomes differently: {listed(renamed, 3)}")
    if repeated := repeated_names(names):
        notes.append(f"{counted(len(repeated), 'gene')} annotated in several places: {listed(repeated)}")
    return Sequences(names, texts, DNA, descriptions, tuple(notes))


def _chromosomes_of(genes: Sequence[Gene], genome: Genome) -> dict[str, str]:
    """The genome's name for each chromosome that it shares with the annotation."""
    annotated = dict.fromkeys(gene.chromosome for gene in genes)
    homes = {name: home for name in annotated if (home := genome.find(name))}
    if not homes:
        raise InputError(
            f"the annotation has chromosomes such as {listed(annotated, 2)}, and the genome "
            f"{listed(genome.lengths, 2)}; take both files from the same source"
        )
    for gene in genes:
        if gene.chromosome in homes and gene.start >= (size := genome.lengths[homes[gene.chromosome]]):
            raise InputError(
                f"gene {gene.name} starts at {gene.start + 1:,} on {gene.chromosome}, which has {size:,} bases; "
                "the genome and the annotation must be of the same assembly"
            )
    return homes


def _region(gene: Gene, chromosome_length: int, upstream: int, downstream: int) -> range:
    if gene.strand == "+":
        return range(max(gene.start - upstream, 0), min(gene.start + downstream, chromosome_length))
    return range(max(gene.end - downstream, 0), min(gene.end + upstream, chromosome_length))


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
        key, start = (gene.chromosome, gene.strand), gene.start if gene.strand == "+" else -gene.end
        earlier = bisect_left(self._starts.get(key, ()), start)
        return max(0, min(wanted, start - self._reach[key][earlier - 1])) if earlier else wanted
