"""What each chart shows, in the units of its data. `figures` draws a panel for a paper, and `inline` sketches it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Sheet
from microarray.report.contents import Contents
from microarray.report.style import BLUE, GREY, PALE, SERIES, VERMILION, label, series_color

MAX_MARKS = 12  # names within one panel
_LETTER_WIDTH, _LINE_HEIGHT = 0.03, 0.06  # of a name, as fractions of a small panel
_CRITERIA = {"stability": "stability: mean", "weakest": "stability: weakest cluster", "explained": "variance explained"}
_RULES = {
    "distinct": "the largest k with distinct clusters",
    "continuum": "no natural k, so it follows from the size of the table",
    "no structure": "no more structure than shuffled data",
}


class Series(NamedTuple):
    """`lows` and `highs` bound a line's band or a dot's range. Bars rise from `lows`, and `xs` are their edges."""

    kind: Literal["line", "dots", "bars"]
    xs: Floats
    ys: Floats
    color: str = BLUE
    name: str = ""  # for a legend
    lows: Floats | None = None
    highs: Floats | None = None


class Panel(NamedTuple):
    """One pair of axes. Without `ticks` the x axis has round numbers. `marks` are texts at points."""

    title: str
    series: Sequence[Series]
    x_title: str = ""
    y_title: str = ""
    ticks: Mapping[float, str] | None = None
    marks: Sequence[tuple[float, float, str]] = ()

    @property
    def legend(self) -> dict[str, str]:
        """The colour of each series that has a name."""
        return {each.name: each.color for each in self.series if each.name}


def extents(panels: Iterable[Panel]) -> tuple[tuple[float, float], tuple[float, float]]:
    """The ranges of x and of y that hold all of some panels. Neither is empty."""
    series = [each for panel in panels for each in panel.series]
    ys = [part for each in series for part in (each.ys, each.lows, each.highs) if part is not None]

    def span(parts: Sequence[Floats]) -> tuple[float, float]:
        values = np.concatenate([[], *parts])
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0, 0)
        return (low, high) if high > low else (low - (abs(low) or 1), high + (abs(high) or 1))

    return span([each.xs for each in series]), span(ys)


def _marked(panel: Panel, marks: Iterable[tuple[float, float, str]]) -> Panel:
    """The panel with the first of these names, as far as they have room. A name runs towards the middle."""
    (left, right), (low, high) = extents([panel])
    kept, boxes = [], list[tuple[float, float, float]]()
    for x, y, name in marks:
        text = label(name, 20)
        reach = len(text) * _LETTER_WIDTH * (right - left) / 2
        middle = x - reach if 2 * x > left + right else x + reach
        if all(abs(middle - at) > reach + half or abs(y - up) > _LINE_HEIGHT * (high - low) for at, up, half in boxes):
            kept.append((x, y, text))
            boxes.append((middle, y, reach))
    return panel._replace(marks=kept[:MAX_MARKS])


def choose_k(sheet: Sheet, chosen: int) -> Panel:
    """The columns of `choose_k.tsv`."""
    ks, curves = np.asarray(sheet["k"], float), {name: sheet[column] for column, name in _CRITERIA.items()}
    if "separation" in sheet:  # 0.1.0 recorded neither this nor the rule
        curves["separation / 10"] = np.minimum(np.asarray(sheet["separation"]) / 10, 1)
    series = [
        Series("line", ks, np.asarray(curves[name], float), series_color(place), name)
        for place, name in enumerate(curves)
    ]
    series.append(Series("line", np.full(2, float(chosen)), np.arange(2.0), PALE, "the chosen k"))
    rule = f": {_RULES[sheet['rule'][0]]}" if "rule" in sheet else ""
    return Panel(f"k = {chosen}{rule}", series, "number of clusters, k", "fraction", _whole_numbers(ks))


def bic(sheet: Sheet, model: str, chosen: int) -> Panel:
    """A curve for each model of `bic.tsv`."""
    models, ks, scores = np.asarray(sheet["model"]), np.asarray(sheet["k"], float), np.asarray(sheet["bic"], float)
    scores = np.where(np.isfinite(scores), scores, np.nan)
    series = [
        Series("line", ks[models == name], scores[models == name], series_color(place), name)
        for place, name in enumerate(dict.fromkeys(models.tolist()))
    ]
    title = f"The chosen model: {model}, with k = {chosen}"
    return Panel(title, series, "number of clusters, k", "BIC", _whole_numbers(np.unique(ks)))


def _whole_numbers(values: Floats) -> dict[float, str]:
    """Ticks at about ten round ones."""
    step = next(step for power in count() for factor in (1, 2, 5) if 10 * (step := factor * 10**power) >= len(values))
    return {value: f"{value:.0f}" for value in values.tolist() if value % step == 0}


def volcano(sheet: Sheet) -> Panel:
    """The columns of `changing.tsv` for two conditions. The most significant genes are named."""
    changes, heights = np.asarray(sheet["log2_fold_change"]), -np.log10(np.asarray(sheet["p_value"]).clip(1e-300))
    sides = np.sign(changes) * (np.asarray(sheet["changing"], object) == "yes")
    series = [
        Series("dots", changes[sides == side], heights[sides == side], color, f"{name} ({np.sum(sides == side):,})")
        for side, name, color in ((0, "unchanged", PALE), (-1, "down", BLUE), (1, "up", VERMILION))
    ]
    best = [row for row in np.argsort(-heights * np.abs(changes))[: 4 * MAX_MARKS].tolist() if sides[row]]
    panel = Panel("Changing genes", series, "log2 fold change", "\N{MINUS SIGN}log10 p")
    return _marked(panel, ((changes[row], heights[row], sheet.get("symbol", sheet["id"])[row]) for row in best))


def sample_checks(contents: Contents) -> list[Panel]:
    """From `sample_qc.tsv`: the principal components, and each sample's correlation and depth where those are known."""
    sheet, design = contents.sheets["sample_qc.tsv"], contents.clustering and contents.clustering.table.design
    first, second = np.asarray(sheet["pc1"], float), np.asarray(sheet["pc2"], float)
    groups, statuses = np.asarray(sheet["group"], object), np.asarray(sheet["status"], object)
    is_odd, is_kept = statuses != "ok", statuses != "set aside"  # a failed sample would squeeze the rest into a corner
    checked = [(~is_odd, GREY, ""), (is_odd, VERMILION, "flagged or set aside" * bool(is_odd.any()))]
    names = list(dict.fromkeys([*(design.conditions if design else ()), *groups[is_kept].tolist()]))
    kinds = [(groups == name, series_color(place), name) for place, name in enumerate(names)]
    if not 1 < len(names) <= len(SERIES):
        kinds = [(rows, color, "") for rows, color, _ in checked]
    series = [Series("dots", first[rows & is_kept], second[rows & is_kept], color, name) for rows, color, name in kinds]
    titles = [f"PC{axis} ({sheet[f'pc{axis}_variance'][0]:.0%} of the variance)" for axis in (1, 2)]
    odd = [(first[row], second[row], sheet["sample"][row]) for row in np.flatnonzero(is_odd & is_kept).tolist()]
    panels = [_marked(Panel("Principal components", series, titles[0], titles[1]), odd * (len(odd) <= MAX_MARKS))]

    places = np.arange(1.0, len(groups) + 1)
    for title, unit, values in (
        ("Correlation with the nearest sample", "Pearson's r", np.asarray(sheet["correlation"], float)),
        ("Depth", "million reads", np.asarray(sheet["depth"], float) / 1e6),
    ):
        if np.isfinite(values).any():
            series = [Series("dots", places[rows], values[rows], color, name) for rows, color, name in checked]
            panels.append(Panel(title, series, "sample, in the table's order", unit, _whole_numbers(places)))
    return panels


def of_clustering(contents: Contents) -> dict[str, Panel]:
    """The single panels that a clustering has, by the stem of their file names."""
    clustering, sheets, panels = contents.clustering, contents.sheets, {}
    if "log2_fold_change" in sheets.get("changing.tsv", ()):
        panels["volcano"] = volcano(sheets["changing.tsv"])
    if clustering is not None and "choose_k.tsv" in sheets:
        panels["choose_k"] = choose_k(sheets["choose_k.tsv"], clustering.k)
    if clustering is not None and "bic.tsv" in sheets:
        panels["bic"] = bic(sheets["bic.tsv"], str(clustering.scores["model"]), clustering.k)
    return panels
