from microarray.core.arrays import Codes, Floats, Indices, Singles

MAX_WIDTH: int
FLANK: int

def match(
    codes: Codes,
    offsets: Indices,
    columns: Codes,
    bin_at: Codes,
    nearest: int,
    farthest: int,
    strands: int,
    response: Singles,
    options: Codes,
    sites: Codes,
    tallies: Floats,
    sums: Floats,
) -> None: ...
