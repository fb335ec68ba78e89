"""The few lines that tell a user what was found."""

from collections.abc import Mapping

from microarray.core.clustering import Clustering
from microarray.core.motif import SIGNIFICANT, Motif
from microarray.core.phrases import counted, listed
from microarray.core.sample_clusters import describe_sample_clusters


def describe_clustering(clustering: Clustering) -> list[str]:
    """The clusters' sizes, and the scores."""
    sizes = clustering.sizes
    rows = len(clustering.labels) + len(clustering.table.dropped)
    line = f"{counted(clustering.k, 'cluster')} with {sizes.sum():,} of {counted(rows, 'row')}"
    line += f"; sizes {listed(sizes, 12)}" if clustering.k else ""
    return [line, *describe_scores(clustering.scores), *describe_sample_clusters(clustering.sheets)]


def describe_scores(scores: Mapping[str, float | int | str]) -> list[str]:
    """A line with the scores, if there are any."""
    parts = (
        f"{name.replace('_', ' ')} {value:.7g}" if isinstance(value, float) else f"{name.replace('_', ' ')} {value}"
        for name, value in scores.items()
    )
    return [f"Scores: {', '.join(parts)}"] if scores else []


def describe_motif(motif: Motif) -> str:
    """A line with a motif's name, consensus and significance."""
    verdict = "" if motif.p_value < SIGNIFICANT else " (not significant)"
    return f"{motif.name}: {motif.consensus}, {counted(motif.site_count, 'site')}, p = {motif.p_value:.2g}{verdict}"
