from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import microarray as ma
from microarray.cluster.common.structure import separation
from tests.planted import one_factor, planted, standardized


@pytest.mark.parametrize(
    ("k", "size", "columns"), [(3, 400, 10), (4, 20, 40), (7, 100, 12), (11, 12, 30), (18, 50, 60), (30, 30, 20)]
)
def test_finds_the_planted_number(k, size, columns):
    assert ma.kmeans(planted(k, k * size, columns, missing=0.02, seed=k)[0]).k == k


@pytest.mark.parametrize(("k", "size", "columns", "noise"), [(20, 20, 8, 0.25), (25, 30, 20, 0.8), (14, 20, 20, 0.8)])
def test_a_close_pair_does_not_hide_the_other_clusters(k, size, columns, noise):
    assert ma.kmeans(planted(k, k * size, columns, noise=noise, seed=1)[0]).k == pytest.approx(k, rel=0.2)


@pytest.mark.parametrize("z_scored", [False, True])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_separation_equals_the_slow_version(missing, z_scored):
    values, labels = planted(4, 120, 12, noise=0.6, missing=missing)
    values = standardized(values) if z_scored else values
    centers = np.array([np.nanmean(values[labels == label], axis=0) for label in range(4)])

    def as_seen(center, seen):
        if not z_scored or not missing:
            return center[seen]
        return (center[seen] - center[seen].mean()) / np.sqrt(center[seen].var(ddof=1) + 1 - center.var(ddof=1))

    def mean_and_variance(own, other):
        positions, weights = [], []
        for row in values[labels == own]:
            seen = ~np.isnan(row)
            offset, line = (end - as_seen(centers[own], seen) for end in (row[seen], as_seen(centers[other], seen)))
            positions.append((offset @ line + offset @ offset / (30 * np.isfinite(values).mean() - 1)) / (line @ line))
            weights.append(line @ line)
        mean = np.average(positions, weights=weights)
        return np.array([mean, np.average((positions - mean) ** 2, weights=weights)])

    sums = [mean_and_variance(a, b) + mean_and_variance(b, a) for a, b in combinations(range(4), 2)]
    slow = min((1 - means) / np.sqrt(30 * variances / 58) for means, variances in sums) - np.sqrt(12 / 60)
    assert separation(values, labels, standardized=z_scored) == pytest.approx(slow)


@pytest.mark.parametrize(
    ("rows", "columns", "missing"), [(300, 20, 0), (1000, 12, 0.3), (500, 6, 0.4), (100, 200, 0.4)]
)
def test_noise_has_no_structure(rows, columns, missing):
    found = ma.kmeans(planted(1, 0, columns, strays=rows, missing=missing)[0])
    assert found.k == 1 and "no structure" in found.notes[-1] and "shuffled data" in found.procedure[0]


@pytest.mark.parametrize(
    ("columns", "noise", "missing"), [(12, 0.3, 0.3), (12, 0.7, 0.4), (10, 0.1, 0.1), (90, 1, 0.4)]
)
def test_missing_values_add_no_clusters(columns, noise, missing):
    found = ma.kmeans(planted(4, 600, columns, noise=noise, missing=missing)[0])
    assert found.k == 4 and "k = 4 was chosen as the largest k from 1 to 40" in found.procedure[0]


@pytest.mark.parametrize("noise", [0.3, 0.8, 1.5])
def test_one_factor_is_a_continuum(noise):
    found = ma.kmeans(one_factor(700, 16, noise=noise))
    assert found.k == 8 and "continuum" in found.notes[0] and "distinct" not in found.notes[0]


def test_a_k_from_the_number_of_rows_says_so(data):
    found = ma.kmeans(ma.read_table(data / "spellman800.tsv"))
    assert found.k == 8 and set(found.sheets["choose_k.tsv"]["rule"]) == {"continuum"}
    for text in (" ".join(found.notes), found.procedure[0]):
        assert "k = 8 was chosen from their number, as sqrt(" in text and "stable" not in text


def test_replicates_of_samples_are_found():
    values, labels = planted(4, 12, 2000, noise=1)
    assert adjusted_rand_score(ma.kmeans(values.T, axis="samples"), labels) == 1


@pytest.mark.parametrize(
    ("name", "k", "words"),
    [
        ("noise_12col_gaps30", 1, "no structure"),
        ("four_clusters_gaps30", 4, "distinct"),
        ("one_factor", 17, "continuum"),
    ],
)
def test_tables_that_once_misled(shared, name, k, words):
    found = ma.kmeans(ma.read_table(shared.parent / "faults" / "defaults" / f"{name}.tsv.gz"))
    assert found.k == k and words in " ".join(found.notes)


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
