"""The Gibbs motif sampler (Neuwald, Liu and Lawrence 1995): any number of sites, and a choice of columns.

1. Start with the expected number of sites (`random_sites`, or those of a starting point).
2. Draw for every window whether it is a site (`Chain.site_step`; compiled as `Sampler.sweep_any`).
3. Draw a shift of all the sites, and the active columns (`Chain.phase_shift`, `Chain.column_step`).
4. Keep the best state, until it stops improving (`run_chain`), and restart (`align_by_sampling`).
5. Resample with the columns fixed, and report the sites that half the sweeps had (`resample`).

The polish counts every column in step 5, and sets the sites of a second, similar motif apart (`polished`).
"""

import dataclasses
import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.errors import ParameterError
from microarray.core.method import method
from microarray.core.motif import Motifs
from microarray.core.parameters import Integer, Polish, Seed, Several, Threads, span_values
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike
from microarray.motif.common.pwm.alignment import (
    ANR,
    PRIOR_ODDS,
    Alignment,
    any_number_of_sites,
    best_alignment,
    note_site_model,
    without_overlaps,
)
from microarray.motif.common.pwm.chains import (
    PATIENCE,
    SWEEPS_PER_ROUND,
    Restarts,
    draw,
    fitted_pseudocounts,
    new_sampler,
    plan_chains,
)
from microarray.motif.common.pwm.polish import polished
from microarray.motif.common.pwm.search import MotifSearch
from microarray.motif.common.pwm.starts import starting_points
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.settings import BackgroundOrder, Control, Genes, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.windows import MAX_WIDTH
from microarray.native.random import stream
from microarray.native.threads import check_interrupt

MAX_SPAN = 1.5  # times the number of columns, as in Gibbs 3.2
BLOCKS = 50  # the sites of a block of starts are redrawn together, from the PWM of those in the other blocks
RESAMPLED_LETTERS, RESAMPLINGS = 2e6, (10, 500)  # the letters to sweep at the end, and the fewest and most sweeps

Expected = Annotated[
    int | Sequence[int] | None,
    Several("Sites to expect, for every motif or for each in turn; by default, learnt from the data.", Integer("")),
]
Columns = Annotated[
    int | None,
    Integer("Columns of the motif that count, the rest being masked; by default, any number.", 2, MAX_WIDTH),
]


@method("Neuwald et al. 1995, Protein Science")
def gibbs_motif(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    expected: Expected = None,
    columns: Columns = None,
    restarts: Restarts = 10,
    control: Control = None,
    genes: Genes = None,
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    polish: Polish = True,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find repeated and gapped motifs by Gibbs sampling, with any number of sites in a sequence.

    Sites come and go, and so do the columns that count, so that a motif may have spacers. At the end all the motifs
    are sampled together, competing for the same letters; a site's posterior is the fraction of sweeps that had it.

    >>> found = gibbs_motif(["TTGCATCGGAAGCATCGTTT", "CCTAGCATCGAAGCATCGCA"], 6, strand="given")
    >>> found[0].consensus, found[0].site_count
    ('GCATCG', 4)
    """
    given = () if expected is None else span_values(expected)
    if len(given) not in (0, 1, motifs):
        raise ParameterError("expected", f"give one count, or one for each of the {motifs} motifs, not {len(given)}")
    counts: list[int | None] = [given[number % len(given)] if given else None for number in range(motifs)]
    if columns is not None:
        spans = range(columns, min(int(MAX_SPAN * columns), MAX_WIDTH) + 1)
        width = tuple(spans if width == "auto" else (span for span in span_values(width) if span >= columns))
        if not width:
            raise ParameterError("columns", f"{columns} columns do not fit in the width")
    search = MotifSearch(
        sequences, width, control, genes, background_order, strand, mask_lowercase, threads, any_number=True
    )
    align = partial(align_by_sampling, expected=counts, columns=columns, restarts=restarts, seed=seed, polish=polish)
    found = search.find(align, motifs, progress)
    if len(found) > 1:
        together = resample(search.first, found, counts, stream(seed))
        found = search.find(lambda target: best_alignment(target, [together[target.number]]), len(found), silent)
    return search.result(found, motifs)


def align_by_sampling(
    target: Target, expected: Sequence[int | None], columns: int | None, restarts: int, seed: int, polish: bool
) -> Alignment | None:
    """Run the chains for one motif, and resample from the best state that any of them passed through."""
    note_site_model(target, ANR)
    groups, rounds = plan_chains(target, starting_points(target), restarts)
    ends: dict[int, list[tuple[float, Alignment]]] = {}  # by starting point, whose chains have comparable posteriors
    given = expected[target.number]
    for group, (start, at_random, chains) in enumerate(groups):
        count = given or max(start.posteriors.sum(), 1)
        for random in (stream(seed, target.number, group, chain) for chain in range(chains)):
            if at_random:
                first = random_sites(target, start.width, math.ceil(count), random)
            else:
                first = any_number_of_sites(start.sites, start.posteriors, start.width)
            chain = Chain(target, first, count, np.zeros(target.size, bool), random, roaming=at_random)
            ends.setdefault(id(start), []).append(run_chain(chain, columns, rounds))
    alignments = [max(each, key=lambda end: end[0])[1] for each in ends.values()]
    if (best := best_alignment(target, alignments)) is None or target.is_null:
        return best
    if polish and columns is None:
        target.notes.append("as part of the last step (polish), every column counted in the resampling, however faint")
        best = dataclasses.replace(best, columns=None)
    (frequent,) = resample(target, [best], [given], stream(seed, target.number))
    return polished(target, frequent, ANR) if polish else frequent


def random_sites(target: Target, width: int, count: int, random: np.random.Generator) -> Alignment:
    """So many windows, from anywhere."""
    starts = np.flatnonzero(target.windows(width).all_weights)
    return Alignment(2 * random.choice(starts, min(count, len(starts)), replace=False), width)


def run_chain(chain: "Chain", columns: int | None, rounds: int) -> tuple[float, Alignment]:
    """The likeliest state that a chain passes through after leaving its first, and its log posterior."""
    if columns is not None:
        chain.active[np.argsort(chain.column_ratios(0), kind="stable")[:-columns]] = False
    best, best_round = (-math.inf, Alignment(chain.sites, chain.width)), 0
    for done in range(rounds):
        for _ in range(SWEEPS_PER_ROUND):
            chain.site_step()
        log_posterior = chain.phase_shift(keep_count=columns is not None)
        chain.column_step(keep_count=columns is not None)
        if log_posterior > best[0] and len(chain.sites) > 1:
            state = Alignment(chain.sites, chain.width, columns=np.flatnonzero(chain.active))
            best, best_round = (log_posterior, state), done
        if done - best_round >= PATIENCE:
            break
    return best


class Chain:
    """One motif's sites and active columns. `covered` marks the letters in the sites of all motifs."""

    def __init__(
        self,
        target: Target,
        first: Alignment,
        expected: float,
        covered: Flags,
        random: np.random.Generator,
        *,
        roaming: bool = False,
    ) -> None:
        self.target, self.width, self.covered, self.random = target, first.width, covered, random
        self.active = np.isin(np.arange(self.width), range(self.width) if first.columns is None else first.columns)
        counts, windows = target.tally(first.sites, self.width)[0][self.active], target.windows(self.width)
        pseudocounts = math.sqrt(expected) if roaming else fitted_pseudocounts(counts, target.frequencies)
        self.sampler = new_sampler(target, self.width, pseudocounts, random)
        block = min(target.size // BLOCKS + self.width, windows.longest)
        self.blocks = np.append(np.arange(0, target.size, block), target.size)
        self.starts = max(int(windows.room.sum()) // target.sequences.strands, 1)
        self.prior = PRIOR_ODDS * expected, PRIOR_ODDS * self.starts  # as sites and starts seen beforehand
        self.sites = first.sites[:0]
        self.place(first.sites)

    def place(self, sites: Indices) -> None:
        """Take these sites in place of the current ones, except any that overlap."""
        columns = np.arange(self.width)
        self.covered[self.sites[:, None] // 2 + columns] = False
        sites = np.sort(sites[~self.covered[sites[:, None] // 2 + columns].any(axis=1)])
        self.sites = sites[without_overlaps(sites // 2, np.zeros(len(sites)), self.width)]
        self.covered[self.sites[:, None] // 2 + columns] = True

    def site_step(self) -> None:
        """Visit every window, and draw whether it is a site from the PWM and the number of the other sites."""
        check_interrupt()
        sites, starts = self.prior
        self.sites = self.sampler.sweep_any(
            self.sites, self.active, self.covered, self.blocks, sites, starts + self.starts
        )

    def column_ratios(self, margin: int) -> Floats:
        """For each column in and beside the sites, the log likelihood ratio of being active."""
        counts, backgrounds = self.target.tally(self.sites, self.width, margin)
        return self.target.kinds.pwm.columns.posterior(counts)[0] - backgrounds

    def column_step(self, *, keep_count: bool) -> None:
        """With `keep_count`, switch off one active column and draw its replacement; otherwise draw each on its own."""
        ratios = self.column_ratios(0)
        if keep_count:
            self.active[self.random.choice(np.flatnonzero(self.active))] = False
            self.active[draw(np.where(self.active, -np.inf, ratios), self.random)] = True
        else:
            self.active = ratios + self.random.logistic(size=self.width) > 0

    def phase_shift(self, *, keep_count: bool) -> float:
        """Draw a shift of all the sites, by up to half their width. Returns the log posterior of the new state."""
        reach = self.width // 2
        frames = sliding_window_view(self.column_ratios(reach), self.width)
        totals = (frames[:, self.active] if keep_count else np.logaddexp(frames, 0)).sum(axis=1)
        if (shift := draw(totals, self.random)) != reach:
            self.place(self.target.shifted(self.sites, self.width, shift - reach))
        (sites, starts), found = self.prior, len(self.sites)
        log_prior = math.lgamma(found + sites) + math.lgamma(max(self.starts - found + starts - sites, 1))
        return float(totals[shift] + log_prior - found * math.log(self.target.sequences.strands))


def resample(
    target: Target, alignments: Sequence[Alignment], expected: Sequence[int | None], random: np.random.Generator
) -> list[Alignment]:
    """Sample some motifs together with their columns fixed, and keep the sites that half the sweeps had."""
    covered, chains = np.zeros(target.size, bool), []
    for alignment, count in zip(alignments, expected, strict=False):
        chains.append(Chain(target, alignment, count or len(alignment.sites), covered, random))
    sweeps, history = int(np.clip(RESAMPLED_LETTERS / target.size, *RESAMPLINGS)), [list[Indices]() for _ in chains]
    for _ in range(sweeps):
        for chain, visited in zip(chains, history, strict=True):
            chain.site_step()
            visited.append(chain.sites)
    resampled = []
    for alignment, visited in zip(alignments, history, strict=True):
        windows, times = np.unique(np.concatenate([alignment.sites, *visited]), return_counts=True)
        frequent = any_number_of_sites(windows, times / (1 + sweeps), alignment.width)
        resampled.append(dataclasses.replace(alignment, sites=frequent.sites, posteriors=frequent.posteriors))
    return resampled
