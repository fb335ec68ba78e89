"""Whether `enrich` puts a right JASPAR matrix among its first three families, and how often it errs on random lists."""

import numpy as np

import microarray as ma
from benchmarks import score
from benchmarks.accuracy_ica import TRUTH
from benchmarks.harness import DATA

JASPAR = DATA / "sequences" / "JASPAR2024_CORE_vertebrates.meme"
HUMAN = TRUTH / "human"


def main():
    library, promoters = ma.read_motifs(JASPAR), ma.read_fasta(HUMAN / "promoters.fa.gz")
    elements, hallmark = score.read_elements("human"), ma.read_gene_sets(HUMAN / "hallmark.gmt")
    matrices = {motif.name: motif.matrix for motif in library}
    sets = {name: hallmark[name] for element in elements for name in element["sets"].split()}
    for name, tests in ma.enrich(sets, known=library, promoters=promoters).to_frame().groupby("cluster"):
        first = tests.drop_duplicates("family")[:3]
        is_right = any(score.is_right(matrices[motif], elements, name) for motif in first["motif"])
        print(name, ", ".join(first["family"]), "right" if is_right else "wrong", sep=" | ")

    random = np.random.default_rng(0)
    gc = np.array([(text.upper().count("G") + text.upper().count("C")) / len(text) for text in promoters.texts])
    for kind, odds in {"random": np.ones(len(gc)), "GC-rich": np.exp(20 * gc), "AT-rich": np.exp(-10 * gc)}.items():
        lists = {
            number: random.choice(promoters.names, size, replace=False, p=odds / odds.sum())
            for number, size in enumerate([10, 30, 100, 300] * 25)
        }
        tests = ma.enrich(lists, known=library, promoters=promoters).to_frame()
        alarms = tests.groupby("cluster")["p_value"].min() < 0.05 / len(library)
        print(f"{kind} lists: {(tests['p_value'] < 0.05).mean():.1%} of p-values below 0.05", end="; ")
        print(f"{alarms.sum()} of {len(lists)} lists have a motif that is significant for the whole library")


if __name__ == "__main__":
    main()
