"""Selecting the genes that change, from the files to a table, beside limma with voom."""

import csv
import gzip
from functools import partial

from benchmarks.harness import DATA, MICROARRAY, Case, Program

STUDIES = DATA.parent / "studies"
LIMMA = (
    "suppressMessages(library(edgeR)); x <- read.csv('{0}/counts.csv.gz', row.names = 1); "
    "design <- model.matrix({1}, read.csv('{0}/samples.csv')); y <- DGEList(x); "
    "y <- calcNormFactors(y[filterByExpr(y, design), , keep.lib.sizes = FALSE]); "
    "top <- topTable(eBayes(lmFit(voom(y, design), design)), {2}, Inf); dir.create('out'); "
    "write.table(cbind(id = rownames(top), fdr = top$adj.P.Val, top), 'out/changing.tsv', sep = '\\t', row.names = F)"
)


def changing_genes(lines):
    return {row["id"] for row in csv.DictReader(lines, delimiter="\t") if float(row["fdr"]) <= 0.05}


def judge(study, folder, _):
    """Beside the stored answer of limma."""
    found = changing_genes((folder / "out" / "changing.tsv").read_text().splitlines())
    known = changing_genes(gzip.decompress((study / "limma.tsv.gz").read_bytes()).decode().splitlines())
    return f"{len(found):,} genes, Jaccard {len(found & known) / len(found | known):.3f}"


def case(name, options, formula, coefficients):
    study = STUDIES / name
    command = ["prepare", study / "counts.csv.gz", "--samples", study / "samples.csv", *options.split(), "-o", "out"]
    ours = Program("microarray", [*MICROARRAY, *command], partial(judge, study))
    script = LIMMA.format(study, formula, coefficients)
    return Case(f"changing genes, {name}", ours, [Program("limma", ["Rscript", "-e", script], ours.judge)], target=5)


CASES = [
    case("fission", "--group strain --time minute", "~ paste(strain, minute)", "2:12"),
    case("airway", "--group dex --block celltype", "~ celltype + dex", "5"),
]
