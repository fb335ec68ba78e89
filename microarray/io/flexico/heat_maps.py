"""FlexiCo's two heat maps. Pillow draws them in milliseconds, so they can be refreshed while the search runs."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from microarray.core.arrays import Floats, Indices
from microarray.core.table import Table

BINARY_MAP, CONTINUOUS_MAP = "heatmap_binary.png", "heatmap_continuous.png"

_MAX_PIXELS = 1200  # across or down; a larger table shows evenly spaced rows and columns
_CELL, _LINE, _MARGIN, _LABEL_ROOM = 18, 12, 40, 90  # pixels
_SHADES = 253  # of the palette, which ends with the colours of missing values, ink and paper
_MISSING, _INK, _PAPER = range(_SHADES, 256)
_BINARY_COLOURS = [(240, 240, 240), (33, 102, 172)]
_CONTINUOUS_COLOURS = [(33, 102, 172), (247, 247, 247), (178, 24, 43)]


def heat_maps(table: Table, binary_columns: int, labels: Indices) -> dict[str, bytes]:
    """A PNG of each kind of column that the table has, with the rows in the order of their clusters."""
    rows = np.flatnonzero(labels >= 0)
    rows = rows[np.argsort(labels[rows], kind="stable")][_pixels(len(rows))]
    bits, numbers = np.split(table.values[rows], [binary_columns], axis=1)
    names, maps = table.column_names, {}
    if bits.size:
        maps[BINARY_MAP] = _draw(bits, names[:binary_columns], labels[rows], _BINARY_COLOURS, "light 0, blue 1")
    if (finite := numbers[np.isfinite(numbers)]).size:
        low, high = np.sort(finite)[[len(finite) // 100, -1 - len(finite) // 100]]
        if low < 0 < high:  # so that white is zero
            low, high = -max(-low, high), max(-low, high)
        shades, key = (numbers - low) / (high - low or 1), f"blue {low:.3g}, red {high:.3g}"
        maps[CONTINUOUS_MAP] = _draw(shades, names[binary_columns:], labels[rows], _CONTINUOUS_COLOURS, key)
    return maps


def _pixels(cells: int) -> Indices:
    """The cell that each pixel shows."""
    pixels = min(_MAX_PIXELS, cells * _CELL)
    pixels -= pixels % cells if cells <= pixels else 0
    return np.arange(pixels) * cells // pixels


def _draw(
    shades: Floats, names: Sequence[str], labels: Indices, colours: list[tuple[int, int, int]], key: str
) -> bytes:
    """`shades` runs from 0 to 1, and has a row for each line of pixels."""
    columns = _pixels(len(names))
    height, width, font = len(shades), len(columns), ImageFont.load_default_imagefont()
    cells = np.nan_to_num(np.rint(shades.clip(0, 1) * (_SHADES - 1)), nan=_MISSING).astype(np.uint8)[:, columns]
    picture = Image.new("L", (max(width, 220) + 2 * _MARGIN, _LABEL_ROOM + height + _MARGIN), _PAPER)
    picture.paste(Image.fromarray(np.ascontiguousarray(cells)), (_MARGIN, _LABEL_ROOM))
    pen = ImageDraw.Draw(picture)
    pen.text((_MARGIN, _LABEL_ROOM + height + _LINE), f"{key}, grey missing", _INK, font)

    tops = np.flatnonzero(np.diff(labels, prepend=-1)).tolist()
    for top, bottom in zip(tops, [*tops[1:], height], strict=True):
        if bottom - top >= _LINE:
            pen.line([(4, _LABEL_ROOM + top), (_MARGIN + width - 1, _LABEL_ROOM + top)], _INK)
            pen.text((8, _LABEL_ROOM + (top + bottom - _LINE) // 2), str(labels[top] + 1), _INK, font)

    headings = Image.new("L", (_LABEL_ROOM - 4, width), _PAPER)  # written across, then stood on end
    for column in range(0, len(names), -(-_LINE * len(names) // width)):
        middle = (2 * column + 1) * width // (2 * len(names))
        text = names[column][:14].encode("latin-1", "replace").decode("latin-1")  # all that the font has
        ImageDraw.Draw(headings).text((0, middle - _LINE // 2), text, _INK, font)
    picture.paste(headings.transpose(Image.Transpose.ROTATE_90), (_MARGIN, 0))

    picture.putpalette(_palette(colours))
    picture.save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()


def _palette(colours: list[tuple[int, int, int]]) -> bytes:
    steps = np.linspace(0, len(colours) - 1, _SHADES)
    ramp = np.column_stack([np.interp(steps, range(len(colours)), channel) for channel in zip(*colours, strict=True)])
    return np.vstack([ramp, [[150] * 3, [0] * 3, [255] * 3]]).astype(np.uint8).tobytes()
