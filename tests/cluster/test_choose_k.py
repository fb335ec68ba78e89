from itertools import combinations
from math import perm

import numpy as np
import pytest

import microarray as ma
from microarray.cluster.common.lloyd import iterate
from microarray.cluster.common.separation import least_separation
from microarray.native.nearest import NearestSearch
from tests.planted import planted


@pytest.mark.parametrize(
    ("k", "size", "columns"), [(3, 400, 10), (4, 20, 40), (7, 100, 12), (11, 12, 30), (18, 50, 60), (30, 30, 20)]
)
def test_finds_the_planted_number(k, size, columns):
    assert ma.kmeans(planted(k, k * size, columns, gaps=0.02, seed=k)[0]).k == k


@pytest.mark.parametrize(("k", "size", "columns", "noise"), [(20, 20, 8, 0.25), (25, 30, 20, 0.8), (14, 20, 20, 0.8)])
def test_a_close_pair_does_not_hide_the_other_clusters(k, size, columns, noise):
    assert ma.kmeans(planted(k, k * size, columns, noise=noise, seed=1)[0]).k == pytest.approx(k, rel=0.2)


def test_separation_equals_the_slow_version():
    values = planted(4, 200, 9, noise=0.6, gaps=0.05)[0]
    search = NearestSearch(values, 1)
    found = iterate(search, search.complete(values[:5]), 100, 1)
    offsets = [np.nan_to_num(values[found.labels == label] - center) for label, center in enumerate(found.centers)]
    separations = []
    for pair in combinations(range(5), 2):
        line, both = np.subtract(*found.centers[list(pair)]), np.vstack([offsets[label] for label in pair])
        noise = sum((offsets[label] ** 2).sum() / perm(len(offsets[label]), 2) for label in pair)
        deviation = np.sqrt(((both @ line) ** 2).sum() / (len(both) - 2))
        separations.append((line @ line - noise) / deviation - 3.5 / np.sqrt(len(both)))
    assert least_separation(values, found) == pytest.approx(min(separations))


def test_noise_has_no_structure(cases):
    found = ma.kmeans(ma.read_table(cases / "pure_noise.tsv"))
    assert found.k == 1
    assert "no structure" in found.notes[0]


def test_a_range_bounds_the_choice_and_leaves_its_evidence():
    values = planted(6, 300, 20)[0]
    evidence = ma.kmeans(values, "4:9").sheets["choose_k.tsv"]
    assert evidence["k"].tolist() == [4, 5, 6, 7, 8, 9]
    assert evidence["chosen"].tolist() == [0, 0, 1, 0, 0, 0]
    assert ma.kmeans(np.random.default_rng(0).normal(size=(200, 30)), range(3, 6)).k == 3


def test_an_endless_range_is_refused():
    with pytest.raises(ma.ParameterError, match="at most 1,000 values"):
        ma.kmeans(planted(2, 5000, 4)[0], "1:2000")


def test_the_choice_gives_the_clusters_of_that_k(data):
    table = ma.read_table(data / "spellman800.tsv")
    found = ma.kmeans(table)
    assert 4 <= found.k <= 9
    assert np.array_equal(found.labels, ma.kmeans(table, found.k).labels)


def test_cell_cycle_phases(shared):
    assert 4 <= ma.kmeans(ma.read_table(shared / "expression" / "cho384.tsv")).k <= 7


def test_stability_tells_real_clusters_from_halves_of_one():
    found = ma.kmeans(planted(3, 300, 20)[0], 4, stability=12)
    stability = found.sheets["stability.tsv"]["stability"]
    assert found.sizes[:2].tolist() == [100, 100]
    assert stability[:2].min() > stability[2:].max()
    assert ma.kmeans(planted(3, 300, 20)[0], stability=5).sheets["stability.tsv"]["stability"].tolist() == [1, 1, 1]
