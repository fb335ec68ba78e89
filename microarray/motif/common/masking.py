"""Erasing the letters that would give artefacts: simple repeats and, on request, lower case."""

from microarray.core.arrays import Codes
from microarray.core.sequences import Sequences
from microarray.motif.common import _letters
from microarray.native.threads import map_tasks

# The shortest stretch that is masked, by the length of its unit: longer than the runs in real sites, such as AAAATTTT
NUCLEIC_REPEATS = {1: 8, 2: 10, 3: 15}
PROTEIN_REPEATS = {1: 6, 2: 10}


def masked_codes(sequences: Sequences, *, mask_lowercase: bool, threads: int) -> Codes:
    """The encoded sequences, with a non-letter in place of each masked letter."""
    alphabet, codes, masked = sequences.alphabet, sequences.codes, sequences.codes.copy()
    repeats = NUCLEIC_REPEATS if alphabet.is_nucleic else PROTEIN_REPEATS
    map_tasks(
        lambda period: _letters.mask_repeats(codes, alphabet.size, period, repeats[period], masked), repeats, threads
    )
    if mask_lowercase:
        masked[sequences.lowercase] = alphabet.size
    return masked
