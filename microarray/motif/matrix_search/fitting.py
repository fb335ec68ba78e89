"""Fitting a matrix by EM, and measuring its evidence. All four matrix finders compare their candidates this way."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.motif import SIGNIFICANT
from microarray.motif._em_motif import Expectation
from microarray.motif.common.sites import letter_counts
from microarray.motif.matrix_search import _alignment
from microarray.motif.matrix_search.evidence import column_evidence, matrix_cost, share_cost
from microarray.motif.matrix_search.text import Text
from microarray.motif.windows import Windows
from microarray.native.threads import check_interrupt

MODELS = ("one", "zero-or-one", "any")  # sites in a sequence
PSEUDOCOUNT = 0.1  # for a column, and for each letter of the alphabet
SETTLED = 2e-7  # nats for each position, gained in an iteration
POSITIONS_PER_CALL = 30_000_000  # a tenth of a second, after which Ctrl-C is heard
FEWEST_SITES = 1.5
STRONG = 50  # nats of evidence
FAINT = 0.01  # a posterior not worth listing

MOST_SHARPENED = 100  # sequences
SHARPENING_ROUNDS = 3
SHARPENING_PSEUDOCOUNTS, SHARP_PSEUDOCOUNTS = 2, 1.2  # for a column: in choosing sites, and in their matrix

WIDTH_ROUNDS = 5
WIDTH_ITERATIONS = 6
WIDEST_STEP = 10  # columns gained on one side in a round
COLUMN_TOLL, SITE_TOLL = 1.2, 0.04  # nats
FURTHER_TOLLS = (-1, 0.5, 3)  # nats
MOST_FAINT_LOSS = 4  # nats


@dataclass(frozen=True, eq=False)
class Fit:
    """A matrix of probabilities, the number of sites to expect, and the evidence in nats."""

    matrix: Floats
    sites: float
    evidence: float = -np.inf

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.matrix)

    def scaled(self, factor: float) -> Self:
        """As a start in a text that is so many times as large."""
        return dataclasses.replace(self, sites=self.sites * factor, evidence=-np.inf)


@dataclass(frozen=True)
class Model:
    """What is assumed of a motif."""

    sites: str = "zero-or-one"
    palindrome: bool = False

    def expectation(self, text: Text, start: Fit) -> Expectation:
        """The state of EM, before its first step."""
        return Expectation(text.windows(start.width), start.matrix, MODELS.index(self.sites), start.sites)

    def fit(self, text: Text, start: Fit, iterations: int) -> Fit:
        """The motif after so many iterations, or fewer if it settles."""
        state, pseudocounts = self.expectation(text, start), pseudocounts_of(text)
        state.start()
        step = max(POSITIONS_PER_CALL // text.size, 1)
        for done in range(0, iterations, step):
            check_interrupt()
            if state.iterate(pseudocounts, self.palindrome, min(step, iterations - done), SETTLED * text.size):
                break
        cost = matrix_cost(state.counts, state.matrix, text.frequencies, palindrome=self.palindrome)
        if self.sites != "one":
            rarity = text.size / len(text) if self.sites == "any" else 1
            cost += share_cost(state.sites, state.trials, state.share, rarity)
        return Fit(state.matrix, state.sites, state.log_likelihood - cost)

    def improve(self, text: Text, start: Fit, iterations: int) -> Fit:
        """The best of the start, of its fit, and of that fit cut down to its surest sites.

        Among few sequences, EM drifts towards a blurred motif with a site in each, whose evidence is less.
        """
        fits = [start, self.fit(text, start, iterations)]
        if self.sites != "one" and len(text) <= MOST_SHARPENED:
            fits.append(self.fit(text, sharpened(text, fits[1] if start.evidence == -np.inf else start), 1))
        return best_first(fits)[0]

    def posteriors(self, text: Text, fit: Fit) -> tuple[Indices, Floats]:
        """The windows that may be sites, in order, and the chance of each."""
        return self.expectation(text, fit).posteriors(FAINT)

    def assess(self, text: Text, sites: Indices, width: int) -> Fit:
        """The evidence for the motif of some sites. Two iterations let the false ones among them fade."""
        return self.improve(text, start_from_sites(text, sites, width), 2)

    def choose_width(self, text: Text, fit: Fit, widths: Collection[int]) -> Fit:
        """Widen, narrow or shift the motif for as long as its evidence, less a toll on each column, grows.

        The toll never costs a motif its significance, as it would one whose halves lie far apart; and it costs a
        motif that is short of significance only a little, or it would whittle a faint wide one away.
        """
        needed, highest = np.log(len(widths) / SIGNIFICANT), -np.inf
        for _ in range(WIDTH_ROUNDS):
            trials = (self.improve(text, start, WIDTH_ITERATIONS) for start in self.reframings(text, fit, widths))
            toll, highest = column_toll(text, fit), max(highest, fit.evidence)
            floors = (min(needed, highest - MOST_FAINT_LOSS), needed)
            best = max(
                [fit, *trials],
                key=lambda trial: (*(trial.evidence > floor for floor in floors), trial.evidence - toll * trial.width),
            )
            if best is fit:
                break
            fit = best
        return fit

    def reframings(self, text: Text, fit: Fit, widths: Collection[int]) -> list[Fit]:
        """The most promising other runs of columns in and round the sites.

        Columns that helped to choose the sites look better than they are, so several tolls on a column are tried.
        """
        sites, chances = self.posteriors(text, fit)
        margin = WIDEST_STEP
        counts, evidence = column_evidence(text, sites, chances, fit.width, margin)
        totals = np.concatenate([[0], np.cumsum(evidence)])
        frames = [
            (first, width)
            for width in widths
            for first in range(len(evidence) - width + 1)
            if (first, width) != (margin, fit.width) and (not self.palindrome or 2 * first + width == len(evidence))
        ]
        if not frames:
            return []
        firsts, spans = np.transpose(frames)
        gains = totals[firsts + spans] - totals[firsts]
        chosen = sorted({frames[np.argmax(gains - (toll + column_toll(text, fit)) * spans)] for toll in FURTHER_TOLLS})
        return [Fit(smoothed(text, counts[first : first + width]), fit.sites) for first, width in chosen]


def column_toll(text: Text, fit: Fit) -> float:
    """The evidence that a column must bring. Among many sites, even a mere bias of composition brings some."""
    return COLUMN_TOLL + (SITE_TOLL + text.misfit) * fit.sites


def sharpened(text: Text, fit: Fit) -> Fit:
    """The motif of the sequences' best windows, or of as many of the best as make the likeliest alignment."""
    windows, matrix, count = text.windows(fit.width), fit.matrix, fit.sites
    prior = SHARPENING_PSEUDOCOUNTS * text.frequencies
    for _ in range(SHARPENING_ROUNDS):
        counts = _alignment.likeliest_alignment(windows, *ranked_best_windows(windows, matrix), prior)
        count = counts[0].sum()
        matrix = (counts + SHARP_PSEUDOCOUNTS * text.frequencies) / (count + SHARP_PSEUDOCOUNTS)
    return Fit(matrix, count)


def ranked_best_windows(windows: Windows, matrix: Floats) -> tuple[Indices, Indices]:
    """The best window of each sequence that has one, best first, and the number of windows in that sequence."""
    sites, odds = windows.best_windows(matrix)
    ranking = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds)]
    return sites[ranking], windows.room[ranking]


def pseudocounts_of(text: Text) -> Floats:
    """Added to the counts of each column."""
    return PSEUDOCOUNT * text.letters * text.frequencies


def smoothed(text: Text, counts: Floats) -> Floats:
    """Letter probabilities from counts."""
    padded = counts + pseudocounts_of(text)
    matrix: Floats = padded / padded.sum(axis=-1, keepdims=True)
    return matrix


def site_counts(text: Text, sites: Indices, width: int, margin: int = 0) -> tuple[Floats, Floats]:
    """The letter counts of sites, and each column's log probability under the background."""
    return _alignment.tally(text, sites, np.ones(len(sites)), width, margin)


def start_from_sites(text: Text, sites: Indices, width: int) -> Fit:
    """The matrix of some sites, not yet fitted."""
    return Fit(smoothed(text, letter_counts(text.letters_of(sites, width), text.letters)), len(sites))


def log_likelihood_ratios(counts: Floats, backgrounds: Floats) -> Floats:
    """For each column of `site_counts`: its own letter frequencies against the background, in nats."""
    frequencies = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ratios: Floats = (counts * np.log(np.where(counts > 0, frequencies, 1))).sum(axis=1) - backgrounds
    return ratios


def best_first(fits: Collection[Fit]) -> list[Fit]:
    """By falling evidence; last of all, those that have hardly a site."""
    return sorted(fits, key=lambda fit: (fit.sites < FEWEST_SITES, -fit.evidence))


def shifted(text: Text, sites: Indices, width: int, shift: int) -> Indices:
    """The sites moved along the motif, with -1 for each that would leave its sequence or meet a non-letter."""
    moved = np.clip(sites + 2 * np.where(sites % 2, -shift, shift), 0, 2 * text.size - 1)
    fits = (text.windows(width).all_weights[moved // 2] > 0) & (text.sequence_of(moved) == text.sequence_of(sites))
    return np.where(fits & (sites >= 0), moved, -1)
