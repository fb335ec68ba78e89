from typing import final

from microarray.core.arrays import Floats, Indices
from microarray.motif.windows import Windows

POSITIONS_PER_PART: int

@final
class Expectation:
    def __init__(self, windows: Windows, any_number: bool) -> None: ...
    def step(self, pwm: Floats, fraction: float) -> tuple[float, float, Floats]: ...
    def likely_windows(self, pwm: Floats, fraction: float, least: float) -> tuple[Indices, Floats]: ...
