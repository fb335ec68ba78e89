"""Optimal leaf order: which child of each merge goes first, for the shortest path through the leaves."""

from dataclasses import replace

import numpy as np

from microarray.cluster._hierarchical._leaf_order import min_plus
from microarray.cluster.common.distances.metrics import Distances, Space
from microarray.core.arrays import Flags, Floats
from microarray.core.errors import LimitError
from microarray.core.limits import require_memory
from microarray.core.progress import Progress
from microarray.core.tree import Dendrogram
from microarray.native.threads import check_interrupt

MAX_OPTIMAL_LEAVES = 20_000  # a stated limit: they take 7 GB, and time grows with their cube
_BAND = 128  # rows handled at once
_THREADED_SUMS = 500_000  # fewer do not pay for waking the threads


def check_optimal_size(leaves: int) -> None:
    """Refuse an optimal order that would take too long or not fit, before the tree is built."""
    advice = "keep fewer rows, or choose another leaf order"
    if leaves > MAX_OPTIMAL_LEAVES:
        raise LimitError(f"optimal leaf order takes at most {MAX_OPTIMAL_LEAVES:,} rows, not {leaves:,}; {advice}")
    require_memory(18 * leaves**2, f"optimal leaf order of {leaves:,} rows", advice)


def optimal(tree: Dendrogram, space: Space, progress: Progress) -> Floats:
    """The linkage in the order with the least sum of distances between neighbours (Bar-Joseph et al. 2001)."""
    paths = _Paths(tree, replace(space, values=space.values[tree.order]).ranked_once(), progress)
    for step, (left, right) in enumerate(tree.children):
        paths.join(left, right)
        progress("leaf order", step + 1, len(tree.children))
    linkage, swap = tree.linkage.copy(), paths.reversed_merges()
    linkage[swap, :2] = linkage[swap, 1::-1]
    return linkage


class _Paths:
    """`lengths[u, w]` is the shortest path from leaf u to leaf w through all the leaves of the node where they meet.

    Leaves are numbered by their place in the tree, so that a node's leaves are a slice.
    """

    def __init__(self, tree: Dendrogram, space: Space, progress: Progress) -> None:
        self.children, self.leaves, self.threads = tree.children, len(space), space.threads
        self.spans = list(map(slice, tree.starts.tolist(), (tree.starts + tree.sizes).tolist()))
        self.distances, self.lengths = np.zeros((2, self.leaves, self.leaves))  # distances below the diagonal only
        rows = range(self.leaves)
        Distances(space).fill(rows, rows, self.distances.ravel(), np.arange(self.leaves) * self.leaves, progress)

    def ends(self, node: int) -> list[tuple[slice, slice]]:
        """Where a path through the node can begin, and where it then ends."""
        if node < self.leaves:
            return [(self.spans[node], self.spans[node])]
        left, right = (self.spans[child] for child in self.children[node - self.leaves])
        return [(left, right), (right, left)]

    def join(self, left: int, right: int) -> None:
        """Find the paths that run through the right child, cross over, and run through the left."""
        left_span, left_ends = self.spans[left], self.ends(left)
        for outer, inner in self.ends(right):
            for start in range(outer.start, outer.stop, _BAND):
                band = slice(start, min(start + _BAND, outer.stop))
                crossed = np.empty((band.stop - start, left_span.stop))
                self.multiply(self.lengths[band, inner], self.distances[inner, left_span], crossed[:, left_span])
                for entry, end in left_ends:
                    self.multiply(crossed[:, entry], self.lengths[entry, end], self.lengths[band, end])
                self.lengths[left_span, band] = self.lengths[band, left_span].T

    def multiply(self, first: Floats, second: Floats, out: Floats) -> None:
        check_interrupt()
        min_plus(first, second, out, self.threads if len(first) * second.size > _THREADED_SUMS else 1)

    def reversed_merges(self) -> Flags:
        """Trace the shortest path down from the root: at which merges does it enter by the right child?"""
        left_span, right_span = (self.spans[child] for child in self.children[-1])
        waiting = [(len(self.spans) - 1, *_least(self.lengths[left_span, right_span], 0, right_span.start))]
        swap = np.zeros(len(self.children), bool)
        while waiting:
            node, first, last = waiting.pop()
            if node >= self.leaves:
                swap[node - self.leaves] = backwards = first > last
                left, right = self.children[node - self.leaves]
                left_end, right_end = sorted((first, last))
                left_inner, right_inner = self.far_side(left, left_end), self.far_side(right, right_end)
                totals = self.distances[right_inner, left_inner] + self.lengths[left_end, left_inner]
                totals += self.lengths[right_end, right_inner, None]
                entry, exit_ = _least(totals, right_inner.start, left_inner.start)
                for child, ends in ((left, (left_end, exit_)), (right, (entry, right_end))):
                    waiting.append((child, *(ends[::-1] if backwards else ends)))
        return swap

    def far_side(self, node: int, leaf: int) -> slice:
        """Where a path through the node can end, if it begins at this leaf."""
        return next(end for begin, end in self.ends(node) if begin.start <= leaf < begin.stop)


def _least(block: Floats, top: int, left: int) -> tuple[int, int]:
    """The row and column of the least cell of a block that has this corner."""
    row, column = divmod(int(block.argmin()), block.shape[1])
    return top + row, left + column
