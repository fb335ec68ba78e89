"""Averaging replicate samples, and the rows of a repeated id."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from microarray.analysis.prepare import _passes
from microarray.analysis.prepare.passes import room_for
from microarray.core.arrays import Floats, Indices
from microarray.core.design import Design
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.native.rows import useful_threads

_REFERENCE = re.compile(
    r"(?<![a-z])(control|ctrl|ctl|untreated|untrt|mock|vehicle|dmso|normal|healthy|wt|wild.?type)(?![a-z])", re.I
)


def condition_labels(design: Design) -> Indices:
    """Number the conditions by group, in order of appearance, and then by time. Of two, a control comes first."""
    labels, firsts = grouped(design.conditions)
    groups = grouped(design.groups or [""] * len(labels))[0][firsts]
    if len(firsts) == 2 and design.groups:
        groups = np.array([not _REFERENCE.search(design.groups[first]) for first in firsts]) * 2 + groups
    order = np.lexsort((np.take(design.times or [0] * len(labels), firsts), groups))
    return order.argsort()[labels]


def with_replicates_averaged(table: Table, threads: int, means: Floats | None = None) -> Table:
    """One column for each condition of the table's design. `means` replaces the plain means."""
    assert table.design is not None
    labels = condition_labels(table.design)
    firsts = sorted(grouped(labels.tolist())[1].tolist(), key=labels.__getitem__)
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
    labels, firsts = grouped(table.row_names, apart="")
    means, threads = room_for(table.values, len(firsts), threads)
    _passes.average_rows(table.values, labels, means, threads)
    merged = replace(
        table.without_rows(firsts[labels] != np.arange(len(labels)), "merged into the first row of this id", means),
        row_annotations=_joined(table.row_annotations, labels),
        row_weights=None if table.row_weights is None else _column_means(table.row_weights[None], labels, 1),
    )
    return merged.after(f"averaged repeated ids: {counted(table.shape[0], 'row')} became {len(firsts):,}")


def grouped(keys: Sequence[Hashable], apart: str | None = None) -> tuple[Indices, Indices]:
    """A label for each key, in order of appearance; and where each first appears. Each `apart` gets its own."""
    first_places: dict[Hashable, int] = {}
    own = np.arange(len(keys))
    places = np.fromiter(map(first_places.setdefault, keys, count()), np.intp, len(keys))
    places = np.where(places == first_places.get(apart, -1), own, places)
    return ((places == own).cumsum() - 1)[places], np.flatnonzero(places == own)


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
