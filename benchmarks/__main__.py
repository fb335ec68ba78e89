"""Runs the `CASES` of each `bench_*.py` module, `scaling` and `accuracy`, and prints Markdown tables."""

import importlib
import platform
import re
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks import accuracy, scaling
from benchmarks.harness import DATA, Case, Measurement, best_of_threads, seconds_text
from benchmarks.pages import PERFORMANCE, README, PageTable, as_row
from microarray.native.simd import instruction_set
from microarray.native.threads import thread_count

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
COLUMNS = "Seconds | MB | Answer | Peer | Seconds | MB | Answer | Ratio | Wanted |"
MAIN_WORK, OTHER_WORK = (PageTable(PERFORMANCE, f"| {title} | {COLUMNS}") for title in ("Work", "Other work"))
IN_BRIEF = PageTable(README, "| Work | Seconds | Peer | Times faster |")
HEADLINES = {
    "run, gasch6152.tsv.gz, defaults, with its report": "`run`: 6,152 yeast genes, to motifs and the report",
    "enrich, JASPAR's 879 motifs in 52 against 2,595 promoters": "`enrich`: 879 known motifs in a gene list",
    "k-means, Gasch, k=20": "K-means, 6,152 genes",
    "ICA, E. coli, 180 components, one start": "ICA, 180 components",
    "Hierarchical, average linkage, Pearson, 20,000x100": "Average linkage, 20,000 genes",
    "Model-based, cell cycle, 759 x 17, 14 models, k = 1 to 9": "Gaussian mixtures, 14 models",
    "motif em, rp60_up800.fa, --width 13": "Motif EM, 60 promoters",
    "motif em, GABPA_top1000.fa, --control FOXA1_top1000.fa": "Motif EM, 1,000 ChIP peaks against 1,000 others",
}


def cases(suites: list[str]) -> Iterator[Case]:
    for suite in suites:
        yield from importlib.import_module(f"benchmarks.bench_{suite}").CASES


def cells_of(measured: Measurement) -> list[object]:
    return [seconds_text(measured.seconds), f"{measured.megabytes:,.0f}", measured.quality]


def rows_for(case: Case, alone: bool) -> list[list[object]]:
    """A row for each peer, the fastest first."""
    ours, measured = best_of_threads(case.ours), []
    for peer in () if alone else case.peers:
        if peer.installed():
            measured.append((best_of_threads(peer), peer.name))
        else:
            click.echo(f"Skipped {peer.name}: not installed", err=True)
    peers = [
        [name, *cells_of(theirs), f"{theirs.seconds / ours.seconds:.1f}", f"{case.target:g}"]
        for theirs, name in sorted(measured)
    ]
    return [[case.name, *cells_of(ours), *peer] for peer in peers or [["–"] * 6]]  # noqa: RUF001


def hardware() -> str:
    described = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.*)", described)
    return (
        f"Hardware: {model[1] if model else platform.processor()}, {thread_count()} cores, {instruction_set()}; "
        f"{platform.system()}, Python {platform.python_version()}."
    )


def write_row(case: Case, cells: list[object]) -> None:
    """The main work leads the page, and is repeated in the README under its headline."""
    PERFORMANCE.write_text(re.sub("Hardware: .*", hardware(), PERFORMANCE.read_text()))
    if case.name in HEADLINES:
        MAIN_WORK.put(cells, list(HEADLINES))
        IN_BRIEF.put([HEADLINES[case.name], cells[1], cells[4], cells[8]], list(HEADLINES.values()))
    else:
        OTHER_WORK.put(cells, [each.name for each in cases(SUITES) if each.name not in HEADLINES])


def compare_with_peers(suites: list[str], match: str, alone: bool, write: bool) -> None:
    click.echo(f"\n{MAIN_WORK.headings}")
    for case in cases(suites):
        if match.lower() not in case.name.lower():
            continue
        if case.needs_data and not DATA.is_dir():
            click.echo(f"Skipped {case.name}: set MICROARRAY_DATA to the reference data", err=True)
            continue
        rows = rows_for(case, alone)
        click.echo("\n".join(map(as_row, rows)))
        if write:
            write_row(case, rows[0])


def compare_with_itself(match: str, write: bool) -> None:
    click.echo(f"\n{scaling.TABLE.headings}")
    for work in scaling.WORK:
        if match.lower() in work.name.lower():
            click.echo(as_row(cells := scaling.cells_for(work)))
            if write:
                scaling.TABLE.put(cells, [work.name for work in scaling.WORK])


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice([*SUITES, "scaling", "accuracy"]))
@click.option("--match", default="", help="Only the rows whose name holds this text.")
@click.option("--alone", is_flag=True, help="Leave out the peers.")
@click.option("--write", is_flag=True, help="Put the rows in the README, docs/performance.md and docs/accuracy.md.")
def main(suites: tuple[str, ...], match: str, alone: bool, write: bool) -> None:
    """Measure microarray's speed and accuracy beside its peers, on an idle machine."""
    click.echo(hardware())
    if with_peers := [suite for suite in suites or SUITES if suite in SUITES]:
        compare_with_peers(with_peers, match, alone, write)
    if not suites or "scaling" in suites:
        compare_with_itself(match, write)
    if (not suites or "accuracy" in suites) and DATA.is_dir():
        for cells in accuracy.measured_rows(match, alone, write):
            click.echo(as_row(cells))


if __name__ == "__main__":
    main()
