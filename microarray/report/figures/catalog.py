"""The figures that a result has, and how each is drawn."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from matplotlib.axes import Axes

from microarray.report import panels
from microarray.report.contents import Contents, Row
from microarray.report.figures.canvas import draw_row, draw_single
from microarray.report.figures.clusters import draw_dot_plot, draw_grid, draw_profiles
from microarray.report.figures.heat_map import draw_heat_map
from microarray.report.figures.motifs import MAX_REGULATORS, draw_logo, draw_regulators, draw_site_map
from microarray.report.heat_map import heat_map
from microarray.report.motifs import MAX_MAPPED_SEQUENCES, site_positions
from microarray.report.profiles import activities, cluster_profiles, has_values, leading_genes, listed_clusters

Draw = Callable[[Axes], None]
MAX_MODULES = 30  # in one figure, which then fills a page


def catalog(contents: Contents) -> dict[str, Draw]:
    """Every figure, by the stem of its file name. Nothing is drawn yet."""
    clustering, motifs, lengths = contents.clustering, contents.motifs or (), contents.lengths
    figures: dict[str, Draw] = {
        name: partial(draw_single, panel=panel) for name, panel in panels.of_clustering(contents).items()
    }
    if clustering is not None and has_values(clustering):
        figures["heat_map"] = lambda ax: draw_heat_map(ax, heat_map(contents))
    if clustering is not None and clustering.sizes.any():
        figures["profiles"] = partial(draw_cluster_profiles, contents=contents, labels=listed_clusters(clustering))
    if getattr(clustering, "grid", None):
        figures["grid"] = partial(draw_grid, contents=contents)
    if "sample_qc.tsv" in contents.sheets:
        figures["samples"] = partial(draw_row, panels=panels.sample_checks(contents))
    if contents.functions:
        figures["enrichment"] = partial(draw_dot_plot, contents=contents)
    if contents.modules is not None and contents.modules.k:
        figures["modules"] = partial(_draw_modules, contents=contents)
    if motifs and "motif_activity.tsv" in contents.sheets:
        figures["regulators"] = partial(draw_regulators, contents=contents, motifs=motifs[:MAX_REGULATORS])
    for motif in motifs:
        figures[f"logo_{motif.name}"] = partial(draw_logo, motif=motif)
        if motif.sites and lengths:
            panel = site_positions(motif, lengths, upstream=clustering is not None)
            figures[f"sites_{motif.name}"] = partial(draw_single, panel=panel)
    if motifs and clustering is None and 0 < len(lengths) <= MAX_MAPPED_SEQUENCES:
        figures["site_map"] = partial(draw_site_map, motifs=motifs, lengths=lengths)
    return figures


def draw_cluster_profiles(ax: Axes, contents: Contents, labels: Sequence[int]) -> None:
    """Each cluster under its size and its leading function or, without gene sets, the symbols of its leading genes."""
    table = contents.clustering and contents.clustering.table
    terms = [_first(contents.functions, label + 1) for label in labels]
    if not any(terms) and not contents.is_of_samples and table and table.symbols is not table.row_names:
        genes = leading_genes(contents, 3)
        terms = [", ".join(genes[label]) for label in labels]
    draw_profiles(ax, cluster_profiles(contents, labels), terms)


def _draw_modules(ax: Axes, contents: Contents) -> None:
    profiles, functions = list(activities(contents, "module").values())[:MAX_MODULES], contents.module_functions
    panels = [panel._replace(title=f"Module {number}") for number, panel in enumerate(profiles, 1)]
    draw_profiles(ax, panels, [_first(functions, number + 1) for number in range(len(panels))])


def _first(functions: Mapping[int, list[Row]], number: int) -> str:
    return functions[number][0]["label"] if number in functions else ""
