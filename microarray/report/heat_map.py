"""What the heat map of a clustering shows. Genes are always its rows, and samples its columns."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.design import Design
from microarray.core.sample_clusters import MAX_CLASSES, column_symbols, known_classes
from microarray.core.table import Table
from microarray.core.tree import Dendrogram, Tree
from microarray.native.rows import cluster_means
from microarray.report.contents import Contents
from microarray.report.profiles import CENTRED, MAX_POINTS, Shown, blocks_of, genes_by_cluster, neighbour_bins, quantile
from microarray.report.style import BLUE_TO_RED, EARLY_TO_LATE, MISSING, ramp, series_color

MAX_ROWS = 1200  # of cells, which is 300 to the inch in print
MAX_NAMED_ROWS = 240  # more would not fit on a poster
MAX_BARS, MAX_MUTATIONS = 6, 12
CLIPPED = 0.02  # the fraction of values beyond the ends of the colour scale
SHADES = 63
PALETTE = np.vstack([ramp(BLUE_TO_RED, SHADES), ramp([MISSING], 1)])
_CLUSTER_GREYS = ("#a6a6a6", "#dcdcdc")
_TREE_STEPS = 400  # along a tree's leaves or its height; no branch is drawn finer


class Run(NamedTuple):
    """Neighbours that have the same level. `start` and `stop` count rows or columns."""

    start: int
    stop: int
    level: str
    color: str


class Bar(NamedTuple):
    """An annotation along one side. Without a `legend`, which has each level's colour, the levels are written out."""

    title: str
    runs: Sequence[Run]
    legend: Mapping[str, str]


class Side(NamedTuple):
    """The rows or the columns, in order. `branches` has four points for each merge: the place, and a height to 1."""

    names: Sequence[str]
    bars: Sequence[Bar] = ()
    branches: Floats | None = None
    is_clustered: bool = False  # if so, neighbours' names are unrelated, and a few of them would say nothing


class HeatMap(NamedTuple):
    """`cells` holds rows of `PALETTE`, which spans -`limit` to `limit`. Where many, neighbours have been averaged."""

    cells: Codes
    limit: float
    unit: str
    rows: Side
    columns: Side

    @property
    def has_missing(self) -> bool:
        """Whether some cell has no value."""
        return bool((self.cells == SHADES).any())


def heat_map(contents: Contents) -> HeatMap:
    """The clustered rows follow their tree, or else go by cluster with the best first."""
    clustering = contents.clustering
    assert clustering is not None
    tree = getattr(clustering, "tree", None)
    order, leaf_sizes = _clustered_order(contents, tree)
    bars = [_cluster_bar(clustering.labels[order])] if clustering.sizes.max(initial=0) < len(order) else []
    clustered = Side((), bars, _branches(tree, leaf_sizes) if tree else None, is_clustered=True)
    other_tree = tree.column_tree if isinstance(tree, Tree) else None
    if contents.is_of_samples:
        return _of_samples(contents, clustering, order, clustered)

    table, rows = _with_replicates(clustering, order)
    shown = Shown.of(table, standardize=clustering.standardized and table.shape[1] > 2)
    design, symbols = table.design, clustering.table.symbols
    columns = other_tree.row_order if other_tree else _by_condition(table, clustering.table.design)
    samples = Side(
        _picked(design.titles if design else table.column_names, columns),
        _class_bars(design.classes, columns, design) if design else (),
        _branches(other_tree, np.ones(len(other_tree.names))) if other_tree else None,
    )
    genes = clustered._replace(names=_picked(symbols, order) if len(order) <= MAX_NAMED_ROWS else [""] * len(order))
    return _colored(shown, rows, columns, genes, samples)


def _of_samples(contents: Contents, clustering: Clustering, order: Indices, clustered: Side) -> HeatMap:
    """Known classes, and FlexiCo's mutations, become bars."""
    table, symbols = clustering.table, column_symbols(clustering.table)
    centred, genes = genes_by_cluster(clustering, order)
    markers = [row for row in contents.rows("markers.tsv") if row["kind"] == "binary"]
    best = {row["gene"] for row in sorted(markers, key=lambda row: -row["score"])[:MAX_MUTATIONS]}
    mutations = [list(table.column_names).index(row["gene"]) for row in markers if row["gene"] in best]
    classes = known_classes(table)
    if len(classes) > MAX_BARS:  # then those that agree best with the clusters
        agreement = {row["factor"]: row["adjusted_rand_index"] for row in contents.rows("classes.tsv")}
        classes = dict(sorted(classes.items(), key=lambda pair: -agreement.get(pair[0], 0)))
    bars = [
        *_class_bars(classes, order, table.design),
        *(_binary_bar(symbols[column], table.values[order, column]) for column in dict.fromkeys(mutations)),
    ]
    titles = _picked(table.design.titles if table.design else table.row_names, order)
    samples = clustered._replace(names=titles, bars=[*bars, *clustered.bars])
    return _colored(Shown(centred, CENTRED), np.arange(len(genes)), order, Side(_picked(symbols, genes)), samples)


def _colored(shown: Shown, rows: Indices, columns: Indices, genes: Side, samples: Side) -> HeatMap:
    bins, across, bands = neighbour_bins(len(rows), MAX_ROWS), neighbour_bins(len(columns), MAX_POINTS), []
    for block in blocks_of(np.arange(bins[-1] + 1), len(rows) * len(columns)):
        part = slice(*bins.searchsorted([block[0], block[-1] + 1]))
        band = _averaged(shown.rows(rows[part]), bins[part] - block[0])
        bands.append(_averaged(band.T[columns], across).T)
    cells = np.vstack(bands)
    limit = float(f"{quantile(np.abs(cells), 1 - CLIPPED):.2g}") or 1
    shades = np.rint((cells.clip(-limit, limit) / limit + 1) * (SHADES - 1) / 2)
    return HeatMap(np.nan_to_num(shades, nan=SHADES).astype(np.uint8, order="C"), limit, shown.unit, genes, samples)


def _averaged(values: Floats, bins: Indices) -> Floats:
    """The mean row of each bin."""
    count = int(bins[-1]) + 1
    return values if count == len(bins) else cluster_means(np.ascontiguousarray(values), bins, count, 1)


def _picked(texts: Sequence[str], order: Indices) -> list[str]:
    return [texts[place] for place in order.tolist()]


def _clustered_order(contents: Contents, tree: Dendrogram | None) -> tuple[Indices, Floats]:
    """The clustered rows in order, and how many of them each leaf of the tree stands for."""
    if isinstance(tree, Tree):
        return tree.row_order, np.ones(len(tree.names))
    *clusters, rest = contents.ranked_rows
    sizes = np.array(list(map(len, clusters)), float)
    if sizes.any() and len(rest) + sizes.sum() > MAX_NAMED_ROWS:  # only a sample of these, lest they dwarf the clusters
        rest = rest[:: int(2 * len(rest) // sizes.sum()) + 1]
    if tree:  # its leaves are the clusters, as SOTA's are
        clusters = [clusters[leaf] for leaf in tree.order.tolist()]
    return np.concatenate([*clusters, rest]), sizes


def _with_replicates(clustering: Clustering, rows: Indices) -> tuple[Table, Indices]:
    """The table to show, and these rows in it. The means of two conditions say little, so their samples are shown."""
    table, expressed = clustering.table, clustering.table.expressed
    if not table.shape[1] == 2 < expressed.shape[1] or hasattr(clustering, "tree"):
        return table, rows
    own, wider = (
        np.delete(np.arange(each.shape[0] + len(each.dropped)), each.dropped.positions) for each in (table, expressed)
    )
    return expressed, wider.searchsorted(own[rows])


def _by_condition(table: Table, clustered: Design | None) -> Indices:
    """The samples with replicates side by side, in the order of the conditions that were clustered."""
    if not (table.design and clustered and clustered.conditions):
        return np.arange(table.shape[1])
    return np.argsort(list(map(clustered.conditions.index, table.design.conditions)), kind="stable")


def _runs(levels: Sequence[Any]) -> list[tuple[int, int, Any]]:
    runs, start = [], 0
    for level, members in groupby(levels):
        runs.append((start, start := start + len(list(members)), level))
    return runs


def _cluster_bar(labels: Indices) -> Bar:
    """Two greys alternate, since numbers tell any count of clusters apart and colours do not."""
    runs = [
        Run(start, stop, "none", "none")
        if label == UNASSIGNED
        else Run(start, stop, str(label + 1), _CLUSTER_GREYS[n % 2])
        for n, (start, stop, label) in enumerate(_runs(labels.tolist()))
    ]
    return Bar("cluster", runs, {})


def _binary_bar(name: str, values: Floats) -> Bar:
    runs = [Run(start, stop, "", series_color(0)) for start, stop, is_set in _runs((values == 1).tolist()) if is_set]
    return Bar(name, runs, {})


def _class_bars(classes: Mapping[str, Sequence[str]], order: Indices, design: Design | None) -> list[Bar]:
    """The groups keep the colours of their lines, times run from light to dark, and other factors take new colours."""
    bars, used = [], 0
    for title, levels in classes.items():
        names = list(dict.fromkeys(filter(None, levels)))
        if not 1 < len(names) <= min(MAX_CLASSES, len(levels) - 1):
            continue
        if design and design.times and list(levels) == list(design.time_labels):
            names.sort(key=dict(zip(levels, design.times, strict=True)).__getitem__)
            colors = [f"#{color.tobytes().hex()}" for color in ramp(EARLY_TO_LATE, len(names))]
        else:
            names = names if design and list(levels) == list(design.groups) else sorted(names)
            first = used if len(names) <= 4 else 0  # the best colours go to a factor that needs many
            colors, used = [series_color(first + place) for place in range(len(names))], (first + len(names)) % 6
        legend = dict(zip(names, colors, strict=True))
        runs = [Run(start, stop, level, legend[level]) for start, stop, level in _runs(_picked(levels, order)) if level]
        bars.append(Bar("group" if title == "title" else title, runs, legend))
    return bars[:MAX_BARS]


def _branches(tree: Dendrogram, leaf_widths: Floats) -> Floats:
    edges = np.concatenate([[0], np.cumsum(leaf_widths[tree.order])])
    starts, stops = edges[tree.starts], edges[tree.starts + tree.sizes]
    is_visible, places = stops - starts >= edges[-1] / _TREE_STEPS, (starts + stops) / 2
    levels = np.where(is_visible, tree.levels / (tree.levels.max() or 1), 0)
    parents = np.flatnonzero(is_visible[len(tree.names) :])
    left, right = tree.linkage[parents, :2].astype(np.intp).T
    joined = levels[parents + len(tree.names)]
    corners = [places[left], levels[left], places[left], joined, places[right], joined, places[right], levels[right]]
    grid = np.array([edges[-1] / 2, 1] * 4) / _TREE_STEPS
    distinct = dict.fromkeys(map(tuple, np.rint(np.column_stack(corners) / grid).tolist()))  # a chain repeats itself
    branches: Floats = (np.reshape(list(distinct), (-1, 8)) * grid).reshape(-1, 4, 2)
    return branches
