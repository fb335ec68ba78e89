"""What each tuning constant of k-means and of the maps is worth: its value beside others, which turn its effect off.

Usage: python -m benchmarks.kmeans_constants
"""

import time
from functools import partial
from unittest.mock import patch

import numpy as np

import microarray as ma
from benchmarks.tables import spellman, synthetic
from microarray.cluster import kmeans, som


def kmeans_figures(values, seed, k=40, restarts=10):
    return [ma.kmeans(values, k, restarts=restarts, seed=seed, threads=1).scores["inertia"]]


def map_figures(grid):
    def figures(values, seed):
        found = ma.som(values, grid, seed=seed, threads=1)
        return [found.quantization_error, found.topographic_error]

    return figures


CONSTANTS = [
    (kmeans, "PILOT_ROUNDS", [2, 300], kmeans_figures),
    (kmeans, "FINALISTS", [1, 10], kmeans_figures),
    (kmeans, "FULL_ROUND_EVERY", [2, 1000], kmeans_figures),
    (kmeans, "MOMENTUM", [0, 0.5, 0.9], kmeans_figures),
    (kmeans, "MIN_GAIN", [0], partial(kmeans_figures, k=500, restarts=1)),
    (som, "LAST_RADIUS", [0.2, 0.6], map_figures((10, 10))),
    (som, "MAX_POLISHED_NODES", [1000], map_figures((10, 10))),
    (som, "MIN_POLISH_GAIN", [0, 1], map_figures((4, 5))),
]


def main():
    for table in (spellman(fill=True), synthetic(20, 5000, 30, noise=0.8)):
        values = table.load()
        print(f"{table.name}: CPU seconds, then inertia, or quantization and topographic error")
        for module, name, others, measure in CONSTANTS:
            for value in (getattr(module, name), *others):
                with patch.object(module, name, value):
                    start = time.process_time()
                    figures = np.mean([measure(values, seed) for seed in range(3)], axis=0)
                    print(f"  {name} = {value}: {(time.process_time() - start) / 3:.3f}", *figures.round(3))


if __name__ == "__main__":
    main()
