"""Operons: neighbouring genes of a compact genome that are transcribed from one promoter."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.sequences import Sequences
from microarray.io.annotation.gff import Gene

# Genes of one operon lie from 30 bases of overlap to 50 bases apart (Salgado et al. 2000). In E. coli, 53% of the
# neighbours on one strand are so close, and in a eukaryote a few in a hundred.
MAX_OVERLAP, MAX_SPACING = 30, 50
MIN_CLOSE_FRACTION = 0.25
MIN_NEIGHBORS = 100  # with fewer, that fraction says little; the smallest free-living genomes have 400
PROMOTER_LENGTH = 300  # bacterial factors bind within about so many bases of an operon's first gene

_TAG = re.compile(r"(?<!\S)operon=(\S+)")


class Layout(NamedTuple):
    """The genes of one chromosome. `starts` and `ends` have each gene's first part, and then all later parts."""

    genes: Sequence[Gene]
    starts: Indices
    ends: Indices
    size: int
    is_circular: bool

    @classmethod
    def of(cls, genes: Sequence[Gene], size: int, is_circular: bool) -> "Layout":
        """From the genes of a chromosome of `size` bases."""
        later = [part for gene in genes for part in gene.later_parts]
        starts = np.array([gene.start for gene in genes] + [start for start, _ in later])
        ends = np.array([gene.end for gene in genes] + [end for _, end in later])
        return cls(genes, starts, ends, size, is_circular)


def operon_leaders(layouts: Sequence[Layout]) -> list[dict[int, int]]:
    """On each chromosome, the first gene of the operon of each gene that follows another. Genes go by their numbers.

    Only a compact genome has any.
    """
    found = list(map(_close_neighbors, layouts))
    neighbors, close = sum(count for count, _ in found), sum(len(before) for _, before in found)
    if neighbors < MIN_NEIGHBORS or close < MIN_CLOSE_FRACTION * neighbors:
        return [{} for _ in layouts]
    return [_leaders(before) for _, before in found]


def _close_neighbors(layout: Layout) -> tuple[int, dict[int, int]]:
    """How many neighbours share a strand, and for each gene that closely follows another, that other."""
    genes = layout.genes
    owners = np.array([*range(len(genes)), *(number for number, gene in enumerate(genes) for _ in gene.later_parts)])
    strands = np.array([gene.strand for gene in genes])[owners]
    left = layout.starts.argsort(kind="stable")
    right = np.roll(left, -1)
    spacings = layout.starts[right] - layout.ends[left]
    spacings[-1] += layout.size
    are_neighbors = (strands[left] == strands[right]) & (owners[left] != owners[right]) & (strands[left] != ".")
    are_neighbors[-1] &= layout.is_circular
    upstream, downstream = np.where(strands[left] == "+", [left, right], [right, left])
    follows = are_neighbors & (spacings >= -MAX_OVERLAP) & (spacings <= MAX_SPACING) & (downstream < len(genes))
    before = zip(downstream[follows].tolist(), owners[upstream[follows]].tolist(), strict=True)
    return int(are_neighbors.sum()), dict(before)


def _leaders(before: dict[int, int]) -> dict[int, int]:
    """Follow each operon from its first gene. Genes that close a whole ring have none."""
    after, leaders = {first: second for second, first in before.items()}, {}
    for leader in after.keys() - before.keys():
        gene = leader
        while gene in after:
            gene = after[gene]
            leaders[gene] = leader
    return leaders


def operon_tag(leader: str) -> str:
    """What a promoter's description says when its gene follows `leader` in an operon."""
    return f"operon={leader}"


def tagged_operons(promoters: Sequences) -> Indices:
    """For each promoter, the place of its operon's first promoter, as the descriptions state it; else its own."""
    leaders, places = np.arange(len(promoters)), {name: place for place, name in enumerate(promoters.names)}
    for place, description in enumerate(promoters.descriptions):
        if tag := _TAG.search(description):
            leaders[place] = places.setdefault(tag[1], place)  # the first gene may have no promoter
    return leaders
