"""`microarray cluster hierarchical`."""

from typing import Any

from microarray.analysis.prepare import prepare
from microarray.cli.cluster_command import cluster_command, cluster_table
from microarray.cli.job import Job
from microarray.cluster import hierarchical as methods
from microarray.core.phrases import counted


def _cluster(**options: Any) -> None:
    """Unless an option needs clusters or a folder, the main result is the tree itself."""
    wants_clusters = any(options[name] is not None for name in ("k", "height", "gene_sets", "figures"))
    if wants_clusters or options["stability"] or options["output"] not in (None, "-"):
        cluster_table(methods.hierarchical_clusters, **options)
        return
    job = Job(options)
    table = job.call(prepare, job.read_table(), progress=job.progress)
    tree = job.call(methods.hierarchical, table, progress=job.progress)
    advice = "-k or --height gives clusters, and -o gives TreeView's files"
    job.save(tree, [f"A tree of {counted(len(tree.rows), 'row')}; {advice}"])


hierarchical = cluster_command(methods.hierarchical_clusters)
hierarchical.callback = _cluster
