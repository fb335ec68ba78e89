"""What a matrix finder provides, for `discovery` to run it."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from microarray.core.arrays import Floats, Indices
from microarray.core.motif import Motif
from microarray.motif.common.sites import build_motif
from microarray.motif.matrix_search.fitting import Fit, Model, log_likelihood_ratios, site_counts
from microarray.motif.matrix_search.text import Layout, Text
from microarray.motif.matrix_search.words import Word


@dataclass(frozen=True, eq=False)
class Trial:
    """A search at one width."""

    text: Text
    width: int
    words: list[Word]  # enriched in the text
    effort: float  # this search's share of the whole, at most 1
    is_brisk: bool  # the text is large or the motif strong, so that the words lead to it
    threads: int


@dataclass(frozen=True, eq=False)
class Alignment:
    """A finder's sites in a text, and the motif that they make."""

    fit: Fit
    sites: Indices
    posteriors: Floats | None = None
    columns: Indices | None = None  # those that count, in a gapped motif
    palindrome: bool = False

    @property
    def lengths(self) -> int | Indices:
        """Of the sites."""
        return self.fit.width

    def motif(self, layout: Layout, text: Text, log_p_value: float) -> Motif:
        """What the user gets."""
        width = self.fit.width
        starts, reverse = layout.as_given(self.sites, width)
        ratio = float(log_likelihood_ratios(*site_counts(text, self.sites, width)).sum())
        scores = {"log_likelihood_ratio": ratio, "evidence": self.fit.evidence}
        motif = build_motif(
            layout.search,
            starts,
            reverse,
            width,
            log_p_value,
            posteriors=self.posteriors,
            scores=scores,
            columns=self.columns,
        )
        return symmetric(motif) if self.palindrome else motif


def symmetric(motif: Motif) -> Motif:
    """With a matrix that counts each site on both strands."""
    return dataclasses.replace(motif, matrix=(motif.matrix + motif.matrix[::-1, ::-1]) / 2)


class Finder(ABC):
    """The steps of a search that differ from method to method, in their order."""

    model = Model()  # under which its motifs are compared

    @property
    def is_searching(self) -> bool:
        """False if the finder only refines what it was given."""
        return True

    def for_sample(self, share: float) -> "Finder":
        """The finder for a sample that is this share of the text."""
        return self

    @abstractmethod
    def propose(self, trial: Trial) -> list[Fit]:
        """The motifs that the method finds at one width."""

    def refit(self, text: Text, fit: Fit, iterations: int) -> Fit:
        """A motif from a sample, fitted to a larger text."""
        return self.model.improve(text, fit, iterations)

    def reframe(self, text: Text, fit: Fit, widths: Sequence[int]) -> Fit:
        """A motif at its best width."""
        return self.model.choose_width(text, fit, widths)

    @abstractmethod
    def refine(self, text: Text, fit: Fit) -> Alignment:
        """The method's sites for a motif whose width is settled."""

    def after_motif(self) -> "Finder":
        """The finder of the next motif."""
        return self

    def conclude(self, text: Text, alignments: list[Alignment]) -> list[Alignment]:
        """A last step for all the motifs together, in the text with nothing erased."""
        return [dataclasses.replace(each, palindrome=self.model.palindrome) for each in alignments]
