"""The files that stand for a result. The commands and `save` both take them from here."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TextIO

from microarray.core.arrays import Sheet
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError
from microarray.core.flexico import FlexicoClustering
from microarray.core.motif import Motifs
from microarray.core.result import Result
from microarray.core.sample_clusters import outlier_notes
from microarray.core.sequences import Sequences
from microarray.core.sheets import Columns, profile_sheet
from microarray.core.table import Table
from microarray.core.tree import Dendrogram, Tree
from microarray.io.motif.meme_writer import write_meme
from microarray.io.output.results import Files, sheet_files
from microarray.io.sequence.fasta_writer import write_fasta
from microarray.io.tree.files import tree_files
from microarray.io.tree.newick import write_newick


def sheets_of(result: Any) -> Mapping[str, Sheet]:
    """The tables of any result, by file name."""
    if isinstance(result, Table):
        values = profile_sheet({"id": result.row_names, **result.row_annotations}, result.column_names, result.values)
        sheets = {"table.tsv": values, **result.sheets}
        if annotation := result.column_annotations:
            sheets["samples.tsv"] = Columns.of(["sample", *annotation], [result.column_names, *annotation.values()])
        if result.dropped:
            sheets["dropped.tsv"] = {"id": result.dropped.names, "note": result.dropped.reasons}
        return sheets
    if isinstance(result, Sequences):
        return {}
    if isinstance(result, Columns):  # the one result that is a sheet itself
        return {"enrichment.tsv": result}
    if not isinstance(result, Result):
        raise InputError(f"expected a result, a table or sequences, not an object of type {type(result).__name__}")
    return result.sheets


def result_files(result: Any, file_format: str | None = None) -> Files:
    """Every file but the pictures and `run.json`, the main one first. `file_format` is that of `--format`."""
    files = sheet_files(sheets_of(result))
    if isinstance(result, Sequences):
        return {"promoters.fa": partial(write_fasta, result)}
    if isinstance(result, Table):
        return _table_files(result, file_format or "tsv", files)
    if isinstance(result, Motifs):
        return {"motifs.meme": partial(write_meme, result), **files}
    if isinstance(result, Tree):
        return {"tree.nwk": b"", **tree_files(result)}
    if file_format == "bed":
        from microarray.io.motif.bed import write_bed

        return {"sites.bed": partial(write_bed, result.sheet)}
    if isinstance(motifs := getattr(result, "motifs", None), Motifs) and "motifs.tsv" in files:
        files["motifs.meme"] = partial(write_meme, motifs)
    if isinstance(modules := getattr(result, "modules", None), Mapping):
        files["modules.gmt"] = partial(_write_gmt, modules)
    clustering = getattr(result, "clustering", result)
    return files | _method_files(clustering) if isinstance(clustering, Clustering) else files


def _table_files(table: Table, file_format: str, files: Files) -> Files:
    """A TSV keeps to one header line, as R and pandas expect, so the samples' annotation has a file of its own."""
    from microarray.io.table.writer import write_table

    del files["table.tsv"]
    if file_format == "tsv":
        table = replace(table, column_annotations={})
    else:
        files.pop("samples.tsv", None)
    return {f"table.{file_format}": partial(write_table, table, format=file_format), **files}


def _method_files(clustering: Any) -> Files:
    """Those of a clustering that are not tables."""
    tree = getattr(clustering, "tree", None)
    if isinstance(tree, Tree):
        return tree_files(clustering)
    if isinstance(tree, Dendrogram):  # its leaves are the clusters
        return {"tree.nwk": partial(write_newick, tree, inner_names=clustering.node_names[clustering.k :])}
    if isinstance(clustering, FlexicoClustering):
        from microarray.io.flexico.results import flexico_files

        return flexico_files(clustering)
    return {}


def _write_gmt(sets: Mapping[str, Any], out: TextIO) -> None:
    out.writelines("\t".join([name, "na", *genes]) + "\n" for name, genes in sets.items())


def account_of(result: Any) -> dict[str, Any]:
    """What `run.json` says of a result: its steps, its notes and its scores."""
    subject = getattr(result, "clustering", result)
    table = subject if isinstance(subject, Table) else getattr(subject, "table", None)
    tests = getattr(result, "own_sheets", {}).get("enrichment.tsv")
    parts = (table, getattr(result, "sequences", None), result, tests)
    notes = [note for part in parts for note in getattr(part, "notes", ())]
    notes += outlier_notes(subject) if isinstance(subject, Clustering) else ()
    scores = getattr(subject, "scores", {})
    if isinstance(result, Motifs):
        scores = {motif.name: {"p_value": motif.p_value, **motif.scores} for motif in result}
    return {
        "steps": list(table.steps if table else ()),
        "notes": list(dict.fromkeys(getattr(note, "with_options", note) for note in notes)),
        "scores": scores,
    }
