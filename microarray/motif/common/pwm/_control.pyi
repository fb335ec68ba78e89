from microarray.core.arrays import Floats
from microarray.motif.common.encoded import EncodedSequences

def adapted_probabilities(sequences: EncodedSequences, transitions: Floats, prior: float) -> Floats: ...
