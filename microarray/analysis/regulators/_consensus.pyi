import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Floats, Indices, Singles

MAX_WIDTH: int
FLANK: int
SPARE_WORDS: int

def count_sites(planes: NDArray[np.uint64], offsets: Indices, columns: Codes, bin_at: Codes, sites: Codes) -> None: ...
def tally_neighbors(
    planes: NDArray[np.uint64],
    codes: Codes,
    offsets: Indices,
    columns: Codes,
    nearest: int,
    farthest: int,
    strands: int,
    response: Singles,
    tallies: Floats,
) -> None: ...
