from typing import final

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Flags, Indices

CACHED_SIDE: int

@final
class Candidates:
    def __init__(self, is_seed: Flags, pairs: list[NDArray[np.int32]], min_size: int, threads: int) -> None: ...
    def take_largest(self) -> tuple[Indices, int] | None: ...
