from typing import final

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Floats, Indices, Singles

@final
class Search:
    def __init__(self, columns: Singles, groups: NDArray[np.int32], strands: int, widest: int) -> None: ...
    def best_matches(self, rows: Singles, widths: Indices, best: Floats) -> None: ...
