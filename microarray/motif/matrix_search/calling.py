"""From a fitted matrix, or from the posteriors of windows, to a list of sites."""

from collections.abc import Callable

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.motif.common.sites import held_out_log_odds, letter_counts
from microarray.motif.matrix_search import _alignment
from microarray.motif.matrix_search.evidence import likeliest_pseudocounts
from microarray.motif.matrix_search.fitting import Fit
from microarray.motif.matrix_search.text import Text

LIKELY = 0.5
NEARLY = 0.7
WORTH_JUDGING = 0.1
JUDGING_ROUNDS = 10
JUDGED_SITES = 20_000  # over all the rounds: among many, a site hardly moves the matrix


def is_likely(chances: Floats, least: float = LIKELY) -> Flags:
    """Which chances are high enough. If not even two are, those near the best, so that there is a motif to show."""
    second = float(np.sort(chances)[-2:].min(initial=least))
    return chances >= (least if second >= least else NEARLY * second)


def at_most_one_each(text: Text, fit: Fit) -> tuple[Indices, Floats]:
    """The best window of each sequence that likely has a site, and the chance that it has."""
    windows = text.windows(fit.width)
    sites, odds = windows.best_windows(fit.matrix)
    rooms, means = windows.room[sites >= 0], windows.mean_odds(fit.matrix[None])[0, sites >= 0]
    sites, odds = sites[sites >= 0], odds[sites >= 0]
    elsewhere = np.maximum(means - odds / rooms, 0)

    def weigh(odds: Floats, count: float) -> tuple[Floats, Floats]:
        share = (count + 0.5) / (len(sites) + 1)
        likelihoods = 1 - share + share * (odds / rooms + elsewhere)
        return share * odds / rooms / likelihoods, 1 - (1 - share) / likelihoods

    return judged(text, sites, fit.width, weigh, *weigh(odds, min(fit.sites, len(sites))))


def any_number(text: Text, fit: Fit, windows: Indices, chances: Floats) -> tuple[Indices, Floats]:
    """The likely sites among windows with these posteriors, and their chances."""
    sites, totals = likely_sites(windows, chances, fit.width, WORTH_JUDGING)
    forms = np.maximum(totals / chances[np.searchsorted(windows, sites)], 1)  # on the other strand, or shifted
    room = text.windows(fit.width).room.sum()

    def weigh(odds: Floats, count: float) -> tuple[Floats, Floats]:
        posteriors = 1 - 1 / (1 + odds * forms * (count + 1) / room)
        return posteriors, posteriors

    return judged(text, sites, fit.width, weigh, totals, totals)


def judged(
    text: Text,
    sites: Indices,
    width: int,
    weigh: Callable[[Floats, float], tuple[Floats, Floats]],
    amounts: Floats,
    chances: Floats,
) -> tuple[Indices, Floats]:
    """The sites that are likely by the matrix of the others, and their chances. A false site would fit its own.

    From each site's odds and the number of sites to expect, `weigh` gives the amounts by which the sites count
    in the matrix, and their chances.
    """
    if not len(sites):
        return sites, chances
    letters = text.letters_of(sites, width)
    weights = text.windows(width).all_weights[sites // 2] * text.frequencies[letters].prod(axis=1)
    for _ in range(min(JUDGING_ROUNDS, JUDGED_SITES // len(sites) + 1)):
        prior = likeliest_pseudocounts(letter_counts(letters, text.letters, amounts), text.frequencies)
        odds = np.exp(held_out_log_odds(letters, amounts, text.frequencies, prior.sum())) * weights
        amounts, chances = weigh(odds, chances.sum())
    return sites[is_likely(chances)], chances[is_likely(chances)]


def likely_sites(windows: Indices, chances: Floats, width: int, least: float = LIKELY) -> tuple[Indices, Floats]:
    """Sites that do not overlap, in order, and their posteriors.

    A near-palindrome splits its chance between the strands, and a repetitive site among shifts; so a site's
    posterior sums the windows that share more than half their letters with it.
    """
    starts, running, reach = windows // 2, np.concatenate([[0], np.cumsum(chances)]), (width - 1) // 2
    ends = np.searchsorted(starts, starts + reach, "right")
    totals = running[ends] - running[np.searchsorted(starts, starts - reach)]
    candidates = np.flatnonzero(is_likely(totals, least))
    chosen = _alignment.without_overlaps(starts, candidates[np.argsort(-chances[candidates], kind="stable")], width)
    return windows[chosen], np.minimum(totals[chosen], 1)
