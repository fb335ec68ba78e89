"""The statistics of adaptive clustering: a Gaussian cluster on a uniform background, and a test against noise."""

import math
from typing import NamedTuple

import numpy as np

from microarray.cluster._adaptive._passes import posterior_sums
from microarray.core.arrays import Floats, Indices
from microarray.native.rows import fits

TOLERANCE, MAX_ITERATIONS = 1e-3, 500  # of EM, as in the Java-ML port of the authors' program
MIN_VARIANCE = 1e-6  # what single precision resolves; it lets identical rows be a cluster
RANDOM_PAIRS = 20_000  # they give the median squared correlation to about 2%
MAX_CELLS_IN_PAIRS = 20_000_000  # bounds the time for a table of over a thousand columns
# Over n columns of noise, r² has a Beta(1/2, n/2 - 1) distribution, with a median near 0.455 / (n - 2.3).
MEDIAN_CHI_SQUARE, COLUMNS_LOST = 0.455, 2.3
# Large clusters make random pairs correlate, and so lower the effective columns. benchmarks/cluster_constants.py shows
# what is lost without these floors.
MIN_EFFECTIVE_COLUMNS = 10  # with fewer, the phases of the cell cycle cannot be told from noise
MIN_MODEL_COLUMNS = 15  # with fewer, a typical member's posterior is below 0.95 even in a large, tight cluster


class RadiusModel(NamedTuple):
    """A row at distance d is in the cluster with log odds `log_odds - d * d / (2 * variance)`."""

    variance: float
    log_odds: float

    def radius(self, significance: float) -> float:
        """The distance at which the posterior falls to `significance`; 0 if it is never that high."""
        return math.sqrt(max(2 * self.variance * (self.log_odds - logit(significance)), 0))

    def posteriors(self, distances: Floats) -> Floats:
        """The probability that a row at each distance is in the cluster."""
        posteriors: Floats = np.exp(-np.logaddexp(0, distances**2 / (2 * self.variance) - self.log_odds))
        return posteriors


def logit(probability: float) -> float:
    """The log odds."""
    return math.log(probability / (1 - probability))


def central_log_odds(prior: float, variance: float, dimensions: float) -> float:
    """The log odds at the centre, when a fraction `prior` of the rows is in the cluster."""
    log_unit_surface = math.log(2) + (dimensions + 1) / 2 * math.log(math.pi) - math.lgamma((dimensions + 1) / 2)
    return logit(prior) + log_unit_surface + dimensions / 2 * math.log((dimensions + 1) / (2 * math.pi * variance))


def fit_radius_model(
    distances: Floats, trial_radius: float, significance: float, columns: int, effective: float, threads: int
) -> RadiusModel | None:
    """Fit the model by EM, starting from the rows inside the trial radius. None if there is no cluster."""
    effective = max(effective, min(MIN_MODEL_COLUMNS, columns))
    dimensions, scale = effective - 2, (effective - 1) / (columns - 1)
    squares = distances**2 * scale
    inside = squares.compress(distances < trial_radius)
    if len(inside) < 2:
        return None
    prior, variance = len(inside) / len(squares), max(float(inside.sum()) / len(inside) / dimensions, MIN_VARIANCE)
    if prior == 1:  # the last cluster has no background to be told from, so the trial radius stands
        variance /= scale
        return RadiusModel(variance, trial_radius**2 / (2 * variance) + logit(significance))

    for _ in range(MAX_ITERATIONS):
        log_odds, last_prior, last_variance = central_log_odds(prior, variance, dimensions), prior, variance
        members, weighted_squares = posterior_sums(squares, variance, log_odds, threads)  # E-step
        if members == 0:
            return None
        prior = min(members / len(squares), 1 - 1e-9)  # M-step
        variance = max(weighted_squares / members / dimensions, MIN_VARIANCE)
        if abs(prior - last_prior) < TOLERANCE and abs(variance - last_variance) < TOLERANCE:
            break
    return RadiusModel(variance / scale, central_log_odds(prior, variance, dimensions))


def effective_columns(values: Floats, observed: Indices, random: np.random.Generator, threads: int) -> float:
    """How many independent columns would make random pairs of complete rows correlate as much as these rows do."""
    count, columns = values.shape
    pairs = min(RANDOM_PAIRS, max(MAX_CELLS_IN_PAIRS // columns, RANDOM_PAIRS // 10))
    rows = np.arange(min(count, pairs))
    sample = values if count <= pairs else values[random.integers(count, size=pairs)]
    shifts = random.integers(1, max(len(rows), 2), size=(min(pairs // len(rows), count), len(rows)))
    partners = (rows + shifts) % len(rows)
    correlations = [fits(sample, others, sample, threads, standardized=True) for others in partners]
    shared = max(float(observed.mean()) ** 2 / columns, 3)
    from_missing = 1 / (shared - COLUMNS_LOST) - 1 / (columns - COLUMNS_LOST)  # fewer columns correlate more by chance
    variance = float(np.median(np.square(correlations))) / MEDIAN_CHI_SQUARE - from_missing
    return min(max(COLUMNS_LOST + 1 / max(variance, 1e-12), MIN_EFFECTIVE_COLUMNS), columns)


def could_be_noise(sums: Floats, counts: Floats, size: int, rows: int, effective: float) -> bool:
    """Whether `rows` random rows could hold `size` as similar as those that have these column sums and counts.

    The probability for one set is Chernoff's bound on the fraction of its variance that the columns' means explain,
    and it is multiplied by the number of sets.
    """
    columns, sums, counts = len(counts), sums[counts > 0], counts[counts > 0]
    between = len(counts) - 2  # degrees of freedom; z-scoring takes two from each row
    within = counts.sum() - 2 * size - between
    if min(between, within) <= 0:
        return True
    expected, explained = between / (between + within), (sums**2 / counts).sum() / (counts.sum() - size)
    explained = min(max(explained, expected), 1 - MIN_VARIANCE)
    log_ratios = between * math.log(explained / expected) + within * math.log((1 - explained) / (1 - expected))
    log_sets = math.lgamma(rows + 1) - math.lgamma(size + 1) - math.lgamma(rows - size + 1)
    return bool(log_sets + log_ratios / 2 * (effective - 2) / (columns - 2) > 0)
