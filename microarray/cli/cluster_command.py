"""What the `cluster` commands share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from microarray.analysis.enrichment import Enrichment, enrichment
from microarray.analysis.prepare import prepare
from microarray.cli.job import Job
from microarray.cli.method_files import method_files
from microarray.cli.options import input_file, method_command, option_for, options_for, output_options
from microarray.cli.report_options import report_options
from microarray.cli.scheduler import scheduler_option
from microarray.cli.summaries import describe_clustering
from microarray.cluster.common.stability import STABILITY, with_stability
from microarray.core.clustering import Clustering
from microarray.core.method import Setting, settings_of
from microarray.core.parameters import Data, Integer
from microarray.core.phrases import listed
from microarray.core.table import Table
from microarray.io.output.results import Files
from microarray.io.table.reader import read_table
from microarray.native.threads import thread_count

_GENE_SETS = Setting("gene_sets", Data("Gene sets (GMT) to test each cluster for.", "gene sets"), None)
_SEED = Setting("seed", Integer("Seed of the samples of --stability.", 0, 2**63 - 1), 0)


def prepared_table(job: Job) -> Table:
    """Read and prepare the TABLE argument."""
    return job.call(prepare, job.read_table(), progress=job.progress)


def finish_clustering(job: Job, clustering: Clustering, more_files: Files | None = None) -> None:
    """Write a clustering, with any further files of the command's own, and summarise it."""
    tests = clustering.own_sheets.get("enrichment.tsv")
    functions = _describe_functions(tests, clustering.k) if isinstance(tests, Enrichment) else []
    job.save(clustering, describe_clustering(clustering) + functions, files=more_files)


def _describe_functions(enriched: Enrichment, k: int) -> list[str]:
    best = [f"{label + 1} in {enriched.label(rows[0])}" for label in range(k) if (rows := enriched.significant(label))]
    return [f"Enriched clusters: {listed(best)}" if best else "No cluster is enriched in a gene set"]


def cluster_command(function: Callable[..., Clustering], *examples: str) -> click.Command:
    """The command for a method: read, prepare, cluster and write."""

    def cluster(**options: Any) -> None:
        job = Job(options)
        table = job.read_table()
        gene_sets, seed = job.value_of("gene_sets", _GENE_SETS), job.value_of("seed", _SEED)
        clustering = job.call(function, job.call(prepare, table, progress=job.progress), progress=job.progress)
        if "stability" not in settings_of(function) and (resamples := job.value_of("stability", STABILITY)):
            threads = thread_count(options["threads"])
            clustering = with_stability(clustering, function, resamples, seed, threads, job.progress, job.executor)
        if gene_sets is not None:
            tests = {"enrichment.tsv": enrichment(clustering, gene_sets)}
            clustering = replace(clustering, own_sheets={**clustering.own_sheets, **tests})
        finish_clustering(job, clustering, method_files(clustering))

    stability = [option_for(setting) for setting in (STABILITY, _SEED) if setting.name not in settings_of(function)]
    further = [*report_options(), option_for(_GENE_SETS), *stability, scheduler_option()]
    parameters = [input_file("table"), *options_for(function, read_table, prepare), *output_options(), *further]
    return method_command(function, cluster, parameters, *examples)
