"""`microarray prepare`."""

from dataclasses import replace
from functools import partial
from typing import Any

import click
import numpy as np

from microarray.analysis.prepare import prepare as prepare_table
from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, options_for, output_options
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.io.output.results import Files
from microarray.io.output.tsv import write_columns
from microarray.io.table.reader import read_table
from microarray.io.table.writer import FORMATS, write_table


def describe_table(table: Table) -> list[str]:
    """Size, gaps, range and annotation."""
    observed = table.values[~np.isnan(table.values)]
    gaps = table.values.size - observed.size
    size = f"{counted(table.shape[0], 'gene')} by {counted(table.shape[1], 'sample')}"
    lines = [f"{size}; {counted(gaps, 'cell')} missing ({gaps / table.values.size:.1%})"]
    if observed.size:
        middle = observed.size // 2
        observed.partition(middle)
        median = (observed[middle] + observed[: (observed.size + 1) // 2].max()) / 2
        lines.append(f"Values: {observed.min():.4g} to {observed.max():.4g}, median {median:.4g}")
    lists = {
        "Genes": table.row_names,
        "Samples": table.column_names,
        "Annotation of genes": list(table.row_annotations),
        "Annotation of samples": list(table.column_annotations),
    }
    return lines + [f"{label}: {listed(names)}" for label, names in lists.items() if len(names)]


def table_files(table: Table, table_format: str) -> Files:
    """A TSV keeps to one header line, as R and pandas expect, so the samples' annotation gets a file of its own."""
    files: Files = {}
    if table_format == "tsv" and table.column_annotations:
        columns = [table.column_names, *table.column_annotations.values()]
        files["samples.tsv"] = partial(write_columns, ["sample", *table.column_annotations], columns)
        table = replace(table, column_annotations={})
    if table.dropped:
        columns = [table.dropped.names, table.dropped.reasons]
        files["dropped.tsv"] = partial(write_columns, ["id", "note"], columns)
    return files | {f"table.{table_format}": partial(write_table, table, format=table_format)}


def write_prepared(**options: Any) -> None:
    job = Job(options, FORMATS)
    table = job.call(prepare_table, job.read_table(), progress=job.progress)
    files, notes = table_files(table, str(job.format)), table.notes
    if "samples.tsv" in files and job.folder is None:
        notes += ("the samples' annotation is not in this output; use -o DIR or --format gct to keep it",)
    job.finish(files, f"table.{job.format}", describe_table(table), notes=notes, steps=table.steps)


prepare = method_command(
    prepare_table,
    write_prepared,
    [
        input_file("table"),
        *options_for(read_table, prepare_table),
        click.Option(
            ["--format"], type=click.Choice(FORMATS), default="tsv", show_default=True, help="Format to write."
        ),
        *output_options("clean.tsv"),
    ],
    "microarray prepare data/spellman800.tsv --columns 'alpha*' --max-gaps 0.2 --most-variable 300 -o prepared",
)
