from microarray.core.arrays import Codes, Floats, Indices
from microarray.motif._strings.words import Counts

def absorb(
    spellings: Codes,
    transitions: Floats,
    next_context: Counts,
    contexts_inside: int,
    table: Counts,
    masses: Floats,
    log_misses: Floats,
) -> None: ...
def add_chances(
    log_misses: Floats, segments: Indices, classes: Indices, expected: Floats, variances: Floats
) -> None: ...
