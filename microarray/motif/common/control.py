"""Matching a control to the input: sequences are compared within strata of like length and GC content."""

from collections.abc import Iterable

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices
from microarray.core.sequences import Alphabet
from microarray.motif.common import _letters

# The finest strata are taken that leave enough sequences to draw from, and half the test's information.
LENGTH_RATIOS = (1.5, 2.5, 6.0)  # across a stratum
GC_CLASSES = (6, 3, 2)  # quantiles; five or six remove nine tenths of a covariate's bias (Cochran 1968)
MIN_SEQUENCES_PER_CLASS = 20
MIN_CONTRAST = 0.5


def composition(codes: Codes, offsets: Indices, alphabet: Alphabet) -> Indices:
    """Two rows: each sequence's number of unmasked letters, and how many of those are C or G."""
    counts = np.empty((2, len(offsets) - 1), np.intp)
    _letters.count_gc(codes, offsets, alphabet.size, counts[0], counts[1])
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
        has_room = len(groups) >= MIN_SEQUENCES_PER_CLASS * (classes.max() + 1)
        if has_room and _contrast(classes, groups) >= MIN_CONTRAST * _contrast(single, groups):
            return classes
    return single


def _contrast(classes: Indices, groups: Indices) -> float:
    """The variance of group membership within the classes, to which the test's information is proportional."""
    pairs, sizes = np.unique(groups * len(groups) + classes, return_counts=True)
    return float(len(groups) - (sizes**2 / np.bincount(classes)[pairs % len(groups)]).sum())
