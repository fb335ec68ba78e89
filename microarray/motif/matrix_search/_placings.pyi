from collections.abc import Sequence
from typing import final

from microarray.core.arrays import Floats, Indices
from microarray.motif.matrix_search.text import Text
from microarray.motif.matrix_search.two_blocks import Blocks

@final
class Placings:
    def __init__(self, text: Text, left_width: int, right_width: int, gaps: Sequence[int]) -> None: ...
    @property
    def rooms(self) -> Indices: ...
    def expect(self, blocks: Blocks, share: float) -> tuple[float, Floats, Floats, Floats]: ...
    def best(self, blocks: Blocks) -> tuple[Indices, Indices]: ...
