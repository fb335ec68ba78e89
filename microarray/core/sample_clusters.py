"""What sets clusters of samples apart: their marker genes, and how they agree with the known classes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.phrases import counted, listed
from microarray.core.sheets import Columns
from microarray.core.table import Table

if TYPE_CHECKING:
    from microarray.core.clustering import Clustering

MAX_MARKERS = 20  # of each kind for each cluster, which is as many as a paper lists
MAX_CLASSES = 20  # the most that the colours of an annotation bar can tell apart
OUTLIER_FRACTION = 0.02  # a split that peels off no more of the rows than this has not divided them


def clusters_samples(clustering: "Clustering") -> bool:
    """Whether the rows are samples. FlexiCo's are, when it has binary variables such as mutations."""
    return clustering.provenance.settings.get("axis") == "samples" or bool(getattr(clustering, "binary_columns", 0))


def known_classes(table: Table) -> Mapping[str, Sequence[str]]:
    """The factors of a table whose rows are samples: those of its design, or else of its columns of text."""
    factors = table.design.classes if table.design else table.row_annotations
    return {name: levels for name, levels in factors.items() if 1 < len(set(levels) - {""}) <= MAX_CLASSES}


def column_symbols(table: Table) -> Sequence[str]:
    """The gene symbols of a table whose columns are genes."""
    return Table(np.empty((table.shape[1], 0)), table.column_names, [], table.column_annotations).symbols


def sample_sheets(clustering: "Clustering") -> dict[str, Sheet]:
    """`markers.tsv` and, with known classes, `classes.tsv`; nothing unless samples fell into several clusters."""
    if not clusters_samples(clustering) or np.count_nonzero(clustering.sizes) < 2:
        return {}
    classes = known_classes(clustering.table)
    return {"markers.tsv": _markers(clustering)} | (
        {"classes.tsv": _cross_table(clustering, classes)} if classes else {}
    )


def _markers(clustering: "Clustering") -> Sheet:
    """The genes that are highest in each cluster against the rest, and the binary variables that are most frequent.

    There is no p-value, since the clusters were chosen to differ in these very genes.
    """
    table, binary = clustering.table, getattr(clustering, "binary_columns", 0)
    values, symbols = table.without_infinities().values, column_symbols(table)
    totals = np.array([moments(values[clustering.labels == label]) for label in range(clustering.k)])
    kinds = {"binary": np.arange(binary), "expression": np.arange(binary, table.shape[1])}
    rows = []
    for label in np.flatnonzero(clustering.sizes).tolist():
        inside, outside, deviations = _contrast(totals[label], totals.sum(axis=0) - totals[label])
        for kind, genes in kinds.items():
            # As in SAM (Tusher et al. 2001), a typical deviation is added, so that no gene wins by barely varying.
            observed = deviations[genes][deviations[genes] > 0]
            scores = (inside - outside)[genes] / (deviations[genes] + (np.median(observed) if len(observed) else 1))
            if kind == "binary":
                scores[totals[label, 1, genes] < 2] = 0  # a mutation must recur to mark a cluster
            best = np.argsort(-scores, kind="stable")[:MAX_MARKERS]
            rows += [
                (label + 1, table.column_names[gene], symbols[gene], kind, inside[gene], outside[gene], scores[place])
                for place, gene in zip(best.tolist(), genes[best].tolist(), strict=True)
                if scores[place] > 0
            ]
    headings = ("cluster", "gene", "symbol", "kind", "mean_inside", "mean_outside", "score")
    return Columns.of(headings, ([row[column] for row in rows] for column in range(len(headings))))


def moments(values: Floats) -> list[Floats]:
    """The count, the sum and the sum of squares of each column."""
    is_observed = ~np.isnan(values)
    filled = np.where(is_observed, values, 0)
    return [is_observed.sum(axis=0, dtype=float), filled.sum(axis=0), np.square(filled).sum(axis=0)]


def _contrast(inside: Floats, outside: Floats) -> tuple[Floats, Floats, Floats]:
    """From the `moments` of two groups: the mean of each, and the standard deviation within them."""
    counts, sums, squares = np.stack([inside, outside], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = sums / counts
        return means[0], means[1], np.sqrt(((squares - sums * means).sum(axis=0) / counts.sum(axis=0)).clip(0))


def _cross_table(clustering: "Clustering", classes: Mapping[str, Sequence[str]]) -> Sheet:
    """A row for each class of each factor. Samples that have no class, or no cluster, are left out."""
    rows = []
    for factor, levels in classes.items():
        places = {level: place for place, level in enumerate(sorted(set(levels) - {""}))}
        counts = np.zeros((len(places) + 1, clustering.k + 1), np.intp)  # the last of each takes those left out
        np.add.at(counts, (np.array([places.get(level, -1) for level in levels]), clustering.labels), 1)
        index = adjusted_rand_index(counts[:-1, :-1])
        rows += [(factor, level, index, *counts[place, :-1].tolist()) for level, place in places.items()]
    headings = ["factor", "class", "adjusted_rand_index", *(f"cluster_{label + 1}" for label in range(clustering.k))]
    return Columns.of(headings, map(list, zip(*rows, strict=True)))


def adjusted_rand_index(counts: Indices) -> float:
    """Of a cross-table: 1 if the two partitions are the same, and about 0 by chance (Hubert and Arabie 1985).

    >>> adjusted_rand_index(np.array([[0, 3], [2, 0]])), round(adjusted_rand_index(np.array([[2, 1], [0, 3]])), 3)
    (1.0, 0.324)
    """
    parts = (counts, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
    in_both, in_rows, in_columns, pairs = (float(np.sum(part * (part - 1))) / 2 for part in parts)
    expected, most = in_rows * in_columns / (pairs or 1), (in_rows + in_columns) / 2
    return (in_both - expected) / (most - expected) if most > expected else 1.0


def outlier_notes(clustering: "Clustering") -> tuple[str, ...]:
    """A note if all the clusters but one hold only an outlier or a few."""
    sizes = clustering.sizes
    is_tiny = sizes <= max(1, OUTLIER_FRACTION * sizes.sum())
    if np.count_nonzero(~is_tiny) != 1 or not 0 < 2 * sizes[is_tiny].sum() < sizes.max():
        return ()
    names = [name for label in np.flatnonzero(is_tiny).tolist() for name in clustering.members(label)]
    return (
        f"these clusters only split off {counted(len(names), 'outlier')} ({listed(names)}), and leave the other "
        f"{sizes.max():,} together; ask for more clusters, or leave the outliers out",
    )


def describe_sample_clusters(sheets: Mapping[str, Sheet]) -> list[str]:
    """Lines for a summary, from a clustering's `sheets`."""
    lines = []
    if classes := sheets.get("classes.tsv"):
        indices = dict(zip(classes["factor"], classes["adjusted_rand_index"], strict=True))
        lines.append(f"Adjusted Rand index: {listed(f'{index:.2f} with {name}' for name, index in indices.items())}")
    if markers := sheets.get("markers.tsv"):
        best: dict[int, dict[str, str]] = {}
        for number, kind, symbol in zip(markers["cluster"], markers["kind"], markers["symbol"], strict=True):
            best.setdefault(number, {}).setdefault(kind, symbol)
        named = [f"{' and '.join(symbols.values())} ({number})" for number, symbols in best.items()]
        lines += [f"The clusters' best markers: {listed(named, 12)}"] if named else []
    return lines
