"""Groups of genes to test, which may overlap, and the genes that they are compared with."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError
from microarray.core.matching import UNMATCHED, gene_table, match_names
from microarray.core.phrases import counted, listed
from microarray.core.table import Table

GenesLike = Clustering | Iterable[str] | Mapping[Any, Any]
"""A clustering; one list of genes; each gene's label; or the genes of each group."""


class Groups(NamedTuple):
    """Named groups of the rows of `genes`. Unless `is_background`, those are only the genes that were listed."""

    genes: Table
    names: Sequence[Any]
    rows: Sequence[Indices]
    is_background: bool = True
    notes: tuple[str, ...] = ()


def groups_of(given: GenesLike | Groups | Table, background: Iterable[str] | None = None) -> Groups:
    """The groups in any of their forms. Clusters are numbered from 1, and so is a single list."""
    if isinstance(given, Groups):
        groups = given
    elif isinstance(given, Table):  # its genes are not grouped yet
        groups = Groups(given.expressed, (), ())
    elif isinstance(given, Clustering):
        groups = _clusters_of(given)
    elif not hasattr(given, "items"):  # a pandas Series has them too
        groups = _named({1: _names(given)})
    elif all(isinstance(value, Iterable) and not isinstance(value, str) for _, value in given.items()):
        groups = _named({name: _names(genes) for name, genes in given.items()})
    elif [key for key, _ in given.items()] == list(range(len(given))):  # type: ignore[arg-type]
        groups = _named({1: _names(gene for _, gene in given.items())})  # a column of a data frame
    else:
        groups = _labelled({str(gene): label for gene, label in given.items()})
    if not groups.genes.shape[0]:
        raise InputError("there are no genes to test")
    return groups if background is None else with_background(groups, _names(background))


def _names(genes: Any) -> list[str]:
    if isinstance(genes, str | bytes) or not isinstance(genes, Iterable):
        raise InputError(f"expected a list of gene names, not {genes!r}; read a file with read_gene_list")
    return list(dict.fromkeys(map(str, genes)))


def _clusters_of(clustering: Clustering) -> Groups:
    """Among all the expressed genes, of which the clustered ones may be a selection. Modules keep their overlaps."""
    table, expressed = clustering.table, clustering.table.expressed
    rows = getattr(clustering, "module_rows", None) or [
        np.flatnonzero(clustering.labels == label) for label in range(clustering.k)
    ]
    if expressed is not table:
        places = {name: row for row, name in enumerate(expressed.row_names)}
        moved = np.array([places.get(name, UNMATCHED) for name in table.row_names])
        table, rows = (table, rows) if UNMATCHED in moved else (expressed, [moved[each] for each in rows])
    return Groups(table, range(1, clustering.k + 1), rows)


def _named(groups: Mapping[Any, Sequence[str]]) -> Groups:
    places = {gene: row for row, gene in enumerate(dict.fromkeys(chain.from_iterable(groups.values())))}
    rows = [np.array([places[gene] for gene in genes], np.intp) for genes in groups.values()]
    return Groups(gene_table(places), list(groups), rows, is_background=False)


def _labelled(labels: Mapping[str, Hashable]) -> Groups:
    """All the genes are the background. One whose label is missing or -1 is in no group."""
    rows: dict[Any, list[int]] = {}
    for row, label in enumerate(labels.values()):
        if str(label) not in ("None", "nan", "<NA>", "", "-1", "-1.0"):
            rows.setdefault(label, []).append(row)
    names = sorted(rows, key=lambda label: (len(str(label)), str(label)))  # 2 comes before 10
    return Groups(gene_table(labels), names, [np.array(rows[name]) for name in names])


def with_background(groups: Groups, background: Sequence[str]) -> Groups:
    """The groups among these genes alone. A background that has no gene of any group is a control, and joins them."""
    try:
        places = match_names(groups.genes, background).indices
    except InputError:
        places = np.full(groups.genes.shape[0], UNMATCHED)
    is_kept, grouped = places != UNMATCHED, np.unique(np.concatenate([np.empty(0, np.intp), *groups.rows]))
    notes: tuple[str, ...] = ()
    if len(grouped) and not is_kept[grouped].any():
        if groups.is_background and not is_kept.any():
            raise InputError(f"no gene of the background was measured; it has names such as {listed(background[:2])}")
        is_kept[grouped] = True
        notes = ("the background has none of the genes to test, so they were added to it",)
    elif left_out := [groups.genes.row_names[row] for row in grouped[~is_kept[grouped]].tolist()]:
        notes = (f"{counted(len(left_out), 'gene')} left out (not in the background): {listed(left_out)}",)

    kept, matched = np.flatnonzero(is_kept).tolist(), set(places.tolist())
    others = [name for place, name in enumerate(background) if place not in matched]
    names = [*(groups.genes.row_names[row] for row in kept), *others]
    annotations = {
        heading: [*(texts[row] for row in kept), *others] for heading, texts in groups.genes.row_annotations.items()
    }
    table = Table(np.zeros((len(names), 1)), names, [""], annotations)
    rows = [(is_kept.cumsum() - 1)[each[is_kept[each]]] for each in groups.rows]
    return Groups(table, groups.names, rows, notes=notes)
