from typing import final

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Indices

@final
class Windows:
    def __init__(self, letters: Codes, size: int, k: int, spacer: int) -> None: ...
    def codes(self) -> NDArray[np.int32]: ...
    def by_sequence(self, offsets: Indices) -> Indices: ...
    def totals(self) -> Indices: ...
    def find(self, strands: Codes) -> Indices: ...
    def count_sequences(
        self,
        offsets: Indices,
        sequences: Indices,
        groups: Indices,
        kmers: NDArray[np.int32],
        others: NDArray[np.int32],
        mismatch: bool,
        counts: NDArray[np.int32],
    ) -> None: ...
