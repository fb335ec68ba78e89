"""The Gibbs site sampler (Lawrence et al. 1993): redraw each sequence's site from the matrix of all the others."""

from dataclasses import dataclass

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.method import method
from microarray.core.motif import Motifs
from microarray.core.parameters import Seed, Threads
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike
from microarray.motif.common.settings import BackgroundOrder, Control, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.matrix_search.chains import (
    SWEEPS_PER_ROUND,
    Restarts,
    Sampling,
    best_state,
    draw,
    new_sampler,
    searching_pseudocounts,
)
from microarray.motif.matrix_search.discovery import Request, discover
from microarray.motif.matrix_search.finder import Alignment
from microarray.motif.matrix_search.fitting import Fit, shifted
from microarray.motif.matrix_search.one_each import (
    Sites,
    alignment_of,
    likelihood_ratio,
    likely_part,
    polished,
    reported_sites,
    settled,
    shift_ratios,
)
from microarray.motif.matrix_search.text import Text
from microarray.native.random import stream

REFINED_POSITIONS = 40_000  # over all the last chains


@method("Lawrence et al. 1993, Science")
def gibbs(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    sites: Sites = None,
    restarts: Restarts = 10,
    control: Control = None,
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find motifs by Gibbs sampling, with one site in each sequence.

    Each sequence's site is drawn again and again from the matrix of the other sites, and now and then all the
    sites shift together. Half the chains start at random, and half from enriched words and promising windows.

    >>> found = gibbs(["TTGCATCGGA", "AGCATCGTTT", "CCTAGCATCG"], 6, strand="given")
    >>> found[0].consensus
    'GCATCG'
    """
    request = Request(width, motifs, control, background_order, strand, mask_lowercase, threads, progress)
    return discover(SiteSampler(restarts, seed, reported_sites(sites, control)), sequences, request)


@dataclass(frozen=True)
class SiteSampler(Sampling):
    """Chains whose state is a site for each sequence."""

    sites: str | None

    def run_chain(self, text: Text, width: int, start: Fit | None, sweeps: int, random: np.random.Generator) -> Indices:
        sites = sample_sites(text, width, start, sweeps, random)
        return sites[sites >= 0]

    def refine(self, text: Text, fit: Fit) -> Alignment:
        if part := likely_part(text, fit, self.sites):
            return part
        # In a large text, a chain cannot improve on the best windows.
        chains = range(min(REFINED_POSITIONS // text.size, self.restarts))
        ends = [
            sample_sites(text, fit.width, fit, SWEEPS_PER_ROUND, stream(self.seed, 0, chain), settle=True)
            for chain in chains
        ]
        ends.append(text.windows(fit.width).best_windows(fit.matrix)[0])
        ends = [polished(text, sites, fit.width) for sites in ends]
        sites = max(ends, key=lambda sites: likelihood_ratio(text, sites, fit.width))
        return alignment_of(text, sites, fit.width)


def sample_sites(
    text: Text, width: int, start: Fit | None, sweeps: int, random: np.random.Generator, *, settle: bool = False
) -> Indices:
    """The best alignment that one chain passes through; with `settle`, the best next to any that it passes."""
    sampler = new_sampler(text, width, searching_pseudocounts(text, len(text)), random)
    # With no sites to go by, the first sweep begins by drawing at random.
    sites = np.full(len(text), -1) if start is None else text.windows(width).best_windows(start.matrix)[0]

    def step() -> tuple[Indices, float]:
        sampler.sweep_one(sites, sweeps)
        ratios = shift_ratios(text, sites, width, width // 2)
        shift = draw(ratios, random)
        sites[:] = shifted(text, sites, width, shift - width // 2)
        if settle:
            state = settled(text, sites, width)
            return state, likelihood_ratio(text, state, width)
        return sites.copy(), ratios[shift]

    return best_state(text, step)
