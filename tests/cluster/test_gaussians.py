"""The compiled E-step and M-step, against slow and obvious versions."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from microarray.cluster._model_based._gaussians import EMFit
from microarray.cluster._model_based.mixture import FIXED_SHAPE_MODELS, MCLUST_MODELS, Gaussians
from microarray.cluster._model_based.packed_rows import pack_rows
from microarray.cluster._model_based.subspace import spanned_subspace
from microarray.cluster.common.profiles import usable_profiles

K = 5  # more than one vector of components


def started(model, columns, standardize, missing, rows=330, noise=False, threads=1, negligible=0):
    random = np.random.default_rng(columns)
    labels = np.arange(rows) % K
    values = 7 * (random.normal(size=(rows, columns)) + random.normal(size=(K, columns))[labels]) + 3
    values = values @ (np.eye(columns) + 0.2 * random.normal(size=(columns, columns)))
    values[:, 2:][random.random((rows, columns - 2)) < missing] = np.nan
    profiles = usable_profiles(values, "genes", standardize, 1)
    space = spanned_subspace(profiles)
    packed = pack_rows(space)
    em = EMFit(packed, model, K, noise, np.arange(1.0, space.dimensions + 1), negligible, threads)
    assert em.start_from_labels(labels[packed.order], upright=False, rounds=1)
    return profiles, space, packed.order, em


@pytest.mark.parametrize("model", ["EEE", "VVV"])
def test_adding_only_the_changed_memberships_reaches_the_same_optimum(model):
    exact, thrifty = (started(model, 6, False, 0, 3300, negligible=cut)[-1].iterate(500, 1e-9) for cut in (0, 1e-4))
    assert thrifty == pytest.approx(exact, abs=1e-2)


def covariance_matrices(parameters):
    frames = parameters.frames if len(parameters.frames) else np.eye(parameters.means.shape[1])
    return np.linalg.inv(frames.mT / parameters.variances[:, None, :] @ frames)


def obvious_em_step(profiles, space, parameters):
    """Each row is a linear view of its point: its observed cells or, if standardised, their contrasts."""
    matrices, densities, first, second = covariance_matrices(parameters), [], [], []
    for row in profiles.values:
        seen = np.isfinite(row)
        contrasts = null_space(np.ones((1, seen.sum()))).T if profiles.standardized else np.eye(seen.sum())
        view, known = contrasts @ space.basis[seen] * space.unit, contrasts @ (row - space.origin)[seen]
        for log_weight, mean, matrix in zip(parameters.log_weights[:K], parameters.means, matrices, strict=True):
            densities.append(log_weight + multivariate_normal.logpdf(known, view @ mean, view @ matrix @ view.T))
            gain = matrix @ view.T @ np.linalg.inv(view @ matrix @ view.T)
            first.append(mean + gain @ (known - view @ mean))
            second.append(np.outer(first[-1], first[-1]) + matrix - gain @ view @ matrix)
    densities = np.reshape(densities, (-1, K))
    noise = (space.noise_density - np.log(np.sqrt(2 * np.pi) * space.unit)) * space.observed[:, None]
    densities = np.hstack([densities, noise + parameters.log_weights[K:]])
    totals = logsumexp(densities, axis=1, keepdims=True)
    posteriors = np.exp(densities - totals)
    weights, size = posteriors[:, :K] / posteriors[:, :K].sum(axis=0), space.dimensions
    means = np.einsum("rk,rki->ki", weights, np.reshape(first, (-1, K, size)))
    moments = np.einsum("rk,rkij->kij", weights, np.reshape(second, (-1, K, size, size)))
    return totals.sum(), posteriors, means, moments - means[:, :, None] * means[:, None, :]


def check_one_iteration(model, columns, missing, standardize, *, noise=False, start=None):
    profiles, space, order, em = started(start or model, columns, standardize, missing, 150, noise)
    first = Gaussians(start or model, *em.parameters())
    log_likelihood, posteriors, means, matrices = obvious_em_step(profiles, space, first)
    assert em.iterate(0, 0) + space.log_constant == pytest.approx(log_likelihood, rel=1e-9)
    assert em.memberships() == pytest.approx(posteriors[order], abs=1e-8)
    assert em.entropy == pytest.approx(-np.log(posteriors.max(axis=1)).sum(), abs=1e-6)
    if start:
        em = started(model, columns, standardize, missing, 150, noise)[-1]
        assert em.start_from_mixture(*first)
    else:
        em.iterate(1, 0)
    after, identity = Gaussians(model, *em.parameters()), np.eye(space.dimensions)
    assert np.exp(after.log_weights) == pytest.approx(posteriors.mean(axis=0), abs=1e-7)
    assert after.means == pytest.approx(means, abs=1e-7)
    expected = {
        "VVV": matrices,
        "VVI": matrices * identity,
        "VII": matrices.trace(axis1=1, axis2=2)[:, None, None] * identity / len(identity),
        "EEE": np.stack(K * [np.average(matrices, axis=0, weights=posteriors[:, :K].sum(axis=0))]),
    }
    if model in expected:
        assert covariance_matrices(after) == pytest.approx(expected[model], abs=1e-7)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    ("model", "columns", "missing"),
    [
        ("VVV", 19, 0),
        ("VVV", 6, 0.3),
        ("VVI", 27, 0.7),
        ("VII", 9, 0.4),
        ("EEE", 17, 0.2),
        ("VVE", 9, 0.1),
        ("VEV", 8, 0.1),
    ],
)
def test_an_iteration_matches_the_obvious_one(model, columns, missing, standardize):
    check_one_iteration(model, columns, missing, standardize)


@pytest.mark.parametrize("model", ["VII", "VVV"])
def test_noise_takes_its_part_of_incomplete_rows(model):
    check_one_iteration(model, 6, 0.3, standardize=False, noise=True)


@pytest.mark.parametrize(("start", "model"), [("VVV", "VII"), ("VII", "VVV"), ("EVE", "VVI")])
def test_one_model_starts_from_anothers_expectations(start, model):
    check_one_iteration(model, 6, 0.3, standardize=True, start=start)


@pytest.mark.parametrize("model", ["VII", "VVE"])
def test_threads_within_a_fit_change_no_bit(model):
    one, two = (started(model, 5, True, 0.1, rows=7000, threads=threads)[-1] for threads in (1, 2))
    assert one.iterate(5, 0) == two.iterate(5, 0)
    assert one.memberships().tobytes() == two.memberships().tobytes()


def test_momentum_gets_further_than_plain_iterations():
    extrapolated, plain = (started("VVV", 6, True, 0.3)[-1] for _ in range(2))
    assert extrapolated.iterate(12, 0, momentum=True) > plain.iterate(15, 0)


@pytest.mark.parametrize("model", MCLUST_MODELS + FIXED_SHAPE_MODELS)
def test_the_likelihood_rises_within_the_constraints_of_its_model(model):
    em = started(model, 6, standardize=True, missing=0.1)[-1]
    assert np.diff([em.iterate(iterations, 0, momentum=True) for iterations in (0, 1, 1, 1, 3, 3, 6, 1)]).min() > -1e-6

    matrices = covariance_matrices(Gaussians(model, *em.parameters()))
    volumes = np.linalg.det(matrices) ** (1 / 5)
    shapes = np.linalg.eigvalsh(matrices) / volumes[:, None]
    assert np.allclose(volumes, volumes[0]) == (model[0] == "E")
    assert np.allclose(shapes, shapes[0]) == (model[1] != "V")
    assert np.allclose(shapes / shapes[:, :1], np.arange(1, 6)) == (model[1] == "F")
    assert np.allclose(matrices[0] @ matrices, matrices @ matrices[0]) == (model[2] != "V")
    assert np.allclose(matrices, matrices * np.eye(5)) == (model[2] == "I")
