"""The whole analysis: which genes move together, what they do, and what may regulate them."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Annotated, Any, NamedTuple

from microarray.analysis.enrichment import (
    MAX_SET_SIZE,
    MIN_SET_SIZE,
    BackgroundGenes,
    Enrichment,
    GeneSetsLike,
    MaxSetSize,
    MinSetSize,
    enrichment_in,
    measured_sets,
)
from microarray.analysis.gene_groups import Groups, groups_of
from microarray.analysis.operons import PROMOTER_LENGTH
from microarray.analysis.prepare import prepare
from microarray.analysis.regulators.search import NO_REGULATORS, Subject, find_regulators, jobs_at_once
from microarray.analysis.result import Analysis as Analysis
from microarray.analysis.run_clusters import LabelsLike, cluster_genes, given_clusters, labels_by_name
from microarray.analysis.run_promoters import gene_promoters, no_promoters
from microarray.cluster.common.stability import Resamples
from microarray.cluster.ica import Modules, ica
from microarray.core.clustering import Clustering
from microarray.core.errors import ParameterError
from microarray.core.method import Setting, method, settings_of
from microarray.core.motif import Motif
from microarray.core.parameters import Choice, Data, Flag, Integer, Seed, Span, SpanLike, Threads
from microarray.core.progress import Progress, silent
from microarray.core.sequences import SequencesLike, as_sequences
from microarray.core.table import Table, TableLike, as_table
from microarray.methods import CLUSTER_METHODS, MOTIF_METHODS, method_named
from microarray.motif.comparison import compare
from microarray.motif.in_clusters import checked_settings
from microarray.native.threads import side_by_side, thread_count


class Route(NamedTuple):
    """Where a further setting of `run` goes."""

    step: str  # prepare, cluster or motif
    setting: Setting


@method()
def run(
    table: TableLike,
    sequences: SequencesLike | None = None,
    k: Annotated[
        SpanLike | None, Span("Number of clusters, or a range; by default, chosen from the data.", auto=True)
    ] = None,
    *,
    cluster: Annotated[str, Choice("The clustering method.", tuple(CLUSTER_METHODS))] = "kmeans",
    labels: Annotated[
        LabelsLike | None, Data("Your own clusters, in place of a method's: two columns, gene and label.", "groups")
    ] = None,
    motif: Annotated[str, Choice("The motif finder that searches each cluster.", tuple(MOTIF_METHODS))] = "strings",
    search: Annotated[
        str, Choice("Look for motifs in the whole table, or only cluster by cluster.", ("all", "clusters"))
    ] = "all",
    known: Annotated[
        Sequence[Motif] | None,
        Data("Known motifs, such as JASPAR's, to test and to name those found.", "motifs"),
    ] = None,
    gene_sets: Annotated[
        Mapping[str, Sequence[str]] | None,
        Data("Gene sets, such as GO terms, to find the genes' functions.", "gene sets"),
    ] = None,
    background: BackgroundGenes = None,
    min_set_size: MinSetSize = MIN_SET_SIZE,
    max_set_size: MaxSetSize = MAX_SET_SIZE,
    operons: Annotated[bool, Flag("In a bacterial genome, give the genes of an operon one promoter.")] = True,
    operon_length: Annotated[int, Integer("Bases to search before each operon.")] = PROMOTER_LENGTH,
    stability: Resamples = 0,
    seed: Seed = 0,
    threads: Threads = None,
    progress: Progress = silent,
    executor: Executor | None = None,
    **settings: Any,
) -> Analysis:
    """Find clusters and overlapping modules of genes, their functions, and the motifs that may regulate them.

    Motifs are tested against the whole table and against each cluster. Each distinct motif that is significant is
    listed once, with its activity in each sample and its likely targets. Without promoters, no motif is sought.
    The settings of the chosen methods are options too: `--cluster som --help` lists those of `som`.

    In Python, `settings` takes the keywords of `prepare`, of the clustering method and of the finder.
    Where the two methods share a name, the finder's begins with `motif_`. `labels` may be a list with a label for
    each row, in which -1 is none.

    >>> import microarray as ma
    >>> table, promoters = ma.read_table("data/spellman800.tsv"), ma.read_fasta("data/spellman800_promoters.fa.gz")
    >>> "ACGCG" in run(table, promoters, k=5).motifs[0].consensus
    True
    """
    threads, table, for_step = thread_count(threads), as_table(table), _routed(settings, cluster, motif)
    if labels is not None and (k is not None or cluster != "kmeans" or stability):
        raise ParameterError("labels", "gives the clusters, so it cannot go with a number of clusters or a method")
    if known is not None and sequences is None:
        raise ParameterError("known", "needs promoters to look for the motifs in")
    work: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress, "executor": executor}
    prepared = prepare(table, **for_step["prepare"], threads=threads, progress=progress)
    # Once replicates are averaged only the changing genes are left, but modules and motifs need all genes and samples.
    tested = prepared if prepared.shape[1] == prepared.expressed.shape[1] else prepared.expressed
    clustered = tested if cluster == "ica" else prepared

    # Whatever may fail does so before the long work.
    promoters = no_promoters(tested, clustered)
    if sequences is not None:
        promoters = gene_promoters(tested, clustered, as_sequences(sequences), operons, operon_length)
    functions = None
    if gene_sets is not None:
        functions = _FunctionTests(prepared, gene_sets, background, min_set_size, max_set_size, promoters.operons)

    def clusters() -> Clustering:
        if labels is None:
            return cluster_genes(clustered, cluster, k, for_step["cluster"], stability, work)
        standardize = for_step["cluster"].get("standardize", True)
        return given_clusters(clustered, labels_by_name(labels, table), standardize, threads)

    def own_modules(shown: Progress) -> Modules | None:
        if search == "clusters" or cluster == "ica":
            return None
        return ica(tested, seed=seed, threads=threads, progress=shown, executor=executor)

    at_once = jobs_at_once(tested, promoters.sequences, threads)
    clustering, modules = side_by_side(clusters, own_modules, at_once, progress)
    modules = clustering if isinstance(clustering, Modules) else modules

    promoter_labels = promoters.labels(clustering)
    found = NO_REGULATORS
    if sequences is not None:
        subject = Subject(tested, promoters.sequences, promoters.of_tested, promoter_labels, clustering.k, modules)
        found = find_regulators(subject, method_named(motif), for_step["motif"], search == "all", known, **work)

    sheets = dict(found.sheets)
    if modules is not None:
        sheets["module_activity.tsv"] = modules.sheets["activities.tsv"]
    enrichment = None
    if functions is not None:
        enrichment = functions.of(clustering, every_test=clustering is not modules)
        if modules is not None:
            sheets["module_enrichment.tsv"] = functions.of(modules)
        if sequences is not None:
            sheets["target_enrichment.tsv"] = functions.of(found.targets(tested))
    parts = (prepared, clustering, promoters, found.motifs, enrichment)
    return Analysis(
        clustering,
        found.motifs,
        found.clusters,
        promoters.sequences,
        promoter_labels,
        promoters.of_clustered,
        enrichment,
        None if known is None else compare(found.motifs, known, threads=threads),
        tuple(note for part in parts if part is not None for note in part.notes),
        ica=modules,
        motif_details=found.details,
        own_sheets=sheets,
        procedure=promoters.procedure,
    )


class _FunctionTests:
    """Gene sets, matched once to a table's expressed genes, or to the user's background."""

    def __init__(
        self,
        table: Table,
        gene_sets: GeneSetsLike,
        background: BackgroundGenes,
        min_size: int,
        max_size: int,
        operons: Mapping[str, int] | None,
    ) -> None:
        self._table, self._operons = table.expressed, operons
        self._background = None if background is None else list(background)
        self._given = gene_sets, min_size, max_size
        self._sets = measured_sets(groups_of(table, self._background), *self._given, is_given=background is not None)

    def of(self, subject: Clustering | Groups, every_test: bool = False) -> Enrichment:
        """The tests of some clusters or other groups."""
        groups, sets = groups_of(subject, self._background), self._sets
        if groups.genes is not self._table:
            sets = measured_sets(groups, *self._given, is_given=self._background is not None)
        return enrichment_in(groups, sets, self._operons, every_test=every_test)


def routes(cluster: str, motif: str) -> dict[str, Route]:
    """The further settings that `run` takes with these methods."""
    own = {*settings_of(run), "axis", "control"}  # genes are clustered, and the other genes are the control
    found: dict[str, Route] = {}
    for step, function in (("prepare", prepare), ("cluster", method_named(cluster)), ("motif", method_named(motif))):
        for name, setting in settings_of(function).items():
            if name not in own and (step, name) != ("motif", "genes"):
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
