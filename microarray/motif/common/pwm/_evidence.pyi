from typing import final

from microarray.core.arrays import Floats, Indices
from microarray.motif.common.pwm.target import Target
from microarray.motif.windows import Windows

@final
class ColumnPrior:
    def __init__(self, components: Floats, weights: tuple[float, ...] | None = None) -> None: ...
    def posterior(self, counts: Floats, sharp: bool = False) -> tuple[Floats, Floats]: ...

def refine(
    windows: Windows, prior: ColumnPrior, start: Floats, expected: float, iterations: int, palindrome: bool
) -> tuple[float, Floats, float, float, Indices, Floats]: ...
def tally(target: Target, sites: Indices, amounts: Floats, width: int, margin: int) -> tuple[Floats, Floats]: ...
