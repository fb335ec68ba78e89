import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Indices
from microarray.motif.windows import Windows

STEPS_PER_NAT: int
MAX_SCORE: int

def seed_likelihoods(
    windows: Windows,
    log_weights: NDArray[np.int16],
    scores: NDArray[np.int16],
    seeds: Codes,
    owners: Indices,
    gains: NDArray[np.float32],
) -> NDArray[np.float32]: ...
