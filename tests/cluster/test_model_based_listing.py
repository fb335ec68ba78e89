"""Model-based clustering as its listing has it, which `model_based` must equal without its last step."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import microarray as ma
from tests.planted import planted, same_partition

MODELS = ["EII", "VII", "EEE", "EEV", "VVV"]


def covariances(model, scatters, sizes):
    """The M-step of each model, and its number of parameters."""
    (k, n, _), rows = scatters.shape, sizes.sum()
    spreads, axes = np.linalg.eigh(scatters)
    return {
        "EII": ([np.eye(n) * spreads.sum() / (rows * n)] * k, 1),
        "VII": ([np.eye(n) * spread for spread in spreads.sum(axis=1) / (sizes * n)], k),
        "EEE": ([scatters.sum(axis=0) / rows] * k, n * (n + 1) // 2),
        "EEV": (axes * spreads.sum(axis=0) / rows @ axes.mT, n + k * n * (n - 1) // 2),
        "VVV": (scatters / sizes[:, None, None], k * n * (n + 1) // 2),
    }[model]


def em(rows, model, labels):
    """The BIC and the memberships."""
    memberships, log_likelihood, before = np.eye(labels.max() + 1)[labels], 0, np.inf
    while abs(log_likelihood - before) > 1e-7:
        sizes = memberships.sum(axis=0)
        means = memberships.T @ rows / sizes[:, None]
        deviations = rows - means[:, None]
        matrices, count = covariances(model, deviations.mT * memberships.T[:, None] @ deviations, sizes)
        densities = np.transpose(
            [multivariate_normal.logpdf(rows, *each) for each in zip(means, matrices, strict=True)]
        )
        totals = logsumexp(densities := densities + np.log(sizes / len(rows)), axis=1, keepdims=True)
        memberships, log_likelihood, before = np.exp(densities - totals), totals.sum(), log_likelihood
    return 2 * log_likelihood - (count + means.size + len(means) - 1) * np.log(len(rows)), memberships


def listing(rows, counts):
    tree = ward(rows)  # step 1
    fits = {(model, k): em(rows, model, fcluster(tree, k, "maxclust") - 1) for model in MODELS for k in counts}  # 2
    return max(fits, key=lambda candidate: fits[candidate][0]), fits  # step 3


@pytest.fixture(scope="module")
def overlapping():
    rows, labels = planted(3, 300, 4, noise=0.45)
    return rows @ (np.eye(4) + 0.4), labels


@pytest.mark.parametrize("model", MODELS)
def test_em_from_the_same_start_is_the_listings(overlapping, model):
    rows, labels = overlapping
    bic, memberships = em(rows, model, labels)
    found = ma.model_based(rows, models=model, init=labels, standardize=False, polish=False)
    assert found.bic == pytest.approx(bic, abs=1e-4)
    assert np.sort(found.memberships) == pytest.approx(np.sort(memberships), abs=1e-3)


def test_the_search_is_the_listings(overlapping):
    best, fits = listing(overlapping[0], [1, 3])
    found = ma.model_based(overlapping[0], [1, 3], MODELS, standardize=False, polish=False)
    assert (found.model, found.k, found.bic) == (*best, pytest.approx(fits[best][0], abs=1e-2))
    assert same_partition(found.labels, fits[best][1].argmax(axis=1))
    assert found.sheets["bic.tsv"]["bic"] == pytest.approx([bic for bic, _ in fits.values()], abs=1)
