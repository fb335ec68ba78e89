"""Which families of words a search tries."""

from collections.abc import Sequence
from typing import NamedTuple

from microarray.core.errors import InputError, ParameterError
from microarray.core.parameters import SpanLike, span_values
from microarray.core.sequences import Alphabet
from microarray.motif._strings.words import Family

PAIR_LETTERS = 6
USUAL_SPACERS = range(1, 21)
WIDEST_UNASKED = 30
MOST_CHANCE_MATCHES = 1.5  # in a sequence; with more, nearly every sequence holds every word


class WordWidths(NamedTuple):
    """For one kind of alphabet."""

    usual: range
    narrowest_with_mismatch: int
    widest: int


NUCLEIC_WORDS = WordWidths(range(5, 9), 6, 10)
PROTEIN_WORDS = WordWidths(range(3, 5), 4, 4)


def word_widths(alphabet: Alphabet) -> WordWidths:
    """The widths of words for an alphabet."""
    return NUCLEIC_WORDS if alphabet.is_nucleic else PROTEIN_WORDS


def motif_widths(alphabet: Alphabet, width: SpanLike) -> Sequence[int]:
    """The widths that a motif may have, with its flanks."""
    return range(word_widths(alphabet).usual[0], WIDEST_UNASKED + 1) if width == "auto" else span_values(width)


def word_families(
    alphabet: Alphabet, both_strands: bool, length: float, width: SpanLike, mismatches: int | None, spacer: SpanLike
) -> list[Family]:
    """The families for some settings and sequences of about this length, those slowest to count first."""
    size, words, widths = alphabet.size, word_widths(alphabet), motif_widths(alphabet, width)
    plain = (words.usual if widths[-1] > words.widest else widths)[::-1]

    def is_telling(letters: int) -> bool:
        chance_matches = length * (1 + both_strands) * (1 + letters * (size - 1)) / size**letters
        return letters >= words.narrowest_with_mismatch and chance_matches <= MOST_CHANCE_MATCHES

    loose = [letters for letters in plain if mismatches == 1 or (mismatches is None and is_telling(letters))]
    families = [Family(size, both_strands, letters, mismatches=1) for letters in loose]
    if mismatches != 1:
        families += [Family(size, both_strands, letters) for letters in plain]
    if spacer != "auto":
        spacers = _checked_spacers(alphabet, span_values(spacer), widths[-1])
    elif alphabet.is_nucleic and mismatches != 1 and widths[-1] > words.widest:
        spacers = [gap for gap in USUAL_SPACERS if PAIR_LETTERS + gap <= widths[-1]]
    else:
        spacers = []
    return families + [Family(size, both_strands, PAIR_LETTERS, spacer=gap) for gap in spacers]


def _checked_spacers(alphabet: Alphabet, spacers: Sequence[int], widest: int) -> list[int]:
    if spacers[-1] and not alphabet.is_nucleic:
        raise InputError("the sequences are protein, and spaced pairs are for DNA and RNA")
    if spacers[-1] and PAIR_LETTERS + spacers[-1] > widest:
        raise ParameterError("spacer", f"a pair around {spacers[-1]} letters is wider than the width, {widest}")
    return [gap for gap in spacers if gap]
