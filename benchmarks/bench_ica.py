"""One start of ICA against scikit-learn's FastICA and Picard, in single precision, to the same tolerance.

Each contender whitens the same scaled table. The answer is the contrast that it reached, which more work would raise.
"""

import warnings
from functools import partial

import numpy as np

import microarray as ma
from benchmarks.accuracy_ica import TRUTH
from benchmarks.harness import DATA, Call, Case
from microarray.cluster.ica import MAX_ITERATIONS, TOLERANCE, fast_ica, scale_genes, whiten

TABLES = {"E. coli": TRUTH / "ecoli" / "expression.tsv.gz", "Gasch": DATA / "expression" / "gasch6152.tsv.gz"}


def scaled(name):
    return np.nan_to_num(scale_genes(ma.read_table(TABLES[name]).values))


def judge(weights):
    cubes = (weights / weights.std(axis=0)) ** 3
    return f"contrast {np.maximum(cubes.clip(0).mean(axis=0), (-cubes).clip(0).mean(axis=0)).mean():.2f}"


def upper_tail(weights):
    """Our contrast, as scikit-learn takes it."""
    positive = np.maximum(weights, 0)
    return positive * positive, 2 * positive.mean(axis=-1)


def ours(name, components):
    values = scaled(name)
    return lambda: fast_ica(whiten(values.copy(), components), components), judge


def scikit_learn(name, components, contrast):
    from sklearn.decomposition import FastICA

    warnings.simplefilter("ignore")  # that it stopped at MAX_ITERATIONS
    limits = {"tol": TOLERANCE, "max_iter": MAX_ITERATIONS}
    model = FastICA(components, fun=contrast, whiten_solver="eigh", random_state=0, **limits)
    return partial(model.fit_transform, scaled(name)), judge


def picard(name, components):
    import picard

    warnings.simplefilter("ignore")
    # Its tolerance is on the gradient. At this one it comes within 1% of its final contrast, as we do at ours.
    limits = {"tol": 3e-3, "max_iter": MAX_ITERATIONS}
    call = partial(picard.picard, scaled(name).T, n_components=components, random_state=0, **limits)
    return call, lambda found: judge(found[2].T)


CASES = [
    Case(
        f"ICA, {name}, {components} components, one start",
        Call("microarray", partial(ours, name, components), threads=(1,)),
        [
            Call("scikit-learn", partial(scikit_learn, name, components, "logcosh"), "sklearn", (1,)),
            Call("scikit-learn, our contrast", partial(scikit_learn, name, components, upper_tail), "sklearn", (1,)),
            Call("Picard", partial(picard, name, components), "picard", (1,)),
        ],
        target=3,
    )
    for name, components in [("E. coli", 180), ("Gasch", 70)]
]
