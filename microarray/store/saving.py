"""Writing a result folder, for the commands and for Python alike."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TextIO

from microarray import __version__
from microarray.core.arrays import Sheet
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError, ParameterError
from microarray.core.method import Provenance, method
from microarray.core.motif import Motif, Motifs
from microarray.core.parameters import Choice, Data, Flag
from microarray.core.result import Result
from microarray.core.sequences import SequencesLike, as_sequences
from microarray.core.tree import Dendrogram
from microarray.io.motif.meme_writer import write_meme
from microarray.io.output.folder import ResultFile, ResultFolder
from microarray.io.output.results import Files, Writer
from microarray.io.output.target import open_for_text
from microarray.io.sequence.fasta_writer import write_fasta as write_fasta_to
from microarray.io.source import Source
from microarray.io.tree.newick import write_newick
from microarray.methods import find_method
from microarray.store.files import account_of, result_files, sheets_of
from microarray.store.snapshot import SNAPSHOT, Snapshot

WORKBOOK = "results.xlsx"
_WHOLE_IN_ONE_FILE = ("promoters.fa", "sites.tsv", "sites.bed")  # and their snapshots could hold a genome
_COMMAND_OF_FILE = {
    "table.tsv": "prepare",
    "promoters.fa": "promoters",
    "sites.tsv": "scan",
    "matches.tsv": "compare",
    "enrichment.tsv": "enrich",
    "known_motifs.tsv": "enrich",
}

Target = str | os.PathLike[str] | TextIO


class Invocation(NamedTuple):
    """How a result was asked for, as `run.json` and the report state it."""

    command: str
    parameters: dict[str, Any]
    inputs: Sequence[Source] = ()


class Extras(NamedTuple):
    """What a folder gets beside the result's own files."""

    report: bool = True
    figures: str | None = None  # their format
    xlsx: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Extras":
        """Those that a command's options ask for."""
        return cls(not options.get("no_report"), options.get("figures"), options.get("xlsx", False))


def write_folder(
    folder: ResultFolder, result: Any, files: Files, invocation: Invocation, extras: Extras, notes: Sequence[str] = ()
) -> list[str]:
    """Write a result's `files`, its extras, its snapshot and its `run.json`. Returns the notes for the user."""
    account = account_of(result)
    further, left_out = extra_files(result, invocation, extras)
    files, account["notes"] = files | further, list(dict.fromkeys([*account["notes"], *notes, *left_out]))
    if next(iter(files)) not in _WHOLE_IN_ONE_FILE:
        with suppress(TypeError):  # a class of the user's own is opened again from its tables
            files[SNAPSHOT] = Snapshot(result).write
    record = {
        "program_version": __version__,
        "command": invocation.command,
        "parameters": invocation.parameters,
        "seed": invocation.parameters.get("seed"),
        "inputs": [{"name": source.name, "sha256": source.sha256} for source in invocation.inputs],
    }
    return [*account["notes"], *folder.write(files, record | account)]


def has_report(result: Any) -> bool:
    """Whether there is a page for this kind of result."""
    is_enrichment = isinstance(result, Result) and not {"enrichment.tsv", "known_motifs.tsv"}.isdisjoint(result.sheets)
    return isinstance(result, Motifs | Clustering | Dendrogram) or hasattr(result, "clustering") or is_enrichment


def extra_files(result: Any, invocation: Invocation, extras: Extras) -> tuple[Files, list[str]]:
    """The page, the figures and the workbook, where they are wanted; and notes on what they leave out."""
    files: Files = {}
    notes: list[str] = []
    if (extras.report or extras.figures) and has_report(result):
        from microarray.report.files import report_files

        files = report_files(result, invocation.inputs, invocation.parameters, extras.report, extras.figures)
    if extras.xlsx:
        from microarray.io.output.workbook import workbook

        files[WORKBOOK], notes = workbook(sheets_of(result))
    return files, notes


@method()
def save(
    result: Any,
    path: str | os.PathLike[str],
    *,
    enrichment: Annotated[
        Sheet | None, Data("A clustering's `enrichment`, to be written with it.", "enrichment")
    ] = None,
    force: Annotated[bool, Flag("Replace the same method's earlier results there.")] = False,
    report: Annotated[bool, Flag("Write report.html.")] = True,
    figures: Annotated[str | None, Choice("Also save each figure as a file.", ("png", "svg", "pdf"))] = None,
    xlsx: Annotated[bool, Flag("Also write the tables as one Excel workbook.")] = False,
) -> None:
    """Write the folder that the command would write for this result. `load` opens it again.

    A path that ends in .tsv, .meme, .nwk or .fa gets that one file alone.

    >>> import microarray as ma
    >>> ma.save(ma.kmeans(ma.read_table("data/spellman800.tsv"), k=5), "results")  # doctest: +SKIP
    """
    if isinstance(result, Motif):
        result = Motifs([result])
    if enrichment is not None:
        if not isinstance(result, Clustering):
            raise ParameterError("enrichment", "it goes with a clustering; an analysis has its own")
        result = result.with_sheet("enrichment.tsv", enrichment)
    ending = Path(os.fspath(path).removesuffix(".gz")).suffix
    if ending in (".tsv", ".meme", ".nwk", ".fa") and not Path(path).is_dir():
        ResultFile(path, force=force).write(_writer_for(result, ending))
        return
    if stored := getattr(result, "stored", None):  # its folder may hold files that it could not write again
        folder = ResultFolder(path, stored.record["command"], force=force)
        extras = Extras(report and "report.html" not in stored.files, figures, xlsx)
        folder.write(stored.files | extra_files(result, stored.invocation, extras)[0], stored.record)
        return
    files = result_files(result)
    invocation = _invocation_of(result, next(iter(files)))
    folder = ResultFolder(path, invocation.command, force=force)
    write_folder(folder, result, files, invocation, Extras(report, figures, xlsx))


def _writer_for(result: Any, ending: str) -> Writer:
    """That of the result's first file with this ending."""
    for name, writer in result_files(result).items():
        if name.endswith(ending) and callable(writer):
            return writer
    raise InputError(f"this result has nothing to write as a {ending} file")


def _invocation_of(result: Any, main_file: str) -> Invocation:
    """The command that gives such a result, with the settings that were used."""
    provenance = getattr(result, "provenance", Provenance())
    if found := find_method(provenance.method):
        command = f"{found.family} {found.name}"
    elif hasattr(result, "clustering"):
        command = "run"
    else:
        command = _COMMAND_OF_FILE.get(main_file, "motif" if isinstance(result, Motifs) else "cluster")
    return Invocation(f"microarray {command}", provenance.settings)


def write_motifs(motifs: Motif | Sequence[Motif], target: Target) -> None:
    """Write motifs in MEME's minimal format, to a path or an open file."""
    _write(partial(write_meme, [motifs] if isinstance(motifs, Motif) else motifs), target)


def write_fasta(sequences: SequencesLike, target: Target) -> None:
    """Write sequences in FASTA format, to a path or an open file."""
    _write(partial(write_fasta_to, as_sequences(sequences)), target)


def write_tree(tree: Dendrogram | Clustering, target: Target) -> None:
    """Write a tree, or that of a hierarchical or SOTA clustering, in Newick format, to a path or an open file."""
    _write(partial(write_newick, tree) if isinstance(tree, Dendrogram) else _writer_for(tree, ".nwk"), target)


def _write(writer: Writer, target: Target) -> None:
    """A path's ending, such as .gz, sets the compression."""
    if isinstance(target, str | os.PathLike):
        with open_for_text(target) as out:
            writer(out)
    else:
        writer(target)
