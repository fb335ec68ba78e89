"""Which gene sets each cluster holds more of than chance would give it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from microarray.analysis.matching import UNMATCHED, match_names
from microarray.core.arrays import Column, Floats, Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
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
    """Gene sets, cut down to the genes of a table."""

    genes: list[str]  # each row's, as the sets spell it
    members: dict[str, list[str]]
    descriptions: Mapping[str, str]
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
    sets = {name: list(map(str, dict.fromkeys(genes))) for name, genes in gene_sets.items()}
    members = list(dict.fromkeys(gene for genes in sets.values() for gene in genes))
    matches = match_names(table, members, noun="gene-set member")
    genes = [
        name if index == UNMATCHED else members[index]
        for name, index in zip(table.row_names, matches.indices.tolist(), strict=True)
    ]
    measured = set(genes)
    sets = {name: found for name, listed in sets.items() if (found := [gene for gene in listed if gene in measured])}
    return MeasuredSets(genes, sets, getattr(gene_sets, "descriptions", {}), matches.notes)


def enrichment_in(clustering: Clustering, gene_sets: MeasuredSets) -> Enrichment:
    """The tests of `enrichment`, for sets that were matched to the clustering's table."""
    genes, sets, descriptions, notes = gene_sets
    measured = set(genes)
    require_memory(_BYTES_PER_TEST * clustering.k * len(sets), "testing the gene sets", "try fewer sets or clusters")

    clusters_of = defaultdict(list)
    cluster_sizes = np.zeros(clustering.k, np.intp)
    for gene, label in set(zip(genes, clustering.labels.tolist(), strict=True)):
        if label != UNASSIGNED:
            clusters_of[gene].append(label)
            cluster_sizes[label] += 1
    shared: list[list[str]] = [[] for _ in range(clustering.k * len(sets))]
    for place, found in enumerate(sets.values()):
        for gene in found:
            for label in clusters_of[gene]:
                shared[label * len(sets) + place].append(gene)

    tests = {
        "cluster": np.repeat(np.arange(1, clustering.k + 1), len(sets)),
        "gene_set": np.array(list(sets) * clustering.k, dtype=object),
        "description": np.array([descriptions.get(name, "") for name in sets] * clustering.k, dtype=object),
        "overlap": np.array(list(map(len, shared)), np.intp),
        "cluster_size": np.repeat(cluster_sizes, len(sets)),
        "set_size": np.array(list(map(len, sets.values())) * clustering.k, np.intp),
        "measured": np.full(len(shared), len(measured)),
    }
    tests["fold"] = tests["overlap"] * len(measured) / np.maximum(tests["cluster_size"] * tests["set_size"], 1)
    tests["p_value"] = hypergeometric_tails(tests["overlap"], tests["cluster_size"], tests["set_size"], len(measured))
    tests["q_value"] = benjamini_hochberg(tests["p_value"])
    tests["genes"] = np.array(list(map(",".join, shared)), dtype=object)
    order = np.lexsort((-tests["overlap"], tests["p_value"], tests["cluster"]))
    sheet = Enrichment({heading: column[order] for heading, column in tests.items()})
    sheet.notes = notes
    return sheet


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
