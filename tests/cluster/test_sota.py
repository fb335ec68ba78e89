import numpy as np
import pytest
from Bio import Phylo
from sklearn.metrics import adjusted_rand_score

import microarray as ma
from microarray.cluster._sota.stopping import varies_beyond
from microarray.cluster.common._online import Learner
from microarray.native.nearest import NearestSearch
from microarray.native.random import stream
from tests.cluster.slow_hierarchical import condensed
from tests.cluster.survey_tables import B
from tests.planted import planted, same_partition, standardized


def listing(values, k):
    """SOTA as published. Returns the rows and the profile of every node, and the numbers of the leaves."""
    rows, profiles, leaves = [np.arange(len(values))], [np.nanmean(values, axis=0)], [0]

    def distances(vectors, profile):
        return np.sqrt(np.nansum((vectors - profile) ** 2, axis=-1))

    while len(leaves) < k:
        leaf = max(leaves, key=lambda node: distances(values[rows[node]], profiles[node]).mean())
        members, family = values[rows[leaf]], np.array([profiles[leaf]] * 3)  # two children and their parent
        order, last_error = stream(0, leaf).permutation(len(members)), np.inf
        for _ in range(1000):
            error, winners = 0, set()
            for row in members[order]:
                winner = distances(family[:2], row).argmin()
                error += distances(family[winner], row)
                winners.add(winner)
                for node, rate in ((winner, 0.01), (2, 0.005), (1 - winner, 0.001)):
                    family[node] += rate * np.nan_to_num(row - family[node])
            if len(winners) == 2 and abs(error - last_error) < 1e-4 * error:
                break
            last_error = error
        second = distances(members, family[1]) < distances(members, family[0])
        leaves = [*(node for node in leaves if node != leaf), len(rows), len(rows) + 1]
        rows += rows[leaf][~second], rows[leaf][second]
        profiles[leaf] = family[2]
        profiles += family[0], family[1]
    return rows, np.array(profiles), leaves


@pytest.mark.parametrize("missing", [0, 0.15])
def test_without_polish_it_equals_the_listing(missing):
    values = planted(3, 200, 11, noise=1.5, missing=missing)[0]
    rows, profiles, leaves = listing(standardized(values), 5)
    found = ma.sota(values, 5, polish=False)
    assert same_partition(found, [next(leaf for leaf in leaves if row in rows[leaf]) for row in range(200)])
    assert np.sort(found.node_profiles, axis=0) == pytest.approx(np.sort(profiles, axis=0), abs=1e-3)
    assert found.notes == found.procedure == ()
    polished = ma.sota(values, 5)
    assert polished.scores["inertia"] < found.scores["inertia"] and "polished by k-means" in polished.procedure[0]


def test_reference_vectors():
    root = ma.sota(B, 1, standardize=False)
    assert root.centers[0] == pytest.approx([-0.070227, 0.053807, 0.607447, -0.001913], abs=1e-5)
    distances = [1.84118, 3.17854, 2.09886, 2.20236, 1.55707, 1.14537]
    assert root.node_resources[0] == pytest.approx(np.mean(distances), abs=1e-5)
    search = NearestSearch(B, 1)
    learner = Learner(search.compiled, np.array([search.means] * 3))
    learner.train_sisters(np.array([1]), 0.01, 0.001, 0.005)
    winner, sister, _ = learner.weights()
    assert winner == pytest.approx([-0.04657, 0.07259, 0.61706, 0.00041], abs=1e-5)
    assert sister == pytest.approx([-0.06786, 0.05568, 0.60841, -0.00168], abs=1e-5)


@pytest.mark.parametrize("columns", [17, 80])
@pytest.mark.parametrize("rule", [{}, {"k": 6}, {"confidence": 0.05}, {"threshold": 0.1, "metric": "pearson"}])
def test_every_rule_recovers_six_clusters(rule, columns):
    values, truth = planted(6, 360, columns, missing=0.02, seed=columns)
    found = ma.sota(values, **rule)
    assert found.k == 6 and adjusted_rand_score(found.labels, truth) > 0.98


@pytest.mark.parametrize(("clusters", "size", "columns"), [(2, 20, 8), (12, 50, 8), (30, 60, 17), (60, 20, 80)])
def test_the_default_finds_about_as_many_as_were_planted(clusters, size, columns):
    values, truth = planted(clusters, clusters * size, columns, seed=1)
    found = ma.sota(values)
    assert found.k == pytest.approx(clusters, rel=0.2) and adjusted_rand_score(found.labels, truth) > 0.9


@pytest.mark.parametrize(("clusters", "size", "columns"), [(17, 20, 80), (30, 12, 40), (25, 60, 40)])
def test_the_default_parts_noisy_clusters(clusters, size, columns):
    found = ma.sota(planted(clusters, clusters * size, columns, noise=0.8, seed=2)[0])
    assert found.k == pytest.approx(clusters, rel=0.1)


@pytest.mark.parametrize("shape", [(20, 5), (300, 8), (2000, 40), (50, 1000)])
def test_noise_is_one_leaf(shape):
    assert ma.sota(np.random.default_rng(0).normal(size=shape)).k == 1


def test_threshold_and_confidence_hold(data):
    values = standardized(ma.read_table(data / "spellman800.tsv").values)
    found = ma.sota(values, threshold=6)
    distances = np.sqrt(np.nansum((values - found.centers[found.labels]) ** 2, axis=1))
    assert 5.8 < (np.bincount(found.labels, distances) / found.sizes).max() <= 6
    found = ma.sota(values, confidence=0.05)
    for cluster in range(found.k):
        members = values[found.labels == cluster]
        widest = np.sqrt(77 * np.nanmean((members[:, None] - members) ** 2, axis=2)).max()
        assert widest <= found.scores["variability_threshold"]
    assert found.scores["variability_threshold"] == pytest.approx(np.sqrt(152 * (1 - 1.645 / 74**0.5)), rel=0.02)


@pytest.mark.parametrize("metric", ["euclidean", "pearson"])
def test_variability_is_the_largest_distance(metric):
    members = standardized(planted(1, 130, 12, missing=0.05)[0])
    members[:, 3] = np.nan
    widest, profile = condensed(members[:, np.arange(12) != 3], metric, np.full(11, 12 / 11)).max(), np.zeros(12)
    assert varies_beyond(members, profile, widest * 0.9999, metric, 1)
    assert not varies_beyond(members, profile, widest * 1.0001, metric, 1)


def test_every_node_is_the_mean_of_its_leaves(data):
    values = standardized(ma.read_table(data / "spellman800.tsv").values)
    found = ma.sota(values, 9)
    assert found.k == 9 and (np.diff(found.sizes) <= 0).all()
    for node, (start, size) in enumerate(zip(found.tree.starts, found.tree.sizes, strict=True)):
        members = values[np.isin(found.labels, found.tree.order[start : start + size])]
        assert found.node_sizes[node] == len(members)
        assert found.node_profiles[node] == pytest.approx(np.nanmean(members, axis=0))


def test_identical_rows_are_never_split(cases):
    table = ma.read_table(cases / "few_distinct_rows.tsv")
    assert ma.sota(table, threshold=0).k == 3
    with pytest.raises(ma.InputError, match="only 3 distinct profiles"):
        ma.sota(table, 5)


def test_spellman_and_gasch(shared):
    spellman, gasch = (ma.read_table(shared / f"expression/{name}.tsv.gz") for name in ("spellman6178", "gasch6152"))
    filled = np.where(np.isnan(spellman.values), np.nanmean(spellman.values, axis=1, keepdims=True), spellman.values)
    assert ma.sota(filled, 20).scores["inertia"] <= 344_790
    found = ma.sota(gasch, threads=2)
    assert 10 <= found.k < 100 and 10 <= ma.sota(spellman).k < 100
    assert ma.sota(gasch, threads=1).node_profiles.tobytes() == found.node_profiles.tobytes()


def test_command(command, data, tmp_path):
    command("cluster", "sota", data / "spellman800.tsv", "-k", 5, "-o", "out")
    tree = Phylo.read(tmp_path / "out/tree.nwk", "newick")
    parents = {child.name: clade.name for clade in tree.get_nonterminals() for child in clade} | {"node1": ""}
    assert dict(line.split("\t")[:2] for line in (tmp_path / "out/nodes.tsv").read_text().splitlines()[1:]) == parents
    assert sorted(leaf.name for leaf in tree.get_terminals()) == [f"cluster{number}" for number in range(1, 6)]


def test_pieces_of_a_cluster_are_rejoined():
    values, truth = planted(30, 3000, 17, missing=0.03, seed=30)
    found = ma.sota(values)
    assert found.k == 30 and adjusted_rand_score(found.labels, truth) > 0.99
    assert found.node_sizes[-1] == 3000 and sorted(found.tree.order) == list(range(30))
