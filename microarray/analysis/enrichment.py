"""Which gene sets a cluster, a module or a list holds more of than chance would give it."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain, compress
from typing import Annotated, NamedTuple

import numpy as np

from microarray.analysis.gene_groups import GenesLike, Groups, groups_of
from microarray.analysis.significance import benjamini_hochberg, hypergeometric_tails
from microarray.core.arrays import Indices
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError, ParameterError
from microarray.core.limits import require_memory
from microarray.core.matching import UNMATCHED, gene_finder, match_names
from microarray.core.method import method
from microarray.core.motif import SIGNIFICANT
from microarray.core.parameters import Data, Integer
from microarray.core.phrases import counted
from microarray.core.sheets import Columns
from microarray.core.table import Table
from microarray.io.annotation.gene_sets import GeneSets

MIN_SET_SIZE, MAX_SET_SIZE = 5, 500  # the upper limit is GSEA's; its lower one, 15, would leave out most regulons
LIKE_TERMS = 0.5  # the Jaccard index of two sets' genes in a cluster: they share more genes than they do not
_BYTES_PER_TEST = 300
_ACCESSION = re.compile(r"[A-Za-z:_-]*\d{3,}")  # GO:0006412, R-HSA-72766, sce03010

GeneSetsLike = Mapping[str, Iterable[str]]
BackgroundGenes = Annotated[
    Iterable[str] | None,
    Data("The genes to compare with, in place of the default background.", "annotation.gene_list:read_gene_list"),
]
MinSetSize = Annotated[int, Integer("Test only the gene sets with at least this many genes in the background.")]
MaxSetSize = Annotated[int, Integer("Test only the gene sets with at most this many genes in the background.")]


class Enrichment(Columns):
    """The columns of `enrichment.tsv`: a row for each cluster (from 1) and gene set, each cluster's best first."""

    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()

    def label(self, row: int) -> str:
        """What to call a row's gene set: its name or, where that is a mere accession, a description in words."""
        name, description = str(self["gene_set"][row]), str(self["description"][row])
        is_in_words = description.lower() not in ("", "na") and not description.startswith("http")
        return description if is_in_words and _ACCESSION.fullmatch(name) else name

    def significant(self, cluster: int) -> list[int]:
        """The rows of a cluster (from 0) whose q-value is below 0.05, best first."""
        return self._significant(cluster + 1)

    def leading(self, name: Hashable) -> list[int]:
        """The significant rows with this in the column `cluster`, without those that are like a better one."""
        return [row for row in self._significant(name) if not ("like" in self and self["like"][row])]

    def _significant(self, name: Hashable) -> list[int]:
        rows = np.flatnonzero(np.asarray(self["q_value"]) < SIGNIFICANT).tolist()
        return [row for row in rows if self["cluster"][row] == name]


class MeasuredSets(NamedTuple):
    """The gene sets to test, within their background. Genes and sets are known by their places in the lists."""

    genes: list[str]  # the background, as the sets spell it
    names: list[str]
    descriptions: list[str]
    row_genes: Indices  # the gene of each row of the table; `UNMATCHED` if it is not in the background
    member_sets: Indices  # one entry for each background gene of each set
    member_genes: Indices
    notes: tuple[str, ...]
    summary: str  # what the sets and the background are, in words


@method("Benjamini and Hochberg 1995, Journal of the Royal Statistical Society B")
def enrichment(
    clustering: GenesLike,
    gene_sets: GeneSetsLike,
    *,
    background: BackgroundGenes = None,
    min_set_size: MinSetSize = MIN_SET_SIZE,
    max_set_size: MaxSetSize = MAX_SET_SIZE,
    operons: Mapping[str, Hashable] | None = None,
) -> Enrichment:
    """Test every cluster or module against every gene set, by the hypergeometric test.

    The background is the expressed genes that are in some set. The q-values correct for all the tests together.

    In Python, `clustering` may also be a list of genes, a mapping or Series of each gene's label, or a mapping of
    names to lists. `operons` gives each gene's operon, which then counts once.

    >>> sets = {"first": list("abcde"), "second": list("fghij"), "third": list("klmno")}
    >>> found = enrichment(list("abcdf"), sets)
    >>> found["gene_set"][0], found["genes"][0], round(float(found["p_value"][0]), 3)
    ('first', 'a,b,c,d', 0.017)
    """
    groups = groups_of(clustering, background)
    sets = measured_sets(groups, gene_sets, min_set_size, max_set_size, is_given=background is not None)
    return enrichment_in(groups, sets, operons, every_test=not hasattr(clustering, "module_rows"))


def measured_sets(
    subject: Groups | Table,
    gene_sets: GeneSetsLike,
    min_size: int = MIN_SET_SIZE,
    max_size: int = MAX_SET_SIZE,
    *,
    is_given: bool = False,
) -> MeasuredSets:
    """Match the sets to the subject's genes, and choose the background, unless those genes are given as that."""
    if not isinstance(gene_sets, Mapping):
        raise InputError("expected the genes of each set by its name; see read_gene_sets")
    if min_size > max_size:
        raise ParameterError("min_set_size", f"must be at most the largest set size, {max_size:,}")
    groups = groups_of(subject)
    if isinstance(gene_sets, GeneSets):
        gene_sets = gene_sets.fitted(gene_finder(groups.genes))
    sets = [dict.fromkeys(map(str, genes)) for genes in gene_sets.values()]
    members = list(dict.fromkeys(chain.from_iterable(sets)))
    matches = match_names(groups.genes, members, noun="gene-set member")
    places = {} if groups.is_background else {member: place for place, member in enumerate(members)}
    row_genes = np.array(
        [
            places.setdefault(name if index == UNMATCHED else members[index], len(places))
            for name, index in zip(groups.genes.row_names, matches.indices.tolist(), strict=True)
        ]
    )
    genes = np.array([places.get(member, UNMATCHED) for member in chain.from_iterable(sets)])
    owners = np.repeat(np.arange(len(sets)), list(map(len, sets)))[genes != UNMATCHED]
    genes = genes[genes != UNMATCHED]
    sizes = np.bincount(owners, minlength=len(sets))
    is_tested = (min_size <= sizes) & (sizes <= max_size)

    is_background, notes = np.bincount(genes, minlength=len(places)) > 0, [*matches.notes]
    if 2 * np.count_nonzero(matches.indices != UNMATCHED) > len(row_genes):  # the rest are no fault
        notes = [note.partition("; not matched")[0] for note in notes]
    notes += gene_sets.notes if isinstance(gene_sets, GeneSets) else ()
    kind = "expressed genes that are in some set" if groups.is_background else "genes that are in some set"
    if is_given:
        is_background[:], kind = True, "genes of the given background"
    elif 2 * sizes[is_tested].max(initial=0) >= is_background.sum():  # such a set would be compared with itself
        if not groups.is_background:
            raise ParameterError("background", "is needed, because one set has half or more of all the sets' genes")
        is_background[:], kind = True, "expressed genes"
        notes.append("one gene set has half or more of all the sets' genes, so every expressed gene is background")
    if untested := np.count_nonzero(~is_tested & (sizes > 0)):
        notes.append(
            f"{counted(int(untested), 'gene set')} not tested, for having fewer than {min_size:,} or more than "
            f"{max_size:,} of these genes (--min-set-size, --max-set-size)"
        )

    names, descriptions = list(compress(gene_sets, is_tested)), getattr(gene_sets, "descriptions", {})
    renumbered = np.where(is_background, is_background.cumsum() - 1, UNMATCHED)
    return MeasuredSets(
        list(compress(places, is_background)),
        names,
        [descriptions.get(name, "") for name in names],
        renumbered[row_genes],
        (is_tested.cumsum() - 1)[owners[is_tested[owners]]],
        renumbered[genes[is_tested[owners]]],
        tuple(notes),
        f"{counted(len(names), 'gene set')} of {min_size:,} to {max_size:,} genes, "
        f"against the {is_background.sum():,} {kind}",
    )


def enrichment_in(
    subject: Groups | Clustering,
    sets: MeasuredSets,
    operons: Mapping[str, Hashable] | None = None,
    *,
    every_test: bool = True,
) -> Enrichment:
    """The tests of `enrichment`, for sets that were matched to the groups' genes.

    Without `every_test`, a group and a set that share no gene get no row, though their test still counts.
    """
    groups = groups_of(subject)
    group_count, set_count = len(groups.names), len(sets.names)
    require_memory(_BYTES_PER_TEST * group_count * set_count, "testing the gene sets", "try fewer sets or clusters")
    units = _units(groups, sets, operons)
    measured = len(np.unique(units))
    group_genes = [np.setdiff1d(sets.row_genes[rows], [UNMATCHED]) for rows in groups.rows]
    group_sizes = np.array([len(np.unique(units[genes])) for genes in group_genes], np.intp)
    set_sizes = _distinct_units(sets.member_sets, units[sets.member_genes], set_count)
    shared_tests, shared_genes = _shared_genes(group_genes, sets)
    overlaps = _distinct_units(shared_tests, units[shared_genes], group_count * set_count)

    group_of, set_of = np.divmod(np.arange(len(overlaps)), max(set_count, 1))
    p_values = hypergeometric_tails(overlaps, group_sizes[group_of], set_sizes[set_of], measured)
    q_values = benjamini_hochberg(p_values)
    tests = np.lexsort((-overlaps, p_values, group_of))
    tests = tests if every_test else tests[overlaps[tests] > 0]
    group_of, set_of = group_of[tests], set_of[tests]
    spelled = np.array(sets.genes, object)[shared_genes].tolist()
    spans = np.searchsorted(shared_tests, [tests, tests + 1]).T.tolist()
    genes = [spelled[start:end] for start, end in spans]

    sheet = Enrichment(
        cluster=np.array(groups.names, None if isinstance(groups.names, range) else object)[group_of],
        gene_set=np.array(sets.names, object)[set_of],
        description=np.array(sets.descriptions, object)[set_of],
        overlap=overlaps[tests],
        cluster_size=group_sizes[group_of],
        set_size=set_sizes[set_of],
        measured=np.full(len(tests), measured),
        fold=overlaps[tests] * measured / np.maximum(group_sizes[group_of] * set_sizes[set_of], 1),
        p_value=p_values[tests],
        q_value=q_values[tests],
        genes=np.array(list(map(",".join, genes)), object),
    )
    sheet["like"] = _like_terms(sheet, group_of, genes)
    sheet.notes = groups.notes + sets.notes
    sheet.procedure = (
        f"The one-sided hypergeometric test was applied to {sets.summary}"
        f"{', with each operon counted once' if operons else ''}. The false discovery rate was controlled over all "
        f"{counted(len(overlaps), 'test')} (Benjamini and Hochberg 1995), and significant sets that rest on mostly "
        f"the same genes (Jaccard index above {LIKE_TERMS}) were grouped.",
    )
    return sheet


def _units(groups: Groups, sets: MeasuredSets, operons: Mapping[str, Hashable] | None) -> Indices:
    """What each gene counts as: the first gene of its operon, or else itself."""
    units, firsts = np.arange(len(sets.genes)), dict[Hashable, int]()
    if operons:
        names = dict(enumerate(sets.genes)) | dict(zip(sets.row_genes.tolist(), groups.genes.row_names, strict=True))
        for gene, name in names.items():
            if gene != UNMATCHED and name in operons:
                units[gene] = firsts.setdefault(operons[name], gene)
    return units


def _distinct_units(owners: Indices, units: Indices, owner_count: int) -> Indices:
    """For each owner, how many different units are paired with it."""
    base = units.max(initial=0) + 1
    pairs = np.sort(owners * base + units)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // base, minlength=owner_count)


def _shared_genes(group_genes: Sequence[Indices], sets: MeasuredSets) -> tuple[Indices, Indices]:
    """Each gene that a group shares with a set, and its test: the group's place times the sets, plus the set's."""
    tests, genes = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
    for group, members in enumerate(group_genes):
        shared = np.flatnonzero(np.isin(sets.member_genes, members, kind="table"))
        tests.append(group * len(sets.names) + sets.member_sets[shared])
        genes.append(sets.member_genes[shared])
    return np.concatenate(tests), np.concatenate(genes)


def _like_terms(sheet: Enrichment, group_of: Indices, genes: Sequence[Sequence[str]]) -> list[str]:
    """For each significant row, the best set of its group that rests on mostly the same genes, if there is one."""
    like, leaders = [""] * len(genes), dict[int, list[tuple[str, set[str]]]]()
    for row in np.flatnonzero(np.asarray(sheet["q_value"]) < SIGNIFICANT).tolist():
        own, better = set(genes[row]), leaders.setdefault(group_of[row], [])
        like[row] = next((name for name, other in better if len(own & other) > LIKE_TERMS * len(own | other)), "")
        if not like[row]:
            better.append((sheet["gene_set"][row], own))
    return like
