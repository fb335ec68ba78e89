"""What `run` returns."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from microarray.analysis.enrichment import Enrichment
from microarray.cluster.ica import Modules
from microarray.core.arrays import Column, Indices, Sheet
from microarray.core.clustering import Cluster, Clustering
from microarray.core.method import Provenance
from microarray.core.motif import SIGNIFICANT, Motif, Motifs
from microarray.core.phrases import counted
from microarray.core.result import Result
from microarray.core.sequences import Sequences
from microarray.core.sheets import Columns, motif_sheets, rows_where
from microarray.motif.comparison import Comparison


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Result):
    """What `run` found. `motifs` are the significant ones, best first.

    `motif_clusters` has, for each, the label (from 0) of the cluster in which it is most enriched.
    """

    clustering: Clustering
    motifs: Motifs  # its provenance is that of the finder that searched the clusters
    motif_clusters: Indices
    promoters: Sequences  # those that matched a gene; none if there were none to search
    promoter_clusters: Indices
    gene_promoters: Indices  # for each row of the clustering, its place in `promoters`, or -1
    enrichment: Enrichment | None  # with gene sets
    matches: Comparison | None  # with known motifs
    notes: tuple[str, ...]  # from every step
    provenance: Provenance = field(default_factory=Provenance)
    ica: Modules | None = None  # the overlapping modules, with their weights and activities
    motif_details: Sheet = field(default_factory=dict)  # further columns of motifs.tsv
    own_sheets: Mapping[str, Sheet] = field(default_factory=dict)  # such as targets.tsv
    procedure: tuple[str, ...] = ()  # how the modules and the motifs were found, for a methods section

    def __repr__(self) -> str:
        modules = "" if self.ica is None else f"{counted(self.ica.k, 'module')}, "
        return f"<Analysis: {counted(self.clustering.k, 'cluster')}, {modules}{counted(len(self.motifs), 'motif')}>"

    @property
    def modules(self) -> Mapping[str, list[str]] | None:
        """The genes of each module, by its name; None with `search="clusters"`."""
        return None if self.ica is None else self.ica.modules

    def cluster(self, number: int) -> Cluster:
        """The genes, motifs and enrichment of the cluster that has this number in the files, which count from 1."""
        cluster = self.clustering.cluster(number)
        tests = None if self.enrichment is None else rows_where(self.enrichment, "cluster", cluster.number)
        return dataclasses.replace(cluster, motifs=self.motifs_of(cluster.number - 1), enrichment=tests)

    def motifs_of(self, cluster: int) -> list[Motif]:
        """The motifs that are listed under a cluster (from 0), and then the others that are enriched in it."""
        own = [motif for motif, label in zip(self.motifs, self.motif_clusters, strict=True) if label == cluster]
        enriched = set()
        if tests := self.own_sheets.get("motif_enrichment.tsv"):
            is_here = (np.asarray(tests["group"], object) == "cluster") & (np.asarray(tests["number"]) == cluster + 1)
            enriched = set(np.asarray(tests["motif"])[is_here & (np.asarray(tests["q_value"]) < SIGNIFICANT)])
        return own + [motif for motif in self.motifs if motif.name in enriched and motif not in own]

    def targets_of(self, motif: Motif | str) -> Columns:
        """The rows of `targets.tsv` for a motif or its name: its likely target genes, best first."""
        targets = self.own_sheets.get("targets.tsv", {"motif": [], "gene": []})
        return rows_where(targets, "motif", motif if isinstance(motif, str) else motif.name)

    def known_name(self, motif: Motif) -> str:
        """The known motifs that it resembles, such as "RAP1", or "MSN4/MSN2" for near ties."""
        return "" if self.matches is None else self.matches.name_of(motif)

    def _sheets(self) -> Mapping[str, Sheet]:
        sheets = dict(self.clustering.sheets)
        if len(self.promoters) or self.motifs:
            details: dict[str, Column] = {"cluster": self.motif_clusters + 1}
            if self.matches is not None:
                details["resembles"] = [self.known_name(motif) for motif in self.motifs]
                sheets["matches.tsv"] = self.matches.sheet
            sheets |= motif_sheets(self.motifs, {**details, **self.motif_details})
        if self.enrichment is not None:
            sheets["enrichment.tsv"] = self.enrichment
        return {**sheets, **self.own_sheets}
