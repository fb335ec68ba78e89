import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import microarray as ma
from microarray.cluster._som.grid import Grid
from microarray.native.random import stream
from tests.planted import planted, standardized


def squared_distances(values, weights):
    return np.nansum((values[:, None] - weights) ** 2, axis=2)


def start(values, nodes, random):
    rows = values[random.choice(len(values), nodes, replace=False)]
    return np.where(np.isnan(rows), np.nanmean(values, axis=0), rows)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_batch_without_polish_equals_the_listing(topology, missing):
    values = standardized(planted(5, 200, 11, noise=0.8, missing=missing)[0])
    found = ma.som(values, (3, 5), 7, topology=topology, polish=False)
    apart, weights = squared_distances(found.grid.positions, found.grid.positions), start(values, 15, stream(0))
    for radius in np.geomspace(5 / 3, 0.38, 7):
        pulls = np.exp(-apart[squared_distances(values, weights).argmin(axis=1)] / (2 * radius**2))
        weights = pulls.T @ np.nan_to_num(values) / (pulls.T @ ~np.isnan(values))
    assert found.centers == pytest.approx(weights)


def test_tamayo_without_polish_equals_the_listing():
    values, random = standardized(planted(4, 120, 9, missing=0.1)[0]), stream(0)
    weights, positions = start(values, 14, random), np.array([(x, y) for y in range(7) for x in range(2)])
    apart = np.sqrt(squared_distances(positions, positions))
    for step, row in enumerate(random.integers(len(values), size=50_000)):
        pulls = np.nan_to_num(values[row] - weights)
        near = apart[(pulls**2).sum(axis=1).argmin()] <= 3 * (1 - step / 50_000)
        weights[near] += 0.02 * 50_000 / (50_000 + 100 * step) * pulls[near]
    assert ma.som(values, "7x2", training="tamayo", polish=False).centers == pytest.approx(weights, abs=5e-3)


@pytest.mark.parametrize("training", ["batch", "online"])
@pytest.mark.parametrize(("topology", "reach"), [("rectangular", 2.01), ("hexagonal", 1.01)])
def test_labels_and_errors_with_missing_values(data, training, topology, reach):
    table = ma.read_table(data / "spellman800.tsv")
    found = ma.som(table, (6, 9), topology=topology, training=training)
    squares = squared_distances(standardized(table.values), found.centers)
    nearest, second = np.argsort(squares, axis=1)[:, :2].T
    assert (found.labels == nearest).all()
    assert found.quantization_error == pytest.approx(np.sqrt(squares.min(axis=1)).mean())
    apart = squared_distances(found.grid.positions, found.grid.positions)
    assert found.topographic_error == pytest.approx(np.mean(apart[nearest, second] > reach))
    assert found.topographic_error < 0.3 and found.quantization_error < 6


def test_hexagons_have_six_neighbours():
    assert Grid(3, 3, "hexagonal").are_adjacent(np.arange(9), np.full(9, 4)).tolist() == [0, 1, 1, 1, 1, 1, 0, 1, 1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("grid", [(3, 2), (3, 4)])
def test_the_default_reaches_planted_clusters(grid, seed):
    values, truth = planted(grid[0] * grid[1], grid[0] * grid[1] * 50, 17, missing=0.03, seed=seed)
    found = ma.som(values, grid)
    assert adjusted_rand_score(found.labels, truth) > 0.98
    rows = standardized(values)
    centers = np.array([np.nanmean(rows[truth == cluster], axis=0) for cluster in range(found.k)])
    assert found.quantization_error < 1.03 * np.sqrt(np.nansum((rows - centers[truth]) ** 2, axis=1)).mean()


def test_the_training_the_grid_and_the_polish_are_named():
    values = planted(12, 800, 17)[0]
    found, plain = ma.som(values), ma.som(values, polish=False)
    assert "batch rule" in found.procedure[0] and "3x4 grid" in found.procedure[1]
    assert "polished by k-means" in found.notes[-1] and "polished by k-means" in found.procedure[-1]
    assert "polish" not in " ".join(plain.notes + plain.procedure)


def test_arrangement_orders_a_line():
    weights = np.array([[0.0], [3], [2], [1], [4]])
    assert np.abs(np.diff(weights[Grid(1, 5, "rectangular").arrangement(weights), 0])).tolist() == [1] * 4


def test_gasch(shared):
    values = ma.read_table(shared / "expression/gasch6152.tsv.gz").values
    filled = np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)
    found = ma.som(filled, (10, 10), threads=2)
    assert found.quantization_error <= 9.38 and found.topographic_error <= 0.3
    assert ma.som(filled, (10, 10), threads=1).centers.tobytes() == found.centers.tobytes()


def test_empty_nodes_keep_their_numbers(cases):
    found = ma.som(ma.read_table(cases / "few_distinct_rows.tsv"), (3, 3))
    assert found.k == 9 and np.count_nonzero(found.sizes) == 3 and np.isfinite(found.centers).all()
    assert "only 3 distinct profiles" in found.notes[-1]


@pytest.mark.parametrize("grid", [5, "5", "0x3", "2x3x4", (2.5, 2), "ax2", "900x900"])
def test_bad_grids(grid):
    with pytest.raises(ma.ParameterError, match="grid"):
        ma.som([[1, 2, 3]], grid)


def test_command(command, data, tmp_path):
    command("cluster", "som", data / "spellman800.tsv", "--grid", "2x3", "--topology", "hexagonal", "-o", "out")
    assert (tmp_path / "out/grid.tsv").read_text().splitlines()[4].startswith("4\t2\t1\t0.5\t0.866025\t")
    lines = [line.split("\t") for line in (tmp_path / "out/clusters.tsv").read_text().splitlines()]
    assert lines[0][4:6] == ["grid_row", "grid_column"]
    assert all(int(line[1]) == 3 * (int(line[4]) - 1) + int(line[5]) for line in lines[1:])
