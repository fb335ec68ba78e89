"""Averaging replicate samples, and the rows of a repeated id."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from microarray.analysis.prepare._loops import _passes
from microarray.analysis.prepare.passes import room_for
from microarray.core.arrays import Floats, Indices
from microarray.core.design import Design
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.io.names import first_places
from microarray.native.rows import useful_threads

_REFERENCE = re.compile(
    r"(?<![a-z])(control|ctrl|ctl|untreated|untrt|mock|vehicle|dmso|normal|healthy|wt|wild.?type)(?![a-z])", re.I
)


def condition_labels(design: Design) -> Indices:
    """Number the conditions by group, in order of appearance, and then by time. Of two groups, a control is first."""
    labels, groups = numbered(design.conditions), design.groups or [""] * len(design.conditions)
    is_pair = len(set(groups)) == 2
    is_treated = [is_pair and not _REFERENCE.search(group) for group in groups]
    keys = np.array([design.times or [0] * len(labels), numbered(groups), is_treated])
    return np.lexsort(keys[:, _firsts(labels)]).argsort()[labels]


def with_replicates_averaged(table: Table, threads: int, means: Floats | None = None) -> Table:
    """One column for each condition of the table's design. `means` replaces the plain means."""
    assert table.design is not None
    labels = condition_labels(table.design)
    firsts = _firsts(labels)
    if len(firsts) == len(labels):
        return table.with_columns(firsts)
    design = table.design.take(firsts)
    shared = {
        heading: design.classes[heading]
        for heading, levels in table.design.classes.items()
        if len(set(zip(labels.tolist(), levels, strict=True))) == len(firsts)
    }
    merged = replace(
        table,
        values=_column_means(table.values, labels, threads) if means is None else means,
        column_names=design.conditions,
        column_annotations=_joined(table.column_annotations, labels),
        column_weights=None if table.column_weights is None else _column_means(table.column_weights[None], labels, 1),
        design=replace(design, titles=design.conditions, blocks=(), classes=shared),
    )
    sizes = listed(map("{} ({})".format, merged.column_names, np.bincount(labels)), 12)
    return merged.after(f"averaged the replicates of {counted(len(firsts), 'group')}: {sizes}")


def with_ids_merged(table: Table, threads: int) -> Table:
    """One row for each id, where its first was. Rows without an id stay apart."""
    places = first_places(table.row_names)
    is_first = places == np.arange(len(places))
    labels = (is_first.cumsum() - 1)[places]
    means, threads = room_for(table.values, int(is_first.sum()), threads)
    _passes.average_rows(table.values, labels, means, threads)
    merged = replace(
        table.without_rows(~is_first, "merged into the first row of this id", means),
        row_annotations=_joined(table.row_annotations, labels),
        row_weights=None if table.row_weights is None else _column_means(table.row_weights[None], labels, 1),
    )
    return merged.after(f"averaged repeated ids: {counted(table.shape[0], 'row')} became {len(means):,}")


def numbered(keys: Iterable[Hashable]) -> Indices:
    """A label for each key, in order of appearance."""
    labels: dict[Hashable, int] = {}
    return np.array([labels.setdefault(key, len(labels)) for key in keys], np.intp)


def _firsts(labels: Indices) -> list[int]:
    """Where each label first appears."""
    places = {label: place for place, label in reversed(list(enumerate(labels.tolist())))}
    return [places[label] for label in sorted(places)]


def _column_means(values: Floats, labels: Indices, threads: int) -> Floats:
    means = np.empty((len(values), labels.max() + 1))
    _passes.average_columns(values, labels, means, useful_threads(values, threads))
    return means


def _joined(annotations: Mapping[str, Sequence[str]], labels: Indices) -> dict[str, list[str]]:
    """Texts that differ are all kept, with GEO's separator between them."""
    joined = {}
    for heading, texts in annotations.items():
        joined[heading] = merged = [""] * (int(labels.max()) + 1)
        for label, text in dict.fromkeys(zip(labels.tolist(), texts, strict=True)):
            merged[label] += f" /// {text}" if text and merged[label] else text
    return joined
