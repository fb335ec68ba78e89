from typing import final

from microarray.core.arrays import Flags, Floats, Indices
from microarray.motif.windows import Windows

@final
class Sampler:
    def __init__(self, windows: Windows, pseudocounts: Floats, seed: int) -> None: ...
    def sweep_one(self, sites: Indices, sweeps: int, prior_with: float, prior_without: float) -> None: ...
    def sweep_any(
        self, sites: Indices, active: Flags, covered: Flags, blocks: Indices, prior_sites: float, prior_starts: float
    ) -> Indices: ...
