"""The k-mers and spaced pairs that go best with some response, from which patterns are refined."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from microarray.analysis.regulators import _seeds, consensus
from microarray.analysis.regulators.association import Association
from microarray.analysis.regulators.regions import Promoters, Region
from microarray.core.arrays import Codes, Floats, Indices, Singles
from microarray.core.progress import Progress
from microarray.motif.common.kmers import KmerCounter, Shape, reverse_complements
from microarray.native.aligned import aligned_zeros
from microarray.native.threads import check_interrupt, map_tasks

# Gal4's spacer of 11 is the longest of the well-known ones.
SHAPES = (*(Shape(k) for k in (8, 7, 6, 5)), *(Shape(6, spacer) for spacer in range(1, 12)))
NULL_SHAPE = Shape(6)  # numerous enough for a precise median, and common enough for normal z-scores
SEEDS_PER_SHAPE = 300  # bounds the work; a strong motif overlaps a hundred or so
MIN_STEPS = 2  # in a standard deviation of a response, so that rounding adds at most 4% to its variance
MAX_SHORTFALL = 2.0  # nats by which a seed may fail to pay for its pattern; refinement does not rescue weaker ones
MAX_POSITIONS_AT_ONCE = 200_000_000  # over all threads, each of which holds 2 bytes a position
MEDIAN_CHI_SQUARE = 0.455  # with one degree of freedom
# Means of a response over a k-mer's promoters, at which discounts are tabulated. A tiny module's genes reach 64.
_MEANS = np.linspace(-8, 8, 257) * np.abs(np.linspace(-8, 8, 257))

Int32s = NDArray[np.int32]
KmerLists = list[tuple[NDArray[np.uint16], Indices]]  # for each bin, its k-mers, and where each promoter's start


class Seed(NamedTuple):
    """A k-mer, with the response and the region in which it does best."""

    pattern: Codes
    response: int
    region: Region
    score: float  # minus the log p-value, roughly
    promoters: Int32s  # once for each bin with a match


class Screen:
    """Every k-mer's test against every response in every run of bins."""

    def __init__(self, promoters: Promoters, association: Association, threads: int, progress: Progress) -> None:
        self._promoters = promoters
        count = len(association.responses)
        # Sums of 16 bits are twice as quick. None can exceed half the promoters (Cauchy-Schwarz), and where that would
        # leave too few steps, only a z-score far above 100 could overflow.
        self._scale = max(2**15 / len(promoters), MIN_STEPS)
        self._blocks = _blocks(association.responses, self._scale)
        self._discounts = np.ones((len(self._blocks) * _seeds.BLOCK, len(_MEANS)), np.float32)
        self._discounts[:count] = [_tail_discounts(*association.histogram(response)) for response in range(count)]
        threads = min(threads, max(MAX_POSITIONS_AT_ONCE // len(promoters.sequences.codes), 1))
        found = map_tasks(self._best_seeds, SHAPES, threads, progress=progress, stage="Testing k-mers")
        self.seeds = [seed for seeds in found for seed in seeds]

    def inflation(self, response: int, region: Region, sites: Codes) -> float:
        """How many times larger than chance z² is for an ordinary pattern that has such counts of sites.

        Classes of genes differ a little in every k-mer, beyond what the covariates explain, so a motif must stand out
        from the other k-mers (genomic control; Devlin and Roeder 1999). In real promoters, the excess halves with
        each further letter, that is, it grows as the root of the variance.
        """
        bins = slice(region.first, region.last + 1)
        sums, variances = self._null_sums[response, bins].sum(axis=0), self._null_variances[bins].sum(axis=0)
        if not (occurs := variances > 0).any():
            return 1.0
        excess = max(np.median(sums[occurs] ** 2 / variances[occurs]) / MEDIAN_CHI_SQUARE - 1, 0)
        return float(1 + excess * np.sqrt(sites.var() * len(sites) / np.median(variances[occurs])))

    def _best_seeds(self, shape: Shape) -> list[Seed]:
        sequences = self._promoters.sequences
        codes = np.arange(4**shape.k)
        merged = np.minimum(codes, reverse_complements(shape.k)) if sequences.both_strands else codes
        kmers, numbers = np.unique(merged, return_inverse=True)
        lists, with_match = self._list_by_bin(shape, numbers.astype(np.int32), len(kmers))
        variances = (with_match * (1 - with_match / len(sequences))).astype(np.float32)

        min_score = np.float32(consensus.penalty(consensus.from_letters(shape.pattern(0, 4)), 2) - MAX_SHORTFALL)
        scores, choices = np.full(len(kmers), min_score), np.zeros((len(kmers), 3), np.int32)
        sums, kept_sums = aligned_zeros(len(lists), len(kmers), _seeds.BLOCK, dtype=np.int16), []
        for number, block in enumerate(self._blocks):
            check_interrupt()
            for (listed, starts), bin_sums in zip(lists, sums, strict=True):
                _seeds.sum_responses(listed, starts, block, bin_sums)
            first = number * _seeds.BLOCK
            discounts = self._discounts[first : first + _seeds.BLOCK]
            _seeds.keep_best(sums, self._scale, variances, discounts, _MEANS[-1], first, scores, choices)
            if shape == NULL_SHAPE:
                kept_sums.append(sums.transpose(2, 0, 1) / np.float32(self._scale))
        if shape == NULL_SHAPE:
            self._null_sums, self._null_variances = np.concatenate(kept_sums), variances

        best = np.argsort(-scores, kind="stable")[:SEEDS_PER_SHAPE]
        best = best[scores[best] > min_score]
        return [
            Seed(
                consensus.from_letters(shape.pattern(kmers[kmer], 4)),
                int(choices[kmer, 0]),
                Region(int(choices[kmer, 1]), int(choices[kmer, 2]), self._promoters.whole.strands),
                float(scores[kmer]),
                promoters,
            )
            for kmer, promoters in zip(best, _promoters_of(best, choices, lists, with_match), strict=False)
        ]

    def _list_by_bin(self, shape: Shape, numbers: Int32s, count: int) -> tuple[KmerLists, Int32s]:
        """For each bin, the k-mers of each promoter in turn, and the number of promoters with each k-mer."""
        offsets = self._promoters.sequences.offsets
        edges = np.maximum(offsets[1:] - shape.span - self._promoters.bounds[:, None], offsets[:-1])
        lists = [(np.empty(size, np.uint16), np.zeros(len(offsets), np.intp)) for size in -np.diff(edges.sum(axis=1))]
        with_match = np.zeros((len(lists), count), np.int32)
        for part, letters, own_offsets in self._promoters.parts():
            codes = KmerCounter(letters, own_offsets, 4, both_strands=False).codes(shape)
            own = edges[:, part] - offsets[part.start]
            for stops, firsts, (listed, starts), counts in zip(own, own[1:], lists, with_match, strict=False):
                _seeds.list_kmers(codes, numbers, firsts, stops, listed, starts[part.start :], counts)
        return lists, with_match


def _blocks(responses: Singles, scale: float) -> NDArray[np.int16]:
    """The scaled responses as whole numbers, `BLOCK` at a time, with a row for each promoter."""
    # Rounding the running sum keeps each mean at 0, even where most promoters have one value.
    blocks = np.zeros((-(-len(responses) // _seeds.BLOCK), responses.shape[1], _seeds.BLOCK), np.int16)
    for number, response in enumerate(responses):
        whole = np.diff(np.rint(np.cumsum(response, dtype=float) * scale), prepend=0)
        blocks[number // _seeds.BLOCK, :, number % _seeds.BLOCK] = whole
    return blocks


def _promoters_of(kmers: Indices, choices: Int32s, lists: KmerLists, with_match: Int32s) -> list[Int32s]:
    """For each of some k-mers, the promoters that have it in its chosen bins."""
    bins = np.arange(len(lists))[:, None]
    sizes = with_match[:, kmers] * ((choices[kmers, 1] <= bins) & (bins <= choices[kmers, 2]))
    firsts = np.cumsum(sizes.T).reshape(sizes.T.shape).T - sizes
    promoters, places = np.empty(sizes.sum(), np.int32), np.full(len(choices), -1)
    for (listed, starts), bin_sizes, bin_firsts in zip(lists, sizes, firsts, strict=True):
        places[kmers] = np.where(bin_sizes > 0, bin_firsts, -1)
        _seeds.gather_promoters(listed, starts, places, promoters)
    return np.split(promoters, firsts[0, 1:])


def _tail_discounts(levels: Floats, fractions: Floats) -> Floats:
    """For each of `_MEANS`, Chernoff's exponent over that of a normal response: below 1 in a long tail."""
    tilts = np.sinh(np.linspace(-6, 6, 81))[:, None] / 20
    exponents = tilts * levels
    highest = exponents.max(axis=1, keepdims=True)
    cumulants = highest + np.log(np.exp(exponents - highest) @ fractions[:, None])
    rates, normal = (tilts * _MEANS - cumulants).max(axis=0), _MEANS**2 / 2
    rates = np.minimum(
        rates, -np.log(fractions[[0, -1]].clip(1e-9))[(_MEANS > 0) * 1]
    )  # no mean is rarer than the extreme
    discounts: Floats = np.minimum(np.divide(rates, normal, out=np.ones(len(rates)), where=normal > 0), 1)
    return discounts
