"""Checking the samples: their depth, their correlation with each other, and their principal components.

A sample is set aside only when it plainly holds no usable measurement. One that is merely unlike the others
may be the very finding of the study, so it is flagged and kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from microarray.analysis.prepare.passes import median, survey
from microarray.cluster.common.principal_axes import principal_axes
from microarray.core.arrays import Column, Flags, Floats
from microarray.core.counts import spaced_rows
from microarray.core.table import Table
from microarray.native.rows import row_medians
from microarray.native.threads import one_blas_thread

FAILED_DEPTH, DOUBTFUL_DEPTH = 1 / 20, 1 / 5  # of the median; libraries of one study differ about twofold
MIN_MEDIAN_READS = 10  # below this, counting noise alone makes the typical gene vary by a third
OUTLIER_SCORE = 3.5  # the modified z-score of Iglewicz and Hoaglin (1993)
AGREEMENT, NO_AGREEMENT = 0.8, 0.3  # correlations of gene levels: even different tissues stay above 0.5
MIN_GENES, MIN_SAMPLES = 100, 4  # the fewest that give a correlation within 0.1, and a majority to compare with
MIN_GENES_FOR_DEPTH = 10  # the total of fewer says more of those genes than of the library
MAX_CORRELATED_SAMPLES = 2000  # the time grows with their square
_MIN_SHOWN = 0.001  # the last decimal of a correlation in the notes
_MAX_SAMPLED_CELLS = 1_000_000  # so that a very wide table is checked in a tenth of a second
_SAMPLED_GENES = 1000  # a correlation of 0.9 is then right within 0.006


class Finding(NamedTuple):
    """Something that is wrong with some samples, and its wording for each."""

    is_failure: bool
    samples: Flags
    describe: Callable[[int], str]


def check_samples(
    table: Table, depths: Floats, shallow: list[Finding], threads: int, *, keep_samples: bool
) -> tuple[dict[str, Column], Flags]:
    """The columns of sample_qc.tsv for a table on the log scale, and which samples failed."""
    samples = table.shape[1]
    values = spaced_rows(table.values, min(_SAMPLED_GENES * samples, _MAX_SAMPLED_CELLS), MIN_GENES)
    design = table.design
    conditions = np.array(design.conditions if design and design.conditions else [""] * samples)
    correlations = _correlations(values) if samples <= MAX_CORRELATED_SAMPLES else np.full((samples, 1), np.nan)
    missing = survey(table.values, threads).missing / table.shape[0]

    is_sparse = missing > max(0.5, 2 * median(missing))
    findings = [Finding(False, is_sparse, lambda sample: f"{missing[sample]:.0%} of its values are missing")]
    findings += shallow
    if len(values) >= MIN_GENES and MIN_SAMPLES <= samples <= MAX_CORRELATED_SAMPLES:
        findings += _unlike_the_others(values, correlations, conditions)
    failed, remarks = np.zeros(samples, bool), [""] * samples
    for finding in sorted(findings, key=lambda finding: not finding.is_failure):
        failed |= finding.samples & (finding.is_failure and not keep_samples)
        for sample in np.flatnonzero(finding.samples).tolist():
            remarks[sample] = remarks[sample] or finding.describe(sample)

    sheet: dict[str, Column] = {
        "sample": list(table.column_names),
        "title": list(design.titles if design else table.column_names),
        "group": conditions.tolist(),
        "depth": depths,
        "missing": missing,
        "median": row_medians(values.T),
        "correlation": np.fmax.reduce(correlations, axis=1),
        **_principal_components(values, failed),
        "note": remarks,
    }
    return sheet, failed


def shallow_libraries(counts: Floats, depths: Floats) -> list[Finding]:
    """A library has failed if it is both far shallower than the others and too shallow to measure a typical gene."""
    if len(counts) < MIN_GENES_FOR_DEPTH:
        return []
    typical = median(depths[depths > 0]) if depths.any() else 0
    failed = depths < FAILED_DEPTH * typical
    if failed.any():
        peaks = np.fmax.reduce(counts, axis=1)
        expressed = peaks >= min(MIN_MEDIAN_READS, np.nanmax(peaks))
        failed[failed] = [median(counts[expressed, sample]) < MIN_MEDIAN_READS for sample in np.flatnonzero(failed)]

    def describe(sample: int) -> str:
        return f"{depths[sample]:,.0f} reads, against a median of {typical:,.0f}"

    return [Finding(True, failed, describe), Finding(False, depths < DOUBTFUL_DEPTH * typical, describe)]


def _unlike_the_others(values: Floats, correlations: Floats, conditions: Column) -> list[Finding]:
    """Each sample is compared with its nearest replicate or, if it has none, with its nearest sample."""
    nearest = np.fmax.reduce(correlations, axis=1)
    replicate = np.fmax.reduce(correlations, axis=1, where=np.equal.outer(conditions, conditions), initial=np.nan)
    has_replicate = ~np.isnan(replicate) & (np.asarray(conditions) != "")
    own = nearest.copy()
    own[has_replicate] = replicate[has_replicate]
    if np.isnan(own).all():
        return []
    # Only in levels of expression must all samples agree. In ratios, the reference is rightly unlike the rest.
    holds_levels = np.mean(values < 0) < 1 / 4 and median(spaced_rows(correlations)) > AGREEMENT
    unrelated = holds_levels & ~(np.fmax(nearest, -np.fmin.reduce(correlations, axis=1)) > NO_AGREEMENT)
    spreads = np.fmax.reduce(values, axis=0) - np.fmin.reduce(values, axis=0)
    failed = unrelated & (spreads > median(spreads) / 2)

    # An outlier is at least twice as far from its neighbour as is typical, and far beyond the others' scatter.
    typical = median(own)
    deviation = 1.4826 * median(np.abs(own - typical))  # a standard deviation, if they are normal
    outlying = typical - own > max(OUTLIER_SCORE * deviation, 1 - typical, _MIN_SHOWN)
    # Where replicates set what is typical, a sample without one is far from the others by design.
    outlying &= has_replicate | (holds_levels and has_replicate.mean() <= 1 / 2)

    def describe(sample: int) -> str:
        neighbour = "replicate" if has_replicate[sample] else "sample"
        return f"its correlation with its nearest {neighbour} is {own[sample]:.3f}, where {typical:.3f} is typical"

    return [Finding(True, failed, describe), Finding(False, outlying, describe)]


def _correlations(values: Floats) -> Floats:
    """Pearson's, for each pair of samples over the genes that both have; NaN for a sample with itself."""
    observed = ~np.isnan(values)
    with one_blas_thread(), np.errstate(invalid="ignore", divide="ignore"):
        centred = np.where(observed, values - values.mean(axis=0, where=observed | ~observed.any(axis=0)), 0)
        centred /= np.abs(centred).max(axis=0)
        centred[np.isnan(centred)] = 0
        correlations: Floats = centred.T @ centred
        norms = np.diag(correlations)[:, None].copy() if observed.all() else (centred**2).T @ observed
        correlations /= np.sqrt(norms, out=norms)
        correlations /= norms.T
    np.fill_diagonal(correlations.clip(-1, 1, out=correlations), np.nan)
    return correlations


def _principal_components(values: Floats, failed: Flags) -> dict[str, Column]:
    """Where each sample lies on the first two of the good samples, and the fraction of the variance in each."""
    found = principal_axes(values.T[~failed], 2)
    scores, fractions = np.zeros((2, 2, values.shape[1]))
    scores[: len(found.variances), ~failed] = found.scores.T
    scores[: len(found.variances), failed] = np.einsum(
        "sg,ga->as", np.nan_to_num(values.T[failed] - found.means), found.axes
    )
    fractions[: len(found.variances)] = found.variances[:, None] / (found.total_variance or 1)
    return {"pc1": scores[0], "pc2": scores[1], "pc1_variance": fractions[0], "pc2_variance": fractions[1]}
