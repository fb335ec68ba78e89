"""Which gene sets each cluster holds more of than chance would give it."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Column, Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.matching import UNMATCHED, match_names
from microarray.core.method import method
from microarray.core.motif import SIGNIFICANT
from microarray.core.table import Table

_BYTES_PER_TEST = 300
_ACCESSION = re.compile(r"[A-Za-z:_-]*\d{3,}")  # GO:0006412, R-HSA-72766, sce03010


class Enrichment(dict[str, Column]):
    """The columns of `enrichment.tsv`: a row for each cluster (from 1) and gene set, each cluster's best first."""

    notes: tuple[str, ...] = ()

    def label(self, row: int) -> str:
        """What to call a row's gene set: its name or, where that is a mere accession, a description in words."""
        name, description = str(self["gene_set"][row]), str(self["description"][row])
        is_in_words = description.lower() not in ("", "na") and not description.startswith("http")
        return description if is_in_words and _ACCESSION.fullmatch(name) else name

    def significant(self, cluster: int) -> list[int]:
        """The rows of a cluster (from 0) whose q-value is below 0.05, best first."""
        is_wanted = (np.asarray(self["cluster"]) == cluster + 1) & (np.asarray(self["q_value"]) < SIGNIFICANT)
        return list(map(int, np.flatnonzero(is_wanted)))


class MeasuredSets(NamedTuple):
    """The gene sets that have a gene of some table. Genes and sets are known by their places in the two lists."""

    genes: list[str]  # all of the table's, as the sets spell them
    names: list[str]
    descriptions: list[str]
    row_genes: Indices
    member_sets: Indices  # one entry for each measured gene of each set
    member_genes: Indices
    notes: tuple[str, ...]


@method("Benjamini and Hochberg 1995, Journal of the Royal Statistical Society B")
def enrichment(clustering: Clustering, gene_sets: Mapping[str, Iterable[str]]) -> Enrichment:
    """Test every cluster against every gene set that has a measured gene.

    The test is hypergeometric, against the genes of the clustered table; a gene with several rows counts once.
    The q-values correct for all the tests together.
    """
    if not isinstance(clustering, Clustering):
        raise InputError("expected a clustering, and the genes of each set by its name; see read_gene_sets")
    return enrichment_in(clustering, measured_sets(clustering.table, gene_sets))


def measured_sets(table: Table, gene_sets: Mapping[str, Iterable[str]]) -> MeasuredSets:
    """The sets that have a gene of the table. No match at all is an `InputError`."""
    if not isinstance(gene_sets, Mapping):
        raise InputError("expected the genes of each set by its name; see read_gene_sets")
    sets = [dict.fromkeys(map(str, genes)) for genes in gene_sets.values()]
    sizes = list(map(len, sets))
    first_places: dict[str, int] = {}
    firsts = np.fromiter(map(first_places.setdefault, chain.from_iterable(sets), range(sum(sizes))), np.intp)
    members = list(first_places)
    matches = match_names(table, members, noun="gene-set member")
    places: dict[str, int] = {}
    row_genes = [
        places.setdefault(name if index == UNMATCHED else members[index], len(places))
        for name, index in zip(table.row_names, matches.indices.tolist(), strict=True)
    ]
    genes = np.empty(len(firsts), np.intp)
    genes[list(first_places.values())] = [places.get(member, UNMATCHED) for member in members]
    genes = genes[firsts]
    owners = np.repeat(np.arange(len(sets)), sizes)[genes != UNMATCHED]
    has_genes = np.bincount(owners, minlength=len(sets)) > 0
    names, descriptions = list(compress(gene_sets, has_genes)), getattr(gene_sets, "descriptions", {})
    return MeasuredSets(
        list(places),
        names,
        [descriptions.get(name, "") for name in names],
        np.array(row_genes),
        (has_genes.cumsum() - 1)[owners],
        genes[genes != UNMATCHED],
        matches.notes,
    )


def enrichment_in(clustering: Clustering, sets: MeasuredSets) -> Enrichment:
    """The tests of `enrichment`, for sets that were matched to the clustering's table."""
    k, set_count, measured = clustering.k, len(sets.names), len(sets.genes)
    require_memory(_BYTES_PER_TEST * k * set_count, "testing the gene sets", "try fewer sets or clusters")
    placed = clustering.labels != UNASSIGNED
    genes, labels = np.divmod(np.unique(sets.row_genes[placed] * k + clustering.labels[placed]), max(k, 1))
    overlaps, shared = _shared_genes(sets, genes, labels, k)
    tests = {
        "cluster": np.repeat(np.arange(1, k + 1), set_count),
        "gene_set": np.array(sets.names * k, dtype=object),
        "description": np.array(sets.descriptions * k, dtype=object),
        "overlap": overlaps,
        "cluster_size": np.repeat(np.bincount(labels, minlength=k), set_count),
        "set_size": np.tile(np.bincount(sets.member_sets), k),
        "measured": np.full(len(overlaps), measured),
    }
    tests["fold"] = tests["overlap"] * measured / np.maximum(tests["cluster_size"] * tests["set_size"], 1)
    tests["p_value"] = hypergeometric_tails(tests["overlap"], tests["cluster_size"], tests["set_size"], measured)
    tests["q_value"] = benjamini_hochberg(tests["p_value"])
    tests["genes"] = np.array(shared, dtype=object)
    order = np.lexsort((-tests["overlap"], tests["p_value"], tests["cluster"]))
    sheet = Enrichment({heading: column[order] for heading, column in tests.items()})
    sheet.notes = sets.notes
    return sheet


def _shared_genes(sets: MeasuredSets, genes: Indices, labels: Indices, k: int) -> tuple[Indices, list[str]]:
    """How many genes each cluster shares with each set, and which. `genes` ascend, one for each of `labels`."""
    copies = np.bincount(genes, minlength=len(sets.genes))
    starts, copies = (copies.cumsum() - copies)[sets.member_genes], copies[sets.member_genes]
    places = np.repeat(starts - (copies.cumsum() - copies), copies) + np.arange(copies.sum())
    tests = labels[places] * len(sets.names) + np.repeat(sets.member_sets, copies)
    overlaps = np.bincount(tests, minlength=k * len(sets.names))
    names = np.array(sets.genes, object)[genes[places[tests.argsort(kind="stable")]]].tolist()
    return overlaps, [",".join(names[start:end]) for start, end in pairwise([0, *overlaps.cumsum().tolist()])]


def hypergeometric_tails(observed: Indices, drawn: Indices, marked: Indices, total: int) -> Floats:
    """The exact chance that at least `observed` of `drawn` items are among the `marked` of `total`."""
    # Below the mean, the other tail is the small one. It is the upper tail of the unmarked items.
    is_low = observed * total <= drawn * marked
    observed, marked = np.where(is_low, drawn - observed + 1, observed), np.where(is_low, total - marked, marked)
    log_factorials = np.array([math.lgamma(number + 1) for number in range(total + 1)])

    def log_choices(items: Indices | int, chosen: Indices) -> Floats:
        logs: Floats = log_factorials[items] - log_factorials[chosen] - log_factorials[items - chosen]
        return logs

    tails = np.zeros(len(observed))
    live = np.flatnonzero(observed <= np.minimum(drawn, marked))
    count, drawn, marked = observed[live], drawn[live], marked[live]
    term = np.exp(log_choices(marked, count) + log_choices(total - marked, drawn - count) - log_choices(total, drawn))
    while len(live):
        tails[live] += term
        term = term * (marked - count) * (drawn - count) / ((count + 1) * (total - marked - drawn + count + 1))
        matters = term > 1e-17 * tails[live]
        live, term, count, drawn, marked = (each[matters] for each in (live, term, count + 1, drawn, marked))
    return np.clip(np.where(is_low, 1 - tails, tails), 0, 1)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """The least false discovery rate at which each test would pass."""
    falling = np.argsort(-p_values, kind="stable")
    q_values = np.empty(len(p_values))
    q_values[falling] = np.minimum.accumulate(p_values[falling] * len(p_values) / np.arange(len(p_values), 0, -1))
    return q_values
