import numpy as np
import pytest

from microarray.io.output.tsv import number_rows


@pytest.fixture(scope="module")
def numbers():
    random = np.random.default_rng(0)
    spread = random.normal(size=60_000) * 10.0 ** random.integers(-6, 17, 60_000)
    spread[:20_000] *= 10.0 ** random.integers(-305, 0, 20_000)
    short = random.integers(-(10**7), 10**7, 30_000) / 10.0 ** random.integers(0, 11, 30_000)
    ties = random.integers(1, 2**24, 30_000) / 2.0 ** random.integers(0, 32, 30_000)
    edges = np.array([*(float(f"1e{power}") for power in range(-6, 18)), *2.0 ** np.arange(-20, 60), 999999.5])
    return np.concatenate(
        [spread, short, ties, edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf), [-1.7e308, 5e-324]]
    )


def test_every_digit_as_python_writes_it(numbers):
    assert number_rows(numbers[:, None], 0, point_zero=True) == list(map(repr, numbers.tolist()))


@pytest.mark.parametrize("digits", [6, 10])
def test_rounding_as_python_rounds(numbers, digits):
    def slowly(number):
        if 10 ** (digits - 2) <= abs(number) < 1e13:
            return f"{number:.2f}".rstrip("0").removesuffix(".")
        return f"{number:.{digits}g}"

    assert number_rows(numbers[:, None], digits) == list(map(slowly, numbers.tolist()))


def test_missing_values_infinities_and_whole_numbers():
    values = np.array([[np.nan, 3], [-np.inf, -0.0], [np.inf, -np.nan]]).T
    assert number_rows(values, 0, "NA", "Inf") == ["NA\t-Inf\tInf", "3\t-0\tNA"]
    assert number_rows(np.empty((2, 0))) == ["", ""]
