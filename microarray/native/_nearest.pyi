from typing import final

from microarray.core.arrays import Floats, Indices

@final
class Rows:
    @property
    def means(self) -> Floats: ...
    def __init__(self, values: Floats, copy: bool, threads: int) -> None: ...

@final
class Centers:
    def __init__(self, rows: Rows, points: Floats, threads: int) -> None: ...

def assign(
    centers: Centers, first: int, labels: Indices, runners_up: Indices, distances: Floats, threads: int
) -> None: ...
def distances_to_own(values: Floats, centers: Floats, labels: Indices, out: Floats, threads: int) -> None: ...
