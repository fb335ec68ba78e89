from microarray.core.arrays import Floats, Indices
from microarray.motif.windows import Windows

def best_children(windows: Windows, matrices: Floats, used: Indices) -> tuple[Indices, Floats]: ...
