"""The known regulators among `run`'s motifs: `python -m benchmarks.accuracy_run --help`."""

import dataclasses
import time
from typing import NamedTuple

import click
import numpy as np

import microarray as ma
from benchmarks import score
from benchmarks.accuracy_finders import TRUTH
from benchmarks.harness import DATA, ROOT
from benchmarks.pages import as_row

YEAST = DATA / "sequences/yeast_upstream800.fa.gz"
STUDIES = {  # the organism, the table, and the promoters or else the genome and its annotation
    "gasch": ("yeast", DATA / "expression/gasch6152.tsv.gz", YEAST),
    "spellman": ("yeast", DATA / "expression/spellman6178.tsv.gz", YEAST),
    "ecoli": ("ecoli", *(TRUTH / "ecoli" / name for name in ("expression.tsv.gz", "genome.fa.gz", "genome.gff3.gz"))),
    "fly": ("fly", TRUTH / "fly/expression.tsv.gz", TRUTH / "fly/promoters.fa.gz"),
    "arabidopsis": ("arabidopsis", TRUTH / "arabidopsis/expression.tsv.gz", TRUTH / "arabidopsis/promoters.fa.gz"),
    "spellman800": ("yeast", ROOT / "data/spellman800.tsv", ROOT / "data/spellman800_promoters.fa.gz"),
}


def elements_in(analysis: ma.Analysis, organism: str) -> set[str]:
    elements = score.read_elements(organism)
    return {score.name_of(motif.matrix, elements) for motif in analysis.motifs} - {None}


def shuffled(promoters: ma.Sequences, seed: int) -> ma.Sequences:
    """Each gene gets another's promoter."""
    order = np.random.default_rng(seed).permutation(len(promoters))
    return dataclasses.replace(promoters, texts=[promoters.texts[index] for index in order])


class Found(NamedTuple):
    motifs: int
    known: list[str]
    recur: str
    alarms: str
    seconds: float


def measure(study: str, seeds: int, shuffles: int, search: str) -> Found:
    organism, path, *sequences = STUDIES[study]
    table = ma.read_table(path)
    promoters = ma.promoters(*sequences) if sequences[1:] else ma.read_fasta(*sequences)
    start = time.perf_counter()
    first = ma.run(table, promoters, search=search)
    seconds, known = time.perf_counter() - start, elements_in(first, organism)
    others = [elements_in(ma.run(table, promoters, search=search, seed=seed), organism) for seed in range(1, seeds)]
    recur = ", ".join(str(len(known & other)) for other in others)
    alarms = sum(
        bool(ma.run(table, shuffled(promoters, seed), search=search, seed=seed).motifs) for seed in range(shuffles)
    )
    return Found(len(first.motifs), sorted(known), recur, f"{alarms} of {shuffles}", seconds)


@click.command()
@click.argument("studies", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--seeds", default=2, help="Seeds to run. The row is of the first; the others show what recurs.")
@click.option("--shuffles", default=0, help="Runs with the promoters shuffled among the genes.")
@click.option("--search", default="all", type=click.Choice(["all", "clusters"]))
def main(studies: tuple[str, ...], seeds: int, shuffles: int, search: str) -> None:
    """Run with default settings, and count the known elements among the significant motifs."""
    click.echo("| Table | Motifs | Known elements | Recur | Shuffled runs with a motif | Seconds | Elements |")
    click.echo("| --- | ---: | ---: | ---: | ---: | ---: | --- |")
    for study in studies or STUDIES:
        motifs, known, recur, alarms, seconds = measure(study, seeds, shuffles, search)
        click.echo(as_row([study, motifs, len(known), recur, alarms, f"{seconds:.1f}", ", ".join(known)]))


if __name__ == "__main__":
    main()
