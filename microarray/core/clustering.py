"""A partition of a table's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.errors import ParameterError
from microarray.core.method import Provenance
from microarray.core.parameters import Integer
from microarray.core.phrases import counted, listed
from microarray.core.result import Result
from microarray.core.sample_clusters import sample_sheets
from microarray.core.sheets import Columns, as_html, clusters_sheet, profile_sheet, rows_where
from microarray.core.table import Table

if TYPE_CHECKING:
    from microarray.core.motif import Motif

UNASSIGNED = -1


@dataclass(frozen=True, eq=False, repr=False)
class Cluster:
    """What every file, figure and motif name calls cluster `number`.

    `genes` are its rows' names (samples, if those were clustered), and `center` is its row of `centers.tsv`.
    `motifs` are those that `run` found in it. `enrichment` has its rows of `enrichment.tsv`, best first,
    and is None if no gene sets were tested.
    """

    number: int
    genes: list[str]
    center: Floats
    motifs: Sequence["Motif"] = ()
    enrichment: Columns | None = None

    def __repr__(self) -> str:
        motifs = f"; motifs {listed(motif.consensus for motif in self.motifs)}" if self.motifs else ""
        return f"<Cluster {self.number} of {len(self.genes):,}: {listed(self.genes)}{motifs}>"

    def _repr_html_(self) -> str:
        return as_html(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustering(Result):
    """`labels` has one entry for each row of `table`: its cluster from 0, or -1 for unassigned.

    `centers` has a row for each cluster, in the units that were clustered (see `standardized`).
    `fit` says how well each row matches its cluster: at most 1, and NaN when unassigned.
    """

    table: Table
    labels: Indices
    centers: Floats
    fit: Floats
    standardized: bool
    row_notes: Mapping[int, str] = field(default_factory=dict)  # above all, why a row is unassigned
    row_details: Sheet = field(default_factory=dict)  # further columns of clusters.tsv
    scores: Mapping[str, float | int | str] = field(default_factory=dict)
    own_sheets: Mapping[str, Sheet] = field(default_factory=dict)  # the method's own tables, by file name
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()  # sentences for a methods section: each automatic choice, and any last step
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {counted(len(self.labels), 'row')} into {counted(self.k, 'cluster')}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """The labels, so that a result can go wherever labels can."""
        return np.array(self.labels, dtype=dtype, copy=copy)

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.centers)

    @property
    def sizes(self) -> Indices:
        """The number of rows in each cluster."""
        return np.bincount(self.labels[self.labels != UNASSIGNED], minlength=self.k)

    def cluster(self, number: int) -> Cluster:
        """The cluster that has this number in the files and figures, which count from 1."""
        try:
            number = Integer("", 1, self.k).convert(number)
        except ValueError:
            raise ParameterError("number", f"the clusters are numbered from 1 to {self.k}, not {number!r}") from None
        tests = self.own_sheets.get("enrichment.tsv")
        enrichment = None if tests is None else rows_where(tests, "cluster", number)
        return Cluster(number, self.members(number - 1), self.centers[number - 1], (), enrichment)

    def members(self, cluster: int) -> list[str]:
        """The names of the rows that have a label (from 0). `cluster(n).genes` counts from 1, as the files do."""
        return [self.table.row_names[row] for row in np.flatnonzero(self.labels == cluster).tolist()]

    def with_sheet(self, name: str, sheet: Sheet) -> Self:
        """The clustering with one more table."""
        return replace(self, own_sheets={**self.own_sheets, name: sheet})

    def profile_sheet(self, profiles: Floats) -> Sheet:
        """A profile for each cluster, laid out as `centers.tsv` is."""
        leading = {"cluster": np.arange(1, self.k + 1), "size": self.sizes}
        return profile_sheet(leading, self.table.column_names, profiles)

    def _sheets(self) -> Mapping[str, Sheet]:
        standard = {"clusters.tsv": clusters_sheet(self), "centers.tsv": self.profile_sheet(self.centers)}
        return {**standard, **self.table.sheets, **sample_sheets(self), **self.own_sheets}
