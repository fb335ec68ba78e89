"""The tables of a result, as columns by heading. Each is one TSV file of a result folder."""

import pkgutil
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from microarray.core.arrays import Column, Floats, Sheet
from microarray.core.errors import optional_module
from microarray.core.phrases import counted, listed

if TYPE_CHECKING:
    from pandas import DataFrame

    from microarray.core.clustering import Clustering
    from microarray.core.motif import Motif


class Columns(dict[str, Column]):
    """A sheet whose `headings` may repeat. The key of a repeat is numbered, as pandas would number it.

    >>> sheet = Columns.of(["size", "size"], [[3], [0.5]])
    >>> sheet, sheet.headings
    (<1 row of size, size.1>, ['size', 'size'])
    """

    headings: Sequence[str] = ()

    @classmethod
    def of(cls, headings: Iterable[str], columns: Iterable[Column]) -> "Columns":
        """A sheet with one column for each heading."""
        sheet, repeats = cls(), Counter[str]()
        sheet.headings = list(headings)
        for heading, column in zip(sheet.headings, columns, strict=True):
            key = heading
            while key in sheet:
                repeats[heading] += 1
                key = f"{heading}.{repeats[heading]}"
            sheet[key] = column
        return sheet

    def __repr__(self) -> str:
        return f"<{counted(row_count(self), 'row')} of {listed(self, 12)}>"

    def _repr_html_(self) -> str:
        return as_html(self)

    def to_frame(self) -> "DataFrame":
        """The columns as a pandas DataFrame."""
        return frame_of(self)


def headings_of(sheet: Sheet) -> Sequence[str]:
    """The first line of a sheet's file."""
    headings: Sequence[str] = getattr(sheet, "headings", ())
    return headings if len(headings) == len(sheet) else list(sheet)


def row_count(sheet: Sheet) -> int:
    """The number of lines under the headings."""
    return max(map(len, sheet.values()), default=0)


def rows_where(sheet: Sheet, heading: str, value: object) -> Columns:
    """The rows that have this value under a heading, as a sheet of the same class."""
    rows = [row for row, cell in enumerate(sheet[heading]) if str(cell) == str(value)]
    kind = type(sheet) if isinstance(sheet, Columns) else Columns
    return kind.of(sheet, (c[rows] if isinstance(c, np.ndarray) else [c[row] for row in rows] for c in sheet.values()))


def frame_of(sheet: Sheet) -> "DataFrame":
    """A sheet as a pandas DataFrame, with a copy of its columns."""
    pandas = optional_module("pandas", "to_frame", extra="pandas")
    columns = {key: column if isinstance(column, np.ndarray) else list(column) for key, column in sheet.items()}
    frame: DataFrame = pandas.DataFrame(columns).infer_objects()
    return frame


def as_html(result: object) -> str:
    """How a result looks in a notebook. The report draws it, and is imported only then."""
    html: str = pkgutil.resolve_name("microarray.report.notebook:result_html")(result)
    return html


def clusters_sheet(clustering: "Clustering") -> Sheet:
    """`clusters.tsv`: a row for every row of the input, in input order, with those that were set aside."""
    table, dropped = clustering.table, clustering.table.dropped
    is_dropped = np.zeros(table.shape[0] + len(dropped), dtype=bool)
    is_dropped[dropped.positions] = True

    def merged(kept: Column, others: object) -> Column:
        if not dropped:
            return kept
        is_numeric = isinstance(kept, np.ndarray) and (kept.dtype.kind == "f" or isinstance(others, int))
        column = np.empty(len(is_dropped), dtype=np.asarray(kept).dtype if is_numeric else object)
        column[~is_dropped], column[is_dropped] = kept, others
        return column

    sheet = {
        "id": merged(list(table.row_names), dropped.names),
        "cluster": merged(clustering.labels + 1, 0),
        "fit": merged(clustering.fit, None),
        "note": merged(every_note(clustering), dropped.reasons),
    }
    sheet |= {heading: merged(column, None) for heading, column in clustering.row_details.items()}
    for heading, column in table.row_annotations.items():
        name = heading
        while name in sheet:
            name = f"input_{name}"
        sheet[name] = merged(column, dropped.texts_under(heading))
    return Columns(sheet)


def every_note(clustering: "Clustering") -> list[str]:
    """The note of each row, which is empty where it has none."""
    notes = [""] * len(clustering.labels)
    for row, note in clustering.row_notes.items():
        notes[row] = note
    return notes


def profile_sheet(leading: Sheet, column_names: Sequence[str], profiles: Floats) -> Sheet:
    """Some leading columns, then a column for each sample, as in `centers.tsv`."""
    return Columns.of([*leading, *column_names], [*leading.values(), *profiles.T])


def motif_sheets(motifs: Sequence["Motif"], details: Sheet | None = None) -> dict[str, Sheet]:
    """`motifs.tsv`, with `details` as further columns, and `sites.tsv`."""
    summary: dict[str, Column] = {
        "motif": [motif.name for motif in motifs],
        "consensus": [motif.consensus for motif in motifs],
        "width": [motif.width for motif in motifs],
        "sites": [motif.site_count for motif in motifs],
        "information": [motif.information for motif in motifs],
        "p_value": [motif.p_value for motif in motifs],
    }
    sites = [site for motif in motifs for site in motif.sites]
    fields = ["sequence", "start", "end", "strand", "score", "site"]
    if any(site.posterior is not None for site in sites):
        fields.append("posterior")
    places: dict[str, list[Any]] = {"motif": [motif.name for motif in motifs for _ in motif.sites]}
    places |= {field: [getattr(site, field) for site in sites] for field in fields}
    return {"motifs.tsv": Columns({**summary, **(details or {})}), "sites.tsv": Columns(places)}
