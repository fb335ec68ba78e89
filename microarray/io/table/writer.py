"""Writing an expression table as TSV or GCT, so that it reads back the same."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.counts import are_whole
from microarray.core.errors import ParameterError
from microarray.core.table import Table, TableLike, as_table
from microarray.io.output.target import open_for_text
from microarray.io.output.tsv import blocks_of, number_rows, write_line, write_rows
from microarray.io.table.headings import mark_annotation
from microarray.io.table.samples import find_samples, rows_to_judge
from microarray.io.table.spelling import respell

FORMATS = ("tsv", "gct")
_EXACT = partial(number_rows, digits=0, missing="NA", infinity="Inf")


def write_table(table: TableLike, target: str | os.PathLike[str] | TextIO, format: str | None = None) -> None:
    """Write to an open file or a path, whose ending (.gct, .gz and so on) sets the format and compression.

    Values keep every digit, and a missing value is NA.
    """
    table = as_table(table)
    if format not in (None, *FORMATS):
        raise ParameterError("format", f"expected one of {', '.join(FORMATS)}, not {format!r}")
    if isinstance(target, str | os.PathLike):
        with open_for_text(target) as out:
            write_table(table, out, format or ("gct" if ".gct" in Path(Path(target).name.lower()).suffixes else "tsv"))
    elif format == "gct":
        _write_gct(table, target)
    else:
        _write_tsv(table, target)


def _write_tsv(table: Table, out: TextIO) -> None:
    """As in Java TreeView's files, GWEIGHT and EWEIGHT end the annotation, where it could be taken for values."""
    row_weights, column_weights = table.row_weights, table.column_weights
    marks = mark_annotation([*table.row_annotations, *table.column_names])
    columns = zip(marks, table.row_annotations.values(), strict=False)
    is_clear = all(is_known or _is_plainly_text(texts) for is_known, texts in columns)
    if row_weights is None and not (is_clear and _look_like_samples(table)):
        row_weights = np.ones(table.shape[0])
    if column_weights is None and table.column_annotations:
        column_weights = np.ones(table.shape[1])
    beside = _with_weights(table.row_annotations, "GWEIGHT", row_weights)
    _write_cells(table, "id", beside, _with_weights(table.column_annotations, "EWEIGHT", column_weights), out)


def _write_gct(table: Table, out: TextIO) -> None:
    """Version 1.2, which more programs read, unless the annotation needs 1.3."""
    beside = _with_weights(table.row_annotations, "GWEIGHT", table.row_weights)
    above = _with_weights(table.column_annotations, "EWEIGHT", table.column_weights)
    rows, columns = table.shape
    if above or len(beside) > 1:
        out.write(f"#1.3\n{rows}\t{columns}\t{len(beside)}\t{len(above)}\n")
        _write_cells(table, "id", beside, above, out)
    else:
        out.write(f"#1.2\n{rows}\t{columns}\n")
        _write_cells(table, "Name", beside or {"Description": ["na"] * rows}, {}, out)


def _look_like_samples(table: Table) -> bool:
    """Whether the reader would take every column of values for a sample."""
    rows, columns = table.shape
    verdict = find_samples(table.column_names, table.values[rows_to_judge(rows, columns)], rows)
    return len(verdict.samples) == columns and not verdict.rivals


def _is_plainly_text(texts: Sequence[str]) -> bool:
    """Whether more of the cells are words than could be numbers."""
    words = sum(text[:1].isalpha() and respell(text) is None for text in texts)
    return words > sum(bool(text) and not text[0].isalpha() for text in texts)


def _with_weights(
    annotations: Mapping[str, Sequence[str]], label: str, weights: Floats | None
) -> Mapping[str, Sequence[str]]:
    return annotations if weights is None else {**annotations, label: _EXACT(weights[:, None])}


def _write_cells(
    table: Table, corner: str, beside: Mapping[str, Sequence[str]], above: Mapping[str, Sequence[str]], out: TextIO
) -> None:
    write_line([corner, *beside, *table.column_names], out)
    for label, texts in above.items():
        write_line([label, *[""] * len(beside), *texts], out)
    # Beside fractions, 980 is written 980.0, which proves that the point in 1.125 is a decimal one.
    has_fractions = not all(are_whole(table.values[rows]) for rows in blocks_of(*table.shape))
    write_rows([table.row_names, *beside.values(), table.values], out, partial(_EXACT, point_zero=has_fractions))
