import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Indices, Singles

_Int32s = NDArray[np.int32]
_Int16s = NDArray[np.int16]
BLOCK: int

def list_kmers(
    codes: _Int32s,
    numbers: _Int32s,
    firsts: Indices,
    stops: Indices,
    listed: _Int32s,
    starts: Indices,
    promoters_with: _Int32s,
    last_seen: _Int32s,
) -> None: ...
def sum_responses(listed: _Int32s, starts: Indices, responses: _Int16s, sums: _Int16s) -> None: ...
def keep_best(
    sums: _Int16s,
    scale: float,
    variances: Singles,
    discounts: Singles,
    max_mean: float,
    first_response: int,
    scores: Singles,
    choices: _Int32s,
) -> None: ...
