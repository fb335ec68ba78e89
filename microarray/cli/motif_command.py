"""What the `motif` commands share."""

from collections.abc import Callable
from typing import Any

import click

from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, options_for, output_options
from microarray.cli.summaries import describe_motif
from microarray.core.motif import Motifs
from microarray.io.sequence.fasta import read_fasta


def motif_command(function: Callable[..., Motifs]) -> click.Command:
    """The command for a motif finder: read, search and write."""

    def search(**options: Any) -> None:
        job = Job(options)
        sequences = job.call(read_fasta, job.source(options["fasta_file"]))
        motifs = job.call(function, sequences, progress=job.progress)
        job.save(motifs, [describe_motif(motif) for motif in motifs] or ["No motif was found"])

    parameters = [input_file("fasta"), *options_for(function, read_fasta), *output_options(report=True)]
    return method_command(function, search, parameters)
