"""Which k-mers a search tries, and what it pays for trying so many."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Flags, Indices, Singles
from microarray.core.errors import InputError, ParameterError
from microarray.core.parameters import SpanLike, span_values
from microarray.core.phrases import listed
from microarray.core.sequences import Alphabet
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.kmers import KmerCodes, Shape, code_of, letters_of, reverse_complements, with_one_mismatch

PAIR_LETTERS, DEFAULT_SPACERS = 6, range(1, 21)  # the dyads of van Helden et al. 2000
MAX_DEFAULT_WIDTH = 30  # as in STREME
MAX_CHANCE_MATCHES = 1.5  # in a sequence; with more, about four sequences in five hold any k-mer
MIN_REPEAT = 5  # letters; four, such as ATAT, are no repeat yet
MIN_FLAWED_REPEAT = 7  # at fewer letters, real motifs such as AGGGG are one letter from a repeat


class Lengths(NamedTuple):
    """Of k-mers, for one kind of alphabet. A table of all the longest has about a million entries or fewer."""

    default: range
    min_with_mismatch: int
    longest: int


NUCLEIC_LENGTHS, PROTEIN_LENGTHS = Lengths(range(5, 9), 6, 10), Lengths(range(3, 5), 4, 4)


class Family(NamedTuple):
    """All k-mers of one shape, matched exactly or with up to one mismatch."""

    shape: Shape
    mismatches: int = 0


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The k-mers of some families, numbered in one run. Each stands for both its strands, and none is a repeat."""

    families: Sequence[Family]
    size: int  # of the alphabet
    both_strands: bool

    def codes(self, family: Family) -> KmerCodes:
        """The k-mers of a family, in order."""
        return _tested_kmers(self.size, family.shape.k, self.both_strands)[0]

    def gc_counts(self, family: Family) -> Codes:
        """The number of letters G and C in each."""
        return _tested_kmers(self.size, family.shape.k, self.both_strands)[1]

    @cached_property
    def offsets(self) -> Indices:
        """The number of each family's first k-mer, and then that of all."""
        return np.cumsum([0, *(len(self.codes(family)) for family in self.families)])

    def entries(self, numbers: Indices) -> list[tuple[Family, int]]:
        """The family and the code of some k-mers."""
        owners = np.searchsorted(self.offsets, numbers, side="right") - 1
        families = [self.families[owner] for owner in owners.tolist()]
        places = (numbers - self.offsets[owners]).tolist()
        return [(family, int(self.codes(family)[place])) for family, place in zip(families, places, strict=True)]

    @cached_property
    def log_corrections(self) -> Singles:
        """Bonferroni's factor for each k-mer. The families share the error equally, all spaced pairs as one."""
        is_pair = np.array([family.shape.spacer > 0 for family in self.families])
        sizes, shares = np.diff(self.offsets), np.count_nonzero(~is_pair) + is_pair.any()
        return np.repeat(np.log(shares * np.where(is_pair, sizes[is_pair].sum(), sizes), dtype=np.float32), sizes)

    @property
    def description(self) -> str:
        """A sentence for a methods section."""
        exact, loose = (
            sorted(shape.k for shape, allowed in self.families if allowed == mismatches and not shape.spacer)
            for mismatches in (0, 1)
        )
        spacers = [shape.spacer for shape, _ in self.families if shape.spacer]
        kinds = {
            f"k-mers of {_range_text(exact)} letters": exact,
            f"k-mers of {_range_text(loose)} letters with up to one mismatch": loose,
            f"pairs of triplets {_range_text(spacers)} letters apart": spacers,
        }
        return f"The search tried {'; '.join(text for text, values in kinds.items() if values)}."


def motif_widths(alphabet: Alphabet, width: SpanLike) -> Sequence[int]:
    """The widths that a motif may have, with its flanks."""
    return range(_lengths(alphabet).default[0], MAX_DEFAULT_WIDTH + 1) if width == "auto" else span_values(width)


def choose_vocabulary(
    sequences: EncodedSequences, width: SpanLike, mismatches: int | None, spacer: SpanLike
) -> Vocabulary:
    """The k-mers for some settings, with the families that are slowest to count first."""
    alphabet, size = sequences.alphabet, sequences.alphabet.size
    lengths, widths = _lengths(alphabet), motif_widths(alphabet, width)
    ks = (lengths.default if widths[-1] > lengths.longest else widths)[::-1]

    def is_informative_with_mismatch(k: int) -> bool:
        windows = sequences.strands * len(sequences.codes) / len(sequences)
        return k >= lengths.min_with_mismatch and windows * (1 + k * (size - 1)) / size**k <= MAX_CHANCE_MATCHES

    loose = [k for k in ks if mismatches == 1 or (mismatches is None and is_informative_with_mismatch(k))]
    families = [Family(Shape(k), 1) for k in loose] + [Family(Shape(k)) for k in ks if mismatches != 1]
    if spacer != "auto":
        spacers = _checked_spacers(alphabet, span_values(spacer), widths[-1])
    elif alphabet.is_nucleic and mismatches != 1 and widths[-1] > lengths.longest:
        spacers = [length for length in DEFAULT_SPACERS if PAIR_LETTERS + length <= widths[-1]]
    else:
        spacers = []
    families += [Family(Shape(PAIR_LETTERS, length)) for length in spacers]
    return Vocabulary(families, size, sequences.both_strands)


def matching_codes(family: Family, codes: Indices | KmerCodes, size: int) -> Indices | KmerCodes:
    """A row for each k-mer: the codes of the windows that match it on the forward strand."""
    return with_one_mismatch(codes, size, family.shape.k) if family.mismatches else codes[:, None]


def _lengths(alphabet: Alphabet) -> Lengths:
    return NUCLEIC_LENGTHS if alphabet.is_nucleic else PROTEIN_LENGTHS


def _checked_spacers(alphabet: Alphabet, spacers: Sequence[int], max_width: int) -> list[int]:
    if spacers[-1] and not alphabet.is_nucleic:
        raise InputError("the sequences are protein, and spaced pairs are for DNA and RNA")
    if spacers[-1] and PAIR_LETTERS + spacers[-1] > max_width:
        raise ParameterError("spacer", f"a pair around {spacers[-1]} letters is wider than the width, {max_width}")
    return [length for length in spacers if length]


def _range_text(values: Sequence[int]) -> str:
    is_range = len(values) > 1 and values[-1] - values[0] == len(values) - 1
    return f"{values[0]} to {values[-1]}" if is_range else listed(values, len(values))


@lru_cache(maxsize=16)
def _tested_kmers(size: int, k: int, both_strands: bool) -> tuple[KmerCodes, Codes]:
    def letter_sums(by_letter: list[bool]) -> Codes:
        sums = np.zeros(1, np.uint8)
        for _ in range(k):
            sums = np.add.outer(np.array(by_letter, np.uint8), sums).ravel()
        return sums

    every = np.arange(size**k, dtype=np.int32)
    is_tested = ~_is_simple_repeat(size, k)
    if both_strands:  # the strand with more A and G stands for both
        excess = 2 * letter_sums([base in "AG" for base in "ACGT"]).astype(np.int8) - k
        is_tested &= (excess > 0) | ((excess == 0) & (every <= reverse_complements(k)))
    return every[is_tested], letter_sums([size == 4 and letter in (1, 2) for letter in range(size)])[is_tested]


def _is_simple_repeat(size: int, k: int) -> Flags:
    """For each code, whether it is a piece of a simple repeat. Such pieces escape masking, but come in clumps."""

    def repeats(period: int) -> Indices:
        return code_of(np.tile(letters_of(np.arange(size**period), size, period), k)[:, :k], size)

    is_repeat = np.zeros(size**k, bool)
    if k >= MIN_FLAWED_REPEAT:
        is_repeat[with_one_mismatch(repeats(2), size, k)] = is_repeat[repeats(3)] = True
    elif k >= MIN_REPEAT:
        is_repeat[repeats(2)] = True
    return is_repeat
