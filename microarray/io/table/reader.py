"""Reading an expression table, whose format is told by its content."""

import dataclasses
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Annotated

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError, optional_module
from microarray.core.method import method
from microarray.core.parameters import Choice, Flag, Text, Threads
from microarray.core.phrases import counted, listed
from microarray.core.table import Numbered, Table, as_table
from microarray.io.names import repeated_names
from microarray.io.source import SourceLike, as_source
from microarray.io.table.decimal_marks import take_values
from microarray.io.table.gct import gct_layout, is_gct
from microarray.io.table.geo import geo_layout, is_geo
from microarray.io.table.grid import guess_grid
from microarray.io.table.layout import Layout, check_lengths, unused_name
from microarray.io.table.other_files import refuse_long_table, refuse_one_sample
from microarray.io.table.plain import plain_layout
from microarray.io.table.selection import Columns, Names, option_selecting, selected
from microarray.io.table.workbook import lines_in
from microarray.native.threads import thread_count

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
    columns: Columns = None,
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
    a GEO series matrix or data set, an AnnData file, or the output of featureCounts or HTSeq.

    In Python, `mixed_columns` says that the columns are variables of different kinds, as FlexiCo's are. A column
    of numbers is then never taken for annotation because it is unlike the others.

    >>> read_table("data/spellman800.tsv").shape
    (800, 77)
    """
    source = as_source(source)
    first, order = next(blocks := source.blocks(), b""), None
    if first.startswith(b"\x89HDF\r\n\x1a\n"):
        table, file = _read_h5ad(first, source.name), source.name
    else:
        lines, threads = lines_in(first, blocks, source, sheet), thread_count(threads)
        if is_gct(lines) or is_geo(lines):
            layout = gct_layout(lines, threads) if is_gct(lines) else geo_layout(lines, threads)
        else:
            settings = {"mixed_columns": mixed_columns, "transpose": transpose}
            layout = plain_layout(guess_grid(lines, threads=threads), header, id_column, decimal, **settings)
        if id_column is not None:
            _take_ids_from(layout, id_column)
        order = _settle_columns(layout, None if transpose else columns)
        table, file = _assemble(layout, decimal), lines.file
        del first, lines, layout  # the kinds of the cells are an eighth as large as the values
    table = table.transposed() if transpose else table
    if columns and (transpose or order is None):
        order = selected(columns, table.column_names)
    table = table.with_columns(order) if order else table
    table = _without_summaries(table)
    if (repeated_ids := repeated_names(table.row_names)) and not (columns or mixed_columns):
        refuse_long_table(table, file)
    return dataclasses.replace(table, notes=(*source.notes, *table.notes, *_remarks(table, repeated_ids)))


def _read_h5ad(content: bytes, file: str) -> Table:
    anndata = optional_module("anndata", "reading an .h5ad file", extra="anndata")
    try:
        return as_table(anndata.read_h5ad(io.BytesIO(content)))
    except (OSError, KeyError, TypeError) as error:
        raise InputError(f"this HDF5 file is not an AnnData file ({error}); export its matrix as text", file) from None


def _take_ids_from(layout: Layout, heading: str) -> None:
    if heading not in layout.headings:
        cause = f"there is no column {heading!r}; the columns are {listed(filter(None, layout.headings), 8)}"
        raise InputError(cause, layout.grid.lines.file)
    layout.id_column = layout.headings.index(heading)
    layout.value_columns = [column for column in layout.value_columns if column != layout.id_column]


def _settle_columns(layout: Layout, choices: Sequence[str] | None) -> list[int]:
    """Fix the columns of values. Returns their order, if the choices give another than the file's."""
    candidates = sorted({*layout.value_columns, *chain(*layout.rivals)})
    # A choice is looked for among the samples first, so that T* does not take Total along with T0 and T2.
    lines = filter(None, (layout.headings, layout.column_annotations.get("title")))
    pools = [*({column: line[column] for column in candidates} for line in lines), layout.full_headings]
    if choices:
        wanted = selected(choices, *pools)
        layout.unwanted = set(candidates) - set(wanted)
        layout.holds_counts &= set(wanted) <= set(layout.value_columns)
        layout.sample_notes = []
    else:
        refuse_one_sample(layout)
        if layout.rivals or not candidates:
            raise InputError(_request_for_columns(layout, candidates, pools), layout.grid.lines.file)
        wanted = candidates
    layout.value_columns = sorted(wanted)
    check_lengths(layout.grid, layout.rows, max(wanted) + 1, len(layout.headings))
    return [] if wanted == layout.value_columns else list(np.searchsorted(layout.value_columns, wanted))


def _request_for_columns(layout: Layout, candidates: list[int], pools: list[Names]) -> str:
    """Why the samples are not known, and the option that settles it."""
    if not candidates:
        others = listed(filter(None, layout.full_headings.values()))
        advice = f", only annotation or statistics ({others}); if these are samples, name them with --columns"
        return f"the table has no column of values{advice if others else ''}"
    offers = [(listed((layout.full_headings[column] for column in group), 3), group) for group in layout.rivals]
    lines = (f"\n  {name}: {option_selecting(group, *pools)}" for name, group in [*offers, ("all these", candidates)])
    cause = "the columns of numbers fall into groups that are unlike each other"
    return f"{cause}; say which are the samples:{''.join(lines)}"


def _assemble(layout: Layout, decimal: str) -> Table:
    text_columns = sorted(set(range(len(layout.headings))) - {*layout.value_columns, *layout.unwanted})
    names: Sequence[str] = Numbered(len(layout.rows))
    annotations: dict[str, list[str]] = {}
    repeated = set(repeated_names(layout.headings))
    for column, texts in zip(text_columns, layout.grid.columns(layout.rows, text_columns), strict=True):
        if column == layout.id_column:
            names = texts
        elif (heading := layout.headings[column]) or any(texts):
            heading = layout.full_headings.get(column, heading) if heading in repeated else heading
            annotations[unused_name(heading or f"column {column + 1}", annotations)] = texts
    file, notes = layout.grid.lines.file, layout.notes + layout.sample_notes
    if layout.full_headings and "GWEIGHT" not in annotations and annotations:
        notes.append(f"{counted(len(annotations), 'column')} kept as annotation, not as values: {listed(annotations)}")
    columns = layout.value_columns
    above = {label: [texts[column] for column in columns] for label, texts in layout.column_annotations.items()}
    column_names = [layout.headings[column] for column in columns]
    weights = _take_weights(annotations, "GWEIGHT", file), _take_weights(above, "EWEIGHT", file)
    values = take_values(layout, decimal)
    return Table(values, names, column_names, annotations, above, *weights, layout.holds_counts, notes=tuple(notes))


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


def _remarks(table: Table, repeated_ids: list[str]) -> Iterator[str]:
    for noun, repeated in (("id", repeated_ids), ("column name", repeated_names(table.column_names))):
        if repeated:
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
