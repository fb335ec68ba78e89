"""Writing sequences in FASTA format."""

from itertools import zip_longest
from typing import TextIO

from microarray.core.sequences import Sequences


def write_fasta(sequences: Sequences, out: TextIO) -> None:
    """A header line and one line of letters for each sequence."""
    for name, description, text in zip_longest(sequences.names, sequences.descriptions, sequences.texts):
        out.write(f">{name} {description}\n{text}\n" if description else f">{name}\n{text}\n")
