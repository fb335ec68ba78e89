"""The Gibbs motif sampler (Neuwald, Liu and Lawrence 1995): any number of sites, and a choice of columns."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.errors import ParameterError
from microarray.core.method import method
from microarray.core.motif import Motifs
from microarray.core.parameters import Integer, Seed, Several, Threads, span_values
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike
from microarray.motif.common.settings import BackgroundOrder, Control, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.matrix_search.calling import any_number, likely_sites
from microarray.motif.matrix_search.chains import (
    Restarts,
    Sampling,
    best_state,
    draw,
    new_sampler,
    searching_pseudocounts,
)
from microarray.motif.matrix_search.discovery import Request, discover
from microarray.motif.matrix_search.evidence import column_evidence, likeliest_pseudocounts, log_beta
from microarray.motif.matrix_search.finder import Alignment
from microarray.motif.matrix_search.fitting import Fit, Model, shifted, site_counts
from microarray.motif.matrix_search.text import Text
from microarray.motif.windows import LONGEST_BLOCK, MOST_COLUMNS
from microarray.native.random import stream
from microarray.native.threads import check_interrupt, map_tasks

SETTLING_ITERATIONS = 10
PRIOR_WEIGHT = 0.8  # of an expected count that was given, against the sites found
WIDEST_SPAN = 1.5  # times the number of columns
BLOCKS, FEWEST_BLOCKS, SHORTEST_BLOCK = 50, 8, 50  # starts whose sites are redrawn together
RESAMPLING_RUNS = 2
RESAMPLED_POSITIONS, FEWEST_RESAMPLINGS, MOST_RESAMPLINGS = 2e6, 10, 1000  # in each run

Expected = Annotated[
    int | Sequence[int] | None,
    Several("Sites to expect, for every motif or for each in turn; by default, learnt from the data.", Integer("")),
]
Columns = Annotated[
    int | None,
    Integer("Columns of the motif that count, the rest being gaps; by default, any number.", 2, MOST_COLUMNS),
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
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find repeated and gapped motifs by Gibbs sampling, with any number of sites in a sequence.

    Sites come and go, and so do the columns that count, so that a motif may have gaps. At the end all the motifs
    are sampled together, competing for the same letters; a site's posterior is the share of sweeps that had it.

    >>> found = gibbs_motif(["TTGCATCGGAAGCATCGTTT", "CCTAGCATCGAAGCATCGCA"], 6, strand="given")
    >>> found[0].consensus, found[0].site_count
    ('GCATCG', 4)
    """
    counts = () if expected is None else span_values(expected)
    if len(counts) not in (0, 1, motifs):
        raise ParameterError("expected", f"give one count, or one for each of the {motifs} motifs, not {len(counts)}")
    if columns is not None:
        spans = range(columns, min(int(WIDEST_SPAN * columns), MOST_COLUMNS) + 1)
        width = tuple(spans if width == "auto" else (span for span in span_values(width) if span >= columns))
        if not width:
            raise ParameterError("columns", f"{columns} columns do not fit in the width")
    finder = MotifSampler(restarts, seed, counts, columns)
    request = Request(width, motifs, control, background_order, strand, mask_lowercase, threads, progress)
    return discover(finder, sequences, request)


class Chain:
    """One motif's sites and active columns. `covered` marks the letters in the sites of all motifs."""

    def __init__(
        self, text: Text, width: int, sites: Indices, expected: int | None, covered: Flags, random: np.random.Generator
    ) -> None:
        self.text, self.width, self.covered, self.random = text, width, covered, random
        self.sampler = new_sampler(text, width, searching_pseudocounts(text, expected or len(sites)), random)
        self.active = np.ones(width, bool)
        # Even a tiny text needs several blocks: the sites outside one are all that remembers the motif.
        shortest = min(SHORTEST_BLOCK, text.size // FEWEST_BLOCKS + 1)
        block = int(np.clip(text.size // BLOCKS, shortest, LONGEST_BLOCK))
        self.blocks = np.append(np.arange(0, text.size, block), text.size)
        self.starts = max(int(text.windows(width).room.sum()) // text.strands, 1)
        # The prior of the chance of a site at one start, as sites and starts seen beforehand
        odds = PRIOR_WEIGHT / (1 - PRIOR_WEIGHT)
        self.prior = (1, text.size / len(text)) if expected is None else (odds * expected, odds * self.starts)
        self.sites = sites[:0]
        self.place(sites)

    def place(self, sites: Indices) -> None:
        """Take these sites in place of the current ones, except any that overlap."""
        columns = np.arange(self.width)
        self.covered[self.sites[:, None] // 2 + columns] = False
        sites = np.sort(sites[sites >= 0])
        sites = sites[np.diff(sites // 2, prepend=-self.width) >= self.width]
        self.sites = sites[~self.covered[sites[:, None] // 2 + columns].any(axis=1)]
        self.covered[self.sites[:, None] // 2 + columns] = True

    def settle_on(self, columns: Indices | None) -> None:
        """End the search: fix the columns, and take pseudocounts that suit the motif."""
        self.active = np.isin(np.arange(self.width), np.asarray(columns))
        counts = site_counts(self.text, self.sites, self.width)[0][self.active]
        pseudocounts = likeliest_pseudocounts(counts, self.text.frequencies)
        self.sampler = new_sampler(self.text, self.width, pseudocounts, self.random)

    def sample_sites(self) -> None:
        """The site step: one sweep."""
        sites, starts = self.prior
        self.sites = self.sampler.sweep_any(
            self.sites, self.active, self.covered, self.blocks, sites, starts + self.starts
        )

    def sample_columns(self, count: int | None) -> float:
        """The column step: draw a shift, then the columns that count. Returns the log posterior of the state."""
        reach = self.width // 2
        evidence = column_evidence(self.text, self.sites, np.ones(len(self.sites)), self.width, reach)[1]
        frames = evidence[np.arange(2 * reach + 1)[:, None] + np.arange(self.width)]
        worth = np.logaddexp(frames, 0) if count is None else np.sort(frames)[:, -count:]
        shift = draw(worth.sum(axis=1), self.random)
        if shift != reach:
            self.place(shifted(self.text, self.sites, self.width, shift - reach))
        noise = self.random.logistic if count is None else self.random.gumbel
        self.active = active_columns(frames[shift] + noise(size=self.width), count)
        (sites, starts), found = self.prior, len(self.sites)
        log_prior = log_beta(found + sites, max(self.starts - found + starts - sites, 1))
        return float(worth[shift].sum() + log_prior - found * np.log(self.text.strands))


def active_columns(evidence: Floats, count: int | None) -> Flags:
    """So many of the best columns; or those whose evidence is positive, and at least two."""
    active = np.zeros(len(evidence), bool)
    active[np.argsort(-evidence, kind="stable")[: count or max(np.count_nonzero(evidence > 0), 2)]] = True
    return active


@dataclass(frozen=True)
class MotifSampler(Sampling):
    """Chains whose state is any set of sites, with the columns that count."""

    expected: tuple[int, ...]
    columns: int | None
    model = Model("any")

    def after_motif(self) -> "MotifSampler":
        return dataclasses.replace(self, expected=self.expected[1:] + self.expected[:1])

    def for_sample(self, share: float) -> "MotifSampler":
        return dataclasses.replace(self, expected=tuple(math.ceil(count * share) for count in self.expected))

    def chain(self, text: Text, width: int, sites: Indices, covered: Flags, random: np.random.Generator) -> Chain:
        """A chain for the motif that is now sought."""
        return Chain(text, width, sites, self.expected[0] if self.expected else None, covered, random)

    def run_chain(self, text: Text, width: int, start: Fit | None, sweeps: int, random: np.random.Generator) -> Indices:
        if start is None:
            starts = np.flatnonzero(text.windows(width).all_weights)
            sites = 2 * random.choice(starts, min(self.expected[0] if self.expected else len(text), len(starts)))
        else:
            sites = likely_sites(*self.model.posteriors(text, start), width)[0]
        chain = self.chain(text, width, sites, np.zeros(text.size, bool), random)

        def step() -> tuple[Indices, float]:
            for _ in range(sweeps):
                chain.sample_sites()
            log_posterior = chain.sample_columns(self.columns)
            return chain.sites, log_posterior if len(chain.sites) > 1 else -np.inf

        return best_state(text, step)

    def refine(self, text: Text, fit: Fit) -> Alignment:
        fit = self.model.improve(text, fit, SETTLING_ITERATIONS)
        sites, chances = self.model.posteriors(text, fit)
        evidence = column_evidence(text, sites, chances, fit.width, 0)[1]
        # Switching columns off helps the search; but faint ones still help to tell doubtful sites apart.
        columns = np.flatnonzero(active_columns(evidence, self.columns or fit.width))
        [alignment] = self.resample(text, [Alignment(fit, any_number(text, fit, sites, chances)[0], columns=columns)])
        return dataclasses.replace(alignment, fit=self.model.assess(text, alignment.sites, fit.width))

    def conclude(self, text: Text, alignments: list[Alignment]) -> list[Alignment]:
        return self.resample(text, alignments) if len(alignments) > 1 else alignments

    def resample(self, text: Text, alignments: list[Alignment]) -> list[Alignment]:
        """Sample some motifs together with their columns fixed, and keep the sites of most sweeps."""
        runs = map_tasks(partial(self.histories, text, alignments), range(RESAMPLING_RUNS), text.threads)
        return [
            with_frequent_sites(each, [sweep[motif] for run in runs for sweep in run])
            for motif, each in enumerate(alignments)
        ]

    def histories(self, text: Text, alignments: list[Alignment], run: int) -> list[list[Indices]]:
        """The sites of each motif after each sweep of one run."""
        covered, finder, chains = np.zeros(text.size, bool), self, []
        for number, alignment in enumerate(alignments):
            random = stream(self.seed, 0, number, run)
            chains.append(finder.chain(text, alignment.fit.width, alignment.sites, covered, random))
            chains[-1].settle_on(alignment.columns)
            finder = finder.after_motif()
        history = []
        for _ in range(int(np.clip(RESAMPLED_POSITIONS / text.size, FEWEST_RESAMPLINGS, MOST_RESAMPLINGS))):
            for chain in chains:
                check_interrupt()
                chain.sample_sites()
            history.append([chain.sites for chain in chains])
        return history


def with_frequent_sites(alignment: Alignment, history: list[Indices]) -> Alignment:
    """The alignment with the sites that at least half the sweeps had."""
    windows, counts = np.unique(np.concatenate(history), return_counts=True)
    if not len(windows):
        return dataclasses.replace(alignment, posteriors=np.zeros(len(alignment.sites)))
    sites, posteriors = likely_sites(windows, counts / len(history), alignment.fit.width)
    return dataclasses.replace(alignment, sites=sites, posteriors=posteriors)
