import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import betaln, gammaln
from scipy.stats import ks_2samp

import microarray as ma
from microarray.motif.common.pwm.chains import new_sampler
from tests.motif.dna import planted, random_dna
from tests.motif.finding import (
    BEST_CRP_RATIO,
    WORD,
    crp_sites,
    finds_lipocalin_blocks,
    start_from,
    target_of,
    window_table,
)


def listing(target, width, start, pseudocounts, random):
    """One chain of Lawrence's site sampler. Returns the log likelihood ratio of the best state, by its own PWM."""
    _, owners, indicators, background = window_table(target, width)
    own = [np.flatnonzero(owners == sequence) for sequence in range(len(target))]

    def odds(pwm, rows):
        return (indicators[rows] * pwm).sum(axis=2).prod(axis=1) / background[rows]

    def likelihood(rows):
        return (
            target.kinds.pwm.columns.posterior(indicators[rows].sum(axis=0))[0].sum() - np.log(background[rows]).sum()
        )

    state, best, waited = np.array([rows[odds(start, rows).argmax()] for rows in own]), None, 0
    while waited < 20:
        for _, sequence in itertools.product(range(5), range(len(target))):
            counts = indicators[np.delete(state, sequence)].sum(axis=0) + pseudocounts * target.frequencies
            weights = odds(counts / counts.sum(axis=1, keepdims=True), own[sequence])
            state[sequence] = random.choice(own[sequence], p=weights / weights.sum())
        best, waited = (state.copy(), 0) if best is None or likelihood(state) > likelihood(best) else (best, waited + 5)
        shifts = [state + shift for shift in range(-(width // 2), width // 2 + 1)]
        shifts = [rows for rows in shifts if all(row in each for row, each in zip(rows, own, strict=True))]
        state = shifts[np.argmax([likelihood(rows) + random.gumbel() for rows in shifts])]
    counts = indicators[best].sum(axis=0)
    return (counts * np.log(counts / len(best) + (counts == 0))).sum() - np.log(background[best]).sum()


def test_the_results_are_distributed_as_those_of_the_listing(monkeypatch):
    texts, start, random = random_dna(2, 5, 25), np.full((5, 4), 0.25), np.random.default_rng(0)
    module = start_from(monkeypatch, "gibbs", start, np.array([0]))
    monkeypatch.setattr(module, "fitted_pseudocounts", lambda *_: 1)
    settings = {"sites": "one", "restarts": 1, "strand": "given", "background_order": 0, "polish": False}
    ours = [ma.gibbs(texts, 5, seed=seed, **settings)[0].scores["log_likelihood_ratio"] for seed in range(100)]
    target = target_of(texts, 5)
    assert ks_2samp(*np.round([ours, [listing(target, 5, start, 1, random) for _ in range(100)]], 6)).pvalue > 0.01


@pytest.mark.parametrize("prior", [(0, 0), (2, 3)], ids=["OOPS", "ZOOPS"])
def test_a_chain_visits_alignments_in_proportion_to_their_posterior(prior):
    target = target_of(["ACGTA", "CCGTAG", "TACGG"], 3)
    sites, owners, indicators, background = window_table(target, 3)
    prior_counts, exact = 2 * target.frequencies, {}
    for rows in itertools.product(*([*np.flatnonzero(owners == each), *[-1] * any(prior)] for each in range(3))):
        held = [row for row in rows if row >= 0]
        log = gammaln(indicators[held].sum(axis=0) + prior_counts).sum() - 3 * gammaln(len(held) + 2)
        log -= np.log(background[held] * np.bincount(owners)[owners[held]]).sum()
        log += betaln(len(held) + prior[0], 3 - len(held) + prior[1]) if any(prior) else 0
        exact[tuple(np.append(sites, -1)[list(rows)])] = np.exp(log)
    sampler, state, visits = new_sampler(target, 3, 2, np.random.default_rng(0)), np.full(3, -1), Counter()
    for _ in range(40_000):
        sampler.sweep_one(state, 1, *prior)
        visits[tuple(state)] += 1 / 40_000
    expected = np.array(list(exact.values())) / sum(exact.values())
    np.testing.assert_allclose([visits[state] for state in exact], expected, atol=0.006)


def test_crp_sites_for_nine_seeds_in_ten(data):
    assert sum(crp_sites(data, ma.gibbs, seed=seed)[1] >= 17 for seed in range(10)) >= 9


def test_crp_likelihood_ratio_for_nine_seeds_in_ten(data):
    motifs = (crp_sites(data, ma.gibbs, background_order=0, seed=seed)[0] for seed in range(20))
    assert sum(motif.scores["log_likelihood_ratio"] >= BEST_CRP_RATIO for motif in motifs) >= 18


def test_one_site_each_in_very_many_sequences():
    motif = ma.gibbs(planted(random_dna(0, 6000, 30), WORD), 10, sites="one")[0]
    assert motif.site_count == 6000
    assert sum(site.site == motif.consensus for site in motif.sites) > 5990  # a few run into masked repeats


def test_lipocalin_blocks(data):
    assert finds_lipocalin_blocks(data, ma.gibbs)
