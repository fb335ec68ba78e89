"""Recognising what the values of a table are.

Each kind of measurement leaves marks that do not depend on the study:

- Logarithms are small, and a gene's spread does not grow with its level.
- Unlogged values have a long upper tail, and a gene's spread is proportional to its level.
- Counts are whole or often whole, and all the genes of a sample rise together with its depth.
- A real zero has small values beside it. A code for missing values, zero included, stands far from all others.
"""

import re
from dataclasses import replace
from enum import Enum
from typing import NamedTuple, NoReturn

import numpy as np

from microarray.analysis.prepare.passes import Survey, blanked, map_blocks, median, quantiles, survey
from microarray.core.arrays import Floats
from microarray.core.counts import MAX_LOG, are_often_whole, are_whole, spaced_rows
from microarray.core.errors import InputError
from microarray.core.phrases import counted
from microarray.core.table import LARGEST_VALUE, Table
from microarray.native.rows import row_medians, summarize_rows

MAX_MEDIAN_COUNT = 1e5  # 10,000 such genes would need a billion reads in each sample
MAX_LOW_COUNT = 1000  # no table of reads skips from zero to this; protein intensities begin above it
MAX_LOW_ABUNDANCE = 100  # nor does FPKM or TPM skip to this
MAX_LOGGED_COUNT = 20  # 2^20 is a million reads, so rounded logarithms stay below it
LONG_TAIL = 3  # the 99th percentile over the median; exp(2.33 sd) for a log-normal, so an sd of 0.7 in log2
MIN_GENES = 10  # fewer cannot show how spread depends on level
_MIN_VALUES_BESIDE_A_CODE = 20  # of m values, the outermost step exceeds the others' range about once in 2^m
_MAX_ZEROS_IN_RATIOS = 0.05  # a ratio is zero only by mishap, whereas log(x + 1) near 1 is zero very often
_NINES = re.compile(r"-?99+(\.9*)?")


class Scale(Enum):
    """What the values are."""

    COUNTS = "counts"
    ABUNDANCES = "abundances"  # FPKM, TPM, normalised counts, and the intensities of arrays or proteins
    RATIOS = "ratios"
    LOGGED = "logged"


class Verdict(NamedTuple):
    """A scale, and the evidence for it as a clause."""

    scale: Scale
    evidence: str
    zeros_are_missing: bool = False


_ESTIMATED_COUNTS = Verdict(Scale.COUNTS, "many are whole numbers, as estimated counts are")


class _Spread(NamedTuple):
    """The lowest of all the values, and the 1st, 50th, 75th, 99th and 100th percentiles of the positive ones."""

    lowest: float
    low: float
    median: float
    upper_quartile: float
    high: float
    highest: float

    @property
    def has_long_tail(self) -> bool:
        return bool(self.high > LONG_TAIL * self.median)


def look_unlogged(values: Floats) -> bool:
    """Whether the values are never negative, and have a long upper tail that is too high for logarithms."""
    if not (positive := values[values > 0]).size or (values < 0).any():
        return False
    middle, high = quantiles(positive, [0.5, 0.99])
    return high > max(MAX_LOG, LONG_TAIL * middle)


def without_missing_codes(table: Table, threads: int) -> tuple[Table, Survey]:
    """The table with missing values in place of infinities, and of a code such as -99 or 999 at either end."""
    found = survey(table.values, threads)
    if max(-found.lowest, found.highest) >= LARGEST_VALUE:
        table = table.without_infinities()
        found = survey(table.values, threads)
    for code in found.lowest, found.highest:
        some = np.vstack([spaced_rows(table.values), found.ends])  # which mostly settle it
        if code != 0 and _stands_apart(code, some) and _is_code(code, table.values):
            table = with_missing(table, code, "far outside all the other values", threads)
            found = survey(table.values, threads)
    return table, found


def with_missing(table: Table, code: float, evidence: str, threads: int) -> Table:
    """The table with missing values in place of one value, and a note."""
    coded = table.values == code
    note = f"{counted(int(coded.sum()), 'cell')} of {code:g} taken as missing ({evidence}): "
    table = table.noting(note + table.describe_cells(coded))
    del coded
    return replace(table, values=blanked(table.values, lambda cells: cells == code, threads))


def _stands_apart(code: float, values: Floats) -> bool:
    """Whether it is farther from the other values than they are from each other, or is negative among unlogged ones."""

    def ends(rows: slice) -> list[float]:
        others = np.where(values[rows] == code, np.nan, values[rows])
        return [np.fmin.reduce(others, axis=None), np.fmax.reduce(others, axis=None)]

    of_blocks = map_blocks(ends, values.shape, 1)
    low, high = np.fmin.reduce(of_blocks, axis=None), np.fmax.reduce(of_blocks, axis=None)
    return bool(max(low - code, code - high) > high - low or (code < 0 <= low and high > MAX_LOG))


def _is_code(code: float, values: Floats) -> bool:
    """Whether a value stands apart, and is either written in nines or repeated in several genes."""
    if _NINES.fullmatch(f"{code:.15g}"):
        return _stands_apart(code, values)
    genes = np.flatnonzero(values == code) // values.shape[1]
    if not (len(genes) and genes[0] < genes[-1] and _stands_apart(code, values)):
        return False
    return len(np.unique(spaced_rows(values))) > _MIN_VALUES_BESIDE_A_CODE


def recognize(table: Table, lowest: float, *, is_unlogged: bool = False) -> Verdict:
    """The scale of a table, or an `InputError` if it could be either of two. `is_unlogged` is the user's word."""
    sample = spaced_rows(table.values)
    if lowest < 0:
        return _signed(sample, is_unlogged)
    if not (positive := sample[sample > 0]).size:
        return Verdict(Scale.RATIOS if is_unlogged else Scale.LOGGED, "hardly any is above zero")
    if table.holds_counts and not is_unlogged:
        return Verdict(Scale.COUNTS, "the file says so")
    spread = _Spread(lowest, *quantiles(positive, [0.01, 0.5, 0.75, 0.99, 1]))
    if spread.median > MAX_MEDIAN_COUNT or (lowest == 0 and spread.low > MAX_LOW_COUNT):
        return Verdict(Scale.ABUNDANCES, "they are as high as protein intensities", zeros_are_missing=lowest == 0)
    # Scaling a handful of genes by their own total would distort them, so they must show that they need it.
    can_be_scaled = len(sample) >= MIN_GENES or lowest == 0 or _depth_dominates(sample, 3)
    if not is_unlogged and are_whole(sample) and can_be_scaled:
        return _whole(sample, spread)
    return _small(sample, spread, is_unlogged) if spread.high <= MAX_LOG else _large(sample, spread, is_unlogged)


def _whole(sample: Floats, spread: _Spread) -> Verdict:
    if spread.highest > MAX_LOG or (spread.has_long_tail and len(sample) >= MIN_GENES):
        return Verdict(Scale.COUNTS, "they are whole numbers")
    if spread.highest > MAX_LOGGED_COUNT and _depth_dominates(sample, MIN_GENES):  # else the choice matters little
        _refuse_to_guess("small counts", "counts", "rounded logarithms or Ct values", "none")
    return Verdict(Scale.LOGGED, "they are whole, but too small for counts")


def _small(sample: Floats, spread: _Spread, is_unlogged: bool) -> Verdict:
    """Values that are nearly all low enough to be logarithms."""
    if _are_ratios(sample, spread) or (is_unlogged and len(sample) < MIN_GENES):  # these show no detection limit
        return Verdict(Scale.RATIOS, "they look like ratios, with a median near 1")
    if not (is_unlogged or (spread.has_long_tail and _spread_follows_level(sample, spread))):
        zeros_are_missing = spread.lowest == 0 and (spread.low > np.log2(MAX_LOW_COUNT) or _is_code(0, sample))
        evidence = f"they look logged, with a 99th percentile of {spread.high:.3g}"
        return Verdict(Scale.LOGGED, evidence, zeros_are_missing)
    if not is_unlogged and spread.highest > MAX_LOGGED_COUNT and are_often_whole(sample[sample > 0]):
        return _ESTIMATED_COUNTS
    return Verdict(Scale.ABUNDANCES, "they look unlogged, since a gene's spread grows with its level")


def _are_ratios(sample: Floats, spread: _Spread) -> bool:
    """Ratios lie around 1. Either their logs are symmetric, or their genes differ little in level."""
    if len(sample) < MIN_GENES or not 2 / 3 < spread.median < 3 / 2 or np.mean(sample == 0) > _MAX_ZEROS_IN_RATIOS:
        return False
    rise, fall = np.log(spread.high / spread.median), np.log(spread.median / spread.low)
    genes = summarize_rows(np.ascontiguousarray(sample), 1)
    observed = genes.observed > 0
    return bool(
        2 / 3 * fall < rise < 2 * fall or np.mean(genes.deviations[observed] ** 2) > genes.means[observed].var()
    )


def _large(sample: Floats, spread: _Spread, is_unlogged: bool) -> Verdict:
    """Values that are too high for logarithms."""
    is_estimated = not are_whole(sample) and are_often_whole(sample[sample > 0])
    zeros_are_missing = spread.lowest == 0 and spread.low > MAX_LOW_ABUNDANCE and not is_estimated
    if not is_unlogged and is_estimated:
        return _ESTIMATED_COUNTS
    if not (is_unlogged or zeros_are_missing) and _depth_dominates(sample, MIN_GENES):
        if spread.lowest > 0:
            _refuse_to_guess("counts or intensities that differ in depth", "counts", "normalised", "log2")
        return Verdict(Scale.COUNTS, "all the genes of a sample are high or low together")
    return Verdict(Scale.ABUNDANCES, "they are too large to be logged already", zeros_are_missing)


def _signed(sample: Floats, is_unlogged: bool) -> Verdict:
    """Subtracting a background, as MAS4 does, leaves a short negative tail. Centred values have two like tails."""
    if (sample > MAX_LOG).any(axis=0).mean() > 0.5:  # in most samples, so that one stray column cannot decide
        low, high = quantiles(sample, [0.01, 0.99])
        if high > MAX_LOG and (is_unlogged or high > -LONG_TAIL * low):
            return Verdict(Scale.ABUNDANCES, "they look like intensities less a background")
    scale = Scale.RATIOS if is_unlogged else Scale.LOGGED
    return Verdict(scale, "they look logged or centred, since some are negative")


def _spread_follows_level(sample: Floats, spread: _Spread) -> bool:
    """Whether the slope of log(sd) on log(mean) is nearer to 1, as for unlogged values, than to 0 (Box and Cox 1964).

    Only the highest genes are used, since log(x + 1) is nearly linear for the low ones.
    """
    genes = summarize_rows(np.ascontiguousarray(sample), 1)
    varying = np.flatnonzero(genes.deviations > 0)
    highest = varying[genes.means[varying].argsort()][-max(len(varying) // 4, 3 * MIN_GENES) :]
    if len(highest) < MIN_GENES:
        return False
    levels, spreads = (logs - logs.mean() for logs in np.log([genes.means[highest], genes.deviations[highest]]))
    leverage = max(np.sum(levels**2), np.finfo(float).eps)
    slope = np.sum(levels * spreads) / leverage
    error = np.sqrt(np.sum((spreads - slope * levels) ** 2) / (len(levels) - 2) / leverage)
    if abs(slope - 0.5) > 2 * error:
        return bool(slope > 0.5)
    # The upper tail settles it. That of unlogged expression spans tenfold or more, and that of its logs threefold.
    tail = spread.high / spread.upper_quartile
    if LONG_TAIL < tail < 1.5 * LONG_TAIL and spread.highest <= MAX_LOG:
        _refuse_to_guess("unlogged", "log2", "logged already", "none")
    return bool(tail > LONG_TAIL)


def _depth_dominates(sample: Floats, min_genes: int) -> bool:
    """Whether a factor for each sample explains more variance than all that is particular to the genes."""
    logs = np.log2(sample[(sample > 1).all(axis=1)])
    if len(logs) < min_genes:
        return False
    logs = logs[logs.mean(axis=1) >= median(logs.mean(axis=1))]  # the lower half is mostly noise
    logs -= logs.mean(axis=1, keepdims=True)
    depths = row_medians(logs.T)
    return bool(np.ptp(depths) > np.log2(1.5) and depths.var() > (logs - depths).var())


def _refuse_to_guess(one: str, its_transform: str, other: str, other_transform: str) -> NoReturn:
    raise InputError(
        f"the scale of the values is unclear: add --transform {its_transform} if they are {one}, "
        f"or --transform {other_transform} if they are {other}"
    )
