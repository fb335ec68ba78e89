"""The evidence for a number of clusters."""

import numpy as np

from microarray.core.arrays import Sheet
from microarray.report.chart import Chart
from microarray.report.shapes import INK, MUTED, Drawing, Path, Text, line, polygon, series_color

_CRITERIA = {"stability": "stability: mean", "weakest": "stability: weakest cluster", "explained": "variance explained"}
_RULES = {
    "distinct": "the largest k with distinct clusters",
    "continuum": "a continuum; k is from the number of profiles",
    "no structure": "no structure",
}
_LEGEND_PITCH = 19


def choose_k_curves(sheet: Sheet, chosen: int) -> Drawing:
    """The columns of `choose_k.tsv`."""
    ks = np.asarray(sheet["k"])
    chart = _chart("Choosing k", (min(ks.min(), chosen), max(ks.max(), chosen)), (0, 1), "fraction", 56)
    for number, (column, name) in enumerate(_CRITERIA.items()):
        _add_series(chart, number, name, ks, np.asarray(sheet[column], float))
    if "separation" in sheet:  # 0.1.0 recorded neither this nor the rule
        _add_series(chart, len(_CRITERIA), "separation / 10", ks, np.minimum(np.asarray(sheet["separation"]) / 10, 1))
    rule = f": {_RULES[sheet['rule'][0]]}" if "rule" in sheet else ""
    x, y = chart.points(chosen, 1)[0]
    anchor = "start" if x < chart.left + chart.width / 2 else "end"
    chart.drawing.add(
        Path([line((x, y), (x, chart.bottom))], MUTED, dashed=True),
        Text(x, y - 11, f"k = {chosen}{rule}", anchor, color=INK, bold=True),
    )
    return chart.drawing


def bic_curves(sheet: Sheet, model: str, chosen: int) -> Drawing:
    """A curve for each model of `bic.tsv`, with the chosen fit ringed."""
    models, ks, scores = np.asarray(sheet["model"]), np.asarray(sheet["k"]), np.asarray(sheet["bic"], float)
    scores = np.where(np.isfinite(scores), scores, np.nan)
    low, high = np.nanmin(scores), np.nanmax(scores)
    margin = 0.04 * (high - low) or 1
    chart = _chart("BIC curves", (ks.min(), ks.max()), (low - margin, high + margin), "BIC (higher is better)", 92)
    for number, name in enumerate(dict.fromkeys(models.tolist())):
        _add_series(chart, number, name, ks[models == name], scores[models == name])
    best = (models == model) & (ks == chosen)
    for x, y in chart.points(ks[best], scores[best]):
        ring = polygon((x, y), 7)
        chart.drawing.add(
            Path([np.vstack([ring, ring[:1]])], INK, width=1.5),
            Text(x, y - 17, f"{model}, k = {chosen}", "middle", color=INK, bold=True),
        )
    return chart.drawing


def _chart(title: str, ks: tuple[int, int], y_range: tuple[float, float], y_title: str, margin: float) -> Chart:
    chart = Chart(Drawing(title, 860, 390), margin, 28, 650 - margin, 316, (ks[0] - 0.3, ks[1] + 0.3), y_range)
    chart.y_axis(y_title)
    chart.x_axis("number of clusters, k")
    return chart


def _add_series(chart: Chart, number: int, name: str, ks: np.ndarray, values: np.ndarray) -> None:
    color, dashed = series_color(number), series_color(number) in map(series_color, range(number))
    chart.curve(ks, values, color, 1.8, dashed=dashed)
    chart.dots(ks, values, color)
    x, y = chart.left + chart.width + 20, chart.top + 8 + number * _LEGEND_PITCH
    chart.drawing.add(
        Path([line((x, y), (x + 20, y))], color, width=2, dashed=dashed), Text(x + 26, y, name, color=INK)
    )
