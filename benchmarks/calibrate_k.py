"""How often automatic k is right, with 0 to 40% of the values missing.

Usage: python -m benchmarks.calibrate_k [TABLES] [METHOD], for 100 tables of each kind and kmeans by default.
"""

import sys

import numpy as np

import microarray as ma
from tests.planted import one_factor, planted

MISSING = (0, 0.1, 0.2, 0.3, 0.4)


def shape(seed, min_columns):
    random = np.random.default_rng([seed, 1])
    return int(np.geomspace(60, 2000, 100)[random.integers(100)]), int(min_columns * 2 ** random.uniform(0, 3))


def noise_is_one_cluster(method, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=shape(seed, 6))
    values[random.random(values.shape) < MISSING[seed % len(MISSING)]] = np.nan
    return method(values).k == 1


def planted_k_is_found(method, seed, missing):
    """The same table for a seed, whatever is missing. Noise is 0.3 to 0.8 times the spread of the centres."""
    (rows, columns), k = shape(seed, 10), 2 + seed % 7
    return (
        method(planted(k, max(rows, 30 * k), columns, noise=0.3 + seed % 6 / 10, missing=missing, seed=seed)[0]).k == k
    )


def factor_is_a_continuum(seed):
    values = one_factor(*shape(seed, 10), noise=0.3 + seed % 6 / 4, missing=MISSING[seed % len(MISSING)], seed=seed)
    return "continuum" in ma.kmeans(values).procedure[0]


def main(tables="100", name="kmeans"):
    seeds, method = range(int(tables)), getattr(ma, name)
    print(f"Of {tables} tables:")
    print("noise, 0 to 40% missing, k is 1:", sum(noise_is_one_cluster(method, seed) for seed in seeds))
    for missing in MISSING[::2]:
        found = sum(planted_k_is_found(method, seed, missing) for seed in seeds)
        print(f"2 to 8 planted clusters, {missing:.0%} missing, k is found:", found)
    if name == "kmeans":
        print("one factor, 0 to 40% missing, called a continuum:", sum(map(factor_is_a_continuum, seeds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
