"""Where to start a search: from enriched words, and from single windows. Weak starts are dropped early."""

from functools import partial

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.motif.common.overlaps import correlate
from microarray.motif.matrix_search.evidence import column_priors
from microarray.motif.matrix_search.fitting import STRONG, Fit, Model, best_first, site_counts, smoothed
from microarray.motif.matrix_search.text import Text
from microarray.motif.matrix_search.words import Word
from microarray.native.threads import map_tasks

BLUR = 0.2

BASE_SHARPNESS = 0.45  # the share of a window's own letter in its matrix; the rest is background
SHARES = (0.25, 0.9)  # of the sequences that hold a site, as assumed in screening windows
SCREENED_PER_TASK = 128
SCREENED_PER_KEPT = 30

ROUND_ITERATIONS = (2, 3, 6)
KEPT_SHARE = 0.3
FEWEST_KEPT = 4
MOST_ALIKE = 2


def word_starts(text: Text, words: list[Word], width: int) -> list[Fit]:
    """For each word that fits, the matrix of its occurrences and their flanks."""
    starts = []
    for sites, span, _ in words:
        if span <= width:
            counts = site_counts(text, sites, span, (width - span + 1) // 2)[0][:width]
            starts.append(Fit(blurred(text, smoothed(text, counts)), min(len(sites), len(text)) / 2))
    return starts


def blurred(text: Text, matrix: Floats) -> Floats:
    """With a share of background, so that EM may leave it."""
    return (1 - BLUR) * matrix + BLUR * text.frequencies


def framed(text: Text, matrix: Floats, width: int) -> Floats:
    """At another width: between columns of background, or cut to its most informative run."""
    if (missing := width - len(matrix)) >= 0:
        blank = np.tile(text.frequencies, (missing, 1))
        return np.vstack([blank[: missing // 2], matrix, blank[missing // 2 :]])
    first = np.convolve((matrix**2).sum(axis=1), np.ones(width), "valid").argmax()
    return matrix[first : first + width]


def spread_windows(text: Text, width: int, most: int) -> Indices:
    """Every forward window, or so many of them evenly spread."""
    starts = np.flatnonzero(text.windows(width).all_weights)
    return 2 * (starts if len(starts) <= most else starts[np.arange(most) * len(starts) // most])


def window_starts(text: Text, width: int, screened: int, kept: int, threads: int) -> list[Fit]:
    """Make a matrix of each of many windows, and keep those under which the other sequences are likeliest."""
    sites = spread_windows(text, width, screened)
    rows = _likely_letters(text)

    def matrices(chosen: Indices) -> Floats:
        picked: Floats = rows[text.codes[chosen[:, None] // 2 + np.arange(width)]]
        return picked

    def screen(chosen: Indices) -> Floats:
        odds = text.windows(width).mean_odds(matrices(chosen))
        odds[np.arange(len(chosen)), text.sequence_of(chosen)] = 1
        likelihoods: Floats = np.max([np.log1p(share * (odds - 1)).sum(axis=1) for share in SHARES], axis=0)
        return likelihoods

    batches = np.array_split(sites, len(sites) // SCREENED_PER_TASK + 1)
    ranking = np.argsort(-np.concatenate(map_tasks(screen, batches, threads)), kind="stable")
    return [Fit(matrix, len(text) / 2) for matrix in matrices(sites[ranking[:kept]])]


def _likely_letters(text: Text) -> Floats:
    """Row r: the letter probabilities of a motif's column, given that one site has letter r there."""
    if text.letters == 4:
        return BASE_SHARPNESS * np.eye(4) + (1 - BASE_SHARPNESS) * text.frequencies
    priors = column_priors(text.frequencies)
    strengths = priors.sum(axis=1)[:, None, None]
    pairs = (priors[:, :, None] * (priors[:, None] + np.eye(text.letters)) / strengths / (strengths + 1)).sum(axis=0)
    rows: Floats = pairs / pairs.sum(axis=1, keepdims=True)
    return rows


def promising_starts(text: Text, words: list[Word], width: int, model: Model, effort: float, threads: int) -> list[Fit]:
    """A few partly fitted motifs, best first. `effort` is about the number of windows to score in screening."""
    screened = int(effort / text.size)
    kept = min(screened, text.size) // SCREENED_PER_KEPT + 1
    starts = word_starts(text, words, width) + window_starts(text, width, screened, kept, threads)
    for step, iterations in zip((model.fit, model.improve, model.improve), ROUND_ITERATIONS, strict=True):
        fits = best_first(map_tasks(partial(step, text, iterations=iterations), starts, threads))
        starts = varied(text, fits, max(int(KEPT_SHARE * len(fits)), FEWEST_KEPT))
    return starts


def varied(text: Text, fits: list[Fit], count: int) -> list[Fit]:
    """The first few fits. Many starts reach a strong motif, and must not crowd out one that is slower to show."""
    kept: list[Fit] = []
    for fit in fits:
        strong = (other.matrix - text.frequencies for other in kept if other.evidence > STRONG)
        if sum(correlate(fit.matrix - text.frequencies, other) for other in strong) < MOST_ALIKE:
            kept.append(fit)
        if len(kept) == count:
            break
    return kept
