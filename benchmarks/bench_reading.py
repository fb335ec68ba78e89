"""Reading tables and sequences, as whole processes."""

from pathlib import Path

from benchmarks.harness import DATA, Case
from benchmarks.made_files import Made, fasta, script, table

READ_TABLE = "import microarray as ma; values = ma.read_table(path).values"
READ_CSV = "import pandas as pd; values = pd.read_csv(path, sep='\\t', index_col=0)"
READ_FASTA = "import microarray as ma; found = ma.read_fasta(path)"
SEQUENCE_IO = "import gzip; from Bio import SeqIO; found = list(SeqIO.parse({}(path, 'rt'), 'fasta'))"


def table_case(name, path, target=2):
    ours, peer = (
        script("microarray", READ_TABLE, path, "values.shape"),
        script("pandas", READ_CSV, path, "values.shape"),
    )
    return Case(f"read {name}", ours, [peer], target, isinstance(path, Path))


def fasta_case(name, path, opener="open", target=2):
    peer = script("Biopython", SEQUENCE_IO.format(opener), path, "len(found)")
    return Case(
        f"read {name}", script("microarray", READ_FASTA, path, "len(found)"), [peer], target, isinstance(path, Path)
    )


CASES = [  # where the target is 1, starting Python is most of the time
    table_case("20,000 x 200 with missing values", Made(table, 20_000, 200), target=1),
    table_case("200,000 x 200 with missing values", Made(table, 200_000, 200)),
    table_case("20,000 x 200, 17 digits", Made(table, 20_000, 200, "r"), target=1),
    table_case("200,000 x 8", Made(table, 200_000, 8), target=1),
    table_case("2,000,000 x 8", Made(table, 2_000_000, 8)),
    table_case("200 x 20,000", Made(table, 200, 20_000)),
    table_case("Gasch, gzipped", DATA / "expression" / "gasch6152.tsv.gz", target=1),
    fasta_case("yeast promoters, gzipped", DATA / "sequences" / "yeast_upstream800.fa.gz", "gzip.open", target=1),
    fasta_case("200,000 sequences of 500", Made(fasta, 200_000, 500)),
]
