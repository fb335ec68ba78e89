"""Reading an expression table, whose format is told by its content."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Choice, Flag, Text, Threads
from microarray.core.phrases import counted, listed
from microarray.core.table import Numbered, Table
from microarray.io.names import repeated_names
from microarray.io.source import SourceLike, as_source
from microarray.io.table.cells import guess_grid
from microarray.io.table.gct import gct_layout, is_gct
from microarray.io.table.geo import geo_layout, is_geo
from microarray.io.table.layout import Layout, unused_name
from microarray.io.table.plain_tables import plain_layout
from microarray.io.table.values import take_values
from microarray.io.table.workbook import read_lines
from microarray.native.threads import thread_count

_OTHER_FORMATS = {
    "FASTA": r">\w[^\t]*$",
    "GFF": "##gff",
    "a Matrix Market list": "%%Matrix",
    "a web page": "<(!DOC|html)",
}
# What HTSeq and STAR say of the reads that they gave to no gene.
_READ_SUMMARY = re.compile(
    r"(__|N_)?(no_?feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|unmapped|multimapping)", re.I
)
_TOTAL = re.compile(r"((grand|column) )?(totals?|sum|mean|average|median):?", re.IGNORECASE)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_SPREADSHEET_DAMAGE = re.compile(
    rf"\n(?=\d|...-)(\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?/\d\d?/\d+|\d[.,]\d+E\+\d+)$",
    re.I | re.M,
)


@method()
def read_table(
    source: SourceLike,
    *,
    header: Annotated[str, Choice("Whether a line of the table names the samples.", ("auto", "yes", "no"))] = "auto",
    id_column: Annotated[str | None, Text("Heading of the column that names the genes; by default, the first.")] = None,
    decimal: Annotated[
        str, Choice("The decimal mark; the other groups thousands.", ("auto", "point", "comma"))
    ] = "auto",
    sheet: Annotated[
        str | None, Text("Name or number of the sheet to read, in a workbook with several tables.")
    ] = None,
    transpose: Annotated[bool, Flag("The table has a row for each sample, and a column for each gene.")] = False,
    mixed_columns: bool = False,
    threads: Threads = None,
) -> Table:
    """Read a table of genes by samples, compressed or not. `-` is standard input.

    It may be separated by tabs, commas, semicolons or spaces, or be a workbook, GCT, PCL, CDT, TDMS,
    a GEO series matrix or data set, or the output of featureCounts or HTSeq.

    In Python, `mixed_columns` says that the columns are variables of different kinds, as FlexiCo's are. A column
    of numbers is then never taken for annotation because it is unlike the others.
    """
    lines, threads = read_lines(as_source(source), sheet), thread_count(threads)
    for name, opening in _OTHER_FORMATS.items():
        if re.match(opening, lines[0]):
            raise InputError(f"this looks like {name}, where a table of genes by samples was expected", lines.file)
    if is_gct(lines):
        layout = gct_layout(lines, threads)
    elif is_geo(lines):
        layout = geo_layout(lines, threads)
    else:
        layout = plain_layout(guess_grid(lines, threads=threads), header, id_column, mixed_columns)
    if id_column is not None:
        layout = _with_ids_from(layout, id_column)
    table = _assemble(layout, decimal)
    del lines, layout  # the kinds are an eighth as large as the values
    table = _without_summaries(table.transposed() if transpose else table)
    return dataclasses.replace(table, notes=(*table.notes, *_remarks(table)))


def _with_ids_from(layout: Layout, heading: str) -> Layout:
    if heading not in layout.headings:
        cause = f"there is no column {heading!r}; the columns are {listed(filter(None, layout.headings), 8)}"
        raise InputError(cause, layout.grid.lines.file)
    column = layout.headings.index(heading)
    kept = [index for index, other in enumerate(layout.value_columns) if other != column]
    if not kept:
        raise InputError(f"{heading} is the only column of values", layout.grid.lines.file)
    return dataclasses.replace(
        layout,
        id_column=column,
        value_columns=[layout.value_columns[index] for index in kept],
        column_annotations={label: [texts[i] for i in kept] for label, texts in layout.column_annotations.items()},
    )


def _assemble(layout: Layout, decimal: str) -> Table:
    text_columns = sorted(set(range(len(layout.headings))) - set(layout.value_columns))
    names: Sequence[str] = Numbered(len(layout.rows))
    annotations: dict[str, list[str]] = {}
    for column, texts in zip(text_columns, layout.grid.columns(layout.rows, text_columns), strict=True):
        if column == layout.id_column:
            names = texts
        elif layout.headings[column] or any(texts):
            annotations[unused_name(layout.headings[column] or f"column {column + 1}", annotations)] = texts
    return Table(
        take_values(layout, decimal),
        names,
        [layout.headings[column] for column in layout.value_columns],
        annotations,
        layout.column_annotations,
        _take_weights(annotations, "GWEIGHT", layout.grid.lines.file),
        _take_weights(layout.column_annotations, "EWEIGHT", layout.grid.lines.file),
        layout.holds_counts,
        notes=tuple(layout.notes),
    )


def _take_weights(annotations: dict[str, list[str]], label: str, file: str) -> Floats | None:
    """Remove Cluster 3.0's weights from the annotations. An empty cell weighs 1."""
    if label not in annotations:
        return None
    texts = annotations.pop(label)
    for text in dict.fromkeys(texts):
        if not re.fullmatch(r"(([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?)?", text):
            raise InputError(f"{label} holds {text[:40]!r}, where a weight of 0 or more was expected", file)
    return np.array([float(text.replace(",", ".") or 1) for text in texts])


def _without_summaries(table: Table) -> Table:
    """Drop the first and last rows that are no genes: totals, and counts of unassigned reads."""
    names = table.row_names
    ends = sorted({*range(len(names))[:8], *range(len(names))[-8:]})
    reads = [row for row in ends if _READ_SUMMARY.fullmatch(names[row])]
    rows = reads + [row for row in range(len(names))[-3:] if _TOTAL.fullmatch(names[row])]
    if len(rows) in (0, len(names)):
        return table
    note = (
        f"{counted(len(rows), 'summary row')} left out of scaling and clustering: {listed(names[row] for row in rows)}"
    )
    table = table.without_rows(np.bincount(rows, minlength=len(names)) > 0, "summary row")
    return dataclasses.replace(table, holds_counts=table.holds_counts or bool(reads), notes=(*table.notes, note))


def _remarks(table: Table) -> Iterator[str]:
    for noun, names in (("id", table.row_names), ("sample name", table.column_names)):
        if repeated := repeated_names(names):
            yield f"{counted(len(repeated), noun)} repeated, and every copy kept: {listed(repeated)}"
    if table.shape[1] == 1 and table.row_annotations:
        yield f"only {table.column_names[0]} holds values; to cluster genes, each sample needs a column of its own"
    if table.shape[1] > max(5 * table.shape[0], 500):
        yield "the table has far more samples than genes; if its rows are the samples, add --transpose"
    if unnamed := table.row_names.count(""):
        yield f"{counted(unnamed, 'row')} without an id"
    if damaged := [match[1] for match in _SPREADSHEET_DAMAGE.finditer("\n" + "\n".join(table.row_names))]:
        cause = "damaged by a spreadsheet (made into dates or numbers), and kept as written"
        yield f"{counted(len(damaged), 'id looks', 'ids look')} {cause}: {listed(damaged)}"
