"""Profiles across the samples, laid out by the study's design: of clusters, and of motifs' and modules' activity."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.counts import spaced_rows
from microarray.core.sample_clusters import moments
from microarray.core.table import Table
from microarray.native.rows import cluster_means, summarize_rows
from microarray.report.contents import Contents
from microarray.report.panels import Panel, Series
from microarray.report.style import BLUE, label, series_color

MAX_CLUSTERS = 100  # that get a panel, or a line of the page
MAX_POINTS = 400  # along a profile or across a heat map; more are averaged with their neighbours
MAX_GENES = 1000  # beside clusters of samples: the most variable
Z_SCORE, CENTRED = "z-score", "expression minus the gene's mean"
_SAMPLED_CELLS = 50_000
_BLOCK_CELLS = 500_000  # that are copied at a time, so that the report never holds a second table


class Shown(NamedTuple):
    """A table's values, and the unit in which pictures show them."""

    values: Floats
    unit: str

    @classmethod
    def of(cls, table: Table, *, standardize: bool) -> "Shown":
        """Levels that lie all on one side of zero are centred in any case."""
        values = table.without_infinities().values
        if standardize:
            return cls(values, Z_SCORE)
        is_one_sided = values.shape[1] > 1 and quantile(values, 0.02) * quantile(values, 0.98) >= 0
        return cls(values, CENTRED if is_one_sided else "value")

    def rows(self, rows: Indices) -> Floats:
        """A copy of some rows, in the unit."""
        values = np.ascontiguousarray(self.values[rows])
        summary = summarize_rows(values, 1, standardize=self.unit == Z_SCORE)
        if self.unit == Z_SCORE:
            summary.values[summary.deviations == 0] = 0 * values[summary.deviations == 0]
        return values - summary.means[:, None] if self.unit == CENTRED else summary.values


def blocks_of(places: Indices, cells: int) -> list[Indices]:
    """Places that stand for so many cells in all, in runs that are small enough to copy."""
    return np.array_split(places, max(1, min(len(places), cells // _BLOCK_CELLS)))


class SampleAxis(NamedTuple):
    """Where a table's samples go along x. Samples that share a point, as replicates do, are averaged."""

    points: Indices  # of each sample
    xs: Floats  # of each point
    ticks: Mapping[float, str] | None
    title: str = ""
    lines: Mapping[str, Indices] | None = None  # the points of each group; None if a line would mean nothing

    def averaged(self, values: Floats) -> Floats:
        """Rows of samples, as rows of points."""
        if np.array_equal(self.points, np.arange(len(self.points))):
            return values
        return np.ascontiguousarray(cluster_means(np.ascontiguousarray(values.T), self.points, len(self.xs), 1).T)

    def panel(self, title: str, unit: str, ys: Floats, spread: Floats | None = None) -> Panel:
        """The panel of one value for each point, give or take its `spread`."""
        lines, series = self.lines or {"": np.arange(len(self.xs))}, []
        for place, (name, points) in enumerate(lines.items()):
            line = Series("line" if self.lines else "dots", self.xs[points], ys[points])
            if spread is not None:
                line = line._replace(lows=(ys - spread)[points], highs=(ys + spread)[points])
            series.append(line._replace(color=series_color(place) if len(lines) > 1 else BLUE, name=label(name)))
        return Panel(title, series, self.title, unit, self.ticks)


def sample_axis(table: Table) -> SampleAxis:
    """A true time axis with a line for each group; or a point for each group; or else the samples in their order."""
    design, count = table.design, table.shape[1]
    if design is None or not design.conditions or len(design.titles) != count:
        titles = design.titles if design and len(design.titles) == count else table.column_names
        points, places = neighbour_bins(count, MAX_POINTS), np.arange(min(count, MAX_POINTS))
        ticks = {float(place): label(titles[first]) for place, first in enumerate(points.searchsorted(places).tolist())}
        return SampleAxis(points, places.astype(float), ticks, "", {"": places})
    numbers = {name: number for number, name in enumerate(dict.fromkeys(design.conditions))}
    points = np.array([numbers[name] for name in design.conditions])
    if not design.times or np.isnan(design.times).any():
        ticks = {float(number): label(name) for name, number in numbers.items()}
        return SampleAxis(points, np.array(list(ticks)), ticks)
    firsts = np.unique(points, return_index=True)[1]
    times, groups = np.array(design.times)[firsts], np.array(design.groups or [""] * count, object)[firsts]
    order = times.argsort(kind="stable")
    lines = {name: order[groups[order] == name] for name in dict.fromkeys(groups.tolist())}
    ticks = dict(zip(design.times, map(label, design.time_labels), strict=True))
    has_units = any(map(str.isalpha, "".join(design.time_labels)))  # which the axis's title then need not give
    return SampleAxis(points, times, ticks, design.time_name.split(" (")[0] if has_units else design.time_name, lines)


def neighbour_bins(count: int, most: int) -> Indices:
    """For each of so many things in a row, its bin among at most `most`."""
    return np.arange(count) * min(count, most) // count


def cluster_profiles(contents: Contents, labels: Sequence[int]) -> list[Panel]:
    """The mean of each of these clusters within one standard deviation; without the table's values, its centre."""
    clustering = contents.clustering
    assert clustering is not None
    axis = sample_axis(clustering.table)
    bands: Sequence[tuple[Floats, Floats | None]]
    if has_values(clustering) and contents.is_of_samples:
        centred, genes = genes_by_cluster(clustering, np.concatenate(contents.ranked_rows))
        places, unit = np.arange(len(genes)), CENTRED
        axis = SampleAxis(places, places.astype(float) + 1, None, "genes, by their highest cluster", {"": places})
        means = cluster_means(centred.T.copy(), clustering.labels, clustering.k, 1)
        bands = [(means[each], None) for each in labels]
    elif has_values(clustering):
        # Two z-scores would say only which is higher.
        shown = Shown.of(clustering.table, standardize=clustering.standardized and len(axis.xs) > 2)
        unit, bands = shown.unit, [_band(shown, axis, contents.ranked_rows[each]) for each in labels]
    else:
        unit, centers = Z_SCORE if clustering.standardized else "value", axis.averaged(clustering.centers)
        bands = [(centers[each], None) for each in labels]
    titles = [f"{contents.cluster_name(each)} (n = {len(contents.ranked_rows[each]):,})" for each in labels]
    return [axis.panel(title, unit, *band) for title, band in zip(titles, bands, strict=True)]


def _band(shown: Shown, axis: SampleAxis, rows: Indices) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of some rows, at each point of an axis."""
    blocks = blocks_of(rows, len(rows) * shown.values.shape[1])
    counts, sums, squares = np.sum([moments(axis.averaged(shown.rows(block))) for block in blocks], axis=0)
    with np.errstate(invalid="ignore"):
        return sums / counts, np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, 0))


def genes_by_cluster(clustering: Clustering, order: Indices) -> tuple[Floats, Indices]:
    """For clusters of samples in this order: the most variable genes, by the cluster in which they are highest.

    Returns their centred values, as genes by samples, and their columns in the clustering's table.
    """
    table, binary = clustering.table, getattr(clustering, "binary_columns", 0)
    first = binary if binary < table.shape[1] else 0
    shown, genes = Shown(table.without_infinities().values.T, CENTRED), np.arange(first, table.shape[1])
    spreads = [summarize_rows(shown.rows(block), 1).deviations for block in blocks_of(genes, table.values.size)]
    genes = genes[np.sort(np.argsort(-np.concatenate(spreads), kind="stable")[:MAX_GENES])]
    centred = shown.rows(genes)
    if np.count_nonzero(clustering.sizes) > 1:
        means = np.nan_to_num(cluster_means(np.ascontiguousarray(centred.T), clustering.labels, clustering.k, 1))
        means = means[[each for each in dict.fromkeys(clustering.labels[order].tolist()) if each != UNASSIGNED]]
        rows = np.lexsort((-means.max(axis=0), means.argmax(axis=0)))
    else:  # a gene's place is the middle of the samples in which it is high
        weights = np.nan_to_num(centred[:, order]).clip(0) ** 2
        rows = np.argsort((weights * np.arange(len(order))).sum(axis=1) / weights.sum(axis=1).clip(1e-300))
    return centred[rows], genes[rows]


def leading_genes(contents: Contents, most: int) -> list[list[str]]:
    """For each cluster, the symbols of the genes that change most along its profile; else of those that fit best."""
    clustering = contents.clustering
    assert clustering is not None
    sizes, symbols = summarize_rows(clustering.table.values, 1).deviations * clustering.fit, clustering.table.symbols
    leaders = (rows[np.argsort(-sizes[rows], kind="stable")[: 2 * most]].tolist() for rows in contents.ranked_rows[:-1])
    return [list(dict.fromkeys(symbols[row] for row in rows))[:most] for rows in leaders]


def listed_clusters(clustering: Clustering) -> list[int]:
    """The labels of the largest clusters, in their order. A map's empty nodes are left out."""
    sizes = clustering.sizes
    return sorted(each for each in np.argsort(-sizes, kind="stable")[:MAX_CLUSTERS].tolist() if sizes[each])


def activities(contents: Contents, kind: str) -> dict[str, Panel]:
    """The activity of each motif or of each module across the samples, by its name."""
    sheet = contents.sheets.get(f"{kind}_activity.tsv") or contents.sheets.get("activities.tsv", {})
    if kind not in sheet or contents.clustering is None:
        return {}
    names, columns = sheet[kind], list(sheet.values())[2 if kind == "module" else 1 :]  # a module has its size too
    table = contents.clustering.table.expressed
    if table.shape[1] != len(columns):  # the folder's tables were edited, so the replicates' design is not known
        table = Table(np.empty((0, len(columns))), [], list(sheet)[-len(columns) :])
    axis = sample_axis(table)
    profiles = axis.averaged(np.array(columns, float).T.copy())
    return {name: axis.panel(name, "activity", profile) for name, profile in zip(names, profiles, strict=True)}


def has_values(clustering: Clustering) -> bool:
    """A result that was rebuilt from its folder's tables has none."""
    return any(not np.isnan(row).all() for row in clustering.table.values)


def quantile(values: Floats, fraction: float) -> float:
    """Of a sample of the cells that are not missing; 0 if there are none."""
    sample = spaced_rows(values, _SAMPLED_CELLS, 1)
    observed = np.sort(sample[np.isfinite(sample)])
    return float(observed[round(fraction * (len(observed) - 1))]) if len(observed) else 0
