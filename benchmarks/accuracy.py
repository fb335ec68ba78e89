"""The tables of docs/accuracy.md, and the README's."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from benchmarks import accuracy_finders, accuracy_run, calibration
from benchmarks.accuracy_finders import FINDERS, ORGANISMS, PEERS
from benchmarks.pages import ACCURACY, README, PageTable

MAIN_JOB = PageTable(ACCURACY, "| Study | Motifs | Known elements | Recur | Shuffled runs with a motif | Elements |")
IN_BRIEF = PageTable(README, "| Study | Motifs listed | Known regulatory elements among them |")
FIRST_MOTIFS = PageTable(
    ACCURACY, "| Finder | Yeast ChIP-chip, 36 factors | *E. coli*, 24 regulons | Human, 10 gene sets |"
)
FALSE_ALARMS = PageTable(ACCURACY, "| Finder | Real promoters, with the control | Markov sequences, without |")
STUDY_TITLES = {
    "gasch": "Yeast under stress",
    "spellman": "Yeast cell cycle",
    "ecoli": "*E. coli*, from its genome and annotation",
    "fly": "Fly embryos",
    "arabidopsis": "*Arabidopsis*, day and night",
}
SHUFFLES, RANDOM_SETS = 20, 200


class Row(NamedTuple):
    table: PageTable
    name: str
    measure: Callable[[], list[object]]


def main_job(study: str) -> list[object]:
    found = accuracy_run.measure(study, 2, SHUFFLES, "all")
    return [found.motifs, len(found.known), found.recur, found.alarms, ", ".join(found.known)]


def first_motifs(finder: str) -> list[object]:
    cells = (
        accuracy_finders.cell(finder, organism, list(accuracy_finders.sets_of(organism)), True, False)
        for organism in ORGANISMS
    )
    return [cell.split(" (")[0] for cell in cells]


def false_alarms(finder: str) -> list[object]:
    cells = (
        calibration.cell(finder, null, list(ORGANISMS), range(RANDOM_SETS), False, {})
        for null in ("promoters", "markov")
    )
    return [cell.split(" (")[0] for cell in cells]


ROWS = [
    *(Row(MAIN_JOB, title, partial(main_job, study)) for study, title in STUDY_TITLES.items()),
    *(Row(FIRST_MOTIFS, f"`{finder}`", partial(first_motifs, finder)) for finder in FINDERS),
    *(Row(FIRST_MOTIFS, peer.upper(), partial(first_motifs, peer)) for peer in PEERS),
    *(Row(FALSE_ALARMS, f"`{finder}`", partial(false_alarms, finder)) for finder in FINDERS),
]


def measured_rows(match: str, alone: bool, write: bool) -> Iterator[list[object]]:
    for row in ROWS:
        is_left_out = row.name.lower() in PEERS and (alone or not shutil.which(row.name.lower()))
        if is_left_out or match.lower() not in row.name.lower():
            continue
        yield (cells := [row.name, *row.measure()])
        if write:
            names = [each.name for each in ROWS if each.table == row.table]
            row.table.put(cells, names)
            if row.table == MAIN_JOB:
                IN_BRIEF.put(cells[:3], names)
