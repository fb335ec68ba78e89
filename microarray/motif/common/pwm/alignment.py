"""A finder's sites: the site models, calling sites from posteriors, and choosing among alignments."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.motif import Motif
from microarray.core.parameters import Choice
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.pwm import _alignment
from microarray.motif.common.pwm.evidence import Fit, best_fits, best_frame, fit_pwm
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.sites import build_motif
from microarray.native.threads import map_tasks

OOPS, ZOOPS, ANR = "one", "zero-or-one", "any"  # sites in a sequence, as the option `sites` calls them
SITE_MODELS = {OOPS: "one site (OOPS)", ZOOPS: "zero or one site (ZOOPS)", ANR: "any number of sites (ANR)"}
PRIOR_ODDS = 0.8 / 0.2  # of an expected number of sites against the sites found, as in Gibbs 3.2

Sites = Annotated[
    str | None,
    Choice("Sites in each sequence; by default the likelier model, or zero or one against a control.", (OOPS, ZOOPS)),
]


@dataclass(frozen=True, eq=False)
class Alignment:
    """Sites of one width. `best_alignment` fills in what the test needs."""

    sites: Indices
    width: int
    posteriors: Floats | None = None
    columns: Indices | None = None  # those that count, in a gapped motif
    fit: Fit | None = None
    score: float = -math.inf

    @property
    def starts(self) -> Indices:
        """The leftmost position of each site."""
        return self.sites // 2

    @property
    def lengths(self) -> int | Indices:
        """Of the sites."""
        return self.width

    def motif(self, sequences: EncodedSequences, target: Target, log_p_value: float) -> Motif:
        """What the user gets."""
        assert self.fit is not None
        ratio = float(log_likelihood_ratios(*target.tally(self.sites, self.width)).sum())
        scores = {"log_likelihood_ratio": ratio, "evidence": self.fit.evidence}
        details = self.starts, self.sites % 2 == 1, self.width, log_p_value
        return build_motif(sequences, *details, posteriors=self.posteriors, scores=scores, columns=self.columns)


def log_likelihood_ratios(counts: Floats | Indices, backgrounds: Floats) -> Floats:
    """For each column of a tally: its own letter frequencies against the background, in nats."""
    frequencies = counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    ratios: Floats = (counts * np.log(np.where(counts > 0, frequencies, 1))).sum(axis=-1) - backgrounds
    return ratios


def site_model(target: Target, given: str | None, starts: Sequence[Fit]) -> str:
    """The model that was given. Or else ZOOPS; but without a control, OOPS if the first start is likelier under it."""
    model, reason = given or ZOOPS, ""
    if given is None and target.contrast is None and starts:
        odds = target.windows(starts[0].width).mean_odds(starts[0].pwm)
        fractions = np.linspace(0, 1, 101)[:, None]
        logs = np.log(1 - fractions + fractions * odds + 1e-300).sum(axis=1)
        model = OOPS if logs[-1] >= np.logaddexp.reduce(logs[:-1]) - math.log(len(logs) - 1) else ZOOPS
        reason = f", which is likelier than {SITE_MODELS[ZOOPS if model == OOPS else OOPS]}"
    note_site_model(target, model, reason)
    return model


def note_site_model(target: Target, model: str, reason: str = "") -> None:
    """Tell the user how many sites a sequence may have."""
    target.notes.append(f"each sequence was taken to have {SITE_MODELS[model]}{reason}")


def fraction_prior(expected: float, trials: int) -> tuple[float, float]:
    """The Beta prior of the fraction of sequences with a site, where so many sites are expected."""
    return 1 + PRIOR_ODDS * expected, 1 + PRIOR_ODDS * max(trials - expected, 0)


def log_posterior(target: Target, sites: Indices, width: int, expected: float) -> float:
    """Of an alignment under ZOOPS, less a constant. Unlike information content, it compares any numbers of sites."""
    (counts, backgrounds), windows = target.tally(sites, width), target.windows(width)
    with_site, without = fraction_prior(expected, windows.trials)
    log_prior = math.lgamma(with_site + len(sites)) + math.lgamma(without + windows.trials - len(sites))
    log_prior -= np.log(windows.room[target.sequences.sequence_of(sites // 2)]).sum()
    return float((target.kinds.pwm.columns.posterior(counts)[0] - backgrounds).sum() + log_prior)


def is_likely(posteriors: Floats) -> Flags:
    """Which are at least a half; or else the two highest, so that there is a motif to show."""
    return (posteriors > 0) & (posteriors >= float(np.sort(posteriors)[-2:].min(initial=0.5)))


def one_site_at_most(target: Target, pwm: Floats, expected: float) -> Alignment:
    """The best window of each sequence that likely has a site, with the probability that it has."""
    windows = target.windows(len(pwm))
    sites, fraction = windows.best_windows(pwm)[0], (expected + 0.5) / (windows.trials + 1)
    posteriors = (sites >= 0) * (1 - (1 - fraction) / (1 - fraction + fraction * windows.mean_odds(pwm)))
    return Alignment(sites[is_likely(posteriors)], len(pwm), posteriors[is_likely(posteriors)])


def any_number_of_sites(windows: Indices, posteriors: Floats, width: int) -> Alignment:
    """The likely sites, which do not overlap, among some windows in rising order.

    A near-palindrome splits its posterior between the strands, and a repetitive site among shifts; so a site's
    posterior sums the windows that share more than half their letters with it.
    """
    starts, running, reach = windows // 2, np.append(0, np.cumsum(posteriors)), (width - 1) // 2
    totals = (
        running[np.searchsorted(starts, starts + reach, "right")] - running[np.searchsorted(starts, starts - reach)]
    )
    apart = np.flatnonzero(without_overlaps(starts, posteriors, width))
    chosen = apart[is_likely(totals[apart])]
    return Alignment(windows[chosen], width, np.minimum(totals[chosen], 1))


def without_overlaps(starts: Indices, scores: Floats, width: int) -> Flags:
    """Which of some sites, in rising order, are kept when each in turn, best first, drops those that overlap it."""
    return _alignment.without_overlaps(starts, np.argsort(-scores, kind="stable"), width)


def best_alignment(
    target: Target, alignments: Sequence[Alignment], *, palindrome: bool = False, keep_frame: bool = False
) -> Alignment | None:
    """The one with the highest score, which is that of the kind of motif that its sites fit best."""
    kinds = [kind for kind in target.kinds if kind and (kind.palindrome or not palindrome)]
    trials = [(alignment, kind) for alignment in alignments if len(alignment.sites) for kind in kinds]

    def measure(index: int) -> Fit:
        (alignment, kind), widths = trials[index], target.widths
        if keep_frame or not kind.palindrome:
            pwm = kind.estimate(target.tally(alignment.sites, alignment.width)[0])
        else:  # its centre may not be that of the sites
            pwm = best_frame(kind, *target.tally(alignment.sites, alignment.width, alignment.width // 4), widths)[1]
        return fit_pwm(target, kind, pwm, len(alignment.sites))

    fits = map_tasks(measure, range(len(trials)), target.sequences.threads)
    for score, best in best_fits(target, fits):
        alignment = next(alignment for (alignment, _), fit in zip(trials, fits, strict=True) if fit is best)
        return dataclasses.replace(alignment, fit=best, score=score)
    return None


def growth_factors(max_count: int) -> Floats:
    """For each count c, (c + 1)^(c + 1) / c^c: how one more such letter multiplies an alignment's likelihood."""
    counts = np.arange(max_count + 1, dtype=np.float64)
    factors: Floats = (counts + 1) * np.exp(counts * np.log1p(1 / np.maximum(counts, 1)))
    return factors


def by_sequence(target: Target, sites: Indices) -> Indices:
    """The site of each sequence, or -1."""
    spread = np.full(len(target), -1)
    spread[target.sequences.sequence_of(sites // 2)] = sites
    return spread
