from typing import final

from microarray.core.arrays import Floats, Indices

MIN_PARAMETER: float
PEEL_PROBABILITY: float
LARGE_CLUSTER: int
SINGLETON_VARIANCE: float
WIDTH_STEP: int

def to_memberships(densities: Floats, rows: int) -> float: ...

@final
class Chain:
    def __init__(
        self,
        rows: Floats,
        binary: int,
        columns: int,
        penalty: float,
        weighted: bool,
        observed: Floats,
        logs: Floats,
        labels: Indices,
    ) -> None: ...
    def score(self) -> float: ...
    def labels(self) -> Indices: ...
    def propose_moves(self, temperature: float, moves: int, merge_or_split: float, seed: int, task: int) -> int: ...
    def sweep(self) -> None: ...
