"""Whether columns of numbers could be measurements of the same kind.

benchmarks/calibrate_columns.py counts the errors that these limits give on real tables with added annotation.
"""

from functools import cached_property

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices

_KS_CRITICAL = 1.63  # of the two-sample Kolmogorov-Smirnov (KS) statistic, at p = 0.01
_MAX_KS_CLOSE, _MAX_KS_OVERLAPPING = 0.15, 0.5  # for normal distributions, means 0.4 and 1.3 SD apart
_MIN_CORRELATION = 0.5  # Spearman's; tissues of one organism lie above it, and gene length with expression below
_MAX_DEPTH_RATIO = 100  # between libraries that have not failed
_MAX_SPREAD_RATIO = 10  # between columns of log ratios
_MAX_LANDMARKS, _CDF_POINTS = 32, 64  # these bound the work, however wide the table is


class Distributions:
    """The columns of some rows of a table. Comparisons have a row for each column, and a column for each landmark."""

    def __init__(self, values: Floats) -> None:
        self.values = np.where(np.isfinite(values), values, np.nan)
        self._sorted = np.sort(self.values.T, axis=1)
        self._counts = np.count_nonzero(self._sorted == self._sorted, axis=1)
        self.is_whole: Flags = ~(np.floor(self._sorted) < self._sorted).any(axis=1)
        self.lowest, self.low, self.high, self.highest = map(self._quantile, (0, 0.1, 0.9, 1))
        self.is_probability: Flags = (self.lowest >= 0) & (self.highest <= 1)
        self.is_signed: Flags = (self.low < 0) & (self.high > 0)
        self.landmarks = np.arange(0, values.shape[1], values.shape[1] // _MAX_LANDMARKS + 1)

    def _quantile(self, fraction: float) -> Floats:
        quantiles: Floats = self._sorted[np.arange(len(self._sorted)), (fraction * (self._counts - 1)).astype(int)]
        return quantiles

    def all_overlap(self) -> bool:
        """A quick test, which spares most tables the comparison of pairs."""
        is_one_kind = all(flags.all() == flags.any() for flags in (self.is_whole, self.is_probability))
        tail = 0.25 if len(self._sorted) <= _MAX_LANDMARKS else 0.1  # among many columns, some stray by chance
        return is_one_kind and bool(self._quantile(tail).max() <= self._quantile(1 - tail).min())

    def is_comparable(self, column: int, samples: Indices) -> bool:
        """Whether a column holds the same kind of numbers as some of the samples, on no far other scale."""
        ratio = self.scale[column] / np.median(self.scale[samples])
        kinds = (self.is_whole, self.is_probability, self.is_signed)
        return max(ratio, 1 / ratio) < _MAX_DEPTH_RATIO and all(kind[column] in kind[samples] for kind in kinds)

    @cached_property
    def scale(self) -> Floats:
        """The mean magnitude without the extremes, which grows with a library's depth."""
        clipped = np.clip(self._sorted, self._quantile(0.05)[:, None], self._quantile(0.95)[:, None])
        scale: Floats = np.nansum(abs(clipped), axis=1) / np.maximum(self._counts, 1)
        return np.maximum(scale, 1e-100)

    @cached_property
    def scale_ratio(self) -> Floats:
        """The larger scale of each pair over the smaller."""
        ratio = self.scale[:, None] / self.scale[self.landmarks]
        return np.maximum(ratio, 1 / ratio)

    @cached_property
    def close(self) -> Flags:
        """Pairs with nearly the same distribution."""
        return self._within(self._distance, _MAX_KS_CLOSE)

    @cached_property
    def correlated(self) -> Flags:
        """Pairs that rank the genes alike, by three standard errors at least."""
        pairs = zip(self._sorted, self.values.T, strict=True)
        ranks = np.array([order.searchsorted(cells) + order.searchsorted(cells, "right") for order, cells in pairs])
        centered = np.where(np.isnan(self.values.T), 0.0, ranks - self._counts[:, None])
        centered /= np.maximum(np.linalg.norm(centered, axis=1, keepdims=True), 1)
        correlated: Flags = centered @ centered[self.landmarks].T > max(_MIN_CORRELATION, 3 / len(self.values) ** 0.5)
        return correlated

    @cached_property
    def alike(self) -> Flags:
        """Pairs that could be two samples: of one shape at overlapping levels, or correlated at any usual depth."""
        is_possible: Flags = (self.is_whole[:, None] == self.is_whole[self.landmarks]) & (self._counts[:, None] > 0)
        is_possible &= self._counts[self.landmarks] > 0
        if (self.close & is_possible).all(axis=0).any():  # then nothing more could join any columns
            return self.close & is_possible
        shape = self._ks_statistics(self._sorted / self.scale[:, None])
        are_log_ratios = (
            self.is_signed[:, None] & self.is_signed[self.landmarks] & (self.scale_ratio < _MAX_SPREAD_RATIO)
        )
        by_shape = self._within(self._distance, _MAX_KS_OVERLAPPING) & (
            self._within(shape, _MAX_KS_CLOSE) | are_log_ratios
        )
        by_rank = self.correlated & (self.scale_ratio < _MAX_DEPTH_RATIO) & self._within(shape, _MAX_KS_OVERLAPPING)
        alike: Flags = (self.close | by_shape | by_rank) & is_possible
        return alike

    def groups(self, usable: Flags) -> list[Indices]:
        """The connected components of some columns, where those that are alike are joined."""
        labels, joined = np.arange(len(usable)), self.alike & usable[:, None] & usable[self.landmarks]
        for landmark, members in zip(self.landmarks, joined.T, strict=True):
            merged = np.zeros(len(usable), bool)
            merged[labels[members]] = True
            labels[merged[labels]] = labels[landmark]
        return [np.flatnonzero(labels == label) for label in dict.fromkeys(labels[usable].tolist())]

    def lacks_signal(self, column: int, samples: Indices) -> bool:
        """Whether a column could be a failed library, or the baseline to which the samples are relative."""
        cells = self._sorted[column, : self._counts[column]]
        if not len(cells) or cells[0] == cells[-1]:
            return not len(cells) or cells[0] in (0, 1, 100)
        if (depth := self.scale[column] / np.median(self.scale[samples])) > 1:
            return False
        if (self.low[samples] < 0).any():
            return bool(self.is_signed[column])
        is_like_them = self.is_whole[column] in self.is_whole[samples]
        follows_them = depth > _MAX_DEPTH_RATIO**-2 and self.correlated[column, np.isin(self.landmarks, samples)].any()
        if self.high[column] == 0 or (is_like_them and follows_them):
            return True
        is_flag = cells[-1] == 1  # a library with so many single reads would have some genes with two
        return bool(self._quantile(0.25)[column] == 0 and is_like_them and not is_flag)

    def summarizes(self, column: int, samples: Indices, *, replicates: bool) -> bool:
        """Whether a column is the samples' sum or mean. That of `replicates` may have been taken after scaling them.

        A further replicate would be about one SD from the mean. A time point in mid-course can be much nearer.
        """
        if len(samples) < 2:
            return False
        values = self.values[:, [column, *samples]]
        values = values[~np.isnan(values).any(axis=1)]
        if 2 * len(values) < len(self.values):
            return False
        tests = [(values, 1 / 20), (values / [len(samples), *[1] * len(samples)], 1 / 20)]
        tests += [(values / self.scale[[column, *samples]], 1 / 4)] * replicates
        return any(
            abs(cells[:, 0] - cells[:, 1:].mean(axis=1)).mean() < limit * cells[:, 1:].std(axis=1).mean()
            for cells, limit in tests
        )

    @cached_property
    def _distance(self) -> Floats:
        return self._ks_statistics(self._sorted)

    def _ks_statistics(self, ordered: Floats) -> Floats:
        pooled = np.sort(ordered, axis=None)[: self._counts.sum()]
        points = pooled[:: len(pooled) // _CDF_POINTS + 1]
        cdfs = np.array([cells.searchsorted(points, "right") for cells in ordered]).T / np.maximum(self._counts, 1)
        distances = np.zeros((len(ordered), len(self.landmarks)))
        for cdf in cdfs:
            np.maximum(distances, abs(cdf[:, None] - cdf[self.landmarks]), out=distances)
        return distances

    def _within(self, distances: Floats, limit: float) -> Flags:
        """A distance that sampling alone could give is within any limit."""
        inverse = 1 / np.maximum(self._counts, 1)
        within: Flags = distances <= np.maximum(
            limit, _KS_CRITICAL * np.sqrt(inverse[:, None] + inverse[self.landmarks])
        )
        return within
