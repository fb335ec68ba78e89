"""Enriched words, which show a search where to start. They count every occurrence, and are never tested."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.motif.common.spelling import other_strands, short_words
from microarray.motif.matrix_search import _alignment
from microarray.motif.matrix_search.text import Text
from microarray.native.threads import map_tasks

# Words are two halves of some letters each, with a gap between. Each family gives its own best words.
BASE_FAMILIES = ([(3, gap) for gap in range(1, 13)], [(4, 0)], [(2, 0), (3, 0)])
RESIDUE_FAMILIES = ([(2, 0)], [(1, gap) for gap in range(6)])
WORDS_PER_FAMILY = 6
LEADING_WORDS = 2
WORDS_EXAMINED = 40
MOST_EXPLAINED = 0.3  # of a word's occurrences, by better words


class Word(NamedTuple):
    """The occurrences of a word, which spans so many letters."""

    sites: Indices
    span: int
    leads: bool  # among the first of its family


def enriched_words(text: Text, widest: int, threads: int) -> list[Word]:
    """The words that most exceed their expected counts, without mere shifts and variants of better ones."""
    families = [
        [(half, gap) for half, gap in family if 2 * half + gap <= min(widest, text.size - 1)]
        for family in (BASE_FAMILIES if text.letters == 4 else RESIDUE_FAMILIES)
    ]
    return [word for words in map_tasks(partial(_best_words, text), families, threads) for word in words]


def _best_words(text: Text, shapes: list[tuple[int, int]]) -> list[Word]:
    words: list[Word] = []
    is_explained = np.zeros(text.size, bool)
    for sites, span in _ranked_words(text, shapes):
        if is_explained[sites // 2 + span // 2].mean() < MOST_EXPLAINED:
            is_explained[sites[:, None] // 2 + np.arange(span)] = True
            words.append(Word(sites, span, len(words) < LEADING_WORDS))
            if len(words) == WORDS_PER_FAMILY:
                break
    return words


def _ranked_words(text: Text, shapes: list[tuple[int, int]]) -> Iterator[tuple[Indices, int]]:
    """The sites and span of each of the best words."""
    halves = {half: _halves(text, half) for half in {half for half, _ in shapes}}
    ranking = []
    for half, gap in shapes:
        scores = _enrichment(text, *_alignment.tally_words(*halves[half], half + gap, text.letters**half), 2 * half)
        best = np.flatnonzero(scores >= max(np.partition(scores, -WORDS_EXAMINED)[-WORDS_EXAMINED], 1e-9))
        ranking += [(-scores[number], half, gap, number) for number in best.tolist()]
    for _, half, gap, number in sorted(ranking)[:WORDS_EXAMINED]:
        numbers, weights = halves[half]
        forms = [number, int(other_strands(2 * half)[number])] if text.strands == 2 else [number]
        sites = []
        for strand, form in enumerate(dict.fromkeys(forms)):
            left, right = divmod(form, text.letters**half)
            starts = np.flatnonzero((numbers[: -half - gap] == left) & (numbers[half + gap :] == right))
            sites.append(2 * starts[weights[starts] * weights[starts + half + gap] > 0] + strand)
        yield np.concatenate(sites), 2 * half + gap


def _halves(text: Text, half: int) -> tuple[np.typing.NDArray[np.uint16], Floats]:
    """The number of the letters from each start on, and 1 over their background probability (0 if masked)."""
    return short_words(text.codes, text.letters, half), text.windows(half).all_weights


def _enrichment(text: Text, counts: Floats, weights: Floats, length: int) -> Floats:
    """The Poisson log likelihood ratio of each word's count; 0 for a rare word, and for one of two complements."""
    seen, ratios = np.flatnonzero(counts), weights / max(counts.sum(), 1)
    if text.strands == 2:
        others = other_strands(length)[seen]
        seen, others = np.minimum(seen, others), np.maximum(seen, others)
        found, ratios = counts[seen] + counts[others] * (seen != others), (ratios[seen] + ratios[others]) / 2
    else:
        found, ratios = counts[seen], ratios[seen]
    scores = np.zeros(len(counts))
    scores[seen] = np.where((ratios > 1) & (found > 1), found * (np.log(ratios) - 1 + 1 / ratios), 0)
    return scores
