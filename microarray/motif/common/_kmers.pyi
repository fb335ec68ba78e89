from typing import final

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Indices

def run_lengths(letters: Codes, size: int) -> Codes: ...
def count_windows(runs: Codes, offsets: Indices, span: int) -> Indices: ...

@final
class Windows:
    def __init__(
        self, lefts: NDArray[np.uint16], rights: NDArray[np.uint16], runs: Codes, span: int, place: int, kmers: int
    ) -> None: ...
    def codes(self) -> NDArray[np.int32]: ...
    def totals(self) -> Indices: ...
    def find(self, strands: Codes) -> Indices: ...
    def sparse_counts(
        self, offsets: Indices, column_of: NDArray[np.int32], max_count: int
    ) -> tuple[Codes, NDArray[np.int32], NDArray[np.int32]]: ...
    def count_sequences(
        self,
        offsets: Indices,
        sequences: Indices,
        groups: Indices,
        strands: NDArray[np.int32],
        size: int,
        mismatch: bool,
        counts: NDArray[np.int32],
    ) -> None: ...
