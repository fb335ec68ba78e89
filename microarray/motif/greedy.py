"""Greedy alignment (Hertz and Stormo 1990, 1999): grow many alignments by one best window at a time.

1. Begin an alignment at every window, or at a few sites of a starting point (`align_greedily`, `first_alignments`).
2. Add to each alignment its best window from an unused sequence (`extend`; compiled as `best_children`).
3. Drop duplicates, and keep the alignments with most information (`keep_best`).
4. Repeat until every sequence has a site (`beam_search`, `add_the_rest`).

The polish then chooses the sites again (`polished`).
"""

import math
from functools import partial
from typing import Annotated

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.method import method
from microarray.core.motif import Motifs
from microarray.core.parameters import Integer, Polish, Threads
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike
from microarray.motif.common.pwm._alignment import best_children
from microarray.motif.common.pwm.alignment import (
    OOPS,
    Alignment,
    Sites,
    best_alignment,
    growth_factors,
    log_likelihood_ratios,
    log_posterior,
    one_site_at_most,
    site_model,
)
from microarray.motif.common.pwm.evidence import Fit
from microarray.motif.common.pwm.polish import polished
from microarray.motif.common.pwm.search import MotifSearch
from microarray.motif.common.pwm.starts import starting_points
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.settings import BackgroundOrder, Control, Genes, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.common.sites import site_letters
from microarray.native.threads import check_interrupt

# The full search is quadratic. In more letters than this, only the sites of the starting points begin alignments,
# and the beam narrows in proportion. After so many cycles one more site hardly moves a PWM, and many join at once.
FULL_SEARCH_LETTERS, MAX_CYCLES = 2500, 20


@method("Hertz and Stormo 1999, Bioinformatics")
def greedy(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    sites: Sites = None,
    beam: Annotated[
        int, Integer("Alignments kept from one cycle to the next; fewer in a large input.", 1, 100_000)
    ] = 200,
    control: Control = None,
    genes: Genes = None,
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    polish: Polish = True,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find motifs by greedy alignment, with at most one site in each sequence.

    Many alignments grow side by side. In each cycle, each takes the window that adds most information, from any
    sequence that it has not used, and the best are kept. It takes no seed, and the order of the sequences does not
    matter.

    >>> found = greedy(["ACTGA", "TAGCG", "CTTGC"], 4, strand="given")
    >>> len(found[0].sites)
    3
    """
    search = MotifSearch(sequences, width, control, genes, background_order, strand, mask_lowercase, threads)
    align = partial(align_greedily, given_model=sites, beam=beam, polish=polish)
    return search.result(search.find(align, motifs, progress), motifs)


def align_greedily(target: Target, given_model: str | None, beam: int, polish: bool) -> Alignment | None:
    """Search from the sites of each starting point and, in a small input, from every window; keep the best."""
    starts, beam = starting_points(target), math.ceil(beam * min(FULL_SEARCH_LETTERS / target.size, 1))
    model = site_model(target, given_model, starts)
    seeds = [(first_alignments(target, start)[:beam], start) for start in starts]
    if target.size > FULL_SEARCH_LETTERS:
        target.notes.append(
            f"for an input of this size, --beam was cut to {beam}, and only the sites of the starting points began "
            "alignments"
        )
    elif starts:
        seeds.append((2 * np.flatnonzero(target.windows(starts[0].width).all_weights)[:, None], starts[0]))
    grown = [
        beam_search(target, alignments, start.width, beam, None if model == OOPS else start.expected)
        for alignments, start in seeds
        if len(alignments)
    ]
    best = best_alignment(target, grown)
    return polished(target, best, model) if polish and best else best


def first_alignments(target: Target, start: Fit) -> Indices:
    """Rows of a few of a starting point's sites, likeliest first.

    In a large input, the window that is most like a single site is usually not a site.
    """
    likely = one_site_at_most(target, start.pwm, start.expected)
    assert likely.posteriors is not None
    sites, size = (
        likely.sites[np.argsort(-likely.posteriors, kind="stable")],
        min(len(likely.sites) // 4 + 1, MAX_CYCLES // 2),
    )
    return sites[: len(sites) // size * size].reshape(-1, size)


def beam_search(target: Target, alignments: Indices, width: int, beam: int, expected: float | None) -> Alignment:
    """The best alignment that grows from any of these, each a row of sites.

    Under ZOOPS, where so many sites are `expected`, that of any cycle may be the best.
    """
    ratios = log_likelihood_ratios(letter_counts(target, alignments, width), np.zeros(width)).sum(axis=1)
    ratios += np.log(target.windows(width).all_weights[alignments // 2]).sum(axis=1)
    leaders = []
    while alignments.shape[1] < min(target.windows(width).trials, MAX_CYCLES):
        check_interrupt()
        alignments, ratios = keep_best(*extend(target, width, alignments, ratios), beam)
        leaders.append(alignments[0])
    sites = add_the_rest(target, alignments[0], width, expected)
    if expected is not None:
        sites = max([sites, *leaders], key=lambda each: log_posterior(target, each, width, expected))
    return Alignment(sites, width)


def letter_counts(target: Target, alignments: Indices, width: int) -> Indices:
    """By alignment, column and letter."""
    letters = site_letters(target.sequences.codes, alignments.ravel() // 2, alignments.ravel() % 2 == 1, width)
    size, columns = len(target.frequencies), np.arange(len(alignments) * width).reshape(-1, 1, width)
    cells = columns * size + letters.reshape(len(alignments), -1, width)
    return np.bincount(cells.ravel(), minlength=columns.size * size).reshape(-1, width, size)


def extend(target: Target, width: int, alignments: Indices, ratios: Floats) -> tuple[Indices, Floats]:
    """Each alignment with its best further window, and its log likelihood ratio: information content times sites."""
    counts = letter_counts(target, alignments, width)
    used = target.sequences.sequence_of(alignments // 2)
    children, odds = best_children(target.windows(width), growth(counts, alignments.shape[1]), used)
    return np.column_stack([alignments, children]), ratios + np.log(odds)


def growth(counts: Indices, sites: int) -> Floats:
    """The matrix under which a window's odds are the factor by which it would multiply the likelihood ratio."""
    factors = growth_factors(sites)
    matrix: Floats = factors[counts] / factors[sites]
    return matrix


def keep_best(alignments: Indices, ratios: Floats, beam: int) -> tuple[Indices, Floats]:
    """The best alignments, best first, each once whatever the order and the strand in which it was built."""
    rows = np.sort(alignments, axis=1)
    rows ^= rows[:, :1] % 2
    firsts: dict[bytes, int] = {}
    for index in np.argsort(-ratios, kind="stable").tolist():
        firsts.setdefault(rows[index].tobytes(), index)
        if len(firsts) == beam:
            break
    kept = list(firsts.values())
    return rows[kept], ratios[kept]


def add_the_rest(target: Target, sites: Indices, width: int, expected: float | None) -> Indices:
    """Grow one alignment by half in each cycle, from the unused sequences; under ZOOPS, by likely sites only."""
    windows = target.windows(width)
    prior_odds = 0 if expected is None else (windows.trials - expected + 1) / (expected + 1)  # against a site
    while True:
        check_interrupt()
        best, odds = windows.best_windows(growth(target.tally(sites, width)[0].astype(np.intp), len(sites)))
        odds[target.sequences.sequence_of(sites // 2)] = 0
        joining = np.flatnonzero(odds > prior_odds * windows.room)
        if not len(joining):
            return sites
        sites = np.append(sites, best[joining[np.argsort(-odds[joining], kind="stable")[: len(sites) // 2 + 1]]])
