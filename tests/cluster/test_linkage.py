"""Every route through the merging gives the tree that the definitions, SciPy and Bio.Cluster give."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from Bio import Cluster
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import microarray as ma
from microarray.cluster._hierarchical.mergers import BY_PROFILE
from microarray.cluster.common.distances.metrics import METRICS
from microarray.cluster.hierarchical import LINKAGES
from microarray.core.table import Numbered
from tests.cluster import slow_hierarchical as slow

SCIPY_METRICS = {"pearson": "correlation", "uncentered": "cosine", "euclidean": "euclidean", "cityblock": "cityblock"}
SCIPY_PAIRS = [
    (linkage, metric)
    for linkage in LINKAGES
    for metric in SCIPY_METRICS
    if metric == "euclidean" or linkage not in (*BY_PROFILE, "ward")
]
BIO_LINKAGES = {"single": "s", "complete": "m", "average": "a", "centroid": "c"}
BIO_METRICS = {
    "pearson": "c",
    "uncentered": "u",
    "absolute-pearson": "a",
    "absolute-uncentered": "x",
    "spearman": "s",
    "kendall": "k",
    "mean-square": "e",
    "cityblock": "b",
}


@pytest.fixture(autouse=True)
def small_tables_take_the_routes_of_large_ones(monkeypatch):
    monkeypatch.setattr("microarray.cluster._hierarchical.mergers.SMALL_TABLE_ROWS", 0)
    monkeypatch.setattr("microarray.cluster._hierarchical.mergers.CACHED_CELLS", 300)


def planted(rows, columns, missing=0.0, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(6, columns))[random.integers(6, size=rows)] + random.normal(size=(rows, columns))
    values = values * random.uniform(0.5, 2, (rows, 1)) + random.normal(size=(rows, 1))
    return np.where(random.random(values.shape) < missing, np.nan, values)


def weighted(values, weights):
    return ma.Table(values, Numbered(len(values)), Numbered(len(weights)), column_weights=weights)


def uneven_weights(count):
    return np.random.default_rng(1).uniform(0.2, 3, count)


def assert_same_tree(ours, theirs, tolerance=1e-9):
    np.testing.assert_allclose(ours[:, 2:], theirs[:, 2:], rtol=tolerance, atol=1e-13)
    np.testing.assert_array_equal(np.sort(ours[:, :2]), np.sort(theirs[:, :2]))


@pytest.mark.parametrize("shape", [(2, 3), (3, 5), (700, 13), (97, 130), (1300, 40)])
@pytest.mark.parametrize(("linkage", "metric"), SCIPY_PAIRS)
def test_trees_equal_scipys(linkage, metric, shape):
    values = planted(*shape)
    ours = ma.hierarchical(values, linkage, metric).linkage
    assert_same_tree(ours, hierarchy.linkage(values, linkage, SCIPY_METRICS[metric]))


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("metric", BIO_METRICS)
@pytest.mark.parametrize("linkage", BIO_LINKAGES)
def test_trees_equal_bio_clusters_with_weights(linkage, metric, missing):
    values, weights = planted(110, 21, missing), uneven_weights(21)
    if metric == "spearman" and missing:
        # With missing values, Bio.Cluster's weighted ranks depart from the definition. Without weights, short rows tie.
        values, weights = planted(50, 200, missing), np.ones(200)
    theirs = Cluster.treecluster(
        np.nan_to_num(values),
        np.isfinite(values).astype(np.intc),
        weights,
        method=BIO_LINKAGES[linkage],
        dist=BIO_METRICS[metric],
    )
    ours = ma.hierarchical(weighted(values, weights), linkage, metric)
    scale = weights.sum() if metric == "cityblock" else 1
    np.testing.assert_allclose(ours.linkage[:, 2] / scale, [node.distance for node in theirs[:]], atol=1e-10)
    assert len(set(zip(ours.groups(7), theirs.cut(7), strict=True))) == 7


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("metric", METRICS)
def test_other_linkages_follow_their_definitions(metric, missing):
    columns = 25 if missing else 12  # narrow enough to go without a matrix, or wide enough to have no ties
    values, weights = planted(50, columns, missing), uneven_weights(columns)
    table, distances = weighted(values, weights), slow.condensed(values, metric, weights)
    assert_same_tree(ma.hierarchical(table, "weighted", metric).linkage, hierarchy.linkage(distances, "weighted"))
    power = 1 if metric == "euclidean" else 2  # any other distance stands for a squared one
    ward = hierarchy.linkage(distances ** (1 / power), "ward")
    np.testing.assert_allclose(ma.hierarchical(table, "ward", metric).linkage[:, 2], ward[:, 2] ** power, rtol=1e-9)
    median = slow.profile_heights(values, "median", metric, weights)
    np.testing.assert_allclose(ma.hierarchical(table, "median", metric).linkage[:, 2], median, atol=1e-10)


def assert_merges_are_closest_pairs(merges, distances, linkage):
    """Ties leave a choice, so check each merge in its turn."""
    apart = {"single": np.min, "complete": np.max, "average": np.mean}[linkage]
    square, members = squareform(distances), {row: [row] for row in range(len(merges) + 1)}
    for node, (left, right, height, _) in enumerate(merges, len(members)):
        first, second = members.pop(int(left)), members.pop(int(right))
        assert apart(square[np.ix_(first, second)]) == pytest.approx(height, abs=1e-10)
        for other in members.values():
            assert min(apart(square[np.ix_(half, other)]) for half in (first, second)) > height - 1e-10
        members[node] = first + second


@pytest.mark.parametrize("metric", ["pearson", "uncentered", "spearman", "kendall", "mean-square"])
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("linkage", ["single", "complete", "average"])
def test_ties_and_rows_that_are_constant_where_shared(linkage, missing, metric):
    random = np.random.default_rng(2)
    values = random.integers(3, size=(40, 5))[random.integers(40, size=60)].astype(float)
    values[:, 1:][random.random((60, 4)) < missing] = np.nan
    tree = ma.hierarchical(values, linkage, metric)
    assert_merges_are_closest_pairs(tree.linkage, slow.condensed(values[tree.rows], metric, np.ones(5)), linkage)


def awkward(kind):
    random = np.random.default_rng(4)
    if kind == "ties":
        return random.poisson(0.6, (900, 5)).astype(float)
    if kind == "hubs":  # each early row is nearer to every late one than those are to each other
        return random.normal(size=(900, 150)) * np.repeat([0.01, 1], [400, 500])[:, None]
    return np.cumsum(1.01 ** np.arange(900))[:, None]  # a chain, with one mutual pair at a time


@pytest.mark.parametrize("kind", ["ties", "hubs", "chain"])
@pytest.mark.parametrize("linkage", ["single", "complete", "average"])
def test_awkward_tables_merge_closest_pairs_at_any_thread_count(linkage, kind):
    values = awkward(kind)
    one, three = (ma.hierarchical(values, linkage, "euclidean", threads=threads).linkage for threads in (1, 3))
    assert one.tobytes() == three.tobytes()
    apart, sizes, rows = squareform(pdist(values)), np.ones(len(values)), list(range(len(values)))
    np.fill_diagonal(apart, np.inf)
    for left, right, height, size in one:
        first, second = rows[int(left)], rows[int(right)]
        halves = apart[[first, second]]
        assert [apart[first, second], halves.min()] == pytest.approx([height, height])
        joined = {"single": halves.min(0), "complete": halves.max(0), "average": sizes[[first, second]] @ halves / size}
        apart[first] = apart[:, first] = joined[linkage]
        apart[second] = apart[:, second] = apart[first, first] = np.inf
        sizes[first] = size
        rows.append(first)


@pytest.mark.parametrize(("metric", "missing"), [("pearson", 0.3), ("kendall", 0), ("cityblock", 0.1)])
def test_halving_the_rows_leaves_single_linkage_as_it_was(metric, missing, monkeypatch):
    values = planted(850, 12, missing)
    halved = ma.hierarchical(values, "single", metric).linkage
    monkeypatch.setattr("microarray.cluster._hierarchical.mergers.UNDIVIDED_ROWS", 1000)
    np.testing.assert_array_equal(halved[:, 2], ma.hierarchical(values, "single", metric).linkage[:, 2])


@pytest.mark.parametrize("metric", ["pearson", "absolute-uncentered", "euclidean"])
@pytest.mark.parametrize("missing", [0.05, 0.6])
def test_rough_bounds_lose_no_neighbour_among_missing_values(metric, missing, monkeypatch):
    values = planted(600, 40, missing) + 3
    table = weighted(values, uneven_weights(40) ** 6)
    bounded = ma.hierarchical(table, "centroid", metric).linkage
    monkeypatch.setattr("microarray.cluster.common.distances.metrics.Metric.comes_from_products", False)
    np.testing.assert_array_equal(bounded, ma.hierarchical(table, "centroid", metric).linkage)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize("metric", ["pearson", "euclidean"])
def test_copies_of_a_row_merge_at_zero(linkage, metric):
    tree = ma.hierarchical(np.tile(planted(3, 9), (400, 1)), linkage, metric)
    assert np.count_nonzero(tree.linkage[:, 2]) == 2
    assert tree.cut(height=0).labels.tolist() == [0, 1, 2] * 400


@pytest.mark.parametrize("linkage", LINKAGES)
def test_extreme_tables_give_valid_trees(linkage):
    random = np.random.default_rng(3)
    for _ in range(80):
        rows, columns = random.integers(2, 60), random.integers(2, 7)
        values = random.normal(size=(random.choice([1, 2, rows]), columns))
        values = values[random.integers(len(values), size=rows)]
        values += random.choice([0, 1e-16, 1e-9]) * random.normal(size=values.shape) + random.choice([0, 0, 1e9])
        values *= 10.0 ** random.choice([0, 0, 80, -155, -300], size=(random.choice([1, rows]), 1))
        values[1:][random.random((rows - 1, columns)) < random.choice([0, 0, 0.5])] = np.nan
        weights = random.choice([1, 1, 1, 0, 1e-300, 1e30], columns) if random.random() < 0.3 else np.ones(columns)
        with contextlib.suppress(ma.InputError):
            metric = random.choice(list(METRICS))
            tree = ma.hierarchical(weighted(values, weights), linkage, metric, leaf_order="optimal")
            assert np.isfinite(tree.linkage).all()
            assert sorted(tree.linkage[:, :2].ravel()) == list(range(2 * len(tree.linkage)))
            assert tree.groups(len(tree.rows)).max() + 1 == len(tree.rows) >= tree.cut(len(tree.rows)).k


@pytest.mark.parametrize("linkage", ["single", "average", "centroid", "ward"])
@pytest.mark.parametrize("change", ["huge", "tiny", "subnormal", "far apart", "outlier"])
def test_no_digits_are_lost_to_scale(linkage, change):
    values = planted(200, 10)
    values = {
        "huge": values * 1e90,
        "tiny": values * 1e-90,
        "subnormal": values * 1e-320,
        "far apart": values + 1e6 * (np.arange(200) % 2)[:, None],
        "outlier": np.vstack([values, np.full(10, 1e40)]),
    }[change]
    ours = ma.hierarchical(values, linkage, "euclidean").linkage
    np.testing.assert_allclose(ours[:, 2], hierarchy.linkage(values, linkage)[:, 2], rtol=1e-8)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_high_level_costs_pearson_no_digits(missing):
    values = planted(100, 20, missing)
    assert_same_tree(ma.hierarchical(values + 1e7).linkage, ma.hierarchical(values).linkage, 1e-6)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_threads_change_nothing(linkage, missing):
    values = planted(1500, 60, missing)
    one, three = (ma.hierarchical(values, linkage, threads=threads).linkage for threads in (1, 3))
    assert one.tobytes() == three.tobytes()


def test_threads_that_share_out_the_profiles_change_nothing():
    values = planted(3000, 60).round()[np.arange(3000) % 2500]
    one, three = (ma.hierarchical(values, "centroid", "euclidean", threads=threads).linkage for threads in (1, 3))
    assert one.tobytes() == three.tobytes()


@pytest.mark.parametrize("linkage", BY_PROFILE)
@pytest.mark.parametrize("metric", ["pearson", "uncentered", "euclidean"])
def test_anchors_lose_no_neighbour(linkage, metric, monkeypatch):
    table = weighted(planted(2000, 50), uneven_weights(50))
    anchored = ma.hierarchical(table, linkage, metric).linkage
    monkeypatch.setattr("microarray.cluster._hierarchical.mergers.CACHED_CELLS", 10**9)
    np.testing.assert_array_equal(anchored, ma.hierarchical(table, linkage, metric).linkage)


def test_very_long_rows_are_ranked():
    values, reports = planted(50, 3000), []
    values[0, 0] = np.nan
    tree = ma.hierarchical(values, metric="spearman", progress=lambda stage, done, total: reports.append(stage))
    distances = 1 - pd.DataFrame(values.T).corr("spearman").to_numpy()
    assert_same_tree(tree.linkage, hierarchy.average(squareform(distances, checks=False)))
    assert set(reports) == {"distances", "merges"}


def test_average_pearson_stores_no_distances(monkeypatch):
    monkeypatch.setattr("microarray.core.limits.memory_limit", lambda: 10**7)
    values = planted(5000, 8)
    heights = ma.hierarchical(values).linkage[:, 2]
    np.testing.assert_allclose(heights, hierarchy.average(pdist(values, "correlation"))[:, 2], atol=1e-12)
    with pytest.raises(ma.LimitError, match=r"complete linkage of 5,000 rows.* needs 100 MB.*single"):
        ma.hierarchical(values, "complete")
