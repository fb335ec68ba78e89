"""`enrich --known` against SEA, as whole processes: one human gene set against a quarter of the other promoters."""

import csv
import tempfile
from pathlib import Path

import microarray as ma
from benchmarks.accuracy_enrich import HUMAN, JASPAR
from benchmarks.harness import MICROARRAY, Case, Program

FOLDER = Path(tempfile.gettempdir()) / "microarray-bench-enrich"


def write_inputs():
    promoters = ma.read_fasta(HUMAN / "promoters.fa.gz")
    genes = set(ma.read_gene_sets(HUMAN / "hallmark.gmt")["HALLMARK_INTERFERON_ALPHA_RESPONSE"])
    records = {name: f">{name}\n{text}\n" for name, text in zip(promoters.names, promoters.texts, strict=True)}
    listed, others = [name for name in records if name in genes], [name for name in records if name not in genes][::4]
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "genes.txt").write_text("\n".join(listed))
    for name, names in {"listed": listed, "others": others, "all": listed + others}.items():
        (FOLDER / f"{name}.fa").write_text("".join(map(records.get, names)))


def leading(column):
    def judge(folder, output):
        rows = csv.DictReader(output.splitlines(), delimiter="\t")
        return ", ".join(next(rows)[column] for _ in range(3))

    return judge


if HUMAN.exists():
    write_inputs()

CASES = [
    Case(
        "enrich, JASPAR's 879 motifs in 52 against 2,595 promoters",
        Program(
            "microarray",
            [*MICROARRAY, "enrich", FOLDER / "genes.txt", "--known", JASPAR, "--promoters", FOLDER / "all.fa"],
            leading("name"),
        ),
        [
            Program(
                "SEA",
                ["sea", "--text", "--p", FOLDER / "listed.fa", "--n", FOLDER / "others.fa", "--m", JASPAR],
                leading("ALT_ID"),
            )
        ],
        target=50,
    )
]
