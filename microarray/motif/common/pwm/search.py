"""What goes before and after a finder's own algorithm: preparing the sequences, and testing and erasing each motif."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.errors import LimitError
from microarray.core.motif import SIGNIFICANT, Motifs
from microarray.core.parameters import SpanLike, span_values
from microarray.core.phrases import as_sentence, counted
from microarray.core.progress import Progress
from microarray.core.sequences import Alphabet, SequencesLike, as_sequences
from microarray.motif.common.background import Background
from microarray.motif.common.calibration import CalibratedTest, markov_null_set
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.inputs import MIN_PIECES, PIECE_LENGTH, encode_with_control, piece_length, piece_note
from microarray.motif.common.pwm.alignment import Alignment
from microarray.motif.common.pwm.control import Contrast, MatchedPool
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.sites import ranked_motifs, site_letters
from microarray.motif.windows import MAX_WIDTH
from microarray.native.threads import thread_count

BASE_WIDTHS, RESIDUE_WIDTHS = range(6, 25), range(6, 31)

Align = Callable[[Target], Alignment | None]


def widths_for(width: SpanLike, alphabet: Alphabet) -> tuple[int, ...]:
    """The widths that a checked `Width` setting allows."""
    widths = tuple(BASE_WIDTHS if alphabet.is_nucleic else RESIDUE_WIDTHS) if width == "auto" else span_values(width)
    if widths[-1] > MAX_WIDTH:
        raise LimitError(f"a PWM can be {MAX_WIDTH} wide at most, not {widths[-1]}; try several narrower motifs")
    return tuple(widths)


def allowed_widths(sequences: EncodedSequences, widths: Sequence[int]) -> tuple[int, ...]:
    """Those for which the sequences have a window."""
    longest = sequences.longest_run(widths[-1])
    return tuple(width for width in widths if width <= longest)


def corrected_score(alignment: Alignment | None, widths: Sequence[int]) -> float:
    """What the test takes: minus the logarithm of a bound on the p-value, which allows for each width."""
    return -math.inf if alignment is None else alignment.score - math.log(len(widths))


def justified_background(sequences: EncodedSequences) -> Background:
    """Their chain, cut to the order with the best BIC. Where a higher one explains little, that is mostly the motif."""
    kmers, criteria, letters = np.ones(1), [], len(sequences.codes)
    for table in sequences.background.transitions:
        kmers = (kmers[:, None] * table).ravel()
        criteria.append(letters * kmers @ np.log(table).ravel() - (table.size - len(table)) * math.log(letters) / 2)
    return Background(sequences.background.transitions[: np.argmax(criteria) + 1])


class MotifSearch:
    """The input of a finder, in an order that its letters decide, with its control and the test of its motifs."""

    def __init__(
        self,
        sequences: SequencesLike,
        width: SpanLike,
        control: SequencesLike | None,
        genes: Iterable[str] | None,
        background_order: int | None,
        strand: str | None,
        mask_lowercase: bool,
        threads: int | None,
        *,
        any_number: bool = False,
    ) -> None:
        sequences = as_sequences(sequences)
        self.widths, self.threads = widths_for(width, sequences.alphabet), thread_count(threads)
        searched, others = encode_with_control(
            sequences,
            self.widths[0],
            control=control,
            genes=genes,
            background_order=background_order,
            strand=strand,
            mask_lowercase=mask_lowercase,
            keep_control_copies=True,
            threads=self.threads,
        )
        self.notes: list[str] = []
        self.is_order_given = background_order is not None
        if any_number and others is None:  # the evidence counts two sites in a sequence, so it needs several pieces
            piece: int | None = max(min(len(searched.codes) // MIN_PIECES, PIECE_LENGTH + 1), 2 * self.widths[-1])
        elif piece := piece_length(searched.source, self.widths):
            self.notes.append(piece_note(piece))

        def arranged(encoded: EncodedSequences) -> EncodedSequences:
            return encoded.in_content_order().in_pieces(piece) if piece else encoded.in_content_order()

        self.sequences = arranged(searched)
        self.pool = None if others is None else MatchedPool(self.sequences, arranged(others), background_order)
        if self.pool is not None:
            self.notes.append(
                f"the background is a Markov chain of order {self.pool.chain.order}, fitted to input and control; "
                f"{counted(len(self.pool.sequences) - len(self.sequences), 'control sequence')} of similar length and "
                "GC content judged the motifs"
            )
        self.test: CalibratedTest | None = None
        self.first = self.target(self.sequences)
        if (order := self.first.sequences.background.order) < searched.background.order:
            self.notes.append(
                f"sites were scored against a Markov chain of order {order}, since a higher order fits no better by BIC"
            )

    def target(self, sequences: EncodedSequences, number: int = 0, members: Indices | None = None) -> Target:
        """For the input, with earlier motifs erased; or for a null set, which has these members of the pool."""
        widths = allowed_widths(sequences, self.widths)
        if self.pool is None:
            if not self.is_order_given:
                sequences = sequences.with_background(justified_background(sequences))
            return Target(sequences, sequences.probabilities, widths, None, number)
        contrast = Contrast(self.pool, np.arange(len(sequences)) if members is None else members)
        return Target(sequences, self.pool.probabilities(sequences), widths, contrast, number)

    def null_score(self, align: Align, random: np.random.Generator) -> float:
        """The score of the motif that the finder finds in a null set."""
        if self.pool is None:
            target = self.target(markov_null_set(self.sequences, random))
        else:
            members = self.pool.draw(random)
            drawn = self.pool.sequences.take(members).without_copies()
            target = self.target(drawn.in_content_order(), members=members)
        return corrected_score(align(dataclasses.replace(target, is_null=True)) if target.widths else None, self.widths)

    def log_p_value(self, alignment: Alignment) -> float:
        """Of a motif that `find` has found."""
        assert self.test is not None
        return self.test.log_p_value(corrected_score(alignment, self.widths), self.explained_by_order(alignment))

    def explained_by_order(self, alignment: Alignment) -> float:
        """The evidence that sites owe to being scored against a lower order than that of the null sets."""
        full, scored, fit = self.sequences.background, self.first.sequences.background, alignment.fit
        if scored.order == full.order:
            return 0
        sites, width = (fit, fit.width) if fit else (alignment, int(np.min(alignment.lengths)))
        letters = site_letters(self.sequences.codes, sites.sites // 2, sites.sites % 2 == 1, width)
        assert sites.posteriors is not None
        gains = full.log_probabilities(letters) - scored.log_probabilities(letters)
        return max(float((sites.posteriors * gains).sum()), 0)

    def find(self, align: Align, count: int, progress: Progress) -> list[Alignment]:
        """So many motifs, each sought after erasing the last; against a control, until one is not significant."""
        self.test = self.test or CalibratedTest(partial(self.null_score, align), self.threads)
        found, remaining = list[Alignment](), self.sequences
        for number in range(count):
            progress("Finding motifs", number, count)
            if found:
                remaining = remaining.without_sites(found[-1].starts, found[-1].lengths)
            target = self.target(remaining, number) if found else self.first
            alignment = align(target) if target.widths else None
            self.notes += target.notes
            if alignment is None or not len(alignment.sites):
                break
            found.append(alignment)
            if self.log_p_value(alignment) >= math.log(SIGNIFICANT) and self.pool is not None:
                break
        progress("Finding motifs", count, count)
        return found

    def result(self, alignments: Sequence[Alignment], count: int) -> Motifs:
        """The motifs, best first, with every choice that led to them."""
        assert self.test is not None
        motifs = [each.motif(self.sequences, self.first, self.log_p_value(each)) for each in alignments]
        choices = list(dict.fromkeys(self.notes))
        if len(self.widths) > 1:
            choices.append(f"the width was chosen from {self.widths[0]} to {self.widths[-1]} by each column's evidence")
        sentences = list(map(as_sentence, choices))
        if len(motifs) < count:
            choices.append(f"found {counted(len(motifs), 'motif')} of the {count} asked for")
        procedure = (*self.sequences.procedure, *sentences, self.test.description)
        described = dataclasses.replace(self.sequences, notes=(*self.sequences.notes, *choices), procedure=procedure)
        return ranked_motifs(described, motifs)
