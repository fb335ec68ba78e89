"""`microarray promoters`."""

from typing import Any

from microarray.analysis.promoters import promoters as cut_promoters
from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, options_for, output_options
from microarray.core.phrases import counted


def _promoters(**options: Any) -> None:
    job = Job(options, ["fasta"])
    found = job.call(cut_promoters, job.source(options["genome_file"]), job.source(options["annotation_file"]))
    summary = f"{counted(len(found), 'promoter')}, {counted(sum(map(len, found.texts)), 'base')} in all"
    job.save(found, [summary])


promoters = method_command(
    cut_promoters,
    _promoters,
    [input_file("genome"), input_file("annotation"), *options_for(cut_promoters), *output_options("promoters.fa")],
    "microarray promoters genome.fa.gz genes.gff3.gz --length 500 > promoters.fa",
    "microarray promoters genome.fa genes.gtf --stop-at-neighbor -o promoters",
)
