"""Which centres to move out of a local optimum of k-means, and where to."""

from typing import NamedTuple

import numpy as np

from microarray.cluster._kmeans import _lloyd
from microarray.cluster.common.partition import Partition
from microarray.core.arrays import Floats, Indices
from microarray.native.nearest import NearestSearch
from microarray.native.rows import useful_threads
from microarray.native.threads import PRODUCTS_AT_ONCE, check_interrupt


class Move(NamedTuple):
    """Join two clusters, and use the spare centre to split a loose one."""

    spare: int
    partner: int
    loosest: int
    promise: float  # the fall in inertia that is hoped for


def promising_moves(partition: Partition, threads: int) -> list[Move]:
    """Moves whose split should gain at least twice what their merge costs. The best is first; no cluster is in two.

    A cluster's split should gain the excess of its sum of squares over that of a typical cluster of its size.
    """
    moves: list[Move] = []
    sizes, squares = np.bincount(partition.labels), np.bincount(partition.labels, partition.squared_distances)
    excess = squares - sizes * np.sort(squares / sizes)[(len(sizes) - 1) // 2]
    costs, partners = cheapest_merges(partition, threads)
    loosest_first, used = np.argsort(-excess, kind="stable").tolist(), set[int]()
    for spare in np.argsort(costs, kind="stable").tolist():
        pair = spare, int(partners[spare])
        if used.isdisjoint(pair):
            used.update(pair)
            loosest = next((cluster for cluster in loosest_first if cluster not in used), None)
            if loosest is None or excess[loosest] <= 2 * costs[spare]:
                # Two tight groups under one centre show no excess, but two centres on one group still show.
                if len(used) == 2 and len(costs) > 2 and 2 * costs[spare] < np.partition(costs, 1)[1]:
                    squares[list(pair)] = -1
                    moves.append(Move(*pair, int(squares.argmax()), costs[spare]))
                break
            used.add(loosest)
            moves.append(Move(*pair, loosest, excess[loosest] - costs[spare]))
    return moves


def centers_after(search: NearestSearch, partition: Partition, moves: list[Move]) -> Floats:
    """A split starts from two centres a short way either side of the old one, in line with its farthest row."""
    centers, sizes = partition.centers.copy(), np.bincount(partition.labels)
    for spare, partner, loosest, _ in moves:
        centers[partner] += (centers[spare] - centers[partner]) * sizes[spare] / (sizes[spare] + sizes[partner])
        members = np.flatnonzero(partition.labels == loosest)
        farthest = search.values[members[partition.squared_distances[members].argmax()]]
        step = np.where(np.isnan(farthest), 0, farthest - centers[loosest]) / 8
        centers[spare], centers[loosest] = centers[loosest] + step, centers[loosest] - step
    return centers


def cheapest_merges(partition: Partition, threads: int) -> tuple[Floats, Indices]:
    """For each cluster: the least rise in inertia from joining a later one, and which that is."""
    centers = partition.centers
    sizes = np.bincount(partition.labels, minlength=len(centers))
    costs, partners = np.empty(len(centers)), np.empty(len(centers), np.intp)
    step, threads = max(1, PRODUCTS_AT_ONCE // (4 * centers.size)), useful_threads(centers, threads, len(centers))
    for first in range(0, len(centers), step):
        check_interrupt()
        part = slice(first, first + step)
        _lloyd.cheapest_merges(centers, sizes, first, costs[part], partners[part], threads)
    return costs, partners
