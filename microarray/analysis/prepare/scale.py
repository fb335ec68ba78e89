"""Bringing values to a common, logarithmic scale, and setting aside the genes that were barely detected."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from microarray.analysis.prepare.recognize import MIN_GENES, Scale, Verdict, recognize, with_missing
from microarray.core.arrays import Flags, Floats
from microarray.core.counts import spaced_rows
from microarray.core.errors import InputError
from microarray.core.phrases import counted
from microarray.core.table import Table
from microarray.native.rows import row_medians, summarize_rows

FLOOR = 1  # for intensities less a background
_MIN_GENES_FOR_RATIOS = 100  # their median is then within an eighth of one gene's noise


class Scaled(NamedTuple):
    """A table on the log scale. For counts, `size_factors` has each sample's depth beside a typical sample's."""

    table: Table
    size_factors: Floats | None = None


def scale_of(table: Table, transform: str) -> Verdict:
    """What the values are taken for, given one of auto, none, log2 and counts."""
    if transform in ("none", "counts"):
        return Verdict(Scale.LOGGED if transform == "none" else Scale.COUNTS, f"--transform {transform} says so")
    verdict = recognize(table, is_unlogged=transform == "log2")
    return verdict._replace(evidence="--transform log2 says so") if transform == "log2" else verdict


def transformed(table: Table, verdict: Verdict, min_count: int, min_samples: int) -> Scaled:
    """The table on the log scale. An expressed gene has `min_count` reads in `min_samples` samples."""
    if verdict.zeros_are_missing:
        table = with_missing(table, 0, "far below all the other values")
    if verdict.scale is Scale.LOGGED:
        return Scaled(table.after(f"left the values as they are ({verdict.evidence})"))
    table = replace(table, holds_counts=False)
    if verdict.scale is Scale.COUNTS:
        return _log_of_counts(table, verdict.evidence, min_count, min_samples)
    if verdict.scale is Scale.RATIOS:
        return Scaled(_log_of_ratios(table, verdict.evidence))
    return Scaled(_log_of_abundances(table, verdict.evidence, min_count))


def _log_of_ratios(table: Table, evidence: str) -> Table:
    step = f"took log2 of the values ({evidence})"
    if (unloggable := table.values <= 0).any():
        step += f"; {counted(int(unloggable.sum()), 'cell')} at or below zero became missing"
    return table.after(step, np.log2(np.where(unloggable, np.nan, table.values)))


def _log_of_abundances(table: Table, evidence: str, min_count: int) -> Table:
    """Only zeros and negative values need a pseudocount or a floor; small positive values keep their ratios."""
    values, lowest = table.values, np.fmin.reduce(table.values, axis=None)
    if lowest > 0:
        return table.after(f"took log2 of the values ({evidence})", np.log2(values))
    peaks = np.fmax.reduce(values, axis=1)
    if lowest < 0:
        low = int((values < FLOOR).sum())
        floored = f"first raised {counted(low, 'cell')} ({low / values.size:.0%}) from below {FLOOR} to {FLOOR}"
        table = table.after(f"took log2 of the values ({evidence}); {floored}", np.log2(np.maximum(values, FLOOR)))
        barely, rule = peaks <= FLOOR, f"never above {FLOOR}"
    else:
        limit = _detection_limit(spaced_rows(values))
        step = f"took log2 of the values plus {limit:g}, their detection limit ({evidence})"
        table = table.after(step, np.log2(values + limit))
        barely = (values == 0).any(axis=1) & (peaks < min_count * limit)
        rule = f"zero in some samples, and below {min_count * limit:g} in all"
    return _without_barely_detected(table, barely & (min_count > 0), f"barely expressed: {rule}")


def _detection_limit(sample: Floats) -> float:
    """About the value of one read: the typical step up from zero, in the genes that have both zeros and values."""
    steps = np.where(sample > 0, sample, np.inf).min(axis=1)[(sample == 0).any(axis=1)]
    steps = steps[steps < np.inf]
    # Genes that are switched on and off take large steps, so the limit is also low in the table, and at most 1.
    limit = min(np.median(steps) if steps.size else 1, np.quantile(sample[sample > 0], 0.1), 1)
    return float(f"{limit:.0e}")


def _log_of_counts(table: Table, evidence: str, min_count: int, min_samples: int) -> Scaled:
    counts = table.values
    if np.fmin.reduce(counts, axis=None) < 0:
        raise InputError(f"counts cannot be negative, and these are: {table.describe_cells(counts < 0)}")
    sizes, how = size_factors(counts)
    table = table.after(f"took the values for counts ({evidence})")
    if min_count:
        # One read in a shallow library must not be scaled up into an expressed gene.
        enough = counts >= min_count * sizes
        barely = (np.count_nonzero(enough, axis=1) < min_samples) | (counts.sum(axis=1, where=enough) < min_count)
        where = "any sample" if min_samples == 1 else f"{min_samples} samples"
        table = _without_barely_detected(table, barely, f"barely counted: not {min_count:,} reads in {where}")
    values = table.values / sizes
    values += 1
    step = f"scaled the counts for library size ({how}), and took log2(count + 1)"
    return Scaled(table.after(step, np.log2(values, out=values)), sizes)


def _without_barely_detected(table: Table, barely: Flags, reason: str) -> Table:
    if barely.all():
        raise InputError(f"every gene is {reason}; lower --min-count, or name the scale with --transform")
    if not barely.any():
        return table
    step = f"set aside {barely.sum():,} of {counted(len(barely), 'gene')} ({reason}; --min-count 0 keeps them)"
    return table.without_rows(barely, reason).after(step)


def size_factors(counts: Floats) -> tuple[Floats, str]:
    """Each sample's depth beside a typical sample's (NaN if it has no reads), and the name of the estimate.

    The median of ratios (Anders and Huber 2010) is not swayed by a few abundant genes, but needs genes without zeros.
    """
    counted_cells = counts > 0
    has_reads, sizes = counted_cells.any(axis=0), np.full(counts.shape[1], np.nan)
    expressed = counted_cells.any(axis=1)
    usable = expressed & ~((counts == 0) & has_reads).any(axis=1)
    if usable.sum() >= np.clip(expressed.sum() / 2, MIN_GENES, _MIN_GENES_FOR_RATIOS):
        logs = counts.T[has_reads].compress(usable, axis=1)
        logs = np.log(logs, out=logs)
        levels = logs.mean(axis=0)
        logs -= np.nanmean(logs, axis=0) if np.isnan(levels).any() else levels
        log_sizes, how = row_medians(logs), "median of ratios"
    else:
        log_sizes, how = np.log(counts.sum(axis=0, where=counted_cells)[has_reads]), "total counts"
    sizes[has_reads] = np.exp(log_sizes - np.nansum(log_sizes) / max(1, len(log_sizes)))
    return sizes, how


def centered(table: Table, statistic: str, threads: int) -> Table:
    """Subtract each gene's mean or median."""
    middles = summarize_rows(table.values, threads).means if statistic == "mean" else row_medians(table.values)
    return table.after(f"centred each gene on its {statistic}", table.values - middles[:, None])
