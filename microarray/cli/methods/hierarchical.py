"""`microarray cluster hierarchical`."""

from typing import Any

import click

from microarray.cli.cluster_command import cluster_command, prepared_table
from microarray.cli.job import Job
from microarray.cluster import hierarchical as methods
from microarray.core.phrases import counted

_clusters = cluster_command(methods.hierarchical_clusters)


@click.command(params=_clusters.params, help=_clusters.help)
def hierarchical(**options: Any) -> None:
    """Unless an option needs clusters or a folder, the main result is the tree itself."""
    wants_clusters = any(options[name] is not None for name in ("k", "height", "gene_sets", "figures"))
    if wants_clusters or options["stability"] or options["output"] not in (None, "-"):
        assert _clusters.callback
        _clusters.callback(**options)
        return
    job = Job(options)
    tree = job.call(methods.hierarchical, prepared_table(job), progress=job.progress)
    summary = (
        f"A tree of {counted(len(tree.rows), 'row')}; -k or --height gives clusters, and -o gives TreeView's files"
    )
    job.save(tree, [summary])
