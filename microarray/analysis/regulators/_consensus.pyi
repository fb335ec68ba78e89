from microarray.core.arrays import Codes, Floats, Indices, Singles

MAX_WIDTH: int
FLANK: int

def count_sites(codes: Codes, offsets: Indices, columns: Codes, bin_at: Codes, sites: Codes) -> None: ...
def tally_neighbors(
    codes: Codes,
    offsets: Indices,
    columns: Codes,
    nearest: int,
    farthest: int,
    strands: int,
    response: Singles,
    choices: Codes,
    tallies: Floats,
    sums: Floats,
) -> None: ...
