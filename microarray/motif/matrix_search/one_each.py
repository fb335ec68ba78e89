"""Alignments with one site in each sequence, held as a site for each, or -1 where a sequence has no room."""

from typing import Annotated

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.parameters import Choice
from microarray.motif import _greedy
from microarray.motif.matrix_search.calling import at_most_one_each
from microarray.motif.matrix_search.finder import Alignment
from microarray.motif.matrix_search.fitting import (
    MODELS,
    Fit,
    Model,
    log_likelihood_ratios,
    shifted,
    site_counts,
    start_from_sites,
)
from microarray.motif.matrix_search.text import Text
from microarray.native.threads import check_interrupt

MOST_PASSES = 10
MOST_IN_TURN = 5000  # sequences; among more, one site hardly moves the matrix, and all can choose at once
RARE = 0.25  # of the sequences
CLEAR_EVIDENCE = 10  # nats

Sites = Annotated[
    str | None,
    Choice(
        "Sites to report in each sequence; by default one, but zero or one for a rare motif or against a control.",
        MODELS[:2],
    ),
]


def reported_sites(sites: str | None, control: object) -> str | None:
    """What the `sites` setting means. A set that needs a control, such as a cluster, seldom has a site in each."""
    return "zero-or-one" if sites is None and control is not None else sites


def alignment_of(text: Text, sites: Indices, width: int) -> Alignment:
    """The sites, with the evidence for their motif."""
    return Alignment(Model().assess(text, sites[sites >= 0], width), sites[sites >= 0])


def likely_part(text: Text, fit: Fit, sites: str | None) -> Alignment | None:
    """A motif's sites in only those sequences that likely have one; or None, if each sequence is to have a site.

    Left to choose, that is so unless false sites would drown a clear motif.
    """
    if sites == "one" or (sites is None and fit.sites >= RARE * len(text)):
        return None
    fit = Model().improve(text, fit, 2)
    return Alignment(fit, *at_most_one_each(text, fit)) if sites or fit.evidence > CLEAR_EVIDENCE else None


def shift_ratios(text: Text, sites: Indices, width: int, reach: int) -> Floats:
    """The alignment's log likelihood ratio at each shift from -reach to reach."""
    ratios = log_likelihood_ratios(*site_counts(text, sites[sites >= 0], width, reach))
    return np.convolve(ratios, np.ones(width), "valid")


def likelihood_ratio(text: Text, sites: Indices, width: int) -> float:
    """In nats: the number of sites times their information content."""
    return float(shift_ratios(text, sites, width, 0)[0])


def settled(text: Text, sites: Indices, width: int) -> Indices:
    """The alignment once no sequence has a window that would raise its likelihood ratio."""
    windows = text.windows(width)
    for _ in range(MOST_PASSES):
        check_interrupt()
        before, sites = sites, sites.copy()
        if len(sites) <= MOST_IN_TURN:
            _greedy.choose_in_turn(windows, sites)
        else:
            sites = windows.best_windows(start_from_sites(text, sites[sites >= 0], width).matrix)[0]
        if np.count_nonzero(sites != before) <= len(sites) // 200:
            break
    return sites


def polished(text: Text, sites: Indices, width: int) -> Indices:
    """The same, once no shift of all the sites by a column or two would raise it either."""
    sites = settled(text, sites, width)
    for _ in range(MOST_PASSES):
        ratios = shift_ratios(text, sites, width, 2)
        if not (shift := int(ratios.argmax()) - 2):
            break
        moved = settled(text, shifted(text, sites, width, shift), width)
        if likelihood_ratio(text, moved, width) <= ratios[2]:
            break
        sites = moved
    return sites
