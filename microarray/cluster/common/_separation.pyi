from microarray.core.arrays import Floats, Indices

def sums_along_lines(
    values: Floats, labels: Indices, centers: Floats, fellows: Floats, z_score_centers: bool
) -> Floats: ...
