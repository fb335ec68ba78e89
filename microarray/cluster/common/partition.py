"""What k-means and the self-organising methods share: a partition, and which rows a partition may tell apart."""

from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.errors import InputError
from microarray.core.phrases import counted

# Rows that agree to this fraction of their size are one profile. A double holds 16 digits, and z-scoring loses
# as many as a row's mean has over its standard deviation, for which this allows 4.
ROUNDING_ERROR = 1e-12
_CELLS_AT_ONCE = 2**17  # a megabyte, so that comparing rows takes no copies of the table


class Partition(NamedTuple):
    """A result of k-means."""

    labels: Indices
    centers: Floats
    squared_distances: Floats  # from each row to its centre, over observed values
    inertia: float  # their sum
    iterations: int
    converged: bool


class Fit(Protocol):
    """K-means, for code that `kmeans.py` itself imports."""

    def __call__(self, values: Floats, k: int, *, restarts: int = 1) -> Partition:
        """A partition of the rows into k clusters."""


def distinct_profiles(values: Floats, k: int, *, required: bool = False) -> tuple[Floats, int]:
    """The rows, and how many of them differ by more than rounding error, counting no further than k.

    Where many rows repeat, those that differ only by rounding error are made equal, so that no method parts them.
    With `required`, fewer than k profiles are refused.
    """
    first_rows = values[: 2 * k]
    first_rows = np.where(np.isnan(first_rows), 0, first_rows)
    places = np.sort(np.einsum("ij,j->i", first_rows, _direction(values.shape[1])))
    error = ROUNDING_ERROR * values.shape[1] * np.abs(first_rows).max()
    if len(places) >= k and (places[1:] - places[:-1] > error).all():  # nearly always, the first rows all differ
        return values, k
    representatives, groups = _group_equal_rows(values)
    if required and len(representatives) < k:
        distinct = counted(len(representatives), "distinct profile")
        raise InputError(f"cannot make {k:,} clusters: the table has only {distinct}")
    if len(representatives) < len(values):
        values = values[representatives[groups]]
    return values, min(k, len(representatives))


def count_distinct(values: Floats, enough: int) -> int:
    """How many rows differ by more than rounding error, counting no further than `enough`."""
    return distinct_profiles(values, enough)[1]


@lru_cache(1)
def _direction(columns: int) -> Floats:
    """An arbitrary one, along which different rows lie apart even if their values are whole numbers."""
    return np.sin(np.arange(1.0, columns + 1) ** 2)


def _group_equal_rows(values: Floats) -> tuple[Indices, Indices]:
    """One row of each group, and each row's group. Sorting along one direction brings equal rows together."""
    direction, parts = _direction(values.shape[1]), min(len(values), 1 + values.size // _CELLS_AT_ONCE)
    places = [
        [np.einsum("ij,j->i", cells, direction) for cells in (np.nan_to_num(part), np.isnan(part))]
        for part in np.array_split(values, parts)
    ]
    order = np.lexsort(np.concatenate(places, axis=1))
    is_new = np.ones(len(values), bool)
    for part in np.array_split(np.arange(1, len(values)), parts):
        rows, previous = values[order[part]], values[order[part - 1]]
        tolerance = ROUNDING_ERROR * np.fmax.reduce(np.abs(rows), axis=1, keepdims=True)
        is_new[part] = ((np.abs(rows - previous) > tolerance) | (np.isnan(rows) != np.isnan(previous))).any(axis=1)
    groups = np.empty(len(values), np.intp)
    groups[order] = is_new.cumsum() - 1
    return order[is_new], groups
