"""The rows that quality-threshold and adaptive clustering leave out of every cluster."""

from typing import Annotated, NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.parameters import Flag, Integer
from microarray.core.phrases import counted
from microarray.native.nearest import NearestSearch

MinSize = Annotated[int, Integer("The smallest number of rows in a cluster.")]
AssignRest = Annotated[bool, Flag("Give each leftover row its nearest cluster, and mark it in the note column.")]

FEW = 0.2  # of the rows; it decides only whether advice is printed


class Leftovers(NamedTuple):
    """The final labels, and what to tell the user."""

    labels: Indices
    row_notes: dict[int, str]
    notes: tuple[str, ...]


def advice_if_few(labels: Indices, advice: str) -> tuple[str, ...]:
    """A note with the advice, if few of these rows were placed."""
    placed = np.count_nonzero(labels != UNASSIGNED)
    if placed >= FEW * len(labels):
        return ()
    how_many = f"only {placed:,}" if placed else "none"
    return (f"{how_many} of {counted(len(labels), 'row')} fell in a tight cluster; {advice}",)


def settle_leftovers(values: Floats, labels: Indices, centers: Floats, assign_rest: bool, threads: int) -> Leftovers:
    """Note, and perhaps assign, the unassigned rows."""
    rest = np.flatnonzero(labels == UNASSIGNED)
    if not (assign_rest and len(centers) and len(rest)):
        return Leftovers(labels, dict.fromkeys(rest.tolist(), "in no tight cluster"), ())
    labels = labels.copy()
    labels[rest] = NearestSearch(values, threads).nearest(centers, threads).labels[rest]
    note = f"{counted(len(rest), 'leftover row')} went to the nearest cluster; they do not count in the centres"
    return Leftovers(labels, dict.fromkeys(rest.tolist(), "assigned to the nearest cluster"), (note,))
