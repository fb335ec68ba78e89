"""The main job, as a whole process against scikit-learn's k-means followed by STREME on each cluster."""

import re
import sys
from functools import partial

import numpy as np

import microarray as ma
from benchmarks import score
from benchmarks.harness import DATA, MICROARRAY, Call, Case, Program

PROMOTERS = DATA / "sequences/yeast_upstream800.fa.gz"
PLANTED = 10  # regulators, in the generated study


def known_elements(folder, output):
    """Among the motifs whose E field is below 0.05."""
    path = folder / "results/motifs.meme"
    text = path.read_text() if path.exists() else output
    significant = [
        block for block in text.split("\nMOTIF")[1:] if float([*re.findall(r"E= *(\S+)", block), 1][0]) < 0.05
    ]
    names = {score.name_of(score.read_meme(block + "\n")[0], score.read_elements("yeast")) for block in significant}
    return f"{len(names - {None})} known elements"


def main_job(name, k, target, *options):
    """The peer cannot choose k, so it is given the one that `run` chooses or is given."""
    table = DATA / "expression" / name
    ours = [*MICROARRAY, "run", table, "--promoters", PROMOTERS, *options, "-o", "results"]
    theirs = [sys.executable, "-m", "benchmarks.kmeans_then_streme", table, PROMOTERS, k]
    return Case(
        f"run, {name}, {' '.join(map(str, options)) or 'defaults'}, with its report",
        Program("microarray", ours, known_elements),
        [Program(f"scikit-learn (k={k}), then STREME", theirs, known_elements, needs=["streme"])],
        target,
    )


def generated_study(genes, samples):
    """Promoters of 2 kb, in which each regulator has a site before 3% of the genes."""
    random = np.random.default_rng(0)
    values = random.normal(size=(genes, 5)) / 2 @ random.normal(size=(5, samples))
    for part in np.array_split(values, 100):  # lest making the table take more memory than the work
        part += random.normal(size=part.shape)
    letters = random.integers(4, size=(genes, 2000), dtype=np.uint8)
    for _ in range(PLANTED):
        targets = random.choice(genes, 3 * genes // 100, replace=False)
        values[targets] += random.normal(size=samples)
        letters[targets[:, None], random.integers(1500, 1990, (len(targets), 1)) + range(9)] = random.integers(
            4, size=9
        )
    names = [f"g{gene}" for gene in range(genes)]
    table = ma.Table(values, names, [f"s{sample}" for sample in range(samples)])
    promoters = ma.Sequences(names, [row.tobytes().decode() for row in np.frombuffer(b"ACGT", np.uint8)[letters]])
    known = ma.read_motifs(DATA / "sequences/JASPAR2024_CORE_vertebrates.meme")
    return partial(
        ma.run, table, promoters, known=known
    ), lambda found: f"{len(found.motifs)} motifs, of {PLANTED} planted"


CASES = [
    main_job("gasch6152.tsv.gz", 24, 20),
    main_job("spellman800.tsv", 5, 3, "-k", 5),
    *(
        Case(
            f"run, {genes:,}x{samples:,}, 2-kb promoters, 879 known motifs",
            Call("microarray", partial(generated_study, genes, samples), threads=(2,)),
            [],
        )
        for genes, samples in ((2000, 100), (20_000, 100), (60_000, 2000))
    ),
]
