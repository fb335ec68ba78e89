"""Profiles across the samples, laid out by the study's design: of clusters, and of motifs' and modules' activity."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.table import Table
from microarray.native.rows import cluster_means, summarize_rows
from microarray.report.contents import Contents
from microarray.report.panels import Panel, Series
from microarray.report.style import BLUE, label, series_color

MAX_CLUSTERS = 100  # that get a panel, or a line of the page
MAX_POINTS = 400  # along a profile or across a heat map; more are averaged with their neighbours
MAX_GENES = 1000  # beside clusters of samples: the most variable
CENTRED = "expression minus the gene's mean"
_SAMPLED_CELLS = 50_000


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
    spreads: Sequence[Floats | None] = [None] * clustering.k
    if has_values(clustering) and contents.is_of_samples:
        centred, genes = genes_by_cluster(clustering, np.concatenate(contents.ranked_rows))
        places, unit = np.arange(len(genes)), CENTRED
        axis = SampleAxis(places, places + 1.0, None, "genes, by their highest cluster", {"": places})
        means = cluster_means(centred.T.copy(), clustering.labels, clustering.k, 1)
    elif has_values(clustering):
        is_z_scored = clustering.standardized and len(axis.xs) > 2  # two z-scores would say only which is higher
        values, unit = about_zero(clustering.table.without_infinities().values, standardize=is_z_scored)
        values = axis.averaged(values)
        means, squares = (cluster_means(each, clustering.labels, clustering.k, 1) for each in (values, values**2))
        spreads = list(np.sqrt(np.maximum(squares - means**2, 0)))
    else:
        means, unit = axis.averaged(clustering.centers), "z-score" if clustering.standardized else "value"
    titles = [f"{contents.cluster_name(each)} (n = {len(contents.ranked_rows[each]):,})" for each in labels]
    return [axis.panel(title, unit, means[each], spreads[each]) for title, each in zip(titles, labels, strict=True)]


def genes_by_cluster(clustering: Clustering, order: Indices) -> tuple[Floats, Indices]:
    """For clusters of samples in this order: the most variable genes, by the cluster in which they are highest.

    Returns their centred values, as genes by samples, and their columns in the clustering's table.
    """
    table, binary = clustering.table, getattr(clustering, "binary_columns", 0)
    first = binary if binary < table.shape[1] else 0
    by_gene = np.ascontiguousarray(table.without_infinities().values[:, first:].T)
    variable = np.sort(np.argsort(-summarize_rows(by_gene, 1).deviations, kind="stable")[:MAX_GENES])
    centred = about_zero(by_gene[variable], center=True)[0]
    if np.count_nonzero(clustering.sizes) > 1:
        means = np.nan_to_num(cluster_means(np.ascontiguousarray(centred.T), clustering.labels, clustering.k, 1))
        means = means[[each for each in dict.fromkeys(clustering.labels[order].tolist()) if each != UNASSIGNED]]
        rows = np.lexsort((-means.max(axis=0), means.argmax(axis=0)))
    else:  # a gene's place is the middle of the samples in which it is high
        weights = np.nan_to_num(centred[:, order]).clip(0) ** 2
        rows = np.argsort((weights * np.arange(len(order))).sum(axis=1) / weights.sum(axis=1).clip(1e-300))
    return centred[rows], first + variable[rows]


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
    return not np.isnan(clustering.table.values).all()


def about_zero(values: Floats, *, standardize: bool = False, center: bool = False) -> tuple[Floats, str]:
    """Rows as they are shown, and their unit. Levels that lie all on one side of zero are centred in any case."""
    values = np.ascontiguousarray(values)
    if values.size and standardize:
        summary = summarize_rows(values, 1, standardize=True)
        summary.values[summary.deviations == 0] = 0 * values[summary.deviations == 0]
        return summary.values, "z-score"
    if values.size and values.shape[1] > 1 and (center or quantile(values, 0.02) * quantile(values, 0.98) >= 0):
        return values - summarize_rows(values, 1).means[:, None], CENTRED
    return values, "value"


def quantile(values: Floats, fraction: float) -> float:
    """Of a sample of the cells that are not missing; 0 if there are none."""
    sample = values[:: values.size // _SAMPLED_CELLS + 1]
    observed = np.sort(sample[np.isfinite(sample)])
    return float(observed[round(fraction * (len(observed) - 1))]) if len(observed) else 0
