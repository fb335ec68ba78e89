"""From clusters, modules and promoters to one list of regulators, and what each of them does."""

import copy
import dataclasses
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from microarray.analysis.gene_groups import Groups
from microarray.analysis.regulators import effects
from microarray.analysis.regulators.association import Association
from microarray.analysis.regulators.candidates import (
    Candidate,
    Regulator,
    as_regulator,
    distinct,
    from_finder,
    significant,
    turned,
)
from microarray.analysis.regulators.discovery import discover
from microarray.analysis.regulators.known import KnownMotifs
from microarray.analysis.regulators.regions import Promoters
from microarray.analysis.regulators.responses import (
    Responses,
    cluster_responses,
    memberships_of,
    table_responses,
)
from microarray.analysis.regulators.seeds import Screen
from microarray.cluster.ica import Modules
from microarray.core.arrays import Indices, Sheet
from microarray.core.clustering import UNASSIGNED
from microarray.core.method import Provenance, citation_of, settings_of
from microarray.core.motif import SIGNIFICANT, Motif, Motifs
from microarray.core.phrases import counted
from microarray.core.progress import Progress
from microarray.core.sequences import Sequences
from microarray.core.sheets import profile_sheet
from microarray.core.table import Table
from microarray.motif.common.given import require_alphabet
from microarray.motif.common.inputs import encode
from microarray.motif.common.sites import log10_p_value
from microarray.motif.em_motif import em_motif_in_groups
from microarray.motif.in_clusters import ClusterMotifs, Finder, checked_settings, motifs_in_clusters
from microarray.native.threads import map_tasks, one_blas_thread, side_by_side

# Of the significance level, for the whole table, the clusters and the modules. The first finds the most.
SHARES = (0.5, 0.25, 0.25)
# EM adds to the k-mers only where sites are long and few: at most 40 promoters of 300 bases, or 15 of 800.
MIN_MODULE_PROMOTERS, MAX_MODULE_LETTERS, LONG_WIDTHS = 3, 12_000, range(12, 25)
MIN_PROMOTERS = 40  # for the whole table's tests, whose p-values hold for large samples
MAX_SIDE_BY_SIDE = 100_000_000  # values and letters, of which each job then copies over half a GB


class Subject(NamedTuple):
    """What the search is about."""

    table: Table
    promoters: Sequences
    places: Indices  # each row's promoter, or `UNMATCHED`
    labels: Indices  # each promoter's cluster
    clusters: int
    modules: Modules | None  # of the table's rows


class Regulators(NamedTuple):
    """Motifs, best first, with the cluster that each is listed under."""

    motifs: Motifs
    clusters: Indices
    details: Sheet  # further columns of motifs.tsv
    sheets: Mapping[str, Sheet]
    target_rows: Sequence[Indices]

    def targets(self, table: Table) -> Groups:
        """Each motif's likely targets among the table's genes."""
        return Groups(table, [motif.name for motif in self.motifs], self.target_rows)


NO_REGULATORS = Regulators(Motifs([]), np.empty(0, np.intp), {}, {}, [])


def jobs_at_once(table: Table, promoters: Sequences, threads: int) -> int:
    """Jobs on a small study run side by side. On a large one, each keeps the threads busy, and memory matters more."""
    return threads if table.values.size + promoters.lengths.sum() < MAX_SIDE_BY_SIDE else 1


def find_regulators(
    subject: Subject,
    finder: Finder,
    settings: Mapping[str, Any],
    whole_table: bool,
    known: Sequence[Motif] | None,
    *,
    seed: int,
    threads: int,
    progress: Progress,
    executor: Executor | None,
) -> Regulators:
    """Search each cluster with the `finder` and its `settings` and, if asked, the `whole_table` too."""
    used, notes = checked_settings(finder, settings) | {"seed": seed}, []
    if known is not None:
        require_alphabet(known, subject.promoters.alphabet, "the promoters are")
    if whole_table and not (subject.promoters.alphabet.is_nucleic and len(subject.promoters) >= MIN_PROMOTERS):
        whole_table = False
        notes.append(f"only the clusters were searched: the whole table needs {MIN_PROMOTERS} promoters of DNA or RNA")
    at_once = jobs_at_once(subject.table, subject.promoters, threads)
    # The table's motifs are found one at a time, which leaves most threads to the groups.
    for_groups = threads - 1 if whole_table and at_once > 1 else threads
    work: dict[str, Any] = {"seed": seed, "threads": for_groups, "executor": executor, "progress": progress}
    search_clusters = cache(lambda: motifs_in_clusters(subject.promoters, subject.labels, finder, settings, **work))

    def search_groups() -> list[list[Candidate]]:
        return [search.of_clusters(search_clusters()), search.of_modules(for_groups, executor)]

    def search_all() -> list[list[Candidate]]:
        screen = search.screen()
        of_groups, of_table = side_by_side(search_groups, lambda _: search.of_table(screen), at_once, progress)
        return [of_table, *of_groups]

    with one_blas_thread():
        if at_once == 1:
            search_clusters()  # before the whole table's tests take up their memory
        search = _Search(subject, used, whole_table, seed, threads, progress)
        if whole_table:
            listed = distinct(search.regulators(significant(search_all(), SHARES)), search.association)
            found = search.describe(list(map(search.towards_gene, listed)))
        else:
            regulators = search.regulators(search.of_clusters(search_clusters()))
            found = search.describe(regulators, search_clusters().clusters)
        sheets = {**found.sheets, "known_motifs.tsv": search.known_sheet(known)} if known else found.sheets

    in_clusters = search_clusters()
    recorded = {
        name: used[name] for name, setting in settings_of(finder).items() if name in used and setting.is_recorded
    }
    motifs = dataclasses.replace(
        found.motifs,
        notes=(*in_clusters.notes, *notes),
        procedure=in_clusters.procedure + search.procedure(whole_table, bool(known)),
        provenance=Provenance(finder.__name__, citation_of(finder), recorded),
    )
    return found._replace(motifs=motifs, sheets=sheets)


class _Search:
    """The promoters and the responses, ready for every test."""

    def __init__(
        self,
        subject: Subject,
        settings: Mapping[str, Any],
        whole_table: bool,
        seed: int,
        threads: int,
        progress: Progress,
    ) -> None:
        self._subject, self._seed, self._threads, self._progress = subject, seed, threads, progress
        shared = {name: settings[name] for name in ("strand", "mask_lowercase")}
        self._groups = groups = memberships_of(subject.labels, subject.clusters, subject.modules, subject.places)

        def responses() -> Responses:
            if not whole_table:
                return cluster_responses(groups)
            return table_responses(subject.table.values, subject.places, groups, subject.modules, seed, threads)

        def encoded(_: Progress) -> tuple[Promoters, Promoters]:
            sequences = encode(subject.promoters, 1, keep_copies=True, threads=threads, noun="promoter", **shared)
            # Gene families count once. Divergent neighbours share a promoter on opposite strands, and both keep it.
            return Promoters(sequences.without_copies(either_strand=False)), Promoters(sequences)

        at_once = jobs_at_once(subject.table, subject.promoters, threads)
        self._responses, both = side_by_side(responses, encoded, at_once, progress)
        self._promoters, self._with_copies = both
        self._covariates = self._promoters.composition()
        self.association = Association(self._responses.values, self._covariates)

    def screen(self) -> Screen:
        """Every k-mer's tests."""
        return Screen(self._promoters, self.association, self._threads, self._progress)

    def of_table(self, screen: Screen) -> list[Candidate]:
        """The motifs that grow from k-mers."""
        return discover(screen, self._promoters, self._responses, copy.copy(self.association))

    def of_clusters(self, found: ClusterMotifs) -> list[Candidate]:
        """The motifs that a finder found in the clusters."""
        return self._from_finder(list(zip(found.motifs, found.clusters.tolist(), strict=True)), 1)

    def of_modules(self, threads: int, executor: Executor | None) -> list[Candidate]:
        """The long motifs that EM finds in small modules."""
        sequences, members = self._with_copies.sequences, self._groups.members
        lengths, sizes = np.diff(sequences.offsets), members.sum(axis=1)
        is_small = (sizes >= MIN_MODULE_PROMOTERS) & (
            members @ (lengths - 1) <= min(MAX_MODULE_LETTERS, lengths.sum() / 2)
        )
        groups = [group for group in np.flatnonzero(is_small).tolist() if group >= self._groups.clusters]
        if not groups or np.median(lengths) <= LONG_WIDTHS[-1]:
            return []
        promoters = [np.flatnonzero(members[group]) for group in groups]
        motifs = em_motif_in_groups(
            sequences, promoters, LONG_WIDTHS, threads, progress=self._progress, executor=executor
        )
        found = zip(motifs, groups, strict=True)
        return self._from_finder([pair for pair in found if pair[0] and pair[0].p_value < SIGNIFICANT], len(groups))

    def _from_finder(self, found: Sequence[tuple[Any, int]], tests: int) -> list[Candidate]:
        """For some motifs, each with its group, whose p-values are yet to be corrected for so many `tests`."""

        def candidate(pair: tuple[Motif, int]) -> Candidate:
            motif, group = pair
            log_e_value = log10_p_value(motif) * math.log(10) + math.log(tests)
            return from_finder(
                motif, log_e_value, self._groups.members[group], self._groups.names[group], self._promoters
            )

        return map_tasks(candidate, found, self._threads)

    def regulators(self, candidates: Sequence[Candidate]) -> list[Regulator]:
        """With their sites in every promoter, and their targets."""
        return map_tasks(lambda each: as_regulator(each, self._promoters, self._with_copies), candidates, self._threads)

    def towards_gene(self, regulator: Regulator) -> Regulator:
        """A motif that prefers one strand is read towards the gene, as the literature gives it."""
        return turned(regulator) if effects.preferred_strand(regulator, self._with_copies) == "-" else regulator

    def known_sheet(self, library: Sequence[Motif]) -> Sheet:
        """`known_motifs.tsv`: each PWM of a library, against the response that it goes with best."""
        known, names = KnownMotifs(list(library), self._promoters), self._responses.names
        two_sided = np.array([not name.startswith("cluster") for name in names])
        tests = (
            known.tests(self.association, two_sided, threads=self._threads, progress=self._progress) if names else []
        )
        directions = ["high" if test.sign > 0 else "low" for test in tests]
        return known.sheet(tests, {"response": [names[test.response] for test in tests], "direction": directions})

    def describe(self, regulators: Sequence[Regulator], clusters: Indices | None = None) -> Regulators:
        """Without `clusters`, each motif is listed under, and named after, the one in which it is most enriched."""
        size, groups = len(self._promoters), self._groups
        counts = np.array([each.candidate.grown.sites.counts(size) for each in regulators], np.intp).reshape(-1, size)
        log_p = effects.group_log_p(counts, groups, self._covariates)
        if clusters is None:
            clusters = (
                log_p[:, : groups.clusters].argmin(axis=1) if groups.clusters else np.full(len(log_p), UNASSIGNED)
            )
            regulators = list(map(_renamed, regulators, _names(clusters)))
        names = [each.motif.name for each in regulators]

        table, places = self._subject.table, self._subject.places
        is_target = np.array([each.is_target for each in regulators], bool).reshape(-1, size)
        activity = effects.activities(is_target, table.values, places)
        target_rows = [np.flatnonzero(np.append(each.is_target, False)[places]) for each in regulators]
        regions = [each.candidate.region for each in regulators]
        details: Sheet = {
            "targets": list(map(len, target_rows)),
            "nearest": [self._promoters.span(region)[0] for region in regions],
            "farthest": [self._promoters.span(region)[1] for region in regions],
            "strand": [effects.preferred_strand(each, self._with_copies) for each in regulators],
            "found_by": [each.candidate.origin for each in regulators],
        }
        sheets = {
            "targets.tsv": effects.target_sheet(regulators, target_rows, activity, table, places, self._with_copies),
            "motif_activity.tsv": profile_sheet({"motif": names}, table.column_names, activity),
            "motif_enrichment.tsv": effects.enrichment_sheet(names, counts, groups, log_p),
        }
        return Regulators(Motifs([each.motif for each in regulators]), clusters, details, sheets, target_rows)

    def procedure(self, whole_table: bool, has_library: bool) -> tuple[str, ...]:
        """What was done beyond the search of each cluster, for a methods section."""
        responses = counted(len(self._responses.names), "pattern")
        searches = (
            f"K-mers and spaced pairs were also tested against {responses} of expression (the genes' weights in "
            "independent components and in modules, their clusters, and their mean and variability) by log-linear "
            "regression, allowing for promoter composition, gene families and the motifs already found. The best were "
            "refined, each with a range of positions and a strand, and grown into PWMs. Small modules "
            "were searched for long sites by EM.",
            "Each distinct motif is listed once. P-values are corrected for each whole search, and adjusted for a "
            "false discovery rate of 5% among its motifs (Benjamini and Hochberg 1995).",
        )
        clusters_only = "P-values are corrected for the whole search and for the number of clusters."
        activity = (
            "A motif's likely targets have a site and the pattern of expression that goes with it. Its activity in a "
            "sample is its coefficient in a regression of centred expression on the targets of all the motifs."
        )
        library = f"Each PWM of the library was tested against {responses} of expression by log-linear regression."
        return (*(searches if whole_table else [clusters_only]), activity, *([library] if has_library else []))


def _names(clusters: Indices) -> list[str]:
    """cluster3_2 is the second motif that is listed under cluster 3."""
    ranks = [np.count_nonzero(clusters[: index + 1] == label) for index, label in enumerate(clusters)]
    return [f"cluster{label + 1}_{rank}" for label, rank in zip(clusters.tolist(), ranks, strict=True)]


def _renamed(regulator: Regulator, name: str) -> Regulator:
    return regulator._replace(motif=dataclasses.replace(regulator.motif, name=name))
