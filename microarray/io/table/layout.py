"""Which cells of a grid are names, values and annotation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.io.table.cells import Grid


@dataclass
class Layout:
    """Rows and columns are those of the grid. A column that is neither the ids nor values is annotation."""

    grid: Grid
    headings: list[str]  # one for each column in use
    rows: Indices
    id_column: int | None
    value_columns: list[int]
    column_annotations: dict[str, list[str]] = field(default_factory=dict)  # a text for each of `value_columns`
    holds_counts: bool = False
    notes: list[str] = field(default_factory=list)

    def annotate_columns(self, label: str, texts: Sequence[str]) -> None:
        """Keep one text for each column of values."""
        self.column_annotations[unused_name(label, self.column_annotations)] = list(texts)

    def annotate_columns_from(self, label: str, cells: Sequence[str]) -> None:
        """Keep a line's cells that lie in the columns of values."""
        self.annotate_columns(label, [cells[column] for column in self.value_columns])


def unused_name(name: str, taken: dict[str, list[str]]) -> str:
    """The name, with a number after it if it is taken."""
    candidates = (f"{name} ({number})" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def check_lengths(grid: Grid, rows: Indices, fewest: int, most: int) -> None:
    """Each row must reach its last value, and hold nothing beyond the header."""
    for row in rows[(grid.counts[rows] < fewest) | (grid.filled[rows] > most)][:1]:
        found = grid.counts[row] if grid.counts[row] < fewest else grid.filled[row]
        if found > most:
            advice = "a separator inside a name or number needs quotes round the cell"
        else:
            advice = "is the file cut short?" if row == rows[-1] else "write NA where a value is missing"
        raise grid.error(
            f"this line is {'long' if found > most else 'short'}: it has {found} of {most} cells; {advice}", row
        )


def are_whole(numbers: Floats) -> bool:
    """Whether all the numbers that are present are whole."""
    return not (np.floor(numbers) < numbers).any()
