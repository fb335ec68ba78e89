"""What a motif is expected to look like before its sites are seen: three kinds, each with a prior on its columns."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.sequences import PROTEIN
from microarray.motif.common.pwm._evidence import ColumnPrior

# A column of a PWM comes from a Dirichlet prior round the background, with one of these totals of pseudocounts,
# which run from conserved to indifferent. Or it favours one base, about as strongly as the columns of JASPAR's
# matrices do, or one class of residues.
BASE_STRENGTHS = np.array([0.7, 2, 5, 40])
RESIDUE_STRENGTHS = np.array([0.3, 0.6, 3, 10, 30, 100])
ONE_BASE = 8 * np.eye(4) + 0.3
RESIDUE_CLASSES = ("ILV", "FILMV", "FWY", "DE", "KR", "DEKNQR", "AGS", "ST", "DGN")

# A column of a consensus word is one base (97% of its sites), one of two, or any, as in an IUPAC pattern.
WORD_BASES = 50 * np.eye(4) + 0.5
WORD_PAIRS = np.array([(first + second) / 2 for first, second in itertools.combinations(WORD_BASES, 2)])
WORD_WEIGHTS = (4,) * 4 + (0.5,) * 6 + (4,)


class Kind(NamedTuple):
    """A kind of motif. A simpler kind has less to learn from its sites, so that fewer sites prove it."""

    columns: ColumnPrior
    log_prior: float
    palindrome: bool = False

    def estimate(self, counts: Floats) -> Floats:
        """The posterior mean of the PWM. A palindrome pools each column with the complement of its mirror image."""
        return self.columns.posterior(counts + counts[::-1, ::-1] if self.palindrome else counts)[1]


class Kinds(NamedTuple):
    """Protein has only the first."""

    pwm: Kind
    word: Kind | None = None
    palindrome: Kind | None = None


def kinds_of_motif(frequencies: Floats) -> Kinds:
    """For a background with these letter frequencies. One motif in ten is taken for a word, and one a palindrome."""
    if len(frequencies) != len(ONE_BASE):
        members = np.array([[letter in members for letter in PROTEIN.letters] for members in RESIDUE_CLASSES])
        classes = 4 * members * frequencies / (members @ frequencies)[:, None] + 0.8 * frequencies
        return Kinds(Kind(ColumnPrior(np.vstack([RESIDUE_STRENGTHS[:, None] * frequencies, classes])), 0))
    general = ColumnPrior(np.vstack([BASE_STRENGTHS[:, None] * frequencies, ONE_BASE]))
    word = ColumnPrior(np.vstack([WORD_BASES, WORD_PAIRS, 200 * frequencies]), WORD_WEIGHTS)
    return Kinds(Kind(general, math.log(0.8)), Kind(word, math.log(0.1)), Kind(general, math.log(0.1), True))
