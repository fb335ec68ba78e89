"""Writing an expression table as TSV or GCT, so that it reads back the same."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import ParameterError
from microarray.core.table import Table, TableLike, as_table
from microarray.io.cells import quoted, respell
from microarray.io.headings import mark_annotation
from microarray.io.layout import are_whole
from microarray.io.target import open_for_text

FORMATS = ("tsv", "gct")


def write_table(table: TableLike, target: str | os.PathLike[str] | TextIO, format: str | None = None) -> None:
    """Write to an open file or a path, whose ending (.gct, .gz and so on) sets the format and compression.

    Values keep every digit, and a gap is NA.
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
    if row_weights is None and not all(is_known or _is_plainly_text(texts) for is_known, texts in columns):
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


def _is_plainly_text(texts: Sequence[str]) -> bool:
    """Whether more of the cells are words than could be numbers."""
    words = sum(text[:1].isalpha() and respell(text) is None for text in texts)
    return words > sum(bool(text) and not text[0].isalpha() for text in texts)


def _with_weights(
    annotations: Mapping[str, Sequence[str]], label: str, weights: Floats | None
) -> Mapping[str, Sequence[str]]:
    return (
        annotations if weights is None else {**annotations, label: [_numbers([weight]) for weight in weights.tolist()]}
    )


def _write_cells(
    table: Table, corner: str, beside: Mapping[str, Sequence[str]], above: Mapping[str, Sequence[str]], out: TextIO
) -> None:
    out.write(_texts([corner, *beside, *table.column_names]) + "\n")
    out.writelines(_texts([label, *[""] * len(beside), *texts]) + "\n" for label, texts in above.items())
    # Beside fractions, 980 is written 980.0, which proves that the point in 1.125 is a decimal one.
    ending = "\t" if are_whole(table.values) else ".0\t"
    for row, *texts in zip(table.values, table.row_names, *beside.values(), strict=True):
        out.write(f"{_texts(texts)}\t{_numbers(row.tolist(), ending)}\n")


def _texts(texts: Sequence[str]) -> str:
    return "\t".join(map(quoted, texts))


def _numbers(numbers: list[float], ending: str = "\t") -> str:
    return (
        ("\t".join(map(repr, numbers)) + "\t").replace(".0\t", ending).replace("nan", "NA").replace("inf", "Inf")[:-1]
    )
