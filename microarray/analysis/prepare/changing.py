"""Testing which genes change between conditions, by a moderated F test with a mean-variance trend.

Each gene gets a linear model of condition and block. The trend gives each value a weight (voom; Law et al. 2014),
and each gene's variance is shrunk towards that of all the genes (Smyth 2004).
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from microarray.analysis.prepare._loops import _prepare
from microarray.analysis.prepare.passes import map_blocks, median
from microarray.analysis.significance import benjamini_hochberg
from microarray.core.arrays import Floats, Indices
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.native.random import stream
from microarray.native.rows import summarize_rows
from microarray.native.threads import one_blas_thread

SHUFFLES = 99  # a design without meaning beats all but one of them once in 50 times
_MAX_BINS, _MIN_GENES_IN_A_BIN = 20, 200  # of the trend; a bin's mean is then right within about 2%
_MIN_GENES_IN_A_BLOCK = 128  # so that fitting them outweighs setting up the design
_MIN_VARIANCE = 1e-5  # of the median, as in limma, so that equal replicates have a logarithm
_RIDGE = 1e-9  # of a gene's total weight; it makes the equations solvable where effects cannot be told apart


class Changes(NamedTuple):
    """For each gene. The statistics are NaN where missing values leave nothing to compare."""

    means: Floats  # of each condition, without the effects of blocks
    f: Floats
    p_values: Floats
    fdrs: Floats


class _Fit(NamedTuple):
    effects: tuple[Floats, Floats]  # of the levels of each factor; a fitted value is the sum of two
    squares: Floats  # the weighted sum of squared residuals
    rank: Floats  # how many effects the gene's values can tell apart


def moderated_f(
    values: Floats, conditions: Indices, blocks: Indices, size_factors: Floats | None, threads: int = 1
) -> Changes:
    """Test each row of logged values. Conditions and blocks are numbered from 0; counts come with size factors."""

    def for_all_genes(fit: Callable[[slice], tuple[Floats, ...]]) -> Iterator[Floats]:
        with one_blas_thread():
            parts = map_blocks(fit, values.shape, threads, _MIN_GENES_IN_A_BLOCK)
        return map(np.concatenate, zip(*parts, strict=True))

    def unweighted(genes: slice) -> tuple[Floats, ...]:
        observed, centred = _centred(values[genes], levels[genes])
        fit = _fit(centred, observed, conditions, blocks)
        typical_block = np.einsum("ij,ij->i", fit.effects[1].take(blocks, 1), observed) / np.maximum(sizes[genes], 1)
        means = (fit.effects[0] + (levels[genes] + typical_block)[:, None]).round(6)  # the ridge blurs later digits
        return np.where(observed @ _indicators(conditions) > 0, means, np.nan), *fit.effects, fit.squares, fit.rank

    def weighted(genes: slice) -> tuple[Floats, ...]:
        observed, centred = _centred(values[genes], levels[genes])
        expected = levels[genes, None]  # one weight for each gene, as in limma-trend
        if size_factors is not None:  # one for each value, from the count that it is expected to have
            expected = _fitted((of_conditions[genes] + expected, of_blocks[genes]), conditions, blocks)
            expected += np.log2(size_factors)
        weights = observed / np.square(np.square(np.interp(expected, *trend)))
        full, null = (_fit(centred, weights, factor, blocks) for factor in (conditions, np.zeros_like(conditions)))
        return full.squares, np.maximum(null.squares - full.squares, 0), full.rank - null.rank

    sizes, levels = summarize_rows(np.ascontiguousarray(values), threads)[:2]
    levels[sizes == 0] = 0
    means, of_conditions, of_blocks, plain_squares, ranks = for_all_genes(unweighted)
    residual_df = sizes - ranks
    if not residual_df.any():
        raise InputError(
            "missing values leave no gene with replicates to test; average them with --replicates in place of --samples"
        )
    trend = _trend(levels, plain_squares, residual_df)
    squares, explained, tested_df = for_all_genes(weighted)
    tested_df[tested_df <= 0] = np.nan
    prior_df, prior_variance = _prior(squares, residual_df)
    f = explained / tested_df / ((prior_df * prior_variance + squares) / (prior_df + residual_df))
    p_values, fdrs = np.full((2, len(f)), np.nan)
    _prepare.f_tails(f, tested_df, prior_df + residual_df, p_values)
    fdrs[f == f] = benjamini_hochberg(p_values[f == f])
    return Changes(means, f, p_values, fdrs)


def is_matched_by_shuffles(
    found: Changes,
    fdr: float,
    values: Floats,
    conditions: Indices,
    blocks: Indices,
    size_factors: Floats | None,
    threads: int = 1,
) -> bool:
    """Whether two shuffles of the conditions, within blocks, select as many genes: a permutation test at 2%.

    Real genes are correlated and their noise is not normal, so the F test alone finds some gene in about one in ten
    shuffles of a real time course. One match is allowed, since a shuffle of a small study may hit on a real batch.
    """

    def strength(changes: Changes) -> tuple[int, float]:
        return int(np.sum(changes.fdrs <= fdr)), -np.fmin.reduce(changes.p_values)

    random, seen, matches = stream(0), {_partition(conditions)}, 0
    by_block = blocks.argsort(kind="stable")
    for _ in range(SHUFFLES):
        shuffled = np.empty_like(conditions)
        shuffled[by_block] = conditions[np.lexsort((random.random(len(blocks)), blocks))]
        if (partition := _partition(shuffled)) not in seen:
            seen.add(partition)
            matches += strength(moderated_f(values, shuffled, blocks, size_factors, threads)) >= strength(found)
            if matches == 2:
                return True
    return False


def _partition(labels: Indices) -> bytes:
    """The same for two labellings that put the same samples together."""
    return np.equal.outer(labels, labels).tobytes()


def _centred(values: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """1 where a value was observed; and the values less their gene's level, with 0 for a missing one."""
    centred, missing = values - levels[:, None], np.isnan(values)
    centred[missing] = 0
    return (~missing).astype(float), centred


def _indicators(labels: Indices) -> Floats:
    return np.eye(labels.max() + 1)[labels]


def _fitted(effects: tuple[Floats, Floats], first: Indices, second: Indices) -> Floats:
    return effects[0].take(first, axis=1) + effects[1].take(second, axis=1)


def _fit(values: Floats, weights: Floats, first: Indices, second: Indices) -> _Fit:
    """Weighted least squares on two factors, for many genes at once.

    The factor with more levels is absorbed as weighted means, which leaves a small system for the other.
    """
    if first.max() < second.max():
        fit = _fit(values, weights, second, first)
        return fit._replace(effects=fit.effects[::-1])
    many, few = _indicators(first), _indicators(second)
    genes, count = len(values), few.shape[1]
    totals = weights @ many
    inverses = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 0)
    of_first, of_second = (weights * values) @ many * inverses, np.zeros((genes, count))
    rank = np.count_nonzero(totals, axis=1).astype(float)
    if count > 1:
        require_memory(32 * totals.size * count, "fitting the blocks", "leave out --block, or keep fewer samples")
        shared = np.stack([weights[:, second == level] @ many[second == level] for level in range(1, count)], 1)
        own = shared.sum(axis=2)[:, :, None] * np.eye(count - 1)
        system = own - (shared * inverses[:, None]) @ shared.transpose(0, 2, 1)
        ridge = _RIDGE * np.maximum(totals.sum(axis=1), _RIDGE)[:, None, None] * np.eye(count - 1)
        solver = np.linalg.inv(system + ridge)
        of_second[:, 1:] = np.einsum(
            "gij,gj->gi", solver, (weights * (values - of_first.take(first, axis=1))) @ few[:, 1:]
        )
        of_first -= np.einsum("gi,gij->gj", of_second[:, 1:], shared) * inverses
        rank += np.einsum("gij,gij->g", solver, system).round()
    residuals = values - _fitted((of_first, of_second), first, second)
    return _Fit((of_first, of_second), np.einsum("ij,ij,ij->i", weights, residuals, residuals), rank)


def _variances(squares: Floats, df: Floats) -> Floats:
    """Those of the genes that have replicates."""
    variances = squares[df > 0] / df[df > 0]
    floor = _MIN_VARIANCE * (median(variances) or variances.max() or 1)
    return np.maximum(variances, max(floor, np.finfo(float).eps))


def _trend(levels: Floats, squares: Floats, df: Floats) -> Floats:
    """Some levels, and the sqrt(sd) that is usual at each, as in voom."""
    points = np.column_stack([levels[df > 0], _variances(squares, df) ** 0.25])
    points = points[points[:, 0].argsort(kind="stable")]
    bins = np.array_split(points, np.clip(len(points) // _MIN_GENES_IN_A_BIN, 1, _MAX_BINS))
    return np.transpose([members.mean(axis=0) for members in bins])


def _prior(squares: Floats, df: Floats) -> tuple[float, float]:
    """The degrees of freedom and the variance of the prior, from the moments of the log variances (Smyth 2004, 6.2)."""
    variances = _variances(squares, df)
    bias, scatter = _log_chi_square_moments(np.arange(1, df.max() + 1) / 2)
    places = df[df > 0].astype(int) - 1
    logs = np.log(variances) - bias[places]
    excess = logs.var(ddof=1) - scatter[places].mean() if len(logs) > 1 else np.inf
    if excess <= 0:  # the genes share one variance, which all of them together estimate
        return float(df.sum()), float(variances.mean())
    grid = np.geomspace(max(df.sum() / 2, 0.5), 0.01, 2000)  # the scatter rises steadily along it
    bias, scatter = _log_chi_square_moments(grid)
    half, own_bias = np.interp(excess, scatter, grid), np.interp(excess, scatter, bias)
    return 2 * float(half), float(np.exp(logs.mean() + own_bias))


def _log_chi_square_moments(halves: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of log(chi-square / df), given df / 2: digamma less the logarithm, and trigamma.

    Their asymptotic series are taken ten steps up, where they are right to 1e-8, and brought back by recurrence.
    """
    steps, far = halves[:, None] + np.arange(10), halves + 10
    digamma = np.log(far) - 1 / (2 * far) - 1 / (12 * far**2) + 1 / (120 * far**4) - (1 / steps).sum(axis=1)
    trigamma = 1 / far + 1 / (2 * far**2) + 1 / (6 * far**3) - 1 / (30 * far**5) + (1 / steps**2).sum(axis=1)
    return digamma - np.log(halves), trigamma
