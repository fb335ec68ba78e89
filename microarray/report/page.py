"""The report: one HTML page that opens offline."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from microarray import __version__
from microarray.analysis.enrichment import Enrichment
from microarray.core.clustering import Clustering
from microarray.core.motif import SIGNIFICANT, Motif
from microarray.core.phrases import counted
from microarray.io.source import Source
from microarray.report.contents import Contents
from microarray.report.logos import small_logo
from microarray.report.lookup import lookup_columns
from microarray.report.methods_text import method_title, methods_paragraph, setting_text
from microarray.report.profiles import MOST_CLUSTERS, profile_limits, sparkline
from microarray.report.shapes import Drawing, series_color
from microarray.report.svg import as_svg

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_FUNCTIONS_LISTED = 10  # for each cluster


class ClusterLine(NamedTuple):
    """What the summary says of a cluster."""

    number: int
    color: str
    size: int
    stability: float | None
    profile: Drawing
    functions: list[dict[str, Any]]  # rows of enrichment.tsv
    motifs: list["MotifLine"]


class MotifLine(NamedTuple):
    """What the page says of a motif."""

    motif: Motif
    number: int
    cluster: int | None  # from 1
    known_name: str  # with a question mark where the match is weak
    matches: Sequence[Any]  # its best in the library
    small_logo: Drawing
    sequences: int  # that hold a site
    is_significant: bool


def page(contents: Contents, inputs: Sequence[Source] = (), settings: Mapping[str, Any] | None = None) -> bytes:
    """`inputs` and `settings` are those of a command."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # it is rendered once
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"svg": as_svg, "chance": chance_text, "counted": counted, "setting": setting_text}
    motifs = [_motif_line(contents, number, motif) for number, motif in enumerate(contents.motifs or (), 1)]
    lookup, lookup_notes = lookup_columns(contents)
    text = environment.get_template("page.html").render(
        contents=contents,
        title=_title(contents),
        subject=_subtitle(contents, inputs),
        facts=_facts(contents),
        clusters=[] if contents.clustering is None else _cluster_lines(contents, contents.clustering, motifs),
        motifs=motifs,
        figures={name: as_svg(drawing) for name, drawing in contents.drawings.items()},
        lookup=lookup,
        notes=list(dict.fromkeys(contents.notes)) + lookup_notes,
        methods=methods_paragraph(contents),
        inputs=inputs,
        settings=settings or {},
        version=__version__,
    )
    return text.encode(errors="replace")


def chance_text(value: float) -> str:
    """A p-value as a journal prints it.

    >>> chance_text(0.0312), chance_text(2.46e-12).split()[::2]
    ('0.031', ['2.5', '10⁻¹²'])
    """
    if not value < 1e-3:
        return f"{value:.2g}"
    digits, exponent = f"{max(value, 1e-300):.1e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return f"< {power}" if value <= 1e-300 else f"{digits} \N{MULTIPLICATION SIGN} {power}"


def _title(contents: Contents) -> str:
    if contents.clustering is None or contents.motifs is None:
        return "Sequence motifs" if contents.clustering is None else "Expression clusters"
    return "Clusters, functions and motifs" if contents.enrichment else "Clusters and their motifs"


def _subtitle(contents: Contents, inputs: Sequence[Source]) -> str:
    parts = (part.provenance for part in (contents.clustering, contents.motifs) if part is not None)
    methods = " and ".join(method_title(provenance) for provenance in parts if provenance.method)
    return ", by ".join(filter(None, [Path(inputs[0].name).name if inputs else "", methods]))


def _facts(contents: Contents) -> list[list[str]]:
    """The page's first line, as pairs of a number and its noun."""
    facts = []
    if (clustering := contents.clustering) is not None:
        nouns = ("sample", "gene") if clustering.provenance.settings.get("axis") == "samples" else ("gene", "sample")
        facts += [*map(counted, clustering.table.shape, nouns), counted(clustering.k, "cluster")]
        if unassigned := len(clustering.labels) - int(clustering.sizes.sum()):
            facts.append(f"{unassigned:,} unassigned")
        if contents.enrichment is not None:
            enriched = sum(q_value < SIGNIFICANT for q_value in contents.enrichment["q_value"])
            facts.append(counted(enriched, "enrichment"))
    elif contents.sequences is not None:
        facts.append(counted(len(contents.sequences), "sequence"))
        letters = "base" if contents.sequences.alphabet.is_nucleic else "residue"
        facts.append(counted(sum(map(len, contents.sequences.texts)), letters))
    if contents.motifs is not None:
        facts.append(counted(sum(motif.p_value < SIGNIFICANT for motif in contents.motifs), "significant motif"))
    return [fact.split(maxsplit=1) for fact in facts]


def _motif_line(contents: Contents, number: int, motif: Motif) -> MotifLine:
    label = contents.motif_clusters.get(motif)
    matches = contents.matches.of(motif)[:3] if contents.matches else []
    return MotifLine(
        motif,
        number,
        None if label is None else label + 1,
        contents.matches.name_of(motif) if contents.matches else "",
        matches,
        small_logo(motif),
        len({site.sequence for site in motif.sites}),
        motif.p_value < SIGNIFICANT,
    )


def _functions(enrichment: Enrichment, cluster: int) -> list[dict[str, Any]]:
    return [
        {"label": enrichment.label(row)} | {heading: column[row] for heading, column in enrichment.items()}
        for row in enrichment.significant(cluster)[:_FUNCTIONS_LISTED]
    ]


def _cluster_lines(contents: Contents, clustering: Clustering, motifs: list[MotifLine]) -> list[ClusterLine]:
    """The largest clusters and any that has a motif, in their order. A map's empty nodes are left out."""
    sizes, limits, enrichment = clustering.sizes.tolist(), profile_limits(contents.shown, 0.3), contents.enrichment
    stability = clustering.sheets.get("stability.tsv", {}).get("stability")
    largest = sorted(range(clustering.k), key=lambda cluster: -sizes[cluster])[:MOST_CLUSTERS]
    lines = []
    for cluster in sorted({*largest, *contents.motif_clusters.values()}):
        lines.append(
            ClusterLine(
                cluster + 1,
                series_color(cluster),
                sizes[cluster],
                None if stability is None else stability[cluster],
                sparkline(contents.shown, cluster, limits),
                _functions(enrichment, cluster) if enrichment else [],
                [line for line in motifs if line.cluster == cluster + 1],
            )
        )
    return [line for line in lines if line.size]
