"""From a pattern to a PWM and its sites.

A response has mean 0, so summing it over some windows cancels those that do nothing and counts those that act. The
sums for each letter of a column therefore estimate the letter frequencies of the working sites.
"""

from typing import NamedTuple

import numpy as np

from microarray.analysis.regulators.regions import Promoters, Region
from microarray.core.arrays import Codes, Flags, Floats, Indices, Singles
from microarray.motif.common.sites import letter_counts, site_letters
from microarray.motif.scanning import windows_above

TOLERANCE = 0.1  # of the best z-score; it is near its best over many thresholds, and the lowest keeps most sites
ROUNDS = 2  # more fit noise
FLANK = 4  # columns that a round may add on each side
PSEUDOCOUNT = 0.05  # the background's share of each column
INFORMATIVE = 11.3  # chi-square with 3 degrees of freedom at p = 0.01
MIN_INFORMATION = 0.3  # nats; a slight lean in a flank is only the promoters' composition
MAX_LOSS = 3.0  # nats below the threshold, about one mismatch, down to which windows are looked at


class Sites(NamedTuple):
    """Windows of one width, with their log odds under a PWM."""

    starts: Indices
    reverse: Flags
    scores: Floats
    promoters: Indices
    width: int

    def where(self, chosen: Flags | Indices) -> "Sites":
        """Some of the sites."""
        return Sites(self.starts[chosen], self.reverse[chosen], self.scores[chosen], self.promoters[chosen], self.width)

    def counts(self, promoters: int) -> Indices:
        """For each promoter."""
        return np.bincount(self.promoters, minlength=promoters)


class Grown(NamedTuple):
    """A PWM whose sites are the `windows` that score at least `threshold`. The others are its near misses."""

    log_odds: Floats
    threshold: float
    windows: Sites

    @property
    def sites(self) -> Sites:
        """Those that reach the threshold."""
        return self.windows.where(self.windows.scores >= self.threshold)

    def occupancy(self, promoters: int) -> Floats:
        """For each promoter, its sites, with each near miss counted by its odds against the threshold."""
        amounts = np.exp(np.minimum(self.windows.scores - self.threshold, 0))
        return np.bincount(self.windows.promoters, amounts, promoters).astype(float)


def grow(pwm: Floats, promoters: Promoters, region: Region, response: Singles) -> Grown:
    """Re-estimate a pattern's PWM, flanks included, from the sites that go with high values of the response."""
    log_odds = np.where(pwm.all(axis=1, keepdims=True), 0, log_odds_of(pwm, promoters))
    threshold = np.where(pwm > 0, log_odds, np.inf).min(axis=1).sum() - 1e-2  # every match, despite rounding
    grown = Grown(log_odds, threshold, find_windows(log_odds, threshold - MAX_LOSS, promoters, region))
    for _ in range(ROUNDS):
        if (estimate := _estimate(grown, promoters, response)) is None:
            break
        log_odds, threshold = estimate
        grown = with_best_threshold(log_odds, threshold - MAX_LOSS, promoters, region, response)
    return grown


def log_odds_of(pwm: Floats, promoters: Promoters) -> Floats:
    """Against the promoters' letter frequencies."""
    log_odds: Floats = np.log((1 - PSEUDOCOUNT) * pwm / promoters.sequences.background.frequencies + PSEUDOCOUNT)
    return log_odds


def scores_of(letters: Codes, log_odds: Floats) -> Floats:
    """Of each row of letters. A masked letter adds nothing."""
    scores: Floats = np.pad(log_odds, ((0, 0), (0, 1)))[np.arange(len(log_odds)), letters].sum(axis=1)
    return scores


def find_windows(log_odds: Floats, min_score: float, promoters: Promoters, region: Region) -> Sites:
    """The windows in a region that reach a score. A place that does so on both strands counts on its better one."""
    sequences, width = promoters.sequences, len(log_odds)
    starts, reverse, scores = windows_above(log_odds, min_score, sequences.codes, sequences.both_strands)
    windows = Sites(starts, reverse, scores, sequences.sequence_of(starts), width)
    windows = windows.where(promoters.are_within(region, starts, reverse, width))
    windows = windows.where(np.lexsort((-windows.scores, windows.starts)))
    return windows.where(np.diff(windows.starts, prepend=-1) > 0)


def with_best_threshold(
    log_odds: Floats, min_score: float, promoters: Promoters, region: Region, response: Singles
) -> Grown:
    """With the lowest threshold at which the sites go about as well with the response as at any."""
    windows = find_windows(log_odds, min_score, promoters, region)
    if not len(windows.starts):
        return Grown(log_odds, min_score, windows)
    ranked = windows.where(np.argsort(-windows.scores, kind="stable"))
    z_scores = np.cumsum(response[ranked.promoters], dtype=float) / np.sqrt(np.arange(1, len(ranked.starts) + 1))
    z_scores[:-1][ranked.scores[:-1] == ranked.scores[1:]] = -np.inf  # a threshold cannot part equal scores
    return Grown(
        log_odds,
        float(ranked.scores[np.flatnonzero(z_scores >= z_scores.max() - TOLERANCE * abs(z_scores.max()))[-1]]),
        windows,
    )


def _estimate(grown: Grown, promoters: Promoters, response: Singles) -> tuple[Floats, float] | None:
    """New log odds, and the score that keeps as many sites; None if there is no site."""
    windows, width = grown.windows, grown.windows.width
    letters = _with_flanks(windows, promoters.sequences.codes)
    log_odds = np.pad(grown.log_odds, ((FLANK, FLANK), (0, 1)))
    is_site = windows.scores >= grown.threshold
    if not is_site.any():
        return None
    values = response[windows.promoters].astype(float)
    sums = letter_counts(letters[is_site], 4, values[is_site])
    for column in range(FLANK, FLANK + width):
        # A column's own letter must not decide which windows count for it, so each gets the sites' mean score there.
        own = log_odds[column].take(letters[:, column])
        chosen = windows.scores - own + own[is_site].mean() >= grown.threshold - 1e-2
        sums[column] = np.bincount(letters[chosen, column], values[chosen], 5)[:4]

    background = promoters.sequences.background.frequencies
    deviations = sums - background * sums.sum(axis=1, keepdims=True)
    chi_squares = (deviations**2 / background).sum(axis=1) / max(np.square(values[is_site]).sum(), 1)
    excess = np.maximum(sums, 1e-9)
    pwm = excess / excess.sum(axis=1, keepdims=True)
    new = log_odds_of(pwm, promoters)
    is_informative = (chi_squares > INFORMATIVE) & ((pwm * new).sum(axis=1) > MIN_INFORMATION)
    is_informative[FLANK : FLANK + width] |= grown.log_odds.any(axis=1)
    new[~is_informative] = 0
    # A flank ends at the first two columns in a row that say nothing.
    first, last = FLANK, FLANK + width - 1
    for column in range(FLANK - 1, -1, -1):
        first = column if is_informative[column] and first - column <= 2 else first
    for column in range(FLANK + width, len(new)):
        last = column if is_informative[column] and column - last <= 2 else last
    kept = slice(first, last + 1)
    scores = scores_of(letters[is_site, kept], new[kept])
    return new[kept], float(np.median(scores))


def _with_flanks(windows: Sites, codes: Codes) -> Codes:
    """Beyond either end of the codes stands their last, which is a non-letter."""
    positions = (windows.starts[:, None] + np.arange(-FLANK, windows.width + FLANK)).clip(-1, len(codes) - 1)
    width = positions.shape[1]
    return site_letters(codes[positions].ravel(), np.arange(0, positions.size, width), windows.reverse, width)
