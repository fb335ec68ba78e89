"""What every result offers: its tables, as sheets or as DataFrames, and a view of itself in a notebook."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from microarray.core.arrays import Sheet
from microarray.core.errors import ParameterError
from microarray.core.sheets import as_html, frame_of

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """A subclass defines `_sheets`. The commands, `save`, `--xlsx` and `to_frame` all draw on that."""

    def _sheets(self) -> Mapping[str, Sheet]:
        """The result's tables by file name, the main one first."""
        raise NotImplementedError

    @cached_property
    def sheets(self) -> Mapping[str, Sheet]:
        """Every table that the command would write, by file name, as columns by heading."""
        return self._sheets()

    def to_frame(self, sheet: str | None = None) -> "DataFrame":
        """The main table as a pandas DataFrame with its file's columns, or another of `sheets`, such as "centers"."""
        name = next(iter(self.sheets)) if sheet is None else f"{sheet.removesuffix('.tsv')}.tsv"
        if name not in self.sheets:
            raise ParameterError("sheet", f"this result has no {name}; its tables are {', '.join(self.sheets)}")
        return frame_of(self.sheets[name])

    def _repr_html_(self) -> str:
        return as_html(self)
