"""The report and its figures, for Python.

Each `plot_` function returns a matplotlib `Figure`. It draws on `ax` if that is given, and `figsize` is in inches.
"""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from microarray.core.arrays import Sheet
from microarray.core.errors import InputError
from microarray.core.motif import Motif, Motifs
from microarray.core.sequences import SequencesLike
from microarray.motif.common.given import as_motifs
from microarray.report.contents import Contents, Subject, contents_of
from microarray.report.motifs import site_positions
from microarray.report.page import page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Size = tuple[float, float] | None


def write_report(
    result: Subject,
    path: str | os.PathLike[str],
    *,
    sequences: SequencesLike | None = None,
    enrichment: Sheet | None = None,
) -> None:
    """Write the page for the result of `run`, of `enrich`, of a clustering method or of a finder.

    With a clustering's `enrichment`, the page shows its functions. `sequences` stand in for those that were searched.
    """
    Path(path).write_bytes(page(contents_of(result, sequences, enrichment)))


def plot_heat_map(result: Subject, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """The table by cluster, with the samples' known classes and with any trees."""
    return _plot(contents_of(result), "heat_map", "a clustering, with its table's values", ax, figsize)


def plot_profiles(
    result: Subject,
    clusters: int | Iterable[int] | None = None,
    *,
    enrichment: Sheet | None = None,
    ax: "Axes | None" = None,
    figsize: Size = None,
) -> "Figure":
    """Each cluster's mean within one standard deviation, under its leading function. `clusters` count from 1."""
    contents, chosen = contents_of(result, enrichment=enrichment), {}
    if clusters is not None and contents.clustering is not None:
        numbers = clusters if isinstance(clusters, Iterable) else [clusters]
        chosen = {"labels": [contents.clustering.cluster(number).number - 1 for number in numbers]}
    return _plot(contents, "profiles", "at least one cluster", ax, figsize, **chosen)


def plot_regulators(
    analysis: Subject, motifs: Iterable[Motif] | None = None, *, ax: "Axes | None" = None, figsize: Size = None
) -> "Figure":
    """The logo, the activity and the positions of some of an analysis's `motifs`; by default, of the first ten."""
    contents = contents_of(analysis)
    chosen = {} if motifs is None else {"motifs": [motifs] if isinstance(motifs, Motif) else list(motifs)}
    if not set(chosen.get("motifs", ())) <= set(contents.motifs or ()):
        raise InputError("expected some of this analysis's own motifs, such as analysis.motifs[:3]")
    return _plot(contents, "regulators", "a result of run that has a motif", ax, figsize, **chosen)


def plot_enrichment(result: Subject, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """A dot plot of the leading gene sets, from `enrichment`, `enrich` or `run`."""
    return _plot(contents_of(result), "enrichment", "a significant gene set", ax, figsize)


def plot_samples(result: Subject, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """The checks of the samples: their principal components, correlation and depth."""
    return _plot(contents_of(result), "samples", "a clustering of a table from prepare", ax, figsize)


def plot_volcano(result: Subject, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """Each gene's significance against its fold change."""
    return _plot(contents_of(result), "volcano", "a study of two conditions with replicates", ax, figsize)


def plot_grid(result: Subject, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """The nodes of a self-organising map, with their sizes and profiles."""
    return _plot(contents_of(result), "grid", "a result of som", ax, figsize)


def plot_bic(result: Subject, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """The BIC of each model against the number of clusters."""
    return _plot(contents_of(result), "bic", "a result of model_based", ax, figsize)


def plot_choose_k(result: Subject, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """The evidence by which k-means chose its number of clusters."""
    return _plot(contents_of(result), "choose_k", "a result of kmeans that chose its k", ax, figsize)


def plot_logo(motif: Motif, *, ax: "Axes | None" = None, figsize: Size = None) -> "Figure":
    """A sequence logo of the observed frequencies."""
    return _plot(contents_of(_alone(motif)), f"logo_{motif.name}", "a motif", ax, figsize)


def plot_sites(
    motif: Motif, sequences: SequencesLike, *, upstream: bool = False, ax: "Axes | None" = None, figsize: Size = None
) -> "Figure":
    """Where a motif's sites lie in the sequences that were searched. `upstream` lines them up at their ends."""
    contents = contents_of(_alone(motif), sequences)
    panel = site_positions(motif, contents.lengths, upstream=upstream) if motif.sites and contents.lengths else None
    return _plot(contents, f"sites_{motif.name}", "a finder's motif, with sites", ax, figsize, panel=panel)


def _alone(motif: Motif) -> Motifs:
    if not isinstance(motif, Motif):
        raise InputError(f"expected one motif, such as motifs[0], not a {type(motif).__name__}")
    return Motifs(as_motifs(motif))


def _plot(contents: Contents, name: str, needs: str, ax: "Axes | None", figsize: Size, **chosen: Any) -> "Figure":
    from microarray.report.figures.canvas import figure_of
    from microarray.report.figures.catalog import catalog

    if (draw := catalog(contents).get(name)) is None or [] in chosen.values():
        raise InputError(f"this figure needs {needs}")
    figure: Figure = figure_of(partial(draw, **chosen), ax, figsize)
    return figure
