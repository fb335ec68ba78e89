"""What the four matrix finders share: trying widths, ranking candidates, testing the best, and erasing it."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes
from microarray.core.errors import LimitError
from microarray.core.motif import SIGNIFICANT, Motifs
from microarray.core.parameters import SpanLike, span_values
from microarray.core.phrases import counted
from microarray.core.progress import Progress
from microarray.core.sequences import Alphabet, SequencesLike, as_sequences
from microarray.motif.common.background import LETTERS_PER_PARAMETER, Background, fit_background
from microarray.motif.common.search import PIECE, Search, piece_length, piece_note, prepare_search, threads_for
from microarray.motif.common.sites import ranked_motifs
from microarray.motif.matrix_search.finder import Alignment, Finder
from microarray.motif.matrix_search.fitting import STRONG, Fit, Model, best_first
from microarray.motif.matrix_search.pattern_test import PatternTest
from microarray.motif.matrix_search.scouting import Scouted, scout, trials_for
from microarray.motif.matrix_search.splitting import sites_of_another_kind
from microarray.motif.matrix_search.text import Text, lay_out
from microarray.motif.windows import MOST_COLUMNS
from microarray.native.threads import map_tasks, thread_count

BASE_WIDTHS, RESIDUE_WIDTHS = range(6, 25), range(6, 31)
SAMPLED_POSITIONS = 500_000  # a larger input is searched in a sample, and only the best motifs are fitted to all of it
FEWEST_FOR_THREADS = 10_000  # positions; below this, tasks are too brief to gain
FINALISTS, FINALISTS_WITH_CONTROL, CANDIDATES_WITH_CONTROL = 3, 2, 8
CONTENDING = 0.3  # of a strong motif's evidence, which another needs to be a finalist
REFITTING_ITERATIONS = 4
REFRAMED_BONUS = 8  # nats; a motif keeps its trial width only if the other tells it from the control far worse
LEAST_CHAIN_GAIN = 45  # nats; a chain that explains less mostly learns the motif, and too little to pass for one
HIGHEST_CONTROL_ORDER = 4


class Request(NamedTuple):
    """The settings that every matrix finder takes, already checked."""

    width: SpanLike
    motifs: int
    control: SequencesLike | None
    background_order: int | None
    strand: str | None
    mask_lowercase: bool
    threads: int | None
    progress: Progress


class Tested(NamedTuple):
    """An alignment, and the logarithm of its p-value, corrected for the whole search."""

    alignment: Alignment
    log_p_value: float


def discover(finder: Finder, sequences: SequencesLike, request: Request) -> Motifs:
    """The motifs that a finder finds, best first."""
    discovery = Discovery(finder.model, sequences, request)
    found = discovery.find(finder)
    alignments = finder.conclude(discovery.text, [tested.alignment for tested in found])
    if all(np.array_equal(final.sites, first.alignment.sites) for final, first in zip(alignments, found, strict=True)):
        found = [Tested(final, first.log_p_value) for final, first in zip(alignments, found, strict=True)]
    else:
        found = discovery.test_again(alignments)
    motifs = [alignment.motif(discovery.layout, discovery.text, log_p_value) for alignment, log_p_value in found]
    notes = [*discovery.search.notes, *discovery.notes]
    if len(motifs) < request.motifs:
        notes.append(f"found {counted(len(motifs), 'motif')} of the {request.motifs} asked for")
    return Motifs(ranked_motifs(discovery.search, motifs).motifs, tuple(notes))


class Discovery:
    """One search of some sequences."""

    def __init__(self, model: Model, sequences: SequencesLike, request: Request) -> None:
        sequences = as_sequences(sequences)
        self.model, self.request = model, request
        self.widths = widths_for(request.width, sequences.alphabet)
        self.threads = thread_count(request.threads) if sequences.offsets[-1] >= FEWEST_FOR_THREADS else 1
        self.search = prepare_search(
            sequences,
            self.widths[0],
            control=request.control,
            background_order=request.background_order,
            strand=request.strand,
            mask_lowercase=request.mask_lowercase,
            threads=self.threads,
        )
        self.layout, self.background = lay_out(self.search), search_background(self.search, request.background_order)
        self.control = None if request.control is None else PatternTest(self.search)
        # Where any number of sites may share a sequence, its ends mean little.
        self.piece = PIECE if model.sites == "any" else piece_length(sequences, self.widths)
        self.notes = [piece_note(self.piece)] if self.piece and model.sites != "any" else []
        self.text = self.text_of(self.search.codes)

    def text_of(self, codes: Codes) -> Text:
        """The text to search."""
        text = self.layout.text(codes, self.background, threads_for(self.search.sequences, self.threads))
        return text.in_pieces(self.piece) if self.piece else text

    def find(self, finder: Finder) -> list[Tested]:
        """The motifs, each sought after erasing the last. Against a control, until one is not significant."""
        found: list[Tested] = []
        codes = self.search.codes.copy()

        def report(share: float) -> None:
            self.request.progress("Finding motifs", round(100 * (len(found) + share)), 100 * self.request.motifs)

        while len(found) < self.request.motifs:
            text = self.look_at(codes)
            if text.longest_run < self.widths[0]:
                break
            alignment = finder.refine(text, self.best_fit(finder, text, report))
            if not len(alignment.sites):
                break
            if (apart := self.without_other_kind(finder, text, codes, alignment)) is not None:
                text, alignment = apart, finder.refine(apart, self.best_fit(finder, apart, lambda _: None))
            found.append(Tested(alignment, self.log_p_value(text, alignment.fit)))
            report(0)
            if self.control is not None and found[-1].log_p_value >= math.log(SIGNIFICANT):
                break
            self.erase(codes, alignment)
            finder = finder.after_motif()
        return found

    def without_other_kind(self, finder: Finder, text: Text, codes: Codes, alignment: Alignment) -> Text | None:
        """If an alignment merges two motifs, the text to search again, in which the rarer is hidden."""
        if self.model.sites != "any" or not finder.is_searching:
            return None
        if not len(others := sites_of_another_kind(text, alignment.sites, alignment.fit.width)):
            return None
        self.erase(hidden := codes.copy(), Alignment(alignment.fit, others))
        return self.look_at(hidden)

    def test_again(self, alignments: list[Alignment]) -> list[Tested]:
        """Measure motifs whose sites have changed since they were found, each after erasing the last."""
        found: list[Tested] = []
        codes = self.search.codes.copy()
        for alignment in alignments:
            text = self.look_at(codes)
            if len(alignment.sites) and text.longest_run >= alignment.fit.width:
                fit = self.model.assess(text, alignment.sites, alignment.fit.width)
                found.append(Tested(dataclasses.replace(alignment, fit=fit), self.log_p_value(text, fit)))
                self.erase(codes, alignment)
        return found

    def look_at(self, codes: Codes) -> Text:
        """The text of what is left of the input. The control is tested against that from now on."""
        if self.control is not None:
            self.control.look_at(codes)
        return self.text if np.array_equal(codes, self.search.codes) else self.text_of(codes)

    def best_fit(self, finder: Finder, text: Text, report: Callable[[float], None]) -> Fit:
        """The best motif of a text, at its best width."""
        # Searches run side by side, so each pass over the sample has one thread.
        sample = text.sample(SAMPLED_POSITIONS, self.widths[0])
        sample = dataclasses.replace(sample, threads=1) if sample.threads > 1 else sample
        widths = [width for width in self.widths if width <= sample.longest_run]
        scouted = Scouted(sample, [], 1, sample)
        if finder.is_searching:
            scouted = scout(sample, widths, self.model, self.worth, self.threads)
        fits, trials = [], trials_for(scouted, widths, self.threads)
        for done, trial in enumerate(trials, 1):
            fits += finder.for_sample(trial.text.size / text.size).propose(trial)
            report(done / (len(trials) + 1))
        best = self.best_reframed(finder, fits, scouted.sample, scouted.larger, widths)
        return best if scouted.larger.size == text.size else best.scaled(text.size / scouted.larger.size)

    def worth(self, fit: Fit, sample: Text) -> float:
        """The evidence for a motif in a sample; less, if the control has the motif too."""
        if self.control is None:
            return fit.evidence
        return min(fit.evidence, self.control.promise(fit) * sample.size / self.text.size)

    def best_reframed(self, finder: Finder, fits: list[Fit], searched: Text, text: Text, widths: Sequence[int]) -> Fit:
        """The best of the motifs found in a sample, once fitted to the text and given their best widths."""
        if self.control is None:
            fits = self.distinct(searched, fits, FINALISTS)
            if (best := fits[0].evidence) > STRONG:
                fits = [fit for fit in fits if fit.evidence > CONTENDING * best]
        else:
            promise = cache(self.control.promise)
            fits = sorted(self.distinct(searched, fits, CANDIDATES_WITH_CONTROL), key=promise)[-FINALISTS_WITH_CONTROL:]
        if searched is not text:
            starts = [fit.scaled(text.size / searched.size) for fit in fits]
            fits = map_tasks(partial(finder.refit, text, iterations=REFITTING_ITERATIONS), starts, self.threads)
        reframed = map_tasks(partial(finder.reframe, text, widths=widths), fits, self.threads)
        if self.control is None:
            return best_first(reframed)[0]
        return max(reframed + fits, key=lambda fit: promise(fit) + REFRAMED_BONUS * (fit in reframed))

    def distinct(self, text: Text, fits: list[Fit], count: int) -> list[Fit]:
        """The best few motifs, leaving out those whose sites lie mostly in a better one's."""
        chosen, is_taken = [], np.zeros(text.size, bool)
        for fit in best_first(fits):
            sites, chances = self.model.posteriors(text, fit)
            if chances[is_taken[sites // 2 + fit.width // 2]].sum() <= chances.sum() / 2:
                chosen.append(fit)
                is_taken[sites[chances > 0.1, None] // 2 + np.arange(fit.width)] = True
            if len(chosen) == count:
                break
        return chosen

    def log_p_value(self, text: Text, fit: Fit) -> float:
        """Against the control, or else against the background; corrected for the whole search."""
        if self.control is not None:
            return self.control.log_p_value(fit)
        evidence = fit.evidence
        if self.model.sites == "any":  # which asks more of a motif whose sites are spread over all the sequences
            spread = Model(palindrome=self.model.palindrome).improve(text, Fit(fit.matrix, fit.sites), 2)
            evidence = max(evidence, spread.evidence) - math.log(2)
        return math.log(len(self.widths)) - evidence

    def erase(self, codes: Codes, alignment: Alignment) -> None:
        """Put non-letters in place of the sites."""
        starts = self.layout.as_given(alignment.sites, alignment.lengths)[0]
        offsets = np.minimum(np.arange(np.max(alignment.lengths)), np.reshape(alignment.lengths, (-1, 1)) - 1)
        codes[starts[:, None] + offsets] = self.search.alphabet.size


def widths_for(width: SpanLike, alphabet: Alphabet) -> tuple[int, ...]:
    """The widths that a checked `Width` setting allows."""
    widths = tuple(BASE_WIDTHS if alphabet.is_nucleic else RESIDUE_WIDTHS) if width == "auto" else span_values(width)
    if widths[-1] > MOST_COLUMNS:
        raise LimitError(f"a matrix can be {MOST_COLUMNS} wide at most, not {widths[-1]}; try several narrower motifs")
    return widths


def search_background(search: Search, order: int | None) -> Background:
    """The input's own chain; or the control's, so that what the two share does not attract the search."""
    if search.control is None:
        is_idle = order is None and gain_per_letter(search.background) * len(search.codes) < LEAST_CHAIN_GAIN
        return Background(search.background.transitions[:1]) if is_idle else search.background
    if order is None and search.alphabet.is_nucleic:
        affordable = math.log(len(search.control.codes) / LETTERS_PER_PARAMETER, 4) - 1
        order = int(np.clip(affordable, 0, HIGHEST_CONTROL_ORDER))
    chain = fit_background(search.control.codes, search.alphabet, order, both_strands=search.both_strands)
    # The test matches composition, so the search should too.
    tilted = (table * search.background.frequencies / chain.frequencies for table in chain.transitions)
    return Background(tuple(table / table.sum(axis=1, keepdims=True) for table in tilted))


def gain_per_letter(chain: Background) -> float:
    """The nats by which a chain predicts a letter better than its letter frequencies do."""
    words = np.ones(1)
    for table in chain.transitions:
        words = (words[:, None] * table).ravel()
    return float(words @ np.log(chain.transitions[-1] / chain.frequencies).ravel())
