"""The whole analysis: which genes move together, what they do, and what may regulate them."""

import dataclasses
import inspect
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Annotated, Any, NamedTuple

import numpy as np

from microarray.analysis.enrichment import Enrichment, enrichment_in, measured_sets
from microarray.analysis.prepare import prepare
from microarray.cluster.common.stability import Resamples, with_stability
from microarray.cluster.kmeans import kmeans
from microarray.core.arrays import Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import ParameterError
from microarray.core.matching import UNMATCHED, match_promoters
from microarray.core.method import Provenance, Setting, citation_of, method, settings_of
from microarray.core.motif import Motif, Motifs
from microarray.core.parameters import Choice, Data, Seed, Span, SpanLike, Threads
from microarray.core.progress import Progress, silent
from microarray.core.sequences import Sequences, SequencesLike, as_sequences
from microarray.core.table import TableLike
from microarray.methods import CLUSTER_METHODS, MOTIF_METHODS, method_named
from microarray.motif.comparison import Comparison, compare
from microarray.motif.in_clusters import checked_settings, motifs_in_clusters
from microarray.native.threads import thread_count


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `run` found. `motifs` are the significant ones, best first; `motif_clusters` has their labels, from 0."""

    clustering: Clustering
    motifs: Motifs  # its provenance is that of the finder
    motif_clusters: Indices
    promoters: Sequences  # those that matched a gene
    promoter_clusters: Indices
    gene_promoters: Indices  # for each row of the clustering, its place in `promoters`, or -1
    enrichment: Enrichment | None  # with gene sets
    matches: Comparison | None  # with known motifs
    notes: tuple[str, ...]  # from every step
    provenance: Provenance = dataclasses.field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<Analysis: {self.clustering.k} clusters, {len(self.motifs)} significant motifs>"

    def motifs_of(self, cluster: int) -> list[Motif]:
        """The motifs of one cluster (from 0)."""
        return [motif for motif, label in zip(self.motifs, self.motif_clusters, strict=True) if label == cluster]

    def known_name(self, motif: Motif) -> str:
        """The known motifs that it resembles, such as "RAP1" or, for doubtful near ties, "RPN4?/MET31?"."""
        return "" if self.matches is None else self.matches.name_of(motif)


class Route(NamedTuple):
    """Where a further setting of `run` goes."""

    step: str  # prepare, cluster or motif
    setting: Setting


@method()
def run(
    table: TableLike,
    sequences: SequencesLike,
    k: Annotated[
        SpanLike | None, Span("Number of clusters, or a range; by default, chosen from the data.", auto=True)
    ] = None,
    *,
    cluster: Annotated[str, Choice("The clustering method.", tuple(CLUSTER_METHODS))] = "kmeans",
    motif: Annotated[str, Choice("The motif finder.", tuple(MOTIF_METHODS))] = "strings",
    known: Annotated[
        Sequence[Motif] | None, Data("A library of motifs, such as JASPAR, to name those found.", "motifs")
    ] = None,
    gene_sets: Annotated[
        Mapping[str, Sequence[str]] | None, Data("Gene sets (GMT) to test each cluster for.", "gene sets")
    ] = None,
    stability: Resamples = 0,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
    executor: Executor | None = None,
    **settings: Any,
) -> Analysis:
    """Cluster the genes, then search the promoters of each cluster against those of the others.

    Only motifs that are significant, after correcting for the number of clusters, are listed.
    The settings of the chosen methods are options too: `--cluster som --help` lists the map's.

    In Python, `settings` takes the keywords of `prepare`, of the clustering method and of the finder.
    Where the two methods share a name, the finder's begins with `motif_`.
    """
    threads = thread_count(threads)
    for_step = _routed(settings, cluster, motif)
    prepared = prepare(table, **for_step["prepare"], threads=threads, progress=progress)
    sequences = as_sequences(sequences)
    # Whatever may fail does so before the long work.
    matches = match_promoters(prepared, sequences)
    sets = None if gene_sets is None else measured_sets(prepared, gene_sets)

    function, finder = method_named(cluster), method_named(motif)
    offered = {"seed": seed, "threads": threads, "progress": progress, "executor": executor}
    shared = {name: value for name, value in offered.items() if name in inspect.signature(function).parameters}
    wanted = k
    if cluster == "hierarchical" and k in (None, "auto") and for_step["cluster"].get("height") is None:
        wanted = (kmeans(prepared, restarts=1, seed=seed, threads=threads, progress=progress, executor=executor).k,)
    count, count_notes = _count_settings(cluster, wanted, for_step["cluster"])
    clustering: Clustering = function(prepared, **count, **for_step["cluster"], **shared)
    clustering = with_stability(clustering, function, stability, seed, threads, progress, executor)

    promoters, labels, places = _label_promoters(sequences, matches.indices, clustering)
    unstructured = k != (1,) and not clustering.labels.any()
    searched = np.full_like(labels, UNASSIGNED) if unstructured else labels
    found = motifs_in_clusters(
        promoters, searched, finder, for_step["motif"], seed=seed, threads=threads, progress=progress, executor=executor
    )
    used = checked_settings(finder, for_step["motif"]) | {"seed": seed}
    recorded = {name: used[name] for name, setting in settings_of(finder).items() if setting.is_recorded}
    provenance = Provenance(finder.__name__, citation_of(finder), recorded)
    motifs = Motifs(found.motifs, tuple(found.notes), provenance=provenance)

    notes = prepared.notes + count_notes + clustering.notes + sequences.notes + matches.notes + motifs.notes
    if unstructured:
        notes += ("every gene is in one cluster, so no motif was sought; -k 1 searches all the promoters together",)
    enriched = None if sets is None else enrichment_in(clustering, sets)
    named = None if known is None else compare(motifs, known, threads=threads)
    notes += () if enriched is None else enriched.notes
    return Analysis(clustering, motifs, found.clusters, promoters, labels, places, enriched, named, notes)


def routes(cluster: str, motif: str) -> dict[str, Route]:
    """The further settings that `run` takes with these methods."""
    own = {*settings_of(run), "axis", "control"}  # genes are clustered, and the other genes are the control
    found: dict[str, Route] = {}
    for step, function in (("prepare", prepare), ("cluster", method_named(cluster)), ("motif", method_named(motif))):
        for name, setting in settings_of(function).items():
            if name not in own:
                found[f"{step}_{name}" if name in found else name] = Route(step, setting)
    most = checked_settings(method_named(motif), {})["motifs"]  # more than the finder seeks on its own
    return found | {"motifs": Route("motif", found["motifs"].setting._replace(default=most))}


def _routed(settings: Mapping[str, Any], cluster: str, motif: str) -> dict[str, dict[str, Any]]:
    known = routes(cluster, motif)
    for_step: dict[str, dict[str, Any]] = {"prepare": {}, "cluster": {}, "motif": {}}
    for name, value in settings.items():
        if name not in known:
            raise ParameterError(name, f"not a setting of prepare, {cluster} or {motif}")
        step, setting = known[name]
        for_step[step][setting.name] = setting._replace(name=name).check(value)
    return for_step


def _count_settings(cluster: str, k: Any, given: Mapping[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    """`k` as the method takes it, and a note if it takes none."""
    setting = settings_of(method_named(cluster)).get("k")
    if k in (None, "auto"):
        return {}, ()
    if setting and isinstance(setting.kind, Span):
        return {"k": k}, ()
    if len(k) > 1:
        raise ParameterError("k", f"{cluster} cannot choose from a range; give one number")
    if setting:
        return {"k": k[0]}, ()
    if cluster == "som" and "grid" not in given:
        rows = max(rows for rows in range(1, math.isqrt(k[0]) + 1) if k[0] % rows == 0)
        return {"grid": (rows, k[0] // rows)}, ()
    return {}, (f"k was not used: the other settings of {cluster} decide the number of clusters",)


def _label_promoters(
    sequences: Sequences, matches: Indices, clustering: Clustering
) -> tuple[Sequences, Indices, Indices]:
    """Each matched promoter once, with the label of the probe that fits best; and each row's place among them."""
    best_first = np.argsort(-clustering.fit, kind="stable")  # NaN, for the unassigned, sorts last
    best_first = best_first[matches[best_first] != UNMATCHED]
    used, first = np.unique(matches[best_first], return_index=True)
    places = np.where(matches == UNMATCHED, UNMATCHED, used.searchsorted(matches))
    return sequences.take(used.tolist()), clustering.labels[best_first[first]], places
