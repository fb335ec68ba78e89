"""Averaging replicate samples, and the rows of a repeated id."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from microarray.analysis.prepare import _prepare
from microarray.core.arrays import Floats, Indices
from microarray.core.errors import InputError, ParameterError
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.native.rows import cluster_means


def with_replicates_averaged(table: Table, replicates: Mapping[str, str]) -> Table:
    """One column for each group, where its first member was. Samples in no group stay as they are."""
    if not hasattr(replicates, "items"):
        raise ParameterError("replicates", "expected a mapping of sample names to groups")
    groups = {str(name): str(group) for name, group in replicates.items()}
    names = table.column_names
    if groups.keys().isdisjoint(names):
        raise InputError(
            f"no replicate is a sample: the table has {listed(names, 3)}, and the list {listed(groups, 3)}"
        )
    notes = table.notes
    if unknown := sorted(groups.keys() - set(names)):
        notes += (f"{counted(len(unknown), 'replicate')} not in the table: {listed(unknown)}",)
    if alone := [name for name in names if name not in groups]:
        notes += (f"{counted(len(alone), 'sample')} in no group of replicates, and kept alone: {listed(alone)}",)
    labels, firsts = _grouped(groups.get(name, column) for column, name in enumerate(names))
    merged = replace(
        table,
        values=_column_means(table.values, labels),
        column_names=[groups.get(names[first], names[first]) for first in firsts.tolist()],
        column_annotations=_joined(table.column_annotations, labels),
        column_weights=None if table.column_weights is None else _column_means(table.column_weights[None], labels),
        notes=notes,
    )
    sizes = listed(map("{} ({})".format, merged.column_names, np.bincount(labels)), 12)
    return merged.after(f"averaged the replicates of {counted(len(firsts), 'group')}: {sizes}")


def with_ids_merged(table: Table) -> Table:
    """One row for each id, where its first was. Rows without an id stay apart."""
    labels, firsts = _grouped(name or row for row, name in enumerate(table.row_names))
    merged = replace(
        table.without_rows(firsts[labels] != np.arange(len(labels)), "merged into the first row of this id"),
        values=_row_means(table.values, labels),
        row_annotations=_joined(table.row_annotations, labels),
        row_weights=None if table.row_weights is None else _row_means(table.row_weights[:, None], labels),
    )
    return merged.after(f"averaged repeated ids: {counted(table.shape[0], 'row')} became {len(firsts):,}")


def _grouped(keys: Iterable[Hashable]) -> tuple[Indices, Indices]:
    """A label for each key, in order of appearance; and where each label first appears."""
    first_places: dict[Hashable, int] = {}
    places = np.fromiter(map(first_places.setdefault, keys, count()), np.intp)
    is_first = places == np.arange(len(places))
    return (is_first.cumsum() - 1)[places], np.flatnonzero(is_first)


def _column_means(values: Floats, labels: Indices) -> Floats:
    means = np.empty((len(values), labels.max() + 1))
    _prepare.average_columns(values, labels.argsort(kind="stable"), np.bincount(labels).cumsum(), means)
    return means


def _row_means(rows: Floats, labels: Indices) -> Floats:
    return cluster_means(rows, labels, int(labels.max()) + 1, 1)


def _joined(annotations: Mapping[str, Sequence[str]], labels: Indices) -> dict[str, list[str]]:
    """Texts that differ are all kept, with GEO's separator between them."""
    joined = {}
    for heading, texts in annotations.items():
        joined[heading] = merged = [""] * (int(labels.max()) + 1)
        for label, text in dict.fromkeys(zip(labels.tolist(), texts, strict=True)):
            merged[label] += f" /// {text}" if text and merged[label] else text
    return joined
