"""Figures of clusters: their profiles, the grid of a map, and the dot plot of their functions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.ticker import LogLocator, NullLocator

from microarray.report.contents import Contents
from microarray.report.figures.canvas import (
    FONT_SIZE,
    LETTER_WIDTH,
    PAGE_WIDTH,
    add_legend,
    are_level,
    divided,
    draw_panel,
    frame,
    name_ticks,
    room_for,
    suggest_size,
    wrapped,
)
from microarray.report.panels import Panel, extents
from microarray.report.profiles import cluster_profiles
from microarray.report.style import INK, PALE

MAX_TERMS = 48  # in a dot plot, which then fills a page
MAX_NODES_ACROSS = 15  # a larger map has no room for profiles


def draw_profiles(ax: Axes, panels: Sequence[Panel], subtitles: Sequence[str]) -> None:
    """Like panels in a grid, on one scale, with their labels on its outer edges."""
    count, first = len(panels), panels[0]
    across = count if count < 4 else 2 if count == 4 else 3 if count < 13 else 4 if count < 21 else 5
    down, width = math.ceil(count / across), min(PAGE_WIDTH, 2.4 * across + 1)
    height = min(1.6, 9 / down + 0.1 if down < 7 else 1.2) + 0.15 * any(subtitles)
    names = (first.ticks or {}).values()
    width, _ = suggest_size(ax, width, down * height + room_for(names) + 0.3)
    letters = max(10, int(72 * (width - 0.5 - 0.5 * bool(first.legend)) / across / (0.9 * LETTER_WIDTH)))
    cells, (low, high) = divided(ax, down, across).ravel(), extents(panels)[1]
    for place, (cell, panel, subtitle) in enumerate(zip(cells, panels, subtitles, strict=False)):
        draw_panel(cell, panel, legend=False)
        title = panel.title.replace(" (", "\n(") if len(panel.title) > letters + 4 else panel.title
        lines = [title, wrapped(subtitle, letters)]
        cell.set_title("\n".join(filter(None, lines)), size=FONT_SIZE, pad=3)
        cell.set_ylim(low - 0.04 * (high - low), high + 0.04 * (high - low))
        if place % across:
            cell.set_ylabel("")
            cell.tick_params(labelleft=False)
        else:
            cell.set_ylabel(wrapped(panel.y_title, 20))
        if place < (count - across if are_level(names) else (down - 1) * across):
            cell.set_xlabel("")
            cell.tick_params(labelbottom=False)
    for cell in cells[count:]:
        cell.remove()
    add_legend(cells[across - 1], first.legend, rows=8)


def draw_grid(ax: Axes, contents: Contents) -> None:
    """The nodes of a map in their places, darker for more members. Where there is room, each shows its profile."""
    clustering: Any = contents.clustering
    centers, sizes = clustering.grid.positions, clustering.sizes
    corners, radius = (6, 1 / math.sqrt(3)) if clustering.grid.topology == "hexagonal" else (4, 1 / math.sqrt(2))
    angles = (np.arange(corners) + (corners == 4) / 2) * 2 * np.pi / corners
    outlines = centers[:, None] + radius * np.column_stack([np.sin(angles), np.cos(angles)])
    nodes = PolyCollection(outlines, array=sizes, cmap="Blues", clim=(0, 2 * sizes.max()), edgecolor="white", lw=0.8)
    ax.add_collection(nodes)
    extent = np.ptp(outlines.reshape(-1, 2), axis=0)
    pitch = min(1.2, float((PAGE_WIDTH - 1) / extent.max()))
    suggest_size(ax, pitch * extent[0] + 0.9, max(pitch * extent[1] + 0.1, 1.5))
    ax.set(aspect="equal", xlim=(-0.5, extent[0] - 0.5), ylim=(outlines[..., 1].max(), outlines[..., 1].min()))
    ax.set_axis_off()
    key = ax.figure.colorbar(nodes, ax=ax, shrink=0.6, label="members").ax
    key.set_ylim(0, sizes.max())
    frame(key)
    if extent.max() > MAX_NODES_ACROSS:
        return
    labels = np.flatnonzero(sizes).tolist()
    panels = cluster_profiles(contents, labels)
    x_range, y_range = extents(panels)
    lines, colors = [], []
    for node, panel in zip(labels, panels, strict=True):
        x, y = centers[node]
        for each in panel.series:
            xs, ys = np.interp(each.xs, x_range, (x - 0.42, x + 0.42)), np.interp(each.ys, y_range, (y + 0.3, y - 0.3))
            lines.append(np.column_stack([xs, ys]))
            colors.append(each.color if each.name else INK)
        for text, offset in ((str(node + 1), -0.36), (f"n = {sizes[node]:,}", 0.36)):
            ax.text(x, y + offset, text, ha="center", va="center", size=min(FONT_SIZE, 11 * pitch))
    ax.add_collection(LineCollection(lines, colors=colors, linewidths=0.8))


def draw_dot_plot(ax: Axes, contents: Contents) -> None:
    """Each group's leading gene sets, with a dot wherever one is significant. A single list is spread out by fold."""
    functions = contents.functions
    leading = [row for rows in functions.values() for row in rows[: max(1, MAX_TERMS // (len(functions) + 1))]]
    terms = dict(list({row["gene_set"]: row["label"] for row in leading}.items())[:MAX_TERMS])
    dots = [row for row in contents.rows("enrichment.tsv", significant=True) if row["gene_set"] in terms]
    groups = list(dict.fromkeys(row["cluster"] for row in dots))
    names = [wrapped(name, 50) for name in terms.values()]
    lines = max(name.count("\n") for name in names) + 1
    suggest_size(
        ax,
        min(PAGE_WIDTH + 2, 0.06 * min(max(map(len, names)), 50) + max(0.2 * len(groups), 1.6) + 1.2),
        max(2.4, len(terms) * max(0.17, 0.11 * lines) + room_for(list(map(str, groups))) + 0.4),
    )
    overlaps = np.array([row["overlap"] for row in dots], float)
    strengths = -np.log10(np.clip([row["q_value"] for row in dots], 1e-300, 1))
    area = 90 / overlaps.max()  # square points for each gene
    points = ax.scatter(
        [groups.index(row["cluster"]) if groups[1:] else row["fold"] for row in dots],
        [list(terms).index(row["gene_set"]) for row in dots],
        s=overlaps * area,
        c=strengths,
        cmap="viridis_r",
        norm=LogNorm(1, max(strengths.max(), 5)),
        edgecolors="black",
        linewidths=0.3,
    )
    frame(ax, "left", "bottom")
    ax.set_yticks(range(len(terms)), names)
    ax.set(ylim=(len(terms) - 0.4, -0.6), xlabel="fold enrichment", axisbelow=True, xmargin=0.1)
    if groups[1:]:
        name_ticks(ax.xaxis, dict(enumerate(map(str, groups))))
        noun = "group" if contents.clustering is None else contents.cluster_name(0).split()[0].lower()
        ax.set(xlim=(-0.6, len(groups) - 0.4), xlabel=noun)
    ax.grid(color=PALE, linewidth=0.3)
    key = ax.figure.colorbar(points, ax=ax, shrink=0.4, aspect=12, anchor=(0, 0), label="\N{MINUS SIGN}log10 q").ax
    frame(key)
    key.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_locator=NullLocator())
    counts = sorted({max(1, int(float(f"{overlaps.max() / part:.1g}"))) for part in (1.3, 3, 10)})
    samples = [ax.scatter([], [], s=count * area, c="white", edgecolors="black", linewidths=0.4) for count in counts]
    legend = ax.legend(samples, list(map(str, counts)), title="genes", loc="upper left", bbox_to_anchor=(1, 1))
    legend.set_in_layout(False)  # the colour bar has made room for it
