"""Where in a promoter a site lies. A promoter ends at its gene, so distances count back from its last base."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Flags, Floats, Indices
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.kmers import KmerCounter, Shape

CORE_PROMOTER = 50  # bases: the first bin, which holds the TATA box, or a bacterium's -10 and -35 boxes
FORWARD, REVERSE, EITHER = 1, 2, 3  # strands, as bits
ONE_STRAND_SHARE = 0.1  # of the significance level, for each strand: most factors bind either way round
LETTERS_AT_ONCE = 2**18  # their k-mer codes stay in the cache


class Region(NamedTuple):
    """The bins from `first` to `last`, on some `strands`."""

    first: int
    last: int
    strands: int = EITHER


class Promoters:
    """Encoded promoters, cut into bins that grow with the distance from the gene: two bins for each doubling."""

    def __init__(self, sequences: EncodedSequences) -> None:
        self.sequences = sequences
        lengths = np.diff(sequences.offsets) - 1
        steps = np.arange(2 * np.log2(max(np.median(lengths) / CORE_PROMOTER, 1)) - 1, dtype=np.intp)
        inner = CORE_PROMOTER * 2 ** (steps // 2) * (2 + steps % 2) // 2  # 50, 75, 100, 150, 200, 300, ...
        self.bounds: Indices = np.array([0, *inner, lengths.max()])
        self.bins = len(self.bounds) - 1
        self.bin_at: Codes = np.repeat(np.arange(self.bins, dtype=np.uint8), np.diff(self.bounds))  # by distance
        self.whole = Region(0, self.bins - 1, EITHER if sequences.both_strands else FORWARD)

    def __len__(self) -> int:
        return len(self.sequences)

    @cached_property
    def regions(self) -> list[Region]:
        """Every run of bins, on either strand and on each."""
        strands = (EITHER, FORWARD, REVERSE) if self.sequences.both_strands else (FORWARD,)
        return [Region(first, last, each) for last in range(self.bins) for first in range(last + 1) for each in strands]

    @cached_property
    def penalties(self) -> Floats:
        """For each region, minus the logarithm of its share of the significance level."""
        one_strand = ONE_STRAND_SHARE if self.sequences.both_strands else 1
        shares = [1 - 2 * ONE_STRAND_SHARE if region.strands == EITHER else one_strand for region in self.regions]
        penalties: Floats = np.log(self.bins * (self.bins + 1) / 2 / np.array(shares))
        return penalties

    def by_region(self, sites: Codes) -> Codes:
        """From numbers of sites by bin, strand and promoter, each under 4, to numbers by region and promoter."""
        totals = np.zeros((self.bins + 1, EITHER + 1, len(self)), np.uint8)  # in all nearer bins, by strands as bits
        for number, (forward, reverse) in enumerate(sites):
            totals[number + 1, 1:] = totals[number, 1:] + np.stack([forward, reverse, forward + reverse])
        firsts, lasts, strands = np.transpose(self.regions)
        counts: Codes = totals[lasts + 1, strands] - totals[firsts, strands]
        return counts

    def span(self, region: Region) -> tuple[int, int]:
        """The nearest distance in a region, and the first beyond it."""
        return int(self.bounds[region.first]), int(self.bounds[region.last + 1])

    def distances(self, starts: Indices, width: int) -> Indices:
        """For some sites, the bases between each and the end of its promoter."""
        return self.sequences.offsets[self.sequences.sequence_of(starts) + 1] - 1 - starts - width

    def are_within(self, region: Region, starts: Indices, reverse: Flags, width: int) -> Flags:
        """Which of some sites lie in a region."""
        bins = self.bin_at[self.distances(starts, width)]
        on_strand = np.where(reverse, region.strands & REVERSE, region.strands & FORWARD) > 0
        within: Flags = (region.first <= bins) & (bins <= region.last) & on_strand
        return within

    def parts(self) -> Iterator[tuple[slice, Codes, Indices]]:
        """The promoters a few at a time: which they are, their letters, and their offsets in those."""
        offsets = self.sequences.offsets
        cuts = np.unique(offsets.searchsorted([*range(0, offsets[-1], LETTERS_AT_ONCE), offsets[-1]]))
        for first, stop in pairwise(cuts.tolist()):
            own = offsets[first : stop + 1]
            yield slice(first, stop), self.sequences.codes[own[0] : own[-1]], own - own[0]

    def composition(self) -> Floats:
        """A row for each promoter: its count of each dinucleotide, and of each base in each bin."""
        size, rows = self.sequences.alphabet.size, []
        for _, letters, offsets in self.parts():
            pairs = KmerCounter(letters, offsets, size, both_strands=False).codes(Shape(2))
            cuts = np.maximum(offsets[1:, None] - 1 - self.bounds[:0:-1], offsets[:-1, None])
            dinucleotides = _counts(pairs + 1, offsets[:-1], size * size + 1)[:, 1:]
            bases = _counts(letters, cuts.ravel(), size + 1)[:, :size]
            rows.append(np.hstack([dinucleotides, bases.reshape(len(cuts), -1)]))
        return np.concatenate(rows, dtype=float)


def _counts(codes: np.ndarray, cuts: Indices, kinds: int) -> Indices:
    """How often each code occurs from each cut up to the next. The first cut is 0."""
    cells = np.repeat(kinds * np.arange(len(cuts)), np.diff(cuts, append=len(codes))) + codes
    return np.bincount(cells, minlength=kinds * len(cuts)).reshape(-1, kinds)
