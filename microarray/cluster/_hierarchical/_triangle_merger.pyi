from typing import final

from microarray.core.arrays import Floats, Indices

RULES: dict[str, int]

@final
class TriangleMerger:
    def __init__(self, triangle: Floats, offsets: Indices, linkage: str, merges: Floats, threads: int) -> None: ...
    @property
    def done(self) -> int: ...
    def advance(self, searches: int) -> None: ...
