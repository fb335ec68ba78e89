import tracemalloc
from functools import partial

import numpy as np
import pytest
from sklearn.cluster import KMeans

import microarray as ma
from microarray.cluster._kmeans.relocation import promising_moves
from microarray.cluster._kmeans.seeding import plus_plus_starts
from microarray.cluster.common.partition import count_distinct
from microarray.cluster.kmeans import hasten, iterate, lloyd_iteration, relocate_centers, start_from
from microarray.native import nearest
from microarray.native.nearest import NearestSearch
from microarray.native.random import stream
from tests.planted import planted, same_partition, standardized


def squared_distances(values, centers):
    return np.nansum((values[:, None] - centers) ** 2, axis=2)


def listing(values, k, restarts):
    """K-means as published, from random partitions. Returns the best start's inertia, rounds and labels."""
    results = []
    for restart in range(restarts):
        labels, last_labels, rounds = stream(0, restart).permutation(len(values)) % k, None, 0
        while not np.array_equal(labels, last_labels):
            centers = np.array([np.nanmean(values[labels == cluster], axis=0) for cluster in range(k)])
            distances = squared_distances(values, centers)
            labels, last_labels, rounds = distances.argmin(axis=1), labels, rounds + 1
        results.append((distances.min(axis=1).sum(), rounds, labels))
    return min(results, key=lambda result: result[0])


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(("rows", "columns", "k", "restarts"), [(200, 8, 4, 1), (1500, 40, 9, 3), (60, 300, 3, 4)])
def test_without_polish_it_equals_the_listing(rows, columns, k, restarts, missing):
    values = planted(5, rows, columns, noise=4, missing=missing)[0]
    inertia, rounds, labels = listing(standardized(values), k, restarts)
    found = ma.kmeans(values, k, restarts=restarts, start="random", polish=False)
    assert same_partition(found, labels) and found.scores["inertia"] == pytest.approx(inertia)
    assert found.scores["iterations"] == max(rounds, 2)  # its first round has no labels to compare with
    assert found.notes == found.procedure == ()


def test_the_polish_is_named_and_lowers_the_inertia():
    values = planted(5, 200, 30, noise=4)[0]
    plain, polished = (ma.kmeans(values, 6, polish=polish) for polish in (False, True))
    assert polished.scores["inertia"] < plain.scores["inertia"]
    assert "Hartigan" in polished.notes[0] and "Hartigan and Wong 1979" in polished.procedure[0]


@pytest.mark.parametrize("level", [0, 1e7])
@pytest.mark.parametrize(
    ("method", "settings"),
    [
        (ma.kmeans, {}),
        (ma.kmeans, {"k": 2, "start": "random"}),
        (ma.som, {}),
        (ma.som, {"training": "online"}),
        (ma.sota, {}),
        (ma.sota, {"threshold": 0}),
    ],
)
def test_two_columns_give_only_up_and_down(method, settings, level):
    values = level + np.random.default_rng(0).normal(size=(400, 2))
    assert same_partition(method(values, **settings), values[:, 0] > values[:, 1])


@pytest.mark.parametrize("method", [ma.kmeans, ma.sota])
def test_rounding_error_makes_no_clusters(method):
    random = np.random.default_rng(0)
    patterns, labels = random.normal(size=(6, 9)), np.arange(300) % 6
    values = patterns[labels] * random.uniform(0.5, 5, (300, 1)) + random.uniform(0, 15, (300, 1))
    with pytest.raises(ma.InputError, match="only 6 distinct profiles"):
        method(values, 7)
    assert same_partition(method(values), labels) and same_partition(ma.som(values, (4, 4)), labels)
    assert same_partition(ma.kmeans(values, 6, start="random", polish=False), labels)


@pytest.mark.parametrize("start", ["plus-plus", "random"])
@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(("rows", "columns", "k"), [(300, 20, 7), (5000, 33, 19), (90, 400, 3), (3000, 18, 130)])
def test_result_is_a_fixed_point_of_the_plain_iteration(rows, columns, k, missing, start):
    values = planted(4, rows, columns, noise=2, missing=missing)[0]
    found = ma.kmeans(values, k, restarts=2, start=start)
    profiles = standardized(values)
    distances = squared_distances(profiles, found.centers)
    assert np.array_equal(found.labels, distances.argmin(axis=1))
    assert np.allclose(found.centers, [np.nanmean(profiles[found.labels == label], axis=0) for label in range(k)])
    assert found.scores["inertia"] == pytest.approx(distances.min(axis=1).sum())
    assert np.all(np.diff(found.sizes) <= 0)


def test_a_huge_outlier_does_not_hide_which_start_is_best():
    values = planted(6, 300, 4, noise=1)[0]
    values[0] = 1e12
    inertias = [
        ma.kmeans(values, 9, restarts=restarts, polish=False, standardize=False).scores["inertia"]
        for restarts in range(1, 9)
    ]
    assert inertias == sorted(inertias, reverse=True) and inertias[-1] < inertias[0]


def test_momentum_reaches_the_same_optimum_in_fewer_rounds():
    values = np.linspace(0, 1, 20_000)[:, None]
    plain, hastened = (start_from(NearestSearch(values, 1), values[:8000:1000], 1) for _ in range(2))
    lloyd_iteration(hastened, 1, borders_only=True)
    hasten(hastened, 1000)
    for state in (plain, hastened):
        lloyd_iteration(state, 1000, borders_only=True)
        assert state.converged and np.allclose(state.centers[:, 0], np.arange(1, 16, 2) / 16, atol=0.002)
        assert state.inertia == pytest.approx(np.square(state.centers[state.labels] - values).sum(), rel=1e-4)
    assert hastened.rounds < plain.rounds


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    "method", [partial(ma.kmeans, k=9), partial(ma.som, training="online", epochs=1), partial(ma.sota, k=5)]
)
def test_a_table_too_large_to_copy_gives_the_same_result(method, missing, monkeypatch):
    values = planted(5, 2500, 21, noise=2, missing=missing)[0]
    with_copy = method(values)
    monkeypatch.setattr(nearest, "MAX_CELLS_TO_COPY", 0)
    assert np.array_equal(method(values).centers, with_copy.centers)


def test_a_large_table_is_copied_once_even_if_rows_are_set_aside(monkeypatch):
    monkeypatch.setattr(nearest, "MAX_CELLS_TO_COPY", 0)
    values = planted(3, 10_000, 400)[0]
    values[5], values[::7, 3] = 1, np.nan
    ma.kmeans(values[:9], 2)  # imports
    tracemalloc.start()
    ma.kmeans(values, 3, restarts=1, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * values.nbytes


def test_narrow_tables_follow_the_plain_iteration_step_by_step():
    values = planted(3, 500, 2, noise=1)[0]
    centers = values[:6]
    for _ in range(5):
        labels = squared_distances(values, centers).argmin(axis=1)
        centers = np.array([values[labels == label].mean(axis=0) for label in range(6)])
    assert np.allclose(iterate(NearestSearch(values, 1), values[:6], 5, 1).centers, centers)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_searching_only_the_centres_that_moved_loses_no_row(missing):
    values = planted(100, 4000, 6, noise=0.4, missing=missing)[0]
    search = NearestSearch(values, 1)
    settled = iterate(search, search.complete(values[:100]), 300, 1).centers
    settled[:5] = settled[5:10] + 0.1
    found = iterate(search, settled, 300, 1)
    assert found.converged and np.array_equal(found.labels, squared_distances(values, found.centers).argmin(axis=1))


@pytest.mark.parametrize("missing", [0, 0.05])
@pytest.mark.parametrize("rows", [97, 700, 30_000])
def test_seeds_fall_in_different_groups(rows, missing):
    values, labels = planted(12, rows, 60, noise=0.05, missing=missing)
    starts = plus_plus_starts(NearestSearch(values, 1), 12, 0, 1)
    for start in range(5):
        seeds = starts(start, 1)
        assert len(set(labels[squared_distances(values, seeds).argmin(axis=0)])) == 12
        assert np.array_equal(seeds, starts(start, 2))


def test_several_misplaced_centres_are_mended_at_once():
    values, labels = planted(60, 3000, 30)
    search = NearestSearch(values, 1)
    firsts = [np.flatnonzero(labels == label) for label in range(60)]
    stuck = iterate(search, values[[rows[0] for rows in firsts[20:]] + [rows[1] for rows in firsts[40:]]], 100, 1)
    assert same_partition(relocate_centers(search, stuck, 1).labels, labels)


def test_inertia_matches_scikit_learn():
    values = standardized(planted(12, 4000, 25, noise=2.5)[0])
    theirs = KMeans(20, n_init=10, random_state=0).fit(values).inertia_
    assert ma.kmeans(values, 20).scores["inertia"] < 1.001 * theirs


@pytest.mark.parametrize(("name", "k", "inertia"), [("cho384", 5, 2207.58442523954), ("cho237", 4, 789.457065777418)])
def test_nears_the_best_of_a_thousand_starts_in_r(shared, name, k, inertia):
    table = ma.read_table(shared / "expression" / f"{name}.tsv")
    assert ma.kmeans(table, k, standardize=False).scores["inertia"] == pytest.approx(inertia, rel=1e-3)


def test_a_small_distant_cluster_is_not_missed_by_the_sample():
    values, labels = planted(4, 60_000, 6, noise=0.1)
    values[:6], labels[:6] = 40, 4
    assert same_partition(ma.kmeans(values, 5, restarts=1, standardize=False), labels)


def test_no_row_gains_by_moving_to_its_second_nearest_small_cluster():
    values = planted(4, 60, 100, noise=5)[0]
    found = ma.kmeans(values, 4, restarts=1, standardize=False)
    distances, own = squared_distances(values, found.centers), np.eye(4, dtype=bool)[found.labels]
    saved = (distances * found.sizes / np.maximum(found.sizes - 1, 1))[own]
    second = np.where(own, np.inf, distances).argmin(axis=1)
    assert np.all((distances * found.sizes / (found.sizes + 1))[range(60), second] >= saved)


def test_empty_clusters_are_refilled():
    values = planted(3, 60, 4)[0]
    found = iterate(NearestSearch(values, 1), np.array([values.mean(axis=0), [99.0] * 4, [98.0] * 4]), 100, 1)
    assert set(found.labels) == {0, 1, 2}
    assert np.array_equal(found.labels, squared_distances(values, found.centers).argmin(axis=1))


def test_two_centres_on_one_group_are_mended():
    values = np.repeat([0.0, 10, 20, 30], 50)[:, None] + np.random.default_rng(0).normal(size=(200, 1))
    search = NearestSearch(values, 1)
    stuck = iterate(search, np.array([[-1.0], [1], [15], [30]]), 100, 1)
    assert [move[:3] for move in promising_moves(stuck, 1)] == [(0, 1, 2)]
    assert same_partition(relocate_centers(search, stuck, 1).labels, np.repeat(range(4), 50))


def test_two_tight_groups_under_one_centre_are_mended():
    labels = np.repeat(range(4), 200)
    middles = np.zeros((4, 30))
    middles[:, 0] = 0, 4.2, 100, 200
    values = middles[labels] + np.array([0.1, 0.1, 0.38, 0.4])[labels, None] * np.random.default_rng(0).normal(
        size=(800, 30)
    )
    search = NearestSearch(values, 1)
    stuck = iterate(search, np.array([middles[:2].mean(axis=0), middles[2], values[-1], values[-2]]), 100, 1)
    assert same_partition(relocate_centers(search, stuck, 1).labels, labels)


def test_too_many_clusters_are_refused_with_the_number_of_distinct_rows(cases):
    table = ma.read_table(cases / "few_distinct_rows.tsv")
    with pytest.raises(ma.InputError, match="only 3 distinct profiles"):
        ma.kmeans(table, 5)
    assert ma.kmeans(table, 3).scores["inertia"] == pytest.approx(0)


def test_rows_of_one_shape_are_one_profile():
    values = np.array([[0.1, 0.2, 0.7, np.nan], [0.3, 0.6, 2.1, np.nan], [3, 2, 1, 0]])
    assert (count_distinct(values, 9), count_distinct(standardized(values), 9)) == (3, 2)


@pytest.mark.parametrize(
    ("name", "labels", "reasons"),
    [
        ("constant_rows.tsv", [0, 0, 0, 1, 1, 1, -1, -1], {6: "constant", 7: "constant"}),
        ("all_missing.tsv", [0, 0, 0, 1, 1, 1, -1, -1], {6: "too few values", 7: "too few values"}),
        ("no_shared_columns.tsv", [0, 0, 1, 1, 0, 1], {}),
    ],
)
def test_awkward_rows(cases, name, labels, reasons):
    found = ma.kmeans(ma.read_table(cases / name), 2)
    assert (found.labels.tolist(), found.row_notes) == (labels, reasons)


def test_an_empty_column_is_named_and_kept_in_the_centres(cases):
    found = ma.kmeans(ma.read_table(cases / "all_missing.tsv"), 2)
    assert "1 column set aside (no values): t5" in found.notes
    assert np.isnan(found.centers).tolist() == [[False] * 4 + [True]] * 2


def test_infinite_cells_are_named_and_never_averaged(cases):
    found = ma.kmeans(ma.read_table(cases / "infinite_cells.tsv"), 2)
    assert any("2 infinite cells" in note for note in found.table.notes + found.notes)
    assert np.isfinite(found.centers).all()


def test_samples_are_the_transposed_rows():
    values = planted(3, 30, 200)[0]
    assert np.array_equal(ma.kmeans(values.T, 3, axis="samples").labels, ma.kmeans(values, 3).labels)


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e60, 0), (1, 1e9)])
def test_values_beyond_single_precision(scale, offset):
    values, labels = planted(5, 200, 10)
    assert same_partition(ma.kmeans(values * scale + offset, 5, standardize=False), labels)


def test_fit_is_the_correlation_with_the_centre():
    values = planted(2, 40, 19, missing=0.1)[0]
    found = ma.kmeans(values, 2)
    for row, label, fit in zip(values, found.labels, found.fit, strict=True):
        seen = ~np.isnan(row)
        assert fit == pytest.approx(np.corrcoef(row[seen], found.centers[label, seen])[0, 1])
