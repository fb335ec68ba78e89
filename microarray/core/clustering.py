"""A partition of a table's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.method import Provenance
from microarray.core.table import Table

UNASSIGNED = -1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustering:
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
    sheets: Mapping[str, Sheet] = field(default_factory=dict)  # the method's own tables, by file name
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()  # sentences for a methods section: each automatic choice, and any last step
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.labels):,} rows into {self.k} clusters>"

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

    def members(self, cluster: int) -> list[str]:
        """The names of the rows in a cluster (from 0)."""
        return [self.table.row_names[row] for row in np.flatnonzero(self.labels == cluster).tolist()]
