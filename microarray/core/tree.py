"""Binary trees over rows or clusters. Nothing here recurses, so a tree may be as deep as it has leaves."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError, ParameterError
from microarray.core.method import Provenance, method
from microarray.core.parameters import Integer, Number
from microarray.core.phrases import counted
from microarray.core.result import Result
from microarray.core.table import Table

CutCount = Annotated[int | None, Integer("Cut the tree into this many clusters.")]
CutHeight = Annotated[float | None, Number("Cut the tree at this distance.", 0)]


@dataclass(frozen=True, eq=False, repr=False)
class Dendrogram:
    """The shape of a tree with n named leaves.

    Row i of `linkage` makes node n + i, as in SciPy: left child, right child, height, count of leaves.

    >>> tree = Dendrogram(np.array([[2, 0, 0.5, 2], [1, 3, 2.0, 3]]), ["a", "b", "c"])
    >>> tree.order, tree.groups(k=2)
    (array([1, 2, 0]), array([1, 0, 1]))
    """

    linkage: Floats
    names: Sequence[str]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {counted(len(self.names), 'leaf', 'leaves')}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """The linkage, so that a tree can go to SciPy's functions."""
        return np.array(self.linkage, dtype=dtype, copy=copy)

    @cached_property
    def children(self) -> list[tuple[int, int]]:
        """The left and right child of each merge."""
        left, right = self.linkage[:, :2].T.astype(np.intp).tolist()
        return list(zip(left, right, strict=True))

    @cached_property
    def sizes(self) -> Indices:
        """The number of leaves under each node, leaves first."""
        return np.concatenate([np.ones(len(self.names), np.intp), self.linkage[:, 3].astype(np.intp)])

    @cached_property
    def starts(self) -> Indices:
        """Where each node's leaves begin in `order`; for a leaf, its own place."""
        sizes = self.sizes.tolist()
        starts = [0] * len(sizes)
        for node, (left, right) in zip(reversed(range(len(sizes))), reversed(self.children), strict=False):
            starts[left], starts[right] = starts[node], starts[node] + sizes[left]
        return np.array(starts, np.intp)

    @property
    def order(self) -> Indices:
        """The leaves from left to right."""
        return np.argsort(self.starts[: len(self.names)])

    @cached_property
    def levels(self) -> Floats:
        """The height at which to draw each node, leaves first: its own, or a higher one beneath it."""
        levels = [0.0] * len(self.names)
        for (left, right), height in zip(self.children, self.linkage[:, 2].tolist(), strict=True):
            levels.append(max(height, levels[left], levels[right]))
        return np.array(levels)

    @method()
    def groups(self, k: CutCount = None, height: CutHeight = None) -> Indices:
        """Each leaf's group, numbered from the left, without the last k - 1 merges or those above `height`."""
        leaves = len(self.names)
        if (k is None) == (height is None):
            raise ParameterError("k", "a cut takes either a number of clusters or a height")
        if k is not None and k > leaves:
            raise InputError(f"cannot make {k:,} clusters from a tree of {counted(leaves, 'leaf', 'leaves')}")
        undone = np.arange(1, leaves) > leaves - k if k is not None else self.levels[leaves:] > np.array(height)
        begins_group = np.zeros(leaves, np.intp)
        begins_group[self.starts[self.linkage[undone, 1].astype(np.intp)]] = 1
        return np.cumsum(begins_group)[self.starts[:leaves]]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tree(Dendrogram, Result, ABC):
    """A tree over the rows of `table`, which is transposed when `axis` is "samples".

    Leaf i is row `rows[i]`: rows that could not be placed are left out, and `notes` names them.
    """

    table: Table
    rows: Indices
    axis: str
    by_correlation: bool  # heights are one minus a correlation
    column_tree: "Tree | None" = None  # over the columns of `table`, when both axes were clustered
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()  # sentences for a methods section: each automatic choice, and any last step
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def row_order(self) -> Indices:
        """Every row of `table`: the leaves from left to right, then the rows that could not be placed."""
        return np.concatenate([self.rows[self.order], np.delete(np.arange(self.table.shape[0]), self.rows)])

    @abstractmethod
    def cut(self, k: int | None = None, height: float | None = None) -> "TreeClustering":
        """Cut into k clusters, or into those that form at or below `height`."""

    def _sheets(self) -> Mapping[str, Sheet]:
        trees, headings = (
            {"linkage.tsv": self, "sample_linkage.tsv": self.column_tree},
            ("left", "right", "height", "size"),
        )
        return {name: dict(zip(headings, tree.linkage.T, strict=True)) for name, tree in trees.items() if tree}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TreeClustering(Clustering):
    """A cut of `tree`. Both have the same `table`."""

    tree: Tree

    def _sheets(self) -> Mapping[str, Sheet]:
        return {**super()._sheets(), **self.tree.sheets}
