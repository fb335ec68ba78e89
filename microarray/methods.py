"""The methods by name, imported when they are asked for."""

import importlib
from collections.abc import Callable
from typing import Any

CLUSTER_METHODS = {
    "kmeans": "cluster.kmeans:kmeans",
    "som": "cluster.som:som",
    "model-based": "cluster.model_based:model_based",
    "hierarchical": "cluster.hierarchical:hierarchical_clusters",
    "quality": "cluster.quality:quality",
    "sota": "cluster.sota:sota",
    "adaptive": "cluster.adaptive:adaptive",
}
"""Those that go from one table to a `Clustering`. FlexiCo takes two."""

MOTIF_METHODS = {
    "strings": "motif.strings:strings",
    "greedy": "motif.greedy:greedy",
    "em": "motif.em_motif:em_motif",
    "em-motif": "motif.em_motif:em_motif",
    "gibbs": "motif.gibbs:gibbs",
    "gibbs-motif": "motif.gibbs_motif:gibbs_motif",
}


def method_named(name: str) -> Callable[..., Any]:
    """The function of one of the methods above."""
    module, function = (CLUSTER_METHODS | MOTIF_METHODS)[name].split(":")
    found: Callable[..., Any] = getattr(importlib.import_module(f"microarray.{module}"), function)
    return found
