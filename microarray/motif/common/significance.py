"""Tail probabilities as natural logarithms, so that none underflows. SciPy takes too long to import.

Sums of counts use the saddlepoint approximation with a continuity correction (Lugannani and Rice 1980;
Skovgaard 1987), which keeps its relative accuracy far into the tail.
"""

import math
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats

NEWTON_STEPS = 60
TOLERANCE = 1e-6
TINY = 1e-300


def log_normal_tail(z: Floats) -> Floats:
    """ln P(Z > z), for a standard normal Z."""
    near = np.log([0.5 * math.erfc(min(value, 30) / math.sqrt(2)) for value in z.tolist()])
    far = np.maximum(z, 30)
    return np.where(z < 30, near, -(far**2) / 2 - np.log(far * math.sqrt(2 * math.pi)) - 1 / far**2)


def log_binomial_tails(observed: Floats, trials: Floats, chances: Floats) -> Floats:
    """ln P(sum ≥ observed) for each row of `chances`, whose columns are groups of `trials` independent trials."""
    chances = np.clip(chances, TINY, 1 - 1e-12)
    target = np.maximum(observed - 0.5, (trials * chances).sum(axis=1))
    tilt = np.zeros(len(chances))
    for _ in range(NEWTON_STEPS):
        scale = 1 + chances * np.expm1(tilt)[:, None]
        tilted = chances * np.exp(tilt)[:, None] / scale
        mean, variance = (trials * tilted).sum(axis=1), (trials * tilted * (1 - tilted)).sum(axis=1)
        step = _newton_step(mean, variance, target)
        if np.abs(step).max(initial=0) < TOLERANCE:
            break
        tilt += step
    return _saddlepoint_tail(tilt * mean - (trials * np.log(scale)).sum(axis=1), tilt, variance)


class Verdicts(NamedTuple):
    """For each of several counts: its mean and variance by chance, and ln P(as high a count)."""

    expected: Floats
    variances: Floats
    log_p_values: Floats


def log_hypergeometric_tails(observed: Floats, sizes: Floats, marked: Floats, odds: Floats) -> Verdicts:
    """Tests the number of marked items in a stratified draw, for each row of `marked` and `odds`.

    From stratum g, `sizes[0, g]` items are drawn and `sizes[1, g]` left; `marked[:, g]` of them all are
    marked, and `odds[:, g]` is the odds ratio by which the draw favours those.
    """
    (drawn, others), total = sizes, sizes.sum(axis=0)
    marked = np.clip(marked, 1e-6, total - 1e-6)

    def cells(tilt: Floats) -> Floats:
        """The expected two-by-two table of each stratum."""
        ratio = odds * np.exp(tilt)[:, None]
        corners = (
            _corner(drawn, marked, total, ratio),
            _corner(drawn, total - marked, total, 1 / ratio),
            _corner(others, marked, total, 1 / ratio),
            _corner(others, total - marked, total, ratio),
        )
        return np.stack(corners)

    def curvature(table: Floats) -> Floats:
        curvatures: Floats = table[0] * table[1] / drawn + table[2] * table[3] / others
        return curvatures

    def variance(table: Floats) -> Floats:
        variances: Floats = (1 / (1 / table).sum(axis=0)).sum(axis=1)
        return variances

    tilt = np.zeros(len(marked))
    null = table = cells(tilt)
    expected = null[0].sum(axis=1)
    target = np.maximum(observed - 0.5, expected)
    for _ in range(NEWTON_STEPS):
        step = _newton_step(table[0].sum(axis=1), variance(table), target)
        if np.abs(step).max(initial=0) < TOLERANCE:
            break
        tilt += step
        table = cells(tilt)
    divergence = (table * np.log(table / null)).sum(axis=(0, 2))
    varies = (marked > 0.5) & (marked < total - 0.5)
    conditioning = np.where(varies, curvature(table) / curvature(null), 1).prod(axis=1)
    return Verdicts(expected, variance(null), _saddlepoint_tail(divergence, tilt, variance(table) * conditioning))


def _corner(row: Floats, column: Floats, total: Floats, ratio: Floats) -> Floats:
    """The cell of a two-by-two table with these margins and this odds ratio."""
    rest = total - row - column
    linear = rest + ratio * (row + column)
    root = np.sqrt(rest**2 + (ratio * (row - column)) ** 2 + 2 * ratio * (rest * (row + column) + 2 * row * column))
    # Each form of the quadratic's root avoids the other's loss of digits.
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(linear > 0, 2 * ratio * row * column / (linear + root), (root - linear) / (2 * (1 - ratio)))


def _newton_step(mean: Floats, variance: Floats, target: Floats) -> Floats:
    """Towards the tilt that gives the target mean. The logarithm of a small mean is nearly linear in the tilt."""
    return np.clip(np.log((target + TINY) / (mean + TINY)) * mean / np.maximum(variance, TINY), -4, 4)


def _saddlepoint_tail(divergence: Floats, tilt: Floats, variance: Floats) -> Floats:
    """A count at or below its mean gets probability 1."""
    is_above = divergence > 1e-6
    root = np.sqrt(2 * np.where(is_above, divergence, 1))
    scaled_tilt = np.where(is_above, 2 * np.sinh(tilt / 2) * np.sqrt(variance), 1)
    return np.where(is_above, log_normal_tail(root + np.log(scaled_tilt / root) / root), 0)
