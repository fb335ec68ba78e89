"""The one step that improves on a finder's published algorithm, which `polish=False` leaves out."""

import dataclasses

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.motif.common.pwm import _alignment
from microarray.motif.common.pwm.alignment import (
    OOPS,
    ZOOPS,
    Alignment,
    by_sequence,
    growth_factors,
    log_likelihood_ratios,
    one_site_at_most,
)
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.sites import letter_counts, site_letters
from microarray.native.threads import check_interrupt

MAX_PASSES = 10  # of hill climbing; a guard, since each pass gains less than the last
# Sites are of two motifs if each has five, and in two columns most sites of each have a letter of their own.
MIN_SITES_APART, MIN_DIFFERENCES, CONSERVED = 5, 2, 0.75


def polished(target: Target, alignment: Alignment, model: str, *, keep_frame: bool = False) -> Alignment:
    """With the sites chosen again, as suits the site model."""
    assert alignment.fit is not None
    if target.is_null:
        return alignment
    if model == ZOOPS:
        step = "the sites were chosen again, allowing for the uncertainty of the PWM (variational Bayes)"
        better = one_site_at_most(target, alignment.fit.pwm, alignment.fit.expected)
    elif model == OOPS:
        step = "the sites were moved to the windows that add most information"
        better = most_informative(target, alignment, 0 if keep_frame else alignment.width // 4)
    else:
        step = "any sites of a second, similar motif were set apart"
        better = without_second_motif(target, alignment)
    target.notes.append(f"in a last step (polish), {step}; --no-polish leaves that out")
    return dataclasses.replace(better, fit=alignment.fit, score=alignment.score)


def most_informative(target: Target, alignment: Alignment, reach: int) -> Alignment:
    """The alignment with the highest likelihood ratio that moving single sites, and shifting all, can reach."""
    width, windows, factors = alignment.width, target.windows(alignment.width), growth_factors(len(target))

    def settled(sites: Indices) -> tuple[float, Indices]:
        state = by_sequence(target, sites)
        for _ in range(MAX_PASSES):
            check_interrupt()
            if not _alignment.choose_in_turn(windows, state, factors):
                break
        return log_likelihood_ratios(*target.tally(state[state >= 0], width)).sum(), state[state >= 0]

    # Frame after frame, best first, is shifted and settled again: a worse one may lie on the way to a better.
    ratio, sites = settled(alignment.sites)
    found, shifted = {ratio: sites}, set[float]()
    while len(shifted) < MAX_PASSES and (left := found.keys() - shifted):
        shifted.add(ratio := max(left))
        ratios = log_likelihood_ratios(*target.tally(found[ratio], width, reach))
        # Choosing the sites again wins back about a nat for each column, so the other shifts are hopeless.
        shifts = np.flatnonzero(np.convolve(ratios, np.ones(width), "valid") > max(found) - width) - reach
        found.update(settled(target.shifted(found[ratio], width, shift)) for shift in shifts.tolist() if shift)
    return Alignment(found[max(found)], width)


def without_second_motif(target: Target, alignment: Alignment) -> Alignment:
    """If the sites are clearly of two motifs, those of the commoner. Under ANR, a blur of two beats either alone."""
    sites, size, prior = alignment.sites, len(target.frequencies), target.kinds.pwm.columns
    letters = site_letters(target.sequences.codes, sites // 2, sites % 2 == 1, alignment.width)

    def counts_of(is_first: Flags) -> Floats:
        return np.vstack([letter_counts(letters[part], size) for part in (is_first, ~is_first)])

    def reassigned(is_first: Flags) -> Flags:
        first, second = np.split(prior.posterior(counts_of(is_first))[1], 2)
        likelier: Flags = np.log(first / second)[np.arange(alignment.width), letters].sum(axis=1) > 0
        return likelier

    together = letter_counts(letters, size)
    splits = map(reassigned, (letters == together.argmax(axis=1)).T)  # by each column's commonest letter
    is_first = max(splits, key=lambda split: prior.posterior(counts_of(split))[0].sum())
    counts, sizes = counts_of(is_first), np.bincount(~is_first, minlength=2)
    gain = prior.posterior(counts)[0].sum() - prior.posterior(together)[0].sum() - len(sites) * np.log(2)
    counts = counts.reshape(2, -1, size)
    differs = (counts.max(axis=2) >= CONSERVED * sizes[:, None]).all(axis=0) & np.not_equal(*counts.argmax(axis=2))
    if gain <= 0 or sizes.min() < MIN_SITES_APART or differs.sum() < MIN_DIFFERENCES:
        return alignment
    assert alignment.posteriors is not None
    kept = is_first == (sizes[0] >= sizes[1])
    return dataclasses.replace(alignment, sites=sites[kept], posteriors=alignment.posteriors[kept])
