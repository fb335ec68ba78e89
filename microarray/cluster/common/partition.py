"""What k-means and the self-organising methods share: a partition, and which rows a partition may tell apart."""

from typing import NamedTuple, Protocol

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.errors import InputError
from microarray.core.phrases import counted

# Rows that agree to this fraction of their size are one profile. A double holds 16 digits, and z-scoring loses
# as many as a row's mean has over its standard deviation, for which this allows 4.
ROUNDING_ERROR = 1e-12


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
    sums = np.sort(first_rows[:, ::2].sum(axis=1))  # nearly always, these show that the first rows all differ
    if len(sums) >= k and (sums[1:] - sums[:-1] > ROUNDING_ERROR * values.shape[1] * np.abs(first_rows).max()).all():
        return values, k
    representatives, groups = _group_equal_rows(values)
    if required and len(representatives) < k:
        distinct = counted(len(representatives), "distinct profile")
        raise InputError(f"cannot make {k:,} clusters: the table has only {distinct}")
    return values[representatives[groups]], min(k, len(representatives))


def count_distinct(values: Floats, enough: int) -> int:
    """How many rows differ by more than rounding error, counting no further than `enough`."""
    return distinct_profiles(values, enough)[1]


def _group_equal_rows(values: Floats) -> tuple[Indices, Indices]:
    """One row of each group, and each row's group. Sorting along an arbitrary direction brings equal rows together."""
    missing = np.isnan(values)
    filled = np.where(missing, 0, values)
    direction = np.sin(np.arange(1.0, values.shape[1] + 1) ** 2)
    order = np.lexsort((np.einsum("ij,j->i", filled, direction), np.einsum("ij,j->i", missing, direction)))
    filled, missing = filled[order], missing[order]
    tolerance = ROUNDING_ERROR * np.abs(filled[1:]).max(axis=1, keepdims=True)
    is_new = np.ones(len(values), bool)
    is_new[1:] = ((np.abs(filled[1:] - filled[:-1]) > tolerance) | (missing[1:] != missing[:-1])).any(axis=1)
    groups = np.empty(len(values), np.intp)
    groups[order] = is_new.cumsum() - 1
    return order[is_new], groups
