"""Distances between rows: each exact over the columns that two rows share, and with a weight for each column."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from microarray.cluster.common.distances._distance_table import TILE_SIDE, CompleteTable, DistanceTable, IncompleteTable
from microarray.cluster.common.distances._metrics import Formula, Pairs
from microarray.core.arrays import Floats, Indices
from microarray.core.progress import Progress, silent
from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt

RANKED = (Formula.SPEARMAN, Formula.KENDALL)
BAND = 2 * TILE_SIDE  # rows
_THREADED_CELLS = 2**27  # less work does not pay for waking the threads


class Metric(NamedTuple):
    """How to measure two rows."""

    formula: Formula
    absolute: bool = False  # the sign of a correlation is ignored
    rooted: bool = False  # Euclidean distance, not its square

    @property
    def is_correlation(self) -> bool:
        """The distance is one minus a correlation."""
        return self.formula not in (Formula.SQUARES, Formula.CITY_BLOCK)

    @property
    def comes_from_products(self) -> bool:
        """Sums of products over the shared columns give the distance."""
        return self.formula in (Formula.PEARSON, Formula.UNCENTERED, Formula.SQUARES)

    @property
    def is_centered(self) -> bool:
        """Whether each row's mean is subtracted, so that a constant row has no distance from any other."""
        return self.formula in (Formula.PEARSON, *RANKED)


METRICS = {
    "pearson": Metric(Formula.PEARSON),
    "uncentered": Metric(Formula.UNCENTERED),
    "absolute-pearson": Metric(Formula.PEARSON, absolute=True),
    "absolute-uncentered": Metric(Formula.UNCENTERED, absolute=True),
    "spearman": Metric(Formula.SPEARMAN),
    "kendall": Metric(Formula.KENDALL),
    "euclidean": Metric(Formula.SQUARES, rooted=True),
    "mean-square": Metric(Formula.SQUARES),
    "cityblock": Metric(Formula.CITY_BLOCK),
}


@dataclass(frozen=True, eq=False)
class Space:
    """Rows under a metric. Weights are positive, and every column has a value."""

    values: Floats
    weights: Floats
    metric: Metric
    has_missing: bool
    threads: int

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_euclidean(self) -> bool:
        """The rows can be placed as points, whose squared distances are theirs (or the squares of theirs)."""
        return self.metric.comes_from_products and not (self.has_missing or self.metric.absolute)

    @property
    def cost(self) -> int:
        """Roughly the work of measuring one pair on its own, in cells of a product."""
        return (len(self.weights) + 30) * (200 if self.metric.formula in RANKED else 10)

    @property
    def origin(self) -> Floats:
        """Where rows are placed about, as points: the mean row, unless the metric is a correlation."""
        if self.metric.is_correlation:
            return np.zeros(len(self.weights))
        mean: Floats = np.nanmean(self.values, axis=0) if self.has_missing else self.values.mean(axis=0)
        return mean

    @property
    def radius(self) -> float:
        """No point lies farther than this from the origin."""
        if self.metric.is_correlation:
            return 1
        extremes = np.array([np.fmin.reduce(self.values), np.fmax.reduce(self.values)]) - self.origin
        return float(np.abs(extremes).max() * np.sqrt(self.weights.sum()))

    @property
    def unrelated(self) -> float:
        """The sum of differences of rows that share no column: that of two drawn at random from normal columns."""
        if self.metric.is_correlation or not self.has_missing:
            return 0
        variances = np.nanvar(self.values, axis=0)
        typical = 2 * variances if self.metric.formula == Formula.SQUARES else np.sqrt(4 / np.pi * variances)
        return float((typical * self.weights).sum())

    def pairs(self) -> Pairs:
        """The compiled form."""
        threads = self.threads if len(self) ** 2 * self.cost > _THREADED_CELLS else 1
        return Pairs(self.values, self.weights, *self.metric, self.origin, self.unrelated, threads)

    def ranked_once(self) -> "Space":
        """Without missing values, Spearman's correlation is Pearson's of ranks that no pair changes."""
        if self.metric.formula != Formula.SPEARMAN or self.has_missing:
            return self
        return replace(self, values=self.pairs().ranks(), metric=METRICS["pearson"])

    def as_points(self) -> "Space":
        """The same distances, as sums of squares. The space must be Euclidean."""
        if self.metric.formula == Formula.SQUARES:
            return self
        points = self.pairs().points()
        return replace(self, values=points, weights=np.ones(points.shape[1]), metric=Metric(Formula.SQUARES))


class Distances:
    """Fills arrays with the distances from rows to earlier rows."""

    def __init__(self, space: Space) -> None:
        formula, self._count = space.metric.formula, len(space)
        if formula in RANKED or (formula == Formula.CITY_BLOCK and space.has_missing):
            height = TILE_SIDE if space.cost * TILE_SIDE**2 < PRODUCTS_AT_ONCE // 2 else 1  # or Ctrl-C would wait
            self._table, cost, self._height = DistanceTable(space.pairs()), space.cost, height
        else:
            kind = IncompleteTable if space.has_missing else CompleteTable
            self._table, cost, self._height = kind(space.pairs()), space.cost // 5, TILE_SIDE
        self._tiles_in_a_step = max(space.threads, PRODUCTS_AT_ONCE // (cost * TILE_SIDE * self._height))

    def fill(self, rows: range, columns: range, out: Floats, offsets: Indices, progress: Progress = silent) -> None:
        """Put the distance from `rows[i]` to `columns[j]`, if that is an earlier row, in `out[offsets[i] + j]`.

        Both ranges start at a multiple of TILE_SIDE, and `columns` stops at one, or with `rows`.
        """
        tops, lefts = rows[:: self._height], columns[::TILE_SIDE]
        tiles = range(len(tops) * len(lefts))
        for first in tiles[:: self._tiles_in_a_step]:
            check_interrupt()
            step = tiles[first : first + self._tiles_in_a_step]
            self._table.fill(tops, lefts, step, out, offsets)
            progress("distances", 100 * step.stop**2 // len(tiles) ** 2, 100)

    def fill_strips(self, rows: range, first_column: int, out: Floats) -> None:
        """Put the distance from `rows[i]` to the earlier row `first_column + s * TILE_SIDE + j` in `out[s, i, j]`."""
        at_once = max(1, self._tiles_in_a_step // len(out)) * self._height
        for first in range(0, len(rows), at_once):
            check_interrupt()
            self._table.fill_strips(rows[first : first + at_once : self._height], rows.start, first_column, out)

    def bands(self) -> Iterator[tuple[int, Floats]]:
        """A few rows at a time: the first one's number, and their distances to earlier rows, in a reused array."""
        band, offsets = np.empty((BAND, self._count)), np.arange(BAND) * self._count
        for start in range(0, self._count, BAND):
            stop = min(start + BAND, self._count)
            self.fill(range(start, stop), range(stop), band.ravel(), offsets)
            yield start, band[: stop - start]
