"""Tompa's exhaustive search for the k-mers that more sequences hold than chance allows."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.method import method
from microarray.core.motif import Motif, Motifs
from microarray.core.parameters import Integer, Polish, Span, SpanLike, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.sequences import Alphabet, SequencesLike, as_sequences
from microarray.motif._strings.markov import MarkovNull
from microarray.motif._strings.matched import MatchedNull, Pool
from microarray.motif._strings.merging import Sites, matches_of, merge_into_pwm
from microarray.motif._strings.ranking import Kmer, highest
from microarray.motif._strings.vocabulary import Family, Vocabulary, choose_vocabulary, motif_widths
from microarray.motif.common.calibration import CalibratedTest
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.inputs import encode_with_control, piece_length, piece_note
from microarray.motif.common.kmers import Counts
from microarray.motif.common.overlaps import resemble
from microarray.motif.common.settings import BackgroundOrder, Control, Genes, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.common.sites import SMALLEST_P_VALUE, build_motif, ranked_motifs, with_p_value
from microarray.native.threads import map_tasks, thread_count

LISTED_KMERS = 100
TESTED_IN_NULL_SET = 20  # only the best counts there, and the quick scores seldom rank it lower
TRIES_PER_MOTIF = 4  # a k-mer may lead back to an earlier motif
MIN_SEQUENCES = 4  # fewer get a note

POLISH_NOTE = "as a last step, each best k-mer was merged with those like it into a PWM; --no-polish leaves that out"
POLISH_SENTENCE = (
    "As a last step beyond the published method, each best k-mer, those like it and the flanks that their sites share "
    "were merged into a position weight matrix; the p-value remains the k-mer's."
)

Null = MarkovNull | MatchedNull

Mismatches = Annotated[
    int | None, Integer("Substitutions allowed in a k-mer, 0 or 1; by default both are tried.", 0, 1)
]
Spacer = Annotated[
    SpanLike,
    Span("Letters between the two triplets of a spaced pair; 0 for no pairs. auto tries 1:20.", 0, 24, auto=True),
]


@method("Tompa 1999, Proc. Int. Conf. Intell. Syst. Mol. Biol.")
def strings(
    sequences: SequencesLike,
    width: Width = "auto",
    *,
    motifs: MotifCount = 1,
    mismatches: Mismatches = None,
    spacer: Spacer = "auto",
    control: Control = None,
    genes: Genes = None,
    background_order: BackgroundOrder = None,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    polish: Polish = True,
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find motifs by testing every k-mer.

    Counts the sequences that hold each k-mer of 5 to 8 bases, exactly or with one mismatch, and each spaced pair
    such as CGG-N11-CCG. As a last step, the most significant k-mer, those like it and the flanks that their sites
    share are merged into a position weight matrix (PWM). words.tsv lists the best k-mers.

    In Python, that table is `sheets["words.tsv"]` of the result.

    >>> flanks = ["ACT", "GGA", "TTC", "CAG", "ATG", "GCC", "TGT", "CAA"]
    >>> found = strings([before + "TGACCGTA" + after for before, after in zip(flanks, flanks[::-1])])
    >>> found[0].consensus
    'TGACCGTA'
    """
    given, threads = as_sequences(sequences), thread_count(threads)
    widths = motif_widths(given.alphabet, width)
    searched, others = encode_with_control(
        given,
        widths[0],
        control=control,
        genes=genes,
        background_order=background_order,
        strand=strand,
        mask_lowercase=mask_lowercase,
        threads=threads,
    )
    searched = searched.in_content_order()
    piece = piece_length(searched.source, widths) if others is None else None
    units = _in_pieces(searched, piece)
    vocabulary = choose_vocabulary(units, width, mismatches, spacer)
    if others is None:
        null: Null = MarkovNull(units, vocabulary)
    else:
        null = Pool.of([units, others], vocabulary, partial(count_sequences, vocabulary, threads, progress)).null_for(0)

    found: list[Found] = []
    for each in search(searched, null, widths, motifs, polish, piece, threads, progress):
        found.append(each)
        progress("Finding motifs", len(found), motifs)
    test = CalibratedTest(partial(_null_score, null), threads)
    tested = [with_p_value(each.motif, test.log_p_value(-each.kmers[0].log_p_value)) for each in found]

    notes = [POLISH_NOTE] * polish + ([piece_note(piece)] if piece else [])
    if len(units) < MIN_SEQUENCES:
        notes.append("a k-mer counts once in a sequence, so few sequences prove little; gibbs-motif counts every site")
    if len(found) < motifs:
        notes.append(f"found {counted(len(found), 'motif')} of the {motifs} asked for")
    procedure = [vocabulary.description, test.description] + [POLISH_SENTENCE] * polish
    searched = dataclasses.replace(
        searched, notes=(*searched.notes, *notes), procedure=(*searched.procedure, *procedure)
    )
    return ranked_motifs(searched, tested, {"words.tsv": kmer_sheet(found[0].kmers if found else [], given.alphabet)})


class Found(NamedTuple):
    """A motif with Bonferroni's p-value, and the best k-mers of its search."""

    motif: Motif
    kmers: list[Kmer]


def search(
    sequences: EncodedSequences,
    null: Null,
    widths: Sequence[int],
    wanted: int,
    polish: bool,
    piece: int | None = None,
    threads: int = 1,
    progress: Progress = silent,
    max_log_p_value: float = math.inf,
) -> Iterator[Found]:
    """Up to so many distinct motifs, each sought after erasing the last."""
    earlier: list[Motif] = []
    for _ in range(wanted * TRIES_PER_MOTIF):
        kmers = best_kmers(_in_pieces(sequences, piece), null, LISTED_KMERS, threads, silent if earlier else progress)
        if not kmers or kmers[0].log_p_value >= max_log_p_value:
            return
        matches = matches_of(sequences, kmers[0])
        sites = _mostly_forward(sequences, merge_into_pwm(sequences, kmers[0], widths) if polish else matches)
        motif = build_motif(sequences, *sites, kmers[0].log_p_value, scores={"z": kmers[0].z})
        if motif.sites and not any(resemble(motif, other) for other in earlier):
            earlier.append(motif)
            yield Found(motif, kmers)
        if len(earlier) == wanted:
            return
        sequences = sequences.without_sites(sites.starts, sites.width).without_sites(matches.starts, matches.width)


def best_kmers(
    sequences: EncodedSequences, null: Null, count: int, threads: int = 1, progress: Progress = silent
) -> list[Kmer]:
    """About the `count` most significant k-mers, the best first.

    Tompa's steps are to count the sequences with a match, to work out how many are expected, and to take z-scores.
    """
    vocabulary = null.vocabulary
    observed = null.known_counts(sequences) if isinstance(null, MatchedNull) else None
    if observed is None:
        observed = count_sequences(vocabulary, threads, progress, sequences)
    kmers = shortlist(sequences, null, observed, count)
    if not len(kmers):
        return []
    counts = observed[kmers]
    expected, variances = null.expected_counts(sequences, kmers)
    z = z_scores(counts, expected, variances)

    log_p_values = null.log_p_values(kmers, counts.astype(np.float64), expected) + vocabulary.log_corrections[kmers]
    columns = (column.tolist() for column in (counts, expected, z, log_p_values))
    tested = map(Kmer, *zip(*vocabulary.entries(kmers), strict=True), *columns)
    # By p-value, since two or three chance matches give a rare k-mer a high z. Rounding settles ties on any processor.
    return sorted(tested, key=lambda kmer: round(kmer.log_p_value, 4))


def count_sequences(
    vocabulary: Vocabulary, threads: int, progress: Progress, sequences: EncodedSequences, groups: Indices | None = None
) -> Counts:
    """For every k-mer, the number of sequences with a match; with `groups`, in each of those."""

    def count(family: Family) -> Counts:
        codes, mismatch = vocabulary.codes(family), family.mismatches > 0
        return counter.sequences_with(family.shape, codes, mismatch=mismatch, groups=groups)

    counter = sequences.kmers
    return np.hstack(map_tasks(count, vocabulary.families, threads, progress=progress, stage="Counting k-mers"))


def shortlist(sequences: EncodedSequences, null: Null, observed: Counts, count: int) -> Indices:
    """The k-mers that are worth the exact probabilities."""
    scores = null.quick_scores(sequences, observed.astype(np.float32)) - null.vocabulary.log_corrections
    return highest(np.where(observed > 0, scores, np.float32(-np.inf)), count)


def z_scores(observed: Counts, expected: Floats, variances: Floats) -> Floats:
    """Standard deviations by which each count exceeds its mean."""
    z: Floats = (observed - expected) / np.sqrt(np.maximum(variances, 1e-12))
    return z


class PooledSearch:
    """The search of each of several sets against all the others, for which the k-mers are counted only once.

    `settings` are the keywords of `strings`. Null sets for every set would take too long, so p-values are bounds.
    """

    def __init__(
        self, sets: Mapping[int, EncodedSequences], settings: Mapping[str, Any], threads: int, progress: Progress
    ) -> None:
        largest, self._labels, self._settings = max(sets.values(), key=len), list(sets), settings
        vocabulary = choose_vocabulary(largest, settings["width"], settings["mismatches"], settings["spacer"])
        self._pool = Pool.of(list(sets.values()), vocabulary, partial(count_sequences, vocabulary, threads, progress))
        self.procedure = [vocabulary.description, "P-values have Bonferroni's correction for the k-mers tried."]
        self.procedure += [POLISH_SENTENCE] * settings["polish"]

    @staticmethod
    def min_width(alphabet: Alphabet, width: SpanLike) -> int:
        """The least width of a motif, for which the sets are to be encoded."""
        return motif_widths(alphabet, width)[0]

    def motifs_below(self, p_value: float, label: int) -> list[Motif]:
        """The motifs of one set, up to the first that fails to reach this p-value."""
        null, settings = self._pool.null_for(self._labels.index(label)), self._settings
        widths, limit = motif_widths(null.sequences.alphabet, settings["width"]), math.log(p_value)
        found = search(null.sequences, null, widths, settings["motifs"], settings["polish"], max_log_p_value=limit)
        return [each.motif for each in found]


def kmer_sheet(kmers: Sequence[Kmer], alphabet: Alphabet) -> Sheet:
    """`words.tsv`: the k-mers by falling z-score."""
    kmers = sorted(kmers, key=lambda kmer: -round(kmer.z, 4))
    return {
        "word": [alphabet.decode(kmer.family.shape.pattern(kmer.code, alphabet.size)) for kmer in kmers],
        "sequences": [kmer.sequences for kmer in kmers],
        "expected": [kmer.expected for kmer in kmers],
        "z": [kmer.z for kmer in kmers],
        "mismatches": [kmer.family.mismatches for kmer in kmers],
        "p_value": [max(math.exp(min(kmer.log_p_value, 0)), SMALLEST_P_VALUE) for kmer in kmers],
    }


def _null_score(null: Null, random: np.random.Generator) -> float:
    drawn = null.draw(random)
    kmers = best_kmers(drawn.sequences, drawn, TESTED_IN_NULL_SET)
    return -kmers[0].log_p_value if kmers else -math.inf


def _in_pieces(sequences: EncodedSequences, length: int | None) -> EncodedSequences:
    """Taking the pieces parts them with non-letters, so that each is a sequence of its own."""
    if length is None:
        return sequences
    pieces = sequences.in_pieces(length)
    return pieces.take(np.arange(len(pieces)))


def _mostly_forward(sequences: EncodedSequences, sites: Sites) -> Sites:
    """Reverse-complemented if the sites, as given, favour the reverse strand by over two standard deviations."""
    reverse = sequences.in_source(*sites)[1]
    is_reversed = 2 * int(reverse.sum()) - len(reverse) > 2 * math.sqrt(len(reverse))
    return sites._replace(reverse=sites.reverse ^ is_reversed)
