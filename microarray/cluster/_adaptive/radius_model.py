"""The statistics of adaptive clustering: a Gaussian cluster on a uniform background, and a test against noise."""

import math
from typing import NamedTuple

import numpy as np

from microarray.cluster._adaptive._passes import posterior_sums
from microarray.core.arrays import Floats, Indices
from microarray.native.rows import fits

RANDOM_PAIRS = 20_000
# Over n columns of noise, the median squared correlation is MEDIAN_CHI_SQUARE / (n - COLUMNS_LOST).
MEDIAN_CHI_SQUARE, COLUMNS_LOST = 0.455, 2.3
CELLS_IN_PAIRS = 20_000_000  # fewer pairs are drawn from a table of over a thousand columns
FEWEST_EFFECTIVE_COLUMNS = 10  # a table of two or three large clusters would seem to have next to none
# With fewer, a typical member has a posterior below 0.95, even if a fifth of the rows correlate at 0.5.
FEWEST_MODEL_COLUMNS = 15
LEAST_UNEXPLAINED = 0.02  # of the variance; among few columns, rows can be all but equal by chance
LEAST_VARIANCE = 1e-6  # identical rows are a cluster too
TOLERANCE = 1e-3
MOST_ITERATIONS = 500


class RadiusModel(NamedTuple):
    """A row at distance d is in the cluster with log odds `log_odds - d * d / (2 * variance)`."""

    variance: float
    log_odds: float

    def radius(self, significance: float) -> float:
        """The distance at which the posterior falls to `significance`; 0 if it is never that high."""
        return math.sqrt(max(2 * self.variance * (self.log_odds - logit(significance)), 0))

    def posteriors(self, distances: Floats) -> Floats:
        """The probability that a row at each distance is in the cluster."""
        posteriors: Floats = 1 / (1 + np.exp(np.minimum(distances**2 / (2 * self.variance) - self.log_odds, 700)))
        return posteriors


def logit(probability: float) -> float:
    """The log odds."""
    return math.log(probability / (1 - probability))


def effective_columns(values: Floats, observed: Indices, random: np.random.Generator, threads: int) -> float:
    """How many independent columns would make random pairs of complete rows correlate as much as these do."""
    count, columns = values.shape
    pairs = min(RANDOM_PAIRS, max(CELLS_IN_PAIRS // columns, RANDOM_PAIRS // 10))
    rows = np.arange(min(count, pairs))
    sample = values if count <= pairs else values[random.integers(count, size=pairs)]
    shifts = random.integers(1, max(len(rows), 2), size=(min(pairs // len(rows), count), len(rows)))
    partners = (rows + shifts) % len(rows)
    correlations = [fits(sample, others, sample, threads, standardized=True) for others in partners]
    shared = max(float(observed.mean()) ** 2 / columns, 3)
    from_gaps = 1 / (shared - COLUMNS_LOST) - 1 / (columns - COLUMNS_LOST)  # fewer columns correlate more by chance
    variance = float(np.median(np.square(correlations))) / MEDIAN_CHI_SQUARE - from_gaps
    return min(max(COLUMNS_LOST + 1 / max(variance, 1e-12), FEWEST_EFFECTIVE_COLUMNS), columns)


def could_be_chance(sums: Floats, counts: Floats, size: int, rows: int, effective: float) -> bool:
    """Whether so many random `rows` could hold `size` as alike as those with these sums and counts in each column.

    The chance for one set is Chernoff's bound on the share of its variance that the columns' means explain.
    """
    columns, sums, counts = len(counts), sums[counts > 0], counts[counts > 0]
    between = len(counts) - 2  # degrees of freedom; standardising takes two from each row
    within = counts.sum() - 2 * size - between
    if min(between, within) <= 0:
        return True
    expected, explained = between / (between + within), (sums**2 / counts).sum() / (counts.sum() - size)
    explained = min(max(explained, expected), 1 - LEAST_UNEXPLAINED * (1 - expected))
    log_ratios = between * math.log(explained / expected) + within * math.log((1 - explained) / (1 - expected))
    log_sets = math.lgamma(rows + 1) - math.lgamma(size + 1) - math.lgamma(rows - size + 1)
    return bool(log_sets + log_ratios / 2 * (effective - 2) / (columns - 2) > 0)


def central_log_odds(share: float, variance: float, dimensions: float) -> float:
    """The log odds at the centre, when `share` of the rows are in the cluster."""
    log_unit_surface = math.log(2) + (dimensions + 1) / 2 * math.log(math.pi) - math.lgamma((dimensions + 1) / 2)
    return logit(share) + log_unit_surface + dimensions / 2 * math.log((dimensions + 1) / (2 * math.pi * variance))


def fit_radius(
    distances: Floats, trial_radius: float, significance: float, columns: int, effective: float, threads: int
) -> RadiusModel | None:
    """Fit the model by EM, from the rows inside the trial radius. None if there is no cluster."""
    effective = max(effective, min(FEWEST_MODEL_COLUMNS, columns))
    dimensions, shrinkage = effective - 2, (effective - 1) / (columns - 1)
    squares = distances**2 * shrinkage
    inside = squares.compress(distances < trial_radius)
    if len(inside) < 2:
        return None
    share, variance = len(inside) / len(squares), max(float(inside.sum()) / len(inside) / dimensions, LEAST_VARIANCE)
    if share == 1:  # the last cluster has no background to be told from, so the trial radius stands
        variance /= shrinkage
        return RadiusModel(variance, trial_radius**2 / (2 * variance) + logit(significance))

    for _ in range(MOST_ITERATIONS):
        members, weighted = posterior_sums(squares, variance, central_log_odds(share, variance, dimensions), threads)
        if members == 0:
            return None
        last_share, last_variance = share, variance
        share = min(members / len(squares), 1 - 1e-9)
        variance = max(weighted / members / dimensions, LEAST_VARIANCE)
        if abs(share - last_share) < TOLERANCE and abs(variance - last_variance) < TOLERANCE:
            break
    return RadiusModel(variance / shrinkage, central_log_odds(share, variance, dimensions))
