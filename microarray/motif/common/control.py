"""Whether more input sequences hold a motif than a random draw from input and control together would.

The draw is matched: it is made within strata of like length and GC content. Whatever difference is left
inside a stratum (all of it, when input and control do not overlap) tilts the odds of the draw.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Flags, Floats, Indices
from microarray.core.sequences import Alphabet
from microarray.motif.common import _letters
from microarray.motif.common.significance import log_hypergeometric_tails

LENGTH_RATIOS = (1.5, 2.5, 6.0)  # across a stratum, finest first
GC_CLASSES = (6, 3, 2)
SEQUENCES_PER_CLASS = 20
KEPT_CONTRAST = 0.5
WELL_MATCHED = 0.1  # a difference in ln(length) plus that in the log odds of GC
CAUTION = 0.3  # added to the log rate of chance sites, for each unit of difference beyond that
NEWTON_STEPS = 10


def composition(codes: Codes, offsets: Indices, alphabet: Alphabet) -> Indices:
    """Two rows: each sequence's number of unmasked letters, and how many of those are C or G."""
    counts = np.empty((2, len(offsets) - 1), np.intp)
    _letters.describe(codes, offsets, alphabet.size, counts[0], counts[1])
    counts[1] *= alphabet.is_nucleic
    return counts


def stratify(counts: Indices, groups: Indices) -> Indices:
    """A stratum for each sequence of a `composition`, such that the groups still meet within the strata."""
    letters = np.maximum(counts[0], 1)
    gc = counts[1] / letters
    relative_lengths = np.log(letters / np.median(letters))
    by_length = _finest((np.rint(relative_lengths / np.log(ratio)) for ratio in LENGTH_RATIOS), groups)
    by_gc = _finest((np.searchsorted(np.quantile(gc, np.arange(1, n) / n), gc) for n in GC_CLASSES), groups)
    return np.unique(by_length * max(GC_CLASSES) + by_gc, return_inverse=True)[1]


def _finest(partitions: Iterable[Floats | Indices], groups: Indices) -> Indices:
    """The first partition that keeps enough of the contrast between the groups, or else a single class."""
    single = np.zeros(len(groups), np.intp)
    for partition in partitions:
        classes = np.unique(partition, return_inverse=True)[1]
        has_room = len(groups) >= SEQUENCES_PER_CLASS * (classes.max() + 1)
        if has_room and _contrast(classes, groups) >= KEPT_CONTRAST * _contrast(single, groups):
            return classes
    return single


def _contrast(classes: Indices, groups: Indices) -> float:
    """The variance of group membership within the classes, to which the test's information is proportional."""
    pairs, sizes = np.unique(groups * len(groups) + classes, return_counts=True)
    return float(len(groups) - (sizes**2 / np.bincount(classes)[pairs % len(groups)]).sum())


class Shapes(NamedTuple):
    """What decides how length and GC content affect each of some motifs."""

    spans: Floats
    weak: Floats  # letters A or T
    strong: Floats  # letters C or G
    mismatches: Floats  # 0 or 1


@dataclass(frozen=True, eq=False)
class ControlTest:
    """Arrays of two rows describe the input, then the control, in each stratum that has both."""

    strata: Indices  # of each sequence
    is_input: Flags
    mixed: Flags  # the strata that have both
    sizes: Floats
    lengths: Floats  # mean
    gc: Floats

    def log_p_value(self, holds: Flags, matrix: Floats) -> float:
        """ln p for one motif, not corrected for any search. `holds` says which sequences have a site."""
        inside, pooled = (
            np.bincount(self.strata, flags, len(self.mixed))[None, self.mixed].astype(np.float64)
            for flags in (holds & self.is_input, holds)
        )
        strong = matrix[:, 1:3].sum()
        weak = len(matrix) - strong
        odds = self.odds(pooled, self.site_ratios(Shapes(*np.array([[len(matrix)], [weak], [strong], [0]]))))
        return float(log_hypergeometric_tails(inside.sum(axis=1), self.sizes, pooled, odds).log_p_values[0])

    def odds(self, pooled: Floats, ratios: Floats) -> Floats:
        """The odds ratio of holding a motif that `site_ratios` alone give the input, by motif and stratum."""
        inputs, controls = self.sizes
        holders = np.clip(pooled, 0.5, inputs + controls - 0.5)
        # Newton's method finds the control's sites per sequence at which the stratum has so many holders.
        rate = holders / (inputs * ratios + controls)
        for _ in range(NEWTON_STEPS):
            lacking = inputs * np.exp(-rate * ratios), controls * np.exp(-rate)
            rate += (holders - inputs - controls + sum(lacking)) / (lacking[0] * ratios + lacking[1])
        odds: Floats = np.expm1(np.minimum(rate * ratios, 30)) / np.expm1(np.minimum(rate, 30))
        return odds

    def site_ratios(self, shapes: Shapes) -> Floats:
        """By motif and stratum, the chance sites in an input sequence for each one in a control sequence."""
        spans, weak, strong, mismatches = (column[:, None] for column in shapes)
        lengths, gc = self.lengths[:, None], self.gc[:, None]
        variants = 1 + mismatches * (weak * (1 + gc) / (1 - gc) + strong * (2 - gc) / gc)
        logs = np.log(np.maximum(lengths - spans + 1, 1) * variants) + weak * np.log(1 - gc) + strong * np.log(gc)
        # Real sequence is not random letters, so the further this reaches, the less it is trusted.
        distance = np.abs(np.diff(np.log([self.lengths, self.gc / (1 - self.gc)]), axis=1)).sum(axis=(0, 1))
        ratios: Floats = np.exp(np.clip(logs[0] - logs[1] + CAUTION * np.maximum(distance - WELL_MATCHED, 0), -20, 20))
        return ratios


def control_test(counts: Indices, is_input: Flags, strata: Indices | None = None) -> ControlTest:
    """The test for sequences of this `composition`."""
    if strata is None:
        strata = stratify(counts, is_input.astype(np.intp))
    has_letters = counts[0] > 0
    sizes, letters, strong = (
        np.array([np.bincount(strata, weights * side) for side in (is_input, ~is_input)], np.float64)
        for weights in (has_letters, *counts)
    )
    mixed = sizes.min(axis=0) > 0
    sizes, letters, strong = sizes[:, mixed], letters[:, mixed], strong[:, mixed]
    gc = (strong + 1) / (letters + 2) if strong.any() else np.full_like(sizes, 0.5)
    return ControlTest(strata, is_input, mixed, sizes, letters / sizes, gc)
