"""The report: one HTML page that opens offline."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from microarray.core.matching import UNMATCHED
from microarray.core.motif import SIGNIFICANT
from microarray.core.phrases import as_sentence, counted, listed
from microarray.core.sample_clusters import outlier_notes
from microarray.io.source import Source
from microarray.report import inline, lines, panels, style
from microarray.report.contents import Contents, grouped
from microarray.report.heat_map import heat_map
from microarray.report.lookup import lookup_columns
from microarray.report.methods_text import method_title, methods_paragraphs, setting_text
from microarray.report.motifs import MAX_MAPPED_MOTIFS, MAX_MAPPED_SEQUENCES
from microarray.report.profiles import has_values

MIN_WITH_PROMOTER = 0.75  # of the genes; where the names agree, 19 in 20 have one
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # optimising takes longer than it saves
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"p": p_value_text, "counted": counted, "listed": listed, "setting": setting_text}
    environment.globals |= {"inline": inline, "style": style}
    return environment.get_template("page.html")


def page(contents: Contents, inputs: Sequence[Source] = (), settings: Mapping[str, Any] | None = None) -> bytes:
    """`inputs` and `settings` are those of a command."""
    clustering, motifs = contents.clustering, lines.motif_lines(contents)
    clusters = [] if clustering is None or clustering is contents.modules else lines.cluster_lines(contents, motifs)
    lookup, lookup_notes = lookup_columns(contents)
    parts = (
        getattr(clustering, "table", None),
        contents.sequences,
        contents.result,
        contents.sheets.get("enrichment.tsv"),
    )
    text = _template().render(
        contents=contents,
        title=_title(contents),
        subject=_subtitle(contents, inputs),
        facts=[fact.split(maxsplit=1) for fact in _facts(contents)],
        warnings=_warnings(contents),
        motifs=motifs,
        mapped_motifs=motifs[:MAX_MAPPED_MOTIFS] if 0 < len(contents.lengths) <= MAX_MAPPED_SEQUENCES else [],
        families=lines.family_lines(contents, motifs),
        clusters=clusters,
        y_range=panels.extents(line["profile"] for line in clusters if line["profile"])[1],
        modules=lines.module_lines(contents, motifs),
        classes=grouped(contents.rows("classes.tsv"), "factor"),
        heat_map=heat_map(contents) if clustering is not None and has_values(clustering) else None,
        panels=panels.of_clustering(contents),
        checks=panels.sample_checks(contents) if "sample_qc.tsv" in contents.sheets else [],
        lookup=lookup,
        notes=[*dict.fromkeys(note for part in parts for note in getattr(part, "notes", ())), *lookup_notes],
        methods=methods_paragraphs(contents),
        inputs=inputs,
        settings=settings or {},
    )
    return text.encode(errors="replace")


def p_value_text(value: float) -> str:
    """A p-value as a journal prints it.

    >>> p_value_text(0.0312), p_value_text(2.46e-12).split()[::2]
    ('0.031', ['2.5', '10⁻¹²'])
    """
    if not value < 1e-3:
        return f"{value:.2g}"
    digits, exponent = f"{max(value, 1e-300):.1e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return f"< {power}" if value <= 1e-300 else f"{digits} \N{MULTIPLICATION SIGN} {power}"


def _title(contents: Contents) -> str:
    if contents.clustering is None:
        return "Enrichment" if contents.motifs is None else "Sequence motifs"
    if contents.motifs is not None:
        return "Regulators of gene expression"
    if contents.is_of_samples:
        return "Clusters of samples"
    return "Expression modules" if contents.clustering is contents.modules else "Expression clusters"


def _subtitle(contents: Contents, inputs: Sequence[Source]) -> str:
    modules = contents.modules if contents.modules is not None and contents.modules.k else None
    parts = [part.provenance for part in (contents.clustering, modules, contents.motifs) if part is not None]
    titles = ("direction of change" if part.method == "up_and_down" else method_title(part) for part in parts)
    methods = " and ".join(", ".join(dict.fromkeys(filter(None, titles))).rsplit(", ", 1))
    return ", by ".join(filter(None, [Path(inputs[0].name).name if inputs else "", methods]))


def _facts(contents: Contents) -> list[str]:
    """The page's first line: numbers, each with its noun."""
    facts: list[str] = []
    if (clustering := contents.clustering) is not None:
        nouns = ("sample", "variable" if getattr(clustering, "binary_columns", 0) else "gene")
        if not contents.is_of_samples:
            nouns = (
                "gene",
                "sample" if clustering.table.shape[1] == clustering.table.expressed.shape[1] else "condition",
            )
        facts += map(counted, clustering.table.shape, nouns)
        facts += [counted(clustering.k, "cluster")] if clustering is not contents.modules else []
        facts += [counted(contents.modules.k, "module")] if contents.modules is not None else []
        if unassigned := len(contents.ranked_rows[-1]):
            facts.append(f"{unassigned:,} unassigned")
    if contents.sequences:
        facts.append(counted(len(contents.sequences), "sequence" if clustering is None else "promoter"))
    if contents.motifs is not None:
        facts.append(counted(sum(motif.p_value < SIGNIFICANT for motif in contents.motifs), "significant motif"))
    elif "enrichment.tsv" in contents.sheets:
        enriched = {row["gene_set"] for row in contents.rows("enrichment.tsv", significant=True)}
        facts.append(counted(len(enriched), "enriched gene set"))
    return facts


def _warnings(contents: Contents) -> list[str]:
    """What a reader must know before trusting the rest."""
    if (clustering := contents.clustering) is None:
        return []
    warnings = list(map(as_sentence, outlier_notes(clustering)))
    if contents.sequences:
        matched, genes = np.count_nonzero(contents.result.gene_promoters != UNMATCHED), len(clustering.labels)
        if matched < MIN_WITH_PROMOTER * genes:
            warnings.append(
                f"Only {matched:,} of the {genes:,} genes had a promoter, so the motifs rest on those alone. "
                "Check that the table and the promoters name the genes alike."
            )
    statuses = grouped(contents.rows("sample_qc.tsv"), "status")
    for status, outcome in (("set aside", "Left out, for failing the checks"), ("flagged", "Kept, though unusual")):
        if samples := [row["sample"] for row in statuses[status]]:
            warnings.append(f"{outcome}: {counted(len(samples), 'sample')} ({listed(samples)}). See Sample checks.")
    return warnings
