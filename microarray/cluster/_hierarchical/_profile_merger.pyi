from typing import final

from microarray.cluster.common.distances._metrics import Pairs
from microarray.core.arrays import Floats

@final
class ProfileMerger:
    def __init__(
        self,
        pairs: Pairs,
        linkage: str,
        scale: float,
        is_euclidean: bool,
        counts: Floats | None,
        anchored_slots: int,
        merges: Floats,
    ) -> None: ...
    @property
    def done(self) -> int: ...
    def advance(self, searches: int) -> None: ...
