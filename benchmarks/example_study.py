"""Makes the simulated study in `data/`, and limma's answers for it, which the tests compare with.

Run as `python -m benchmarks.example_study`; it needs Rscript with limma and edgeR.
"""

import gzip
import subprocess

import numpy as np

import microarray as ma
from benchmarks.harness import ROOT

MINUTES, FLAT_GENES, FAILED = (0, 14, 28, 42, 56), 700, "S08"
LIMMA = """
suppressMessages(library(edgeR))
x <- read.delim("data/example_counts.tsv.gz", row.names = 1)
s <- subset(read.csv("data/example_samples.csv"), sample != "S08")
condition <- paste(s$strain, s$minute)
design <- model.matrix(~ condition + batch, s)
y <- DGEList(x[s$sample])
y <- calcNormFactors(y[filterByExpr(y, group = condition), , keep.lib.sizes = FALSE])
test <- function(values, ...) topTable(eBayes(lmFit(values, design), ...), 2:10, Inf, sort.by = "none")
logs <- log2(y$counts[1:300, ] + 1) * 1:3
answer <- data.frame(id = rownames(y), voom = test(voom(y, design))$P.Value, plain = NA)
answer$plain[1:300] <- test(logs)$P.Value
answer[-1] <- signif(answer[-1], 5)
write.table(answer, "tests/analysis/limma_p_values.tsv", sep = "\\t", quote = FALSE, row.names = FALSE)
"""


def main():
    """The wild type follows Spellman's alpha-factor course. In the mutant, the G1 genes stay low."""
    data, random = ROOT / "data", np.random.default_rng(0)
    course = ma.prepare(ma.read_table(data / "spellman800.tsv"), impute=10, columns="alpha*")
    wild_type = np.nan_to_num(course.values[:, [course.column_names.index(f"alpha{time}") for time in MINUTES]])
    phases = dict(line.split("\t") for line in (data / "spellman800_phase.tsv").read_text().splitlines())
    is_g1 = np.array([[phases[name] == "G1"] for name in course.row_names])
    profiles = np.hstack([wild_type, np.where(is_g1, wild_type.min(axis=1, keepdims=True), wild_type)])
    logs = np.vstack([profiles, np.zeros((FLAT_GENES, profiles.shape[1]))]).repeat(3, axis=1)
    logs += random.normal(7.5, 2.2, (len(logs), 1)) + np.tile(random.normal(0, 0.15, (len(logs), 3)), 10)

    names = [f"S{number:02}" for number in range(1, 31)]
    depths = np.where(np.array(names) == FAILED, 0.004, 2 ** random.uniform(-0.8, 0.8, 30))
    counts = random.poisson(depths * 2 ** random.normal(logs, 0.15))
    genes = [*course.row_names, *(f"flat{number:03}" for number in range(1, FLAT_GENES + 1))]
    lines = [["gene", *names], *([gene, *map(str, row)] for gene, row in zip(genes, counts, strict=True))]
    text = "".join("\t".join(line) + "\n" for line in lines)
    (data / "example_counts.tsv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))

    design = [f"{strain},{time},{batch}" for strain in ("wt", "mutant") for time in MINUTES for batch in "ABC"]
    sheet = ["sample,strain,minute,batch", *map("{},{}".format, names, design)]
    (data / "example_samples.csv").write_text("\n".join(sheet) + "\n")
    promoters = ma.read_fasta(data / "spellman800_promoters.fa.gz")
    symbols = [f"{name}\t{symbol}" for name, symbol in zip(promoters.names, promoters.descriptions, strict=True)]
    (data / "spellman800_symbols.tsv").write_text("\n".join(["id\tsymbol", *symbols]) + "\n")
    subprocess.run(["Rscript", "-e", LIMMA.strip().replace("\n", "; ")], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
