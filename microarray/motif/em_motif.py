"""Motif EM (Lawrence and Reilly 1990), with the site models of Bailey and Elkan (1995).

1. Take a first PWM (`starting_points` or `proposed_starts`).
2. Weight each window by its posterior of being a site (`expectation_step`; compiled as `Expectation.step`).
3. Estimate the PWM from the weighted letters (`maximization_step`).
4. Repeat until the likelihood settles (`expectation_maximization`), and report the sites (`likely_sites`).

The polish then chooses the sites again or, under ANR, sets those of a second motif apart (`polished`).
"""

import dataclasses
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Annotated

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.motif import Motif, Motifs
from microarray.core.parameters import Choice, Flag, Polish, Span, SpanLike, Threads, span_values
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike, as_sequences
from microarray.motif._em_motif._expectation import Expectation
from microarray.motif._em_motif.proposals import Start, proposed_pwms, proposed_starts
from microarray.motif._em_motif.two_blocks import MAX_ITERATIONS, TOLERANCE, align_two_blocks, block_widths
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.pwm.alignment import (
    ANR,
    OOPS,
    SITE_MODELS,
    ZOOPS,
    Alignment,
    any_number_of_sites,
    best_alignment,
    note_site_model,
    one_site_at_most,
)
from microarray.motif.common.pwm.groups import search_groups
from microarray.motif.common.pwm.polish import polished
from microarray.motif.common.pwm.priors import Kind
from microarray.motif.common.pwm.search import MotifSearch
from microarray.motif.common.pwm.starts import starting_points
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.settings import BackgroundOrder, Control, Genes, MaskLowercase, MotifCount, Strand, Width
from microarray.native.threads import check_interrupt

MIN_POSTERIOR = 0.01  # of a window that adds to the posterior of a site that it overlaps

Gap = Annotated[
    SpanLike | None,
    Span("Look for two blocks with so many letters between them; the width is then that of both together.", 0, 80),
]


@method("Lawrence and Reilly 1990, Proteins")
def em_motif(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    sites: Annotated[str, Choice("Sites in each sequence: OOPS, ZOOPS or ANR.", tuple(SITE_MODELS))] = ZOOPS,
    start: Start = None,
    palindrome: Annotated[bool, Flag("Look only for motifs that are their own reverse complement.")] = False,
    gap: Gap = None,
    control: Control = None,
    genes: Genes = None,
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    polish: Polish = True,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find motifs by expectation maximisation, as MEME does.

    A PWM gives each window a probability of being a site, and the windows, weighted by those probabilities, give a
    better PWM. It starts from enriched k-mers and from single windows, unless a start is given. It takes no seed.

    In Python, `start` is a consensus, a list of sites, a `Motif` or several.

    >>> em_motif(["TTGCATCGGA", "AGCATCGTTT", "CCTAGCATCG"], 6, strand="given")[0].consensus
    'GCATCG'
    """
    sequences = as_sequences(sequences)
    if palindrome and not sequences.alphabet.is_nucleic:
        raise InputError("the sequences are protein, which has no palindromes")
    proposed = [] if start is None else proposed_pwms(start, sequences.alphabet)
    if proposed and width == "auto":
        width = tuple(sorted(set(map(len, proposed))))
    if gap is None:
        align = partial(align_by_em, model=sites, palindrome=palindrome, proposed=proposed, polish=polish)
    else:
        width = block_widths(width, span_values(gap)[-1], sites, palindrome, sequences.alphabet)
        align = partial(
            align_two_blocks, spacers=span_values(gap), model=sites, palindrome=palindrome, proposed=proposed
        )
    search = MotifSearch(
        sequences, width, control, genes, background_order, strand, mask_lowercase, threads, any_number=sites == ANR
    )
    found = search.result(search.find(align, motifs, progress), motifs)
    if palindrome:  # each site counts on both strands
        symmetric = [dataclasses.replace(each, matrix=(each.matrix + each.matrix[::-1, ::-1]) / 2) for each in found]
        return dataclasses.replace(found, motifs=symmetric)
    return found


def em_motif_in_groups(
    sequences: EncodedSequences,
    groups: Sequence[Indices],
    widths: Sequence[int],
    threads: int,
    *,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> list[Motif | None]:
    """The best ZOOPS motif of each of many small groups of the sequences, against the others. See `search_groups`."""
    align = partial(align_by_em, model=ZOOPS, palindrome=False, proposed=(), polish=True)
    return search_groups(align, sequences, groups, widths, threads, progress, executor)


def align_by_em(
    target: Target, model: str, palindrome: bool, proposed: Sequence[Floats], polish: bool
) -> Alignment | None:
    """Run EM from each start, and keep the best alignment."""
    note_site_model(target, model)
    if proposed:
        starts = proposed_starts(target, proposed, palindrome)
    else:
        starts = starting_points(target, palindrome=palindrome)
    fitted = [expectation_maximization(target, start.kind, start.pwm, start.expected, model) for start in starts]
    alignments, keep_frame = [likely_sites(target, *each, model) for each in fitted], palindrome or bool(proposed)
    best = best_alignment(target, alignments, palindrome=palindrome, keep_frame=keep_frame)
    return polished(target, best, model, keep_frame=keep_frame) if polish and best else best


def expectation_maximization(
    target: Target, kind: Kind, pwm: Floats, expected: float, model: str
) -> tuple[Floats, float]:
    """The PWM and the expected number of sites, once the likelihood has settled."""
    previous = -np.inf
    for _ in range(MAX_ITERATIONS):
        check_interrupt()
        log_likelihood, expected, counts = expectation_step(target, pwm, expected, model)
        pwm = maximization_step(counts, kind)
        if abs(log_likelihood - previous) < TOLERANCE * target.size:
            break
        previous = log_likelihood
    return pwm, expected


def expectation_step(target: Target, pwm: Floats, expected: float, model: str) -> tuple[float, float, Floats]:
    """Weight each window by its posterior of being a site.

    Returns the log likelihood ratio against the background, the sum of the weights, and the weighted letter counts.
    """
    return Expectation(target.windows(len(pwm)), model == ANR).step(pwm, site_prior(target, len(pwm), expected, model))


def maximization_step(counts: Floats, kind: Kind) -> Floats:
    """The PWM of the expected letter counts, under the Dirichlet mixture prior of this kind of motif.

    A palindrome pools each column with the complement of its mirror image.
    """
    pwm = kind.columns.posterior(counts + counts[::-1, ::-1] if kind.palindrome else counts, sharp=True)[1]
    pwm /= pwm.sum(axis=1, keepdims=True)
    return pwm


def site_prior(target: Target, width: int, expected: float, model: str) -> float:
    """The prior probability of a site in a sequence or, under ANR, at a start. Half a site keeps it from 0 and 1."""
    if model == OOPS:
        return 1
    room = target.windows(width).room
    trials = room.sum() / target.sequences.strands if model == ANR else np.count_nonzero(room)
    return float((min(expected, trials) + 0.5) / (trials + 1))


def likely_sites(target: Target, pwm: Floats, expected: float, model: str) -> Alignment:
    """The sites that the fitted model calls."""
    windows = target.windows(len(pwm))
    if model == OOPS:
        sites = windows.best_windows(pwm)[0]
        return Alignment(sites[sites >= 0], len(pwm))
    if model == ZOOPS:
        return one_site_at_most(target, pwm, expected)
    prior = site_prior(target, len(pwm), expected, model)
    return any_number_of_sites(*Expectation(windows, True).likely_windows(pwm, prior, MIN_POSTERIOR), len(pwm))
