"""Whether two words, or two motifs, are pieces of the same thing."""

from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices
from microarray.core.motif import Motif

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
    """Whether, on either strand, two motifs have five letters in a row in common, or their matrices correlate."""
    even = 1 / first.alphabet.size
    return bool(_conserved_runs(first) & _conserved_runs(second)) or correlate(
        first.matrix - even, second.matrix - even
    )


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
