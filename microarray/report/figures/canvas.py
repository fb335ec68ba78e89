"""Figures, grids of axes and panels, with labels that give way to each other at any size."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from microarray.report.panels import Panel, Series, extents
from microarray.report.style import PALE, label, spaced

Size = tuple[float, float]  # in inches

PAGE_WIDTH = 7.2  # inches: two columns of a journal
FONT_SIZE = 7  # points, as journals ask
LETTER_WIDTH, LINE_HEIGHT = 0.66 * FONT_SIZE, 1.2 * FONT_SIZE  # points, at most
MAX_MARKERS = 16  # a line of more points is drawn without them
_MAX_LEVEL_LABEL, _MAX_LEVEL_LETTERS = 5, 24  # in one label, or in all; longer labels stand upright
_MAX_VECTOR_DOTS = 2000  # more go into a PDF as a picture
_STYLE: Any = {
    **dict.fromkeys(("font.size", "axes.labelsize", "legend.fontsize", "legend.title_fontsize"), FONT_SIZE),
    **dict.fromkeys(("axes.titlesize", "figure.labelsize"), FONT_SIZE + 0.5),
    "legend.frameon": False,
    "pdf.fonttype": 42,  # so that text can be edited
    "svg.fonttype": "none",
    "svg.hashsalt": "microarray",  # so that a run can be repeated to the byte
}


class Figure(matplotlib.figure.Figure):
    """A figure that pyplot does not know of, so it needs no display and no closing."""

    has_given_size = False

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        """Save at 300 dots to the inch, with text that can be edited."""
        with matplotlib.rc_context(_STYLE):
            keywords.setdefault("dpi", 300)
            super().savefig(*arguments, **keywords)

    def content(self, file_format: str, dpi: int = 300) -> bytes:
        """The figure's file, without a date."""
        options = {"pdf": {"metadata": {"CreationDate": None}}, "svg": {"metadata": {"Date": None}}}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(out := io.BytesIO(), format=file_format, dpi=dpi, **options.get(file_format, {}))
        return out.getvalue()

    def _repr_png_(self) -> bytes:
        return self.content("png", 130)


def figure_of(draw: Callable[[Axes], None], ax: Axes | None = None, figsize: Size | None = None) -> Any:
    """Draw in our style, on the user's axes or on a new figure, and return the figure."""
    with matplotlib.rc_context(_STYLE):
        figure: Any = ax.figure.figure if ax else Figure(layout="constrained", dpi=150)
        if figsize:
            figure.set_size_inches(figsize)
            figure.has_given_size = True
        draw(ax or figure.add_subplot())
    return figure


def suggest_size(ax: Axes, width: float, height: float) -> Size:
    """Set the size of a figure of our own, unless one was given. Returns the size that there is to draw in."""
    if not isinstance(ax.figure, Figure):
        return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi
    if not ax.figure.has_given_size:
        ax.figure.set_size_inches(width, height)
    return ax.figure.get_figwidth(), ax.figure.get_figheight()


def divided(ax: Axes, rows: int, columns: int, **ratios: Any) -> Any:
    """A grid of axes, as an array, in place of one."""
    if (rows, columns) == (1, 1):
        return np.array([[ax]])
    figure, place = ax.figure, ax.get_subplotspec()
    if not ax.figure.figure.get_constrained_layout():  # then nothing else makes room for the titles
        ratios |= {"hspace": 0.8, "wspace": 0.3}
    if place is None or isinstance(figure, Figure):
        box = dict(zip(("left", "bottom", "right", "top"), ax.get_position().extents, strict=True))
        grid = figure.add_gridspec(rows, columns, **ratios, **({} if place else box))
    else:
        grid = place.subgridspec(rows, columns, **ratios)  # type: ignore[assignment]
    ax.remove()
    return grid.subplots(squeeze=False)


def plain(text: str, most: int = 60) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return label(text, most).replace("$", r"\$")


def wrapped(text: str, letters: int) -> str:
    """A term on as many lines as it needs."""
    return "\n".join(map(plain, textwrap.wrap(text, min(letters, 60), max_lines=6, placeholder=" …")))


def frame(ax: Axes, *spines: str) -> None:
    """Thin lines and small ticks, and only these spines."""
    ax.tick_params(labelsize=FONT_SIZE, length=2.5 * bool(spines), width=0.6, pad=2)
    for name, spine in ax.spines.items():
        spine.set(visible=name in spines, linewidth=0.6)
    for text in (ax.xaxis.label, ax.yaxis.label, ax.xaxis.offsetText, ax.yaxis.offsetText):
        text.set_fontsize(FONT_SIZE)


class _Spaced(Locator):
    """Ticks at those labels that have room, at the size at which the axes are drawn."""

    def __init__(self, widths: Mapping[float, float], all_or_none: bool) -> None:
        self._widths, self._all_or_none = widths, all_or_none

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        pixels = axis.axes.bbox.width if axis.axis_name == "x" else axis.axes.bbox.height
        per_point = np.ptp(axis.get_view_interval()) * axis.axes.figure.dpi / 72 / max(pixels, 1)
        kept = spaced({place: width * per_point for place, width in self._widths.items()})
        return [] if self._all_or_none and len(kept) < len(self._widths) else kept


def name_ticks(axis: Axis, names: Mapping[float, str], *, all_or_none: bool = False) -> None:
    """Label places along an axis, with as many of the names as fit."""
    is_x = axis is axis.axes.xaxis
    is_uneven = len(set(np.diff(sorted(names)).round(9))) > 1  # as times are, of which only numbers fit level
    is_level = is_x and are_level(names.values()) and not (is_uneven and any(map(str.isalpha, "".join(names.values()))))
    widths = {place: (len(name) + 0.2) * LETTER_WIDTH if is_level else LINE_HEIGHT for place, name in names.items()}
    axis.set_major_locator(_Spaced(widths, all_or_none))
    axis.set_major_formatter(FuncFormatter(lambda place, _: plain(names.get(place, ""), 40)))
    axis.set_tick_params(labelrotation=90 * (is_x and not is_level))


def are_level(names: Collection[str]) -> bool:
    """Whether the labels along an x axis are short enough to be written level."""
    return max(map(len, names), default=0) <= _MAX_LEVEL_LABEL or sum(map(len, names)) <= _MAX_LEVEL_LETTERS


def room_for(names: Collection[str]) -> float:
    """About the inches that the labels along an x axis take below it."""
    return (LINE_HEIGHT if are_level(names) else 0.85 * min(max(map(len, names)), 40) * LETTER_WIDTH) / 72


def add_legend(ax: Axes, colors: Mapping[str, str], rows: int = 12) -> None:
    """A legend to the right of the axes, where it hides no data."""
    if colors:
        options: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderaxespad": 0.3}
        patches, names = [Patch(color=color) for color in colors.values()], list(map(plain, colors))
        ax.legend(patches, names, ncols=math.ceil(len(colors) / rows), handlelength=0.8, labelspacing=0.3, **options)


def draw_panel(ax: Axes, panel: Panel, *, legend: bool = True) -> None:
    """A panel on real data axes, to which the caller can add."""
    frame(ax, "left", "bottom")
    for series in panel.series:
        _draw_series(ax, series)
    (left, right), (low, high) = extents([panel])
    if low < 0 < high:
        ax.axhline(0, color=PALE, linewidth=0.5, zorder=0)
    ax.set(title=plain(panel.title, 80), xlabel=plain(panel.x_title), ylabel=plain(panel.y_title))
    if panel.ticks:
        name_ticks(ax.xaxis, panel.ticks)
    if panel.ticks and panel.series[0].kind == "dots":
        ax.set_xlim(left - 0.5, right + 0.5)
    if panel.series[0].kind == "bars":
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    for x, y, text in panel.marks:
        side = -1 if 2 * x > left + right else 1  # towards the middle
        align = "left" if side > 0 else "right"
        mark = ax.annotate(plain(text), (x, y), (3 * side, 1), textcoords="offset points", ha=align)
        mark.set(size=FONT_SIZE - 1, bbox={"color": "white", "alpha": 0.7, "pad": 0, "linewidth": 0})
    add_legend(ax, panel.legend if legend else {})


def _draw_series(ax: Axes, series: Series) -> None:
    kind, xs, ys, color, name, lows, highs = series
    common: dict[str, Any] = {"color": color, "label": plain(name)}
    if kind == "bars":
        ax.stairs(ys, xs, baseline=lows, fill=True, **common)
    elif kind == "dots":
        is_dense = len(xs) > _MAX_VECTOR_DOTS / 4
        ax.plot(
            xs, ys, "o", markersize=1.8 if is_dense else 3.5, mew=0, rasterized=len(xs) > _MAX_VECTOR_DOTS, **common
        )
        if lows is not None and highs is not None:
            ax.vlines(xs, lows, highs, color=color, linewidth=0.8)
    else:
        is_sparse = len(xs) <= MAX_MARKERS
        ax.plot(xs, ys, "o-" if is_sparse else "-", markersize=2.5, linewidth=1.2 if is_sparse else 0.8, **common)
        if lows is not None and highs is not None:
            ax.fill_between(xs, lows, highs, color=color, alpha=0.17, linewidth=0)


def draw_single(ax: Axes, panel: Panel) -> None:
    """A figure of one panel."""
    suggest_size(ax, 3.5 + 1.2 * bool(panel.legend), 1.6 if panel.series[0].kind == "bars" else 2.8)
    draw_panel(ax, panel)


def draw_row(ax: Axes, panels: Sequence[Panel]) -> None:
    """Unlike panels side by side, each with its own axes."""
    suggest_size(ax, PAGE_WIDTH + 1.3 * (len(panels) - 2), 2.4)
    for place, (cell, panel) in enumerate(zip(divided(ax, 1, len(panels))[0], panels, strict=True)):
        draw_panel(cell, panel, legend=place in (0, len(panels) - 1))
