"""Files that are yet to be written, as writers by file name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TextIO

from microarray.core.arrays import Sheet
from microarray.core.clustering import Clustering
from microarray.core.motif import Motif
from microarray.core.sheets import every_note as every_note
from microarray.core.sheets import motif_sheets
from microarray.io.motif.meme_writer import write_meme
from microarray.io.output.tsv import write_sheet

Writer = Callable[[TextIO], object]
Files = dict[str, Writer | bytes]


def sheet_files(sheets: Mapping[str, Sheet]) -> Files:
    """One TSV file for each sheet."""
    return {name: partial(write_sheet, sheet) for name, sheet in sheets.items()}


def clustering_files(clustering: Clustering) -> Files:
    return sheet_files(clustering.sheets)


def motif_files(motifs: Sequence[Motif], details: Sheet | None = None) -> Files:
    return {"motifs.meme": partial(write_meme, motifs), **sheet_files(motif_sheets(motifs, details))}


def write_clusters(clustering: Clustering, out: TextIO) -> None:
    write_sheet(clustering.sheets["clusters.tsv"], out)


def write_centers(clustering: Clustering, out: TextIO) -> None:
    write_sheet(clustering.sheets["centers.tsv"], out)
