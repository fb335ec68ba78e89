"""The tables of the README and the manual that the benchmarks keep up to date."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ROOT

README, PERFORMANCE, ACCURACY = ROOT / "README.md", ROOT / "docs/performance.md", ROOT / "docs/accuracy.md"


def as_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


class PageTable(NamedTuple):
    """A Markdown table, known by its page and its headings. A row is known by its first cell."""

    page: Path
    headings: str

    def put(self, cells: Sequence[object], names: Sequence[str]) -> None:
        """Add or replace a row. The rows follow `names`, and any others are dropped."""
        before, after = self.page.read_text().split(self.headings + "\n")
        rule, *old = takewhile(lambda line: line.startswith("|"), after.splitlines(keepends=True))
        rows = {line.split(" | ")[0].removeprefix("| "): line for line in [*old, as_row(cells) + "\n"]}
        kept = [rows[name] for name in names if name in rows]
        self.page.write_text("".join([before, self.headings, "\n", rule, *kept, after[len("".join([rule, *old])) :]]))
