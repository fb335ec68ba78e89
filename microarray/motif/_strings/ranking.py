"""A quick score for every k-mer, which chooses those that get the exact test."""

from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Indices, Singles
from microarray.motif._strings.vocabulary import Family

TINY = 1e-20


class Kmer(NamedTuple):
    """A tested k-mer."""

    family: Family
    code: int
    sequences: int  # with a match
    expected: float
    z: float
    log_p_value: float  # with Bonferroni's correction, and not capped at 1


def divergence(observed: Singles, expected: Singles, trials: float) -> Singles:
    """The log likelihood ratio of each binomial count, which is about -ln p."""
    total = np.zeros_like(observed)
    for count, mean in (observed, expected), (np.float32(trials) - observed, np.float32(trials) - expected):
        total += count * np.log(np.maximum(count, np.float32(TINY)) / np.maximum(mean, np.float32(1e-7 * trials)))
    return total


def highest(scores: Singles, count: int) -> Indices:
    """The places of the highest finite scores, in order. Ties go to the first."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    places = np.flatnonzero(scores >= max(least, np.finfo(np.float32).min))
    return np.sort(places[np.argsort(-scores[places], kind="stable")[:count]])
