"""Choosing the genes and samples to keep, and naming the genes by which they may be chosen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from microarray.analysis.prepare.scale import FLOOR
from microarray.core.arrays import Flags, Floats
from microarray.core.counts import MAX_LOG
from microarray.core.errors import InputError, ParameterError
from microarray.core.matching import UNMATCHED, match_names
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.io.table.selection import selected
from microarray.native.rows import summarize_rows


def with_chosen_columns(table: Table, choices: Sequence[str]) -> Table:
    """The columns that some names, numbers, ranges or patterns stand for, in the order asked."""
    columns = selected(choices, table.column_names)
    return table.with_columns(columns).after(f"kept {len(columns):,} of {counted(table.shape[1], 'column')}")


def with_symbols(table: Table, symbols: Mapping[str, str]) -> Table:
    """The table with the annotation `symbol`."""
    if not hasattr(symbols, "items"):
        raise ParameterError("gene_annotation", "expected a file, or a mapping of ids to symbols")
    known = {str(name): symbol for name, symbol in symbols.items() if isinstance(symbol, str)}
    names = set(table.row_names)
    if len(names.intersection(known.values())) > len(names.intersection(known)):  # the symbols came first
        known = {name: symbol for symbol, name in known.items()}
    places = match_names(table, list(known), noun="gene annotation").indices
    texts = [*known.values(), ""]  # an unmatched gene takes the last
    others = {heading: cells for heading, cells in table.row_annotations.items() if heading != "symbol"}
    table = replace(table, row_annotations={"symbol": [texts[place] for place in places.tolist()], **others})
    return table.noting(f"{np.count_nonzero(places != UNMATCHED):,} of {counted(len(places), 'gene')} got a symbol")


def with_listed_genes(table: Table, genes: Iterable[str]) -> Table:
    """Keep the genes that a list names, by id or by symbol."""
    names = list(dict.fromkeys(map(str, genes)))
    places = np.full(table.shape[0], UNMATCHED)
    wanted = set(names)
    if table.symbols is not table.row_names and wanted.intersection(table.symbols):
        by_symbol = Table(table.values, table.symbols, table.column_names)
        places = match_names(by_symbol, names, noun="listed gene").indices
    if (places == UNMATCHED).all() or wanted.intersection(table.row_names):
        by_id = match_names(table, names, noun="listed gene").indices
        places = np.where(by_id == UNMATCHED, places, by_id)
    if absent := [names[place] for place in np.setdiff1d(np.arange(len(names)), places).tolist()]:
        table = table.noting(f"{counted(len(absent), 'listed gene')} not in the table, or set aside: {listed(absent)}")
    table = table.without_rows(places == UNMATCHED, "not in the gene list")
    return table.after(f"kept the {counted(table.shape[0], 'gene')} of the list")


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
