"""`microarray prepare`."""

from typing import Any

import click

from microarray.analysis.prepare import prepare as prepare_table
from microarray.analysis.prepare.passes import median, survey
from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, options_for, output_options, table_options
from microarray.core.counts import spaced_rows
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.io.table.reader import read_table
from microarray.io.table.writer import FORMATS


def describe_table(table: Table) -> list[str]:
    """The summary of a table: its size, its missing values, its range and its annotation."""
    columns, sample = survey(table.values, 1), spaced_rows(table.values)
    missing = int(columns.missing.sum())
    size = f"{counted(table.shape[0], 'gene')} by {counted(table.shape[1], 'sample')}"
    lines = [f"{size}; {counted(missing, 'cell')} missing ({missing / table.values.size:.1%})"]
    if missing < table.values.size:
        middle = f"median {'about ' * (len(sample) < table.shape[0])}{median(sample):.4g}"
        lines.append(f"Values: {columns.lowest:.4g} to {columns.highest:.4g}, {middle}")
    lists = {
        "Genes": table.row_names,
        "Samples": table.column_names,
        "Annotation of genes": list(table.row_annotations),
        "Annotation of samples": list(table.column_annotations),
    }
    return lines + [f"{label}: {listed(names)}" for label, names in lists.items() if len(names)]


def write_prepared(**options: Any) -> None:
    job = Job(options, FORMATS)
    table = job.call(prepare_table, job.read_table(), progress=job.progress)
    loses_annotation = table.column_annotations and job.format == "tsv" and not job.folder
    notes = ["the samples' annotation is not in this output; use -o DIR or --format gct to keep it"]
    job.save(table, describe_table(table), notes=notes if loses_annotation else ())


prepare = method_command(
    prepare_table,
    write_prepared,
    [
        input_file("table"),
        *table_options(options_for(read_table), options_for(prepare_table)),
        *output_options("clean.tsv"),
        click.Option(["--format"], type=click.Choice(FORMATS), default="tsv", help="A table (the default) or GCT."),
    ],
    "microarray prepare data/spellman800.tsv --columns 'alpha*' --max-gaps 0.2 --most-variable 300 -o prepared",
)
