"""What the page says of each motif, family of known motifs, cluster and module."""

from typing import Any

import numpy as np

from microarray.core.motif import SIGNIFICANT
from microarray.report.contents import Contents, Row, grouped
from microarray.report.motifs import site_positions
from microarray.report.panels import Panel
from microarray.report.profiles import activities, cluster_profiles, leading_genes, listed_clusters

MAX_GENES = 10  # that are named in a line


def motif_lines(contents: Contents) -> list[Row]:
    """Each motif with its positions and, from a whole analysis, its row of `motifs.tsv` and what it does."""
    details, matches = grouped(contents.rows("motifs.tsv"), "motif"), grouped(contents.rows("matches.tsv"), "motif")
    groups = grouped(contents.rows("motif_enrichment.tsv", significant=True), "motif")
    profiles, functions = activities(contents, "motif"), contents.functions_in("target_enrichment.tsv")
    targets: dict[str, list[str]] = {}
    if sheet := contents.sheets.get("targets.tsv"):
        for name, symbol in zip(sheet["motif"], sheet["symbol"], strict=True):
            targets.setdefault(name, []).append(symbol)
    is_upstream, lengths = contents.clustering is not None, contents.lengths
    return [
        {
            "resembles": "",
            **next(iter(details[motif.name]), {}),
            "motif": motif,
            "number": number,
            "is_doubtful": motif.p_value >= SIGNIFICANT,
            "sequences": len({site.sequence for site in motif.sites}),
            "positions": site_positions(motif, lengths, upstream=is_upstream) if motif.sites and lengths else None,
            "matches": matches[motif.name][:3],
            "profile": profiles.get(motif.name),
            "extremes": _extremes(profiles.get(motif.name)),
            "genes": list(dict.fromkeys(targets.get(motif.name, ())))[:MAX_GENES],
            "functions": functions.get(motif.name, []),
            "groups": sorted(groups[motif.name], key=lambda row: row["p_value"]),
        }
        for number, motif in enumerate(contents.motifs or (), 1)
    ]


def _extremes(panel: Panel | None) -> list[str]:
    """The samples in which a profile is highest and lowest."""
    if panel is None or not panel.ticks:
        return []
    places = [(each.name, x) for each in panel.series for x in each.xs.tolist()]
    ys = np.concatenate([each.ys for each in panel.series])
    ends = [] if np.isnan(ys).all() else [places[np.nanargmax(ys)], places[np.nanargmin(ys)]]
    return [f"{name} {panel.ticks[x]}".strip() for name, x in ends]


def family_lines(contents: Contents, motifs: list[Row]) -> list[Row]:
    """The best member of each significant family of known motifs, with the others, and the motifs found that match."""
    found = {name: line for line in reversed(motifs) for name in line["resembles"].split("/")}
    lines = []
    for rows in grouped(contents.rows("known_motifs.tsv", significant=True), "cluster", "family").values():
        members = list(dict.fromkeys(row["name"] for row in rows))
        lines.append(rows[0] | {"members": members, "found": next(filter(None, map(found.get, members)), None)})
    return lines


def cluster_lines(contents: Contents, motifs: list[Row]) -> list[Row]:
    """The largest clusters, and any that has a motif. Clusters of samples have markers in place of a profile."""
    clustering = contents.clustering
    assert clustering is not None
    labels = sorted({*listed_clusters(clustering), *(line["cluster"] - 1 for line in motifs)} - {-1})
    profiles: list[Any] = [None] * len(labels) if contents.is_of_samples else cluster_profiles(contents, labels)
    functions, markers = contents.functions, grouped(contents.rows("markers.tsv"), "cluster", "kind")
    by_motif, genes = {line["motif"]: line for line in motifs}, leading_genes(contents, MAX_GENES)
    stability = contents.sheets.get("stability.tsv", {}).get("stability")
    return [
        {
            "number": label + 1,
            "remark": contents.cluster_name(label).partition(", ")[2],
            "size": len(contents.ranked_rows[label]),
            "stability": None if stability is None else stability[label],
            "profile": profile,
            "genes": genes[label],
            "markers": list(dict.fromkeys(row["symbol"] for row in markers[label + 1, "expression"]))[:MAX_GENES],
            "mutations": markers[label + 1, "binary"],
            "functions": functions.get(label + 1, []),
            "motifs": [by_motif[motif] for motif in contents.result.motifs_of(label)] if motifs else [],
        }
        for label, profile in zip(labels, profiles, strict=True)
    ]


def module_lines(contents: Contents, motifs: list[Row]) -> list[Row]:
    """Each module with its activity, its strongest genes, its functions and the motifs that are enriched in it."""
    if (modules := contents.modules) is None:
        return []
    functions = contents.module_functions
    tests = sorted(contents.rows("motif_enrichment.tsv", significant=True), key=lambda row: row["p_value"])
    enriched, by_name = grouped(tests, "group", "number"), {line["motif"].name: line for line in motifs}
    symbols, profiles = np.array(modules.table.symbols, object), activities(contents, "module").values()
    return [
        {
            "number": number,
            "size": len(rows),
            "profile": profile,
            "extremes": _extremes(profile),
            "genes": list(dict.fromkeys(symbols[rows[:MAX_GENES]])),
            "functions": functions.get(number, []),
            "motifs": [by_name[row["motif"]] for row in enriched["module", number]],
        }
        for number, (rows, profile) in enumerate(zip(modules.module_rows, profiles, strict=True), 1)
    ]
