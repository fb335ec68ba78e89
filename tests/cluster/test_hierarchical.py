import csv
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import microarray as ma
from microarray.cluster.common.distances.metrics import METRICS
from microarray.cluster.hierarchical import LINKAGES, hierarchical_clusters
from tests.cluster.survey_tables import A
from tests.cluster.test_linkage import planted, weighted


def groups_of(found):
    return sorted(" ".join(found.members(cluster)) for cluster in range(found.k))


def rows_of(path):
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


@pytest.mark.parametrize(
    ("linkage", "heights"),
    [
        ("centroid", [0.91630, 1.22096, 1.52762, 1.48249, 1.58615]),
        ("median", [0.91630, 1.22096, 1.47494, 1.45956, 1.85875]),
        ("average", [0.91630, 1.30390, 1.61966, 1.70572, 1.79851]),
    ],
)
def test_the_surveys_matrix(linkage, heights):
    np.testing.assert_allclose(ma.hierarchical(A, linkage, "euclidean").linkage[:, 2], heights, atol=1e-5)


@pytest.mark.parametrize("row", rows_of(Path(__file__).parent / "reference/hclust.tsv"))
def test_trees_equal_those_of_r(data, row):
    values = ma.read_table(data / "spellman800.tsv").values
    tree = ma.hierarchical(values[np.isnan(values).sum(axis=1) <= 10], row["linkage"], row["metric"])
    assert tree.linkage[:, 2].sum() == pytest.approx(float(row["sum_of_heights"]), rel=1e-9)
    assert " ".join(map(str, tree.cut(5).sizes)) == row["sizes"]


def test_gasch_with_its_missing_values(shared):
    tree = ma.hierarchical(ma.read_table(shared / "expression/gasch6152.tsv.gz"))
    assert tree.linkage[:, 2].sum() == pytest.approx(2343.5473, abs=1e-4)


@pytest.mark.parametrize("metric", ["pearson", "spearman", "kendall"])
def test_constant_rows_are_named_and_left_out(cases, metric):
    found = hierarchical_clusters(ma.read_table(cases / "constant_rows.tsv"), 2, metric=metric)
    assert groups_of(found) == ["dn1 dn2 dn3", "up1 up2 up3"]
    assert found.row_notes == {6: "constant", 7: "constant"}
    assert "zero, flat" in found.notes[0]
    assert found.tree.row_order[-2:].tolist() == [6, 7]
    assert (found.fit[:6] > 0.99).all()


@pytest.mark.parametrize(("metric", "left_out"), [("uncentered", [6]), ("euclidean", [])])
def test_other_metrics_place_constant_rows(cases, metric, left_out):
    assert (
        list(hierarchical_clusters(ma.read_table(cases / "constant_rows.tsv"), 2, metric=metric).row_notes) == left_out
    )


def test_empty_rows_and_columns_are_set_aside(cases):
    found = hierarchical_clusters(ma.read_table(cases / "all_missing.tsv"), 2, axis="both")
    assert groups_of(found) == ["dn1 dn2 dn3", "up1 up2 up3"]
    assert "gone, single" in found.notes[0]
    assert "t5" in found.notes[1]
    assert found.tree.column_tree.names == ["t1", "t2", "t3", "t4"]


@pytest.mark.parametrize("metric", ["pearson", "spearman", "kendall", "euclidean", "cityblock"])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_rows_that_share_no_column_are_not_close(cases, linkage, metric):
    tree = ma.hierarchical(ma.read_table(cases / "no_shared_columns.tsv"), linkage, metric)
    assert groups_of(tree.cut(2)) == ["dn1 dn2 late", "up1 up2 early"]


def test_an_inversion_still_gives_k_clusters(cases):
    tree = ma.hierarchical(ma.read_table(cases / "centroid_inversion.tsv"), "centroid", "euclidean")
    np.testing.assert_allclose(tree.linkage[:2, 2], [1, 0.9])
    assert [len(set(tree.cut(k).labels)) for k in range(1, 7)] == [1, 2, 3, 4, 5, 6]


def test_a_cut_never_separates_equal_rows(cases):
    tree = ma.hierarchical(ma.read_table(cases / "few_distinct_rows.tsv"))
    assert tree.cut(3).notes == ()
    assert tree.cut(5).k == 3
    assert "only 3 distinct profiles" in tree.cut(5).notes[0]


@pytest.mark.parametrize("metric", ["pearson", "uncentered", "spearman", "euclidean", "mean-square", "cityblock"])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_no_clusters_differ_only_by_rounding_error(linkage, metric):
    values = np.random.default_rng(0).normal(10, size=(600, 2))
    z_scores = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
    for tree in (
        ma.hierarchical(values, linkage, metric, standardize=True),
        ma.hierarchical(z_scores, linkage, metric),
    ):
        for found in (tree.cut(6), tree.cut(height=0)):
            assert len(set(zip(found.labels, values.argmax(axis=1), strict=True))) == found.k == 2


@pytest.mark.filterwarnings("ignore:these values look like raw counts")
def test_a_chain_thousands_deep():
    values = np.arange(6000.0)[:, None] ** 2
    tree = ma.hierarchical(values, "single", "euclidean")
    np.testing.assert_allclose(tree.linkage[:, 2], np.diff(values[:, 0]))
    assert tree.order.tolist() == list(range(6000))
    assert tree.cut(3).sizes.tolist() == [5998, 1, 1]


def test_a_tree_of_samples_says_when_gene_levels_dominate():
    changes, levels = np.split(np.random.default_rng(0).normal(size=(200, 9)), [8], axis=1)
    assert ma.hierarchical(changes, axis="samples").notes == ()
    assert "mean levels" in ma.hierarchical(changes + 3 * levels, axis="samples").notes[0]


def test_samples_are_weighted_by_gene():
    table = weighted(planted(30, 12, 0.05), np.arange(12.0))
    table = replace(table, row_weights=np.arange(30) % 3)
    repeated = table.values[np.repeat(np.arange(30), np.arange(30) % 3)]
    both = ma.hierarchical(table, axis="both")
    np.testing.assert_allclose(both.column_tree.linkage[:, 2], ma.hierarchical(repeated.T).linkage[:, 2])
    np.testing.assert_array_equal(both.column_tree, ma.hierarchical(table, axis="samples"))
    np.testing.assert_array_equal(both, ma.hierarchical(table))


@pytest.mark.parametrize("standardize", [False, True])
def test_a_row_that_varies_only_where_the_weight_is_zero(standardize):
    values = planted(30, 5)
    values[4], values[9] = [9, 1, 1, 1, 1], [9, 1, 1, np.nan, np.nan]
    tree = ma.hierarchical(weighted(values, np.array([0, 1, 1, 1, 1])), standardize=standardize)
    assert tree.cut(1).row_notes == {4: "constant", 9: "constant"}
    np.testing.assert_allclose(tree.linkage[:, 2], ma.hierarchical(values[:, 1:]).linkage[:, 2])


def test_other_programs_names_for_the_metrics():
    assert ma.hierarchical(A, metric="Absolute_Uncentred").provenance.settings["metric"] == "absolute-uncentered"
    assert ma.hierarchical(A, metric="manhattan").provenance.settings["metric"] == "cityblock"


def test_a_cut_describes_its_clusters():
    values = planted(90, 10)
    found = pickle.loads(pickle.dumps(ma.hierarchical(values))).cut(4)
    assert found.sizes.tolist() == sorted(found.sizes, reverse=True)
    np.testing.assert_allclose(found.centers[2], values[found.labels == 2].mean(axis=0))
    assert found.fit[5] == pytest.approx(np.corrcoef(values[5], found.centers[found.labels[5]])[0, 1])
    assert np.argsort(found.row_details["leaf"]).tolist() == found.tree.order.tolist()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("linkage", LINKAGES)
def test_small_and_awkward_arrays(linkage, metric):
    values = np.asfortranarray(np.array([[1, 2, 4], [-1, -2, -4], [3, np.inf, 1], [np.nan, 5, 6]], np.float32))
    values.flags.writeable = False
    for rows in range(1, 5):
        tree = ma.hierarchical(values[:rows], linkage, metric, leaf_order="optimal")
        assert np.isfinite(tree.linkage).all()
        distinct = 1 + np.count_nonzero(tree.levels > 1e-13)
        assert [tree.cut(k).k for k in range(1, distinct + 1)] == list(range(1, distinct + 1))


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (np.ones((3, 4)), {}, "each is constant"),
        (np.empty((0, 4)), {}, "empty"),
        (np.eye(3), {"k": 4}, "4 clusters from a tree of 3 leaves"),
        (np.eye(3), {"k": 2, "height": 1}, "not both"),
        (np.eye(3), {"linkage": "nearest"}, "expected one of single"),
        (weighted(np.eye(3), np.array([1, -1, np.nan])), {}, "these do not: 2, 3"),
        (weighted(np.eye(3), np.zeros(3)), {}, "every weight is 0"),
        (np.arange(40_000.0)[:, None], {"metric": "euclidean", "leaf_order": "optimal"}, "at most 20,000 rows"),
    ],
)
def test_refusals(table, settings, message):
    with pytest.raises(ma.MicroarrayError, match=message):
        hierarchical_clusters(table, **settings)


def test_the_command_writes_clusters_and_trees(command, data, tmp_path):
    command("cluster", "hierarchical", data / "spellman800.tsv", "-k", 5, "--axis", "both", "-o", "out")
    expected = ma.hierarchical(ma.prepare(ma.read_table(data / "spellman800.tsv")))
    assert [int(row["cluster"]) - 1 for row in rows_of(tmp_path / "out/clusters.tsv")] == expected.cut(
        5
    ).labels.tolist()
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "out/linkage.tsv", skiprows=1), expected)
    written = {path.name for path in (tmp_path / "out").iterdir()}
    assert written >= {"centers.tsv", "tree.cdt", "tree.gtr", "tree.atr", "tree.nwk", "sample_tree.nwk"}


def test_the_command_takes_the_shared_options(command, cases):
    common = ("cluster", "hierarchical", cases / "constant_rows.tsv", "--metric", "euclidean", "--seed", 3)
    assert "flat" in command(*common, "--no-standardize").stdout
    assert "flat" not in command(*common, "--standardize").stdout


def test_the_command_without_a_cut(command, cases, tmp_path):
    done = command("cluster", "hierarchical", cases / "constant_rows.tsv")
    assert done.stdout.startswith("((")
    assert done.stdout.count(",") == 5
    assert "zero, flat" in done.stderr
    assert "not cut" in command("cluster", "hierarchical", cases / "constant_rows.tsv", "-o", "out").stderr
    assert [row["cluster"] for row in rows_of(tmp_path / "out/clusters.tsv")] == list("11111100")
    assert command("cluster", "hierarchical", cases / "constant_rows.tsv", "--height", 1).stdout.startswith("id\t")
