import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

from microarray.motif._gibbs import Sampler
from microarray.motif.matrix_search.evidence import column_priors
from microarray.motif.matrix_search.fitting import Fit, Model, site_counts
from tests.motif.finding import plain_odds, text_of

WIDTH = 3
MATRIX = np.array([[0.7, 0.1, 0.1, 0.1], [0.1, 0.6, 0.2, 0.1], [0.05, 0.05, 0.8, 0.1]])


@pytest.fixture
def text():
    return text_of(["ACGTACG", "TCGTTA", "GACGC"], WIDTH)


def arrangements(text, model):
    """Every placing of sites, and its log prior given the chance of a site."""
    windows, choices = text.windows(WIDTH), []
    for first, stop in itertools.pairwise(text.bounds):
        own = [site for site in range(2 * first, 2 * stop) if windows.all_weights[site // 2]]
        counts = {"one": [1], "zero-or-one": [0, 1], "any": [0, 1, 2]}[model]
        subsets = (sites for count in counts for sites in itertools.combinations(own, count))
        choices.append([(sites, len(own)) for sites in subsets if np.all(np.diff(np.array(sites) // 2) >= WIDTH)])
    for choice in itertools.product(*choices):
        sites = np.array([site for own, _ in choice for site in own], np.intp)
        if model == "any":
            yield sites, 0.5 ** len(sites), windows.room.sum() // 2 - len(sites)
        else:
            yield sites, 1 / np.prod([room for own, room in choice if own]), len(text) - len(sites)


@pytest.mark.parametrize("model", ["one", "zero-or-one", "any"])
def test_the_expectation_step_sums_over_every_placing_of_sites(text, model):
    state = Model(model).expectation(text, Fit(MATRIX, 1))
    state.start()
    odds, total, counts = plain_odds(text, MATRIX).ravel(), 0, 0
    for sites, prior, empty in arrangements(text, model):
        weight = prior * state.share ** len(sites) * (1 - state.share) ** empty * odds[sites].prod()
        total, counts = total + weight, counts + weight * site_counts(text, sites, WIDTH)[0]
    assert state.log_likelihood == pytest.approx(np.log(total))
    np.testing.assert_allclose(state.counts, counts / total)


@pytest.mark.parametrize("model", ["one", "zero-or-one"])
def test_evidence_is_a_lower_bound_on_the_exact_bayes_factor(text, model):
    priors, terms = column_priors(text.frequencies), []
    for sites, prior, empty in arrangements(text, model):
        counts, backgrounds = site_counts(text, sites, WIDTH)
        by_prior = (gammaln(counts[:, None] + priors) - gammaln(priors)).sum(axis=2)
        by_prior += gammaln(priors.sum(axis=1)) - gammaln(priors.sum(axis=1) + len(sites))
        of_share = 0 if model == "one" else gammaln(len(sites) + 1) + gammaln(empty + 1) - gammaln(len(text) + 2)
        terms.append((logsumexp(by_prior, axis=1) - np.log(len(priors)) - backgrounds).sum() + np.log(prior) + of_share)
    bounds = [Model(model).fit(text, Fit(MATRIX, 2), iterations).evidence for iterations in (0, 1, 50)]
    assert logsumexp(terms) - 6 < max(bounds) <= logsumexp(terms)


def test_the_site_sampler_visits_alignments_by_their_posterior(text):
    pseudocounts, exact = text.frequencies * 2, Counter()
    for sites, _, _ in arrangements(text, "one"):
        counts, backgrounds = site_counts(text, sites, WIDTH)
        exact[sites[0], sites[1]] += np.exp(gammaln(counts + pseudocounts).sum() - backgrounds.sum())
    sampler, sites, seen = Sampler(text.windows(WIDTH), pseudocounts, 1), np.full(3, -1), Counter()
    for _ in range(20_000):
        sampler.sweep_one(sites, 10)
        seen[sites[0], sites[1]] += 1
    assert sum(abs(seen[key] / seen.total() - exact[key] / exact.total()) for key in exact) < 0.08


def test_the_motif_sampler_draws_sites_by_their_posterior():
    text = text_of(["ACGTACGTTACGACCG"], WIDTH, strand="given")
    # With so many pseudocounts and so firm a prior, neither the matrix nor the chance of a site can change.
    pseudocounts = np.array([0.4, 0.3, 0.2, 0.1]) * 1e9
    matrix = np.tile(pseudocounts / 1e9, (WIDTH, 1))
    state = Model("any").expectation(text, Fit(matrix, 1.5))
    state.start()
    windows, chances = state.posteriors(1e-9)
    sampler, covered = Sampler(text.windows(WIDTH), pseudocounts, 1), np.zeros(text.size, bool)
    sites, seen, blocks = windows[:0], np.zeros(2 * text.size), np.array([0, 5, 9, text.size])
    for _ in range(20_000):
        sites = sampler.sweep_any(sites, np.ones(WIDTH, bool), covered, blocks, state.share * 1e9, 1e9)
        seen[sites] += 1 / 20_000
    np.testing.assert_allclose(seen[windows], chances, atol=0.015)
