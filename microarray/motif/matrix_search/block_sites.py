"""The sites of two blocks with a variable gap, as the user gets them."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from microarray.core.arrays import Floats, Indices
from microarray.core.motif import Motif, Site
from microarray.motif.common.sites import copies_of_sites, letter_counts, list_sites, site_letters, with_p_value
from microarray.motif.matrix_search.finder import Alignment, symmetric
from microarray.motif.matrix_search.fitting import smoothed
from microarray.motif.matrix_search.text import Layout, Text


def with_gap(matrix: Floats, split: int, gap: int, row: Floats | float) -> Floats:
    """With so many copies of a row between the blocks."""
    return np.insert(matrix, [split] * gap, row, axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class BlocksAlignment(Alignment):
    """Sites that each have their own gap."""

    widths: tuple[int, int]
    gaps: Indices

    @property
    def lengths(self) -> Indices:
        return sum(self.widths) + self.gaps

    def motif(self, layout: Layout, text: Text, log_p_value: float) -> Motif:
        """Its matrix has the commonest gap, as columns of background; each site shows its own."""
        search, (left, right) = layout.search, self.widths
        starts, reverse = layout.as_given(self.sites, self.lengths)
        lefts, rights = starts + reverse * (right + self.gaps), starts + ~reverse * (left + self.gaps)
        letters = partial(site_letters, search.codes, reverse=reverse)
        counts = letter_counts(np.hstack([letters(lefts, width=left), letters(rights, width=right)]), text.letters)
        sites = self.listed(layout, np.log2(smoothed(text, counts) / text.frequencies))
        gap = int(np.bincount(self.gaps).argmax())
        matrix = with_gap(counts / len(starts), left, gap, text.frequencies)
        scores = {"evidence": self.fit.evidence, "left_block": left, "gap": gap, "right_block": right}
        motif = Motif("motif", matrix, len(sites), search.alphabet, sites, background=text.frequencies, scores=scores)
        return with_p_value(symmetric(motif) if self.palindrome else motif, log_p_value)

    def listed(self, layout: Layout, log_odds: Floats) -> list[Site]:
        """The sites and their copies, in input order. `log_odds` has the rows of both blocks."""
        assert self.posteriors is not None
        placed: list[tuple[int, Site]] = []
        for gap in sorted(set(self.gaps.tolist())):
            length, posteriors = sum(self.widths) + gap, self.posteriors[self.gaps == gap]
            starts, reverse = layout.as_given(self.sites[self.gaps == gap], length)
            copy_starts, copy_reverse, originals = copies_of_sites(layout.search, starts, reverse, length)
            starts, reverse = np.append(starts, copy_starts), np.append(reverse, copy_reverse)
            scoring = with_gap(log_odds, self.widths[0], gap, 0)
            sites = list_sites(layout.search, starts, reverse, scoring, np.append(posteriors, posteriors[originals]))
            placed += zip(np.sort(starts).tolist(), sites, strict=True)
        return [site for _, site in sorted(placed, key=lambda pair: pair[0])]
