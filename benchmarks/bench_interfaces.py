"""Whole commands, where starting Python counts."""

import sys

from benchmarks.harness import DATA, MICROARRAY, Case, Program

GASCH = DATA / "expression" / "gasch6152.tsv.gz"
PANDAS_THEN_SCIKIT_LEARN = f"""
import pandas, sklearn.cluster
table = pandas.read_csv({str(GASCH)!r}, sep="\\t", index_col=0)
rows = table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0).fillna(0)
labels = sklearn.cluster.KMeans(20, n_init=10).fit(rows.astype("float32")).labels_
print(pandas.Series(labels, table.index).to_csv(sep="\\t"), end="")
"""


def nothing(folder, output):
    return ""


def genes(folder, output):
    return f"{len(output.splitlines()) - 1:,} genes"


CASES = [
    Case(
        "`microarray --help`",
        Program("microarray", [*MICROARRAY, "--help"], nothing),
        [Program("importing NumPy", [sys.executable, "-c", "import numpy"], nothing)],
        target=0.67,
        needs_data=False,
    ),
    Case(
        "k-means from the command line, Gasch, k=20",
        Program("microarray", [*MICROARRAY, "cluster", "kmeans", GASCH, "-k", 20], genes),
        [Program("pandas, then scikit-learn", [sys.executable, "-c", PANDAS_THEN_SCIKIT_LEARN], genes)],
        target=3,
    ),
]
