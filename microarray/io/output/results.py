"""The files that stand for a result, as writers by file name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TextIO

import numpy as np

from microarray.core.arrays import Column, Sheet
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.motif import Motif
from microarray.io.motif.meme_writer import write_meme
from microarray.io.output.tsv import write_columns, write_sheet

Writer = Callable[[TextIO], object]
Files = dict[str, Writer | bytes]


def sheet_files(sheets: Mapping[str, Sheet]) -> Files:
    """One TSV file for each sheet."""
    return {name: partial(write_sheet, sheet) for name, sheet in sheets.items()}


def clustering_files(clustering: Clustering) -> Files:
    """`clusters.tsv`, `centers.tsv` and the method's own tables."""
    return {
        "clusters.tsv": partial(write_clusters, clustering),
        "centers.tsv": partial(write_centers, clustering),
        **sheet_files(clustering.sheets),
    }


def motif_files(motifs: Sequence[Motif], details: Sheet | None = None) -> Files:
    """`motifs.meme`, `motifs.tsv` (with `details` as further columns) and `sites.tsv`."""
    return {
        "motifs.meme": partial(write_meme, motifs),
        "motifs.tsv": partial(write_motifs, motifs, details or {}),
        "sites.tsv": partial(write_sites, motifs),
    }


def write_clusters(clustering: Clustering, out: TextIO) -> None:
    """A line for every row of the input, in input order, the dropped ones too."""
    table = clustering.table
    dropped = table.dropped
    is_dropped = np.zeros(table.shape[0] + len(dropped), dtype=bool)
    is_dropped[dropped.positions] = True

    def merged(kept: Column, others: object) -> Column:
        if not dropped:
            return kept
        is_floats = isinstance(kept, np.ndarray) and kept.dtype.kind == "f"
        column = np.empty(len(is_dropped), dtype=float if is_floats else object)
        column[~is_dropped], column[is_dropped] = kept, others
        return column

    columns = [
        ("id", merged(table.row_names, dropped.names)),
        ("cluster", merged(clustering.labels + 1, UNASSIGNED + 1)),
        ("fit", merged(clustering.fit, None)),
        ("note", merged(every_note(clustering), dropped.reasons)),
    ]
    columns += [(heading, merged(column, None)) for heading, column in clustering.row_details.items()]
    for heading, column in table.row_annotations.items():
        taken = heading in dict(columns)
        columns.append((f"input_{heading}" if taken else heading, merged(column, dropped.texts_under(heading))))
    write_columns([heading for heading, _ in columns], [column for _, column in columns], out)


def every_note(clustering: Clustering) -> list[str]:
    """One for each row, empty where it has none."""
    notes = [""] * len(clustering.labels)
    for row, note in clustering.row_notes.items():
        notes[row] = note
    return notes


def write_centers(clustering: Clustering, out: TextIO) -> None:
    """Each cluster's size and profile."""
    columns: list[Column] = [range(1, clustering.k + 1), clustering.sizes, clustering.centers]
    write_columns(["cluster", "size", *clustering.table.column_names], columns, out)


def write_motifs(motifs: Sequence[Motif], details: Sheet, out: TextIO) -> None:
    """A line for each motif."""
    sheet: dict[str, Column] = {
        "motif": [motif.name for motif in motifs],
        "consensus": [motif.consensus for motif in motifs],
        "width": [motif.width for motif in motifs],
        "sites": [motif.site_count for motif in motifs],
        "information": [motif.information for motif in motifs],
        "p_value": [motif.p_value for motif in motifs],
    }
    write_sheet(sheet | dict(details), out)


def write_sites(motifs: Sequence[Motif], out: TextIO) -> None:
    """A line for each site."""
    sites = [site for motif in motifs for site in motif.sites]
    fields = ["sequence", "start", "end", "strand", "score", "site"]
    if any(site.posterior is not None for site in sites):
        fields.append("posterior")
    sheet: dict[str, list[Any]] = {"motif": [motif.name for motif in motifs for _ in motif.sites]}
    write_sheet(sheet | {field: [getattr(site, field) for site in sites] for field in fields}, out)
