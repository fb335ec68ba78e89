"""The table behind the page's search box."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from microarray.core.clustering import Clustering
from microarray.core.motif import Motif
from microarray.core.phrases import listed
from microarray.core.sheets import every_note
from microarray.report.contents import Contents

_ANNOTATIONS, _ANNOTATION_LENGTH, _SITES = 3, 80, 12  # at most, which keeps the page small
_MOST_CHARACTERS = 6_000_000

Columns = list[tuple[str, Sequence[str]]]


def lookup_columns(contents: Contents) -> tuple[Columns, list[str]]:
    """A row for each gene or, without a clustering, for each sequence; and notes on what had no room."""
    columns = [(heading, cells) for heading, cells in _all_columns(contents) if heading == "Name" or any(cells)]
    sizes = accumulate(sum(map(len, cells)) + len('"",') * len(cells) for _, cells in columns)
    fitting = sum(size <= _MOST_CHARACTERS for size in sizes)
    if fitting == len(columns):
        return columns, []
    if fitting < 2:
        return [], ["there are too many names for this page to have a search box"]
    left_out = listed(heading for heading, _ in columns[fitting:])
    return columns[:fitting], [f"to keep this page small, its search box leaves out: {left_out}"]


def _all_columns(contents: Contents) -> Columns:
    """The most needed first."""
    sites = _sites_by_sequence(contents.motifs or ())
    if (clustering := contents.clustering) is None:
        if not (lengths := contents.lengths):
            return []
        listed_sites = [sites.get(name, "") for name in lengths]
        return [("Name", list(lengths)), ("Length", list(map(str, lengths.values()))), ("Motif sites", listed_sites)]
    columns = _gene_columns(clustering)
    if contents.sequences is not None and contents.gene_promoters is not None:
        by_promoter = np.array([*(sites.get(name, "") for name in contents.sequences.names), ""], object)
        columns.append(("Motif sites", by_promoter[contents.gene_promoters].tolist()))
    annotations = list(clustering.table.row_annotations.items())[:_ANNOTATIONS]
    return columns + [(heading, [text[:_ANNOTATION_LENGTH] for text in texts]) for heading, texts in annotations]


def _gene_columns(clustering: Clustering) -> Columns:
    """The rows that were dropped before clustering come last, so that a search still says what became of them."""
    table, dropped = clustering.table, clustering.table.dropped
    names = np.array([*map(str, range(1, clustering.k + 1)), "none"], object)[clustering.labels].tolist()
    hundredths, places = np.unique(clustering.fit.round(2), return_inverse=True)
    fits = np.array([f"{fit:.2f}" if fit == fit else "" for fit in hundredths.tolist()], object)[places].tolist()
    return [
        ("Name", [*table.row_names, *dropped.names]),
        ("Cluster", names + ["none"] * len(dropped)),
        ("Fit", fits),
        ("Note", [*every_note(clustering), *dropped.reasons]),
    ]


def _sites_by_sequence(motifs: Sequence[Motif]) -> dict[str, str]:
    found = defaultdict(list)
    for motif in motifs:
        for site in motif.sites:
            found[site.sequence].append(f"{motif.name} at {site.start} ({site.strand})")
    return {name: ", ".join(sites[:_SITES]) + ", …" * (len(sites) > _SITES) for name, sites in found.items()}
