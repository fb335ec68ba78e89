"""Writing motifs in MEME's minimal format."""

import math
from collections.abc import Sequence
from typing import TextIO

from microarray.core.motif import Motif
from microarray.core.sequences import DNA


def write_meme(motifs: Sequence[Motif], out: TextIO) -> None:
    """The format's `E=` field holds the corrected p-value, and its one background is the first motif's."""
    alphabet = motifs[0].alphabet if motifs else DNA
    frequencies = motifs[0].letter_frequencies if motifs else [0.25] * 4
    out.write(f"MEME version 4\n\nALPHABET= {alphabet.letters}\n\n")
    if alphabet.is_nucleic:
        both_strands = alphabet == DNA and (not motifs or any(motif.both_strands for motif in motifs))
        out.write("strands: + -\n\n" if both_strands else "strands: +\n\n")
    pairs = (f"{letter} {share:.6f}" for letter, share in zip(alphabet.letters, frequencies, strict=True))
    out.write(f"Background letter frequencies\n{' '.join(pairs)}\n")
    for motif in motifs:
        # Both names must stay single words of one line.
        name, description = ("_".join(text.split()) for text in (motif.name, motif.description or motif.consensus))
        out.write(f"\nMOTIF {name} {description}\n")
        p_value = 0 if math.isnan(motif.p_value) else motif.p_value
        out.write(
            f"letter-probability matrix: alength= {alphabet.size} w= {motif.width} "
            f"nsites= {motif.site_count} E= {p_value:.2e}\n"
        )
        out.writelines(" " + " ".join(f"{share:.6f}" for share in row) + "\n" for row in motif.matrix.tolist())
