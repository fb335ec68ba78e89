"""Starting points for the finders, each with its width: a pilot run from enriched k-mers and from single windows."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Floats
from microarray.motif.common.kmers import Shape, letters_of, reverse_complements
from microarray.motif.common.pwm import _seeds
from microarray.motif.common.pwm.evidence import Fit, best_fits, choose_width, fit_pwm, is_hopeless, is_tract
from microarray.motif.common.pwm.priors import Kind
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.sites import site_letters
from microarray.native.threads import check_interrupt, map_tasks

# The search budget. More changes the counts of benchmarks.planted_motifs and accuracy_finders by one or two.
SAMPLE_LETTERS, MIN_SAMPLE_SEQUENCES = 150_000, 32
COMPARED_WINDOWS = 6e7  # seeds cover this many letters over the size of the input: all of it, up to 7,700
WINDOWS_PER_SEED = 200
KMERS_PER_FAMILY, KMERS_EXAMINED = 4, 64
FINALISTS = 5  # of each source of seeds
WIDTH_STEPS = 3
MAX_STARTS, MAX_LEAD = 3, 3  # a start is offered if its score is within so many nats of the best

FRACTIONS = (0.25, 0.75)  # of the sequences with a site: a seed is tried as a rare motif and as a common one
# For a sequence's log odds, its log likelihood ratio under each fraction
_LOG_ODDS = np.arange(-_seeds.MAX_SCORE, _seeds.MAX_SCORE + 1) / _seeds.STEPS_PER_NAT
_GAINS = np.log1p(np.expm1(_LOG_ODDS)[:, None] * FRACTIONS).astype(np.float32)


class Kmer(NamedTuple):
    """One that is more common than expected."""

    enrichment: float  # the log likelihood ratio of its count
    excess: float  # matches
    shape: Shape
    code: int
    is_tract: bool


def starting_points(target: Target, *, palindrome: bool = False) -> list[Fit]:
    """The few most promising motifs, best first. With `palindrome`, only palindromes."""
    kmers = enriched_kmers(target)
    sample = subsample(target, kmers)
    general, word, mirrored = sample.kinds

    def from_kmers(kind: Kind) -> list[Fit]:
        seeds = [(kmer_pwm(sample, kind, kmer), min(kmer.excess, len(sample) / 2)) for kmer in kmers]
        return distinct(sample, [fit_pwm(sample, kind, *seed, iterations=2) for seed in seeds])

    def resized(kind: Kind, fits: list[Fit]) -> list[Fit]:
        check_interrupt()
        return [choose_width(sample, kind, fit, WIDTH_STEPS) for fit in fits]

    seeds = window_seeds(sample, trial_widths(sample.widths), COMPARED_WINDOWS)
    from_windows = [fit_pwm(sample, general, *seed) for seed in seeds]
    fits = resized(general, from_kmers(general) + distinct(sample, from_windows))
    if word and mirrored:
        palindromes = resized(mirrored, distinct(sample, fits))
        fits = palindromes if palindrome else fits + palindromes + resized(word, from_kmers(word))
    best = {id(fit) for fit in distinct(sample, fits)}
    fits = [with_flanks_tried(sample, fit) if id(fit) in best else fit for fit in fits]
    if sample is not target:
        finalists = distinct(sample, (fit for _, fit in best_fits(sample, fits, math.inf)), by_evidence=False)
        refit = [fit_pwm(target, fit.kind, fit.pwm, fit.expected, iterations=2) for fit in finalists[:MAX_STARTS]]
        fits = [choose_width(target, fit.kind, fit, 1) for _, fit in best_fits(target, refit, MAX_LEAD)]
    return distinct(target, (fit for _, fit in best_fits(target, fits, MAX_LEAD)), by_evidence=False)[:MAX_STARTS]


def with_flanks_tried(target: Target, fit: Fit) -> Fit:
    """The fit, or a better one that grows from it with a blank column at each end.

    Sites that were chosen without a column understate it, so `choose_width` alone can stop a column short.
    """
    if fit.width + 2 > target.widths[-1]:
        return fit
    wider = fit_pwm(target, fit.kind, np.vstack([target.frequencies, fit.pwm, target.frequencies]), fit.expected)
    return max(fit, choose_width(target, fit.kind, wider, WIDTH_STEPS), key=lambda each: each.evidence)


def quick_evidence(target: Target) -> float:
    """The best evidence that a fifth of the search budget finds, from single windows at one width."""
    general, _, mirrored = target.kinds
    seeds = window_seeds(target, [target.widths[len(target.widths) // 3]], COMPARED_WINDOWS / 3)
    fits = distinct(target, [fit_pwm(target, general, *seed) for seed in seeds])[:MAX_STARTS]
    resized = (choose_width(target, kind, fit, 1) for fit in fits for kind in (general, mirrored) if kind)
    return max(fit.evidence for fit in resized)


def distinct(target: Target, fits: Iterable[Fit], *, by_evidence: bool = True) -> list[Fit]:
    """The best few fits, or else the first few, leaving out each whose sites lie mostly in an earlier one's."""
    if by_evidence:
        fits = sorted(fits, key=lambda fit: (is_hopeless(target, fit), -fit.evidence))
    chosen, is_taken = list[Fit](), np.zeros(target.size, bool)
    for fit in fits:
        if fit.posteriors[is_taken[fit.sites // 2 + fit.width // 2]].sum() <= fit.posteriors.sum() / 2:
            is_taken[fit.sites[fit.posteriors > 0.1, None] // 2 + np.arange(fit.width)] = True
            chosen.append(fit)
        if len(chosen) == FINALISTS:
            break
    return chosen


def enriched_kmers(target: Target) -> list[Kmer]:
    """Counted over the whole target: the best tract, short k-mers, spaced pairs, and last the best long k-mers."""
    widest, size = target.widths[-1], target.sequences.alphabet.size
    if target.sequences.alphabet.is_nucleic:
        # A rare motif stands out only at a length at which chance matches are rare too.
        longest = int(np.clip(math.log(target.size, size), 8, 10))
        lengths, pairs = (range(5, 7), range(7, longest + 1)), [Shape(6, spacer) for spacer in range(1, 13)]
    else:
        lengths, pairs = (range(3, 4), range(4, 5)), [Shape(2, spacer) for spacer in range(1, 6)]
    short, long = ({Shape(min(k, widest)) for k in family} for family in lengths)
    families = short - long, [shape for shape in pairs if shape.span <= widest], long
    best = (map_tasks(partial(_best_kmers, target), shapes, target.sequences.threads) for shapes in families)
    ranked = [sorted(itertools.chain(*by_shape), reverse=True) for by_shape in best]
    # The matches in tracts come in clumps, which overstates them, so that they would crowd out the other k-mers.
    tracts = [kmer for kmer in ranked[-1] if kmer.is_tract and target.contrast is not None]
    others = ([kmer for kmer in kmers if not kmer.is_tract] for kmers in ranked)
    return tracts[:1] + [kmer for kmers in others for kmer in kmers[:KMERS_PER_FAMILY]]


def _best_kmers(target: Target, shape: Shape) -> list[Kmer]:
    """By the Poisson likelihood ratio of their counts, against those of the control or the background."""
    sequences, size = target.sequences, target.sequences.alphabet.size
    counts = sequences.kmers.totals(shape)
    codes = np.flatnonzero(counts > 1)
    others = reverse_complements(shape.k)[codes] if sequences.both_strands else codes
    codes, forms = codes[codes <= others], 1 + (codes < others)[codes <= others]
    if target.contrast is not None:
        rates = target.contrast.pool.kmer_rates(shape, codes)
    else:
        parts = sequences.background.kmer_probabilities(shape.k // 2 if shape.spacer else shape.k)
        rates = forms * (parts[codes // len(parts)] * parts[codes % len(parts)] if shape.spacer else parts[codes])
    found, expected = counts[codes], np.minimum(rates * sequences.kmers.windows(shape).sum(), counts[codes])
    ratios = found * np.log(found / expected) - found + expected
    best = np.flatnonzero(ratios >= np.sort(ratios)[-KMERS_EXAMINED:].min(initial=np.inf))
    best = best[np.argsort(-ratios[best], kind="stable")]
    tracts = is_tract(np.eye(size)[letters_of(codes[best], size, shape.k)])
    kept = {True: best[tracts][:1], False: best[~tracts][:KMERS_PER_FAMILY]}
    return [Kmer(ratios[at], found[at] - expected[at], shape, codes[at], tract) for tract in kept for at in kept[tract]]


def subsample(target: Target, kmers: list[Kmer]) -> Target:
    """Of a large target: some sequences with each of the best long k-mers, and as many that the content order picks."""
    sequences = target.sequences
    count = max(math.ceil(len(target) * SAMPLE_LETTERS / target.size), MIN_SAMPLE_SEQUENCES)
    if count >= len(target):
        return target
    chosen = [np.flatnonzero(sequences.kmers.windows(Shape(target.widths[-1])))[: count // 2]]
    for kmer in kmers[-KMERS_PER_FAMILY:]:
        starts = sequences.kmers.find(kmer.shape, np.array([kmer.code]))[0]
        chosen.append(np.unique(sequences.sequence_of(starts))[: count // 2 // KMERS_PER_FAMILY])
    sample = sequences.take(np.unique(np.concatenate(chosen)))
    target.notes.append(
        f"starting points were sought in {len(sample):,} of the {len(target):,} sequences, some picked for holding "
        "the k-mers that are most enriched in the whole input"
    )
    probabilities = sample.probabilities if target.contrast is None else target.contrast.pool.probabilities(sample)
    return dataclasses.replace(target, sequences=sample, probabilities=probabilities)


def kmer_pwm(target: Target, kind: Kind, kmer: Kmer) -> Floats:
    """What three sites with the k-mer would say of a motif, at the least width that holds it."""
    size, pattern = target.sequences.alphabet.size, kmer.shape.pattern(kmer.code, target.sequences.alphabet.size)
    spare = next(width for width in target.widths if width >= len(pattern)) - len(pattern)
    rows = np.vstack([kind.columns.posterior(3 * np.eye(size))[1], target.frequencies])
    pwm: Floats = rows[[size] * (spare // 2) + pattern.tolist() + [size] * (spare - spare // 2)]
    return pwm


def trial_widths(widths: tuple[int, ...]) -> list[int]:
    """Widths about a factor of 1.6 apart, from which `choose_width` can reach the others: 8, 12 and 19 for 6 to 24."""
    count = max(round(math.log(widths[-1] / widths[0], 1.6)), 1)
    ideals = np.geomspace(widths[0], widths[-1], 2 * count + 1)[1::2]
    return sorted({min(widths, key=lambda width: abs(width - ideal)) for ideal in ideals})


def window_seeds(target: Target, widths: list[int], compared: float) -> list[tuple[Floats, float]]:
    """The single windows that the other sequences match best: their PWMs, and the sites to expect."""
    sequences, size = target.sequences, target.sequences.alphabet.size
    rows = target.kinds.pwm.columns.posterior(np.eye(size))[1]  # what one site says of a column
    scores, seeds = _in_steps(np.ascontiguousarray(rows.T)), []
    for width in widths:
        check_interrupt()
        windows = target.windows(width)
        usable = np.flatnonzero(windows.all_weights)[: math.ceil(compared / target.size)]
        starts = usable[:: max(width // 4, 1)]  # windows that are so close lead to one motif
        reverse = np.tile(np.arange(sequences.strands) == 1, len(starts))
        letters = site_letters(sequences.codes, starts.repeat(sequences.strands), reverse, width)
        likelihoods = _seeds.seed_likelihoods(
            windows, _in_steps(windows.all_weights), scores, letters, sequences.sequence_of(starts), _GAINS
        )
        ranking = np.argsort(-likelihoods.max(axis=1), kind="stable")
        for best in ranking[: len(usable) // WINDOWS_PER_SEED + FINALISTS]:
            seeds.append((rows[letters[best * sequences.strands]], FRACTIONS[likelihoods[best].argmax()] * len(target)))
    return seeds


def _in_steps(factors: Floats) -> NDArray[np.int16]:
    """Their logarithms, as whole numbers. That of 0 is lower than any score can make up for."""
    steps: NDArray[np.int16] = np.rint(_seeds.STEPS_PER_NAT * np.log(factors + 1e-300)).astype(np.int16)
    return steps
