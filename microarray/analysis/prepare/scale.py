"""Bringing values to a common, logarithmic scale."""

from dataclasses import replace

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.native.rows import summarize_rows

UNLOGGED_ABOVE = 100  # for the 99th percentile
FLOOR = 1
_HIGHEST_LOG = 40
_GAP_CODES = (-999, -9999, -99999)
OFTEN = 0.02  # the share of zeros that marks whole numbers as counts
_FEWEST_FOR_RATIOS = 100  # genes with reads in every sample


def is_unlogged(values: Floats) -> bool:
    """Whether the 99th percentile is too high for logarithms. A count mostly settles it."""
    high = np.count_nonzero(values > UNLOGGED_ABOVE)
    return bool(high > values.size / 50 + 1 or (high and np.nanpercentile(values, 99) > UNLOGGED_ABOVE))


def are_counts(values: Floats) -> bool:
    """Whether the values are whole, never negative and often zero. A table of 0 and 1 is no table of counts."""
    if (values < 0).any() or (values == 0).sum() < OFTEN * (values >= 0).sum():
        return False
    return bool((values > 1).any() and not (np.floor(values) < values).any())


def without_gap_codes(table: Table) -> Table:
    """The table with gaps for a code such as -999, if that lies far below every other value."""
    lowest = np.fmin.reduce(table.values, axis=None)
    if lowest not in _GAP_CODES or ((table.values > lowest) & (table.values < lowest / 10)).any():
        return table
    coded = table.values == lowest
    note = f"{counted(int(coded.sum()), 'cell')} of {lowest:g} taken as missing: {table.describe_cells(coded)}"
    return replace(table, values=np.where(coded, np.nan, table.values), notes=(*table.notes, note))


def transformed(table: Table, transform: str) -> Table:
    """The table after one of auto, none, log2 and counts, with a step that says what was done."""
    if transform == "none":
        return table.after("left the values as they are, as asked")
    if transform == "counts" or (transform == "auto" and (table.holds_counts or are_counts(table.values))):
        return _log_of_counts(table)
    if is_unlogged(table.values):
        return _log_of_intensities(table)
    if transform == "log2":
        return _log_of_ratios(table)
    if (highest := np.fmax.reduce(table.values, axis=None)) > _HIGHEST_LOG and not (table.values < 0).any():
        doubt = f"values reach {highest:,.0f}, high for logarithms; if they are unlogged, add --transform log2"
        table = replace(table, notes=(*table.notes, doubt))
    return table.after(f"left the values as they are: they look logged (99th percentile within {UNLOGGED_ABOVE})")


def _log_of_intensities(table: Table) -> Table:
    step = f"took log2 of the values, which look unlogged (99th percentile above {UNLOGGED_ABOVE})"
    if low := int((table.values < FLOOR).sum()):
        step += f"; first raised {counted(low, 'cell')} ({low / table.values.size:.0%}) from below {FLOOR} to {FLOOR}"
    values = np.maximum(table.values, FLOOR)
    return replace(table.after(step, np.log2(values, out=values)), holds_counts=False)


def _log_of_ratios(table: Table) -> Table:
    """A floor would erase every ratio below 1."""
    step = "took log2 of the values"
    if (unloggable := table.values <= 0).any():
        step += f"; {counted(int(unloggable.sum()), 'cell')} at or below zero became missing"
    return replace(table.after(step, np.log2(np.where(unloggable, np.nan, table.values))), holds_counts=False)


def _log_of_counts(table: Table) -> Table:
    if (negative := table.values < 0).any():
        raise InputError(f"counts cannot be negative, and these are: {table.describe_cells(negative)}")
    sizes, how = library_sizes(table.values)
    notes = table.notes
    if empty := [table.column_names[column] for column in np.flatnonzero(np.isnan(sizes)).tolist()]:
        notes += (f"{counted(len(empty), 'sample')} without reads taken as missing: {listed(empty)}",)
    step = f"scaled the counts for library size ({how}), and took log2(count + 1)"
    values = table.values / sizes
    values += 1
    return replace(table.after(step, np.log2(values, out=values)), holds_counts=False, notes=notes)


def library_sizes(counts: Floats) -> tuple[Floats, str]:
    """Each sample's depth beside a typical sample's (NaN if it has no reads), and the name of the estimate.

    The median of ratios (Anders and Huber 2010) is not swayed by a few abundant genes, but needs genes without zeros.
    """
    totals = counts.sum(axis=0, where=counts > 0)
    sizes, has_reads = np.full(len(totals), np.nan), totals > 0
    everywhere = (counts > 0)[:, has_reads].all(axis=1)
    if has_reads.any() and everywhere.sum() >= _FEWEST_FOR_RATIOS:
        logs = counts.T[has_reads].compress(everywhere, axis=1)
        logs = np.log(logs, out=logs)
        logs -= logs.mean(axis=0)
        log_sizes, how = row_medians(logs), "median of ratios"
    else:
        log_sizes, how = np.log(totals[has_reads]), "total counts"
    sizes[has_reads] = np.exp(log_sizes - log_sizes.sum() / max(1, len(log_sizes)))
    return sizes, how


def centered(table: Table, statistic: str, threads: int) -> Table:
    """Subtract each gene's mean or median."""
    middles = summarize_rows(table.values, threads).means if statistic == "mean" else row_medians(table.values)
    return table.after(f"centred each gene on its {statistic}", table.values - middles[:, None])


def row_medians(values: Floats) -> Floats:
    """Of the cells that were observed. NumPy's `nanmedian` takes several times as long."""
    ascending, rows = np.sort(values, axis=1), np.arange(len(values))
    observed = np.count_nonzero(values == values, axis=1)
    medians: Floats = (ascending[rows, (observed - 1) // 2] + ascending[rows, observed // 2]) / 2
    return medians
