from typing import final

from typing_extensions import disjoint_base

from microarray.cluster.common.distances._metrics import Pairs
from microarray.core.arrays import Floats, Indices

TILE_SIDE: int

@disjoint_base
class DistanceTable:
    def __init__(self, pairs: Pairs) -> None: ...
    def fill(self, rows: range, columns: range, tiles: range, out: Floats, offsets: Indices) -> None: ...
    def fill_strips(self, rows: range, first_row: int, first_column: int, out: Floats) -> None: ...

@disjoint_base
class CompleteTable(DistanceTable): ...

@final
class IncompleteTable(CompleteTable): ...
