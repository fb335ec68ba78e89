"""From the sequences and settings that a user gives a finder to the encoded sequences that it searches."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from microarray.core.arrays import Codes
from microarray.core.errors import InputError, ParameterError
from microarray.core.limits import require_memory
from microarray.core.matching import split_by_genes
from microarray.core.phrases import counted, listed
from microarray.core.sequences import DNA, Alphabet, Sequences, SequencesLike, as_sequences
from microarray.motif.common import _letters
from microarray.motif.common.background import DEFAULT_ORDER, Background
from microarray.motif.common.encoded import EncodedSequences, threads_for
from microarray.native.threads import map_tasks

BYTES_PER_POSITION = 32  # the hash set of copies, or a search's arrays of probabilities and weights
PIECE_LENGTH = 1000  # as long as a long promoter
MIN_PIECES = 8
MAX_MEAN_LENGTH = 50_000  # a longer sequence holds nearly every 8-mer, on one strand or the other
# The shortest stretch that is masked, by the length of its unit: longer than the runs in real sites, such as AAAATTTT
NUCLEIC_REPEATS = {1: 8, 2: 10, 3: 15}
PROTEIN_REPEATS = {1: 6, 2: 10}


class NothingToSearchError(InputError):
    """No sequence has room for a motif."""


def encode(
    sequences: SequencesLike,
    min_width: int,
    *,
    background_order: int | None = None,
    strand: str | None = None,
    mask_lowercase: bool = False,
    keep_copies: bool = False,
    threads: int = 1,
    noun: str = "sequence",
) -> EncodedSequences:
    """Mask the sequences, in the order given, and fit their background. Messages call each a `noun`."""
    source = as_sequences(sequences)
    if not len(source):
        raise InputError(f"there are no {noun}s")
    alphabet, lengths, offsets = source.alphabet, source.lengths, source.offsets
    both_strands, threads = searches_both_strands(alphabet, strand), threads_for(offsets[-1], threads)
    require_memory(
        int(offsets[-1]) * BYTES_PER_POSITION, f"Searching {offsets[-1]:,} letters", "try fewer or shorter sequences"
    )
    if (longest := lengths.max()) < min_width:
        raise NothingToSearchError(f"no {noun} can hold a motif of width {min_width}: the longest has length {longest}")

    codes = masked_codes(source, mask_lowercase=mask_lowercase, threads=threads)
    if lengths.min() < min_width:
        codes[np.repeat(lengths < min_width, lengths + 1)] = alphabet.size
    layout = offsets, offsets[:-1], np.zeros(len(source), bool)
    uniform = Background((np.full((1, alphabet.size), 1 / alphabet.size),))
    encoded = EncodedSequences(source, codes, codes, source.codes, *layout, uniform, both_strands, threads=threads)
    encoded = (encoded if keep_copies else encoded.without_copies()).with_own_background(background_order)
    if encoded.longest_run(min_width) < min_width:
        causes = "lower case, repeats" if mask_lowercase else "repeats"
        raise NothingToSearchError(
            f"no {noun} has {counted(min_width, 'letter')} in a row, once {causes} and unknown letters are masked"
        )
    return dataclasses.replace(encoded, notes=(*short_sequence_notes(source, min_width), *_copy_notes(encoded)))


def encode_with_control(
    sequences: SequencesLike,
    min_width: int,
    *,
    control: SequencesLike | None = None,
    genes: Iterable[str] | None = None,
    background_order: int | None = None,
    strand: str | None = None,
    mask_lowercase: bool = False,
    keep_control_copies: bool = False,
    threads: int = 1,
) -> tuple[EncodedSequences, EncodedSequences | None]:
    """The sequences that a finder searches, with notes on what they are tested against; and their control, if any."""
    source, notes = as_sequences(sequences), tuple[str, ...]()
    if genes is not None:
        source, control, notes = _listed_and_others(source, genes, control)
    searched = encode(
        source,
        min_width,
        background_order=background_order,
        strand=strand,
        mask_lowercase=mask_lowercase,
        threads=threads,
    )
    if control is None:
        return _against_background(searched, is_chosen=background_order is None), None
    control = as_sequences(control)
    if len(control) and control.alphabet.size != source.alphabet.size:
        raise InputError(f"the sequences are {source.alphabet.name}, but the control is {control.alphabet.name}")
    others = encode(
        control,
        min_width,
        strand="both" if searched.both_strands else "given",
        mask_lowercase=mask_lowercase,
        keep_copies=keep_control_copies,
        threads=threads,
        noun="control sequence",
    )
    against = counted(len(control), "control sequence" if genes is None else "other sequence")
    sentence = f"The {counted(len(source), 'sequence')} searched were tested against {against}."
    return dataclasses.replace(searched, notes=(*notes, *searched.notes), procedure=(sentence,)), others


def masked_codes(sequences: Sequences, *, mask_lowercase: bool, threads: int) -> Codes:
    """The encoded sequences, with non-letters in place of simple repeats and, on request, of lower case."""
    alphabet, codes, masked = sequences.alphabet, sequences.codes, sequences.codes.copy()
    repeats = NUCLEIC_REPEATS if alphabet.is_nucleic else PROTEIN_REPEATS
    map_tasks(
        lambda period: _letters.mask_repeats(codes, alphabet.size, period, repeats[period], masked), repeats, threads
    )
    if mask_lowercase:
        masked[sequences.lowercase] = alphabet.size
    return masked


def _listed_and_others(
    sequences: Sequences, genes: Iterable[str], control: SequencesLike | None
) -> tuple[Sequences, Sequences, tuple[str, ...]]:
    if control is not None:
        raise ParameterError("genes", "makes the other sequences the control, so it cannot go with a control")
    if isinstance(genes, str | bytes) or not isinstance(genes, Iterable) or not (names := list(map(str, genes))):
        raise ParameterError("genes", "must be a list of one or more names")
    chosen, others, notes = split_by_genes(sequences, list(dict.fromkeys(names)))
    if not len(others):
        raise InputError("the genes take up every sequence, so none is left as a control; give those of all genes")
    return dataclasses.replace(chosen, notes=sequences.notes), others, notes


def _against_background(sequences: EncodedSequences, is_chosen: bool) -> EncodedSequences:
    """With sentences that say what a p-value means without a control."""
    order = sequences.background.order
    if not is_chosen:
        reason = ""
    elif order == DEFAULT_ORDER or not sequences.alphabet.is_nucleic:
        reason = ", the default"
    else:
        reason = ", the highest that this little sequence supports"
    null = f"random sequences of the same composition (a Markov chain of order {order}{reason})"
    note = (
        f"with no control, p-values compare with {null}, so a motif that is common among all genes is significant "
        "too; to compare with other genes, give --control FASTA, or the sequences of all genes and --genes LIST"
    )
    sentence = (
        f"There was no control, so motifs were tested against {null}, and not against other genes (for which, use "
        "--genes or --control)."
    )
    return dataclasses.replace(sequences, notes=(*sequences.notes, note), procedure=(sentence,))


def searches_both_strands(alphabet: Alphabet, strand: str | None) -> bool:
    """What the `strand` setting means for an alphabet."""
    if strand == "both" and not alphabet.is_nucleic:
        raise InputError("the sequences are protein, which has no second strand to search")
    return alphabet == DNA if strand is None else strand == "both"


def piece_length(sequences: Sequences, widths: Sequence[int]) -> int | None:
    """The length of the pieces that count as sequences, if there is only one sequence or they are very long."""
    lengths = sequences.lengths[sequences.lengths >= widths[0]]
    if len(lengths) > 1 and lengths.mean() <= MAX_MEAN_LENGTH:
        return None
    return min(PIECE_LENGTH, max(int(lengths.max() + 1) // MIN_PIECES, 2 * widths[-1]))


def piece_note(piece: int) -> str:
    """Says that the sequences were cut."""
    return f"there is only one sequence, or they are very long, so each piece of up to {piece:,} letters counts as one"


def short_sequence_notes(sequences: Sequences, min_width: int) -> list[str]:
    """Names the sequences that are too short to hold a motif."""
    if short := [sequences.names[index] for index in np.flatnonzero(sequences.lengths < min_width).tolist()]:
        return [f"skipped {counted(len(short), 'sequence')} of fewer than {min_width} letters: {listed(short)}"]
    return []


def _copy_notes(encoded: EncodedSequences) -> list[str]:
    if copied := len(encoded.copies.positions):
        return [
            f"{counted(copied, 'letter')} lie in stretches that another sequence has too, exactly or nearly; "
            "each such stretch counts once"
        ]
    return []
