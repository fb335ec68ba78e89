"""One table from FlexiCo's two kinds of data, and the two kinds from one table."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from microarray.core.arrays import Flags, Floats
from microarray.core.errors import InputError
from microarray.core.phrases import counted, listed
from microarray.core.table import Numbered, Table, TableLike, as_table
from microarray.native.rows import summarize_rows


def split_by_kind(table: Table) -> tuple[Table, Table]:
    """The columns that hold only 0 and 1, and the others, with a note that says which are which."""
    is_binary = np.asarray(_is_bit(table.values).all(axis=0) & ~np.isnan(table.values).all(axis=0))
    binary, continuous = _columns(table, is_binary), _columns(table, ~is_binary)
    note = f"{counted(binary.shape[1], 'column')} taken as binary (only 0 and 1): {listed(binary.column_names, 30)}"
    notes = (*table.notes, note if is_binary.any() else "no column holds only 0 and 1, so all are taken as continuous")
    return binary, dataclasses.replace(continuous, row_annotations=table.row_annotations, notes=notes)


def joint_table(
    binary: TableLike | None, continuous: TableLike | None, axis: str, standardize: bool, threads: int
) -> tuple[Table, int]:
    """The binary columns, then the continuous; and how many are binary."""

    def oriented(data: TableLike | None) -> Table | None:
        return None if data is None else as_table(data).transposed() if axis == "samples" else as_table(data)

    bits, numbers = oriented(binary), oriented(continuous)
    if standardize and numbers is not None and numbers.values.size:
        numbers = _standardized_rows(numbers, threads)
    return _joined(bits, numbers), 0 if bits is None else bits.shape[1]


def _standardized_rows(table: Table, threads: int) -> Table:
    """Mean 0 and standard deviation 1. The values of a constant row become missing."""
    summary = summarize_rows(np.where(np.isinf(table.values), np.nan, table.values), threads, standardize=True)
    flat = list(compress(table.row_names, (summary.deviations == 0) & (summary.observed > 0)))
    note = f"the continuous values of {counted(len(flat), 'row')} are constant, and were left out: {listed(flat)}"
    return dataclasses.replace(table, values=summary.values, notes=table.notes + ((note,) if flat else ()))


def _joined(binary: Table | None, continuous: Table | None) -> Table:
    """Rows are matched by name, and one that a table lacks gets missing values there."""
    if binary is not None and not (bits := _is_bit(binary.values)).all():
        row, column = np.argwhere(~bits)[0]
        cell = f"{binary.row_names[row]} has {binary.values[row, column]:g} in {binary.column_names[column]}"
        raise InputError(f"binary values must be 0, 1 or missing, and {cell}")
    if binary is None or continuous is None:
        if (only := binary or continuous) is None:
            raise InputError("FlexiCo needs binary data, continuous data or both")
        return only
    names, notes = _all_names(binary, continuous)
    tables = (binary, continuous)
    values = np.hstack([_values_for(table, names) for table in tables])
    annotations = {heading: texts for table in tables for heading, texts in _annotations_for(table, names).items()}
    columns = [*binary.column_names, *continuous.column_names]
    notes = binary.notes + continuous.notes + notes
    return Table(values, names, columns, annotations, steps=continuous.steps, notes=notes)


def _is_bit(values: Floats) -> Flags:
    bits: Flags = (values == 0) | (values == 1) | np.isnan(values)
    return bits


def _columns(table: Table, chosen: Flags) -> Table:
    return Table(table.values[:, chosen], table.row_names, list(compress(table.column_names, chosen)))


def _all_names(binary: Table, continuous: Table) -> tuple[Sequence[str], tuple[str, ...]]:
    """The continuous table's rows, then any that only the binary one has; and notes."""
    first, second = continuous.row_names, binary.row_names
    if isinstance(first, Numbered) or isinstance(second, Numbered):
        if len(first) != len(second):
            raise InputError(f"the binary data has {counted(len(second), 'row')}, and the continuous {len(first):,}")
        return second if isinstance(first, Numbered) else first, ()
    if list(first) == list(second):
        return first, ()
    if repeated := [name for names in (first, second) for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"the two tables cannot be joined by name, since these names repeat: {listed(repeated)}")
    if not (shared := set(first) & set(second)):
        raise InputError(f"the two tables share no row name: one has {listed(second, 3)}, the other {listed(first, 3)}")
    lacking = {
        kind: [name for name in names if name not in shared]
        for kind, names in (("binary", first), ("continuous", second))
    }
    notes = (
        f"no {kind} values for {counted(len(rows), 'row')}: {listed(rows)}" for kind, rows in lacking.items() if rows
    )
    return [*first, *lacking["continuous"]], tuple(notes)


def _positions(table: Table, names: Sequence[str]) -> Sequence[int]:
    """Where each name is among the table's rows, or -1."""
    if isinstance(table.row_names, Numbered) or list(table.row_names) == list(names):
        return range(len(names))
    position = {name: row for row, name in enumerate(table.row_names)}
    return [position.get(name, -1) for name in names]


def _values_for(table: Table, names: Sequence[str]) -> Floats:
    return np.vstack([table.values, np.full(table.shape[1], np.nan)])[np.asarray(_positions(table, names), np.intp)]


def _annotations_for(table: Table, names: Sequence[str]) -> Mapping[str, Sequence[str]]:
    return {
        heading: [texts[row] if row >= 0 else "" for row in _positions(table, names)]
        for heading, texts in table.row_annotations.items()
    }
