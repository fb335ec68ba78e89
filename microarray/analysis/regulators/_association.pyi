from microarray.core.arrays import Floats

def log_p_values(
    tallies: Floats, sums: Floats, directions: Floats, levels: Floats, fractions: Floats, log_p: Floats
) -> None: ...
