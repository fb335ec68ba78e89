from typing import final

from microarray.core.arrays import Flags, Floats, Indices

LEAST: float
VARIANCE_OF_ONE: float
WIDTH_STEP: int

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
    def read_labels(self, out: Indices) -> None: ...
    def anneal(self, temperature: float, moves: int, merge_or_split: float, seed: int, task: int) -> int: ...
    def find_restless(self, first: int, out: Flags) -> None: ...
    def sweep(self, rows: Indices) -> None: ...
