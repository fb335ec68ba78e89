from microarray.core.arrays import Codes, Indices

PROMOTERS_PER_BLOCK: int

def lay_out(codes: Codes, offsets: Indices, order: Indices, first_rows: Indices, pairs: Codes, runs: Codes) -> None: ...
def least_losses(
    pairs: Codes, runs: Codes, first_rows: Indices, bounds: Indices, tables: Codes, widths: Indices, losses: Codes
) -> None: ...
