"""How often a finder's first motif is the known one: `python -m benchmarks.accuracy_finders --help`."""

import csv
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

import microarray as ma
from benchmarks import score
from benchmarks.harness import DATA
from microarray.core.motif import SIGNIFICANT

TRUTH = Path(os.environ.get("MICROARRAY_TRUTH", DATA.parent / "truth"))
FINDERS = {"em": "em_motif", "strings": "strings", "greedy": "greedy", "gibbs": "gibbs", "gibbs-motif": "gibbs_motif"}
PEERS = ("streme", "meme")
OPERONS = range(5, 151)  # in a regulon that is searched
MEME_LETTERS = 30_000  # its time grows with the square of the input


class Organism(NamedTuple):
    title: str
    promoters: str
    sets: str
    streme_step: int  # STREME gets every so-manyth control sequence, to keep its time within bounds


ORGANISMS = {
    "yeast": Organism("Yeast ChIP-chip", "probes.fa.gz", "bound.gmt", 7),
    "ecoli": Organism("E. coli regulons", "operon_promoters.fa.gz", "regulons.gmt", 3),
    "human": Organism("Human gene sets", "promoters.fa.gz", "hallmark.gmt", 3),
}


class Answer(NamedTuple):
    matrix: np.ndarray
    p_value: float


@cache
def promoters_of(organism: str) -> ma.Sequences:
    return ma.read_fasta(TRUTH / organism / ORGANISMS[organism].promoters)


def sets_of(organism: str) -> dict[str, np.ndarray]:
    """For each set whose motif is known, which of the promoters are in it."""
    known = {name for element in score.read_elements(organism) for name in element["sets"].split()}
    sets = score.read_gmt(TRUTH / organism / ORGANISMS[organism].sets)
    if organism == "ecoli":
        with (TRUTH / "ecoli" / "operons.tsv").open() as file:
            first = {row["gene"]: row["first_gene"] for row in csv.DictReader(file, delimiter="\t")}
        sets = {name: {first[gene] for gene in genes & first.keys()} for name, genes in sets.items()}
        sets = {name: operons for name, operons in sets.items() if len(operons) in OPERONS}
    return {name: np.isin(promoters_of(organism).names, list(sets[name])) for name in sorted(known & sets.keys())}


def our_answer(finder: str, sequences: ma.Sequences, control: ma.Sequences | None, **settings: Any) -> Answer | None:
    motifs = getattr(ma, FINDERS[finder])(sequences, control=control, **settings)
    return Answer(motifs[0].matrix, motifs[0].p_value) if motifs else None


def peer_answer(peer: str, sequences: ma.Sequences, control: ma.Sequences | None) -> Answer | None:
    """STREME with the control; or MEME's ZOOPS model, which takes none."""
    with tempfile.TemporaryDirectory() as folder:
        for name, part in {"input.fa": sequences, "control.fa": control}.items():
            texts = () if part is None else part.texts
            Path(folder, name).write_text("".join(f">{index}\n{text}\n" for index, text in enumerate(texts)))
        if peer == "streme":
            command = "streme --p input.fa --dna --nmotifs 1 --text" + ("" if control is None else " --n control.fa")
        else:
            command = "meme input.fa -dna -revcomp -mod zoops -markov_order 2 -minw 6 -maxw 22 -text -nostatus"
            command += f" -searchsize {MEME_LETTERS}"
        output = subprocess.run(command.split(), cwd=folder, capture_output=True, text=True, check=True).stdout
    # With too few sequences to hold some out, STREME writes a score, S, and no significance.
    stated = re.search(r"letter-probability matrix.* [EP]= *(\S+)", output)
    matrices = score.read_meme(output)
    return Answer(matrices[0], float(stated[1]) if stated else 1.0) if matrices else None


def cpu_seconds() -> float:
    return time.process_time() + os.times().children_user


def cell(finder: str, organism: str, names: list[str], with_control: bool, verbose: bool, **settings: Any) -> str:
    """Right / right and significant / wrong but significant."""
    promoters, sets, elements, tally = (
        promoters_of(organism),
        sets_of(organism),
        score.read_elements(organism),
        Counter(),
    )
    seconds = 0.0
    for name in names:
        step = ORGANISMS[organism].streme_step if finder == "streme" else 1
        sequences = promoters.take(np.flatnonzero(sets[name]))
        control = promoters.take(np.flatnonzero(~sets[name])[::step]) if with_control else None
        start = cpu_seconds()
        answer = (peer_answer if finder in PEERS else our_answer)(finder, sequences, control, **settings)
        seconds += cpu_seconds() - start
        if answer is not None:
            is_right = bool(score.is_right(answer.matrix, elements, name))
            tally[is_right, answer.p_value < SIGNIFICANT] += 1
            if verbose:
                found = f"{ma.Motif(name, answer.matrix, 0).consensus:30} p = {answer.p_value:.1g}"
                click.echo(f"{name[-24:]:24} {len(sequences):4} {'right' if is_right else 'WRONG'} {found}", err=True)
    return f"{tally[True, True] + tally[True, False]} / {tally[True, True]} / {tally[False, True]} ({seconds:.1f} s)"


@click.command()
@click.option("--finder", "finders", multiple=True, type=click.Choice([*FINDERS, *PEERS]), help="By default, all.")
@click.option("--organism", "organisms", multiple=True, type=click.Choice(list(ORGANISMS)), help="By default, all.")
@click.option("--sets", type=int, help="Only so many sets of each organism, evenly spread.")
@click.option("--match", default="", help="Only the sets whose name matches this regular expression.")
@click.option("--control/--no-control", default=True, help="Whether the other promoters are the control.")
@click.option("--settings", default="{}", help='Keywords for our finders, as JSON: {"polish": false}.')
@click.option("--verbose", is_flag=True, help="Show each set's motif.")
def main(finders, organisms, sets, match, control, settings, verbose) -> None:
    """Count the sets whose first motif is right / right and significant / wrong but significant, with CPU seconds."""
    chosen = {}
    for organism in organisms or ORGANISMS:
        names = [name for name in sets_of(organism) if re.search(match, name)]
        chosen[organism] = [str(part[0]) for part in np.array_split(names, sets or len(names) or 1) if len(part)]
    titles = [f"{ORGANISMS[organism].title}, {len(names)} sets" for organism, names in chosen.items()]
    click.echo(f"| Finder | {' | '.join(titles)} |\n| --- {'| --- ' * len(titles)}|")
    for finder in finders or [*FINDERS, *filter(shutil.which, PEERS)]:
        keywords = {} if finder in PEERS else json.loads(settings)
        cells = [cell(finder, organism, names, control, verbose, **keywords) for organism, names in chosen.items()]
        click.echo(f"| {finder} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
