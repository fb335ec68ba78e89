from typing import final

from microarray.core.arrays import Floats, Indices
from microarray.native._nearest import Rows

PRODUCTS_AT_ONCE: int

@final
class Sample:
    def __init__(self, rows: Rows, members: Indices, weights: Floats) -> None: ...
    def spread_seeds(self, k: int, seed: int, task: int, threads: int) -> Floats: ...

@final
class Seeding: ...
