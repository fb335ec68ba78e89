"""Sizing a search to its input. A motif that beats a strong one is strong too, and shows in a small sample."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from microarray.motif.matrix_search.finder import Trial
from microarray.motif.matrix_search.fitting import Fit, Model, best_first
from microarray.motif.matrix_search.starts import word_starts
from microarray.motif.matrix_search.text import Text
from microarray.motif.matrix_search.words import Word, enriched_words
from microarray.native.threads import map_tasks

SCOUTED_SHARES = (1 / 16, 1 / 4)  # of the text, tried before the whole
FEWEST_SCOUTED = 20_000  # positions
SCOUTING_ITERATIONS = 3
DECISIVE = 200  # nats that the best motif should have in the sample
AMPLE = 5000  # nats
CLEAR = 30  # nats; past this, the effort falls as the evidence grows
LEAST_EFFORT = 0.05
FEWEST_SEARCHED = 5_000  # positions

TRIAL_RATIO = 1.65  # between the widths at which searches start
LARGE = 100_000  # positions, past which words find most motifs, and fewer searches will do
EASY = 0.3  # an effort below which the same holds
SPARSE_TRIAL_RATIO = 2.0


class Scouted(NamedTuple):
    """What to search, its enriched words, and the share of the full effort that it needs."""

    sample: Text
    words: list[Word]
    effort: float
    larger: Text  # with sites enough to settle a motif's width


def scout(
    text: Text, widths: Sequence[int], model: Model, worth: Callable[[Fit, Text], float], threads: int
) -> Scouted:
    """Fit the enriched words of ever larger samples, until the `worth` of the best, in nats, is decisive."""
    [width] = trial_widths(widths, math.inf)
    sizes = [int(share * text.size) for share in SCOUTED_SHARES if share * text.size >= FEWEST_SCOUTED]
    for size in [*sizes, text.size]:
        sample = text.sample(size, widths[-1])
        words = enriched_words(sample, widths[-1], threads)
        starts = word_starts(sample, [word for word in words if word.leads], width)
        fits = map_tasks(partial(model.fit, sample, iterations=SCOUTING_ITERATIONS), starts, threads)
        density = max(worth(best_first(fits)[0], sample) if fits else 0, 1) / sample.size
        if density * sample.size >= DECISIVE or sample is text:
            break
    larger = text.sample(max(int(AMPLE / density), sample.size), widths[-1])
    sample = sample.sample(max(int(DECISIVE / density), FEWEST_SEARCHED), widths[-1])
    words = [word._replace(sites=word.sites[word.sites < 2 * (sample.size - word.span)]) for word in words]
    effort = float(np.clip(CLEAR / (density * text.size), LEAST_EFFORT, 1))
    return Scouted(sample, [word for word in words if len(word.sites)], effort, larger)


def trials_for(scouted: Scouted, widths: Sequence[int], threads: int) -> list[Trial]:
    """The searches to make. Where few will do, each word starts only the narrowest that it fits."""
    text, words, effort, _ = scouted
    is_sparse = text.size > LARGE or effort < EASY
    tried = trial_widths(widths, SPARSE_TRIAL_RATIO if is_sparse else TRIAL_RATIO)
    return [
        Trial(
            text,
            width,
            [word for word in words if not is_sparse or word.span > last],
            effort / len(tried),
            is_sparse,
            threads,
        )
        for last, width in zip([0, *tried], tried, strict=False)
    ]


def trial_widths(widths: Sequence[int], ratio: float) -> list[int]:
    """A few of the widths, evenly spread on a logarithmic scale."""
    count = max(round(math.log(widths[-1] / widths[0], ratio)), 1)
    aims = widths[0] * (widths[-1] / widths[0]) ** ((np.arange(count) + 0.5) / count)
    return sorted({widths[np.abs(np.subtract(widths, aim)).argmin()] for aim in aims})
