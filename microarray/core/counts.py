"""Telling read counts from other values, for `prepare` and for the methods that warn of raw counts."""

import numpy as np

from microarray.core.arrays import Floats

MAX_LOG = 50  # no logged value is higher: a qPCR ends by cycle 50, and a mass spectrometer by about 2^40
_SAMPLED_CELLS = 50_000  # 500 of them lie beyond the 99th percentile


def spaced_rows(values: Floats, cells: int = _SAMPLED_CELLS, min_rows: int = 200) -> Floats:
    """Evenly spaced rows that hold at least so many cells: enough to judge the table by, at a fixed cost."""
    return values[:: max(1, len(values) // max(min_rows, cells // values.shape[1]))]


def are_whole(values: Floats) -> bool:
    """Whether no value has a fraction."""
    return not (np.floor(values) < values).any()


def are_often_whole(positive: Floats) -> bool:
    """Whether far more values are whole than rounding explains, as in the estimated counts of salmon and RSEM.

    Rounding to one decimal or more makes .0 no commoner than .1 to .9. Only the lower half is looked at, since
    large values are often written without decimals, and not the lowest value, which may be a floor.

    >>> are_often_whole(np.arange(1, 100.0)), are_often_whole(np.arange(1, 100, 0.1).round(1))
    (True, False)
    """
    low = positive[(positive > max(positive.min(), 1)) & (positive <= max(np.median(positive), MAX_LOG))]
    whole, tenths = np.count_nonzero(low == low.round()), np.count_nonzero(low == low.round(1))
    by_rounding = tenths / 10
    return bool(whole > max(2 * by_rounding + 3 * np.sqrt(by_rounding), len(low) / 20))


def look_like_counts(values: Floats) -> bool:
    """Whether the values are never negative, too high for logarithms, and whole or often whole."""
    sample = spaced_rows(values)
    if (sample < 0).any() or not (sample > MAX_LOG).any():
        return False
    return are_whole(sample) or are_often_whole(sample[sample > 0])
