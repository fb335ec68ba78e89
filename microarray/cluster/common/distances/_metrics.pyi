from enum import IntEnum

from typing_extensions import disjoint_base

from microarray.core.arrays import Floats

class Formula(IntEnum):
    PEARSON = 0
    UNCENTERED = 1
    SPEARMAN = 2
    KENDALL = 3
    SQUARES = 4
    CITY_BLOCK = 5

@disjoint_base
class Pairs:
    def __init__(
        self,
        values: Floats,
        weights: Floats,
        formula: Formula,
        absolute: bool,
        rooted: bool,
        origin: Floats,
        unrelated: float,
        threads: int,
    ) -> None: ...
    def points(self) -> Floats: ...
    def ranks(self) -> Floats: ...
