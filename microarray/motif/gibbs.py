"""The Gibbs site sampler (Lawrence et al. 1993): redraw each sequence's site from the PWM of all the others.

1. Start with a site in each sequence (`random_sites` or `sites_of`).
2. Remove each site in turn, and draw another by its odds (`predictive_update`; compiled as `Sampler.sweep_one`).
3. Every few sweeps, shift all the sites together (`phase_shift`).
4. Keep the best state, until it stops improving (`run_chain`), and restart (`align_by_sampling`).

The polish then chooses the sites again (`polished`).
"""

import math
from functools import partial

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.method import method
from microarray.core.motif import Motifs
from microarray.core.parameters import Polish, Seed, Threads
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike
from microarray.motif.common.pwm._sampler import Sampler
from microarray.motif.common.pwm.alignment import (
    OOPS,
    ZOOPS,
    Alignment,
    Sites,
    best_alignment,
    by_sequence,
    fraction_prior,
    log_posterior,
    one_site_at_most,
    site_model,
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
from microarray.motif.common.pwm.evidence import Fit
from microarray.motif.common.pwm.polish import polished
from microarray.motif.common.pwm.search import MotifSearch
from microarray.motif.common.pwm.starts import starting_points
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.settings import BackgroundOrder, Control, Genes, MaskLowercase, MotifCount, Strand, Width
from microarray.native.random import stream
from microarray.native.threads import check_interrupt


@method("Lawrence et al. 1993, Science")
def gibbs(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    sites: Sites = None,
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
    """Find motifs by Gibbs sampling, with at most one site in each sequence.

    Each sequence's site is drawn again and again from the PWM of the other sites, and now and then all the sites
    shift together. Half the chains start at random, and half from enriched k-mers and promising windows.

    >>> found = gibbs(["TTGCATCGGA", "AGCATCGTTT", "CCTAGCATCG"], 6, strand="given")
    >>> found[0].consensus
    'GCATCG'
    """
    search = MotifSearch(sequences, width, control, genes, background_order, strand, mask_lowercase, threads)
    align = partial(align_by_sampling, given_model=sites, restarts=restarts, seed=seed, polish=polish)
    return search.result(search.find(align, motifs, progress), motifs)


def align_by_sampling(
    target: Target, given_model: str | None, restarts: int, seed: int, polish: bool
) -> Alignment | None:
    """Run the chains, and keep the best alignment that any of them passed through."""
    starts, alignments = starting_points(target), []
    model = site_model(target, given_model, starts)
    groups, rounds = plan_chains(target, starts, restarts)
    for group, (start, at_random, chains) in enumerate(groups):
        ends = []
        for random in (stream(seed, target.number, group, chain) for chain in range(chains)):
            sites = random_sites(target, start.width, random) if at_random else sites_of(target, start, model)
            # A chain that starts at random must roam, and one that starts near a motif must keep hold of it.
            counts = target.tally(sites, start.width)[0]
            pseudocounts = math.sqrt(len(sites)) if at_random else fitted_pseudocounts(counts, target.frequencies)
            ends.append(run_chain(target, Alignment(sites, start.width), pseudocounts, model, rounds, random))
        alignments.append(Alignment(max(ends, key=lambda end: end[0])[1], start.width))
    best = best_alignment(target, alignments)
    return polished(target, best, model) if polish and best else best


def random_sites(target: Target, width: int, random: np.random.Generator) -> Indices:
    """One window of each sequence."""
    starts = random.permutation(np.flatnonzero(target.windows(width).all_weights))
    sites = by_sequence(target, 2 * starts + random.integers(target.sequences.strands, size=len(starts)))
    return sites[sites >= 0]


def sites_of(target: Target, start: Fit, model: str) -> Indices:
    """The windows that a starting point suggests."""
    sites = target.windows(start.width).best_windows(start.pwm)[0]
    return sites[sites >= 0] if model == OOPS else one_site_at_most(target, start.pwm, start.expected).sites


def run_chain(
    target: Target, first: Alignment, pseudocounts: float, model: str, rounds: int, random: np.random.Generator
) -> tuple[float, Indices]:
    """The likeliest alignment that a chain passes through after leaving the first, and its log posterior."""
    sites, width = first.sites, first.width
    sampler = new_sampler(target, width, pseudocounts, random)
    prior = fraction_prior(len(sites), target.windows(width).trials) if model == ZOOPS else (0, 0)
    best, best_round = (-math.inf, sites), 0
    for done in range(rounds):
        check_interrupt()
        sites = predictive_update(target, sampler, sites, prior)
        if (score := log_posterior(target, sites, width, len(first.sites))) > best[0] and len(sites) > 1:
            best, best_round = (score, sites), done
        if done - best_round >= PATIENCE:
            break
        sites = phase_shift(target, sites, width, random)
    return best


def predictive_update(target: Target, sampler: Sampler, sites: Indices, prior: tuple[float, float]) -> Indices:
    """A few sweeps, in which each sequence in turn loses its site and draws one by its odds under the others' PWM."""
    state = by_sequence(target, sites)
    sampler.sweep_one(state, SWEEPS_PER_ROUND, *prior)
    return state[state >= 0]


def phase_shift(target: Target, sites: Indices, width: int, random: np.random.Generator) -> Indices:
    """Move all the sites together by up to half their width, drawing the shift in proportion to its likelihood."""
    counts, backgrounds = target.tally(sites, width, width // 2)
    ratios = np.convolve(target.kinds.pwm.columns.posterior(counts)[0] - backgrounds, np.ones(width), "valid")
    return target.shifted(sites, width, draw(ratios, random) - width // 2)
