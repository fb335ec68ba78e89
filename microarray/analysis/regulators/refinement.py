"""From a seed to the pattern, region and response that are most significant once all those choices are paid for."""

import math
from typing import NamedTuple

import numpy as np

from microarray.analysis.regulators import _consensus, consensus
from microarray.analysis.regulators.association import MAX_SITES, Association, z_scores_of_sums
from microarray.analysis.regulators.regions import Promoters, Region
from microarray.analysis.regulators.seeds import Seed
from microarray.core.arrays import Codes, Floats

# So many of the choices with the best z-scores get the exact test.
REGIONS_TESTED, RESPONSES_TESTED, COLUMNS_TESTED = 8, 6, 24

# For each kind of promoter in `tally_neighbors` and each choice of bases, the promoter's number of sites
_LETTER_COUNTS = np.arange(4**5)[:, None] >> 2 * np.arange(5) & 3
_ALLOWED = np.vstack([consensus.CHOICES >> np.arange(4)[:, None] & 1, consensus.CHOICES == consensus.ANY])
_SITES = np.minimum(_LETTER_COUNTS @ _ALLOWED, MAX_SITES).astype(float)
_HAS_SITES = (_SITES[..., None] == np.arange(MAX_SITES + 1)).astype(float)


class Refined(NamedTuple):
    """A pattern whose sites in `region` go with high values of `sign` times a response."""

    log_e_value: float  # the p-value, divided by the share of the significance level that these choices have
    log_p: float
    pattern: Codes
    region: Region
    response: int
    sign: float
    sites: Codes  # in each promoter's region
    all_sites: Codes  # in each whole promoter


class Refiner:
    """Climbs from seeds, against what is left of the responses. `penalties` are those of the responses."""

    def __init__(self, promoters: Promoters, association: Association, penalties: Floats) -> None:
        self._promoters, self._association, self._penalties = promoters, association, penalties
        codes = promoters.sequences.codes
        self._planes = np.zeros((4, len(codes) // 64 + _consensus.SPARE_WORDS), np.uint64)
        for base, plane in enumerate(self._planes):
            plane.view(np.uint8)[: -(-len(codes) // 8)] = np.packbits(codes == base, bitorder="little")

    def refine(self, seed: Seed) -> Refined:
        """In turn, choose the region and the response, and change one column, until nothing gains."""
        best = self._place(seed.pattern, seed.response)
        while (changed := self._change_column(best)) is not None:
            if (current := self._place(changed, best.response)).log_e_value >= best.log_e_value:
                break
            best = current
        return best

    def _place(self, pattern: Codes, response: int) -> Refined:
        """The best region for this response, and then the best response for that region."""
        promoters, association = self._promoters, self._association
        sites = self.sites_of(pattern)
        counts = promoters.by_region(sites)
        z = z_scores_of_sums(*association.tallied(counts, response)[:2])
        regions = np.argsort(promoters.penalties - z**2 / 2, kind="stable")[:REGIONS_TESTED]
        log_p = association.log_p(counts[regions], response, np.sign(z[regions]))
        region = regions[np.argmin(log_p + promoters.penalties[regions])]

        z = association.z_scores(counts[region : region + 1])[0]
        responses = np.append(response, np.argsort(self._penalties - z**2 / 2, kind="stable")[:RESPONSES_TESTED])
        signs = np.copysign(1, z[responses])
        log_p = association.log_p(counts[[region] * len(responses)], responses, signs)
        best = np.argmin(log_p + self._penalties[responses])
        penalty = self._penalty(pattern) + promoters.penalties[region] + self._penalties[responses[best]]
        choices = pattern, promoters.regions[region], int(responses[best]), float(signs[best])
        return Refined(
            log_p[best] + penalty,
            log_p[best],
            *choices,
            counts[region].clip(max=MAX_SITES),
            sites.sum(axis=(0, 1), dtype=np.uint8),
        )

    def _change_column(self, best: Refined) -> Codes | None:
        """The best pattern that differs in one column, if it is better. A column in a flank makes it wider."""
        tallies, sums = self.neighbors_of(best.pattern, best.region, best.response)
        tallies, sums = tallies.reshape(-1, MAX_SITES + 1), sums.ravel()
        padded = np.pad(best.pattern, _consensus.FLANK, constant_values=consensus.ANY)
        is_same = (padded[:, None] == consensus.CHOICES).ravel()
        z_scores = best.sign * z_scores_of_sums(tallies, sums)
        moves = np.argsort(np.where(is_same, np.inf, -z_scores), kind="stable")[:COLUMNS_TESTED]
        moves = np.append(np.flatnonzero(is_same)[_consensus.FLANK], moves)  # staying put, which wins a tie
        patterns = [_changed(padded, *divmod(move, len(consensus.CHOICES))) for move in moves]
        log_p = self._association.log_p_of_sums(tallies[moves], sums[moves], best.response, best.sign)
        winner = np.argmin(log_p + list(map(self._penalty, patterns)))
        return patterns[winner] if winner else None

    def _penalty(self, pattern: Codes) -> float:
        is_too_wide = len(pattern) > _consensus.MAX_WIDTH
        return math.inf if is_too_wide else consensus.penalty(pattern, self._promoters.sequences.strands)

    def sites_of(self, pattern: Codes) -> Codes:
        """The matches of a pattern, by bin, strand and promoter."""
        promoters = self._promoters
        sites = np.zeros((promoters.bins, 2, len(promoters)), np.uint8)
        _consensus.count_sites(self._planes, promoters.sequences.offsets, pattern, promoters.bin_at, sites)
        return sites

    def neighbors_of(self, pattern: Codes, region: Region, response: int) -> tuple[Floats, Floats]:
        """For each column and choice of bases: the promoters with 0 to 3 sites, and the sites' summed response."""
        sequences, values = self._promoters.sequences, self._association.responses[response]
        by_kind = np.zeros((2, len(pattern) + 2 * _consensus.FLANK, len(_SITES)))
        where = *self._promoters.span(region), region.strands
        _consensus.tally_neighbors(self._planes, sequences.codes, sequences.offsets, pattern, *where, values, by_kind)
        tallies = np.tensordot(by_kind[0], _HAS_SITES, 1)
        tallies[..., 0] = len(sequences) - tallies[..., 1:].sum(axis=-1)
        return tallies, by_kind[1] @ _SITES


def _changed(padded: Codes, column: int, choice: int) -> Codes:
    """With another set of bases in one column, and without the free columns at the ends."""
    pattern = padded.copy()
    pattern[column] = consensus.CHOICES[choice]
    kept = np.flatnonzero(pattern != consensus.ANY)
    return pattern[kept[0] : kept[-1] + 1]
