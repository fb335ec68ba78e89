"""EM for a motif of two blocks with a spacer of variable length between them (Cardon and Stormo 1992)."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.errors import LimitError, ParameterError
from microarray.core.motif import Motif, Site
from microarray.core.parameters import SpanLike
from microarray.core.sequences import Alphabet
from microarray.motif._em_motif._placings import Placings
from microarray.motif._em_motif.proposals import at_width
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.pwm._evidence import ColumnPrior
from microarray.motif.common.pwm.alignment import ANR, OOPS, Alignment, is_likely, note_site_model
from microarray.motif.common.pwm.evidence import ITERATIONS, MIN_END_EVIDENCE, SITE_PENALTY
from microarray.motif.common.pwm.search import widths_for
from microarray.motif.common.pwm.starts import starting_points
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.sites import letter_counts, list_sites, site_letters, with_p_value
from microarray.motif.windows import MAX_WIDTH
from microarray.native.threads import check_interrupt

MAX_ITERATIONS = 50  # as in MEME
TOLERANCE = 1e-6  # nats gained in an iteration, for each letter of the input


class Blocks(NamedTuple):
    """The parameters of the model and, once it is fitted, its evidence."""

    left: Floats
    right: Floats
    spacer_priors: Floats
    expected: float  # sites
    evidence: float = -math.inf

    @property
    def widths(self) -> tuple[int, int]:
        """Of the two blocks."""
        return len(self.left), len(self.right)


def block_widths(width: SpanLike, max_spacer: int, model: str, palindrome: bool, alphabet: Alphabet) -> tuple[int, ...]:
    """The widths that two blocks may have together."""
    if model == ANR:
        raise ParameterError("gap", "two blocks need one site, or zero or one, in each sequence")
    widths = tuple(each for each in widths_for(width, alphabet) if not (palindrome and each % 2))
    if not widths:
        raise ParameterError("width", "two blocks that make a palindrome need an even width")
    if (span := widths[-1] + max_spacer) > MAX_WIDTH:
        raise LimitError(f"two blocks and their spacer can span {MAX_WIDTH} letters at most, not {span}")
    return widths


def align_two_blocks(
    target: Target, spacers: tuple[int, ...], model: str, palindrome: bool, proposed: Sequence[Floats]
) -> Alignment | None:
    """Run EM from each start, move the edges of the best blocks while their evidence grows, and call the sites."""
    note_site_model(target, model)
    longest = target.sequences.longest_run(MAX_WIDTH)
    if not (widths := [width for width in target.widths if width + spacers[0] <= longest]):
        return None
    if not proposed:  # an ordinary motif may be one of the blocks, or both at their commonest spacer
        spans = range(max(widths[0] // 2, 2), min(widths[-1] + spacers[-1], longest) + 1)
        pwms = [start.pwm for start in starting_points(dataclasses.replace(target, widths=tuple(spans)))]
    fit = partial(fit_blocks, target, spacers, model, palindrome)

    def merit(blocks: Blocks) -> float:
        return blocks.evidence - (MIN_END_EVIDENCE / 2 + SITE_PENALTY * blocks.expected) * sum(blocks.widths)

    starts = [each for pwm in proposed or pwms for each in split(target, pwm, widths, spacers, bool(proposed))]
    if not starts:
        return None
    best = max((fit(start, 3 * ITERATIONS) for start in starts), key=merit)
    for _ in range(widths[-1]):
        moved = (each for each in moves(target, best, spacers, palindrome) if sum(each.widths) in widths)
        if (better := max([best, *(fit(each, ITERATIONS) for each in moved)], key=merit)) is best:
            break
        best = better
    return called_sites(target, fit(best, MAX_ITERATIONS), spacers, model)


def split(target: Target, pwm: Floats, widths: list[int], spacers: tuple[int, ...], is_given: bool) -> Iterator[Blocks]:
    """Blocks from the two ends of a PWM; and, unless the user gave it, with the PWM as either block."""
    uniform, frequencies = np.full(len(spacers), 1 / len(spacers)), target.frequencies
    for spacer in sorted(
        {0} if is_given and len(pwm) in widths else {spacers[0], spacers[len(spacers) // 2], spacers[-1]}
    ):
        width = min(widths, key=lambda width: abs(width + spacer - len(pwm)))
        whole = at_width(pwm, width + spacer, frequencies)
        yield Blocks(whole[: width // 2], whole[width // 2 + spacer :], uniform, len(target) / 2)
    if not is_given:
        width = min(widths, key=lambda width: abs(width - 2 * len(pwm)))
        block, blank = at_width(pwm, width // 2, frequencies), np.tile(frequencies, (width - width // 2, 1))
        yield from (Blocks(*pair, uniform, len(target) / 2) for pair in ((block, blank), (blank, block)))


def fit_blocks(
    target: Target, spacers: tuple[int, ...], model: str, palindrome: bool, blocks: Blocks, iterations: int
) -> Blocks:
    """Alternate expectation and maximisation, and measure the evidence as `fit_pwm` does."""
    placings, previous, left = Placings(target, *blocks.widths, spacers), -np.inf, len(blocks.left)
    trials, kind = int(np.count_nonzero(placings.rooms)), target.kinds.pwm._replace(palindrome=palindrome)
    for done in range(iterations + 1):
        check_interrupt()
        fraction = site_prior(blocks, trials, model)
        log_likelihood, counts, spacer_counts, _ = placings.expect(blocks, fraction)
        if done == iterations or abs(log_likelihood - previous) < TOLERANCE * target.size:
            break
        pwm, previous = kind.estimate(counts), log_likelihood
        blocks = Blocks(pwm[:left], pwm[left:], (spacer_counts + 1) / (spacer_counts + 1).sum(), spacer_counts.sum())

    def occam_factor(counts: Floats, fitted: Floats, prior: ColumnPrior | None = None) -> float:
        """The log likelihood that is lost by not knowing some probabilities, whose prior is uniform by default."""
        logs = (prior or ColumnPrior(np.ones((1, counts.shape[1])))).posterior(counts)[0]
        return float(logs.sum() - (counts * np.log(fitted)).sum())

    pwm, sites = np.vstack([blocks.left, blocks.right]), spacer_counts.sum()
    if palindrome:
        counts, pwm = (counts + counts[::-1, ::-1])[:left], pwm[:left]
    evidence = log_likelihood + occam_factor(counts, pwm, target.kinds.pwm.columns)
    evidence += occam_factor(spacer_counts[None], blocks.spacer_priors)
    if model != OOPS:
        evidence += occam_factor(np.array([[sites, max(trials - sites, 0)]]), np.array([fraction, 1 - fraction]))
    return blocks._replace(evidence=evidence)


def site_prior(blocks: Blocks, trials: int, model: str) -> float:
    """The prior probability that a sequence has a site."""
    return 1 if model == OOPS else (min(blocks.expected, trials) + 0.5) / (trials + 1)


def moves(target: Target, blocks: Blocks, spacers: tuple[int, ...], palindrome: bool) -> Iterator[Blocks]:
    """Each block grown, shrunk or shifted by a column. The spacers change to keep the rest of each site in place."""

    def resized(block: Floats, before: int, after: int) -> Floats:
        return np.vstack([target.frequencies, block, target.frequencies])[1 - before : len(block) + 1 + after]

    for outer, inner in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)):
        left, right = resized(blocks.left, outer, inner), resized(blocks.right, inner, outer)
        pairs = [(left, right, 2 * inner)] if palindrome else [(left, blocks.right, inner), (blocks.left, right, inner)]
        for first, second, narrowing in pairs:
            priors = np.interp(np.add(spacers, narrowing), spacers, blocks.spacer_priors)
            if len(first) and len(second):
                yield Blocks(first, second, priors / priors.sum(), blocks.expected)


def called_sites(target: Target, blocks: Blocks, spacers: tuple[int, ...], model: str) -> "BlocksAlignment":
    """The best placing in each sequence that likely has a site, and the motif's score."""
    placings, score = Placings(target, *blocks.widths, spacers), blocks.evidence
    fraction = site_prior(blocks, int(np.count_nonzero(placings.rooms)), model)
    odds, (sites, site_spacers) = placings.expect(blocks, fraction)[-1], placings.best(blocks)
    posteriors = (placings.rooms > 0) * fraction * odds / (1 - fraction + fraction * odds + 1e-300)
    if target.contrast is not None:
        in_pool = Placings(target.contrast.pool.target, *blocks.widths, spacers).expect(blocks, fraction)[-1]
        score = target.contrast.discounted(score, odds, in_pool)
    kept = is_likely(posteriors)
    return BlocksAlignment(
        sites[kept], sum(blocks.widths), posteriors[kept], score=score, blocks=blocks, spacers=site_spacers[kept]
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class BlocksAlignment(Alignment):
    """Sites that each have their own spacer."""

    blocks: Blocks
    spacers: Indices

    @property
    def lengths(self) -> Indices:
        return self.width + self.spacers

    def motif(self, sequences: EncodedSequences, target: Target, log_p_value: float) -> Motif:
        """Its PWM has the commonest spacer, as columns of background; each site shows its own."""
        (left, right), reverse, frequencies = self.blocks.widths, self.sites % 2 == 1, target.frequencies
        lefts, rights = self.starts + reverse * (right + self.spacers), self.starts + ~reverse * (left + self.spacers)
        letters = partial(site_letters, sequences.codes, reverse=reverse)
        counts = letter_counts(np.hstack([letters(lefts, width=left), letters(rights, width=right)]), len(frequencies))
        sites = self.listed(sequences, np.log2(target.kinds.pwm.estimate(counts) / frequencies))
        spacer = int(np.bincount(self.spacers).argmax())
        pwm = np.insert(counts / len(self.sites), [left] * spacer, frequencies, axis=0)
        scores = {"evidence": self.blocks.evidence, "left_block": left, "gap": spacer, "right_block": right}
        motif = Motif("motif", pwm, len(sites), sequences.alphabet, sites, background=frequencies, scores=scores)
        return with_p_value(motif, log_p_value)

    def listed(self, sequences: EncodedSequences, log_odds: Floats) -> list[Site]:
        """The sites and their copies, in input order. `log_odds` has the rows of both blocks."""
        assert self.posteriors is not None
        sites = []
        for spacer in np.unique(self.spacers).tolist():
            has_spacer, scoring = (
                self.spacers == spacer,
                np.insert(log_odds, [len(self.blocks.left)] * spacer, 0, axis=0),
            )
            reverse = self.sites[has_spacer] % 2 == 1
            sites += list_sites(sequences, self.starts[has_spacer], reverse, scoring, self.posteriors[has_spacer])
        places = {name: place for place, name in enumerate(sequences.source.names)}
        return sorted(sites, key=lambda site: (places[site.sequence], site.start))
