"""What each motif does: its activity in each sample, the groups in which it is enriched, and its likely targets."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from microarray.analysis.regulators.association import MAX_SITES, Association
from microarray.analysis.regulators.candidates import Regulator
from microarray.analysis.regulators.growth import scores_of
from microarray.analysis.regulators.regions import EITHER, FORWARD, Promoters
from microarray.analysis.regulators.responses import Memberships, by_promoter
from microarray.analysis.significance import benjamini_hochberg
from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.sheets import Columns
from microarray.core.table import Table
from microarray.motif.common.sites import list_sites, site_letters
from microarray.native.rows import fits, summarize_rows

CELLS_AT_ONCE = 2**21  # a small part of a large table
STRAND_CHI_SQUARE = 10.8  # p = 0.001, since a run has dozens of motifs
TARGET_HEADINGS = (
    "motif",
    "gene",
    "symbol",
    "sequence",
    "start",
    "end",
    "strand",
    "score",
    "site",
    "sites",
    "weight",
    "correlation",
)


def activities(is_target: Flags, values: Floats, places: Indices) -> Floats:
    """For each motif and sample, how far the motif's targets lie above the other genes.

    `is_target` has a row for each motif, and a column for each promoter; `places` has each gene's promoter.
    All are fitted together, so that none is credited with another's effect.
    """
    promoters, means = is_target.shape[1], summarize_rows(values, 1).means[:, None]
    inverse = np.linalg.pinv((is_target - is_target.mean(axis=1, keepdims=True)).T, rcond=1e-6)
    parts = np.array_split(values, min(values.size // CELLS_AT_ONCE + 1, values.shape[1]), axis=1)
    return np.hstack([inverse @ by_promoter(part - means, places, promoters) for part in parts])


def group_log_p(counts: Indices, groups: Memberships, covariates: Floats) -> Floats:
    """For each motif, and each cluster and module: the log p-value of so many sites in it."""
    association = Association(groups.members.T, covariates)
    capped, size = np.minimum(counts, MAX_SITES).astype(np.uint8), len(groups.members)
    return np.reshape([association.log_p(capped, group) for group in range(size)], (size, len(counts))).T


def enrichment_sheet(names: Sequence[str], counts: Indices, groups: Memberships, log_p: Floats) -> Columns:
    """`motif_enrichment.tsv`: a row for each motif in each cluster and module."""
    has_site, sizes, p_values = counts > 0, groups.members.sum(axis=1), np.exp(log_p).ravel()
    with_site, expected = has_site.astype(float) @ groups.members.T, has_site.mean(axis=1, keepdims=True) * sizes
    kinds, numbers = np.array([name.split() for name in groups.names], object).reshape(-1, 2).T
    return Columns(
        motif=np.repeat(np.array(names, object), len(sizes)),
        group=np.tile(kinds, len(names)),
        number=np.tile(numbers.astype(np.intp), len(names)),
        promoters=np.tile(sizes, len(names)),
        with_site=with_site.ravel().astype(np.intp),
        fold=(with_site / np.where(expected > 0, expected, np.nan)).ravel(),
        p_value=p_values,
        q_value=benjamini_hochberg(p_values),
    )


def preferred_strand(regulator: Regulator, promoters: Promoters) -> str:
    """ "+" if the motif mostly reads towards the gene, "-" if away from it, and else "both"."""
    if (strands := regulator.candidate.region.strands) != EITHER:
        return "+" if strands == FORWARD else "-"
    sites, log_odds = regulator.target_sites, regulator.candidate.grown.log_odds
    letters = site_letters(promoters.sequences.codes, sites.starts, sites.reverse, sites.width)
    reverse = sites.reverse[sites.scores - scores_of(letters, np.flip(log_odds)) > 1]  # a palindrome has no strand
    excess = len(reverse) - 2 * np.count_nonzero(reverse)
    return "both" if excess**2 <= STRAND_CHI_SQUARE * len(reverse) else "+" if excess > 0 else "-"


def target_sheet(
    regulators: Sequence[Regulator],
    target_rows: Sequence[Indices],
    activity: Floats,
    table: Table,
    places: Indices,
    promoters: Promoters,
) -> Columns:
    """`targets.tsv`: each gene of each target promoter, with its best site. Those that follow the motif best lead."""
    lines: list[tuple[Any, ...]] = []
    names, symbols = table.row_names, table.symbols
    for regulator, rows, profile in zip(regulators, target_rows, activity, strict=True):
        sites = regulator.target_sites
        sites = sites.where(np.lexsort((-sites.scores, sites.promoters)))
        targets, firsts, numbers = np.unique(sites.promoters, return_index=True, return_counts=True)
        bits = regulator.candidate.grown.log_odds / np.log(2)
        best = list_sites(promoters.sequences, sites.starts[firsts], sites.reverse[firsts], bits, None)
        correlations, weights = _correlations(table.values[rows], profile), regulator.candidate.response[places[rows]]
        order = np.argsort(-correlations * weights, kind="stable")
        genes, own = rows[order], targets.searchsorted(places[rows[order]])
        ranked = (each.tolist() for each in (genes, own, numbers[own], weights[order], correlations[order]))
        for row, target, *evidence in zip(*ranked, strict=True):
            lines.append((regulator.motif.name, names[row], symbols[row], *best[target][:6], *evidence))
    return Columns.of(TARGET_HEADINGS, ([line[place] for line in lines] for place in range(len(TARGET_HEADINGS))))


def _correlations(values: Floats, profile: Floats) -> Floats:
    """Of each row with a profile, over the samples in which the row has a value; 0 where either is flat."""
    z_scores, shape = (summarize_rows(each, 1, standardize=True).values for each in (values, profile[None]))
    return fits(z_scores, np.zeros(len(values), np.intp), shape, 1, standardized=True)
