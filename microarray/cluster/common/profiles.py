"""The first and last step of every clustering method: from a table to usable rows, and back."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.counts import look_like_counts
from microarray.core.errors import InputError
from microarray.core.phrases import counted, listed
from microarray.core.table import LARGEST_VALUE, Table, TableLike, as_table
from microarray.native.rows import RowSummary, cluster_means, fits, summarize_rows, take_rows

Result = TypeVar("Result", bound=Clustering)

_RAW_COUNTS = (
    "these values look like raw counts, so the clusters may show sequencing depth and not expression; "
    "call ma.prepare on the table first"
)


@dataclass(frozen=True, eq=False)
class Profiles:
    """The rows and columns of a table that can be clustered."""

    table: Table
    summary: RowSummary  # of every row of the table, with infinite values as missing ones
    rows: Indices  # where each row of `values` is in the table
    columns: Indices
    standardized: bool
    has_missing: bool
    set_aside: Mapping[int, str]  # the other rows of the table, with reasons
    notes: tuple[str, ...]
    threads: int

    @cached_property
    def values(self) -> Floats:
        """C-ordered and finite, but for NaN where a value is missing. It may be the caller's array: never write to it.

        It is made on first use, so that work on a sample of the rows can be done, and its memory freed, before.
        """
        is_whole = self.table.shape == (len(self.rows), len(self.columns))
        return self.summary.values if is_whole and not self.standardized else self.take(slice(None))

    def take(self, places: Indices | slice) -> Floats:
        """A copy of `values[places]`."""
        scaling = self.summary if self.standardized else None
        taken = take_rows(self.summary.values, self.rows[places], self.threads, scaling)
        return taken if len(self.columns) == self.table.shape[1] else taken.take(self.columns, axis=1)

    def clustering(
        self,
        labels: Indices,
        centers: Floats | None = None,
        *,
        result: type[Result] = Clustering,  # type: ignore[assignment]
        fit: Floats | None = None,
        row_notes: Mapping[int, str] | None = None,
        row_details: Mapping[str, NDArray[Any]] | None = None,
        notes: tuple[str, ...] = (),
        **fields: Any,
    ) -> Result:
        """The result for the whole table, from labels (see `by_falling_size`) and details of the usable rows.

        `centers` defaults to the members' means. `fields` go to `result` unchanged.
        """
        if centers is None:
            centers = cluster_means(self.values, labels, int(labels.max()) + 1, self.threads)
        if fit is None:
            fit = fits(self.values, labels, centers, self.threads, standardized=self.standardized)
        details: Sheet = {name: self.for_table(column) for name, column in (row_details or {}).items()}
        return result(
            table=self.table,
            labels=self.for_table(labels, UNASSIGNED),
            centers=self.with_all_columns(centers),
            fit=self.for_table(fit),
            standardized=self.standardized,
            row_notes={**self.set_aside, **{int(self.rows[row]): note for row, note in (row_notes or {}).items()}},
            row_details=details,
            notes=self.notes + notes,
            **fields,
        )

    def for_table(self, entries: NDArray[Any], fill: float = np.nan) -> NDArray[Any]:
        """An array with an entry for each usable row, spread over all the rows of the table."""
        if not self.set_aside:
            return entries
        whole = np.full((self.table.shape[0], *entries.shape[1:]), fill, np.result_type(entries, fill))
        whole[self.rows] = entries
        return whole

    def with_all_columns(self, vectors: Floats) -> Floats:
        """Vectors over the usable columns, with NaN in the others."""
        if len(self.columns) == self.table.shape[1]:
            return vectors
        whole = np.full((len(vectors), self.table.shape[1]), np.nan)
        whole[:, self.columns] = vectors
        return whole


def min_profile_values(samples: int) -> int:
    """How many of so many samples a gene needs for a profile with a shape.

    Two values match any cluster perfectly, and a few match some cluster by chance. So a gene needs a tenth of
    the samples, and at least 3. Ten always suffice: they correlate above 0.8 once in 400 times.

    >>> [min_profile_values(samples) for samples in (2, 3, 4, 12, 77, 500)]
    [2, 2, 3, 3, 7, 10]
    """
    return min(max(samples // 10, 3), 10) if samples > 3 else 2


def usable_profiles(
    data: TableLike, axis: str, standardize: bool, threads: int, min_values: int = 1, *, warn_of_counts: bool = True
) -> Profiles:
    """Set aside empty columns, and rows that have too few values or (when standardising) are constant.

    A method that compares rows by correlation asks for more than one value in `min_values`.
    """
    table = as_table(data).transposed() if axis == "samples" else as_table(data)
    if 0 in table.shape:
        raise InputError(f"the table is empty: {counted(table.shape[0], 'row')} by {counted(table.shape[1], 'column')}")
    if warn_of_counts and not table.is_prepared and (table.holds_counts or look_like_counts(table.values)):
        _warn_the_caller(_RAW_COUNTS)
    summary, notes = _summarize_finite(table, threads)
    values, observed = summary.values, summary.observed
    fewest, most = int(observed.min()), int(observed.max())
    if standardize or min_values > 1:
        min_values = max(min_values, min_profile_values(most))

    rows, columns = np.arange(len(values)), np.arange(values.shape[1])
    set_aside: dict[int, str] = {}
    if fewest < min_values or (standardize and not summary.deviations.all()):
        too_empty = observed < min_values
        constant = standardize & (summary.deviations == 0) & ~too_empty
        for reason, unusable in (("too few values", too_empty), ("constant", constant)):
            if found := rows[unusable].tolist():
                set_aside |= dict.fromkeys(found, reason)
                names = listed(table.row_names[row] for row in found)
                notes.append(f"{counted(len(found), 'row')} left unassigned ({reason}): {names}")
        rows = rows[~(too_empty | constant)]
        if not len(rows):
            advice = "; --no-standardize clusters rows by level" if standardize else ""
            raise InputError(f"no row can be clustered: each is constant or has fewer than {min_values} values{advice}")
        fewest, most = int(observed[rows].min()), int(observed[rows].max())

    if most < len(columns):
        is_used = np.bincount(rows, minlength=len(values)).astype(bool)[:, None]
        if (empty := np.isnan(np.fmax.reduce(values, where=is_used, initial=np.nan))).any():
            names = listed(table.column_names[column] for column in columns[empty])
            notes.append(f"{counted(int(empty.sum()), 'column')} set aside (no values): {names}")
            columns = columns[~empty]
    return Profiles(table, summary, rows, columns, standardize, fewest < len(columns), set_aside, tuple(notes), threads)


def _warn_the_caller(message: str) -> None:
    """Python shows a warning once for each place, so the place must be the user's line, however deep the method is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("microarray."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _summarize_finite(table: Table, threads: int) -> tuple[RowSummary, list[str]]:
    """Summarise the rows, with infinite cells as missing ones."""
    summary = summarize_rows(table.values, threads)
    is_tame = np.abs(summary.means) + summary.deviations < LARGEST_VALUE
    if is_tame.all() or not summary.observed[~is_tame].any():  # the usual case, which costs no further pass
        return summary, []
    finite = table.without_infinities()
    return summarize_rows(finite.values, threads), list(finite.notes[len(table.notes) :])


def with_sorted_columns(values: Floats) -> Floats:
    """Columns in an order of their own, so that random draws for them ignore the order in which they came.

    >>> with_sorted_columns(np.array([[3.0, 1, 1], [0, 5, 4]]))
    array([[1., 1., 3.],
           [4., 5., 0.]])
    """
    return values.take(np.lexsort(values[:50][::-1]), axis=1)


def by_falling_size(labels: Indices, k: int) -> tuple[Indices, Indices]:
    """Number k clusters from the largest down, ties by their first rows.

    Returns the new labels, and `order` such that `centers[order]` follows them.

    >>> by_falling_size(np.array([0, 1, 1, -1]), 2)
    (array([ 1,  0,  0, -1]), array([1, 0]))
    """
    first_rows = np.full(k + 1, len(labels))  # the last entry takes the unassigned
    np.minimum.at(first_rows, labels, np.arange(len(labels)))
    order = np.lexsort((first_rows[:k], -np.bincount(labels + 1, minlength=k + 1)[1:]))
    return np.concatenate([order.argsort(), [UNASSIGNED]])[labels], order
