"""The paragraphs that a paper's methods section needs. Each step of an analysis supplies its own sentences."""

import re
from typing import Any

from microarray import __version__
from microarray.core.clustering import Clustering
from microarray.core.method import Provenance
from microarray.core.phrases import counted
from microarray.methods import find_method
from microarray.report.contents import Contents

_NAMING = (
    "Motifs were compared with a library over all offsets, by the Euclidean distance between columns (Gupta et al. "
    "2007), and named after the best convincing match and its near ties. A match is convincing at an E-value below "
    "0.001 or, given a correlation of 0.7, below 0.05 (0.5 where the correlation reaches 0.9, or the known PWM "
    "scores the sites highly). A question mark follows a name that has only an E-value below 0.05."
)
_LIKEWISE = "were tested for the gene sets as the clusters were, with a false discovery rate of their own."
_ADVICE = re.compile(r"; --[^;)]*| \(--[^)]*\)")  # which a step gives its user, and a paper has no use for
_OF_SHEETS = {
    "stability.tsv": "A cluster's stability is its mean Jaccard index under resampling (Hennig 2007).",
    "markers.tsv": "A cluster's markers were ranked by the difference of means from the other samples, over the "
    "standard deviation plus a constant (Tusher et al. 2001).",
    "classes.tsv": "Clusters were compared with known classes by the adjusted Rand index (Hubert and Arabie 1985).",
}


def method_title(provenance: Provenance) -> str:
    """As it reads after "by"; nothing for clusters that no method made."""
    method = find_method(provenance.method)
    return method.title if method else ""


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


def methods_paragraphs(contents: Contents) -> list[str]:
    """Every step, with its settings and its citation."""
    result, clustering, modules, motifs = contents.result, contents.clustering, contents.modules, contents.motifs
    stored, sheets = getattr(result, "stored", None), contents.sheets
    data = [f"The analysis used microarray {stored.record['program_version'] if stored else __version__}."]
    if stored and "result.bin" not in stored.files:
        data.append("This account was rebuilt from the folder's tables, which do not record every step.")
    groups, functions, sites = list[str](), list(getattr(sheets.get("enrichment.tsv"), "procedure", ())), list[str]()
    if clustering is not None:
        steps = "; ".join(_ADVICE.sub("", step) for step in clustering.table.steps)
        data += [f"To prepare the table, it {steps}."] if steps else []
        groups += _clustering_sentences(clustering, contents.is_of_samples)
        groups += [sentence for name, sentence in _OF_SHEETS.items() if name in sheets]
    if modules is not None and modules is not clustering:
        groups += [f"Overlapping modules were sought{_by(modules.provenance)}.", *modules.procedure]
        functions += [f"The modules {_LIKEWISE}"] if modules.k and "module_enrichment.tsv" in sheets else []
    if motifs is not result:
        sites += getattr(result, "procedure", ())
    if motifs is not None:
        searched = "Motifs were sought" if clustering is None else "The promoters of each cluster were searched"
        sites += [f"{searched}{_by(motifs.provenance)}.", *motifs.procedure]
    if motifs and "target_enrichment.tsv" in sheets:
        sites.append(f"The motifs' likely targets {_LIKEWISE}")
    if motifs and "matches.tsv" in sheets and getattr(result.matches, "closest", None):  # not 0.1.0's names
        sites.append(_NAMING)
    sites = [sentence for sentence in sites if sentence not in groups + functions]
    return [" ".join(dict.fromkeys(part)) for part in (data, groups, functions, sites) if part]


def _clustering_sentences(clustering: Clustering, is_of_samples: bool) -> list[str]:
    rows, columns = clustering.table.shape
    profiles = f"The profiles of {counted(rows, 'sample' if is_of_samples else 'gene')} ({counted(columns, 'value')})"
    groups = counted(clustering.k, "overlapping module" if hasattr(clustering, "module_rows") else "cluster")
    if method_title(clustering.provenance):
        return [f"{profiles} gave {groups}{_by(clustering.provenance)}.", *clustering.procedure]
    return list(clustering.procedure) or [f"{profiles} were divided into {groups} by labels that were given."]


def _by(provenance: Provenance) -> str:
    if not (title := method_title(provenance)):
        return ""
    settings = "; ".join(
        f"{name.replace('_', ' ')} = {setting_text(value)}"
        for name, value in provenance.settings.items()
        if value is not None
    )
    citation = f" ({provenance.citation})" if provenance.citation else ""
    return f" by {title}{citation}" + (f", with {settings}" if settings else "")
