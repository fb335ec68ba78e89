"""The paragraph that a paper's methods section needs."""

from typing import Any

from microarray import __version__
from microarray.core.clustering import Clustering
from microarray.core.method import Provenance
from microarray.core.phrases import counted
from microarray.report.contents import Contents

_TITLES = {
    "kmeans": "k-means",
    "som": "a self-organising map",
    "model_based": "Gaussian mixtures",
    "hierarchical": "hierarchical clustering",
    "hierarchical_clusters": "hierarchical clustering",
    "quality": "quality-threshold clustering",
    "sota": "a self-organising tree",
    "adaptive": "adaptive quality-based clustering",
    "flexico": "FlexiCo",
    "strings": "exhaustive word search",
    "greedy": "greedy alignment",
    "em_motif": "expectation maximisation",
    "gibbs": "the Gibbs site sampler",
    "gibbs_motif": "the Gibbs motif sampler",
}


def method_title(provenance: Provenance) -> str:
    """As it reads after "by"."""
    return _TITLES.get(provenance.method, provenance.method or "a method of the user's own")


def setting_text(value: Any) -> str:
    """A setting for a reader.

    >>> [setting_text(value) for value in (None, True, (5,), (6, 7, 8, 9), (2, 3))]
    ['not set', 'yes', '5', '6 to 9', '2, 3']
    """
    if isinstance(value, tuple | list | range):
        is_run = (
            len(value) > 2 and isinstance(value[0], int) and list(value) == [value[0] + n for n in range(len(value))]
        )
        return f"{value[0]} to {value[-1]}" if is_run else ", ".join(map(str, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "not set" if value is None else str(value)


def methods_paragraph(contents: Contents) -> str:
    """Every step, with its settings and its citation."""
    sentences = [f"The analysis used microarray {__version__}."]
    if contents.clustering is not None:
        sentences += _clustering_sentences(contents.clustering)
    if contents.enrichment is not None:
        sentences.append(
            f"Each cluster was tested for {counted(len(set(contents.enrichment['gene_set'])), 'gene set')} by the "
            "hypergeometric test against the genes of the table, and the false discovery rate was controlled over "
            "all tests (Benjamini and Hochberg 1995)."
        )
    if contents.motifs is not None and contents.clustering is not None:
        sentences.append(
            f"The promoters of each cluster were searched against those of the other clusters by "
            f"{_described(contents.motifs.provenance)}. P-values are corrected for the whole search and for the number "
            "of clusters, and only motifs below 0.05 are listed."
        )
    elif contents.motifs is not None:
        sentences.append(
            f"Motifs were sought by {_described(contents.motifs.provenance)}. "
            "P-values are corrected for the whole search."
        )
    if contents.motifs is not None:
        sentences += contents.motifs.procedure
    if contents.matches is not None:
        sentences.append(
            "Motifs were compared with a library over all offsets, by the Euclidean distance between columns "
            "(Gupta et al. 2007), and named after the best match and its near ties, among E-values below 0.5. "
            "A question mark follows a name whose E-value is not below 0.05, or whose correlation is below 0.8."
        )
    return " ".join(sentences)


def _clustering_sentences(clustering: Clustering) -> list[str]:
    table = clustering.table
    sentences = [f"Preparation: {'; '.join(table.steps)}."] if table.steps else []
    sentences.append(
        f"{counted(table.shape[0], 'profile')} of {counted(table.shape[1], 'value')} gave "
        f"{counted(clustering.k, 'cluster')} by {_described(clustering.provenance)}."
    )
    sentences += clustering.procedure
    if "stability.tsv" in clustering.sheets:
        sentences.append("A cluster's stability is its mean Jaccard index under resampling (Hennig 2007).")
    return sentences


def _described(provenance: Provenance) -> str:
    settings = "; ".join(
        f"{name.replace('_', ' ')} = {setting_text(value)}"
        for name, value in provenance.settings.items()
        if value is not None
    )
    citation = f" ({provenance.citation})" if provenance.citation else ""
    return method_title(provenance) + citation + (f", with {settings}" if settings else "")
