"""The few lines that tell a user what was found."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from microarray.core.clustering import Clustering
from microarray.core.motif import SIGNIFICANT, Motif
from microarray.core.phrases import counted, listed
from microarray.core.sample_clusters import clusters_samples, describe_sample_clusters

if TYPE_CHECKING:
    from microarray.analysis.enrichment import Enrichment


def describe_clustering(clustering: Clustering, tests: "Enrichment | None" = None) -> list[str]:
    """The clusters' sizes, the scores and, if gene sets were tested, each cluster's best."""
    sizes = clustering.sizes
    rows = len(clustering.labels) + len(clustering.table.dropped)
    noun = "sample" if clusters_samples(clustering) else "gene"
    line = f"{counted(clustering.k, 'cluster')} with {sizes.sum():,} of {counted(rows, noun)}"
    line += f"; sizes {listed(sizes, 12)}" if clustering.k else ""
    lines = [line, *describe_scores(clustering.scores), *describe_sample_clusters(clustering.sheets)]
    if tests is not None:
        numbers = range(1, clustering.k + 1)
        best = [f"{tests.label(sets[0])} (cluster {each})" for each in numbers if (sets := tests.leading(each))]
        lines.append(f"Most enriched gene sets: {listed(best)}" if best else "No cluster is enriched in a gene set")
    return lines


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
