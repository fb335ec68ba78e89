"""Writing tables, and whole commands with their reports."""

from functools import partial
from pathlib import Path

import microarray as ma
from benchmarks.harness import MICROARRAY, Call, Case, Program
from benchmarks.made_files import Made, fasta, grouped_values, script, table

PANDAS_AND_KMEANS = """
import pandas as pd; from sklearn.cluster import KMeans
frame = pd.read_csv(path, sep='\\t', index_col=0){turned}
frame = frame.sub(frame.mean(axis=1), axis=0).div(frame.std(axis=1), axis=0).fillna(0)
found = KMeans({k}, n_init={restarts}, random_state=0).fit(frame.to_numpy('float32'))
pd.Series(found.labels_, frame.index).to_csv('clusters.tsv', sep='\\t')
pd.DataFrame(found.cluster_centers_, columns=frame.columns).to_csv('centers.tsv', sep='\\t')
""".strip()


def writing(program, rows, columns, decimals):
    import pandas as pd

    values = grouped_values(rows, columns)
    values = values.round(decimals) if decimals else values
    names, headings = [f"g{row}" for row in range(rows)], [f"s{column}" for column in range(columns)]
    if program == "microarray":
        call = partial(ma.write_table, ma.Table(values, names, headings), "table.tsv")
    else:
        call = partial(
            pd.DataFrame(values, names, headings).to_csv, "table.tsv", sep="\t", na_rep="NA", index_label="id"
        )
    return call, lambda _: f"{Path('table.tsv').stat().st_size / 1e6:.1f} MB"


def table_case(rows, columns, decimals=None):
    ours, peer = (
        Call(name, partial(writing, name, rows, columns, decimals), needs=name, threads=(1,))
        for name in ("microarray", "pandas")
    )
    return Case(
        f"write {rows:,} x {columns:,}, {f'{decimals} decimals' if decimals else '17 digits'}", ours, [peer], 3, False
    )


def page_size(folder, _):
    page = folder / "out" / "report.html"
    return f"page of {page.stat().st_size / 1e6:.2f} MB" if page.exists() else "no page"


def command(*arguments):
    return Program("microarray", [*MICROARRAY, *arguments, "-o", "out"], page_size)


def kmeans_case(name, path, k, *options, restarts=10):
    """The peer writes its two tables, and no report."""
    code = PANDAS_AND_KMEANS.format(turned=".T" if "samples" in options else "", k=k, restarts=restarts)
    peers = [] if "--figures" in options else [script("pandas and scikit-learn", code, path, "'no page'")]
    ours = command("cluster", "kmeans", path, "-k", k, "--restarts", restarts, *options)
    return Case(" ".join([f"whole command, k-means, {name}, k={k}", *options]), ours, peers, 3, needs_data=False)


TALL, WIDE, INCOMPLETE = Made(table, 200_000, 8), Made(table, 200, 20_000), Made(table, 20_000, 50, ".4f", 0.3)
CASES = [
    table_case(10_000, 200),
    table_case(200_000, 8, decimals=4),
    table_case(100, 20_000, decimals=4),
    kmeans_case("50 x 4", Made(table, 50, 4, ".4f", 0), 3),
    kmeans_case("200,000 x 8", TALL, 8),
    kmeans_case("200,000 x 8", TALL, 8, "--no-report"),
    kmeans_case("200 x 20,000", WIDE, 8),
    kmeans_case("200 x 20,000", WIDE, 8, "--axis", "samples"),
    kmeans_case("20,000 x 50 with 30% missing", INCOMPLETE, 8),
    kmeans_case("20,000 x 50 with 30% missing", INCOMPLETE, 8, "--figures", "png"),
    kmeans_case("20,000 x 50 with 30% missing", INCOMPLETE, 500, restarts=1),
    Case(
        "whole command, run, 200,000 x 8 and 50,000 promoters",
        command("run", TALL, "--promoters", Made(fasta, 50_000, 200), "-k", 8),
        [],
        needs_data=False,
    ),
]
