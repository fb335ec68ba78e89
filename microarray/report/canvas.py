"""Drawings as matplotlib figures. Importing this takes half a second."""

import io
import warnings
from functools import cache

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.textpath import TextPath
from matplotlib.transforms import Bbox, BboxTransform

from microarray.report.shapes import Drawing, Letter, Path, Picture, Shape, Text

_PIXELS_PER_INCH = 96
_POINTS = 72 / _PIXELS_PER_INCH  # in a pixel
_NARROWER = 0.9  # matplotlib's font is wider than the page's
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def as_figure(drawing: Drawing) -> Figure:
    """A figure that pyplot does not know of, so it needs no display and no closing."""
    figure = Figure(figsize=(drawing.width / _PIXELS_PER_INCH, drawing.height / _PIXELS_PER_INCH), dpi=192)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    for layer, shape in enumerate(drawing.shapes):
        _draw(axes, shape, layer)
    axes.set(xlim=(0, drawing.width), ylim=(drawing.height, 0))
    return figure


def as_file(drawing: Drawing, file_format: str) -> bytes:
    """PNG or PDF: undated, so that a run can be repeated to the byte, and with text that can be edited."""
    options = {"metadata": {"CreationDate": None}} if file_format == "pdf" else {"pil_kwargs": {"compress_level": 3}}
    with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        as_figure(drawing).savefig(out := io.BytesIO(), format=file_format, **options)
    return out.getvalue()


def _draw(axes: Axes, shape: Shape, layer: int) -> None:
    match shape:
        case Path(parts, stroke, fill, width, opacity, dashed):
            outlines = (Outline(np.vstack([part, part[:1]]), closed=True) if fill else Outline(part) for part in parts)
            patch = PathPatch(
                Outline.make_compound_path(*outlines), facecolor=fill or "none", edgecolor=stroke or "none"
            )
            patch.set(linewidth=width * _POINTS, linestyle="--" if dashed else "-", alpha=opacity, zorder=layer)
            patch.set_joinstyle("round")
            axes.add_artist(patch)
        case Text(x, y, text, anchor, size, color, bold, upright):
            words = axes.text(x, y, text, parse_math=False, usetex=False, color=color, zorder=layer)
            words.set(size=size * _POINTS * _NARROWER, weight="bold" if bold else "normal", rotation=90 * upright)
            words.set(
                horizontalalignment=_ALIGNMENTS[anchor], verticalalignment="center_baseline", rotation_mode="anchor"
            )
        case Letter(x, y, width, height, letter, color):
            glyph, extent = _glyph(letter)
            place = BboxTransform(extent, Bbox.from_extents(x + 0.03 * width, y + height, x + 0.97 * width, y))
            axes.add_artist(PathPatch(glyph.transformed(place), facecolor=color, linewidth=0, zorder=layer))
        case Picture(x, y, width, height, cells, palette):
            bounds = (x, x + width, y + height, y)
            axes.imshow(palette[cells], extent=bounds, aspect="auto", interpolation="none", zorder=layer)


@cache
def _glyph(letter: str) -> tuple[Outline, Bbox]:
    glyph = TextPath((0, 0), letter, prop=FontProperties(family="DejaVu Sans", weight="bold"))
    return glyph, glyph.get_extents()
