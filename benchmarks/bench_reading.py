"""Reading tables, as whole processes."""

from pathlib import Path

from benchmarks.harness import DATA, Case
from benchmarks.made_files import Made, script, table

READ_TABLE = "import microarray as ma; values = ma.read_table(path).values"
READ_CSV = "import pandas as pd; values = pd.read_csv(path, sep='\\t', index_col=0)"


def table_case(name, path):
    ours, peer = (
        script("microarray", READ_TABLE, path, "values.shape"),
        script("pandas", READ_CSV, path, "values.shape"),
    )
    return Case(f"read {name}", ours, [peer], 2, isinstance(path, Path))


CASES = [
    table_case("20,000 x 200 with missing values", Made(table, 20_000, 200)),
    table_case("200,000 x 200 with missing values", Made(table, 200_000, 200)),
    table_case("20,000 x 200, 17 digits", Made(table, 20_000, 200, "r")),
    table_case("200,000 x 8", Made(table, 200_000, 8)),
    table_case("2,000,000 x 8", Made(table, 2_000_000, 8)),
    table_case("200 x 20,000", Made(table, 200, 20_000)),
    table_case("Gasch, gzipped", DATA / "expression" / "gasch6152.tsv.gz"),
]
