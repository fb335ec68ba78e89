from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Floats, Indices, Singles

_Int32s = NDArray[np.int32]
_Int16s = NDArray[np.int16]
_Kmers = NDArray[np.uint16]
BLOCK: int

def list_kmers(
    codes: _Int32s,
    numbers: _Int32s,
    firsts: Indices,
    stops: Indices,
    listed: _Kmers,
    starts: Indices,
    promoters_with: _Int32s,
) -> None: ...
def gather_promoters(listed: _Kmers, starts: Indices, places: Indices, promoters: _Int32s) -> None: ...
def sums_of_seeds(seeds: Sequence[Any], responses: Singles) -> Floats: ...
def sum_responses(listed: _Kmers, starts: Indices, responses: _Int16s, sums: _Int16s) -> None: ...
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
