"""Words as numbers. A word's value is its letters read as digits, the first the most significant."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes


def short_words(codes: Codes, size: int, letters: int) -> NDArray[np.uint16]:
    """The value of so many letters from each position on. It means nothing where they hold a non-letter."""
    values = codes.astype(np.uint16)
    for column in range(1, letters):
        values *= size
        values[:-column] += codes[column:]
    return values


@cache
def other_strands(letters: int) -> NDArray[np.int32]:
    """For the value of each word of so many bases, that of its reverse complement."""
    return np.flip(np.arange(4**letters, dtype=np.int32).reshape((4,) * letters)).T.ravel()
