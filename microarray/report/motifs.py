"""What the pictures of a motif show: the letters of its logo, and where its sites lie."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from microarray.core.motif import Motif
from microarray.report.panels import Panel, Series
from microarray.report.style import BLUE, GREEN, INK, ORANGE, PURPLE, VERMILION

MAX_MAPPED_SEQUENCES, MAX_MAPPED_MOTIFS = 40, 10  # in the map of sites, which has a line for each sequence
_BASE_COLORS = {"A": GREEN, "C": BLUE, "G": ORANGE, "T": VERMILION, "U": VERMILION}
_RESIDUE_KINDS = {"GSTYC": GREEN, "NQ": PURPLE, "KRH": BLUE, "DE": VERMILION, "AVLIPWFM": INK}
_RESIDUE_COLORS = {letter: color for letters, color in _RESIDUE_KINDS.items() for letter in letters}
_MIN_BITS = 0.01  # a lower letter could not be seen
_BINS = 32


class Letter(NamedTuple):
    """One letter of a logo. Positions count from 1, and heights are in bits."""

    letter: str
    position: int
    bottom: float
    height: float
    color: str


def logo_letters(motif: Motif) -> Iterator[Letter]:
    """Letters in their observed frequencies, stacked as high as each position's information."""
    frequencies, colors = np.asarray(motif.matrix), _BASE_COLORS if motif.alphabet.is_nucleic else _RESIDUE_COLORS
    entropies = -(frequencies * np.log2(np.maximum(frequencies, 1e-12))).sum(axis=1, keepdims=True)
    for position, heights in enumerate((frequencies * (math.log2(motif.alphabet.size) - entropies)).tolist(), 1):
        bottom = 0.0
        for height, letter in sorted(zip(heights, motif.alphabet.letters, strict=True)):
            if height > _MIN_BITS:
                yield Letter(letter, position, bottom, height, colors[letter])
            bottom += height


def site_positions(motif: Motif, lengths: Mapping[str, int], *, upstream: bool = False) -> Panel:
    """A histogram of the sites' middles. `upstream` sequences are lined up at their ends, where the genes start."""
    middles = np.array([(site.start + site.end - 1) / 2 for site in motif.sites])
    own, longest = np.array([lengths[site.sequence] for site in motif.sites]), max(lengths.values())
    if upstream:
        places, span, title = middles - own, (-longest, 0), "bases from the promoter's end"
    elif longest == min(lengths.values()):
        places, span, title = middles, (0, longest), "position in the sequence"
    else:
        places, span, title = 100 * middles / own, (0, 100), "position, as a percentage of the sequence"
    is_reverse = np.array([site.strand == "-" for site in motif.sites], bool)
    (every, edges), (forward, _) = (np.histogram(x, min(_BINS, longest), span) for x in (places, places[~is_reverse]))
    series = [Series("bars", edges, forward, BLUE, "+ strand" * bool(is_reverse.any()), 0 * forward)]
    if is_reverse.any():
        series.append(Series("bars", edges, every, ORANGE, "\N{MINUS SIGN} strand", forward))
    return Panel("", series, title, "sites")
