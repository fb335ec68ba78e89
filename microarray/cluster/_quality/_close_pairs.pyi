from typing import final

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Floats, Indices

STRIPE: int
STEPS: int

@final
class PairFinder:
    def __init__(
        self, values: Floats, origin: Floats, scale: float, metric: str, diameter: float, threads: int
    ) -> None: ...
    def distances_from(self, row: int) -> Floats: ...
    def pairs_of_stripe(self, stripe: int, groups: Indices) -> NDArray[np.int32]: ...

def join_groups(groups: Indices, pairs: NDArray[np.int32]) -> None: ...
