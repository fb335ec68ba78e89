"""Measuring a motif: its evidence, its best width, and its score.

The evidence is the log Bayes factor of "some motif" against "background alone", where a sequence has no site, one or
two. A Bayes factor averages the likelihood ratio over every PWM and every placing of sites, so under the background its
mean is 1, and it passes 1/p with probability at most p, however hard one searches. Variational Bayes gives a lower
bound on it.
"""

import math
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.motif.common.pwm import _evidence
from microarray.motif.common.pwm.priors import Kind
from microarray.motif.common.pwm.target import Target

ITERATIONS = 3  # of variational Bayes at a time; the first two move a PWM most
MARGIN = 10  # columns that a motif may gain on each side in one step
SITE_PENALTY = 0.03  # nats for each site and column: among many sites, a mere bias of composition brings about so much
MIN_END_EVIDENCE = 2  # nats; a column of background passes it less than once in 200
MIN_SITES = 1.5  # expected sequences with a site; one is no motif
MAX_PERIODIC = 0.8  # of a motif's information: GGGGCGGGGC has 0.65, and AAAATTTT 0.5
MAX_TRACT = 2 / 3  # of a motif's letters that are A, or T: GTAAACAA has 0.62, and TGAAAAATTT 0.5


class Fit(NamedTuple):
    """A PWM of some kind, the windows that may be its sites, and their posteriors."""

    kind: Kind
    evidence: float
    pwm: Floats
    expected: float  # sequences with a site
    repeated: float  # the fraction of those that have a second
    sites: Indices
    posteriors: Floats

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.pwm)


def fit_pwm(target: Target, kind: Kind, pwm: Floats, expected: float, iterations: int = ITERATIONS) -> Fit:
    """The evidence for the motif that lies near a PWM, where so many sequences are expected to have a site."""
    windows = target.windows(len(pwm))
    fit = Fit(kind, *_evidence.refine(windows, kind.columns, pwm, expected, iterations, kind.palindrome))
    return fit._replace(evidence=fit.evidence + kind.log_prior)


def choose_width(target: Target, kind: Kind, fit: Fit, steps: int) -> Fit:
    """Shift and resize a motif, as one of this kind, until its sites suggest no other frame, or for so many steps."""
    for _ in range(steps):
        counts, backgrounds = target.tally(fit.sites, fit.width, MARGIN, fit.posteriors)
        first, pwm = best_frame(kind, counts, backgrounds + SITE_PENALTY * fit.posteriors.sum(), target.widths)
        is_settled = (first, len(pwm)) == (MARGIN, fit.width) and kind is fit.kind
        fit = fit_pwm(target, kind, pwm, fit.expected)
        if is_settled:
            break
    return fit


def best_frame(kind: Kind, counts: Floats, backgrounds: Floats, widths: tuple[int, ...]) -> tuple[int, Floats]:
    """The run of columns that has most evidence, and no weak column at an end: its first column, and its PWM.

    `backgrounds` has the log probability of each column's letters if it is not part of the motif.
    """
    firsts, lasts = _frames(len(counts), widths)
    if kind.palindrome:
        # Entry [i, j] is for columns i and j as mirror images. A frame's pairs lie on one antidiagonal.
        left, right = np.triu_indices(len(counts))
        is_pair = left < right
        logs = kind.columns.posterior(counts[left] + is_pair[:, None] * counts[right, ::-1])[0]
        gains = np.zeros((len(counts), 2 * len(counts)))
        gains[left, left + right] = logs - backgrounds[left] - is_pair * backgrounds[right]
        totals = gains[::-1].cumsum(axis=0)[::-1][firsts, firsts + lasts]
        weak_ends = 1 * (gains[firsts, firsts + lasts] < MIN_END_EVIDENCE)
    else:
        gains = kind.columns.posterior(counts)[0] - backgrounds
        running, is_weak = gains.cumsum(), 1 * (gains < MIN_END_EVIDENCE)
        totals, weak_ends = running[lasts] - running[firsts] + gains[firsts], is_weak[firsts] + is_weak[lasts]
    best = np.argmax(totals - MIN_END_EVIDENCE * weak_ends)
    return int(firsts[best]), kind.estimate(counts[firsts[best] : lasts[best] + 1])


@cache
def _frames(columns: int, widths: tuple[int, ...]) -> tuple[Indices, Indices]:
    """The first and last column of every run of one of the widths."""
    frames = np.array([(first, first + width - 1) for width in widths for first in range(columns - width + 1)])
    return frames[:, 0], frames[:, 1]


def is_tract(pwms: Floats) -> Flags:
    """For a PWM or for each of several, whether it is a poly(dA:dT) tract."""
    sums, (width, letters) = pwms.sum(axis=-2), pwms.shape[-2:]
    is_rich: Flags = (np.maximum(sums[..., 0], sums[..., 3]) > MAX_TRACT * width) & (letters == 4)
    return is_rich


def is_hopeless(target: Target, fit: Fit) -> bool:
    """Whether a fit has too few sites, or is a tract that no control can discount.

    Genomes have far more tracts than a Markov chain of low order predicts.
    """
    return fit.expected < MIN_SITES or (target.contrast is None and bool(is_tract(fit.pwm)))


def is_plausible(target: Target, fit: Fit) -> bool:
    """Whether a fit has sites, and is more than a repeat of one to three letters or a poly(dA:dT) tract."""

    def information(period: int) -> float:
        """If columns that lie a period apart had the same letter probabilities."""
        phases = np.arange(fit.width) % period == np.arange(period)[:, None]
        counts = phases @ fit.pwm
        return float((counts * np.log(counts * counts.shape[1] / phases.sum(axis=1)[:, None])).sum())

    periodic = (information(period) for period in (1, 2, 3) if fit.width >= 3 * period)
    return not is_hopeless(target, fit) and max(periodic, default=0) <= MAX_PERIODIC * information(fit.width)


def best_fits(target: Target, fits: Iterable[Fit], lead: float = 0) -> list[tuple[float, Fit]]:
    """The fits whose score is within `lead` of the best, with their scores, best first.

    A score is the evidence, less what the control explains, so only the fits with enough evidence need scoring.
    If no fit is plausible, the one with most evidence is returned, with no score.
    """
    ranked, scored, best = sorted(fits, key=lambda fit: -fit.evidence), [], -math.inf
    for fit in ranked:
        if fit.evidence < best - lead:
            break
        if is_plausible(target, fit):
            score = fit.evidence
            if (contrast := target.contrast) is not None:
                odds = (
                    each.windows(fit.width).mean_odds(fit.pwm, fit.repeated) for each in (target, contrast.pool.target)
                )
                score = contrast.discounted(score, *odds)
            scored.append((score, fit))
            best = max(best, score)
    leaders = sorted((pair for pair in scored if pair[0] >= best - lead), key=lambda pair: -pair[0])
    return leaders or [(-math.inf, fit) for fit in ranked[:1]]
