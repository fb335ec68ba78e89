"""How alike two motifs are."""

from collections.abc import Sequence

import numpy as np

from microarray.core.arrays import Singles
from microarray.core.motif import Motif
from microarray.native.threads import one_blas_thread

MIN_CORRELATION = 0.6  # half of a motif has about 0.7 with the whole, and less if its sites are what erasing left


def resemble(first: Motif, second: Motif) -> bool:
    """Whether one motif may be a piece or a variant of the other."""
    return bool(correlations([first, second])[0, 1] >= MIN_CORRELATION)


def correlations(motifs: Sequence[Motif]) -> Singles:
    """For each pair of PWMs, their correlation at the best shift and strand, with uniform columns beyond their ends."""
    size, widths = motifs[0].alphabet.size, np.array([motif.width for motif in motifs])
    # Widest first, so that the motifs which still overlap at some shift are the first rows
    order = np.argsort(-widths, kind="stable")
    strands = np.zeros((1 + motifs[0].alphabet.is_nucleic, len(motifs), widths.max() * size), np.float32)
    for row, index in enumerate(order.tolist()):
        centred = np.ravel(motifs[index].matrix) - 1 / size
        centred /= np.linalg.norm(centred) or 1
        strands[:, row, : len(centred)] = [centred, centred[::-1]][: len(strands)]
    best = np.zeros((len(motifs), len(motifs)), np.float32)
    with one_blas_thread():
        for shift in range(widths.max()):
            rows = np.count_nonzero(widths > shift)
            # The transpose of these three pairs of strands gives the shifts to the other side.
            for shifted, fixed in [(0, 0), (0, 1), (1, 0)][: 2 * len(strands) - 1]:
                tails = strands[shifted, :rows, shift * size :]
                np.maximum(best[:rows], tails @ strands[fixed, :, : tails.shape[1]].T, out=best[:rows])
    ranks = np.argsort(order)
    return np.maximum(best, best.T)[ranks][:, ranks]
