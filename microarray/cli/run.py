"""`microarray run`."""

from functools import cache
from typing import Any

import click

import microarray.analysis.run
from microarray.analysis.promoters import promoters
from microarray.analysis.run import Analysis, routes
from microarray.cli.method_files import method_files
from microarray.cli.options import (
    INPUT_FILE,
    given_options,
    input_file,
    method_command,
    option_for,
    options_for,
    output_options,
)
from microarray.cli.report_options import report_files, report_options, reporting_job
from microarray.cli.scheduler import scheduler_option
from microarray.cli.summaries import describe_clustering, describe_motif
from microarray.core.arrays import Column, Sheet
from microarray.core.method import settings_of
from microarray.io.output.results import Files, clustering_files, motif_files, sheet_files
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
    further = [option_for(route.setting._replace(name=name)) for name, route in routes(cluster, motif).items()]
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
    if [name for name in ("promoters", "genome", "annotation") if options[name]] not in (
        ["promoters"],
        ["genome", "annotation"],
    ):
        raise click.UsageError("give --promoters, or else --genome and --annotation")
    job = reporting_job(options)
    table = job.read_table()
    if options["promoters"]:
        sequences = job.call(read_fasta, job.source(options["promoters"]))
    else:
        sequences = job.call(promoters, job.source(options["genome"]), job.source(options["annotation"]))
    further = {
        name: job.value_of(name, route.setting) for name, route in routes(options["cluster"], options["motif"]).items()
    }
    typed = {name: further[name] for name in given_options(further)}
    analysis = job.call(analyse, table, sequences, progress=job.progress, **typed)
    job.finish(
        analysis_files(analysis) | report_files(job, analysis),
        "clusters.tsv",
        describe_analysis(analysis),
        notes=analysis.notes,
        steps=analysis.clustering.table.steps,
        scores=analysis.clustering.scores,
    )


def analysis_files(analysis: Analysis) -> Files:
    details: dict[str, Column] = {"cluster": analysis.motif_clusters + 1}
    sheets: dict[str, Sheet] = {}
    if analysis.matches is not None:
        details["resembles"] = [analysis.known_name(motif) for motif in analysis.motifs]
        sheets["matches.tsv"] = analysis.matches.sheet
    if analysis.enrichment is not None:
        sheets["enrichment.tsv"] = analysis.enrichment
    clustering = analysis.clustering
    files = clustering_files(clustering) | method_files(clustering)
    return files | motif_files(analysis.motifs, details) | sheet_files(sheets)


def describe_analysis(analysis: Analysis) -> list[str]:
    lines = describe_clustering(analysis.clustering)
    for motif, cluster in list(zip(analysis.motifs, analysis.motif_clusters, strict=True))[:MOTIFS_SHOWN]:
        line = describe_motif(motif)
        if name := analysis.known_name(motif):
            line += f"; like {name}"
        if analysis.enrichment is not None and (rows := analysis.enrichment.significant(cluster)):
            line += f"; cluster rich in {analysis.enrichment.label(rows[0])}"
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
