"""GenePattern's GCT, versions 1.2 and 1.3, whose second line states the size of each part."""

import re

import numpy as np

from microarray.core.errors import InputError
from microarray.core.phrases import counted
from microarray.io.lines import Lines
from microarray.io.table.grid import Grid, guess_grid
from microarray.io.table.layout import Layout, check_lengths


def is_gct(lines: Lines) -> bool:
    """Whether the first line is a GCT version."""
    return bool(re.fullmatch(r'"?#1[.,][23][\s",;]*', lines[0].lstrip()))


def gct_layout(lines: Lines, threads: int) -> Layout:
    """The layout that the file states, once the file is found to agree with it."""
    sizes = re.findall(r"[^\s\",;]+", "".join(lines.take(slice(1, 2))))
    if len(sizes) not in (2, 4) or not all(re.fullmatch("[0-9]{1,12}", size) for size in sizes) or len(lines) < 3:
        cause = "a GCT file goes on with its numbers of rows and columns, and then a header"
        raise InputError(cause, lines.file, lines.number(0) + 1)
    row_count, column_count, annotation_columns, annotation_rows = [*map(int, sizes), 1, 0][:4]
    grid = guess_grid(lines.take(slice(2, None)), "\t" if "\t" in lines[2] else None, threads)
    width = 1 + annotation_columns + column_count
    if grid.filled[0] != width or not column_count:
        found = max(0, grid.filled[0] - 1 - annotation_columns)
        raise grid.error(f"{counted(column_count, 'sample')} promised, but the header names {found}", 0)
    rows = np.arange(min(1 + annotation_rows, len(grid.counts)), len(grid.counts))
    _check_row_count(grid, len(rows), row_count, width)
    check_lengths(grid, rows, width, width)
    layout = Layout(grid, grid.row(0)[:width], rows, 0, list(range(width - column_count, width)))
    for cells in map(grid.row, range(1, 1 + annotation_rows)):
        layout.annotate_columns(cells[0], cells)
    return layout


def _check_row_count(grid: Grid, found: int, promised: int, width: int) -> None:
    if found != promised or not found:
        cause = f"{counted(promised, 'row')} {'was' if promised == 1 else 'were'} promised, {found:,} found"
        if grid.counts[-1] < width:
            cause += f", and line {grid.lines.number(-1)} is short"
        advice = "is the file cut short?" if found < promised else "correct the sizes on the second line"
        raise InputError(f"{cause}; {advice}", grid.lines.file)
