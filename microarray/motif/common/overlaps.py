"""Whether two words, or two motifs, are pieces of the same thing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices, Singles
from microarray.core.motif import Motif
from microarray.native.threads import one_blas_thread

MISMATCH_COST = 2
LEAST_SCORE = 2
LEAST_COSINE = 0.6
CONSERVED = 0.55  # the share of one letter in a column
SHARED_RUN = 5


class Overlap(NamedTuple):
    """The other pattern, turned if `reverse`, starts `shift` columns into the first."""

    shift: int
    reverse: bool


def overlap(pattern: Codes, other: Codes, size: int, both_strands: bool) -> Overlap | None:
    """The best alignment, if at least five bases or three residues agree and few differ."""
    diagonals = _diagonals(len(pattern), len(other))
    best, best_score = None, LEAST_SCORE - 0.5
    for reverse, letters in enumerate(_strands(other, size, both_strands)):
        compared = (pattern < size)[:, None] & (letters < size)
        agreeing = np.bincount(diagonals, (compared & (pattern[:, None] == letters)).ravel())
        scores = agreeing - MISMATCH_COST * (np.bincount(diagonals, compared.ravel()) - agreeing)
        scores[agreeing < (5 if size == 4 else 3)] = 0
        if scores.max() > best_score:
            best, best_score = Overlap(int(scores.argmax()) - len(other) + 1, bool(reverse)), scores.max()
    return best


def resemble(first: Motif, second: Motif) -> bool:
    """Whether, on either strand, two motifs have five letters in a row in common, or their PWMs correlate."""
    return bool(_conserved_runs(first) & _conserved_runs(second) or correlations([first, second])[0, 1] >= LEAST_COSINE)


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


def correlate(one: Floats, other: Floats) -> bool:
    """Whether two matrices, each less its background, are alike at some shift, on either strand."""
    diagonals = _diagonals(len(one), len(other))
    strands = [other, np.flip(other)] if one.shape[1] == 4 else [other]
    best = max(np.bincount(diagonals, (one @ turned.T).ravel()).max() for turned in strands)
    return bool(best >= LEAST_COSINE * np.linalg.norm(one) * np.linalg.norm(other))


def _conserved_runs(motif: Motif) -> set[bytes]:
    size = motif.alphabet.size
    pattern = np.where(motif.matrix.max(axis=1) > CONSERVED, motif.matrix.argmax(axis=1), size).astype(np.uint8)
    strands = [letters.tobytes() for letters in _strands(pattern, size, motif.alphabet.is_nucleic)]
    runs = (letters[start : start + SHARED_RUN] for letters in strands for start in range(motif.width - SHARED_RUN + 1))
    return {run for run in runs if size not in run}


def _strands(pattern: Codes, size: int, both_strands: bool) -> list[Codes]:
    return [pattern, np.where(pattern < size, 3 - pattern, size)[::-1]] if both_strands else [pattern]


def _diagonals(rows: int, columns: int) -> Indices:
    """For each pair of columns of two patterns, the shift that aligns them, counted from the least."""
    return (np.arange(rows)[:, None] - np.arange(columns) + columns - 1).ravel()
