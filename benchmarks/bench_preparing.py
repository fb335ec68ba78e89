"""The steps of `prepare` beside pandas and scikit-learn."""

from functools import partial

import numpy as np

import microarray as ma
from benchmarks.harness import DATA, Call, Case
from benchmarks.made_files import grouped_values


def gasch():
    return ma.read_table(DATA / "expression" / "gasch6152.tsv.gz").values


def imputing(program, load):
    """Hide some more cells, and judge by how well they come back."""
    whole = load()
    hidden = (np.random.default_rng(5).random(whole.shape) < 0.01) & ~np.isnan(whole)
    values = np.where(hidden, np.nan, whole)

    def judge(filled):
        return f"error {np.sqrt(np.mean((np.asarray(filled) - whole)[hidden] ** 2)):.3f}"

    if program == "microarray":
        return partial(ma.prepare, values, impute=10), judge
    from sklearn.impute import KNNImputer

    return partial(KNNImputer(n_neighbors=10, weights="distance").fit_transform, values), judge


def impute_case(name, load):
    peer = Call("scikit-learn", partial(imputing, "scikit-learn", load), needs="sklearn")
    ours = Call("microarray", partial(imputing, "microarray", load))
    return Case(f"impute {name}, 10 neighbours", ours, [peer], 3, needs_data=load is gasch)


def quantiles(frame):
    target = np.sort(frame.to_numpy(), axis=0).mean(axis=1)
    return np.interp(frame.rank(), np.arange(1, len(frame) + 1), target)


def counts(frame):
    logs = np.log(frame[(frame > 0).all(axis=1)])
    sizes = logs.sub(logs.mean(axis=1), axis=0).median()
    scaled = np.log2(frame / np.exp(sizes - sizes.mean()) + 1)
    some = scaled.iloc[:: len(frame) // 1000]
    scaled.attrs["checks"] = frame.sum(), frame.isna().mean(), some.median(), some.corr(), np.linalg.eigh(some.cov())
    return scaled


REPLICATES = {f"s{column}": f"group{column // 4:02}" for column in range(48)}
STEPS = {  # our settings, and the same in pandas
    "quantiles": ({"quantile_normalize": True}, quantiles),
    "counts": ({"transform": "counts", "min_count": 0}, counts),
    "merge ids": ({"merge_ids": True}, lambda frame: frame.groupby(level=0, sort=False).mean()),
    "replicates": ({"replicates": REPLICATES}, lambda frame: frame.T.groupby(REPLICATES).mean().T),
    "centre on medians": ({"center": "median"}, lambda frame: frame.sub(frame.median(axis=1), axis=0)),
    "most variable": ({"most_variable": 1000}, lambda frame: frame.iloc[np.argsort(-frame.var(axis=1))[:1000]]),
}


def preparing(program, step, rows, columns):
    import pandas as pd

    values = grouped_values(rows, columns, missing=0 if step in ("quantiles", "counts") else 0.05)
    values = np.floor(np.exp(4 + 1.5 * values)) if step == "counts" else values
    names, headings = [f"g{row // 3}" for row in range(rows)], [f"s{column}" for column in range(columns)]
    settings, in_pandas = STEPS[step]
    if program == "microarray":
        table = ma.Table(values, names, headings)
        # Only the counts are scaled and checked in the timed call, as only they are by the peer.
        call = partial(ma.prepare, table if step == "counts" else ma.prepare(table), **settings)
    else:
        call = partial(in_pandas, pd.DataFrame(values, names, headings))
    return call, lambda result: f"spread {np.nanstd(np.asarray(result)):.5f}"


def step_case(step, rows, columns):
    ours = Call("microarray", partial(preparing, "microarray", step, rows, columns), threads=(2,))
    peer = Call("pandas", partial(preparing, "pandas", step, rows, columns), needs="pandas", threads=(1,))
    return Case(f"prepare, {step}, {rows:,} x {columns:,}", ours, [peer], 3, needs_data=False)


CASES = [
    impute_case("Gasch", gasch),
    impute_case("5,000 x 50 with 30% missing", partial(grouped_values, 5000, 50, 0.3)),
    *(step_case(step, 60_000, 48) for step in STEPS),
    step_case("quantiles", 200, 20_000),
    step_case("centre on medians", 200_000, 8),
]
