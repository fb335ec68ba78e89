"""Consensus patterns, and the share of the significance level that each gets.

A pattern has a set of bases in each column, with a bit for each base. The shares of all patterns add up to at most 1,
so dividing a p-value by its pattern's share corrects it for any search among them (weighted Bonferroni; Genovese,
Roeder and Wasserman 2006). Short, exact patterns get the most, and each refinement must pay for itself.
"""

import math

import numpy as np

from microarray.core.arrays import Codes, Floats

ANY = 15
CHOICES = np.array([1, 2, 4, 8, 3, 5, 6, 9, 10, 12, ANY], np.uint8)  # one base, either of two, or any
MIN_LETTERS = 5  # a shorter pattern is in nearly every promoter


def from_letters(letters: Codes) -> Codes:
    """The pattern of a k-mer's letters, with non-letters for its spacer."""
    return np.where(letters < 4, 1 << letters, ANY).astype(np.uint8)


def frequencies(pattern: Codes) -> Floats:
    """The pattern as a PWM."""
    allowed = pattern[:, None] >> np.arange(4) & 1
    pwm: Floats = allowed / allowed.sum(axis=1, keepdims=True)
    return pwm


def penalty(pattern: Codes, strands: int) -> float:
    """Minus the logarithm of the pattern's share.

    The shares are those of a random pattern in which each further letter is 3/4 as likely as not having it, each
    further two-base column or spacer is half as likely, and a spacer of n bases is 1/n as likely as one of 1.
    """
    columns = pattern.tolist()
    places = [place for place, bases in enumerate(columns) if bases != ANY]
    letters, twofold = len(places), sum(bases.bit_count() == 2 for bases in columns)
    if letters < MIN_LETTERS:
        return math.inf
    spacers = [right - left - 1 for left, right in zip(places, places[1:]) if right > left + 1]  # noqa: B905, RUF007
    patterns = math.comb(letters, twofold) * 6**twofold * 4 ** (letters - twofold) / strands
    layouts = math.comb(letters - 1, len(spacers)) * math.prod(4 * spacer for spacer in spacers)  # 1 + ... + 1/30 = 4
    kinds = 4 * (4 / 3) ** (letters - MIN_LETTERS) * 2 ** (twofold + 1) * 2 ** (len(spacers) + 1)
    return math.log(patterns * layouts * kinds)
