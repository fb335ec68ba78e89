"""What a report is about, and the figures that it gets."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

from microarray.core.arrays import Indices
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError
from microarray.core.motif import Motif, Motifs
from microarray.core.sequences import Sequences, SequencesLike, as_sequences
from microarray.core.tree import Tree
from microarray.report import curves, logos, profiles
from microarray.report.heat_map import heat_map
from microarray.report.shapes import Drawing
from microarray.report.shown_values import ShownValues, shown_values

if TYPE_CHECKING:  # a single method's command should not wait for these
    from microarray.analysis.enrichment import Enrichment
    from microarray.analysis.run import Analysis
    from microarray.motif.comparison import Comparison

Subject: TypeAlias = "Analysis | Clustering | Tree | Motifs"


@dataclass(frozen=True, eq=False)
class Contents:
    """The parts of any result. `motif_clusters` has the label of each motif of a whole analysis."""

    clustering: Clustering | None = None
    motifs: Motifs | None = None
    sequences: Sequences | None = None
    enrichment: "Enrichment | None" = None
    matches: "Comparison | None" = None
    motif_clusters: dict[Motif, int] = field(default_factory=dict)
    gene_promoters: Indices | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def shown(self) -> ShownValues:
        if self.clustering is None:
            raise InputError("this figure shows a clustering, and these are motifs")
        return shown_values(self.clustering)

    @cached_property
    def lengths(self) -> dict[str, int]:
        """Of the sequences, by name."""
        lengths = {} if self.sequences is None else logos.lengths_by_name(self.sequences)
        for site in (site for motif in self.motifs or () for site in motif.sites) if lengths else ():
            if site.sequence not in lengths:
                raise InputError(f"a site lies in {site.sequence}, which is not among these sequences")
        return lengths

    @cached_property
    def drawings(self) -> dict[str, Drawing]:
        """Every figure, by the stem of its file name."""
        return self._of_clusters() | self._of_motifs()

    def _of_clusters(self) -> dict[str, Drawing]:
        if (clustering := self.clustering) is None:
            return {}
        drawings = {"heat_map": heat_map(self.shown)}
        if clustering.k:
            drawings["profiles"] = profiles.profiles(self.shown)
        if grid := getattr(clustering, "grid", None):
            drawings["grid"] = profiles.map_grid(self.shown, grid)
        if sheet := clustering.sheets.get("choose_k.tsv"):
            drawings["choose_k"] = curves.choose_k_curves(sheet, clustering.k)
        if sheet := clustering.sheets.get("bic.tsv"):
            drawings["bic"] = curves.bic_curves(sheet, str(clustering.scores["model"]), clustering.k)
        return drawings

    def _of_motifs(self) -> dict[str, Drawing]:
        drawings, motifs, is_upstream = {}, self.motifs or (), self.clustering is not None
        for motif in motifs:
            drawings[f"logo_{motif.name}"] = logos.logo(motif)
            if motif.sites and self.lengths:
                drawings[f"sites_{motif.name}"] = logos.site_positions(motif, self.lengths, upstream=is_upstream)
        if motifs and not is_upstream and 0 < len(self.lengths) <= logos.MOST_MAPPED:
            drawings["site_map"] = logos.site_map(motifs, self.lengths)
        return drawings


def contents_of(
    subject: Subject, sequences: SequencesLike | None = None, enrichment: "Enrichment | None" = None
) -> Contents:
    """`sequences` go with motifs, and `enrichment` with a clustering; an analysis has its own."""
    if isinstance(subject, Motifs):
        given = None if sequences is None else as_sequences(sequences)
        return Contents(motifs=subject, sequences=given, notes=(given.notes if given else ()) + subject.notes)
    if isinstance(subject, Tree):
        subject = subject.cut(k=1)
    if isinstance(subject, Clustering):
        notes = subject.table.notes + subject.notes + (enrichment.notes if enrichment else ())
        return Contents(subject, enrichment=enrichment, notes=notes)
    if not hasattr(subject, "motif_clusters"):
        raise InputError(f"expected the result of run, a clustering method or a finder, not a {type(subject).__name__}")
    clusters = dict(zip(subject.motifs, subject.motif_clusters.tolist(), strict=True))
    return Contents(
        subject.clustering,
        subject.motifs,
        subject.promoters,
        subject.enrichment,
        subject.matches,
        clusters,
        subject.gene_promoters,
        subject.notes,
    )
