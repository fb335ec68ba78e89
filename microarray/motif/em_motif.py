"""Motif EM (Lawrence and Reilly 1990), with the site models of Bailey and Elkan (1995).

The expectation and maximisation steps are in `fitting`, since the other finders measure their motifs by them too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from microarray.core.arrays import Floats
from microarray.core.errors import InputError, LimitError, ParameterError
from microarray.core.method import method
from microarray.core.motif import Motifs
from microarray.core.parameters import Choice, Flag, Span, SpanLike, Threads, span_values
from microarray.core.progress import Progress, silent
from microarray.core.sequences import Alphabet, SequencesLike, as_sequences
from microarray.motif.common.settings import BackgroundOrder, Control, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.matrix_search.calling import any_number, at_most_one_each
from microarray.motif.matrix_search.discovery import Request, discover, widths_for
from microarray.motif.matrix_search.finder import Alignment, Finder, Trial
from microarray.motif.matrix_search.fitting import MODELS, Fit, Model
from microarray.motif.matrix_search.one_each import polished
from microarray.motif.matrix_search.proposals import Start, proposed_matrices
from microarray.motif.matrix_search.starts import blurred, framed, promising_starts
from microarray.motif.matrix_search.text import Text
from microarray.motif.matrix_search.two_blocks import TwoBlocks
from microarray.motif.windows import MOST_COLUMNS
from microarray.native.threads import map_tasks

SCREENED_WINDOWS = 1e8
TRIAL_ITERATIONS = 10
MOST_ITERATIONS = 50

Gap = Annotated[
    SpanLike | None,
    Span("Look for two blocks with so many letters between them; the width is then that of both together.", 0, 80),
]


@method("Lawrence and Reilly 1990, Proteins")
def em_motif(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    sites: Annotated[str, Choice("Sites in each sequence.", MODELS)] = "zero-or-one",
    start: Start = None,
    palindrome: Annotated[bool, Flag("Look only for motifs that are their own reverse complement.")] = False,
    gap: Gap = None,
    control: Control = None,
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find motifs by expectation maximisation, as MEME does.

    A matrix gives each window a chance of being a site, and the windows, weighted by those chances, give a better
    matrix. Many starts are tried, from enriched words and from single windows, unless one is given. Nothing is random.

    In Python, `start` is a consensus, a list of sites, a `Motif` or several.

    >>> em_motif(["TTGCATCGGA", "AGCATCGTTT", "CCTAGCATCG"], 6, strand="given")[0].consensus
    'GCATCG'
    """
    sequences, model = as_sequences(sequences), Model(sites, palindrome)
    if palindrome and not sequences.alphabet.is_nucleic:
        raise InputError("the sequences are protein, which has no palindromes")
    proposed = [] if start is None else proposed_matrices(start, sequences.alphabet)
    if proposed and width == "auto":
        width = tuple(sorted(set(map(len, proposed))))
    finder: Finder = ExpectationMaximization(model, proposed)
    if gap is not None:
        finder = TwoBlocks(span_values(gap), model, proposed)
        width = block_widths(width, span_values(gap)[-1], model, sequences.alphabet)
    request = Request(width, motifs, control, background_order, strand, mask_lowercase, threads, progress)
    return discover(finder, sequences, request)


def block_widths(width: SpanLike, longest_gap: int, model: Model, alphabet: Alphabet) -> tuple[int, ...]:
    """The widths that two blocks may have together."""
    if model.sites == "any":
        raise ParameterError("gap", "two blocks need one site, or zero or one, in each sequence")
    widths = tuple(each for each in widths_for(width, alphabet) if not (model.palindrome and each % 2))
    if not widths:
        raise ParameterError("width", "two blocks that make a palindrome need an even width")
    if (span := widths[-1] + longest_gap) > MOST_COLUMNS:
        raise LimitError(f"two blocks and their gap can span {MOST_COLUMNS} letters at most, not {span}")
    return widths


@dataclass(frozen=True)
class ExpectationMaximization(Finder):
    """EM from the proposed matrices, or from the best of many starts."""

    model: Model
    proposed: Sequence[Floats] = ()

    @property
    def is_searching(self) -> bool:
        return not self.proposed

    def propose(self, trial: Trial) -> list[Fit]:
        text, width = trial.text, trial.width
        if not self.proposed:
            return promising_starts(
                text, trial.words, width, self.model, trial.effort * SCREENED_WINDOWS, trial.threads
            )
        starts = [Fit(blurred(text, framed(text, matrix, width)), len(text) / 2) for matrix in self.proposed]
        return map_tasks(partial(self.model.improve, text, iterations=TRIAL_ITERATIONS), starts, trial.threads)

    def reframe(self, text: Text, fit: Fit, widths: Sequence[int]) -> Fit:
        is_as_proposed = self.proposed and len(widths) == 1
        return fit if is_as_proposed else super().reframe(text, fit, widths)

    def refine(self, text: Text, fit: Fit) -> Alignment:
        fit = self.model.improve(text, fit, MOST_ITERATIONS)
        if self.model.sites == "any":
            return Alignment(fit, *any_number(text, fit, *self.model.posteriors(text, fit)))
        if self.model.sites == "zero-or-one":
            return Alignment(fit, *at_most_one_each(text, fit))
        sites = text.windows(fit.width).best_windows(fit.matrix)[0]
        if not (self.model.palindrome or self.proposed):
            sites = polished(text, sites, fit.width)
        return Alignment(fit, sites[sites >= 0])
