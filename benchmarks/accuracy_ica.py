"""How well `ica` recovers known regulons and planted modules, and what each of its constants is worth.

python -m benchmarks.accuracy_ica [--constants]
"""

import importlib
import sys
from functools import cache
from itertools import product
from unittest import mock

import numpy as np

import microarray as ma
from benchmarks import score
from benchmarks.harness import DATA

TRUTH, FISSION = DATA.parent / "truth", DATA.parent / "studies/fission"
ANNOTATED = {  # tables, with their gene sets
    "Gasch": (DATA / "expression/gasch6152.tsv.gz", DATA / "expression/sgd_go_slim.gmt"),
    "Spellman": (DATA / "expression/spellman6178.tsv.gz", DATA / "expression/sgd_go_slim.gmt"),
    "fission": (FISSION / "counts.csv.gz", FISSION / "go_slim.gmt"),
}
VARIED = {
    "ica.VARIANCE_PRIOR": (0.3, 1, 10),
    "ica.SIZES": (1, 4, 9),
    "ica.AVERAGED_TOLERANCE": (1e-4, 1e-2),
    "_ica.members.MEMBER_FDR": (0.01, 0.1),
    "_ica.members.CORE_WEIGHT": (0.5, 0.7),
    "_ica.members.CLEAR_MARGIN": (1.5, 2),
    "_ica.modules.MIN_GENES_OF_BEST": (4, 8),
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


def noise_tables(genes, samples, seed):
    """Tables of every kind in which no two genes are related, by name."""
    random, shape = np.random.default_rng(seed), (genes, samples)
    of_genes, of_samples = random.lognormal(0, 0.7, (genes, 1)), random.lognormal(0, 0.5, samples)
    means = random.lognormal(4, 2, (genes, 1)) * random.lognormal(0, 0.3, samples)
    return {
        "normal": random.normal(size=shape),
        "uneven genes": random.normal(size=shape) * of_genes,
        "uneven samples": random.normal(size=shape) * of_samples,
        "long tails, uneven genes": random.standard_t(3, shape) * of_genes,
        "long tails, uneven samples": random.standard_t(3, shape) * of_samples,
        "skewed": random.exponential(size=shape),
        "Poisson": ma.prepare(random.poisson(means)).values,
        "negative binomial": ma.prepare(random.negative_binomial(5, 5 / (5 + means))).values,
    }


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


def annotated_modules(table, gene_sets):
    """How many modules have an enriched gene set, and how many there are."""
    found = ma.ica(ma.prepare(ma.read_table(table)))
    tests = ma.enrichment(found, ma.read_gene_sets(gene_sets))
    return sum(bool(tests.significant(label)) for label in range(found.k)), found.k


def noise_with_modules():
    shapes = 3 * list(product((1000, 6000), (6, 12, 20, 30, 50)))
    found = [ma.ica(values).k for seed, shape in enumerate(shapes) for values in noise_tables(*shape, seed).values()]
    return f"{np.count_nonzero(found)} of {len(found)} tables of noise have a module"


def main():
    for samples, signal, missing in [
        (60, 2, 0),
        (60, 1, 0),
        (60, 1, 0.2),
        (30, 2, 0),
        (30, 1, 0),
        (20, 2, 0),
        (12, 2, 0),
    ]:
        tables = [planted_modules(2000, samples, 6, signal=signal, missing=missing, seed=seed) for seed in range(5)]
        f1 = np.mean([recovery(planted, ma.ica(values).module_rows) for values, planted in tables])
        print(f"{samples} samples, signal {signal}, {missing:.0%} missing: F1 {f1:.2f}")
    print(noise_with_modules())
    for organism in ("ecoli", "bsubtilis"):
        print(organism, *(regulon_scores(organism, seed) for seed in range(3)), sep=" | ")
    for name, files in ANNOTATED.items():
        print(name, "{} of {} modules have a GO term".format(*annotated_modules(*files)))
    for constant, values in VARIED.items() if "--constants" in sys.argv else ():
        module, _, name = f"microarray.cluster.{constant}".rpartition(".")
        for value in values:
            with mock.patch.object(importlib.import_module(module), name, value):
                figures = regulon_scores("ecoli"), regulon_scores("bsubtilis"), noise_with_modules()
                print(f"{name} = {value}", *figures, sep=" | ")


if __name__ == "__main__":
    main()
