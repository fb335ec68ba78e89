import numpy as np
import pytest

import microarray as ma
from microarray.cluster._quality.close_pairs import pair_finder
from tests.cluster.survey_tables import A
from tests.cluster.test_quality_listing import listing, slow_distances
from tests.planted import as_sets, planted, standardized


def test_reference_vectors():
    finder = pair_finder(standardized(A), "jackknife", 1, 1)
    jackknife = 1 - np.array([finder.distances_from(row) for row in range(6)])
    assert jackknife[0, 1:] == pytest.approx([-0.32840, -0.86617, -0.98403, -0.99344, -0.79913], abs=1e-5)
    assert [jackknife[1, 4], jackknife[4, 5]] == pytest.approx([0.23690, 0.04577], abs=1e-5)
    assert ma.quality(A, diameter=0.5, min_size=1).sizes.tolist() == [1] * 6
    assert ma.quality(A, diameter=1, min_size=2).labels.tolist() == [-1, 0, -1, -1, 0, -1]


@pytest.mark.filterwarnings("ignore:these values look like raw counts")
@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_euclidean_at_any_scale_and_level(scale):
    values, _ = planted(3, 60, 9, strays=20, missing=0.05)
    found = [
        ma.quality(x, d, metric="euclidean", standardize=False)
        for x, d in [(values, 2), ((values + 1e4) * scale, 2 * scale)]
    ]
    assert found[0].k >= 3
    assert (found[0].labels == found[1].labels).all()


def test_diameters_medians_and_threads(data):
    table = ma.read_table(data / "spellman800.tsv")
    found = ma.quality(table, diameter=0.5, threads=2)
    assert found.k > 10
    for cluster in range(found.k):
        members = table.values[found.labels == cluster]
        distances = slow_distances(members, "jackknife")
        assert distances.max() == pytest.approx(found.diameters[cluster], abs=1e-8)
        assert distances.max() <= 0.5
        assert found.labels[found.seeds[cluster]] == cluster
    assert found.medians[0] == pytest.approx(np.nanmedian(standardized(table.values[found.labels == 0]), axis=0))
    assert (ma.quality(table, diameter=0.5, threads=1).labels == found.labels).all()


def test_one_outlying_array_joins_nothing():
    values = np.random.default_rng(0).normal(size=(2, 17))
    values[:, 5] = 30
    assert ma.quality(values, min_size=2, metric="pearson").k == 1
    assert ma.quality(values, min_size=2).k == 0


def first_cluster(distances, diameter):
    """Every candidate grown at once, a step at a time: quick enough for a thousand rows."""
    distances = np.where(distances <= diameter, (distances / diameter * 2**30).round(), np.inf).astype(np.float64)
    np.fill_diagonal(distances, np.inf)
    reaches, members = distances.copy(), np.eye(len(distances), dtype=bool)
    while len(seeds := np.flatnonzero(reaches.min(axis=1) < np.inf)):
        nearest = reaches[seeds].argmin(axis=1)
        members[seeds, nearest], reaches[seeds] = True, np.maximum(reaches[seeds], distances[nearest])
    return members.sum(axis=1).argmax(), members[members.sum(axis=1).argmax()]


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("clusters", [1, 3])
def test_large_candidates(clusters, rounded):
    values, _ = planted(clusters, 400, 10, strays=20, noise=0.45)
    values = values.round() if rounded else values
    seed, members = first_cluster(1 - np.corrcoef(values), 0.49)
    found = ma.quality(values, 0.49, metric="pearson")
    assert found.sizes[0] > 100 and found.seeds[0] == seed and ((found.labels == 0) == members).all()


@pytest.mark.parametrize("few_rows", [0, 10**6])
def test_many_separate_clusters(few_rows, monkeypatch):
    monkeypatch.setattr("microarray.cluster.quality.FEW_ROWS", few_rows)
    values, truth = planted(300, 2400, 30, strays=500, noise=0.2)
    assert as_sets(ma.quality(values).labels) == as_sets(truth)


def test_around_named_rows():
    values, _ = planted(4, 80, 12, strays=30, noise=0.5, missing=0.05)
    expected = listing(slow_distances(values, "jackknife"), 0.5, 2, seeds={0, 1, 2, 8})
    assert len(expected) >= 2
    assert as_sets(ma.quality(values, 0.5, 2, around=["1", "2", "3", "9"]).labels) == expected
    values[4] = 0
    with pytest.raises(ma.InputError, match=r"5 \(constant\), x \(no row has this name\)"):
        ma.quality(values, around="1,5,x")


def test_leftovers_are_noted_or_assigned():
    values, truth = planted(2, 20, 20, strays=200, noise=0.1, missing=0.05)
    tight, everyone = ma.quality(values), ma.quality(values, assign_rest=True)
    assert "only 20 of 220" in tight.notes[0] and "diameter" in tight.notes[0]
    nearest = np.nansum((standardized(values)[:, None] - tight.centers) ** 2, axis=2).argmin(axis=1)
    assert (everyone.labels == nearest).all()
    assert everyone.row_notes == dict.fromkeys(np.flatnonzero(truth < 0), "assigned to the nearest cluster")
    assert ma.quality(values[truth < 0], assign_rest=True).k == 0


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr("microarray.core.limits.memory_limit", lambda: 10**8)
    with pytest.raises(ma.LimitError, match="diameter"):
        ma.quality(planted(1, 4000, 8, noise=0.01)[0])


def test_a_tall_table_is_refused_before_its_rows_are_linked(monkeypatch):
    monkeypatch.setattr("microarray.core.limits.memory_limit", lambda: 10**8)
    with pytest.raises(ma.LimitError, match="diameter"):
        ma.quality(planted(4, 20_000, 8)[0], progress=lambda *_: pytest.fail("the work began"))


def test_a_sorted_table_is_not_judged_by_its_first_rows(monkeypatch):
    monkeypatch.setattr("microarray.core.limits.memory_limit", lambda: 10**8)
    values, truth = planted(1, 1200, 30, strays=6000, noise=0.05)
    assert ma.quality(values[np.argsort(-truth)]).sizes.tolist() == [1200]


def test_command(command, data, tmp_path):
    command("cluster", "quality", data / "spellman800.tsv", "--around", "YBR009C", "-o", "out")
    assert (tmp_path / "out/diameters.tsv").read_text().splitlines()[1].startswith("1\tYBR009C\t0.")
    assert (tmp_path / "out/medians.tsv").read_text().startswith("cluster\tsize\t")


def test_no_clusters_differ_only_by_rounding_error():
    values = np.random.default_rng(0).normal(10, size=(300, 2))
    assert as_sets(ma.quality(values, metric="euclidean").labels) == as_sets(values.argmax(axis=1))
