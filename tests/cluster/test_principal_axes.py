import numpy as np
import pytest

from microarray.cluster.common.principal_axes import principal_axes


def three_factors(rows, columns, noise=0.1):
    random = np.random.default_rng(0)
    signal = random.normal(size=(rows, 3)) * [4, 2, 1] @ random.normal(size=(3, columns))
    return 5 + signal + noise * random.normal(size=(rows, columns))


@pytest.mark.parametrize(("rows", "columns", "count"), [(50, 8, None), (8, 50, None), (50, 8, 2), (300, 400, 3)])
def test_axes_equal_the_singular_vectors(rows, columns, count):
    values = three_factors(rows, columns)
    found = principal_axes(values, count)
    _, singular, vectors = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    kept = count or min(rows - 1, columns)
    assert found.variances == pytest.approx(singular[:kept] ** 2 / rows)
    assert np.abs(vectors[:kept] @ found.axes) == pytest.approx(np.eye(kept), abs=1e-6)
    assert found.scores == pytest.approx((values - found.means) @ found.axes)
    assert found.total_variance == pytest.approx(values.var(axis=0).sum())


def test_missing_values_are_estimated_from_the_axes():
    values = three_factors(200, 30, noise=0)
    missing = np.random.default_rng(1).random(values.shape) < 0.2
    found = principal_axes(np.where(missing, np.nan, values), 3)
    errors = found.means + found.scores @ found.axes.T - values
    assert errors[missing].std() < 0.05 * values.std()


def test_equal_rows_have_no_axes():
    assert principal_axes(np.ones((5, 3))).scores.shape == (5, 0)
