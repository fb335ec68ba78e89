"""Choosing the genes and samples to keep."""

from collections.abc import Sequence

import numpy as np

from microarray.analysis.prepare.scale import FLOOR
from microarray.core.arrays import Flags, Floats
from microarray.core.counts import MAX_LOG
from microarray.core.errors import InputError
from microarray.core.phrases import counted
from microarray.core.table import Table
from microarray.io.table.selection import selected
from microarray.native.rows import summarize_rows


def with_chosen_columns(table: Table, choices: Sequence[str]) -> Table:
    """The columns that some names, numbers, ranges or patterns stand for, in the order asked."""
    columns = selected(choices, table.column_names)
    return table.with_columns(columns).after(f"kept {len(columns):,} of {counted(table.shape[1], 'column')}")


def without_incomplete_rows(table: Table, max_fraction: float, threads: int) -> Table:
    """Drop the genes with more than a fraction of their values missing."""
    missing = table.shape[1] - summarize_rows(table.values, threads).observed
    return _without(table, missing / table.shape[1] > max_fraction, f"more than {100 * max_fraction:g}% missing")


def without_flat_rows(table: Table, min_variance: float, threads: int) -> Table:
    """Drop the genes of low variance."""
    return _without(table, _variances(table, threads) < min_variance, f"variance below {min_variance:g}")


def without_small_changes(table: Table, min_fold: float) -> Table:
    """Drop the genes whose highest value is less than `min_fold` times their lowest, on the unlogged scale."""
    high, low = np.fmax.reduce(table.values, axis=1), np.fmin.reduce(table.values, axis=1)
    if table.transform == "none" and np.mean(table.values > MAX_LOG) > 0.01:  # they were left unlogged on request
        enough = high >= min_fold * np.maximum(low, FLOOR)
    else:
        enough = high - low >= np.log2(min_fold) - 1e-12  # an exact doubling may be rounded down
    return _without(table, ~enough, f"fold change below {min_fold:g}")


def with_most_variable_rows(table: Table, count: int, threads: int) -> Table:
    """Keep the genes of highest variance; of equal ones, the first."""
    variances, rank = _variances(table, threads), max(table.shape[0] - count, 0)
    cutoff = np.partition(variances, rank)[rank]
    unwanted = variances <= cutoff
    unwanted[np.flatnonzero(variances == cutoff)[: count - np.count_nonzero(~unwanted)]] = False
    return _without(table, unwanted, f"not among the {count:,} most variable")


def _variances(table: Table, threads: int) -> Floats:
    """Zero for a gene with fewer than two values."""
    summary = summarize_rows(table.values, threads)
    with np.errstate(over="ignore"):
        return np.where(summary.observed > 1, summary.deviations**2, 0)


def _without(table: Table, unwanted: Flags, reason: str) -> Table:
    if unwanted.all():
        raise InputError(f"the filter leaves no gene ({reason}); loosen it")
    step = f"dropped {unwanted.sum():,} of {counted(table.shape[0], 'gene')}: {reason}"
    return table.without_rows(unwanted, reason).after(step)
