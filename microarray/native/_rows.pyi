from microarray.core.arrays import Floats, Indices

def summarize(values: Floats, observed: Indices, means: Floats, deviations: Floats, threads: int) -> None: ...
def fits(values: Floats, labels: Indices, centers: Floats, standardized: bool, out: Floats, threads: int) -> None: ...
def means_by_label(values: Floats, labels: Indices, means: Floats, threads: int) -> None: ...
def take(
    values: Floats,
    rows: Indices,
    observed: Indices | None,
    means: Floats | None,
    deviations: Floats | None,
    out: Floats,
    threads: int,
) -> None: ...
