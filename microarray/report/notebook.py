"""How results show themselves in a notebook: compact tables, and the logos of motifs."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from markupsafe import Markup

from microarray.core.arrays import Sheet
from microarray.core.clustering import Cluster, Clustering
from microarray.core.motif import Motif, Motifs
from microarray.core.phrases import counted, listed
from microarray.core.sheets import motif_sheets, row_count
from microarray.core.table import Table
from microarray.core.wording import with_keywords
from microarray.report.inline import logo

MAX_ROWS, MAX_COLUMNS, MAX_CELL_LENGTH = 12, 10, 60  # about half a screen


def result_html(result: Any) -> str:
    """The result's repr, the tables that say most about it, and its notes. Every text is escaped."""
    parts = [Markup("<p><b>{}</b></p>").format(repr(result).strip("<>")), *map(_table, _views(result))]
    if notes := getattr(result, "notes", ()):
        items = Markup().join(Markup("<li>{}</li>").format(with_keywords(note)) for note in notes)
        parts.append(
            Markup("<details><summary>{}</summary><ul>{}</ul></details>").format(counted(len(notes), "note"), items)
        )
    return str(Markup("<div>{}</div>").format(Markup().join(parts)))


def _views(result: Any) -> list[Sheet]:
    if isinstance(result, Table):
        samples = zip(result.column_names, result.values.T[:MAX_COLUMNS], strict=False)
        return [{"id": result.row_names, **dict(samples)}]
    if isinstance(result, Motif | Motifs):
        return [_logos([result] if isinstance(result, Motif) else result)]
    if isinstance(result, Cluster):
        return [_logos(result.motifs), result.enrichment or {}]
    if isinstance(result, Clustering):
        return [_clusters(result)]
    if isinstance(result, dict):
        return [result]
    if hasattr(result, "motif_clusters"):
        return [_clusters(result.clustering), _logos(result.motifs, {"cluster": result.motif_clusters + 1})]
    return list(result.sheets.values())[:1]


def _clusters(clustering: Clustering) -> Sheet:
    members = [listed(clustering.members(label), 4) for label in range(min(clustering.k, MAX_ROWS))]
    return {"cluster": range(1, clustering.k + 1), "size": clustering.sizes, "members": members}


def _logos(motifs: Sequence[Motif], details: Sheet | None = None) -> Sheet:
    logos = list(map(logo, motifs[:MAX_ROWS]))
    return {**motif_sheets(motifs, details)["motifs.tsv"], "logo": logos}


def _table(sheet: Sheet) -> Markup:
    """The first rows and columns."""
    if not (rows := row_count(sheet)):
        return Markup()
    shown = dict(islice(sheet.items(), MAX_COLUMNS))
    lines = [Markup().join(map(Markup("<th>{}</th>").format, shown))]
    for row in range(min(rows, MAX_ROWS)):
        lines.append(Markup().join(Markup("<td>{}</td>").format(_cell(column[row])) for column in shown.values()))
    rest = Markup("<p>… and {}</p>").format(counted(rows - MAX_ROWS, "more row")) if rows > MAX_ROWS else ""
    return Markup("<table>{}</table>{}").format(Markup().join(map(Markup("<tr>{}</tr>").format, lines)), rest)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, float | np.floating):
        return "" if value is None or np.isnan(value) else f"{value:.3g}"
    text = value if isinstance(value, Markup) else str(value)
    return text if isinstance(text, Markup) or len(text) <= MAX_CELL_LENGTH else text[: MAX_CELL_LENGTH - 1] + "…"
