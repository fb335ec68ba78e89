"""Files that are yet to be written, as writers by file name."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TextIO

from microarray.core.arrays import Sheet
from microarray.io.output.tsv import write_sheet

Writer = Callable[[TextIO], object]
Files = dict[str, Writer | bytes]


def sheet_files(sheets: Mapping[str, Sheet]) -> Files:
    """One TSV file for each sheet."""
    return {name: partial(write_sheet, sheet) for name, sheet in sheets.items()}
