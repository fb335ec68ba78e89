"""The settings that all motif finders share."""

from collections.abc import Iterable
from typing import Annotated

from microarray.core.parameters import Choice, Data, Flag, Integer, Span, SpanLike
from microarray.core.sequences import SequencesLike

MAX_WIDTH = 300  # of any motif; the compiled loops of scan and compare have room for 512

Width = Annotated[SpanLike, Span("Width of the motif, or a range to choose from.", 2, MAX_WIDTH, auto=True)]
MotifCount = Annotated[
    int, Integer("Motifs to look for; each is sought after masking the sites of those before it.", 1, 1000)
]
Control = Annotated[
    SequencesLike | None,
    Data("Sequences to test against, in place of the Markov background. Length and GC content are matched.", "fasta"),
]
Genes = Annotated[
    Iterable[str] | None,
    Data(
        "Genes to search, one name on each line. The other sequences are then the control.",
        "annotation.gene_list:read_gene_list",
    ),
]
BackgroundOrder = Annotated[
    int | None,
    Integer("Order of the Markov background; by default 2, lower for a small input, and 0 for protein.", 0, 5),
]
Strand = Annotated[
    str | None,
    Choice("Strands to search; by default both for DNA, and the given one for RNA and protein.", ("both", "given")),
]
MaskLowercase = Annotated[bool, Flag("Leave out lower-case letters, as repeat maskers write them.")]
