"""Agglomerative clustering as its listing has it, which `hierarchical` must equal."""

import numpy as np
import pytest

import microarray as ma
from microarray.cluster.hierarchical import LINKAGES
from tests.cluster.slow_hierarchical import distance
from tests.planted import planted


def listing(rows, linkage, metric):
    """The merges in SciPy's layout, and the leaves from left to right."""
    leaves, profiles = {row: [row] for row in range(len(rows))}, dict(enumerate(rows))
    parts = {row: np.eye(len(rows))[row] for row in leaves}  # each row's weight in a cluster that is made by halves
    measured = np.array([[distance(x, y, metric, np.ones(len(x))) for x in rows] for y in rows])

    def between(a, b):
        pairs = measured[np.ix_(leaves[a], leaves[b])]
        if linkage in ("single", "complete", "average"):
            return {"single": pairs.min(), "complete": pairs.max(), "average": pairs.mean()}[linkage]
        if linkage == "weighted":
            return parts[a] @ measured @ parts[b]
        apart = distance(profiles[a], profiles[b], metric, np.ones(rows.shape[1]))
        return apart * np.sqrt(2 * pairs.size / sum(pairs.shape)) if linkage == "ward" else apart

    table, merges = {(a, b): between(a, b) for b in leaves for a in range(b)}, []  # step 1
    for node in range(len(rows), 2 * len(rows) - 1):
        pair = min(table, key=table.get)  # step 2
        a, b = sorted(pair, key=lambda child: np.nanmean(rows[leaves[child]], axis=1).mean())  # step 3
        leaves[node], parts[node] = leaves.pop(a) + leaves.pop(b), (parts[a] + parts[b]) / 2
        profiles[node] = parts[node] @ rows if linkage == "median" else rows[leaves[node]].mean(axis=0)
        merges.append([a, b, table[pair], len(leaves[node])])
        table = {key: value for key, value in table.items() if not {a, b} & set(key)}
        table |= {(other, node): between(other, node) for other in leaves if other != node}
    return np.array(merges), leaves[node]


@pytest.mark.parametrize("small_table_rows", [0, 1000], ids=["on demand", "stored"])
@pytest.mark.parametrize(
    ("linkage", "metric"),
    [*((linkage, "euclidean") for linkage in LINKAGES), ("average", "pearson"), ("centroid", "uncentered")],
)
def test_the_tree_is_the_listings(linkage, metric, small_table_rows, monkeypatch):
    monkeypatch.setattr("microarray.cluster._hierarchical.mergers.SMALL_TABLE_ROWS", small_table_rows)
    rows, _ = planted(3, 30, 6, noise=1)
    merges, order = listing(rows, linkage, metric)
    tree = ma.hierarchical(rows, linkage, metric)
    np.testing.assert_allclose(tree.linkage, merges, atol=1e-12)
    assert tree.order.tolist() == order
