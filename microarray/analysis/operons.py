"""Operons: neighbouring genes of a compact genome that are transcribed from one promoter."""

import re
from collections.abc import Sequence
from itertools import pairwise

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


def operon_leaders(genes: Sequence[Gene]) -> dict[str, str]:
    """For each gene that follows another in an operon, the operon's first gene. Empty unless the genome is compact."""
    ordered = sorted(genes, key=lambda gene: (gene.chromosome, gene.start))
    neighbors = [(a, b) for a, b in pairwise(ordered) if (a.chromosome, a.strand) == (b.chromosome, b.strand)]
    close = [(left, right) for left, right in neighbors if -MAX_OVERLAP <= right.start - left.end <= MAX_SPACING]
    if len(neighbors) < MIN_NEIGHBORS or len(close) < MIN_CLOSE_FRACTION * len(neighbors):
        return {}
    forward = [(left, right) for left, right in close if left.strand == "+"]
    backward = [(right, left) for left, right in reversed(close) if left.strand == "-"]
    leaders: dict[str, str] = {}
    for upstream, downstream in forward + backward:
        leaders[downstream.name] = leaders.get(upstream.name, upstream.name)
    return leaders


def operon_tag(leader: str) -> str:
    """What a promoter's description says when its gene follows `leader` in an operon."""
    return f"operon={leader}"


def tagged_operons(promoters: Sequences) -> Indices:
    """For each promoter, the place of its operon's first promoter, as the descriptions state it; else its own."""
    leaders, places = np.arange(len(promoters)), {name: place for place, name in enumerate(promoters.names)}
    for place, description in enumerate(promoters.descriptions):
        if tag := _TAG.search(description):
            leaders[place] = places.get(tag[1], place)
    return leaders
