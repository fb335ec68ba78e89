"""Tompa's exhaustive search for words that more sequences hold than chance allows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from microarray.core.arrays import Codes, Sheet
from microarray.core.method import method
from microarray.core.motif import SIGNIFICANT, Motif, Motifs
from microarray.core.parameters import Integer, Span, SpanLike, Threads
from microarray.core.progress import Progress, silent
from microarray.core.sequences import Alphabet, SequencesLike, as_sequences
from microarray.motif._strings.chances import MarkovNull
from microarray.motif._strings.control import control_nulls
from microarray.motif._strings.counting import Segments, segments_of
from microarray.motif._strings.merging import Alignment, merge_words
from microarray.motif._strings.plan import motif_widths, word_families
from microarray.motif._strings.ranking import Null, log_corrections, rank_words
from microarray.motif._strings.words import Counts, Family, Word
from microarray.motif.common.overlaps import resemble
from microarray.motif.common.search import Search, cut_in_pieces, piece_length, piece_note, prepare_search
from microarray.motif.common.settings import BackgroundOrder, Control, Genes, MaskLowercase, MotifCount, Strand, Width
from microarray.motif.common.sites import SMALLEST_P_VALUE, build_motif, ranked_motifs
from microarray.native.threads import check_interrupt, thread_count

LISTED_WORDS = 100
FEWEST_TELLING_SEQUENCES = 4
TRIES_PER_MOTIF = 4  # a word may lead back to an earlier motif
LOG_SIGNIFICANT = math.log(SIGNIFICANT)

Mismatches = Annotated[int | None, Integer("Substitutions allowed in a word, 0 or 1; by default both are tried.", 0, 1)]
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
    threads: Threads = None,
    progress: Progress = silent,
) -> Motifs:
    """Find motifs by testing every short word.

    Counts the sequences that hold each word of 5 to 8 bases, exactly or with one mismatch, and each spaced
    pair such as CGG-N11-CCG. The most significant word, the words that overlap it and the flanks that
    their sites share become one motif. words.tsv lists the best words.

    In Python, that table is `sheets["words.tsv"]` of the result.

    >>> flanks = ["ACT", "GGA", "TTC", "CAG", "ATG", "GCC", "TGT", "CAA"]
    >>> found = strings([before + "TGACCGTA" + after for before, after in zip(flanks, flanks[::-1])])
    >>> found[0].consensus
    'TGACCGTA'
    """
    given, threads = as_sequences(sequences), thread_count(threads)
    widths = motif_widths(given.alphabet, width)
    search = prepare_search(
        given,
        widths[0],
        control=control,
        genes=genes,
        background_order=background_order,
        strand=strand,
        mask_lowercase=mask_lowercase,
        threads=threads,
    )
    given = search.source
    piece = piece_length(given, widths) if search.control is None else None
    length = piece or len(search.codes) / len(given)
    families = word_families(given.alphabet, search.both_strands, length, width, mismatches, spacer)
    if search.control is None:
        null: Null = MarkovNull(search.background)
        counts = count_words(segments_in(search, search.codes, piece), families, threads, progress)
    else:
        null = against_control = control_nulls([search, search.control], families, threads, progress)[0]
        counts = against_control.counts
    word_search = WordSearch(search, widths, null, log_corrections(families), counts, piece)
    found, words = word_search.run(motifs, threads=threads, progress=progress)
    if piece:
        search = replace(search, notes=(*search.notes, piece_note(piece)))
    elif len(given) < FEWEST_TELLING_SEQUENCES:
        advice = "a word counts once in a sequence, so few sequences prove little; em and gibbs-motif count every site"
        search = replace(search, notes=(*search.notes, advice))
    return ranked_motifs(search, found, {"words.tsv": word_sheet(words, given.alphabet)})


@dataclass(frozen=True, eq=False)
class WordSearch:
    """One set of sequences, with its words counted."""

    search: Search
    widths: Sequence[int]
    null: Null
    corrections: Mapping[Family, float]
    counts: Mapping[Family, Counts]
    piece: int | None = None  # the length of the pieces that count as sequences

    def run(
        self, wanted: int, *, only_significant: bool = False, threads: int = 1, progress: Progress = silent
    ) -> tuple[list[Motif], list[Word]]:
        """The motifs, each sought after erasing the last; and the best words before any erasing."""
        codes, found = self.search.codes.copy(), list[Motif]()
        segments = segments_in(self.search, codes, self.piece)
        words = first_words = rank_words(segments, self.counts, self.null, self.corrections, LISTED_WORDS, threads)
        for _ in range(wanted * TRIES_PER_MOTIF):
            check_interrupt()
            significant = [word for word in words if word.log_p_value < LOG_SIGNIFICANT]
            if not (significant if only_significant else words):
                break
            whole = segments_in(self.search, codes) if self.piece else segments
            sites, matches = merge_words(self.search, whole, words[0], significant[1:], self.widths, threads)
            if len(sites.starts):
                motif = build_motif(self.search, *sites, words[0].log_p_value, scores={"z": words[0].z})
                if not any(resemble(motif, earlier) for earlier in found):
                    found.append(motif)
            progress("Motifs", len(found), wanted)
            if len(found) == wanted:
                break
            erase(codes, self.search.alphabet, sites, matches)
            segments = segments_in(self.search, codes, self.piece)
            counts = count_words(segments, list(self.counts), threads)
            words = rank_words(segments, counts, self.null, self.corrections, LISTED_WORDS, threads)
        return found, first_words


def segments_in(search: Search, codes: Codes, piece: int | None = None) -> Segments:
    """The runs of letters in the search's codes, or in a copy with sites erased; by sequence, or else by piece."""
    if piece is None:
        return segments_of(codes, search.offsets, search.alphabet.size, search.order)
    bounds, cut = cut_in_pieces(search.offsets, piece), codes.copy()
    cut[bounds[1:] - 1] = search.alphabet.size
    return segments_of(cut, bounds, search.alphabet.size, np.arange(len(bounds) - 1))


def count_words(
    segments: Segments, families: Sequence[Family], threads: int, progress: Progress = silent
) -> Mapping[Family, Counts]:
    """For every word, the number of sequences that hold it."""
    return {family: table[0] for family, table in segments.count_words(families, threads, progress).items()}


def erase(codes: Codes, alphabet: Alphabet, *alignments: Alignment) -> None:
    """Put non-letters in place of some sites."""
    for sites in alignments:
        codes[sites.starts[:, None] + np.arange(sites.width)] = alphabet.size


def word_sheet(words: Sequence[Word], alphabet: Alphabet) -> Sheet:
    """The words by falling z-score."""
    words = sorted(words, key=lambda word: -round(word.z, 6))
    return {
        "word": [alphabet.decode(word.pattern) for word in words],
        "sequences": [word.sequences for word in words],
        "expected": [word.expected for word in words],
        "z": [word.z for word in words],
        "mismatches": [word.family.mismatches for word in words],
        "p_value": [max(math.exp(min(word.log_p_value, 0)), SMALLEST_P_VALUE) for word in words],
    }
