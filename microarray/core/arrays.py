"""Names for the array types that cross module borders."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Indices = NDArray[np.intp]
Codes = NDArray[np.uint8]
Flags = NDArray[np.bool_]

Column = Sequence[Any] | NDArray[Any]
Sheet = Mapping[str, Column]
"""A table of results: columns of equal length, by heading. It is written as one TSV file."""
