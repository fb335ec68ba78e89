import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Floats, Indices

def log_misses(
    matches: Codes, transitions: Floats, next_context: NDArray[np.int32], short_contexts: int, max_length: int
) -> Floats: ...
def sum_over_sequences(log_misses: Floats, lengths: Indices, owners: Indices) -> tuple[Floats, Floats]: ...
