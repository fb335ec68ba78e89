"""The files that stand for a tree: Java TreeView's CDT, GTR and ATR, Newick, and SciPy's linkage array."""

import re
from collections.abc import Iterable
from functools import partial
from typing import TextIO

import numpy as np

from microarray.core.tree import Tree, TreeClustering
from microarray.io.output.results import Files
from microarray.io.output.tsv import blocks_of, number_rows, write_rows
from microarray.io.tree.newick import write_newick

_LEAF_PREFIXES = {"genes": "GENE", "samples": "ARRY"}
_NODE_FILES = {"genes": "tree.gtr", "samples": "tree.atr"}
_BREAKS = re.compile(r"[\t\n\r]")
_RESERVED = ("GID", "AID", "GWEIGHT", "EWEIGHT")


def tree_files(result: Tree | TreeClustering) -> Files:
    """With both axes clustered, `tree.nwk` and `linkage.tsv` are of the genes."""
    tree = result if isinstance(result, Tree) else result.tree
    files: Files = {"tree.cdt": partial(write_cdt, tree)}
    for prefix, each in (("", tree), ("sample_", tree.column_tree)):
        if each is not None:
            files[f"{prefix}tree.nwk"] = partial(write_newick, each)
            files[f"{prefix}linkage.tsv"] = partial(write_linkage, each)
            files[_NODE_FILES[each.axis]] = partial(write_nodes, each)
    return files


def write_linkage(tree: Tree, out: TextIO) -> None:
    """SciPy's array, to the last digit. Leaves count the rows that are in the tree, from 0."""
    out.write("left\tright\theight\tsize\n")
    write_rows([tree.linkage], out, partial(number_rows, digits=0, missing="nan"))


def write_nodes(tree: Tree, out: TextIO) -> None:
    """A GTR or ATR file. TreeView wants similarities within ±1 that never rise towards the root."""
    levels = tree.levels[len(tree.rows) :]
    top = tree.levels[-1]
    similarities = 1 - (levels if (tree.by_correlation and top <= 2) or top == 0 else levels / top)
    names = [*_leaf_ids(tree.axis, tree.rows.tolist()), *(f"NODE{merge + 1}X" for merge in range(len(levels)))]
    for name, (left, right), similarity in zip(
        names[len(tree.rows) :], tree.children, similarities.tolist(), strict=True
    ):
        out.write(f"{name}\t{names[left]}\t{names[right]}\t{similarity:.9f}\n")


def write_cdt(tree: Tree, out: TextIO) -> None:
    """The table in leaf order, with genes as rows. Genes and samples that are in no tree come last."""
    gene_tree, sample_tree = (tree, tree.column_tree) if tree.axis == "genes" else (None, tree)
    table = tree.table if gene_tree else tree.table.transposed()
    rows = gene_tree.row_order.tolist() if gene_tree else list(range(table.shape[0]))
    columns = sample_tree.row_order.tolist() if sample_tree else list(range(table.shape[1]))
    row_weights = np.ones(table.shape[0]) if table.row_weights is None else table.row_weights
    column_weights = np.ones(table.shape[1]) if table.column_weights is None else table.column_weights

    labels = {"ID": table.row_names, "NAME": table.row_annotations.get("NAME", table.row_names)}
    for heading, texts in table.row_annotations.items():
        labels.setdefault(f"input_{heading}" if heading in ("ID", *_RESERVED) else heading, texts)
    if gene_tree:
        labels = {"GID": _leaf_ids("genes", range(table.shape[0])), **labels}

    def write_heading(label: str, cells: Iterable[str]) -> None:
        out.write(_line([label, *[""] * len(labels), *cells]) + "\n")

    out.write(_line([*labels, "GWEIGHT", *(table.column_names[column] for column in columns)]) + "\n")
    if sample_tree:
        write_heading("AID", _leaf_ids("samples", columns))
    for label, texts in table.column_annotations.items():
        if label not in _RESERVED:
            write_heading(label, (texts[column] for column in columns))
    write_heading("EWEIGHT", (f"{weight:.10g}" for weight in column_weights[columns]))
    taken = np.array(columns)
    for block in blocks_of(len(rows), len(columns)):
        some = rows[block]
        values = np.column_stack([row_weights[some], table.values[some].take(taken, axis=1)])
        numbers = number_rows(np.where(np.isinf(values), np.nan, values), 10)
        cells = [_as_cells([texts[row] for row in some]) for texts in labels.values()]
        out.write("\n".join(map("\t".join, zip(*cells, numbers, strict=True))) + "\n")


def _leaf_ids(axis: str, rows: Iterable[int]) -> list[str]:
    return [f"{_LEAF_PREFIXES[axis]}{row}X" for row in rows]


def _line(cells: list[str]) -> str:
    return "\t".join(_as_cells(cells))


def _as_cells(texts: list[str]) -> list[str]:
    """TreeView parses quotes, so a cell that holds one is quoted. Tabs and line breaks become spaces."""
    if not any(map("".join(texts).__contains__, '\t\n\r"')):
        return texts
    unbroken = (_BREAKS.sub(" ", text) for text in texts)
    return ['"' + text.replace('"', '""') + '"' if '"' in text else text for text in unbroken]
