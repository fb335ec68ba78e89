from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Floats, Indices

def split(line: str, separator: int) -> list[str]: ...
def columns(text: Codes, spans: Indices, separator: int, wanted: list[int]) -> list[list[str]]: ...
def classify(
    text: Codes,
    spans: Indices,
    separator: int,
    respell: Callable[[str], bytes | None],
    kinds: Codes,
    sizes: Indices,
    threads: int,
) -> None: ...
def numbers(
    text: Codes,
    spans: Indices,
    separator: int,
    respell: Callable[[str], bytes | None],
    wanted: Indices,
    out: Floats,
    threads: int,
) -> None: ...
def count_by_row(kinds: Codes, lowest: int, highest: int, in_use: Codes, out: NDArray[np.intc]) -> None: ...
def tally(kinds: Codes, totals: Indices) -> None: ...
