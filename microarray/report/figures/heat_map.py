"""The figure of a heat map. Its bars, trees and keys are insets, so that all of it fits one pair of axes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from microarray.report.figures.canvas import (
    FONT_SIZE,
    LETTER_WIDTH,
    LINE_HEIGHT,
    PAGE_WIDTH,
    frame,
    name_ticks,
    plain,
    room_for,
    suggest_size,
    wrapped,
)
from microarray.report.heat_map import MAX_NAMED_ROWS, PALETTE, SHADES, Bar, HeatMap, Side
from microarray.report.style import INK, MISSING

_LINE = 1.1 * LINE_HEIGHT / 72  # inches, as are these:
_BAR, _SPACING, _NUMBERS, _TREE, _KEY = 0.1, 0.02, 0.3, 0.6, 0.8
_SWATCH, _MAX_COLUMN = 0.25, 6  # beside a legend's name; of legends beside the map
_MAX_LINES, _LEGEND_LETTERS = 60, 26  # of text, down a page and across a legend
_LEGEND_STYLE: Any = {"alignment": "left", "borderaxespad": 0, "borderpad": 0, "handlelength": 0.9, "labelspacing": 0.2}
_LEGEND_STYLE |= {"handletextpad": 0.5, "columnspacing": 1}

Legends = Mapping[str, Mapping[str, str]]  # the colour of each class, by the title of its bar


def draw_heat_map(ax: Axes, shown: HeatMap) -> None:
    """The axes count columns and rows from the top left corner, so that row i lies between i and i + 1."""
    rows, columns = len(shown.rows.names), len(shown.columns.names)
    values = np.where(shown.cells == SHADES, np.nan, (2 * shown.cells.astype(float) / (SHADES - 1) - 1) * shown.limit)
    colors = ListedColormap(PALETTE[:SHADES] / 255).with_extremes(bad=MISSING)
    limits: dict[str, Any] = {"vmin": -shown.limit, "vmax": shown.limit, "extent": (0, columns, rows, 0)}
    image = ax.imshow(values, colors, aspect="auto", interpolation="nearest", **limits)
    frame(ax)
    ax.yaxis.tick_right()
    named = shown.rows.names if rows <= MAX_NAMED_ROWS else ()
    name_ticks(ax.yaxis, {row + 0.5: name for row, name in enumerate(named)}, all_or_none=True)
    titles = {column + 0.5: name for column, name in enumerate(shown.columns.names)}
    name_ticks(ax.xaxis, titles, all_or_none=shown.columns.is_clustered)
    left, top = _draw_side(ax, shown.rows, "left"), _draw_side(ax, shown.columns, "top")

    legends = {bar.title: bar.legend for bar in shown.columns.bars if bar.legend}
    legends |= {"": {"missing": MISSING}} if shown.has_missing else {}
    is_named = not shown.columns.is_clustered or columns <= _MAX_LINES
    margins = top + room_for(shown.columns.names if is_named else ()) + 0.2
    keys = max(0.8, _inches([name for title, legend in legends.items() for name in (title, *legend)], _LEGEND_LETTERS))
    width = min(left + max(1, 0.25 * columns) + _inches(named) * (rows <= _MAX_LINES) + keys + 0.5, PAGE_WIDTH)
    column = _KEY + _LINE + sum(map(_depth, legends.values()))
    height = max(_LINE * rows if rows <= _MAX_LINES else 5, _KEY + 2 * _LINE)
    indent = max(left, _inches([bar.title for bar in shown.columns.bars], 30)) + 0.2
    further = max(column - height, 0) if column <= _MAX_COLUMN else _rows_depth(legends, width - indent)
    width, height = suggest_size(ax, width, height + further + margins)
    height -= margins

    right, corner = 0.12 + _inches(named) * (rows * LINE_HEIGHT / 72 < height + margins), _inches_from(ax, 1, 1)
    key = ax.inset_axes((right, -_KEY, _BAR, _KEY), transform=corner)
    ax.figure.colorbar(image, cax=key, ticks=[-shown.limit, 0, shown.limit], format="{x:g}")
    key.set_ylabel(shown.unit.replace(" minus ", " minus\n"))
    frame(key)
    if column <= min(height + _SPACING, _MAX_COLUMN):
        _draw_legends(ax, legends, corner, (right, -_KEY - _LINE))
        return
    # Too many classes for a column go in rows below. Only a size that was given can force them to shrink.
    room, scales = width - indent, np.linspace(1, 0.4, 13).tolist()
    scale = next((each for each in scales if each * _rows_depth(legends, room / each) <= height / 2), scales[-1])
    is_named = is_named or columns * LINE_HEIGHT / 72 < room
    below = 0.15 + _inches(shown.columns.names) * is_named
    _draw_legends(ax, legends, _inches_from(ax, 0, 0), (0, -below), room, scale)


def _across(legend: Mapping[str, str], room: float) -> int:
    """The entries that fit side by side in so many inches."""
    return max(1, int(room / (_inches(list(legend), _LEGEND_LETTERS) + _SWATCH)))


def _depth(legend: Mapping[str, str], room: float = 0) -> float:
    """The inches that a legend takes downwards, with its title and a space."""
    lines = sorted((wrapped(name, _LEGEND_LETTERS).count("\n") + 1 for name in legend), reverse=True)
    return _LINE * (sum(lines[: math.ceil(len(lines) / _across(legend, room))]) + 1.5)


def _rows_depth(legends: Legends, room: float) -> float:
    return sum(_depth(legend, room) for legend in legends.values())


def _draw_legends(
    ax: Axes, legends: Legends, corner: Any, start: tuple[float, float], room: float = 0, scale: float = 1
) -> None:
    """One below the other from `start`, in inches from a corner, each in as many columns as `room` holds."""
    x, y = start
    for title, legend in legends.items():
        patches = [Patch(color=color) for color in legend.values()]
        names = [wrapped(name, _LEGEND_LETTERS) for name in legend]
        place = {"loc": "upper left", "bbox_to_anchor": (x, y), "bbox_transform": corner, "title": plain(title)}
        options = _LEGEND_STYLE | place | dict.fromkeys(("fontsize", "title_fontsize"), scale * FONT_SIZE)
        ax.add_artist(Legend(ax, patches, names, ncols=_across(legend, room / scale), **options)).set_clip_on(False)
        y -= scale * _depth(legend, room / scale)


def _inches_from(ax: Any, x: float, y: float) -> Any:
    """Coordinates in inches from a corner of the axes, which hold at any size of the figure."""
    return ax.figure.dpi_scale_trans + ScaledTranslation(x, y, ax.transAxes)


def _inches(names: Sequence[str], most: int = 40) -> float:
    """About the length of the longest."""
    return min(max(map(len, names), default=0), most) * LETTER_WIDTH / 72


def _draw_side(ax: Axes, side: Side, edge: str) -> float:
    """The bars, last first, and then the tree, outwards from the left or the top edge. Returns the room they take."""
    is_top, offset = edge == "top", _SPACING
    inches = _inches_from(ax, 0, is_top)

    def strip(thickness: float) -> Axes:
        """Axes whose one side counts along the edge, and whose other goes from 0 to 1 outwards."""
        if is_top:
            inset = ax.inset_axes((0, offset, 1, thickness), transform=blended_transform_factory(ax.transAxes, inches))
            inset.set(xlim=ax.get_xlim(), ylim=(0, 1), xticks=[], yticks=[])
        else:
            bounds = (-offset - thickness, 0, thickness, 1)
            inset = ax.inset_axes(bounds, transform=blended_transform_factory(inches, ax.transAxes))
            inset.set(xlim=(1, 0), ylim=ax.get_ylim(), xticks=[], yticks=[])
        frame(inset)
        return inset

    turn = slice(None, None, 1 if is_top else -1)  # of a point's place and height, into its x and y
    for bar in reversed(side.bars):
        inset = strip(_BAR)
        boxes = np.reshape(
            [[(run.start, 0), (run.stop, 0), (run.stop, 1), (run.start, 1)] for run in bar.runs], (-1, 4, 2)
        )
        inset.add_collection(PolyCollection(list(boxes[..., turn]), fc=[run.color for run in bar.runs], lw=0), False)
        offset += _BAR + _SPACING
        if side.is_clustered and bar is side.bars[-1] and bar.title == "cluster":
            offset += _number_clusters(ax, inset, bar, is_top)
        if is_top:
            inset.set_yticks([0.5], [plain(bar.title, 30)])
    if side.branches is not None:
        inset = strip(_TREE)
        inset.add_collection(LineCollection(list(side.branches[..., turn]), colors=INK, lw=0.5, clip_on=False), False)
        offset += _TREE
    return offset if is_top else offset + 0.6 * bool(side.bars)


def _number_clusters(ax: Axes, inset: Axes, bar: Bar, is_top: bool) -> float:
    """Number the clusters beside their bar, and part them by white lines. Returns the room that the numbers take."""
    axis: Any = inset.xaxis if is_top else inset.yaxis
    axis.set_ticks_position("top" if is_top else "left")
    name_ticks(axis, {(run.start + run.stop) / 2: run.level for run in bar.runs})
    frame(inset)
    if len(bar.runs) <= _MAX_LINES:
        for run in bar.runs[1:]:
            (ax.axvline if is_top else ax.axhline)(run.start, color="white", linewidth=0.7)
    return _LINE + _SPACING if is_top else _NUMBERS
