"""The table behind the page's search box."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from microarray.core.clustering import Clustering
from microarray.core.motif import Motif
from microarray.report.contents import Contents

_ANNOTATIONS, _ANNOTATION_LENGTH, _SITES = 3, 80, 12  # at most, which keeps the page small

Columns = list[tuple[str, Sequence[object]]]


def lookup_columns(contents: Contents) -> Columns:
    """A row for each gene or, without a clustering, for each sequence. Empty columns are left out."""
    sites = _sites_by_sequence(contents.motifs or ())
    columns: Columns = []
    if contents.clustering is not None:
        columns = _gene_columns(contents.clustering)
        if contents.sequences is not None and contents.gene_promoters is not None:
            by_promoter = np.array([*(sites.get(name, "") for name in contents.sequences.names), ""], object)
            columns.append(("Motif sites", by_promoter[contents.gene_promoters].tolist()))
    elif contents.lengths:
        columns = [("Name", list(contents.lengths)), ("Length", list(contents.lengths.values()))]
        columns.append(("Motif sites", [sites.get(name, "") for name in contents.lengths]))
    return [(heading, column) for heading, column in columns if heading == "Name" or any(column)]


def _gene_columns(clustering: Clustering) -> Columns:
    """The rows that were dropped before clustering come last, so that a search still says what became of them."""
    table, dropped = clustering.table, clustering.table.dropped
    names = np.array([*map(str, range(1, clustering.k + 1)), "none"], object)[clustering.labels].tolist()
    notes = [clustering.row_notes.get(row, "") for row in range(table.shape[0])]
    columns: Columns = [
        ("Name", [*table.row_names, *(row.name for row in dropped)]),
        ("Cluster", names + ["none"] * len(dropped)),
        ("Fit", [f"{fit:.2f}" if fit == fit else "" for fit in clustering.fit.tolist()]),
        ("Note", notes + [row.reason for row in dropped]),
    ]
    annotations = list(table.row_annotations.items())[:_ANNOTATIONS]
    return columns + [(heading, [text[:_ANNOTATION_LENGTH] for text in texts]) for heading, texts in annotations]


def _sites_by_sequence(motifs: Sequence[Motif]) -> dict[str, str]:
    found = defaultdict(list)
    for motif in motifs:
        for site in motif.sites:
            found[site.sequence].append(f"{motif.name} at {site.start} ({site.strand})")
    return {name: ", ".join(sites[:_SITES]) + ", …" * (len(sites) > _SITES) for name, sites in found.items()}
