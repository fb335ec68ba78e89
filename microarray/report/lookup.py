"""The table behind the page's search box."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from microarray.core.clustering import Clustering
from microarray.core.phrases import listed
from microarray.core.sheets import every_note
from microarray.report.contents import Contents

MAX_ANNOTATIONS, MAX_ANNOTATION_LENGTH, MAX_SITES = 3, 80, 12  # which keeps the page small
MAX_CHARACTERS = 6_000_000

Columns = list[tuple[str, Sequence[str]]]


def lookup_columns(contents: Contents) -> tuple[Columns, list[str]]:
    """A row for each gene or, without a clustering, for each sequence; and notes on what had no room."""
    columns = [(heading, cells) for heading, cells in _all_columns(contents) if any(cells)]
    sizes = accumulate(sum(map(len, cells)) + len('"",') * len(cells) for _, cells in columns)
    fitting = sum(size <= MAX_CHARACTERS for size in sizes)
    if fitting == len(columns):
        return columns, []
    if fitting < 2:
        return [], ["there are too many names for this page to have a search box"]
    left_out = listed(heading for heading, _ in columns[fitting:])
    return columns[:fitting], [f"to keep this page small, its search box leaves out: {left_out}"]


def _all_columns(contents: Contents) -> Columns:
    """The most needed first."""
    motifs = contents.motifs or ()
    pairs = ((site.sequence, f"{each.name} at {site.start} ({site.strand})") for each in motifs for site in each.sites)
    sites = _joined(pairs, MAX_SITES)
    if (clustering := contents.clustering) is None:
        lengths = contents.lengths
        listed_sites = [sites.get(name, "") for name in lengths]
        return [("Name", list(lengths)), ("Length", list(map(str, lengths.values()))), ("Motif sites", listed_sites)]
    columns, table = _gene_columns(clustering), clustering.table
    names, targets = columns[0][1], contents.sheets.get("targets.tsv", {"gene": (), "motif": ()})
    modules = enumerate(contents.modules.modules.values(), 1) if contents.modules else ()
    for heading, texts in (
        ("Module", _joined((gene, str(number)) for number, genes in modules for gene in genes)),
        ("Target of", _joined(zip(targets["gene"], targets["motif"], strict=True))),
    ):
        columns += [(heading, [texts.get(name, "") for name in names])] if texts else []
    if contents.sequences:
        by_promoter = np.array([*(sites.get(name, "") for name in contents.sequences.names), ""], object)
        columns.append(("Motif sites", by_promoter[contents.result.gene_promoters].tolist()))
    for heading, cells in list(table.row_annotations.items())[:MAX_ANNOTATIONS]:
        shortened = [text[:MAX_ANNOTATION_LENGTH] for text in (*cells, *table.dropped.texts_under(heading))]
        columns.insert(1 if heading == "symbol" else len(columns), (heading, shortened))
    return columns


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
        ("Note", [*every_note(clustering), *(reason.split(":")[0] for reason in dropped.reasons)]),
    ]


def _joined(pairs: Iterable[tuple[str, str]], most: int | None = None) -> dict[str, str]:
    """The texts of each name, as a list in words."""
    found = defaultdict(list)
    for name, text in pairs:
        found[name].append(text)
    return {
        name: ", ".join(texts[:most]) + ", …" * (len(texts) > (most or len(texts))) for name, texts in found.items()
    }
