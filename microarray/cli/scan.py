"""`microarray scan`."""

from typing import Any

import click

from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, options_for, output_options
from microarray.core.phrases import counted
from microarray.io.motif.reader import read_motifs
from microarray.io.sequence.fasta import read_fasta
from microarray.motif import scanning

_FORMATS = ("tsv", "bed")


def _scan(**options: Any) -> None:
    job = Job(options, _FORMATS)
    motifs = read_motifs(job.source(options["motifs_file"]))
    sequences = job.call(read_fasta, job.source(options["fasta_file"]))
    hits = job.call(scanning.scan, motifs, sequences, progress=job.progress)
    found = f"{counted(len(hits), 'site')} of {counted(len(motifs), 'motif')}"
    job.save(hits, [f"{found} in {counted(len(sequences), 'sequence')}"], notes=motifs.notes)


_format = click.Option(
    ["--format"], type=click.Choice(_FORMATS, case_sensitive=False), default="tsv", help="A table (the default) or BED."
)
scan = method_command(
    scanning.scan,
    _scan,
    [
        input_file("motifs"),
        input_file("fasta"),
        _format,
        *options_for(scanning.scan, read_fasta),
        *output_options("sites.bed"),
    ],
    "microarray scan data/JASPAR2024_CORE_fungi.meme data/rp60_up800.fa --p-value 1e-6",
    "microarray scan data/JASPAR2024_CORE_fungi.meme data/rp60_up800.fa --format bed -o sites",
)
