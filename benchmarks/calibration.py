"""How often a finder calls a motif significant where there is none: `python -m benchmarks.calibration --help`."""

import json
import time

import click
import numpy as np

import microarray as ma
from benchmarks.accuracy_finders import FINDERS, ORGANISMS, our_answer, promoters_of
from microarray.core.motif import SIGNIFICANT
from microarray.motif.common.inputs import encode

Random = np.random.Generator
Trial = tuple[ma.Sequences, ma.Sequences | None]

MIN_SEQUENCES, MAX_SEQUENCES = 5, 300


def random_promoters(organism: str, count: int, random: Random) -> Trial:
    """Against all the other promoters."""
    promoters = promoters_of(organism)
    order = random.permutation(len(promoters))
    return promoters.take(order[:count]), promoters.take(order[count:])


def markov_sequences(organism: str, count: int, random: Random) -> Trial:
    """With the lengths of random promoters, drawn from the chain of order 2 that fits those; no control."""
    promoters = promoters_of(organism)
    like = promoters.take(random.choice(len(promoters), count, replace=False))
    transitions = encode(like, 1, background_order=2).background.transitions
    letters, context = np.empty((like.lengths.max(), count), np.uint8), np.zeros(count, int)
    for position, draws in enumerate(random.random(letters.shape)):
        letters[position] = (draws[:, None] > transitions[min(position, 2)][context, :3].cumsum(axis=1)).sum(axis=1)
        context = (4 * context + letters[position]) % 16
    texts = [like.alphabet.decode(row[:length]) for row, length in zip(letters.T, like.lengths, strict=True)]
    return ma.Sequences(like.names, texts), None


def shorter_control(organism: str, count: int, random: Random) -> Trial:
    """Each control sequence loses its first quarter."""
    sequences, control = random_promoters(organism, count, random)
    return sequences, ma.Sequences(control.names, [text[len(text) // 4 :] for text in control.texts])


def richer_control(organism: str, count: int, random: Random) -> Trial:
    """The control is the half of the other promoters with most G and C."""
    sequences, control = random_promoters(organism, count, random)
    gc = [(text.count("C") + text.count("G")) / len(text) for text in control.texts]
    return sequences, control.take(np.argsort(gc)[len(gc) // 2 :])


NULLS = {
    "promoters": random_promoters,
    "markov": markov_sequences,
    "shorter": shorter_control,
    "richer": richer_control,
}


def cell(finder: str, null: str, organisms: list[str], seeds: range, verbose: bool, settings: dict) -> str:
    """The sets take the organisms in turn, and their sizes are spread evenly on a logarithmic scale."""
    p_values, seconds = np.ones(len(seeds)), 0.0
    for index, seed in enumerate(seeds):
        random, organism = np.random.default_rng(seed), organisms[seed % len(organisms)]
        count = round(MIN_SEQUENCES * (MAX_SEQUENCES / MIN_SEQUENCES) ** random.random())
        trial, start = NULLS[null](organism, count, random), time.process_time()
        if answer := our_answer(finder, *trial, **settings):
            p_values[index] = answer.p_value
        seconds += time.process_time() - start
        if verbose and p_values[index] < SIGNIFICANT:
            found = f"{ma.Motif('', answer.matrix, 0).consensus} p = {answer.p_value:.1g}"
            click.echo(f"seed {seed}, {count} sequences of {organism}: {found}", err=True)
    alarms, halves = np.mean(p_values < SIGNIFICANT), np.mean(p_values < 0.5)
    return f"{alarms:.1%} ({halves:.0%}; {p_values.min():.1g}; {seconds:.0f} s)"


@click.command()
@click.option("--finder", "finders", multiple=True, type=click.Choice(list(FINDERS)), help="By default, all.")
@click.option("--organism", "organisms", multiple=True, type=click.Choice(list(ORGANISMS)), help="By default, all.")
@click.option("--null", "nulls", multiple=True, type=click.Choice(list(NULLS)), default=["promoters", "markov"])
@click.option("--sets", default=200, show_default=True, help="Random sets for each cell.")
@click.option("--first-seed", default=0)
@click.option("--settings", default="{}", help='Keywords for the finders, as JSON: {"polish": false}.')
@click.option("--verbose", is_flag=True, help="Show each false alarm.")
def main(finders, organisms, nulls, sets, first_seed, settings, verbose) -> None:
    """Print the sets with p below 0.05 (and those below 0.5; the least p; CPU seconds)."""
    click.echo(f"| Finder | {' | '.join(nulls)} |\n| --- {'| ---: ' * len(nulls)}|")
    seeds, organisms = range(first_seed, first_seed + sets), list(organisms or ORGANISMS)
    for finder in finders or FINDERS:
        cells = [cell(finder, null, organisms, seeds, verbose, json.loads(settings)) for null in nulls]
        click.echo(f"| {finder} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
