from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import microarray as ma
from microarray.cluster._model_based.mixture import MCLUST_MODELS


def planted(rows=240, columns=6, k=3, missing=0.0, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % k
    values = 4 * random.normal(size=(k, columns))[labels] + random.normal(size=(rows, columns))
    values[random.random(values.shape) < missing] = np.nan
    return values, labels


def cho(shared, name):
    classes = pd.read_csv(shared / "expression" / f"{name[:6]}_classes.tsv", sep="\t")["class"]
    return ma.read_table(shared / "expression" / f"{name}.tsv"), classes.to_numpy()


def bic_table(found):
    return pd.DataFrame(found.sheets["bic.tsv"])


@pytest.fixture(scope="module")
def mclust(data):
    """The rows and phases that reference/make.R gave to mclust, and its answers."""
    table = ma.read_table(data / "spellman800.tsv")
    phases = pd.read_csv(data / "spellman800_phase.tsv", sep="\t", index_col=0).iloc[:, 0][list(table.row_names)]
    complete = ~np.isnan(values := table.values[:, 10:18]).any(axis=1)
    answers = pd.read_csv(Path(__file__).parent / "reference/mclust.tsv", sep="\t")
    return values[complete], phases[complete].to_numpy(), answers


def test_em_from_the_phases_gives_mclusts_likelihoods(mclust):
    values, phases, answers = mclust
    ours = bic_table(ma.model_based(values, models=MCLUST_MODELS, init=phases, standardize=False))
    assert list(ours.parameters) == list(answers.parameters)
    same_path = ~answers.model.isin(["EVE", "VVE"])  # their M-steps are iterative, and have several optima
    assert list(ours.log_likelihood[same_path]) == pytest.approx(list(answers.log_likelihood[same_path]), abs=1e-2)


def test_the_search_does_at_least_as_well_as_mclusts(mclust):
    values, _, answers = mclust
    published, polished = (ma.model_based(values, standardize=False, polish=polish) for polish in (False, True))
    assert polished.bic > published.bic >= answers.best_bic.max()
    assert ["(polish)" in " ".join(found.procedure) for found in (published, polished)] == [False, True]


def test_no_clusters_differ_only_by_rounding_error():
    values = np.random.default_rng(0).normal(10, size=(2000, 2))
    assert ma.model_based(values).k <= 2
    with pytest.raises(ma.InputError, match="only 2 distinct"):
        ma.model_based(values, k=3)
    with pytest.raises(ma.InputError, match="only 1 distinct"):
        ma.model_based(np.sort(values))


@pytest.mark.parametrize("name", ["cho237", "cho384_helmert16"])
def test_each_model_reaches_mclust_from_the_true_classes(shared, name):
    table, classes = cho(shared, name)
    mclust = pd.read_csv(shared / "expression/reference" / f"mclust_em_from_truth_{name}.tsv", sep="\t")
    ours = bic_table(ma.model_based(table, models=MCLUST_MODELS, init=classes, standardize=False))
    assert list(ours.parameters) == list(mclust.df)
    assert list(ours.status == "failed") == list(mclust.loglik.isna())
    assert (ours.log_likelihood - mclust.loglik).min() > -1e-3


@pytest.mark.parametrize(("name", "mclust_bic"), [("cho237", -1195.05), ("cho384_helmert16", -11109.15)])
def test_the_best_bic_is_at_least_mclusts(shared, name, mclust_bic):
    assert ma.model_based(cho(shared, name)[0], standardize=False).bic >= mclust_bic


def test_defaults_find_the_phases_of_the_cell_cycle(shared):
    table, classes = cho(shared, "cho384")
    found = ma.model_based(table)
    assert 4 <= found.k <= 7
    assert adjusted_rand_score(classes, found.labels) >= 0.37


def test_missing_values_drop_no_row_and_threads_change_nothing():
    values, labels = planted(rows=1200, columns=12, missing=0.2)
    before = values.copy()
    one, two = (ma.model_based(values, k="2:4", models="VII,EEE", standardize=False, threads=n) for n in (1, 2))
    assert adjusted_rand_score(labels, one.labels) > 0.99
    assert one.memberships.tobytes() == two.memberships.tobytes()
    assert one.memberships.sum(axis=1) == pytest.approx(1)
    assert one.bic == pytest.approx(2 * one.log_likelihood - one.parameter_count * np.log(1200))
    np.testing.assert_array_equal(values, before)


def test_an_executor_gives_the_local_result():
    values, _ = planted(missing=0.05)
    with ThreadPoolExecutor(2) as executor:
        remote = ma.model_based(values, k="2:3", executor=executor)
    assert bic_table(remote).equals(bic_table(ma.model_based(values, k="2:3")))


def test_column_order_does_not_matter():
    values, _ = planted(missing=0.05)
    forward, backward = ma.model_based(values, k="1:4"), ma.model_based(values[:, ::-1], k="1:4")
    assert (forward.model, list(forward.labels)) == (backward.model, list(backward.labels))
    assert forward.centers == pytest.approx(backward.centers[:, ::-1], abs=1e-3)


@pytest.mark.parametrize("standardize", [False, True])
def test_noise_takes_the_rows_that_fit_nowhere(standardize):
    values, labels = planted(columns=12)
    strays = np.random.default_rng(1).uniform(-12, 12, (30, 12))
    found = ma.model_based(np.vstack([values, strays]), k="1:5", noise=True, standardize=standardize)
    assert (found.labels[240:] == -1).sum() >= 28
    assert adjusted_rand_score(labels, found.labels[:240]) > 0.98
    assert set(found.row_notes.values()) == {"noise"}
    assert found.memberships.sum(axis=1) + found.sheets["memberships.tsv"]["noise"] == pytest.approx(1)


def test_icl_prefers_clusters_that_do_not_overlap():
    values = np.random.default_rng(0).normal(size=(900, 2)) * np.where(np.arange(900) % 2, 1, 2.5)[:, None]
    found = {name: ma.model_based(values, "1:2", "VI", criterion=name, standardize=False) for name in ("BIC", "ICL")}
    assert (found["BIC"].model, found["BIC"].k, found["ICL"].k) == ("VII", 2, 1)


def test_a_fixed_shape_wins_when_it_is_right():
    random = np.random.default_rng(0)
    turns = np.linalg.qr(random.normal(size=(2, 3, 3)))[0]
    values = np.vstack([random.normal(size=(150, 3)) * [5, 2, 1] @ turn + 30 * n for n, turn in enumerate(turns)])
    found = ma.model_based(values, "1:3", shape=[25, 4, 1], standardize=False)
    assert (found.model, found.k, found.parameter_count) == ("EFV", 2, 1 + 6 + 1 + 6)


def test_unsupported_models_are_skipped_unless_named():
    values, _ = planted(rows=60, columns=20)
    default = ma.model_based(values, k=3)
    assert bic_table(default).set_index("model").status["VVV"] == "skipped"
    assert any(
        "skipped because the rows are fewer than the 171 parameters" in note and "VVV" in note for note in default.notes
    )
    assert list(bic_table(ma.model_based(values, 4, "EII,VVV")).status) == ["ok", "failed"]


def test_a_wide_table_is_reduced_to_its_leading_axes():
    values, labels = planted(rows=45, columns=500, missing=0.05)
    found = ma.model_based(values.T, axis="samples")
    assert adjusted_rand_score(labels, found.labels) == 1
    assert "reduced to 4 principal axes" in found.notes[0]


def test_dependent_columns_are_not_modelled_as_a_thin_dimension():
    values, labels = planted()
    found = ma.model_based(np.column_stack([values, values[:, 0], np.ones(240)]), k="1:4", standardize=False)
    assert adjusted_rand_score(labels, found.labels) == 1
    assert "reduced to 6 principal axes" in found.notes[0]


def test_init_may_name_only_some_rows():
    values, labels = planted()
    found = ma.model_based(values, init={str(row + 1): "abc"[labels[row]] for row in range(30)}, standardize=False)
    assert set(bic_table(found).k) == {3}
    assert adjusted_rand_score(labels, found.labels) == 1


def test_pure_noise_is_one_cluster(cases):
    assert ma.model_based(ma.read_table(cases / "pure_noise.tsv")).k == 1


def test_few_distinct_rows_give_a_finite_score_or_a_refusal(cases):
    table = ma.read_table(cases / "few_distinct_rows.tsv")
    assert np.isfinite(ma.model_based(table).bic)
    with pytest.raises(ma.InputError, match="only 3 distinct"):
        ma.model_based(table, k=5)


@pytest.mark.parametrize("name", ["constant_rows", "all_missing", "no_shared_columns", "infinite_cells"])
def test_awkward_tables_split_up_from_down(cases, name):
    found = ma.model_based(ma.read_table(cases / f"{name}.tsv"), k=2)
    kinds = [{name[:2] for name in found.members(cluster)} & {"up", "dn"} for cluster in range(2)]
    assert sorted(map(sorted, kinds)) == [["dn"], ["up"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "XYZ"}, "expected one of"),
        ({"models": "VFV"}, "EFV and VFV need it"),
        ({"shape": [1, 2]}, "span 5 dimensions"),
        ({"init": [0, 1]}, "one label for each"),
        ({"init": {"nobody": 1}}, "none of the rows"),
        ({"init": np.arange(240) % 3, "k": 2}, "3 groups"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ma.MicroarrayError, match=message):
        ma.model_based(planted()[0], **settings)


def test_the_command_writes_its_tables(command, data, tmp_path):
    phases = data / "spellman800_phase.tsv"
    command("cluster", "model-based", data / "spellman800.tsv", "--models", "EI,VI", "--init", phases, "-o", "out")
    bic, memberships = (pd.read_csv(tmp_path / "out" / name, sep="\t") for name in ("bic.tsv", "memberships.tsv"))
    assert (list(bic.model), list(bic.k)) == (["EII", "VII"], [5, 5])
    clusters = pd.read_csv(tmp_path / "out/clusters.tsv", sep="\t")
    assert list(memberships.iloc[:, 1:].to_numpy().argmax(axis=1) + 1) == list(clusters.cluster)


@pytest.mark.parametrize(("rows", "columns"), [(50, 17), (100, 77)])
def test_chance_principal_axes_do_not_hide_the_clusters_of_a_small_table(rows, columns):
    values, labels = planted(rows, columns, k=4)
    assert adjusted_rand_score(labels, ma.model_based(values, k="1:5").labels) == 1


def test_principal_axes_that_the_rows_cannot_support_do_not_win_for_free(data):
    table = ma.prepare(ma.read_table(data / "spellman800.tsv"))
    phases = pd.read_csv(data / "spellman800_phase.tsv", sep="\t", index_col=0).iloc[:, 0][list(table.row_names)]
    found = ma.model_based(table)
    assert set(bic_table(found).query("status == 'ok'").model) == {"EII", "VII"}
    assert adjusted_rand_score(phases, found.labels) > 0.25


def test_a_column_in_large_units_does_not_hide_the_others():
    values, labels = planted()
    income = np.random.default_rng(1).normal(scale=3e5, size=240)
    found = ma.model_based(np.column_stack([values, income]), k="1:4", standardize=False)
    assert not any("reduced" in note for note in found.notes)
    assert adjusted_rand_score(labels, found.labels) == 1


def test_correlated_noise_does_not_cut_up_the_clusters_of_a_table_with_few_rows():
    random = np.random.default_rng(5)
    labels = np.arange(400) % 3
    noise = random.normal(size=(400, 2)) @ random.normal(size=(2, 50)) + random.normal(size=(400, 50))
    values = 1.5 * random.normal(size=(3, 50))[labels] + noise
    assert ma.model_based(values, models="EII,VII").k > 3
    assert adjusted_rand_score(labels, ma.model_based(values).labels) == 1


def test_a_large_table_skips_only_what_would_lose(monkeypatch):
    values, _ = planted(rows=1500, k=4)
    whole = ma.model_based(values, standardize=False)
    monkeypatch.setattr("microarray.cluster._model_based.fitting.LARGE_TABLE", 0)
    thrifty = ma.model_based(values, standardize=False)
    assert (thrifty.model, thrifty.k, thrifty.bic) == (whole.model, whole.k, pytest.approx(whole.bic))
    statuses = bic_table(thrifty).set_index("model").status
    assert (statuses == "skipped").sum() > 30
    assert set(statuses[thrifty.model]) == {"ok"}
    assert any("they would not win" in sentence for sentence in thrifty.procedure)
    assert any("a random sample of 1,000 rows" in note for note in thrifty.notes)
    assert "skipped" not in set(bic_table(ma.model_based(values, models="EII,VVV", standardize=False)).status)


def test_too_large_a_fit_is_refused_at_once():
    values = np.random.default_rng(0).normal(size=(1100, 1000))
    with pytest.raises(ma.LimitError, match="fitting up to 1,000 clusters"):
        ma.model_based(values, 1000, "VVV", standardize=False)
