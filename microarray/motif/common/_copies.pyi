from microarray.core.arrays import Codes, Flags, Indices

def find_copies(
    codes: Codes,
    offsets: Indices,
    order: Indices,
    backwards: Flags,
    size: int,
    k: int,
    either_strand: bool,
    min_identical: int,
    min_score: int,
) -> tuple[Indices, Indices]: ...
