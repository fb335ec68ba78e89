"""An expression table, with everything that came with it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from microarray.core.arrays import Flags, Floats, Indices, Sheet
from microarray.core.design import Design
from microarray.core.errors import InputError, LimitError
from microarray.core.limits import out_of_memory
from microarray.core.phrases import counted, listed
from microarray.core.sheets import Columns, as_html, frame_of

if TYPE_CHECKING:
    from pandas import DataFrame

LARGEST_VALUE = 1e100  # squares, and their sums, stay finite
SYMBOL_HEADING = re.compile(r"(gene|hgnc|mgi)?[ _.]?symbols?|(external_)?gene[ _.]?(short_)?names?|identifier", re.I)


class Numbered(Sequence[str]):
    """The names "1", "2", ... of an unnamed axis, made only when they are read."""

    def __init__(self, count: int) -> None:
        self._numbers = range(1, count + 1)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return map(str, self._numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        found = self._numbers[index]
        return list(map(str, found)) if isinstance(found, range) else str(found)


class DroppedRow(NamedTuple):
    """A row of the input that is no longer in the table. It keeps its line in `clusters.tsv`."""

    position: int  # among all input rows, from 0
    name: str
    reason: str
    annotations: tuple[str, ...] = ()  # in the order of `Table.row_annotations`


@dataclass(frozen=True, eq=False, repr=False)
class DroppedRows(Sequence[DroppedRow]):
    """In input order. They are kept as columns, since a filter may drop nearly all of a large table."""

    positions: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    names: Sequence[str] = ()
    reasons: Sequence[str] = ()
    annotations: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return repr(tuple(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and tuple(self) == tuple(other)

    @overload
    def __getitem__(self, index: int) -> DroppedRow: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[DroppedRow, ...]: ...
    def __getitem__(self, index: int | slice) -> DroppedRow | tuple[DroppedRow, ...]:
        if isinstance(index, slice):
            return tuple(self[row] for row in range(len(self))[index])
        beside = tuple(texts[index] for texts in self.annotations.values())
        return DroppedRow(int(self.positions[index]), self.names[index], self.reasons[index], beside)

    def texts_under(self, heading: str) -> Sequence[str]:
        """An annotation, which is empty if the table did not have it then."""
        return self.annotations.get(heading, [""] * len(self))

    def joined(self, later: "DroppedRows") -> "DroppedRows":
        """With those of a later step."""
        if not self:
            return later
        positions = np.append(self.positions, later.positions)
        order = positions.argsort(kind="stable").tolist()
        return DroppedRows(
            positions[order],
            _picked([*self.names, *later.names], order),
            _picked([*self.reasons, *later.reasons], order),
            {name: _picked([*self.texts_under(name), *texts], order) for name, texts in later.annotations.items()},
        )


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Genes by samples. `values` is float64, with NaN where a cell is missing.

    Annotations hold one text for each row or column, by heading. `steps` says what has been done
    to the values since they were read, and `notes` what a user should know about them.
    """

    values: Floats
    row_names: Sequence[str]
    column_names: Sequence[str]
    row_annotations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    column_annotations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    row_weights: Floats | None = None  # Cluster 3.0's GWEIGHT
    column_weights: Floats | None = None  # Cluster 3.0's EWEIGHT
    holds_counts: bool = False  # the format says that these are read counts
    dropped: DroppedRows = field(default_factory=DroppedRows)
    steps: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    transform: str = ""  # what `prepare` has applied: none, log2 or counts
    design: Design | None = None  # of the samples, even when they have been transposed into rows
    sheets: Mapping[str, Sheet] = field(default_factory=dict)  # sample_qc.tsv and changing.tsv, by file name
    dropped_columns: DroppedRows = field(default_factory=DroppedRows)  # failed samples
    before_selection: "Table | None" = None  # see `expressed`

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", _as_matrix(self.values))
        if self.shape != (len(self.row_names), len(self.column_names)):
            raise InputError(
                f"{len(self.row_names)} row names and {len(self.column_names)} column names "
                f"do not fit a table of {self.shape[0]} by {self.shape[1]}"
            )
        for axis, size in zip(("row", "column"), self.shape, strict=True):
            entries = dict(getattr(self, f"{axis}_annotations"))
            if (weights := getattr(self, f"{axis}_weights")) is not None:
                entries["weights"] = weights = np.asarray(weights, dtype=np.float64).ravel()
                object.__setattr__(self, f"{axis}_weights", weights)
            for heading, entry in entries.items():
                if len(entry) != size:
                    raise InputError(f"{heading} has {len(entry)} entries, for a table of {size} {axis}s")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Table of {self.shape[0]:,} rows by {self.shape[1]:,} columns>"

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.values.shape[0], self.values.shape[1]

    @property
    def is_prepared(self) -> bool:
        """Whether `prepare` has settled the scale and checked the samples, which it does only once."""
        return bool(self.transform)

    @property
    def expressed(self) -> "Table":
        """All the expressed genes in all the good samples, before genes were selected and replicates averaged."""
        return self.before_selection or self

    @property
    def symbols(self) -> Sequence[str]:
        """The gene symbol of each row, or its id where it has none."""
        headings = [heading for heading in self.row_annotations if SYMBOL_HEADING.fullmatch(heading)]
        if not headings:
            return self.row_names
        symbols = self.row_annotations[min(headings, key=lambda heading: "symbol" not in heading.lower())]
        return [symbol or name for symbol, name in zip(symbols, self.row_names, strict=True)]

    def to_frame(self) -> "DataFrame":
        """The columns of the table's file: its annotation and its values, with the ids as the index."""
        headings = ["id", *self.row_annotations, *self.column_names]
        columns = [self.row_names, *self.row_annotations.values(), *self.values.T]
        return frame_of(Columns.of(headings, columns)).set_index("id")

    def _repr_html_(self) -> str:
        return as_html(self)

    def transposed(self) -> "Table":
        """Samples as rows, to cluster them."""
        return replace(
            self,
            values=self.values.T,
            row_names=self.column_names,
            column_names=self.row_names,
            row_annotations=self.column_annotations,
            column_annotations=self.row_annotations,
            row_weights=self.column_weights,
            column_weights=self.row_weights,
            dropped=self.dropped_columns,
            dropped_columns=self.dropped,
            before_selection=None,
        )

    def after(self, step: str, values: Floats | None = None) -> "Table":
        """The table with one more of its `steps`, and the values that the step gave."""
        return replace(self, values=self.values if values is None else values, steps=(*self.steps, step))

    def noting(self, *notes: str) -> "Table":
        """The table with more `notes`, none of them twice."""
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def describe_cells(self, chosen: Flags) -> str:
        """The first few of some cells, by row and column."""
        places = np.flatnonzero(chosen)
        rows, columns = np.divmod(places[:5], self.shape[1])
        shown = listed(
            f"{self.row_names[row]} in {self.column_names[column]}" for row, column in zip(rows, columns, strict=True)
        )
        return shown if len(places) <= 5 else f"{shown} and {len(places) - 5:,} more"

    def without_infinities(self) -> "Table":
        """The table with missing values for its infinite cells, and a note that names them. Huge values are refused."""
        lowest, highest = (extreme.reduce(self.values, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
        if max(-lowest, highest) < LARGEST_VALUE:
            return self
        wild = np.abs(self.values) >= LARGEST_VALUE
        if (huge := wild & np.isfinite(self.values)).any():
            raise InputError(
                f"values must lie within ±{LARGEST_VALUE:g}; rescale or blank these: {self.describe_cells(huge)}"
            )
        note = f"{counted(int(wild.sum()), 'infinite cell')} taken as missing: {self.describe_cells(wild)}"
        return replace(self, values=np.where(wild, np.nan, self.values), notes=(*self.notes, note))

    def without_rows(self, unwanted: Flags, reason: str, values: Floats | None = None) -> "Table":
        """The table without some rows, which join `dropped`. `values` replaces those of the other rows."""
        if not unwanted.any():
            return self if values is None else replace(self, values=values)
        gone, kept = unwanted.tobytes(), (~unwanted).tobytes()  # bytes are the quickest flags for `compress`
        dropped = DroppedRows(
            np.delete(np.arange(self.shape[0] + len(self.dropped)), self.dropped.positions)[unwanted],
            list(compress(self.row_names, gone)),
            [reason] * int(unwanted.sum()),
            {heading: list(compress(texts, gone)) for heading, texts in self.row_annotations.items()},
        )
        return replace(
            self,
            values=self.values[~unwanted] if values is None else values,
            row_names=list(compress(self.row_names, kept)),
            row_annotations={heading: list(compress(texts, kept)) for heading, texts in self.row_annotations.items()},
            row_weights=None if self.row_weights is None else self.row_weights[~unwanted],
            dropped=self.dropped.joined(dropped),
        )

    def without_columns(self, unwanted: Flags, reasons: Sequence[str]) -> "Table":
        """The table without some columns, which become `dropped_columns`."""
        gone = self.with_columns(np.flatnonzero(unwanted).tolist())
        dropped = DroppedRows(np.flatnonzero(unwanted), gone.column_names, reasons, gone.column_annotations)
        return replace(self.with_columns(np.flatnonzero(~unwanted).tolist()), dropped_columns=dropped)

    def with_columns(self, columns: Sequence[int]) -> "Table":
        """Some of the columns, in the order asked."""
        return replace(
            self,
            values=self.values.take(columns, axis=1),
            column_names=_picked(self.column_names, columns),
            column_annotations={label: _picked(texts, columns) for label, texts in self.column_annotations.items()},
            column_weights=None if self.column_weights is None else self.column_weights.take(columns),
            design=self.design and self.design.take(columns),
        )


def _picked(texts: Sequence[str], indices: Sequence[int]) -> list[str]:
    return [texts[index] for index in indices]


TableLike = Table | ArrayLike


def as_table(data: TableLike) -> Table:
    """A `Table` from any array-like, AnnData or pandas DataFrame (whose names and columns of text are kept)."""
    if isinstance(data, Table):
        return data
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return _from_frame(data)
    if hasattr(data, "obs") and hasattr(data, "var_names"):
        return _from_anndata(data)
    values = _as_matrix(data)
    return Table(values, Numbered(values.shape[0]), Numbered(values.shape[1]))


def _from_anndata(data: Any) -> Table:
    """AnnData has samples in rows. Its `obs` becomes the samples' annotation, which serves as the sample sheet."""
    if data.X is None:
        raise InputError("this AnnData has no X; pass one of its layers, as adata.to_df(layer).T")
    genes, samples = ({str(heading): _as_texts(frame[heading]) for heading in frame} for frame in (data.var, data.obs))
    return Table(
        _as_matrix(data.X[:]).T, list(map(str, data.var_names)), list(map(str, data.obs_names)), genes, samples
    )


def _as_texts(column: Any) -> list[str]:
    return ["" if missing else str(cell) for cell, missing in zip(column, column.isna(), strict=True)]


def _from_frame(frame: Any) -> Table:
    """Columns of text are annotation. The first of them gives the ids, if the index only counts the rows."""
    names, headings = list(map(str, frame.index)), list(map(str, frame.columns))
    suspects = [column for column, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiub"]
    texts = {column: _texts_of(frame.iloc[:, column], names) for column in suspects}
    annotations = {headings[column]: cells for column, cells in texts.items() if cells}
    columns = [column for column in range(len(headings)) if not texts.get(column)]
    if annotations and type(frame.index).__name__ == "RangeIndex":
        names = annotations.pop(next(iter(annotations)))
    numbers = frame.iloc[:, columns] if len(columns) < len(headings) else frame
    if suspects:
        numbers = numbers.astype(object).where(numbers.notna(), np.nan)
    elif not all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):  # these have a missing value of their own
        numbers = numbers.astype(np.float64)
    return Table(_as_matrix(numbers), names, _picked(headings, columns), annotations)


def _texts_of(column: Any, row_names: Sequence[str]) -> list[str]:
    """A frame's column if it is mostly text, and nothing if it is numbers. A few bad cells are an error."""
    cells = _as_texts(column)
    bad = [row for row, cell in enumerate(cells) if cell and not _is_number(cell)]
    if 0 < 2 * len(bad) <= sum(map(bool, cells)):
        raise InputError(f"{cells[bad[0]]!r} in row {row_names[bad[0]]} is not a number", column=str(column.name))
    return cells if bad else []


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _as_matrix(data: Any) -> Floats:
    if isinstance(data, str | os.PathLike):
        raise InputError(f"expected a table, not the text {str(data)!r}; read a file with read_table")
    try:
        if np.iscomplexobj(data):
            raise TypeError("its cells are complex")
        if hasattr(type(data), "toarray"):  # a sparse matrix
            data = data.toarray()
        if hasattr(type(data), "filled"):  # a masked array
            data = data.astype(np.float64).filled(np.nan)
        values = np.require(data, np.float64, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    except MemoryError as error:
        raise LimitError(out_of_memory(error)) from None
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the table must be a rectangle of numbers: {error}") from None
    if values.ndim != 2:
        raise InputError(f"the table must have rows and columns, and this array has the shape {values.shape}")
    return values
