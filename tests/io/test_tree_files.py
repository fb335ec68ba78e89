import io
from dataclasses import replace

import numpy as np
import pytest
from Bio import Cluster

import microarray as ma
from microarray.io.tree.files import tree_files
from tests.cluster.test_linkage import planted


def texts_of(tree):
    texts = {}
    for name, write in tree_files(tree).items():
        write(out := io.StringIO())
        texts[name] = out.getvalue()
    return texts


def cells_of(text):
    return [line.split("\t") for line in text.splitlines()]


def leaves_in_order(text):
    """Reads a GTR or ATR file as TreeView does, and checks that no node is more similar than its children."""
    leaves, similarities = {}, {}
    for node, left, right, similarity in cells_of(text):
        leaves[node] = leaves.pop(left, [left]) + leaves.pop(right, [right])
        similarities[node] = float(similarity)
        assert -1 <= similarities[node] <= min(similarities.get(left, 1), similarities.get(right, 1))
    (order,) = leaves.values()
    return order


@pytest.fixture
def table():
    values = planted(40, 9, 0.05).round(4)
    values[3] = 1
    names, samples = [f"gene {row}" for row in range(40)], [f"t{column}" for column in range(9)]
    annotations = {"NAME": [f"finance {row}" for row in range(40)], "function": ["a\tb"] * 40}
    return ma.Table(values, names, samples, annotations, {"batch": list("aaabbbccc")}, np.full(40, 2), np.arange(1, 10))


@pytest.mark.parametrize(("linkage", "metric"), [("average", "pearson"), ("centroid", "pearson"), ("ward", "pearson")])
def test_nodes_match_the_table(table, linkage, metric):
    texts = texts_of(ma.hierarchical(table, linkage, metric, axis="both"))
    header, sample_ids, batches, weights, *rows = cells_of(texts["tree.cdt"])
    assert header[:5] == ["GID", "ID", "NAME", "function", "GWEIGHT"]
    assert [sample_ids[0], batches[0], weights[0]] == ["AID", "batch", "EWEIGHT"]
    assert {len(line) for line in (header, sample_ids, batches, weights, *rows)} == {14}
    assert [row[0] for row in rows] == [*leaves_in_order(texts["tree.gtr"]), "GENE3X"]
    assert sample_ids[5:] == leaves_in_order(texts["tree.atr"])


def test_similarities(table):
    pearson, euclidean = ma.hierarchical(table), ma.hierarchical(table, metric="euclidean")
    for tree, top in ((pearson, 1), (euclidean, euclidean.linkage[-1, 2])):
        written = [float(line[3]) for line in cells_of(texts_of(tree)["tree.gtr"])]
        np.testing.assert_allclose(written, 1 - tree.linkage[:, 2] / top, atol=1e-9)


@pytest.mark.parametrize("axis", ["genes", "samples", "both"])
def test_the_cdt_reads_back(table, axis, tmp_path):
    (tmp_path / "tree.cdt").write_text(texts_of(ma.hierarchical(table, axis=axis))["tree.cdt"])
    again = ma.read_table(tmp_path / "tree.cdt")
    rows = [list(again.row_names).index(name) for name in table.row_names]
    columns = [list(again.column_names).index(name) for name in table.column_names]
    np.testing.assert_array_equal(again.values[np.ix_(rows, columns)], table.values)
    np.testing.assert_array_equal(again.column_weights[columns], table.column_weights)
    assert again.row_annotations["NAME"][rows[7]] == "finance 7"
    assert (rows == sorted(rows), columns == sorted(columns)) == (axis == "samples", axis == "genes")


def test_a_tree_of_samples_has_no_gene_nodes(table):
    texts = texts_of(ma.hierarchical(replace(table, row_annotations={}, column_annotations={}), axis="samples").cut(2))
    assert set(texts) == {"tree.cdt", "tree.atr", "tree.nwk", "linkage.tsv"}
    without_ids = "".join(line for line in texts["tree.cdt"].splitlines(True) if not line.startswith("AID"))
    assert Cluster.read(io.StringIO(without_ids)).geneid == table.row_names


@pytest.mark.parametrize("name", ['aminoglycoside 2"-O-nucleotidyltransferase', '"amino" transferase'])
def test_a_cell_that_holds_a_quote_is_quoted(name, tmp_path):
    table = ma.Table([[1, 2, 4], [3, 2, 1]], ["g1", name], ["a", "b", name], {"NAME": [name, "plain"]})
    (tmp_path / "tree.cdt").write_text(text := texts_of(ma.hierarchical(table, leaf_order="input"))["tree.cdt"])
    assert text.count('\t"' + name.replace('"', '""') + '"') == 3
    again = ma.read_table(tmp_path / "tree.cdt")
    assert (again.row_names[1], again.column_names[2], again.row_annotations["NAME"][0]) == (name, name, name)
    np.testing.assert_array_equal(again.values, table.values)
