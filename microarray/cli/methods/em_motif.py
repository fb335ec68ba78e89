"""`microarray motif em`."""

import microarray.motif.em_motif
from microarray.cli.motif_command import motif_command

em_motif = motif_command(
    microarray.motif.em_motif.em_motif,
    "microarray motif em data/rp60_up800.fa -o results",
    "microarray motif em data/crp0.fa --start TGTGANNNNNNTCACA --sites any",
    "microarray motif em data/crp0.fa --width 10 --gap 4:8 --palindrome",
)
