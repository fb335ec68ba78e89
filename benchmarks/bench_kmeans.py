"""K-means. Every contender gets the same standardised rows; ours standardises them again, by default."""

from functools import partial

import numpy as np

import microarray as ma
from benchmarks.harness import DATA, Call, Case
from benchmarks.tables import spellman
from tests.planted import standardized


def gasch(fill=True):
    values = ma.read_table(DATA / "expression" / "gasch6152.tsv.gz").values
    return np.where(fill & np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values)


def cell_cycle(rows=6178):
    return spellman(rows, fill=True).load()


def planted(rows, columns, groups, noise=2.0):
    random = np.random.default_rng(1)
    centers = random.normal(size=(groups, columns))
    return centers[random.integers(groups, size=rows)] + noise * random.normal(size=(rows, columns))


def ties():
    return np.c_[np.random.default_rng(1).integers(3, size=(50_000, 11)), np.full(50_000, 3)].astype(float)


def ours(values, k, restarts, iterations):
    return lambda: ma.kmeans(values, k, restarts=restarts, max_iterations=iterations).labels


def scikit_learn(values, k, restarts, iterations, module="sklearn.cluster"):
    model = __import__(module, fromlist=["KMeans"]).KMeans(k, n_init=restarts, max_iter=iterations, random_state=0)
    converted = values.astype(np.float32)  # its quickest type
    return lambda: model.fit(converted).labels_


def faiss(values, k, restarts, iterations):
    import faiss

    singles = values.astype(np.float32)

    def call():
        rounds = min(iterations, 30)  # it has no test of convergence
        model = faiss.Kmeans(values.shape[1], k, niter=rounds, nredo=restarts, max_points_per_centroid=len(values))
        model.cp.min_points_per_centroid = 1  # or it spends its time on warnings
        model.train(singles)
        return model.index.search(singles, 1)[1][:, 0]

    return call


def setup(contender, table, *settings):
    values = standardized(table())

    def judge(labels):
        groups = (values[labels == label] for label in np.unique(labels))
        return f"inertia {sum(np.nansum((group - np.nanmean(group, axis=0)) ** 2) for group in groups):,.0f}"

    return contender(values, *settings), judge


def case(name, table, k, restarts=10, iterations=300, *, our_table=None, needs_data=False):
    def call(label, contender, needs):
        return Call(label, partial(setup, contender, table, k, restarts, iterations), needs)

    peers = [
        call("scikit-learn, float32", scikit_learn, "sklearn"),
        call("scikit-learn-intelex", partial(scikit_learn, module="sklearnex.cluster"), "sklearnex"),
        call("faiss", faiss, "faiss"),
    ]
    our_call = Call("microarray", partial(setup, ours, our_table or table, k, restarts, iterations))
    return Case(f"k-means, {name}", our_call, peers, 3, needs_data=needs_data)


CASES = [
    case("Gasch, k=20", gasch, 20, needs_data=True),
    case("Gasch with missing values (filled for peers)", gasch, 20, our_table=partial(gasch, False), needs_data=True),
    case("200,000x50, k=50, one start of 30 rounds", partial(planted, 200_000, 50, 50), 50, 1, 30),
    case("200,000x50 of pure noise, k=50, one start of 30 rounds", partial(planted, 200_000, 50, 1), 50, 1, 30),
    case("Spellman's first 800, k=5", partial(cell_cycle, 800), 5, needs_data=True),
    case("Spellman, k=100", cell_cycle, 100, needs_data=True),
    case("tiny, 50x4, k=3", partial(planted, 50, 4, 3, 0.5), 3),
    case("tall, 300,000x6, k=12", partial(planted, 300_000, 6, 12, 1), 12),
    case("wide, 150x15,000, k=5", partial(planted, 150, 15_000, 5), 5),
    case("ties, 50,000x12, k=12", ties, 12),
    case("20,000x50, k=500, one start", partial(planted, 20_000, 50, 300, 1), 500, 1),
]
