"""Finding the names that repeat."""

from collections.abc import Sequence

import numpy as np

from microarray.core.arrays import Indices
from microarray.io import _names


def first_places(names: Sequence[str]) -> Indices:
    """For each name, the index of the first that equals it. An empty name equals no other.

    >>> first_places(["a", "", "a", "", "b"]).tolist()
    [0, 1, 0, 3, 4]
    """
    return _names.first_places(names if type(names) is list else list(names))


def repeated_names(names: Sequence[str]) -> list[str]:
    """Those that occur more than once, in order.

    >>> repeated_names(["b", "a", "", "a", "b", "c", ""])
    ['b', 'a']
    """
    firsts = first_places(names)
    repeated = np.flatnonzero(np.bincount(firsts[firsts != np.arange(len(names))]))
    return [names[place] for place in repeated.tolist()]
