"""Hierarchical clustering beside fastcluster, SciPy and Bio.Cluster."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.harness import Call
from benchmarks.tables import Workload, case, gasch, spellman, synthetic

METRIC_NAMES = {"cityblock": "city block"}
BIOPYTHON_METRICS = {"pearson": "c", "uncentered": "u", "spearman": "s", "kendall": "k"}
OTHER_LINKAGES = {
    "single": "pearson",
    "complete": "pearson",
    "centroid": "euclidean",
    "ward": "euclidean",
}


def overlapping(rows, columns=100, missing=0.0):
    return synthetic(40, rows, columns, noise=1.5, missing=missing)


def small_counts():
    """Most distances tie, and many rows repeat."""
    return np.random.default_rng(7).poisson(0.5, (6000, 12)).astype(np.float64)


def few_missing(rows):
    """Every pair shares some columns: Bio.Cluster takes rows that share none for equal."""
    return synthetic(40, rows, 80, noise=1.5, missing=0.05)


def heights(linkage):
    return f"sum of heights {np.asarray(linkage)[:, 2].sum():.4f}"


def with_fastcluster(load, linkage, metric):
    import fastcluster

    return partial(fastcluster.linkage, load(), linkage, metric.replace("pearson", "correlation")), heights


def with_vectors(load, linkage):
    import fastcluster

    return partial(fastcluster.linkage_vector, load(), linkage), heights


def with_scipy(load):
    from scipy.cluster.hierarchy import linkage

    return partial(linkage, load(), "average", "correlation"), heights


def with_ranks(load):
    import fastcluster
    from scipy.stats import rankdata

    values = load()
    return lambda: fastcluster.linkage(rankdata(values, axis=1), "average", "correlation"), heights


def with_masked_products(load):
    import fastcluster

    values = load()

    def call():
        cells, present = np.nan_to_num(values), np.isfinite(values).astype(np.float64)
        squares, rows = cells**2, []
        for start in range(0, len(values), 128):  # bands of one triangle stay in the cache
            band, rest = slice(start, start + 128), slice(start, None)
            shared = present[band] @ present[rest].T
            own, other = cells[band] @ present[rest].T, present[band] @ cells[rest].T
            spreads = squares[band] @ present[rest].T - own**2 / shared
            spreads *= present[band] @ squares[rest].T - other**2 / shared
            distances = 1 - (cells[band] @ cells[rest].T - own * other / shared) / np.sqrt(spreads)
            rows += [row[place + 1 :] for place, row in enumerate(distances)]
        return fastcluster.linkage(np.concatenate(rows), "average", preserve_input=False)

    return call, heights


def with_biopython(load, linkage, metric):
    from Bio.Cluster import treecluster

    values = load()
    cells, mask = np.nan_to_num(values), np.isfinite(values).astype(np.intc)
    return (
        lambda: treecluster(cells.copy(), mask.copy(), method=linkage[0], dist=BIOPYTHON_METRICS[metric]),
        lambda tree: f"sum of heights {sum(node.distance for node in tree[:]):.4f}",
    )


def path_length(load, linkage):
    from scipy.cluster.hierarchy import leaves_list

    return f"path {np.sum(1 - np.corrcoef(load()[leaves_list(linkage)]).diagonal(1)):.3f}"


def scipys_order(load):
    from scipy.cluster.hierarchy import linkage

    return partial(linkage, load(), "average", "correlation", optimal_ordering=True), partial(path_length, load)


def tree_case(table, linkage, metric, peer, target=3):
    title = f"Hierarchical, {linkage} linkage, {METRIC_NAMES.get(metric, metric.title())}"
    return case(title, table, "hierarchical", heights, peer, target, linkage=linkage, metric=metric)


def beside_fastcluster(table, linkage, metric, target=3):
    peer = Call("fastcluster", partial(with_fastcluster, table.load, linkage, metric), "fastcluster", (1,))
    return tree_case(table, linkage, metric, peer, target)


def beside_vectors(table, linkage):
    peer = Call("fastcluster, linkage_vector", partial(with_vectors, table.load, linkage), "fastcluster", (1,))
    return tree_case(table, linkage, "euclidean", peer)


def beside_ranks(table):
    peer = Call("ranks + fastcluster", partial(with_ranks, table.load), "fastcluster", (1,))
    return tree_case(table, "average", "spearman", peer)


def beside_all(table):
    first = beside_fastcluster(table, "average", "pearson")
    scipy = Call("SciPy", partial(with_scipy, table.load), "scipy", (1,))
    return replace(first, peers=[*first.peers, scipy, *beside_biopython(table, "average", "pearson").peers])


def beside_masked_products(table):
    peer = Call("masked products + fastcluster", partial(with_masked_products, table.load), "fastcluster", (2,))
    return tree_case(table, "average", "pearson", peer)


def beside_biopython(table, linkage, metric):
    peer = Call("Bio.Cluster", partial(with_biopython, table.load, linkage, metric), "Bio", (1,))
    return tree_case(table, linkage, metric, peer)


def optimal_order(table):
    title, judge = "Hierarchical, optimal leaf order", partial(path_length, table.load)
    peer = Call("SciPy", partial(scipys_order, table.load), "scipy", (1,))
    return case(title, table, "hierarchical", judge, peer, 10, leaf_order="optimal")


TIES = Workload("6,000x12 with ties", small_counts)

CASES = [
    beside_fastcluster(overlapping(20_000), "average", "pearson", 10),
    tree_case(overlapping(60_000, 200), "centroid", "pearson", None),
    *(beside_fastcluster(overlapping(6000), *pair) for pair in OTHER_LINKAGES.items()),
    beside_fastcluster(overlapping(6000, 17), "complete", "pearson"),
    beside_all(overlapping(50, 4)),
    beside_fastcluster(spellman(800, fill=True), "average", "pearson"),
    *(beside_vectors(overlapping(20_000, 8), name) for name in ("single", "ward", "centroid")),
    beside_fastcluster(overlapping(200, 20_000), "average", "pearson"),
    beside_fastcluster(TIES, "complete", "euclidean"),
    beside_vectors(TIES, "single"),
    beside_fastcluster(overlapping(4000), "average", "cityblock"),
    beside_ranks(overlapping(4000)),
    beside_masked_products(gasch()),
    beside_masked_products(overlapping(4000, missing=0.3)),
    beside_biopython(few_missing(1500), "centroid", "uncentered"),
    beside_biopython(few_missing(500), "average", "spearman"),
    beside_biopython(few_missing(300), "average", "kendall"),
    optimal_order(spellman(1500, fill=True)),
]
