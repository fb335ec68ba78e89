import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import microarray as ma
from microarray.cluster._adaptive._passes import Sphere
from microarray.cluster._adaptive.radius_model import RadiusModel, central_log_odds
from microarray.cluster.adaptive import locate_center
from tests.cluster.adaptive_in_numpy import slow_adaptive
from tests.cluster.survey_tables import B
from tests.cluster.test_adaptive_listing import distances
from tests.planted import as_sets, planted, standardized

HISTONES = ["YBR009C", "YNL030W", "YBR010W", "YNL031C", "YDR225W", "YBL003C", "YDR224C", "YBL002W"]


def test_locating_follows_the_reference_steps():
    sphere, steps = Sphere(B[:, :3].copy(), np.full(6, 3), 1), []

    class Watched:
        def __getattr__(self, name):
            return getattr(sphere, name)

        def enclose(self, radius):
            changed = sphere.enclose(radius)
            steps.append([radius, sphere.size, *sphere.mean()])
            return changed

    locate_center(Watched(), 2**0.5 / 2)
    assert steps[0][2:] == pytest.approx([-0.07023, 0.05381, 0.60745], abs=1e-5)
    assert steps[1] == pytest.approx([3.08795, 5, -0.54342, -0.32185, 0.41525], abs=1e-5)
    assert steps[12] == pytest.approx([2.18487, 4, -0.47876, -0.34553, -0.13895], abs=1e-5)
    assert steps[24] == pytest.approx([1.19970, 3, -0.17676, -0.44975, -0.42066], abs=1e-5)


def test_reference_radius():
    model = RadiusModel(0.1, central_log_odds(0.1, 0.1, 78))
    assert [model.log_odds, model.radius(0.95)] == pytest.approx([127.44806, 4.99006], abs=1e-5)
    assert model.posteriors(np.array([4.99006])) == pytest.approx(0.95, abs=1e-4)


@pytest.mark.parametrize(
    ("columns", "noise", "missing"), [(9, 0.4, 0), (17, 0.6, 0.1), (40, 1, 0), (40, 0.9, 0.2), (200, 1.4, 0)]
)
def test_equals_the_slow_version(columns, noise, missing):
    values, _ = planted(6, 360, columns, strays=200, noise=noise, missing=missing)
    found = ma.adaptive(values)
    assert found.k > 1
    assert as_sets(found.labels) == as_sets(slow_adaptive(values, found.scores["effective_columns"]))


@pytest.mark.parametrize("noise", [0.3, 0.5])
@pytest.mark.parametrize("columns", [17, 80, 1000])
def test_planted_clusters_among_noise(columns, noise):
    values, truth = planted(5, 500, columns, strays=500, noise=noise, seed=columns)
    assert adjusted_rand_score(ma.adaptive(values).labels, truth) >= 0.9


@pytest.mark.parametrize(
    ("columns", "noise", "missing"), [(17, 0.3, 0.3), (17, 0.4, 0.3), (30, 0.4, 0.5), (80, 0.8, 0.3)]
)
@pytest.mark.parametrize("seed", range(3))
def test_planted_clusters_with_many_missing_values(columns, noise, missing, seed):
    values, truth = planted(5, 500, columns, strays=500, noise=noise, missing=missing, seed=seed)
    found = ma.adaptive(values)
    assert found.k == 5 and adjusted_rand_score(found.labels, truth) >= 0.9


@pytest.mark.parametrize(("clusters", "size", "strays"), [(2, 100, 0), (3, 15, 2000), (100, 30, 100)])
def test_few_small_or_many_clusters(clusters, size, strays):
    values, truth = planted(clusters, clusters * size, 30, strays=strays, noise=0.4)
    assert adjusted_rand_score(ma.adaptive(values).labels, truth) >= 0.95


@pytest.mark.parametrize("columns", [3, 8, 17, 25, 80, 1000])
def test_noise_gives_no_cluster(columns):
    found = ma.adaptive(np.random.default_rng(columns).normal(size=(1000, columns)), assign_rest=True)
    assert found.k == 0
    assert "search ended because" in found.notes[0] and "significance" in found.notes[-1]


@pytest.mark.parametrize("columns", [9, 11, 25, 40])
@pytest.mark.parametrize("missing", [0.3, 0.5])
def test_noise_with_many_missing_values_gives_no_cluster(columns, missing):
    found = ma.adaptive(planted(1, 0, columns, strays=1000, missing=missing)[0])
    assert found.k == 0 and found.scores["effective_columns"] > 0.6 * columns


def test_noise_that_drifts_from_column_to_column_gives_no_cluster():
    lags = np.abs(np.subtract.outer(np.arange(17), np.arange(17)))
    assert ma.adaptive(np.random.default_rng(0).multivariate_normal(np.zeros(17), 0.5**lags, 1000)).k == 0


@pytest.mark.parametrize(("columns", "noise"), [(50, 1), (100, 1.4), (300, 1.5), (300, 2.2)])
def test_loose_clusters_over_many_columns(columns, noise):
    values, truth = planted(5, 400, columns, strays=400, noise=noise)
    assert adjusted_rand_score(ma.adaptive(values).labels, truth) >= 0.95


def test_two_columns_are_refused():
    with pytest.raises(ma.InputError, match="fewer than 3 values"):
        ma.adaptive(np.random.default_rng(0).normal(size=(100, 2)))


def test_identical_rows_are_a_cluster():
    values = np.random.default_rng(0).normal(size=(100, 20))
    values[:10] = values[0]
    assert as_sets(ma.adaptive(values).labels) == {frozenset(range(10))}


def test_radii_posteriors_and_leftovers():
    values, _ = planted(3, 180, 20, strays=100, noise=0.5, missing=0.05)
    found, everyone = ma.adaptive(values), ma.adaptive(values, assign_rest=True)
    placed = found.labels >= 0
    own = found.labels[placed]
    assert (distances(standardized(values)[placed], found.centers[own]) < found.radii[own]).all()
    assert found.posteriors[placed].min() >= 0.95 > found.posteriors[~placed].max()
    assert everyone.labels.min() == 0 and (everyone.labels[placed] == own).all()
    assert set(everyone.row_notes) == set(np.flatnonzero(~placed))


def test_spellman(shared):
    table = ma.prepare(ma.read_table(shared / "expression/spellman6178.tsv.gz"))
    found = ma.adaptive(table, threads=2)
    (label,) = {found.labels[list(table.row_names).index(name)] for name in HISTONES}
    assert found.k >= 10 and label >= 0 and found.sizes[label] < 100
    assert ma.adaptive(table, threads=1).centers.tobytes() == found.centers.tobytes()


def test_the_example_gives_the_main_waves_of_the_cell_cycle(data):
    table = ma.prepare(ma.read_table(data / "spellman800.tsv"))
    found = ma.adaptive(table)
    cln2, histone, clb2 = (found.labels[list(table.row_names).index(n)] for n in ("YPL256C", "YBR009C", "YPR119W"))
    assert f"77 columns counted as {found.scores['effective_columns']:.1f}" in found.procedure[2]
    assert "(polish)" in found.procedure[1] and set(found.procedure) <= set(found.notes)
    assert len({cln2, histone, clb2, -1}) == 4 and found.sizes.sum() > 200


def test_the_five_phases_of_chos_cell_cycle(shared):
    phases = np.loadtxt(shared / "expression/cho384_classes.tsv", str, skiprows=1, usecols=1)
    found = ma.adaptive(ma.read_table(shared / "expression/cho384.tsv"))
    assert found.k == 5 and adjusted_rand_score(phases, found.labels) > 0.4


def test_gasch(shared, data):
    found = ma.adaptive(ma.prepare(ma.read_table(shared / "expression/gasch6152.tsv.gz")))
    genes = {line[1:].split()[0] for line in (data / "rp60_up800.fa").read_text().splitlines() if line[0] == ">"}
    members = max(map(found.members, range(found.k)), key=lambda members: len(genes.intersection(members)))
    assert len(genes.intersection(members)) >= 48 and len(members) < 800


def test_command(command, data, tmp_path):
    assert "search ended because" in command("cluster", "adaptive", data / "spellman800.tsv", "-o", "out").stderr
    assert (tmp_path / "out/clusters.tsv").read_text().startswith("id\tcluster\tfit\tnote\tposterior\n")
    assert (tmp_path / "out/radii.tsv").read_text().startswith("cluster\tradius\n1\t")
