"""FlexiCo on planted clusters, and beside the released Java program if FLEXICO_JAR is its path (mark it executable).

On continuous columns, scikit-learn's diagonal mixture fits the same model, and a sweep over k chooses the clusters.
"""

import os
from functools import partial

import numpy as np

from benchmarks.bench_mixtures import agreement, planted_numbers, with_column_means
from benchmarks.harness import DATA, MICROARRAY, Call, Case, Program

DEMO = DATA / "flexico" / "demo_input_cli.txt"
JAR = os.environ.get("FLEXICO_JAR", "FlexiCoClustering.jar")


def planted(rows, k=10, missing=0.0, seed=0):
    """Twenty binary and twenty continuous columns, and the rows' true clusters."""
    random = np.random.default_rng(seed)
    labels = random.integers(k, size=rows)
    bits = (random.random((rows, 20)) < random.choice([0.1, 0.9], (k, 20))[labels]).astype(float)
    numbers = random.normal(size=(k, 20))[labels] + random.normal(size=(rows, 20))
    for table in (bits, numbers):
        table[random.random(table.shape) < missing] = np.nan
    return bits, numbers, labels


def judge_log(folder, output):
    """Both programs end Output.txt with the labels, then the time."""
    labels = next(folder.rglob("Output.txt")).read_text().splitlines()[-2].split()
    return agreement(np.arange(200) // 10, labels)


def on_planted(rows, settings, **shape):
    from microarray import flexico

    bits, numbers, labels = planted(rows, **shape)
    return partial(flexico, bits, numbers, **settings), lambda found: agreement(labels, found.labels)


def on_numbers(table):
    from microarray import flexico

    numbers, labels = table()
    return partial(flexico, continuous=numbers), lambda found: agreement(labels, found.labels)


def scikit_learn(table):
    from sklearn.mixture import GaussianMixture

    numbers, labels = table()

    def sweep():
        filled = with_column_means(numbers)
        mixtures = (GaussianMixture(k, covariance_type="diag", random_state=0).fit(filled) for k in range(1, 21))
        return min(mixtures, key=lambda mixture: mixture.bic(filled)).predict(filled)

    return sweep, partial(agreement, labels)


def beside_scikit_learn(what, *size, **shape):
    table = partial(planted_numbers, *size, **shape)
    return Case(
        f"FlexiCo, {what}, continuous",
        Call("microarray", partial(on_numbers, table), threads=(2,)),
        [Call("scikit-learn, k = 1 to 20", partial(scikit_learn, table), needs="sklearn", threads=(2,))],
        needs_data=False,
    )


def alone(what, rows, settings, **shape):
    ours = Call("microarray", partial(on_planted, rows, settings, **shape), threads=(2,))
    return Case(f"FlexiCo, {rows:,} x 40 with {what}", ours, [], needs_data=False)


CASES = [
    Case(
        "FlexiCo, its own demo, 200 x 40, whole command",
        Program("microarray", [*MICROARRAY, "cluster", "flexico", DEMO, "-o", "out"], judge_log),
        [Program("FlexiCoClustering", ["java", "-jar", JAR, DEMO, "Output.txt"], judge_log, needs=[JAR])],
        target=100,
    ),
    *(
        alone(f"10 planted clusters, {start} start", 20_000, {"start": start})
        for start in ("agglomerative", "divisive")
    ),
    alone("200 planted clusters", 10_000, {}, k=200),
    beside_scikit_learn("tiny, 50 x 4", 50, 4, 3),
    beside_scikit_learn("tall, 100,000 x 8", 100_000, 8, 5),
    beside_scikit_learn("wide, 200 x 20,000", 200, 20_000, 5),
    beside_scikit_learn("30% missing, 20,000 x 17", 20_000, 17, 8, missing=0.3),
    beside_scikit_learn("many ties, 20,000 x 17", 20_000, 17, 8, decimals=1),
]
