"""The motifs of all the searches as one list, in which each distinct motif stands once."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from microarray.analysis.regulators.association import Association
from microarray.analysis.regulators.growth import (
    Grown,
    Sites,
    find_windows,
    log_odds_of,
    scores_of,
    with_best_threshold,
)
from microarray.analysis.regulators.regions import EITHER, FORWARD, REVERSE, Promoters, Region
from microarray.core.arrays import Flags, Singles
from microarray.core.motif import SIGNIFICANT, Motif
from microarray.motif.common.overlaps import correlations
from microarray.motif.common.sites import build_motif, letter_counts, site_letters, with_p_value

# Two motifs are one if their PWMs correlate so well, and so do their effects on expression. Either alone is not
# enough: the PAC and GATA elements look alike and act differently, and PAC and RRPE act alike.
SAME_MOTIF = 0.7
# A pattern's response was chosen among hundreds, and a pattern is often half of a long site. So a finder's version
# of the same motif is kept unless its log p-value is this many times weaker.
FINDERS_ADVANTAGE = 1.5


class Candidate(NamedTuple):
    """A PWM whose sites, in a region, go with high values of a response."""

    log_e_value: float  # how many so good its search would find by chance
    grown: Grown
    region: Region
    response: Singles  # for each promoter, with mean 0 and variance 1
    origin: str  # the response's name
    motif: Motif | None = None  # as a finder gave it


class Regulator(NamedTuple):
    """A motif, with its sites in every promoter, copies included, and the promoters of its likely targets."""

    motif: Motif
    sites: Sites
    is_target: Flags
    candidate: Candidate

    @property
    def target_sites(self) -> Sites:
        """Its sites in its likely targets."""
        return self.sites.where(self.is_target[self.sites.promoters])


def from_finder(motif: Motif, log_e_value: float, members: Flags, origin: str, promoters: Promoters) -> Candidate:
    """A motif that a finder found in a group of promoters, with the threshold and the region that suit it best."""
    response = ((members - members.mean()) / members.std()).astype(np.float32)
    log_odds = log_odds_of(motif.matrix, promoters)
    letters = motif.alphabet.encode("".join(site.site for site in motif.sites).encode()).reshape(-1, motif.width)
    scores = scores_of(letters, log_odds)
    lowest = np.quantile(scores, 0.1, method="lower") - 1e-2  # a finder's poorest sites are often chance matches
    grown = with_best_threshold(log_odds, lowest, promoters, promoters.whole, response)
    region = _best_region(grown.sites, promoters, response)
    windows = grown.windows.where(promoters.are_within(region, *grown.windows[:2], motif.width))
    return Candidate(log_e_value, grown._replace(windows=windows), region, response, origin, motif)


def _best_region(sites: Sites, promoters: Promoters, response: Singles) -> Region:
    """The whole promoter, unless a part of it pays for the choice."""
    cells = np.zeros((promoters.bins, 2, len(promoters)), np.uint8)
    cells[promoters.bin_at[promoters.distances(sites.starts, sites.width)], 1 * sites.reverse, sites.promoters] = 1
    association = Association(response[:, None], np.empty((len(promoters), 0)))
    log_p = association.log_p(promoters.by_region(cells), 0)
    best = np.argmin(log_p + promoters.penalties)
    is_better = log_p[best] + promoters.penalties[best] < log_p[promoters.regions.index(promoters.whole)]
    return promoters.regions[best] if is_better else promoters.whole


def as_regulator(candidate: Candidate, promoters: Promoters, with_copies: Promoters) -> Regulator:
    """A pattern's motif is made of its sites in its targets. A finder's motif stays as it is."""
    grown, counted = candidate.grown, candidate.grown.sites
    sites = find_windows(grown.log_odds, grown.threshold - 1e-3, with_copies, candidate.region)
    is_high = candidate.response >= _target_cutoff(candidate.response, counted.counts(len(promoters)) > 0)
    if (motif := candidate.motif) is None:
        listed, counted = sites.where(is_high[sites.promoters]), counted.where(is_high[counted.promoters])
        counts = letter_counts(site_letters(promoters.sequences.codes, *counted[:2], counted.width), 4)
        motif = build_motif(with_copies.sequences, listed.starts, listed.reverse, listed.width, candidate.log_e_value)
        motif = dataclasses.replace(motif, matrix=counts / counts.sum(axis=1, keepdims=True))
    return Regulator(motif, sites, is_high & (sites.counts(len(promoters)) > 0), candidate)


def turned(regulator: Regulator) -> Regulator:
    """The same motif, read on the other strand."""
    motif, candidate, grown = regulator.motif, regulator.candidate, regulator.candidate.grown
    complements = str.maketrans(motif.alphabet.letters, motif.alphabet.letters[::-1])
    sites = [
        site._replace(strand="+" if site.strand == "-" else "-", site=site.site[::-1].translate(complements))
        for site in motif.sites
    ]
    strands = {FORWARD: REVERSE, REVERSE: FORWARD}.get(candidate.region.strands, EITHER)
    windows = grown.windows._replace(reverse=~grown.windows.reverse)
    return Regulator(
        dataclasses.replace(motif, matrix=np.flip(motif.matrix).copy(), sites=sites),
        regulator.sites._replace(reverse=~regulator.sites.reverse),
        regulator.is_target,
        candidate._replace(
            grown=Grown(np.flip(grown.log_odds), grown.threshold, windows),
            region=candidate.region._replace(strands=strands),
        ),
    )


def _target_cutoff(response: Singles, has_site: Flags) -> float:
    """The response above which sites are most clearly commoner than below it, by the binomial likelihood."""
    from scipy.special import entr

    order = np.argsort(-response, kind="stable")
    above, hits = np.arange(1, len(order)), np.cumsum(has_site[order])[:-1]
    below = len(order) - above
    rates = np.stack([hits / above, (has_site.sum() - hits) / below])
    losses = ((entr(rates) + entr(1 - rates)) * [above, below]).sum(axis=0)
    can_cut = (rates[0] > rates[1]) & (np.diff(response[order]) < 0) & (response[order[:-1]] > 0)
    return float(response[order[np.where(can_cut, losses, np.inf).argmin()]]) if can_cut.any() else -math.inf


def distinct(regulators: Sequence[Regulator], association: Association) -> list[Regulator]:
    """Each motif once, best first: the version whose sites go best with expression, with the best p-value of any."""
    if not regulators:
        return []
    ranked = sorted(regulators, key=lambda each: each.candidate.log_e_value)
    counts = np.array([each.candidate.grown.sites.counts(len(each.is_target)) for each in ranked])
    z_scores = association.z_scores(counts)
    effects = z_scores / np.maximum(np.linalg.norm(z_scores, axis=1, keepdims=True), 1e-9)
    are_alike = (correlations([each.motif for each in ranked]) > SAME_MOTIF) & (effects @ effects.T > SAME_MOTIF)
    versions: dict[int, list[int]] = {}
    for index, each in enumerate(ranked):
        first = next(
            (other for other in versions if are_alike[index, other] or _share_sites(each, ranked[other])), index
        )
        versions.setdefault(first, []).append(index)

    strongest = np.abs(z_scores).argmax(axis=1)
    log_p = association.log_p(counts, strongest, np.sign(z_scores[np.arange(len(ranked)), strongest]))
    chosen = []
    for first, indices in versions.items():
        # Of the patterns, only the first is the motif itself; the others are what it left unexplained.
        patterns = [index for index in indices if ranked[index].candidate.motif is None]
        strengths = {index: log_p[index] for index in patterns[:1]}
        strengths |= {index: FINDERS_ADVANTAGE * log_p[index] for index in indices if index not in patterns}
        best = ranked[min(strengths, key=strengths.__getitem__)]
        chosen.append(best._replace(motif=with_p_value(best.motif, ranked[first].candidate.log_e_value)))
    return chosen


def _share_sites(one: Regulator, other: Regulator) -> bool:
    """Whether most of the narrower motif lies in the wider one, in most of the sites in the targets of either."""
    few, many = sorted((one.target_sites, other.target_sites), key=lambda sites: len(sites.starts))
    reach, middles = max(few.width, many.width) / 2, many.starts + many.width / 2
    before, after = (middles.searchsorted(few.starts + few.width / 2 + side) for side in (-reach, reach))
    return bool(2 * np.count_nonzero(after > before) > len(few.starts))


def significant(searches: Sequence[Sequence[Candidate]], shares: Sequence[float]) -> list[Candidate]:
    """The candidates that pass, with adjusted p-values in place of their E-values.

    Each search controls its own false discovery rate (Benjamini and Hochberg 1995), and so the whole list's (Efron
    2008). Lest three searches err three times as often where there is nothing to find, none passes unless the best of
    some search does so at that search's share of the level.
    """
    ranked = [sorted(each, key=lambda candidate: candidate.log_e_value) for each in searches]
    adjusted = [
        np.minimum.accumulate([each.log_e_value - math.log(rank) for rank, each in enumerate(found, 1)][::-1])[::-1]
        for found in ranked
    ]
    gate = min(
        (each[0] - math.log(share) for each, share in zip(adjusted, shares, strict=True) if len(each)), default=0
    )
    return [
        candidate._replace(log_e_value=max(log_p, gate))
        for found, each in zip(ranked, adjusted, strict=True)
        for candidate, log_p in zip(found, each.tolist(), strict=True)
        if max(log_p, gate) < math.log(SIGNIFICANT)
    ]
