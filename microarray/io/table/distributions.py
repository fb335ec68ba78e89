"""Whether columns of numbers could be measurements of the same kind.

benchmarks/calibrate_columns.py counts the errors that these limits give, on real tables with added annotation.
The simulated tables of tests/io/ordinary_tables.py guard against losing samples.
"""

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices

_KS_CRITICAL = 1.63  # of the two-sample Kolmogorov-Smirnov (KS) statistic, at p = 0.01
_MAX_KS_CLOSE, _MAX_KS_OVERLAPPING = 0.15, 0.5  # for normal distributions, means 0.4 and 1.3 SD apart
_MIN_CORRELATION = 0.5  # Spearman's; tissues of one organism lie above it, and gene length with expression below
_MAX_DEPTH_RATIO = 100  # between libraries that have not failed
_MAX_LOG_SHIFT = 10  # between samples on a log2 scale, where it is a thousandfold change
_HUGE = 1e50  # the square of its ratio to its inverse does not overflow
_MAX_LANDMARKS = _CDF_POINTS = 32  # these bound the work, however wide the table is


def are_plainly_alike(values: Floats, *, if_signed: bool) -> bool:
    """A quick test: the columns hold one kind of numbers, and overlap. `if_signed` asks for both signs in each."""
    ordered = np.sort(values, axis=0)
    places = (np.array([[0], [0.1], [0.9]]) * (np.count_nonzero(values == values, axis=0) - 1)).astype(int)
    lowest, low, high = np.take_along_axis(ordered, places, axis=0)
    kinds = (np.floor(values) < values).any(axis=0), (lowest >= 0) & ~(values > 1).any(axis=0)
    is_one_kind = all(flags.all() == flags.any() for flags in kinds)
    return bool(is_one_kind and low.max() <= high.min() and (lowest.max() < 0 or not if_signed))


class Distributions:
    """The columns of some rows of a table, each compared with some landmarks, which in a narrow table are all of them.

    Pairs are `close` if they have nearly the same distribution, of the `same_shape` if they have once they are scaled,
    `correlated` if they rank the genes alike, and `alike` if these make them two samples at the usual depths.
    """

    def __init__(self, values: Floats) -> None:
        self.values = values = np.where(abs(values) < _HUGE, values, np.nan)
        self._counts = np.count_nonzero(values == values, axis=0)
        places = (np.linspace(0, 1, 21)[:, None] * (self._counts - 1)).astype(int)
        quantiles = np.take_along_axis(np.sort(values, axis=0), places, axis=0)
        self.lowest, self.low, self.high, self.highest = quantiles[[0, 2, -3, -1]]
        self.is_whole = np.count_nonzero(np.floor(values) < values, axis=0) == 0
        self.is_probability: Flags = (self.lowest >= 0) & (self.highest <= 1)
        self.varies: Flags = self.lowest < self.highest
        self.is_near_one: Flags = (self.low > 1 / 2) & (self.low < 1) & (self.high > 1) & (self.high < 2)
        # The mean magnitude without the extremes, which grows with a library's depth.
        self.scale: Floats = np.fmax(abs(quantiles[1:-1]).mean(axis=0), 1 / _HUGE)
        self.landmarks = marks = np.arange(0, values.shape[1], values.shape[1] // _MAX_LANDMARKS + 1)

        self._is_other = np.arange(values.shape[1])[:, None] != marks
        self._has_depth = abs(np.log(self.scale[:, None] / self.scale[marks])) < np.log(_MAX_DEPTH_RATIO)
        self._has_kind = self.is_whole[:, None] == self.is_whole[marks]
        # Among few rows, a correlation must reach three standard errors.
        self.correlated = self._rank_correlations(quantiles) > max(_MIN_CORRELATION, 3 / len(values) ** 0.5)
        self.close, overlaps = self._are_within_limits(values)
        self.same_shape, has_rough_shape = self._are_within_limits(values / self.scale)
        by_rank = self.correlated & self._has_depth & has_rough_shape
        self.alike = self._has_kind & (self.close | (overlaps & self.same_shape) | by_rank)
        self.alike |= self.close & self.correlated

    def _rank_correlations(self, quantiles: Floats) -> Floats:
        """Ranks are counted in quantiles, so that ties stay ties."""
        ranks = (self.values > quantiles[:, None]).sum(axis=0, dtype=np.uint8)
        centered = np.where(self.values == self.values, ranks - ranks.sum(axis=0) / np.maximum(self._counts, 1), 0)
        centered /= np.maximum(np.linalg.norm(centered, axis=0), 1e-9)
        return centered.T @ centered[:, self.landmarks]

    def _are_within_limits(self, values: Floats) -> tuple[Flags, Flags]:
        """Whether the KS statistic says close, and overlapping. One that sampling alone could give says both."""
        pooled, counts = np.sort(values[:, self.landmarks], axis=None), np.maximum(self._counts, 1).astype(np.float32)
        points = pooled[:: len(pooled) // _CDF_POINTS + 1]
        distances = np.zeros(self._is_other.shape[::-1], np.float32)
        for cdf in (values <= points[:, None, None]).sum(axis=1, dtype=np.uint16) / counts:
            np.maximum(distances, abs(cdf - cdf[self.landmarks, None]), out=distances)
        by_chance = _KS_CRITICAL * np.sqrt(1 / counts[:, None] + 1 / counts[self.landmarks])
        is_chance = np.minimum(by_chance, 0.9) > distances.T  # however few the rows, distributions must meet
        return is_chance | (distances.T <= _MAX_KS_CLOSE), is_chance | (distances.T <= _MAX_KS_OVERLAPPING)

    def any_of(self, pairs: Flags, columns: Flags) -> Flags:
        """The columns that are paired with one of some others."""
        are_paired: Flags = (pairs & self._is_other & columns[self.landmarks]).sum(axis=1) > 0
        return are_paired

    def hold_among(self, pairs: Flags, columns: Flags) -> bool:
        """Whether most pairs of some columns are among these. Two thirds is more than two equal groups can give."""
        among = pairs[self._is_other & columns[:, None] & columns[self.landmarks]]
        return bool(3 * among.sum() > 2 * len(among))

    def groups(self, usable: Flags) -> list[Flags]:
        """The connected components of some columns, where those that are alike are joined."""
        labels, joined = np.arange(len(usable)), self.alike & usable[:, None] & usable[self.landmarks]
        for landmark, members in zip(self.landmarks, joined.T, strict=True):
            labels[np.bincount(labels[members], minlength=len(usable))[labels] > 0] = labels[landmark]
        return [usable & (labels == label) for label in dict.fromkeys(labels[usable].tolist())]

    def resemble(self, samples: Flags) -> Flags:
        """The columns that are as like one of the samples as those are like each other."""
        for pairs in (self.alike & self.correlated, self.alike & self.close):
            if self.hold_among(pairs, samples):
                return self.any_of(pairs, samples)
        return self.any_of(self.alike, samples)

    def are_comparable(self, samples: Flags) -> Flags:
        """The columns that could be samples under another condition, in which all the listed genes rise or fall."""
        pairs = self._has_depth & self.same_shape
        if not self.hold_among(self.correlated & (self.low >= 0)[:, None], samples):  # else genes differ in level
            shifts = [abs(ends[:, None] - ends[self.landmarks]) for ends in (self.low, self.high)]
            pairs |= np.maximum(*shifts) < _MAX_LOG_SHIFT
        return self.any_of(pairs & self._has_kind, samples)

    def have_usual_depth(self, samples: Flags) -> Flags:
        """The weakest likeness: the same kind of numbers, or the same ranks, on no far other scale."""
        return self.any_of(self._has_depth & (self._has_kind | self.correlated), samples)

    def are_baselines(self, samples: Flags) -> Flags:
        """The columns to which the samples could be relative: constant ones, or a control's ratios or log ratios."""
        is_in_range = (self.lowest >= self.lowest[samples].min()) & (self.highest <= self.highest[samples].max())
        is_usual = (is_in_range | np.isin(self.lowest, (1, 100))) & self.any_of(self._has_depth, samples)
        is_constant = (self.lowest == self.highest) & (is_usual | (self.lowest == 0))
        is_near_zero = (self.low > -1) & (self.low < 0) & (self.high > 0) & (self.high < 1)  # within twofold
        baselines: Flags = is_constant | is_near_zero | self.is_near_one
        return baselines

    def lack_signal(self, samples: Flags) -> Flags:
        """The columns that could be a failed library: mostly zeros, or a faint copy of the samples."""
        # A column of 0 and 1 is a flag, since a library with many single reads would have some genes with two.
        is_copy = self.any_of(self.correlated, samples) & (self.scale > self.scale[samples].min() / _MAX_DEPTH_RATIO**2)
        is_faint = ((self.low == 0) & ~self.is_probability) | is_copy
        is_faint &= (self.scale < self.scale[samples].max()) & np.isin(self.is_whole, self.is_whole[samples])
        lacking: Flags = is_faint | ((self.low == 0) & (self.high == 0))
        return lacking

    def summarizes(self, column: int, samples: Indices, *, replicates: bool) -> bool:
        """Whether a column is the samples' sum or mean. That of `replicates` may have been taken after scaling them.

        A further replicate would be about one SD from the mean. A time point in mid-course can be much nearer.
        """
        values = self.values[:, [column, *samples]]
        values = values[~np.isnan(values).any(axis=1)]
        if len(samples) < 2 or 2 * len(values) < len(self.values):
            return False
        tests = [(values, 1 / 20), (values / [len(samples), *[1] * len(samples)], 1 / 20)]
        tests += [(values / self.scale[[column, *samples]], 1 / 4)] * replicates
        return any(
            abs(cells[:, 0] - cells[:, 1:].mean(axis=1)).mean() < limit * cells[:, 1:].std(axis=1).mean()
            for cells, limit in tests
        )
