"""The motifs of each cluster, tested against all other promoters, those of unassigned genes too."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.errors import ParameterError
from microarray.core.method import settings_of
from microarray.core.motif import SIGNIFICANT, Motif, Motifs
from microarray.core.phrases import counted, listed
from microarray.core.progress import Progress, silent
from microarray.core.sequences import Sequences
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.inputs import NothingToSearchError, encode, short_sequence_notes
from microarray.motif.common.overlaps import resemble
from microarray.motif.common.sites import log10_p_value, with_p_value
from microarray.motif.strings import PooledSearch, strings
from microarray.native.threads import map_tasks, thread_count

Finder = Callable[..., Motifs]

MAX_KMER_MOTIFS = 5  # in a cluster; the k-mer search stops at the first that is not significant
MAX_OTHER_MOTIFS = 3  # each takes a whole search
MIN_SEQUENCES = 2
STAGE = "Searching clusters"


@dataclass(frozen=True, eq=False)
class ClusterMotifs:
    """The significant motifs of all clusters, best first. `clusters` holds each one's label."""

    motifs: Sequence[Motif]
    clusters: Indices
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()

    def of(self, cluster: int) -> list[Motif]:
        """The motifs of the cluster with this label."""
        return [self.motifs[index] for index in np.flatnonzero(self.clusters == cluster).tolist()]


def motifs_in_clusters(
    sequences: Sequences,
    labels: Indices,
    finder: Finder = strings,
    settings: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> ClusterMotifs:
    """Search each cluster with `finder` and its `settings`. `labels` has one for each sequence, -1 for none.

    P-values are corrected for the number of clusters searched too. A motif is named after its cluster,
    counting from 1: cluster3_2 is the second motif of label 2.
    """
    threads, labels = thread_count(threads), np.maximum(labels, UNASSIGNED)
    settings = checked_settings(finder, settings or {})
    min_width = PooledSearch.min_width(sequences.alphabet, settings["width"])
    members = {label: np.flatnonzero(labels == label) for label in np.unique(labels).tolist()}
    encoded = map_tasks(partial(_encoded, sequences, min_width, settings), members.values(), threads)
    sets = {label: each for label, each in zip(members, encoded, strict=True) if each is not None}
    searched = [label for label, each in sets.items() if label != UNASSIGNED and len(each) >= MIN_SEQUENCES]

    notes = short_sequence_notes(sequences, min_width)
    if skipped := [label + 1 for label in members if label not in (*searched, UNASSIGNED)]:
        notes.append(f"{counted(len(skipped), 'cluster')} had too little sequence to search: {listed(skipped)}")
    if searched and len(sets) == 1:
        notes.append("one cluster holds every promoter, so none was left to test it against, and no motif was sought")
    if not searched or len(sets) == 1:
        return ClusterMotifs([], np.empty(0, np.intp), tuple(notes))

    search_cluster: Callable[[int], list[Motif]]
    if finder is strings:
        searcher = PooledSearch(sets, settings, threads, progress)
        search_cluster, procedure = partial(_search_pool, searcher, len(searched)), searcher.procedure
    else:
        if "seed" in settings:
            settings["seed"] = seed
        settings["threads"] = 1 if len(searched) >= threads else threads
        search_cluster, procedure = partial(_call_finder, finder, settings, sequences, labels, len(searched)), []
    found = map_tasks(search_cluster, searched, threads, progress=progress, stage=STAGE, executor=executor)
    procedure.append(
        f"The promoters of each of {counted(len(searched), 'cluster')} were tested against all the other promoters, "
        "matched for length and GC content, and p-values were multiplied by the number of clusters."
    )
    return _gathered(dict(zip(searched, found, strict=True)), tuple(notes), tuple(procedure))


def checked_settings(finder: Finder, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting of the finder but those that choose the control."""
    stated = {name: setting for name, setting in settings_of(finder).items() if name not in ("control", "genes")}
    for name in given.keys() - stated.keys():
        raise ParameterError(name, f"is not a setting of {finder.__name__} within clusters")
    chosen = {"motifs": MAX_KMER_MOTIFS if finder is strings else MAX_OTHER_MOTIFS, **given}
    return {name: setting.check(chosen.get(name, setting.default)) for name, setting in stated.items()}


def _encoded(
    sequences: Sequences, min_width: int, settings: Mapping[str, Any], members: Indices
) -> EncodedSequences | None:
    shared = {name: settings[name] for name in ("background_order", "strand", "mask_lowercase")}
    try:
        encoded = encode(sequences.take(members.tolist()), min_width, **shared)
        return dataclasses.replace(encoded, every_copy=encoded.codes).in_content_order()  # which saves a byte a letter
    except NothingToSearchError:
        return None


def _search_pool(searcher: PooledSearch, searches: int, label: int) -> list[Motif]:
    return [_corrected(motif, searches) for motif in searcher.motifs_below(SIGNIFICANT / searches, label)]


def _call_finder(
    finder: Finder, settings: Mapping[str, Any], sequences: Sequences, labels: Indices, searches: int, label: int
) -> list[Motif]:
    cluster, control = (sequences.take(np.flatnonzero(side).tolist()) for side in (labels == label, labels != label))
    distinct: list[Motif] = []
    for motif in finder(cluster, control=control, **settings):
        corrected = _corrected(motif, searches)
        if corrected.p_value < SIGNIFICANT and not any(resemble(motif, better) for better in distinct):
            distinct.append(corrected)
    return distinct


def _corrected(motif: Motif, searches: int) -> Motif:
    return with_p_value(motif, log10_p_value(motif) * math.log(10) + math.log(searches))


def _gathered(by_label: Mapping[int, list[Motif]], notes: tuple[str, ...], procedure: tuple[str, ...]) -> ClusterMotifs:
    named = [
        (dataclasses.replace(motif, name=f"cluster{label + 1}_{rank}"), label)
        for label, motifs in by_label.items()
        for rank, motif in enumerate(sorted(motifs, key=log10_p_value), 1)
    ]
    named.sort(key=lambda pair: log10_p_value(pair[0]))
    return ClusterMotifs(
        [motif for motif, _ in named], np.array([label for _, label in named], np.intp), notes, procedure
    )
