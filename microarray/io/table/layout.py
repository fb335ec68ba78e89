"""Which cells of a grid are names, values and annotation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from microarray.core.arrays import Indices
from microarray.io.table.grid import Grid


@dataclass
class Layout:
    """Rows and columns are those of the grid. Any column that has no other role is annotation."""

    grid: Grid
    headings: list[str]  # one for each column in use
    rows: Indices
    id_column: int | None
    value_columns: list[int]
    column_annotations: dict[str, list[str]] = field(default_factory=dict)  # a text for each heading
    holds_counts: bool = False
    notes: list[str] = field(default_factory=list)
    unwanted: set[int] = field(default_factory=set)  # samples that were not asked for, which are no annotation either
    full_headings: dict[int, str] = field(default_factory=dict)  # of all columns of numbers, with any second line
    sample_notes: list[str] = field(default_factory=list)  # on how the samples were chosen
    rivals: list[list[int]] = field(default_factory=list)  # groups that could each be the samples

    def annotate_columns(self, label: str, cells: Sequence[str]) -> None:
        """Keep a text for each heading."""
        self.column_annotations[unused_name(label, self.column_annotations)] = list(cells)


def unused_name(name: str, taken: dict[str, list[str]]) -> str:
    """The name, with a number after it if it is taken."""
    candidates = (f"{name} ({number})" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def check_lengths(grid: Grid, rows: Indices, min_cells: int, max_cells: int) -> None:
    """Each row must reach its last value, and hold nothing beyond the header."""
    for row in rows[(grid.counts[rows] < min_cells) | (grid.filled[rows] > max_cells)][:1]:
        found = grid.counts[row] if grid.counts[row] < min_cells else grid.filled[row]
        fault, advice = "short", "is the file cut short?" if row == rows[-1] else "write NA where a value is missing"
        if found > max_cells:
            fault, advice = "long", "a separator inside a name or number needs quotes round the cell"
        raise grid.error(f"this line is {fault}: it has {found} of {max_cells} cells; {advice}", row)
