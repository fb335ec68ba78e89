"""`microarray run`."""

import re
from dataclasses import replace
from typing import Any

import click

import microarray.analysis.run
from microarray.analysis.enrichment import Enrichment
from microarray.analysis.promoters import promoters
from microarray.analysis.run import Analysis, Route, routes
from microarray.cli.job import Job
from microarray.cli.options import (
    INPUT_FILE,
    Command,
    Layout,
    given_options,
    input_file,
    method_command,
    option_for,
    options_for,
    output_options,
    table_options,
)
from microarray.cli.scheduler import scheduler_option
from microarray.cli.summaries import describe_clustering, describe_motif
from microarray.core.matching import match_promoters
from microarray.core.method import settings_of
from microarray.core.phrases import counted
from microarray.core.sequences import Sequences
from microarray.core.table import Table
from microarray.io.sequence.fasta import read_fasta
from microarray.io.table.reader import read_table

MOTIFS_SHOWN = 10

analyse = microarray.analysis.run.run


class RunCommand(Command):
    """Its options include those of the two methods that `--cluster` and `--motif` name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        choices = [option_for(settings_of(analyse)[name]) for name in ("cluster", "motif")]
        lenient = {"ignore_unknown_options": True, "allow_extra_args": True, "resilient_parsing": ctx.resilient_parsing}
        chosen = click.Command("run", lenient, params=list(choices), add_help_option=False).make_context(
            ctx.command_path, list(args)
        )
        self.lay_out(_layout(chosen.params["cluster"] or "kmeans", chosen.params["motif"] or "strings"))
        return super().parse_args(ctx, args)


def _layout(cluster: str, motif: str) -> Layout:
    steps: dict[str, list[click.Parameter]] = {"prepare": [], "cluster": [], "motif": []}
    for name, route in _routes(cluster, motif).items():
        steps[route.step].append(option_for(route.setting._replace(name=name)))
    return [
        input_file("table"),
        click.Option(["--promoters"], type=INPUT_FILE, metavar="FASTA", help="The genes' upstream sequences."),
        click.Option(["--genome"], type=INPUT_FILE, metavar="FASTA", help="Instead, cut promoters out of this genome."),
        click.Option(["--annotation"], type=INPUT_FILE, metavar="GFF", help="The genome's genes, as GFF3 or GTF."),
        *options_for(analyse),
        *output_options(report=True),
        *table_options(options_for(read_table), steps["prepare"]),
        "Cutting promoters out of --genome",
        *options_for(promoters),
        f"Clustering by {cluster}",
        *steps["cluster"],
        f"Searching each cluster by {motif}",
        *steps["motif"],
        "Other",
        *options_for(read_fasta),
        click.Option(["--axis"], type=click.Choice(["genes"]), help="Only genes have promoters."),
        scheduler_option(),
    ]


def run_analysis(**options: Any) -> None:
    given = [name for name in ("promoters", "genome", "annotation") if options[name]]
    if given not in ([], ["promoters"], ["genome", "annotation"]):
        raise click.UsageError("give --promoters, or else --genome and --annotation")
    job = Job(options)
    table, sequences = job.read_table(), None
    if options["promoters"]:
        sequences = job.call(read_fasta, job.source(options["promoters"]))
    elif given:
        sequences = job.call(promoters, job.source(options["genome"]), job.source(options["annotation"]))
        if not options["gene_annotation"] and table.symbols is table.row_names:
            table = _with_symbols(table, sequences)
    further = {
        name: job.value_of(name, route.setting) for name, route in _routes(options["cluster"], options["motif"]).items()
    }
    typed = {name: further[name] for name in given_options(further)}
    cut = given_options(options)
    if "operon_length" not in cut and ("length" in cut or "downstream" in cut):
        upstream = options["length"] if "length" in cut else options["operon_length"]
        typed["operon_length"] = job.parameters["operon_length"] = upstream + options["downstream"]
    analysis = job.call(analyse, table, sequences, progress=job.progress, **typed)
    job.save(analysis, describe_analysis(analysis))


def _with_symbols(table: Table, cut: Sequences) -> Table:
    """The table with the symbols that the genome's annotation gave the promoters, if its ids are not those already."""
    named = [match[1] if (match := re.match(r"gene=(.+?) locus=", text)) else "" for text in (*cut.descriptions, "")]
    symbols = [named[place] for place in match_promoters(table, cut).indices.tolist()]  # unmatched genes take the last
    if not (count := sum(symbol not in ("", name) for symbol, name in zip(symbols, table.row_names, strict=True))):
        return table
    table = replace(table, row_annotations={"symbol": symbols, **table.row_annotations})
    return table.noting(f"{count:,} of {counted(len(symbols), 'gene')} got a symbol from the genome's annotation")


def _routes(cluster: str, motif: str) -> dict[str, Route]:
    """Without what the reader has already done."""
    return {name: route for name, route in routes(cluster, motif).items() if name not in settings_of(read_table)}


def describe_analysis(analysis: Analysis) -> list[str]:
    lines = describe_clustering(analysis.clustering, analysis.enrichment)
    if analysis.ica is not None and analysis.ica.k and analysis.ica is not analysis.clustering:
        lines.append(f"{counted(analysis.ica.k, 'module')} of genes that respond together; a gene may be in several")
    if not len(analysis.promoters):
        return [*lines, "No motif was sought; that needs --promoters, or --genome and --annotation"]
    if not analysis.motifs:
        return [*lines, "No motif is significant"]
    lines.append(f"{counted(len(analysis.motifs), 'significant motif')}, each named after a cluster that has it:")
    functions = analysis.own_sheets.get("target_enrichment.tsv")
    for motif, targets in list(zip(analysis.motifs, analysis.motif_details["targets"], strict=True))[:MOTIFS_SHOWN]:
        line = f"  {describe_motif(motif)}"
        if name := analysis.known_name(motif):
            line += f"; resembles {name}"
        line += f"; {targets:,} likely targets"
        if isinstance(functions, Enrichment) and (rows := functions.leading(motif.name)):
            line += f", enriched in {functions.label(rows[0])}"
        lines.append(line)
    if len(analysis.motifs) > MOTIFS_SHOWN:
        lines.append(f"  and {len(analysis.motifs) - MOTIFS_SHOWN} more in motifs.tsv")
    return lines


run = method_command(
    analyse,
    run_analysis,
    _layout("kmeans", "strings"),
    "microarray run data/spellman800.tsv --promoters data/spellman800_promoters.fa.gz -k 5 -o results",
    "microarray run data/spellman800.tsv --promoters data/spellman800_promoters.fa.gz --cluster som --grid 2x3 -o map",
    command_class=RunCommand,
)
