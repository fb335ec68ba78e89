"""How well `ica` recovers known regulons and planted modules, and what each of its constants is worth.

python -m benchmarks.accuracy_ica [--constants]
"""

import importlib
import sys
from functools import cache
from unittest import mock

import numpy as np

import microarray as ma
from benchmarks import score
from benchmarks.harness import DATA

TRUTH = DATA.parent / "truth"
VARIED = {
    "ica.VARIANCE_PRIOR": (0.3, 1, 10),
    "ica.MIN_COMPONENTS": (10, 50, 1000),
    "_ica.modules.MIN_GENES": (3, 5),
    "_ica.modules.MEMBER_FDR": (0.002, 0.05),
    "_ica.modules.PRIOR_AXES": (1, 20, 300),
    "_ica.modules.MAX_JACCARD": (0.4, 0.8),
}


def planted_modules(genes, samples, modules, *, signal, missing=0.0, signed=False, seed=0):
    """Unit noise, and modules of 20 to 100 random genes whose activity has `signal` as its standard deviation."""
    random = np.random.default_rng(seed)
    values, planted = random.normal(size=(genes, samples)), []
    for _ in range(modules):
        planted.append(rows := random.choice(genes, random.integers(20, 101), replace=False))
        weights = random.uniform(0.7, 1.3, len(rows)) * random.choice([-1, 1] if signed else [1], len(rows))
        values[rows] += signal * np.outer(weights, random.normal(size=samples))
    values[random.random(values.shape) < missing] = np.nan
    return values, planted


def recovery(wanted, found):
    """The mean, over the wanted modules, of the best F1 that one of the found modules has."""
    found = list(map(set, found))
    return np.mean(
        [
            max((2 * len(one & other) / (len(one) + len(other)) for other in found), default=0)
            for one in map(set, wanted)
        ]
    )


@cache
def table_of(organism):
    return ma.prepare(ma.read_table(TRUTH / organism / "expression.tsv.gz"))


def regulon_scores(organism, seed=0):
    modules = list(map(set, ma.ica(table_of(organism), seed=seed).modules.values()))
    known = list(score.read_gmt(TRUTH / organism / "regulons.gmt").values())
    return "{} modules; {} of {} regulons; {:.2f}".format(len(modules), *score.module_scores(modules, known))


def annotated_modules(name):
    """In yeast, which played no part in choosing the constants: how many modules have a function."""
    found = ma.ica(ma.prepare(ma.read_table(DATA / "expression" / name)))
    tests = ma.enrichment(found, ma.read_gene_sets(DATA / "expression" / "sgd_go_slim.gmt"))
    return f"{sum(bool(tests.significant(label)) for label in range(found.k))} of {found.k} modules have a GO term"


def main():
    for samples, signal, missing in [(60, 2, 0), (60, 1, 0), (60, 1, 0.2), (30, 2, 0), (30, 1, 0), (12, 2, 0)]:
        tables = [planted_modules(2000, samples, 6, signal=signal, missing=missing, seed=seed) for seed in range(5)]
        f1 = np.mean([recovery(planted, ma.ica(values).module_rows) for values, planted in tables])
        print(f"{samples} samples, signal {signal}, {missing:.0%} missing: F1 {f1:.2f}")
    for organism in ("ecoli", "bsubtilis"):
        print(organism, *(regulon_scores(organism, seed) for seed in range(3)), sep=" | ")
    for name in ("gasch6152.tsv.gz", "spellman6178.tsv.gz"):
        print(name, annotated_modules(name))
    for constant, values in VARIED.items() if "--constants" in sys.argv else ():
        module, _, name = f"microarray.cluster.{constant}".rpartition(".")
        for value in values:
            with mock.patch.object(importlib.import_module(module), name, value):
                print(f"{name} = {value}", regulon_scores("ecoli"), regulon_scores("bsubtilis"), sep=" | ")


if __name__ == "__main__":
    main()
