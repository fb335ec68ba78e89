"""The report and its figures, for Python. Each `plot_` function returns a matplotlib `Figure`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from microarray.core.errors import InputError
from microarray.core.motif import Motif, Motifs
from microarray.core.sequences import SequencesLike
from microarray.motif.common.given import as_motifs
from microarray.report import logos
from microarray.report.contents import Subject, contents_of
from microarray.report.page import page
from microarray.report.shapes import Drawing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from microarray.analysis.enrichment import Enrichment


def write_report(
    result: Subject,
    path: str | os.PathLike[str],
    *,
    sequences: SequencesLike | None = None,
    enrichment: "Enrichment | None" = None,
) -> None:
    """Write the page for the result of `run`, of a clustering method or of a finder.

    With a finder's `sequences`, the page shows where the sites lie; with a clustering's `enrichment`, its functions.
    """
    Path(path).write_bytes(page(contents_of(result, sequences, enrichment)))


def plot_heat_map(result: Subject) -> "Figure":
    """The table by cluster, with the tree where there is one."""
    return _plot(result, "heat_map", "a clustering")


def plot_profiles(result: Subject) -> "Figure":
    """Each cluster's mean, within a band of one standard deviation."""
    return _plot(result, "profiles", "at least one cluster")


def plot_grid(result: Subject) -> "Figure":
    """The nodes of a self-organising map, with their sizes and profiles."""
    return _plot(result, "grid", "a result of som")


def plot_bic(result: Subject) -> "Figure":
    """The BIC of each model against the number of clusters."""
    return _plot(result, "bic", "a result of model_based")


def plot_choose_k(result: Subject) -> "Figure":
    """The evidence by which k-means chose its number of clusters."""
    return _plot(result, "choose_k", "a result of kmeans that chose its k")


def plot_logo(motif: Motif) -> "Figure":
    """A sequence logo of the observed frequencies."""
    return _figure(logos.logo(_one(motif)))


def plot_sites(motif: Motif, sequences: SequencesLike, *, upstream: bool = False) -> "Figure":
    """Where a motif's sites lie in the sequences that were searched. `upstream` lines them up at their ends."""
    lengths = contents_of(Motifs([_one(motif)]), sequences).lengths
    if not motif.sites or not lengths:
        raise InputError(f"motif {motif.name} has no site in these sequences; this figure needs a finder's motif")
    return _figure(logos.site_positions(motif, lengths, upstream=upstream))


def _one(motif: Motif) -> Motif:
    if not isinstance(motif, Motif):
        raise InputError(f"expected one motif, such as motifs[0], not a {type(motif).__name__}")
    return as_motifs(motif)[0]


def _plot(result: Subject, name: str, needs: str) -> "Figure":
    if (drawing := contents_of(result).drawings.get(name)) is None:
        raise InputError(f"this figure needs {needs}")
    return _figure(drawing)


def _figure(drawing: Drawing) -> "Figure":
    from microarray.report.canvas import as_figure

    return as_figure(drawing)
