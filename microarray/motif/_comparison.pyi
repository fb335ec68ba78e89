import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Floats, Singles

def score_columns(motif: Singles, library: Singles, scores: Codes, probabilities: Floats) -> None: ...
def best_alignments(
    scores: Codes,
    medians: NDArray[np.int32],
    groups: NDArray[np.int32],
    totals: NDArray[np.int32],
    offsets: NDArray[np.int32],
) -> None: ...
def add_tail_probabilities(
    probabilities: Floats,
    medians: NDArray[np.int32],
    groups: NDArray[np.int32],
    totals: NDArray[np.int32],
    p_values: Floats,
) -> None: ...
