"""Runs the `CASES` of each `bench_*.py` module, and `scaling`, and prints Markdown tables."""

import importlib
import platform
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import click

from benchmarks import scaling
from benchmarks.harness import DATA, ROOT, Case, Measurement, best_of_threads, seconds_text
from microarray.native.simd import instruction_set
from microarray.native.threads import thread_count

SUITES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
PAGE = ROOT / "docs" / "performance.md"
HEADER = (
    "| Work | Seconds | MB | Answer | Peer | Seconds | MB | Answer | Ratio | Wanted |\n"
    "| --- | ---: | ---: | --- | --- | ---: | ---: | --- | ---: | ---: |"
)


def cases(suites: list[str]) -> Iterator[Case]:
    for suite in suites:
        yield from importlib.import_module(f"benchmarks.bench_{suite}").CASES


def cells(measured: Measurement) -> str:
    return f"{seconds_text(measured.seconds)} | {measured.megabytes:,.0f} | {measured.quality}"


def rows_for(case: Case, alone: bool) -> list[str]:
    """A row for each peer, the fastest first."""
    ours, measured = best_of_threads(case.ours), []
    for peer in () if alone else case.peers:
        if peer.installed():
            measured.append((best_of_threads(peer), peer.name))
        else:
            click.echo(f"Skipped {peer.name}: not installed", err=True)
    peers = [
        f"{name} | {cells(theirs)} | {theirs.seconds / ours.seconds:.1f} | {case.target:g}"
        for theirs, name in sorted(measured)
    ]
    return [f"| {case.name} | {cells(ours)} | {peer} |" for peer in peers or ["– | – | – | – | – | –"]]  # noqa: RUF001


def hardware() -> str:
    described = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.*)", described)
    return (
        f"Hardware: {model[1] if model else platform.processor()}, {thread_count()} cores, {instruction_set()}; "
        f"{platform.system()}, Python {platform.python_version()}."
    )


def update_page(header: str, row: str, names: list[str]) -> None:
    """Put a row in the table under this header. Its rows follow `names`, and any others are dropped."""
    page = re.sub("Hardware: .*", hardware(), PAGE.read_text())
    before, after = page.split(header + "\n")
    old = list(takewhile(lambda line: line.startswith("|"), after.splitlines(keepends=True)))
    rows = {line.split(" | ")[0].removeprefix("| "): line for line in [*old, row + "\n"]}
    kept = [rows[name] for name in names if name in rows]
    PAGE.write_text("".join([before, header, "\n", *kept, after.removeprefix("".join(old))]))


def compare_with_peers(suites: list[str], match: str, alone: bool, write: bool) -> None:
    click.echo(f"\n{HEADER}")
    for case in cases(suites):
        if match.lower() not in case.name.lower():
            continue
        if case.needs_data and not DATA.is_dir():
            click.echo(f"Skipped {case.name}: set MICROARRAY_DATA to the reference data", err=True)
            continue
        rows = rows_for(case, alone)
        click.echo("\n".join(rows))
        if write:
            update_page(HEADER, rows[0], [case.name for case in cases(SUITES)])


def compare_with_itself(match: str, write: bool) -> None:
    click.echo(f"\n{scaling.HEADER}")
    for work in scaling.WORK:
        if match.lower() in work.name.lower():
            row = scaling.row_for(work)
            click.echo(row)
            if write:
                update_page(scaling.HEADER, row, [work.name for work in scaling.WORK])


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice([*SUITES, "scaling"]))
@click.option("--match", default="", help="Only the cases whose name holds this text.")
@click.option("--alone", is_flag=True, help="Leave out the peers.")
@click.option("--write", is_flag=True, help="Put each case's row, against its fastest peer, in docs/performance.md.")
def main(suites: tuple[str, ...], match: str, alone: bool, write: bool) -> None:
    """Measure microarray beside its peers, on an idle machine."""
    click.echo(hardware())
    if with_peers := [suite for suite in suites or SUITES if suite in SUITES]:
        compare_with_peers(with_peers, match, alone, write)
    if not suites or "scaling" in suites:
        compare_with_itself(match, write)


if __name__ == "__main__":
    main()
