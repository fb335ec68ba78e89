import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import microarray as ma
from benchmarks.accuracy_ica import annotated_modules, noise_tables, planted_modules, recovery
from microarray.cluster._ica.members import noise_of, trimmed_fractions
from microarray.cluster._ica.modules import recurring
from microarray.cluster._ica.whitening import axes_above_noise, scaled_with_scales
from microarray.cluster.ica import fast_ica, scale_genes, unmix, whiten
from microarray.native.random import stream

VALUES, PLANTED = planted_modules(1500, 50, 6, signal=2)


@pytest.fixture(scope="module")
def found():
    return ma.ica(VALUES)


def listing(x, w):
    """Symmetric FastICA on whitened x (genes by axes), as in Hyvärinen 1999, with g(u) = max(u, 0)²."""

    def decorrelate(w):
        values, vectors = np.linalg.eigh(w @ w.T)
        return vectors @ np.diag(values**-0.5) @ vectors.T @ w

    w = decorrelate(w)
    while True:
        y = np.maximum(x @ w.T, 0)
        new = decorrelate((y**2).T @ x / len(x) - (2 * y).mean(axis=0)[:, None] * w)
        if np.abs(np.diag(new @ w.T)).min() > 1 - 1e-8:
            return new
        w = new


def best_correlations(ours, theirs):
    return np.abs(np.corrcoef(ours.T, theirs.T)[: ours.shape[1], ours.shape[1] :]).max(axis=1)


def test_the_weights_are_those_of_the_listing():
    centred = VALUES - VALUES.mean(axis=1, keepdims=True)
    variances = centred.var(axis=1, keepdims=True)
    scaled = centred / np.sqrt(variances + 3 * np.median(variances))
    x = np.linalg.svd(scaled - scaled.mean(axis=0), full_matrices=False)[0][:, :6] * np.sqrt(len(scaled))
    expected = x @ listing(x, stream(0, 6, 0).standard_normal((6, 6))).T
    weights = ma.ica(VALUES, components=6, restarts=1).weights
    assert weights.shape == expected.shape
    assert best_correlations(weights, expected).min() > 0.999
    assert best_correlations(x, expected).min() < 0.9  # so principal components would not pass


def test_a_start_near_the_answer_ends_where_the_listing_does():
    x = whiten(scale_genes(VALUES), 6).scores
    start = listing(x, np.eye(6)) + 0.2 * np.random.default_rng(0).normal(size=(6, 6))
    np.testing.assert_allclose(unmix(x, start, tolerance=1e-7), listing(x, start), atol=2e-3)


def test_scikit_learn_finds_the_same_components_with_its_own_contrast():
    decomposition = pytest.importorskip("sklearn.decomposition")
    scaled = scale_genes(VALUES)
    theirs = decomposition.FastICA(6, random_state=0).fit_transform(scaled)
    assert best_correlations(fast_ica(whiten(scaled.copy()), 6), theirs).min() > 0.98


@pytest.mark.parametrize(
    "options", [{}, {"missing": 0.2}, {"signed": True}, {"genes": 4000, "samples": 90, "modules": 30}], ids=str
)
def test_planted_overlapping_modules_are_recovered(options):
    values, planted = planted_modules(**{"genes": 1500, "samples": 50, "modules": 6, "signal": 2} | options)
    assert np.bincount(np.concatenate(planted)).max() > 1
    rows = ma.ica(values).module_rows
    assert recovery(planted, rows) > 0.95
    assert recovery(rows, planted) > 0.9


@pytest.mark.parametrize(("samples", "signal", "least"), [(12, 2, 0.7), (20, 2, 0.9), (30, 1, 0.8)])
def test_planted_modules_are_recovered_from_few_samples(samples, signal, least):
    tables = [planted_modules(2000, samples, 6, signal=signal, seed=seed) for seed in range(5)]
    assert np.mean([recovery(planted, ma.ica(values).module_rows) for values, planted in tables]) > least


def test_modules_are_recovered_from_counts_whose_noise_differs_between_genes():
    random = np.random.default_rng(0)
    values, planted = planted_modules(3000, 30, 5, signal=8)
    means = random.lognormal(5, 1.5, (3000, 1)) * 2 ** (0.1 * values)
    sizes = 1 / random.lognormal(-3.5, 1, (3000, 1))
    logs = np.log2(random.negative_binomial(sizes, sizes / (sizes + means)) + 1)
    assert recovery(planted, ma.ica(logs).module_rows) > 0.8


def test_the_example_study_has_a_module_for_each_phase_of_the_cell_cycle():
    found = ma.ica(ma.prepare(ma.read_table("data/example_counts.tsv.gz")))
    for genes in map(set, ma.read_gene_sets("data/spellman800_phases.gmt").values()):
        by_chance = len(genes) / len(found.table.row_names)
        assert max(len(genes & set(module)) / len(module) for module in found.modules.values()) > 3 * by_chance


def test_a_small_study_of_counts_has_modules_with_functions(shared):
    study = shared.parent / "studies/fission"
    with_function, modules = annotated_modules(study / "counts.csv.gz", study / "go_slim.gmt")
    assert with_function >= max(10, modules / 2)


@pytest.mark.parametrize("prior_axes", [4, 10])
def test_the_prior_of_the_genes_noise_is_the_one_that_they_were_drawn_from(prior_axes):
    random = np.random.default_rng(0)
    values = random.normal(size=(8000, 21)) / np.sqrt(random.chisquare(prior_axes, (8000, 1)))
    scaled, scales = scaled_with_scales(values, 3)
    assert noise_of(whiten(scaled), scales).freedom - 19 == pytest.approx(prior_axes, rel=0.2)


def test_trimming_takes_away_the_weight_of_an_outlier_but_not_that_of_a_member():
    values = np.random.default_rng(0).normal(size=(3000, 20))
    values[0, 0] += 40
    values[1, :2] += 20
    whitened = whiten(scale_genes(values, None))
    component = whitened.scores[1] / np.linalg.norm(whitened.scores[1])
    outlier, member = trimmed_fractions(component, np.arange(2), whitened)
    assert outlier < 0.2 < 0.6 < member


@pytest.mark.parametrize(("genes", "samples"), [(2000, 6), (1000, 12), (1000, 20), (2000, 30)])
def test_noise_has_no_module(genes, samples):
    for values in (
        *noise_tables(genes, samples, samples).values(),
        np.random.default_rng(genes).permuted(VALUES, axis=0),
    ):
        result = ma.ica(values)
        assert (result.k, set(result.labels), result.weights.shape) == (0, {-1}, (len(values), 0))


def test_the_number_of_components_is_the_number_planted():
    assert axes_above_noise(whiten(scale_genes(VALUES))) in (6, 7)
    assert axes_above_noise(whiten(scale_genes(VALUES), 20)) in (6, 7)


def test_only_components_of_most_starts_are_kept():
    same = np.eye(5, dtype=np.float32)
    mixed = same.copy()
    mixed[1:, 1:] = np.kron([[1, 1], [1, -1]], [[1, 1], [1, -1]]) / 2
    np.testing.assert_allclose(np.abs(recurring([same, -mixed])), same[:1])
    assert len(recurring([same, mixed, -same[::-1]])) == 5


def test_weights_times_activities_give_back_the_signal(found):
    scaled = scale_genes(VALUES)
    members = np.concatenate(PLANTED)
    assert np.corrcoef((found.weights @ found.activities)[members].ravel(), scaled[members].ravel())[0, 1] > 0.85


def test_a_gene_s_cluster_is_one_of_its_modules(found):
    assert list(found.modules) == [f"module_{number}" for number in range(1, 7)]
    assert all(set(found.members(label)) <= set(genes) for label, genes in enumerate(found.modules.values()))
    assert set(np.flatnonzero(found.labels >= 0)) == set(np.concatenate(found.module_rows))
    assert list(found.sizes) == sorted(found.sizes, reverse=True)


def test_rows_and_columns_that_are_set_aside_keep_their_places(found):
    padded = np.pad(VALUES, ((1, 0), (1, 0)), constant_values=np.nan)
    result = ma.ica(padded)
    assert [list(rows - 1) for rows in result.module_rows] == list(map(list, found.module_rows))
    assert np.isnan(result.weights[0]).all()
    assert np.isnan(result.activities[:, 0]).all()


def test_the_order_and_the_units_of_the_samples_do_not_matter(found):
    assert np.array_equal(ma.ica(VALUES[:, ::-1] * 1e6 + 7).labels, found.labels)


def test_threads_and_an_executor_change_no_bit():
    values = planted_modules(3000, 70, 32, signal=2, missing=0.02)[0]
    with ThreadPoolExecutor(2) as executor:
        results = [ma.ica(values, **how) for how in ({"threads": 1}, {"threads": 3}, {"executor": executor})]
    assert len({pickle.dumps([each.weights.tobytes(), each.labels.tobytes(), each.modules]) for each in results}) == 1


def test_the_strongest_modules_are_kept():
    result = ma.ica(VALUES, max_modules=2)
    assert result.k == 2
    assert "strongest" in result.notes[-1]


def test_more_components_than_the_rank_are_refused():
    with pytest.raises(ma.InputError, match="rank is 49"):
        ma.ica(VALUES, components=50)


def test_the_folder_has_the_modules_and_opens_again(found, tmp_path):
    ma.save(found, tmp_path / "out", report=False)
    assert {
        name: list(genes) for name, genes in ma.read_gene_sets(tmp_path / "out/modules.gmt").items()
    } == found.modules
    np.testing.assert_allclose(ma.read_table(tmp_path / "out/weights.tsv").values, found.weights, rtol=1e-5)
    assert ma.load(tmp_path / "out").modules == found.modules
