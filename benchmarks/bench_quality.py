"""Quality threshold. flexclust is approximate, has no jackknife, and gets missing values filled."""

from functools import partial

import numpy as np

from benchmarks.harness import RCall
from benchmarks.tables import Workload, case, placed, spellman, synthetic
from tests.planted import standardized


def flexclust(table, diameter):
    """Standardised rows of correlation r lie sqrt(2 (n - 1) (1 - r)) apart, and its radius is half of that."""
    call = f"qtclust(x, sqrt(2 * (ncol(x) - 1) * {diameter}) / 2)"
    found = 'sprintf("%d clusters hold %d rows", result@k, sum(!is.na(result@cluster)))'
    return RCall("R flexclust", "flexclust", table.load, call, found)


def quality_case(table, diameter, peers_table=None, target=3, **settings):
    title, peer = f"Quality threshold, r >= {1 - diameter:g}", peers_table and flexclust(peers_table, diameter)
    title += "".join(f", {name} {value}" for name, value in settings.items())
    return case(title, table, "quality", placed, peer, target, diameter=diameter, **settings)


def small_counts():
    """Most distances tie, and many rows repeat."""
    values = np.random.default_rng(7).poisson(0.5, (1500, 12)).astype(np.float64)
    return standardized(values[values.std(axis=1) > 0])


def without_missing(table):
    return table._replace(load=partial(zero_filled, table.load))


def zero_filled(load):
    return standardized(np.nan_to_num(load()))


TINY, WIDE = synthetic(3, 50, 4, noise=0.3), synthetic(5, 200, 2000, noise=0.3)
NARROW, TALL = synthetic(20, 2000, 8, noise=0.3), synthetic(20, 20_000, 8, noise=0.3)
INCOMPLETE, TIES = synthetic(20, 1500, 40, noise=0.4, missing=0.3), Workload("1,500x12 with ties", small_counts)
ONE = synthetic(1, 5000, 30, noise=0.45)._replace(name="5,000x30 in one cloud")

CASES = [
    quality_case(spellman(3000), 0.5, spellman(3000, fill=True), target=50),
    quality_case(ONE, 0.3, ONE),
    *(quality_case(table, 0.3, table) for table in (TINY, WIDE, NARROW, TALL, TIES)),
    quality_case(INCOMPLETE, 0.5, without_missing(INCOMPLETE)),
    quality_case(synthetic(100, 40_000, 50, noise=0.4, strays=10_000), 0.3),
]
