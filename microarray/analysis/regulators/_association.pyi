from microarray.core.arrays import Codes, Floats, Indices, Singles

def tally_sites(
    sites: Codes,
    responses: Singles,
    variances: Singles,
    chosen: Indices,
    scratch: Singles,
    tallies: Floats,
    sums: Floats,
) -> None: ...
def take_out(axes: Singles, rounding: float, responses: Singles) -> None: ...
def log_p_values(
    tallies: Floats, sums: Floats, directions: Floats, levels: Floats, fractions: Floats, log_p: Floats
) -> None: ...
