"""The files that only one clustering method writes, from its own command and from `run`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from microarray.core.arrays import Column
from microarray.core.clustering import Clustering
from microarray.io.output.results import Files, write_centers
from microarray.io.output.tsv import write_columns
from microarray.io.tree.files import tree_files
from microarray.io.tree.newick import write_newick

if TYPE_CHECKING:
    from microarray.cluster.quality import QualityClustering
    from microarray.cluster.sota import SotaClustering


def method_files(clustering: Clustering) -> Files:
    """Those beyond the clustering's `sheets`."""
    files_of: dict[str, Callable[[Any], Files]] = {
        "hierarchical_clusters": tree_files,
        "quality": _medians_file,
        "sota": _node_files,
    }
    method = clustering.provenance.method
    return files_of[method](clustering) if method in files_of else {}


def _medians_file(found: "QualityClustering") -> Files:
    """`medians.tsv`, laid out like `centers.tsv`."""
    return {"medians.tsv": partial(write_centers, replace(found, centers=found.medians))}


def _node_files(found: "SotaClustering") -> Files:
    """`tree.nwk`, and `nodes.tsv` with the profile of every node."""
    inner_names = found.node_names[found.k :]
    parents = {child: name for name, pair in zip(inner_names, found.tree.children, strict=True) for child in pair}
    headings = ["node", "parent", "size", "resource", *found.table.column_names]
    columns: list[Column] = [
        found.node_names,
        [parents.get(node) for node in range(len(found.node_names))],
        found.node_sizes,
        found.node_resources,
        found.node_profiles,
    ]
    return {
        "tree.nwk": partial(write_newick, found.tree, inner_names=inner_names),
        "nodes.tsv": partial(write_columns, headings, columns),
    }
