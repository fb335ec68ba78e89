"""The motifs of each cluster, tested against the promoters of the other clusters."""

import dataclasses
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.errors import ParameterError
from microarray.core.method import settings_of
from microarray.core.motif import SIGNIFICANT, Motif, Motifs
from microarray.core.phrases import counted, listed
from microarray.core.progress import Progress, silent
from microarray.core.sequences import Sequences
from microarray.motif._strings.control import control_nulls
from microarray.motif._strings.plan import motif_widths, word_families
from microarray.motif._strings.ranking import log_corrections
from microarray.motif.common.overlaps import resemble
from microarray.motif.common.search import NothingToSearchError, Search, input_notes, prepare_search
from microarray.motif.common.sites import log10_p_value, with_p_value
from microarray.motif.strings import WordSearch, strings
from microarray.native.threads import map_tasks, thread_count

Finder = Callable[..., Motifs]

MOST_WORD_MOTIFS = 5  # in a cluster; the word search stops at the first that is not significant
MOST_OTHER_MOTIFS = 3
FEWEST_SEQUENCES = 2
STAGE = "Searching clusters"


@dataclass(frozen=True, eq=False)
class ClusterMotifs:
    """The significant motifs of all clusters, best first. `clusters` holds each one's label."""

    motifs: Sequence[Motif]
    clusters: Indices
    notes: tuple[str, ...] = ()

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
    threads, labels = thread_count(threads), np.asarray(labels)
    settings = checked_settings(finder, settings or {})
    narrowest = motif_widths(sequences.alphabet, settings["width"])[0]
    members = {label: np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0]).tolist()}
    prepare = partial(_searchable, sequences, narrowest, settings)
    prepared = dict(zip(members, map_tasks(prepare, members.values(), threads), strict=True))
    searches = {label: search for label, search in prepared.items() if search is not None}

    notes = input_notes(sequences, narrowest)
    if skipped := [label + 1 for label in members if label not in searches]:
        notes.append(f"{counted(len(skipped), 'cluster')} had too little sequence to search: {listed(skipped)}")
    if len(searches) == 1:
        notes.append("with no other cluster to compare, motifs were tested against the Markov background")

    if finder is strings and len(searches) > 1:
        tasks = word_tasks(list(searches.values()), settings, threads, progress)
    else:
        if "seed" in settings:
            settings["seed"] = seed
        settings["threads"] = 1 if len(searches) >= threads else threads
        tasks = finder_tasks(sequences, [members[label] for label in searches], finder, settings)
    found = map_tasks(operator.call, tasks, threads, progress=progress, stage=STAGE, executor=executor)
    return _gathered(dict(zip(searches, found, strict=True)), tuple(notes))


def checked_settings(finder: Finder, given: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting of the finder but the control."""
    stated = {name: setting for name, setting in settings_of(finder).items() if name not in ("control", "genes")}
    for name in given.keys() - stated.keys():
        raise ParameterError(name, f"is not a setting of {finder.__name__} within clusters")
    chosen = {"motifs": MOST_WORD_MOTIFS if finder is strings else MOST_OTHER_MOTIFS, **given}
    return {name: setting.check(chosen.get(name, setting.default)) for name, setting in stated.items()}


def _searchable(sequences: Sequences, narrowest: int, settings: Mapping[str, Any], members: Indices) -> Search | None:
    if len(members) < FEWEST_SEQUENCES:
        return None
    shared = {name: settings[name] for name in ("background_order", "strand", "mask_lowercase")}
    try:
        return prepare_search(sequences.take(members.tolist()), narrowest, **shared)
    except NothingToSearchError:
        return None


def word_tasks(
    searches: Sequence[Search], settings: Mapping[str, Any], threads: int, progress: Progress
) -> list[Callable[[], list[Motif]]]:
    """The word search of each cluster, with the words of all promoters counted once."""
    alphabet, both_strands = searches[0].alphabet, searches[0].both_strands
    length = sum(len(search.codes) for search in searches) / sum(len(search.sequences) for search in searches)
    families = word_families(
        alphabet, both_strands, length, *(settings[name] for name in ("width", "mismatches", "spacer"))
    )
    widths, corrections = motif_widths(alphabet, settings["width"]), log_corrections(families, len(searches))
    return [
        partial(_search_words, WordSearch(search, widths, null, corrections, null.counts), settings["motifs"])
        for search, null in zip(searches, control_nulls(searches, families, threads, progress), strict=True)
    ]


def _search_words(word_search: WordSearch, wanted: int) -> list[Motif]:
    return word_search.run(wanted, only_significant=True)[0]


def finder_tasks(
    sequences: Sequences, clusters: Sequence[Indices], finder: Finder, settings: Mapping[str, Any]
) -> list[Callable[[], list[Motif]]]:
    """A call of the finder for each cluster."""
    return [partial(_call_finder, finder, settings, sequences, clusters, index) for index in range(len(clusters))]


def _call_finder(
    finder: Finder, settings: Mapping[str, Any], sequences: Sequences, clusters: Sequence[Indices], index: int
) -> list[Motif]:
    others = [member for other, members in enumerate(clusters) if other != index for member in members.tolist()]
    control = sequences.take(others) if others else None
    distinct: list[Motif] = []
    for motif in finder(sequences.take(clusters[index].tolist()), control=control, **settings):
        corrected = with_p_value(motif, log10_p_value(motif) * math.log(10) + math.log(len(clusters)))
        if corrected.p_value < SIGNIFICANT and not any(resemble(motif, better) for better in distinct):
            distinct.append(corrected)
    return distinct


def _gathered(by_label: Mapping[int, list[Motif]], notes: tuple[str, ...]) -> ClusterMotifs:
    named = [
        (dataclasses.replace(motif, name=f"cluster{label + 1}_{rank}"), label)
        for label, motifs in by_label.items()
        for rank, motif in enumerate(sorted(motifs, key=log10_p_value), 1)
    ]
    named.sort(key=lambda pair: log10_p_value(pair[0]))
    return ClusterMotifs([motif for motif, _ in named], np.array([label for _, label in named], np.intp), notes)
