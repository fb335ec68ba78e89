"""Ranking words: a rough score for every word, then the exact test for the best."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from microarray.core.arrays import Floats, Indices, Singles
from microarray.motif._strings.counting import Segments
from microarray.motif._strings.words import Counts, Family, Word
from microarray.motif.common.significance import Verdicts
from microarray.native.threads import map_tasks


class Candidates(NamedTuple):
    """Some words of a family, by their index in its vocabulary, and how many sequences hold each."""

    family: Family
    words: Indices
    observed: Floats


class Null(Protocol):
    """What words are tested against."""

    def rough_chances(self, segments: Segments, family: Family, observed: Counts) -> Floats | Singles:
        """For each word, about the share of the sequences that would hold it."""

    def test(self, segments: Segments, shortlist: Sequence[Candidates]) -> Verdicts:
        """For the words of the shortlist, in order."""


def log_corrections(families: Sequence[Family], searches: int = 1) -> dict[Family, float]:
    """Bonferroni's factor for a word of each family.

    Each family gets an equal share of the error, but the spaced pairs share one between them.
    """
    pairs = sum(family.spacer > 0 for family in families)
    shares = searches * (len(families) - pairs + (pairs > 0))
    return {
        family: math.log(shares * len(family.vocabulary.values) * (pairs if family.spacer else 1))
        for family in families
    }


def rank_words(
    segments: Segments,
    counts: Mapping[Family, Counts],
    null: Null,
    corrections: Mapping[Family, float],
    most: int,
    threads: int,
) -> list[Word]:
    """About the `most` most significant words, best first."""
    shortlist = shortlisted(segments, counts, null, corrections, most, threads)
    if not shortlist:
        return []
    verdicts = null.test(segments, shortlist)
    families = [part.family for part in shortlist for _ in part.words]
    values = np.concatenate([part.family.vocabulary.values[part.words] for part in shortlist])
    observed = np.concatenate([part.observed for part in shortlist]).astype(np.intp)
    z = (observed - verdicts.expected) / np.sqrt(np.maximum(verdicts.variances, 1e-12))
    log_p_values = verdicts.log_p_values + [corrections[family] for family in families]
    columns = (column.tolist() for column in (values, observed, verdicts.expected, z, log_p_values))
    # Rounded, so that ties fall to the same word on any strand and processor
    return sorted(map(Word, families, *columns), key=lambda word: round(word.log_p_value, 6))


def shortlisted(
    segments: Segments,
    counts: Mapping[Family, Counts],
    null: Null,
    corrections: Mapping[Family, float],
    most: int,
    threads: int,
) -> list[Candidates]:
    """The words with the best rough scores, over all families."""

    def best_of(family: Family) -> tuple[Indices, Singles]:
        observed = counts[family]
        chances = null.rough_chances(segments, family, observed).astype(np.float32)
        scores = surprise(observed, segments.sequence_count, chances) - np.float32(corrections[family])
        words = _highest(scores, most)
        words = words[observed[words] > 0]
        return words, scores[words]

    best = dict(zip(counts, map_tasks(best_of, counts, threads), strict=True))
    every_score = np.concatenate([scores for _, scores in best.values()])
    least = every_score[_highest(every_score, most)].min(initial=np.inf)
    chosen = {family: words[scores >= least] for family, (words, scores) in best.items()}
    return [
        Candidates(family, words, counts[family][words].astype(np.float64))
        for family, words in chosen.items()
        if len(words)
    ]


def surprise(observed: Counts, trials: int, chances: Singles) -> Singles:
    """About -ln p of each binomial count, and negative where it falls short of its mean."""
    shares = np.clip(observed / np.float32(trials), 1e-12, 1 - 1e-6, dtype=np.float32)
    chances = np.clip(chances, 1e-20, 1 - 1e-6)
    divergence = shares * np.log(shares / chances) + (1 - shares) * np.log((1 - shares) / (1 - chances))
    signed: Singles = np.copysign(trials * divergence, shares - chances)
    return np.where(observed > 0, signed, -np.inf)


def _highest(scores: Singles, count: int) -> Indices:
    """Ties go to the first."""
    if len(scores) <= count:
        return np.arange(len(scores))
    least = np.partition(scores, -count)[-count]
    above = np.flatnonzero(scores > least)
    return np.sort(np.concatenate([above, np.flatnonzero(scores == least)[: count - len(above)]]))
