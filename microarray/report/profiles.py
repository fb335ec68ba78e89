"""Each cluster's profile: alone, side by side, and on the grid of a map."""

import math

import numpy as np

from microarray.cluster._som.grid import Grid
from microarray.core.phrases import counted
from microarray.report.chart import Chart
from microarray.report.shapes import (
    BLUE,
    INK,
    PAGE_WIDTH,
    RULE,
    WASH,
    Drawing,
    Path,
    Text,
    box,
    label,
    polygon,
    series_color,
)
from microarray.report.shown_values import ShownValues

MOST_CLUSTERS = 100  # that get a panel, or a line of the summary
_SHADES = 8


def sparkline(shown: ShownValues, cluster: int, limits: tuple[float, float]) -> Drawing:
    """A profile without axes."""
    drawing = Drawing(f"Profile of cluster {cluster + 1}", 250, 58)
    _add_profile(Chart(drawing, 2, 2, 246, 54, (0, shown.values.shape[1] - 1), limits), shown, cluster)
    return drawing


def profiles(shown: ShownValues) -> Drawing:
    """The mean of each cluster within a band of one standard deviation, all on one scale."""
    clustering, points = shown.clustering, shown.values.shape[1]
    count, limits, sizes = min(clustering.k, MOST_CLUSTERS), profile_limits(shown), clustering.sizes.tolist()
    across = min(count, 2 if count == 4 else 3 if count < 13 else 4)
    width, height, margin = min((PAGE_WIDTH - 50) / across, 480), 180 if across < 4 else 150, 50
    drawing = Drawing("Cluster profiles", margin + across * width, math.ceil(count / across) * height + 6)
    first, last = (label(clustering.table.column_names[shown.columns[place]], 18) for place in (0, -1))
    for cluster in range(count):
        row, column = divmod(cluster, across)
        chart = Chart(
            drawing, margin + column * width, row * height + 24, width - 16, height - 48, (0, points - 1), limits
        )
        drawing.add(
            Path([box(chart.left, chart.top, chart.width, chart.height)], fill=WASH),
            Text(chart.left, chart.top - 10, f"Cluster {cluster + 1}", color=series_color(cluster), bold=True),
            Text(chart.left + chart.width, chart.top - 10, counted(sizes[cluster], "member"), "end", 11),
            Text(chart.left, chart.bottom + 9, first, size=9),
            Text(chart.left + chart.width, chart.bottom + 9, last, "end", 9),
        )
        if column == 0:
            chart.y_axis(shown.unit.split()[0], ruled=False)
        _add_profile(chart, shown, cluster)
    return drawing


def map_grid(shown: ShownValues, grid: Grid) -> Drawing:
    """The nodes in their places, darker for more members. Where there is room, each shows its profile."""
    is_hexagonal, sizes = grid.topology == "hexagonal", shown.clustering.sizes
    extent = grid.positions.max(axis=0) + np.array([1, 2 / math.sqrt(3) if is_hexagonal else 1])
    pitch = min(float((PAGE_WIDTH / extent).min()), 170)
    centers = (grid.positions + (extent - grid.positions.max(axis=0)) / 2) * pitch
    cell = polygon(0, 0.97 * pitch / math.sqrt(3), 6) if is_hexagonal else box(-0.485, -0.485, 0.97, 0.97) * pitch
    drawing = Drawing("The map's grid", *(extent * pitch).tolist())
    drawing.add(Path(list(centers[sizes == 0, None] + cell), RULE, WASH, width=0.5))
    shades = np.ceil(_SHADES * sizes / max(sizes.max(), 1))
    for shade in range(1, _SHADES + 1):
        drawing.add(Path(list(centers[shades == shade, None] + cell), fill=BLUE, opacity=0.04 + 0.4 * shade / _SHADES))
    if pitch >= 48:
        limits, points = profile_limits(shown, spread=0), shown.values.shape[1]
        for node, (x, y) in enumerate(centers.tolist()):
            chart = Chart(
                drawing, x - 0.42 * pitch, y - 0.24 * pitch, 0.84 * pitch, 0.48 * pitch, (0, points - 1), limits
            )
            chart.curve(np.arange(points), shown.means[node], INK, 1.5 if pitch > 120 else 1)
            size = min(12, pitch / 6)
            drawing.add(
                Text(x, y - 0.36 * pitch, str(node + 1), "middle", size, INK, bold=True),
                Text(x, y + 0.35 * pitch, f"n = {sizes[node]:,}", "middle", size - 1, INK),
            )
    return drawing


def profile_limits(shown: ShownValues, spread: float = 1) -> tuple[float, float]:
    """A range that holds zero and every mean, give or take so many deviations."""
    reach = spread * shown.deviations
    low, high = np.nanmin(np.append(shown.means - reach, 0)), np.nanmax(np.append(shown.means + reach, 0))
    return float(low), float(high)


def _add_profile(chart: Chart, shown: ShownValues, cluster: int) -> None:
    mean, deviation, color = shown.means[cluster], shown.deviations[cluster], series_color(cluster)
    columns = np.arange(len(mean))
    chart.level(0)
    chart.band(columns, mean - deviation, mean + deviation, color)
    chart.curve(columns, mean, color, 1.8 if len(mean) < 100 else 1.1)
