import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Indices, Singles

_Int32s = NDArray[np.int32]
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
def sum_responses(listed: _Int32s, starts: Indices, responses: Singles, sums: Singles) -> None: ...
def keep_best(
    sums: Singles,
    variances: Singles,
    discounts: Singles,
    max_mean: float,
    min_score: float,
    first_response: int,
    scores: Singles,
    choices: _Int32s,
) -> None: ...
