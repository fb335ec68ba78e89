"""Stored answers of R's kmeans, kohonen 3.0.11 and clValid 0.7, which answers_from_r.R prints."""

import numpy as np
import pytest

import microarray as ma
from microarray.cluster._kmeans._lloyd import Lloyd
from microarray.cluster.kmeans import lloyd_iteration
from microarray.cluster.sota import train_children
from microarray.native.nearest import NearestSearch
from tests.planted import standardized


@pytest.fixture
def values(data):
    return np.nan_to_num(standardized(ma.read_table(data / "spellman800.tsv").values))


def test_kmeans_nears_the_best_of_fifty_starts(values):
    assert ma.kmeans(values, 5, standardize=False).scores["inertia"] == pytest.approx(37862.4, rel=1e-3)


def test_lloyds_iteration_from_the_same_centres(values):
    found = Lloyd(NearestSearch(values, 1).compiled, values[:6], 1)
    lloyd_iteration(found, 300, borders_only=False)
    assert np.bincount(found.labels).tolist() == [121, 156, 126, 111, 194, 92]


@pytest.mark.parametrize(("training", "error", "tolerance"), [("batch", 5.92308, 0.01), ("online", 5.955539, 0.04)])
def test_maps_fit_about_as_well_as_kohonens(values, training, error, tolerance):
    """The schedules differ, so the maps do too."""
    found = ma.som(values, (5, 6), training=training, standardize=False, polish=False)
    assert found.quantization_error == pytest.approx(error, rel=tolerance)


def test_the_first_split_equals_clvalids(values):
    search = NearestSearch(values, 1)
    profiles = train_children(search, search.means, np.arange(len(values)))  # clValid presents rows in table order
    assert np.bincount(search.nearest(profiles[:2], 1).labels).tolist() == [400, 400]
    assert profiles[2, :5] == pytest.approx([0.5080818, 0.01910223, -0.5023684, -0.01258292, -0.3897477], abs=1e-5)


def test_a_tree_fits_as_well_as_clvalids(values):
    assert ma.sota(values, 8, standardize=False, polish=False).scores["inertia"] == pytest.approx(37138.43, rel=0.02)
    assert ma.sota(values, 8, standardize=False).scores["inertia"] < 37138.43
