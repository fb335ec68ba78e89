"""`microarray compare`."""

from typing import Any

from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, options_for, output_options
from microarray.core.phrases import counted, listed
from microarray.io.motif.reader import read_motifs
from microarray.motif import comparison


def _compare(**options: Any) -> None:
    job = Job(options, ["tsv"])
    motifs, known = (read_motifs(job.source(options[name])) for name in ("motifs_file", "known_file"))
    found = job.call(comparison.compare, motifs, known, progress=job.progress)
    named = [f"{motif.name} like {name}" for motif in motifs if (name := found.name_of(motif))]
    summary = f"{len(named):,} of {counted(len(motifs), 'motif')} named after one of {len(known):,} known"
    job.save(found, [f"{summary}: {listed(named)}" if named else summary], notes=motifs.notes + known.notes)


compare = method_command(
    comparison.compare,
    _compare,
    [input_file("motifs"), input_file("known"), *options_for(comparison.compare), *output_options("matches.tsv")],
    "microarray motif em data/rp60_up800.fa | microarray compare - data/JASPAR2024_CORE_fungi.meme",
)
