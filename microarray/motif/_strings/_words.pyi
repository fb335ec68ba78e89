import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Flags, Indices
from microarray.motif._strings.words import Counts, Family

def count_holders(
    segments: Indices,
    lefts: NDArray[np.uint16],
    rights: NDArray[np.uint16],
    place: int,
    family: Family,
    spellings: Counts,
    rows: Indices,
    scratch: NDArray[np.uint64],
    counts: Counts,
) -> None: ...
def find_values(
    segments: Indices,
    lefts: NDArray[np.uint16],
    rights: NDArray[np.uint16],
    place: int,
    span: int,
    wanted: Flags,
    found: Indices,
) -> int: ...
