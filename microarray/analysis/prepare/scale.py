"""Bringing values to a common, logarithmic scale, and setting aside the genes that were barely detected."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from microarray.analysis.prepare._loops import _passes
from microarray.analysis.prepare.passes import MIN_COLUMNS, Rewrite, Survey, map_blocks, median, quantiles, rewritten
from microarray.analysis.prepare.recognize import MIN_GENES, Scale, Verdict, recognize, with_missing
from microarray.core.arrays import Flags, Floats
from microarray.core.counts import spaced_rows
from microarray.core.errors import InputError
from microarray.core.phrases import counted
from microarray.core.table import Table
from microarray.native.rows import row_medians, summarize_rows, useful_threads

FLOOR = 1  # for intensities less a background
_MIN_GENES_FOR_RATIOS = 100  # their median is then within an eighth of one gene's noise


class Scaled(NamedTuple):
    """A table on the log scale. For counts, `size_factors` has each sample's depth beside a typical sample's."""

    table: Table
    size_factors: Floats | None = None


def scale_of(table: Table, lowest: float, transform: str) -> Verdict:
    """What the values are taken for, given one of auto, none, log2 and counts."""
    if transform in ("none", "counts"):
        return Verdict(Scale.LOGGED if transform == "none" else Scale.COUNTS, f"as --transform {transform} asks")
    verdict = recognize(table, lowest, is_unlogged=transform == "log2")
    return verdict._replace(evidence="as --transform log2 asks") if transform == "log2" else verdict


def transformed(table: Table, found: Survey, verdict: Verdict, min_count: int, threads: int) -> Scaled:
    """The table on the log scale."""
    if verdict.zeros_are_missing:
        table = with_missing(table, 0, "far below all the other values", threads)
    if verdict.scale is Scale.LOGGED:
        return Scaled(table.after(f"left the values as they are ({verdict.evidence})"))
    table = replace(table, holds_counts=False)
    if verdict.scale is Scale.COUNTS:
        return _log_of_counts(table, found, verdict.evidence, min_count, threads)
    step = f"took log2 of the values ({verdict.evidence})"
    if found.lowest > 0 or verdict.zeros_are_missing:
        return Scaled(table.after(step, rewritten(table.values, np.log2, threads)))
    if verdict.scale is Scale.RATIOS:
        if unloggable := int(np.count_nonzero(table.values <= 0)):
            step += f"; {counted(unloggable, 'cell')} at or below zero became missing"
        return Scaled(table.after(step, rewritten(table.values, _log_of_positive, threads)))
    if found.lowest < 0:
        return Scaled(_log_with_floor(table, step, min_count, threads))
    return Scaled(_log_with_pseudocount(table, verdict.evidence, min_count, threads))


def _log_of_positive(values: Floats, out: Floats) -> None:
    np.log2(np.where(values > 0, values, np.nan), out)


def _log_with_floor(table: Table, step: str, min_count: int, threads: int) -> Table:
    low = int(np.count_nonzero(table.values < FLOOR))
    step += f"; first raised {counted(low, 'cell')} ({low / table.values.size:.0%}) from below {FLOOR} to {FLOOR}"
    barely = (np.fmax.reduce(table.values, axis=1) <= FLOOR) & (min_count > 0)
    reason = f"barely expressed: never above {FLOOR}"
    return _logged(table.after(step), lambda rows, out: np.log2(np.maximum(rows, FLOOR), out), barely, reason, threads)


def _log_with_pseudocount(table: Table, evidence: str, min_count: int, threads: int) -> Table:
    """The pseudocount is as small as the table allows, so that small values keep their ratios."""
    limit = _detection_limit(spaced_rows(table.values))
    table = table.after(f"took log2 of the values plus {limit:g}, their detection limit ({evidence})")
    barely = (np.fmin.reduce(table.values, axis=1) == 0) & (np.fmax.reduce(table.values, axis=1) < min_count * limit)
    reason = f"barely expressed: zero in some samples, and below {min_count * limit:g} in all"
    return _logged(table, lambda rows, out: np.log2(rows + limit, out), barely, reason, threads)


def _detection_limit(sample: Floats) -> float:
    """About the value of one read: the typical step up from zero, in the genes that have both zeros and values."""
    steps = np.where(sample > 0, sample, np.inf).min(axis=1)[(sample == 0).any(axis=1)]
    steps = steps[steps < np.inf]
    # Genes that are switched on and off take large steps, so the limit is also low in the table, and at most 1.
    limit = min(median(steps) if steps.size else 1, *quantiles(sample[sample > 0], [0.1]), 1)
    return float(f"{limit:.0e}")


def _log_of_counts(table: Table, found: Survey, evidence: str, min_count: int, threads: int) -> Scaled:
    counts, is_counted, threads = table.values, np.ones(table.shape[0], bool), useful_threads(table.values, threads)
    if found.lowest < 0:
        raise InputError(f"counts cannot be negative, and these are: {table.describe_cells(counts < 0)}")
    sizes, how = size_factors(counts, found.totals, threads)
    min_samples = min(Counter(table.design.conditions if table.design else ()).values(), default=1)
    if min_count:  # one read in a shallow library must not be scaled up into an expressed gene
        _passes.mark_counted(counts, min_count * sizes, min_samples, min_count, is_counted, threads)

    def log_of_scaled(rows: Floats, out: Floats) -> None:
        np.divide(rows, sizes, out)
        out += 1
        np.log2(out, out)

    rule = f"{min_count:,} reads in {min_samples} samples are needed"
    reason = f"barely counted: {rule if min_samples > 1 else f'under {min_count:,} reads in every sample'}"
    table = table.after(f"took the values for counts ({evidence})")
    table = _logged(table, log_of_scaled, ~is_counted, reason, threads)
    return Scaled(table.after(f"scaled the counts for library size ({how}), and took log2(count + 1)"), sizes)


def _logged(table: Table, log: Rewrite, barely: Flags, reason: str, threads: int) -> Table:
    """The table with its logarithms, and without the genes that were barely detected."""
    if barely.all():
        raise InputError(f"every gene is {reason}; lower --min-count, or name the scale with --transform")
    table = table.without_rows(barely, reason, rewritten(table.values, log, threads, barely))
    step = f"set aside {barely.sum():,} of {counted(len(barely), 'gene')} ({reason}; --min-count 0 keeps them)"
    return table.after(step) if barely.any() else table


def size_factors(counts: Floats, totals: Floats, threads: int) -> tuple[Floats, str]:
    """Each sample's depth beside a typical sample's (NaN if it has no reads), and the name of the estimate.

    The median of ratios (Anders and Huber 2010) is not swayed by a few abundant genes, but needs genes without zeros.
    """
    means, sizes = np.empty(len(counts)), np.full(counts.shape[1], np.nan)
    _passes.geometric_means(counts, totals > 0, means, threads)
    genes, samples = np.flatnonzero(means > 0), np.flatnonzero(totals > 0)

    def log_median_ratios(block: slice) -> Floats:
        ratios = np.empty((len(samples[block]), len(genes)))
        _passes.ratios(counts, genes, samples[block], means, ratios)
        if np.isnan(ratios).any():
            return row_medians(np.log(ratios))
        ratios.partition(middle := len(genes) // 2, axis=1)  # several times quicker than sorting
        logs: Floats = (np.log(ratios[:, middle]) + np.log(ratios[:, : len(genes) - middle].max(axis=1))) / 2
        return logs

    if len(genes) >= _MIN_GENES_FOR_RATIOS or len(genes) >= max((counts > 0).any(axis=1).sum() / 2, MIN_GENES):
        blocks = map_blocks(log_median_ratios, (len(samples), len(genes)), threads, MIN_COLUMNS)
        log_sizes, how = np.concatenate(blocks), "median of ratios"
    else:
        log_sizes, how = np.log(totals[samples]), "total counts"
    sizes[samples] = np.exp(log_sizes - np.nansum(log_sizes) / max(1, len(log_sizes)))
    return sizes, how


def centered(table: Table, statistic: str, threads: int) -> Table:
    """Subtract each gene's mean or median."""

    def center(rows: Floats, out: Floats) -> None:
        middles = summarize_rows(rows, 1).means if statistic == "mean" else row_medians(rows)
        np.subtract(rows, middles[:, None], out)

    return table.after(f"centred each gene on its {statistic}", rewritten(table.values, center, threads))
