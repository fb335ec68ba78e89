"""The small pictures of the page and of a notebook, as SVG and PNG. They take milliseconds, without matplotlib."""

import base64
import io
import math

import numpy as np
from markupsafe import Markup, escape

from microarray.core.arrays import Codes, Floats
from microarray.core.motif import Motif
from microarray.report.heat_map import PALETTE
from microarray.report.motifs import logo_letters
from microarray.report.panels import Panel, Series, extents
from microarray.report.style import spaced

_LETTER_WIDTH = 6.6  # pixels, of a label
_MAX_TICKS, _MAX_TICK_LENGTH = 12, 4  # of many long names, the few that fit would say nothing
_CAPITAL_HEIGHT = 0.73  # of Helvetica and its likes


def logo(motif: Motif, height: int = 36, max_width: int = 190) -> Markup:
    """A logo without axes. Its full height is the most information that a position can have."""
    width = min(round(0.4 * height) * motif.width, max_width)
    pitch, per_bit = width / motif.width, height / math.log2(motif.alphabet.size)
    letters = "".join(
        f'<text transform="matrix({pitch / 100:.3f} 0 0 {bits * per_bit / (100 * _CAPITAL_HEIGHT):.4f} '
        f'{(position - 1) * pitch:.1f} {height - bottom * per_bit:.1f})" textLength="100" '
        f'lengthAdjust="spacingAndGlyphs" fill="{color}">{letter}</text>'
        for letter, position, bottom, bits, color in logo_letters(motif)
    )
    return _svg(motif.consensus, width, height, f'<g style="font:bold 100px Helvetica,Arial,sans-serif">{letters}</g>')


def sketch(panel: Panel, width: int, height: int, y_range: tuple[float, float] | None = None) -> Markup:
    """A panel with the ends of its y axis, and those labels of its x axis that fit."""
    x_range, own_y_range = extents([panel])
    low, high = y_range or own_y_range
    if panel.ticks and panel.series[0].kind == "dots":  # groups, which need room for their names
        x_range = x_range[0] - 0.5, x_range[1] + 0.5
    y_ticks = {y: _number(y, high - low) for y in ([low, 0, high] if low < 0 < high else [low, high])}
    left, bottom = 8 + round(_LETTER_WIDTH * max(5, *map(len, y_ticks.values()))), height - 15

    def pixels(xs: Floats, ys: Floats) -> Floats:
        across, down = np.interp(xs, x_range, (left, width - 8)), np.interp(ys, (low, high), (bottom - 3, 6))
        return np.column_stack([across, down])

    parts = [f'<path class="axis" d="M{left - 3} 3V{bottom}H{width - 4}"/>']
    heights = dict(zip(pixels(np.zeros(len(y_ticks)), np.array(list(y_ticks)))[:, 1].tolist(), y_ticks, strict=True))
    for y in spaced(dict.fromkeys(heights, 10)):
        parts.append(_text(left - 6, y + 3, y_ticks[heights[y]], "end"))
        parts += [f'<path class="axis" d="M{left} {y:.0f}H{width - 4}"/>'] * (heights[y] == 0)
    first, last = x_range
    ticks = panel.ticks or {x: _number(x, last - first) for x in {first, last, *([0] if first < 0 < last else [])}}
    if len(ticks) > _MAX_TICKS and max(map(len, ticks.values())) > _MAX_TICK_LENGTH:
        ticks = {sum(x_range) / 2: "samples, in the table's order"}
    widths = {x: _LETTER_WIDTH * (len(text) + 0.2) for x, text in ticks.items()}
    places = dict(zip(np.interp(list(ticks), x_range, (left, width - 8)).tolist(), ticks, strict=True))
    inside = {x: widths[tick] for x, tick in places.items() if widths[tick] / 2 < min(x, width + 16 - x)}
    parts += [_text(x, height - 3, ticks[places[x]], "middle") for x in spaced(inside)]
    for series in panel.series:
        bounds = [pixels(series.xs[: len(ys)], ys) for ys in (series.ys, series.lows, series.highs) if ys is not None]
        parts.append(_series(series, *bounds))
    for x, y, text in panel.marks:
        across, down = pixels(np.array([x]), np.array([y]))[0].tolist()
        side = (-5, "end") if 2 * across > width else (5, "start")
        parts.append(_text(across + side[0], down + 3, text, side[1]))
    return _svg(panel.title or panel.x_title, width, height, "".join(parts))


def _series(series: Series, points: Floats, lows: Floats | None = None, highs: Floats | None = None) -> str:
    """From the pixels of the series' values, and of its bounds."""
    stroke = f'fill="none" stroke="{series.color}" stroke-linecap="round"'
    if series.kind == "bars" and lows is not None:
        pitch = np.ptp(points[:, 0]) / max(len(points) - 1, 1)
        steps = path_steps(np.stack([lows, points], axis=1) + np.array([pitch / 2, 0]))
        return f'<path stroke="{series.color}" stroke-width="{0.85 * pitch:.1f}" d="{steps}"/>'
    if series.kind == "dots":
        dots = np.unique(points[np.isfinite(points).all(axis=1)].round(), axis=0)
        size = 2.5 if len(points) > 500 else 6
        ranges = "" if lows is None or highs is None else path_steps(np.stack([lows, highs], axis=1))
        return f'<path {stroke} d="{ranges}"/><path {stroke} stroke-width="{size}" d="{path_steps(dots[:, None])}"/>'
    edges = np.flatnonzero(np.diff(np.isfinite(points[:, 1]), prepend=False, append=False)).reshape(-1, 2).tolist()
    band = ""
    if lows is not None and highs is not None:
        outlines = "".join(path_steps(np.vstack([lows[a:b], highs[a:b][::-1]])[None]) for a, b in edges)
        band = f'<path fill="{series.color}" opacity=".17" d="{outlines}"/>'
    line = "".join(path_steps(points[None, start:stop]) for start, stop in edges)
    return f'{band}<path {stroke} stroke-width="{1.8 if len(points) < 60 else 1.1}" d="{line}"/>'


def path_steps(lines: Floats, decimals: int = 1) -> str:
    """The `d` of an SVG path, from lines by points by x and y. A line of one point is a dot."""
    lines = lines[np.isfinite(lines).all(axis=(1, 2))]
    pattern: str = ("M" + f"%.{decimals}f %.{decimals}f " * lines.shape[1] + "h0") * len(lines)
    return pattern % tuple(lines.ravel().tolist())


def png(cells: Codes) -> str:
    """The cells of a heat map, as the address of a picture."""
    from PIL import Image  # motif pages have no picture, and need not wait for it

    image = Image.fromarray(cells)
    image.putpalette(PALETTE.tobytes())
    image.save(out := io.BytesIO(), "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(out.getvalue()).decode()}"


def _number(value: float, span: float) -> str:
    """To about two digits of its axis's span."""
    rounded = round(value, max(0, 1 - math.floor(math.log10(span)))) + 0.0  # which turns -0.0 into 0.0
    text = f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e9 else f"{rounded:.4g}"
    return text.replace("-", "\N{MINUS SIGN}")


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def _svg(title: str, width: int, height: int, content: str) -> Markup:
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    return Markup(f'<svg {size} role="img" aria-label="{escape(title)}">{content}</svg>')
