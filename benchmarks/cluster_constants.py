"""What each tuning constant of hierarchical, quality, adaptive, model-based and FlexiCo clustering is worth.

    python -m benchmarks.cluster_constants [WORD]

Each line gives the answer and the CPU seconds with the constant, and with a value that switches it off.
WORD keeps the lines whose constant holds it. Set OMP_NUM_THREADS=1.
"""

import sys
import time
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.metrics import adjusted_rand_score

import microarray as ma
from benchmarks import bench_flexico
from benchmarks.bench_mixtures import planted_numbers
from tests.planted import planted

SPELLMAN = ma.read_table(Path(__file__).parent.parent / "data/spellman800.tsv").values


def tree(rows):
    values, _ = planted(5, rows, 17)
    return f"{sum(ma.hierarchical(values).linkage[-1, 2] for _ in range(100)):.3f}"


def quality(k, rows, columns, **shape):
    found = ma.quality(planted(k, rows, columns, **shape)[0])
    return f"{found.k} clusters of {found.sizes.sum()} rows"


def adaptive(k, rows, columns, **shape):
    tables = (planted(k, rows, columns, seed=seed, **shape) for seed in range(5))
    return f"ARI {np.mean([adjusted_rand_score(labels, ma.adaptive(values).labels) for values, labels in tables]):.3f}"


def adaptive_on(values):
    found = ma.adaptive(values)
    return f"{found.k} clusters of {found.sizes.sum()} rows"


def mixture(values, **settings):
    found = ma.model_based(values, standardize=False, **settings)
    return f"{found.model}, k = {found.k}, BIC {found.bic:,.0f}"


def flexico(bits, numbers, labels, **settings):
    return f"ARI {adjusted_rand_score(labels, ma.flexico(bits, numbers, chains=1, **settings).labels):.3f}"


fullest = SPELLMAN[:, np.sort(np.argsort(np.isnan(SPELLMAN).sum(axis=0), kind="stable")[:17])]
cell_cycle = partial(mixture, fullest[~np.isnan(fullest).any(axis=1)])
long_table = partial(mixture, planted_numbers(12_000, 30, 5)[0])
tall = partial(flexico, None, *planted_numbers(50_000, 8, 5))
crowd = partial(flexico, *bench_flexico.planted(6000, k=60), start="divisive")
TRIALS = [  # a constant under microarray.cluster, a value that switches it off, and the work that it is for
    ("_hierarchical.mergers.SMALL_TABLE_ROWS", 0, partial(tree, 300)),
    ("quality.FEW_ROWS", 10**9, partial(quality, 40, 20_000, 30, noise=0.4)),
    ("adaptive.TIGHT", 1, partial(adaptive_on, SPELLMAN)),
    ("adaptive.EVIDENCE", 1e9, partial(adaptive, 5, 400, 100, strays=400, noise=1.4)),
    ("adaptive.SAMPLED_STARTS", 16, partial(adaptive, 5, 150, 30, strays=10_000, noise=0.5)),
    ("_adaptive.radius_model.MIN_EFFECTIVE_COLUMNS", 4, partial(adaptive_on, SPELLMAN[:, 46:63])),
    ("_adaptive.radius_model.MIN_MODEL_COLUMNS", 0, partial(adaptive_on, SPELLMAN)),
    ("model_based.LEADERS", 1, cell_cycle),
    ("model_based.NEIGHBORS", 0, cell_cycle),
    ("model_based.MAX_LAG", np.inf, partial(mixture, planted_numbers(5000, 17, 100)[0], k=100, models="VII,VVV")),
    ("_model_based.fitting.LARGE_TABLE", np.inf, long_table),
    ("_model_based.shortlist.MAX_ANGLES_FOR_A_ROW", np.inf, partial(mixture, SPELLMAN[:, 4:46])),
    ("flexico.MIN_GAIN", 0, partial(flexico, None, *planted_numbers(100_000, 8, 5))),
    ("flexico.Schedule.needs_sweeps", lambda *_: False, tall),
    ("_flexico._annealing.PEEL_PROBABILITY", 0, crowd),
    ("_flexico._annealing.LARGE_CLUSTER", 1e100, tall),
]


def timed(work):
    start = time.process_time()
    return f"{work()} in {time.process_time() - start:.2f} s"


if __name__ == "__main__":
    for constant, off, work in TRIALS:
        if "".join(sys.argv[1:]) in constant:
            usual = timed(work)
            with mock.patch(f"microarray.cluster.{constant}", off):
                print(f"{constant}: {usual}; without it, {timed(work)}", flush=True)
