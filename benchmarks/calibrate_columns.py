"""How often the table reader mistakes annotation for a sample, or a sample for annotation.

Run as `python benchmarks/calibrate_columns.py TABLE...`. Some real columns of each table get a further one, under a
heading that says nothing: made-up annotation, another of the table's samples, or a failed library.
"""

import sys
from collections import Counter

import numpy as np

import microarray as ma
from microarray.core.arrays import Floats
from microarray.io.table.samples import find_samples, rows_to_judge

TISSUES = ["liver", "brain", "heart", "lung", "skin", "gut", "bone", "blood"]


def further_columns(samples: Floats, other: Floats, random: np.random.Generator) -> dict[str, Floats]:
    rows = len(samples)
    columns = {
        "length": random.lognormal(7.5, 0.8, rows).round(),
        "start": random.integers(1, 10**8, rows).astype(float),
        "GC percent": random.normal(45, 8, rows).round(1),
        "score": random.integers(0, 1000, rows).astype(float),
        "probability": random.random(rows),
        "fold change": random.lognormal(0, 0.7, rows),
        "exons": random.geometric(0.15, rows).astype(float),
        "total": samples.sum(axis=1),
        "SAMPLE": other,
    }
    if (other == abs(other).round()).all():
        columns["FAILED SAMPLE"] = random.binomial(other.astype(int), 10 ** random.uniform(-4, -1)).astype(float)
    return columns


def outcome(names: list[str], values: Floats) -> str:
    verdict = find_samples([*names, "Zeta"], values, len(values))
    if verdict.rivals:
        return "stop"
    if verdict.samples[: len(names)] != list(range(len(names))):
        return "LOST ANOTHER"
    return "annotation" if len(names) not in verdict.samples else "sample, noted" if verdict.notes else "sample"


def main(paths: list[str], trials: int = 30) -> None:
    random = np.random.default_rng(0)
    for path in paths:
        values = ma.read_table(path).values
        values = values[rows_to_judge(len(values), 8)]
        counts: dict[str, Counter[str]] = {}
        for trial in range(trials):
            size = int(random.integers(3, min(9, values.shape[1])))
            chosen = values[:, random.choice(values.shape[1], size + 1, replace=False)]
            names = TISSUES[:size] if trial % 2 else [f"s{number}" for number in range(size)]
            for kind, column in further_columns(chosen[:, 1:], chosen[:, 0], random).items():
                counts.setdefault(kind, Counter())[outcome(names, np.column_stack([chosen[:, 1:], column]))] += 1
        for kind, counter in counts.items():
            print(path, kind, dict(counter), sep="\t")


if __name__ == "__main__":
    main(sys.argv[1:])
