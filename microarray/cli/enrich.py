"""`microarray enrich`."""

from collections.abc import Iterator
from typing import Any

from microarray.analysis.enrich import Enriched
from microarray.analysis.enrich import enrich as enrich_genes
from microarray.cli.job import Job
from microarray.cli.options import input_file, method_command, options_for, output_options
from microarray.core.motif import SIGNIFICANT
from microarray.core.phrases import counted, listed
from microarray.io.annotation.gene_groups import read_gene_groups


def _enrich(**options: Any) -> None:
    job = Job(options)
    genes = read_gene_groups(job.source(options["genes_file"]))
    found = job.call(enrich_genes, genes, progress=job.progress)
    is_left_out = len(found.sheets) > 1 and not job.folder
    notes = ["only the gene sets go to standard output; -o DIR writes known_motifs.tsv too"] * is_left_out
    job.save(found, _describe(found, is_one_list=isinstance(genes, list)), notes=notes)


def _describe(found: Enriched, *, is_one_list: bool) -> Iterator[str]:
    """For each group, its leading gene sets and motif families."""
    names = list(dict.fromkeys(next(iter(found.sheets.values()))["cluster"]))
    if not is_one_list:
        yield f"Tested {counted(len(names), 'group')}: {listed(names)}"
    sets, motifs, results = found.enrichment, found.known_motifs, list[tuple[str, Any, list[str]]]()
    if sets is not None:
        results += (("Gene sets", name, list(map(sets.label, sets.leading(name)))) for name in names)
    if motifs is not None:
        families: dict[Any, dict[str, None]] = {}
        for name, family, q_value in zip(motifs["cluster"], motifs["family"], motifs["q_value"], strict=True):
            if q_value < SIGNIFICANT:
                families.setdefault(name, {})[family] = None
        results += (("Motif families", name, list(labels)) for name, labels in families.items())
    lines = [f"{kind}{'' if is_one_list else f' of {name}'}: {listed(best)}" for kind, name, best in results if best]
    yield from lines or [f"Nothing is enriched at a false discovery rate of {SIGNIFICANT:.0%}"]


enrich = method_command(
    enrich_genes,
    _enrich,
    [input_file("genes"), *options_for(enrich_genes), *output_options(report=True)],
    "microarray enrich data/spellman800_phases.gmt --known data/JASPAR2024_CORE_fungi.meme "
    "--promoters data/spellman800_promoters.fa.gz -o results",
    "head -n 40 data/spellman800_phase.tsv | cut -f 1 | microarray enrich - --gene-sets data/spellman800_phases.gmt",
)
