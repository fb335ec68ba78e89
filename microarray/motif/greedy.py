"""Greedy alignment (Hertz and Stormo 1990, 1999): grow many alignments by one best window at a time."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.method import method
from microarray.core.motif import Motifs
from microarray.core.parameters import Integer, Threads
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike
from microarray.motif import _greedy
from microarray.motif.common.settings import BackgroundOrder, Control, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.matrix_search.discovery import Request, discover
from microarray.motif.matrix_search.finder import Alignment, Finder, Trial
from microarray.motif.matrix_search.fitting import Fit, start_from_sites
from microarray.motif.matrix_search.one_each import Sites, alignment_of, likely_part, polished, reported_sites
from microarray.motif.matrix_search.starts import spread_windows, word_starts
from microarray.motif.matrix_search.text import Text
from microarray.native.threads import map_tasks

SAMPLED_POSITIONS, FEWEST_SAMPLED = 40_000, 20
MOST_CYCLES = 20  # after which the other sequences are added in one pass
FIRST_CYCLE_WINDOWS = 8e7  # to score in the first cycle, where every window may start an alignment
SITES_PER_WORD = 20
POSITIONS_PER_TASK = 2_000_000
COMPLETED = 6  # alignments


@method("Hertz and Stormo 1999, Bioinformatics")
def greedy(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    sites: Sites = None,
    beam: Annotated[int, Integer("Alignments kept from one cycle to the next.", 1, 100_000)] = 200,
    control: Control = None,
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find motifs by greedy alignment, with one site in each sequence.

    Many alignments grow side by side. In each cycle, each takes the window that adds most information, from any
    sequence that it has not used, and the best are kept. Nothing is random, and the order of the sequences does
    not matter.

    >>> found = greedy(["ACTGA", "TAGCG", "CTTGC"], 4, strand="given")
    >>> len(found[0].sites)
    3
    """
    request = Request(width, motifs, control, background_order, strand, mask_lowercase, threads, progress)
    return discover(Greedy(beam, reported_sites(sites, control)), sequences, request)


@dataclass(frozen=True)
class Greedy(Finder):
    """The beam search. An alignment is a row of sites, beside its log likelihood ratio."""

    beam: int
    sites: str | None

    def propose(self, trial: Trial) -> list[Fit]:
        width = trial.width
        sample = trial.text.sample(SAMPLED_POSITIONS, width, FEWEST_SAMPLED)
        beam = max(int(self.beam * trial.effort**0.5), 1)
        alignments, ratios = first_sites(trial, sample)
        best = []
        for _ in range(MOST_CYCLES):
            best.append(alignments[0])
            grown, grown_ratios = extend(sample, width, alignments, ratios, trial.threads)
            if not len(grown):
                break
            alignments, ratios = keep_best(grown, grown_ratios, beam)
        # A motif that few sequences hold leads in the early cycles only.
        leaders = [*best[3::3], *unlike(alignments, width)]
        starts = [start_from_sites(trial.text, sites, width) for sites in leaders]
        # Any narrow word has a perfect alignment in so few cycles; only its count tells it from the others.
        starts += word_starts(trial.text, [word for word in trial.words if word.leads and word.span == width], width)
        return map_tasks(partial(self.model.improve, trial.text, iterations=2), starts, trial.threads)

    def refine(self, text: Text, fit: Fit) -> Alignment:
        if part := likely_part(text, fit, self.sites):
            return part
        sites = polished(text, text.windows(fit.width).best_windows(fit.matrix)[0], fit.width)
        return alignment_of(text, sites, fit.width)


def first_sites(trial: Trial, sample: Text) -> tuple[Indices, Floats]:
    """One-site alignments: of every window or, if there are too many, of some and of those round enriched words."""
    width = trial.width
    parts = [spread_windows(sample, width, int(trial.effort * FIRST_CYCLE_WINDOWS / sample.size) + 1)]
    for sites, span, _ in trial.words:
        parts.append(2 * (np.sort(sites)[:SITES_PER_WORD] // 2 + (span - width) // 2))
    sites = np.sort(np.concatenate(parts))
    sites = sites[(sites >= 0) & (sites < 2 * sample.size) & (np.diff(sites, prepend=-1) != 0)]
    weights = sample.windows(width).all_weights[sites // 2]
    return sites[weights > 0, None], np.log(weights[weights > 0])


def extend(text: Text, width: int, alignments: Indices, ratios: Floats, threads: int) -> tuple[Indices, Floats]:
    """Each alignment with its best further window, if any sequence is left."""
    tasks = min(max(len(alignments) * text.size // POSITIONS_PER_TASK, threads), len(alignments))
    results = map_tasks(
        lambda parents: _greedy.best_children(text.windows(width), parents, text.sequence_of(parents)),
        np.array_split(alignments, tasks),
        threads,
    )
    children, gains = (np.concatenate(parts) for parts in zip(*results, strict=True))
    return np.column_stack([alignments, children])[children >= 0], (ratios + gains)[children >= 0]


def keep_best(alignments: Indices, ratios: Floats, beam: int) -> tuple[Indices, Floats]:
    """The best alignments, best first, each once whatever the order and the strand in which it was built."""
    ranking = np.argsort(-ratios, kind="stable")[: 4 * beam]
    rows = np.sort(alignments[ranking], axis=1)
    rows ^= rows[:, :1] % 2
    firsts = {row.tobytes(): rank for rank, row in reversed(list(enumerate(rows)))}
    kept = sorted(firsts.values())[:beam]
    return rows[kept], ratios[ranking[kept]]


def unlike(alignments: Indices, width: int) -> list[Indices]:
    """The first few alignments that are not mostly the same sites as an earlier one."""
    chosen: list[Indices] = []
    left = alignments
    while len(left) and len(chosen) < COMPLETED:
        chosen.append(left[0])
        is_shared = (np.abs(left[:, :, None] - left[0]) < width).any(axis=2)
        left = left[is_shared.mean(axis=1) < 0.5]
    return chosen
