"""`microarray run`."""

from functools import cache
from typing import Any

import click

import microarray.analysis.run
from microarray.analysis.enrichment import Enrichment
from microarray.analysis.promoters import promoters
from microarray.analysis.run import Analysis, Route, routes
from microarray.cli.job import Job
from microarray.cli.options import (
    INPUT_FILE,
    given_options,
    input_file,
    method_command,
    option_for,
    options_for,
    output_options,
)
from microarray.cli.report_options import report_options
from microarray.cli.scheduler import scheduler_option
from microarray.cli.summaries import describe_clustering, describe_motif
from microarray.core.method import settings_of
from microarray.core.phrases import counted
from microarray.io.sequence.fasta import read_fasta
from microarray.io.table.reader import read_table

MOTIFS_SHOWN = 10

analyse = microarray.analysis.run.run


class RunCommand(click.Command):
    """Its options include those of the two methods that `--cluster` and `--motif` name."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        choices = [option_for(settings_of(analyse)[name]) for name in ("cluster", "motif")]
        lenient = {"ignore_unknown_options": True, "allow_extra_args": True, "resilient_parsing": ctx.resilient_parsing}
        chosen = click.Command("run", lenient, params=list(choices), add_help_option=False).make_context(
            ctx.command_path, list(args)
        )
        self.params = parameters(chosen.params["cluster"] or "kmeans", chosen.params["motif"] or "strings")
        return super().parse_args(ctx, args)


@cache
def parameters(cluster: str, motif: str) -> list[click.Parameter]:
    further = [option_for(route.setting._replace(name=name)) for name, route in _routes(cluster, motif).items()]
    return [
        input_file("table"),
        click.Option(["--promoters"], type=INPUT_FILE, metavar="FASTA", help="The genes' upstream sequences."),
        click.Option(["--genome"], type=INPUT_FILE, metavar="FASTA", help="Instead, cut promoters out of this genome."),
        click.Option(["--annotation"], type=INPUT_FILE, metavar="GFF", help="The genome's genes, as GFF3 or GTF."),
        *options_for(analyse),
        click.Option(["--axis"], type=click.Choice(["genes"]), help="Only genes have promoters."),
        *output_options(),
        *report_options(),
        scheduler_option(),
        *options_for(read_table, read_fasta, promoters, skip=["threads"]),
        *further,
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


def _routes(cluster: str, motif: str) -> dict[str, Route]:
    """Without what the reader has already done."""
    return {name: route for name, route in routes(cluster, motif).items() if name not in settings_of(read_table)}


def describe_analysis(analysis: Analysis) -> list[str]:
    lines = describe_clustering(analysis.clustering, analysis.enrichment)
    if analysis.ica is not None and analysis.ica.k and analysis.ica is not analysis.clustering:
        lines.append(f"{counted(analysis.ica.k, 'overlapping module')}")
    if not len(analysis.promoters):
        return [*lines, "No motif was sought; that needs --promoters, or --genome and --annotation"]
    functions = analysis.own_sheets.get("target_enrichment.tsv")
    for motif, targets in list(zip(analysis.motifs, analysis.motif_details["targets"], strict=True))[:MOTIFS_SHOWN]:
        line = describe_motif(motif)
        if name := analysis.known_name(motif):
            line += f"; like {name}"
        line += f"; {targets:,} likely targets"
        if isinstance(functions, Enrichment) and (rows := functions.leading(motif.name)):
            line += f", rich in {functions.label(rows[0])}"
        lines.append(line)
    if len(analysis.motifs) > MOTIFS_SHOWN:
        lines.append(f"... and {len(analysis.motifs) - MOTIFS_SHOWN} more in motifs.tsv")
    return lines if analysis.motifs else [*lines, "No motif is significant"]


run = method_command(
    analyse,
    run_analysis,
    parameters("kmeans", "strings"),
    "microarray run data/spellman800.tsv --promoters data/spellman800_promoters.fa.gz -k 5 -o results",
    "microarray run data/spellman800.tsv --promoters data/spellman800_promoters.fa.gz --cluster som --grid 2x3 -o map",
    command_class=RunCommand,
)
