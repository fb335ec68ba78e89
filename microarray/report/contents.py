"""The parts of any result that has a report, in one form."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from microarray.analysis.enrichment import Enrichment
from microarray.core.arrays import Indices, Sheet
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError
from microarray.core.motif import SIGNIFICANT, Motifs
from microarray.core.sample_clusters import clusters_samples
from microarray.core.sequences import Sequences, SequencesLike, as_sequences
from microarray.core.sheets import Columns
from microarray.core.tree import Tree

if TYPE_CHECKING:  # a single method's command should not wait for these
    from microarray.analysis.enrich import Enriched
    from microarray.analysis.result import Analysis
    from microarray.cluster.ica import Modules

Subject: TypeAlias = "Analysis | Clustering | Tree | Motifs | Enriched | Enrichment"
Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Contents:
    """A report draws on the result's `sheets` where it can, so that it shows what the files say."""

    result: Any
    sheets: Mapping[str, Sheet] = field(default_factory=dict)
    clustering: Clustering | None = None
    modules: "Modules | None" = None
    motifs: Motifs | None = None  # None if none were sought
    sequences: Sequences | None = None

    @property
    def is_of_samples(self) -> bool:
        """Whether it is samples that were clustered."""
        return self.clustering is not None and clusters_samples(self.clustering)

    @cached_property
    def lengths(self) -> dict[str, int]:
        """Of the sequences. Sites know their sequence by name, so a repeated name stands for its longest."""
        pairs = zip(self.sequences.names, map(len, self.sequences.texts), strict=True) if self.sequences else ()
        lengths = dict(sorted(pairs, key=lambda pair: pair[1]))
        if lengths and (strays := {site.sequence for each in self.motifs or () for site in each.sites} - set(lengths)):
            raise InputError(f"a site lies in {min(strays)}, which is not among these sequences")
        return {name: lengths[name] for name in self.sequences.names} if self.sequences else {}

    @cached_property
    def ranked_rows(self) -> list[Indices]:
        """The rows of each cluster, and last those of none: by their rank if they have one, or else best fit first."""
        assert self.clustering is not None
        labels, ranks = self.clustering.labels, self.clustering.row_details.get("rank", -self.clustering.fit)
        order, k = np.argsort(ranks), self.clustering.k
        order = order[(labels[order] % (k + 1)).astype(np.min_scalar_type(k)).argsort(kind="stable")]  # a radix sort
        return np.split(order, self.clustering.sizes.cumsum())

    def cluster_name(self, label: int) -> str:
        """Such as "Cluster 3", or "Cluster 1, up" in a study of two conditions."""
        assert self.clustering is not None
        if self.clustering.provenance.method == "up_and_down":
            return f"Cluster {label + 1}, {self.clustering.row_notes[int(self.ranked_rows[label][0])]}"
        return f"{'Module' if self.clustering is self.modules else 'Cluster'} {label + 1}"

    def rows(self, name: str, *, significant: bool = False) -> list[Row]:
        """The rows of a sheet, or those whose q-value is below 0.05. A sheet that the result lacks has none."""
        sheet = self.sheets.get(name, {})
        columns: Sequence[Any] = list(sheet.values())
        if significant and sheet:
            places = np.flatnonzero(np.asarray(sheet["q_value"]) < SIGNIFICANT).tolist()
            columns = [[column[place] for place in places] for column in columns]
        return [dict(zip(sheet, cells, strict=True)) for cells in zip(*columns, strict=True)]

    @cached_property
    def functions(self) -> Mapping[Any, list[Row]]:
        """The leading gene sets of each cluster, or of each list of genes."""
        return self.functions_in("enrichment.tsv")

    @property
    def module_functions(self) -> Mapping[Any, list[Row]]:
        """The leading gene sets of each module."""
        return self.functions if self.modules is self.result else self.functions_in("module_enrichment.tsv")

    def functions_in(self, name: str) -> Mapping[Any, list[Row]]:
        """Each group's leading gene sets, best first, as rows of this sheet with their `label`."""
        tests, found = Enrichment(self.sheets.get(name, {})), defaultdict(list)
        for group in grouped(self.rows(name, significant=True), "cluster"):
            for row in tests.leading(group):
                found[group].append({"label": tests.label(row)} | {key: cells[row] for key, cells in tests.items()})
        return dict(found)


def grouped(rows: Sequence[Row], *headings: str) -> Mapping[Any, list[Row]]:
    """Rows by what they have under one heading, or under several. Any other key has no rows."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(map(row.get, headings)) if headings[1:] else row.get(headings[0])].append(row)
    return groups


def contents_of(result: Any, sequences: SequencesLike | None = None, enrichment: Sheet | None = None) -> Contents:
    """`sequences` go with motifs, and `enrichment` with a clustering; an analysis has its own."""
    if isinstance(result, Tree):
        result = result.cut(k=1)
    if isinstance(result, Motifs):
        searched = result.sequences if sequences is None else as_sequences(sequences)
        return Contents(result, motifs=result, sequences=searched)
    if isinstance(result, Clustering):
        sheets = {**result.sheets, **({} if enrichment is None else {"enrichment.tsv": enrichment})}
        modules: Any = result if hasattr(result, "module_rows") else None
        return Contents(result, sheets, result, modules)
    if hasattr(result, "motif_clusters"):
        motifs = result.motifs if "motifs.tsv" in result.sheets else None
        return Contents(result, result.sheets, result.clustering, result.ica, motifs, result.promoters)
    sheets = {"enrichment.tsv": result} if isinstance(result, Columns) else getattr(result, "sheets", {})
    if "gene_set" in sheets.get("enrichment.tsv", ()) or "known_motifs.tsv" in sheets:
        return Contents(result, sheets)
    raise InputError(
        f"expected the result of run, enrich, a clustering method or a finder, not a {type(result).__name__}"
    )
