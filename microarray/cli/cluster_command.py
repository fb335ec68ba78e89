"""What the `cluster` commands share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click

from microarray.analysis.enrichment import enrichment
from microarray.analysis.prepare import prepare
from microarray.analysis.two_groups import up_and_down
from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, option_for, options_for, output_options, table_options
from microarray.cli.scheduler import scheduler_option
from microarray.cli.summaries import describe_clustering
from microarray.cluster.common.stability import STABILITY, with_stability
from microarray.core.clustering import Clustering
from microarray.core.method import Setting, settings_of
from microarray.core.parameters import Data, RandomSeed
from microarray.core.table import Table
from microarray.io.table.reader import read_table
from microarray.methods import find_method
from microarray.native.threads import thread_count

_GENE_SETS = Setting("gene_sets", Data("Gene sets (GMT) to test each cluster for.", "gene sets"), None)
_SEED = Setting("seed", RandomSeed("Seed of the resampling that --stability does."), 0)


def cluster_command(function: Callable[..., Clustering]) -> click.Command:
    """The command for a method."""
    layout = [
        input_file("table"),
        *options_for(function),
        *map(option_for, (STABILITY, _SEED, _GENE_SETS)),
        *options_for(enrichment),
        *output_options(report=True),
        *table_options(options_for(read_table), options_for(prepare)),
        "Other",
        scheduler_option(),
    ]
    return method_command(function, partial(cluster_table, function), layout)


def cluster_table(function: Callable[..., Clustering], /, **options: Any) -> None:
    """Read, prepare, cluster and write."""
    job = Job(options)
    table = job.read_table()
    gene_sets = job.value_of("gene_sets", _GENE_SETS)  # a fault in this file should show before the long work
    clustering = _clustered(job, function, job.call(prepare, table, progress=job.progress))
    tests = None if gene_sets is None else job.call(enrichment, clustering, gene_sets)
    if tests is not None:
        clustering = clustering.with_sheet("enrichment.tsv", tests)
    job.save(clustering, describe_clustering(clustering, tests))


def _clustered(job: Job, function: Callable[..., Clustering], table: Table) -> Clustering:
    """The method's clusters, with their stability if that was asked for; but two conditions give up and down."""
    method, options = find_method(function.__name__), job.options
    if method and method.needs_replicates:
        table = table.expressed if table.expressed.shape[1] != table.shape[1] else table
    elif options.get("axis", "genes") == "genes" and options.get("standardize") and (sides := up_and_down(table)):
        return sides
    seed = job.value_of("seed", _SEED)
    clustering = job.call(function, table, progress=job.progress)
    if "stability" not in settings_of(function) and (resamples := job.value_of("stability", STABILITY)):
        threads = thread_count(options["threads"])
        return with_stability(clustering, function, resamples, seed, threads, job.progress, job.executor)
    return clustering
