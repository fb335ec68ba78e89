"""The Markov chain that stands for sequence without a motif."""

from dataclasses import dataclass

import numpy as np

from microarray.core.arrays import Codes, Floats
from microarray.core.errors import LimitError
from microarray.core.sequences import Alphabet
from microarray.motif.common import _markov
from microarray.motif.common.kmers import KmerCounter, Shape

DEFAULT_ORDER = 2  # at which runs of A no longer beat Rap1 in yeast's ribosomal promoters
MAX_PROTEIN_ORDER = 2  # 8,000 parameters already
LETTERS_PER_PARAMETER = 50  # with fewer, the chain learns the motif itself
UNSEEN_KMER = 1e-6  # its count; only so that no probability is 0
BALANCING_ROUNDS = 60  # enough for the two strands to agree to many digits


@dataclass(frozen=True, eq=False)
class Background:
    """`transitions[k][context, letter]` is the probability of a letter after k others.

    A context is read as a number, its first letter the most significant digit. The tables below the
    chain's order serve the first letters of a sequence or window.
    """

    transitions: tuple[Floats, ...]

    @property
    def order(self) -> int:
        """The number of earlier letters that a letter depends on."""
        return len(self.transitions) - 1

    @property
    def frequencies(self) -> Floats:
        """Of single letters."""
        frequencies: Floats = self.transitions[0][0]
        return frequencies

    @property
    def size(self) -> int:
        """The number of letters."""
        return len(self.frequencies)

    def probabilities(self, codes: Codes, threads: int = 1) -> Floats:
        """P(letter | the letters before it) for each position, and 1 for a non-letter."""
        tables = np.concatenate([table.ravel() for table in self.transitions])
        return _markov.probabilities(codes, self.size, self.order + 1, tables, threads)

    def log_probabilities(self, rows: Codes) -> Floats:
        """The natural logarithm of the probability of each row of letters."""
        separated = np.pad(rows, ((0, 0), (0, 1)), constant_values=self.size)
        logs: Floats = np.log(self.probabilities(separated.ravel())).reshape(separated.shape).sum(axis=1)
        return logs

    def extended(self, joint: Floats, positions: range) -> Floats:
        """Rows of probabilities by the latest letters, grown by a letter for each position in the window."""
        for position in positions:
            transitions = self.transitions[min(position, self.order)]
            joint = (joint.reshape(len(joint), -1, len(transitions), 1) * transitions).reshape(len(joint), -1)
        return joint

    def kmer_probabilities(self, k: int) -> Floats:
        """By code."""
        return self.extended(np.ones((1, 1)), range(k)).ravel()


def fit_background(codes: Codes, alphabet: Alphabet, order: int | None = None, *, both_strands: bool) -> Background:
    """The chain of encoded sequences. Without `order`: 2 if there are enough bases, and 0 for protein."""
    size = alphabet.size
    if order is None:
        order = supported_order(int(np.count_nonzero(codes < size))) if alphabet.is_nucleic else 0
    elif not alphabet.is_nucleic and order > MAX_PROTEIN_ORDER:
        raise LimitError(f"a protein background can be of order {MAX_PROTEIN_ORDER} at most, not {order}")
    counter = KmerCounter(codes, np.array([0, len(codes)]), size, both_strands=False)
    if both_strands:
        counts = kmer_counts(counter, order + 1)
        joint = stationary(counts + np.flip(counts).T)
        tables = [joint.reshape(size**known, size, -1).sum(axis=2) for known in range(order + 1)]
    else:
        tables = [kmer_counts(counter, known + 1).reshape(-1, size) for known in range(order + 1)]
    return Background(tuple(table / table.sum(axis=1, keepdims=True) for table in tables))


def kmer_counts(counter: KmerCounter, k: int) -> Floats:
    """With an axis for each position. An unseen letter counts once, and an unseen longer k-mer next to nothing."""
    floored: Floats = np.maximum(counter.totals(Shape(k)), 1.0 if k == 1 else UNSEEN_KMER)
    return floored.reshape((counter.size,) * k)


def supported_order(bases: int) -> int:
    """The highest order, up to the default, that so many bases can estimate."""
    return sum(bases >= LETTERS_PER_PARAMETER * 4 ** (order + 1) for order in range(1, DEFAULT_ORDER + 1))


def stationary(joint: Floats) -> Floats:
    """K-mer counts rescaled so that a context starts k-mers as often as it ends them.

    The ends of sequences upset that balance slightly, and without it the two strands would differ.
    """
    for _ in range(BALANCING_ROUNDS):
        factors = np.cbrt(joint.sum(axis=0) / joint.sum(axis=-1))
        joint = joint * factors[..., None] / factors[None]
    return joint
