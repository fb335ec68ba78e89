"""Figures of motifs: logos, the map of their sites, and the regulators of a whole analysis."""

import math
from collections.abc import Mapping, Sequence
from functools import cache

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform

from microarray.core.motif import Motif
from microarray.report.contents import Contents
from microarray.report.figures.canvas import (
    FONT_SIZE,
    PAGE_WIDTH,
    add_legend,
    divided,
    draw_panel,
    frame,
    name_ticks,
    plain,
    room_for,
    suggest_size,
)
from microarray.report.motifs import MAX_MAPPED_MOTIFS, logo_letters, site_positions
from microarray.report.profiles import activities
from microarray.report.style import PALE, series_color

MAX_REGULATORS = 10  # in one figure, which then fills a page


def draw_logo(ax: Axes, motif: Motif) -> None:
    """Positions count from 1 along x, and y is in bits."""
    for letter, position, bottom, height, color in logo_letters(motif):
        glyph, extent = _glyph(letter)
        place = BboxTransform(extent, Bbox.from_bounds(position - 0.47, bottom, 0.94, height))
        ax.add_artist(PathPatch(glyph.transformed(place), facecolor=color, linewidth=0)).set_in_layout(False)
    frame(ax, "left", "bottom")
    name_ticks(ax.xaxis, {position: str(position) for position in range(1, motif.width + 1)})
    ax.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    ax.set(xlim=(0.4, motif.width + 0.6), ylim=(0, math.log2(motif.alphabet.size)), ylabel="bits")
    suggest_size(ax, min(PAGE_WIDTH, 0.6 + 0.25 * motif.width), 1.3)


@cache
def _glyph(letter: str) -> tuple[Path, Bbox]:
    family = "DejaVu Sans Mono" if letter == "I" else "DejaVu Sans"  # without serifs, it would stretch into a block
    glyph = TextPath((0, 0), letter, prop=FontProperties(family=family, weight="bold"))
    return glyph, glyph.get_extents()


def draw_site_map(ax: Axes, motifs: Sequence[Motif], lengths: Mapping[str, int]) -> None:
    """A line for each sequence, with sites above it or, for the reverse strand, below."""
    rows, colors = {name: row for row, name in enumerate(lengths)}, {}
    ax.hlines(range(len(rows)), 0, list(lengths.values()), color=PALE, linewidth=1, zorder=0)
    for number, motif in enumerate(motifs[:MAX_MAPPED_MOTIFS]):
        colors[motif.name] = color = series_color(number)
        places = [rows[site.sequence] + (-0.2 if site.strand == "+" else 0.2) for site in motif.sites]
        starts, ends = [site.start - 1 for site in motif.sites], [site.end for site in motif.sites]
        ax.hlines(places, starts, ends, color=color, linewidth=4)
    frame(ax, "bottom")
    name_ticks(ax.yaxis, dict(enumerate(rows)))
    ax.set(ylim=(len(rows) - 0.3, -0.7), xlim=(0, max(lengths.values())), xlabel="position in the sequence")
    add_legend(ax, colors)
    suggest_size(ax, PAGE_WIDTH, 0.16 * max(len(rows), len(colors)) + 0.6)


def draw_regulators(ax: Axes, contents: Contents, motifs: Sequence[Motif]) -> None:
    """A row for each motif: its logo, its activity across the samples, and the positions of its sites."""
    names = {row["motif"]: row.get("resembles") for row in contents.rows("motifs.tsv")}
    profiles, widest = activities(contents, "motif"), max(motif.width for motif in motifs)
    cells = divided(ax, len(motifs), 2 + bool(contents.lengths), width_ratios=(1, 2.6, 1)[: 2 + bool(contents.lengths)])
    for (logo, *others), motif in zip(cells, motifs, strict=True):
        draw_logo(logo, motif)
        title = f"{motif.name}: {names[motif.name]}" if names[motif.name] else motif.name
        logo.set(xticks=[], xlim=(0.4, widest + 0.6))
        logo.set_title(plain(title, 34), loc="left", size=FONT_SIZE, pad=3)
        panels = [profiles[motif.name]._replace(title="")]
        panels += [site_positions(motif, contents.lengths, upstream=True)] if contents.lengths else []
        for cell, panel in zip(others, panels, strict=True):
            draw_panel(cell, panel, legend=motif is motifs[0])
            if motif is not motifs[-1]:
                cell.set_xlabel("")
                cell.tick_params(labelbottom=False)
    ticks = profiles[motifs[0].name].ticks or {}
    suggest_size(cells[0, 0], PAGE_WIDTH, 0.75 * len(motifs) + room_for(ticks.values()) + 0.4)
