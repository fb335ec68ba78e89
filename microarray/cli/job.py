"""One run of a command: what it read, what it tells the user, and where its results go."""

import inspect
import io
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import click

from microarray import __version__
from microarray.cli.options import given_options
from microarray.cli.progress_bar import ProgressBar
from microarray.cli.scheduler import dask_executor
from microarray.core.method import Setting, settings_of
from microarray.core.parameters import Proposal
from microarray.core.progress import Progress, silent
from microarray.core.table import Table
from microarray.io.output.folder import ResultFile, ResultFolder
from microarray.io.output.results import Files, Writer
from microarray.io.readers import reader_of
from microarray.io.source import Source

Result = TypeVar("Result")

_FORMAT_OF_ENDING = {"tsv": "tsv", "tab": "tsv", "txt": "tsv", "gct": "gct", "bed": "bed"}
_FORMAT_OF_ENDING |= dict.fromkeys(("fa", "fasta", "fna", "fas"), "fasta")
_OTHER_ENDINGS = ("csv", "xlsx", "html", "meme", "nwk", "json", "png", "pdf", "svg")


class Job:
    """Made from a command's options, of which it reads `output`, `force` and `quiet`.

    `formats` are those in which the command's main result can stand alone, as one file.
    """

    def __init__(self, options: Mapping[str, Any], formats: Collection[str] = ()) -> None:
        self.options = options
        self.quiet: bool = options["quiet"]
        self._bar = ProgressBar()
        self.folder: ResultFolder | None = None
        self.file: ResultFile | None = None
        self.format: str | None = options.get("format")
        if (output := options.get("output")) not in (None, "-"):
            self._choose_target(str(output), formats)
        self.sources: list[Source] = []
        self.parameters: dict[str, Any] = {}
        self._told: tuple[str, ...] = ()
        self.progress: Progress = self._bar if sys.stderr.isatty() and not self.quiet else silent
        click.get_current_context().call_on_close(self._bar.close)

    def _choose_target(self, output: str, formats: Collection[str]) -> None:
        ending = _ending(output)
        if (implied := _FORMAT_OF_ENDING.get(ending)) not in formats:
            self.folder = ResultFolder(output, force=self.options["force"])
            if implied or ending in _OTHER_ENDINGS:
                self.say([f"Note: {output} will be a folder; without -o, the main result goes to standard output"])
            return
        if not given_options(self.options).get("format"):
            self.format = implied
        self.file = ResultFile(output, force=self.options["force"])

    def source(self, path: str) -> Source:
        """An input, whose checksum will go in `run.json`."""
        if path == "-" and any(source.path == "-" for source in self.sources):
            raise click.UsageError("only one input can come from standard input")
        self.sources.append(Source(path, checksum=self.folder is not None))
        return self.sources[-1]

    def value_of(self, option: str, setting: Setting) -> Any:
        """An option as its function takes it. It is recorded for `run.json`."""
        value = self.options[option]
        if option != "threads":
            self.parameters[option] = value
        kind = Proposal("") if setting.kind.metavar == Proposal.metavar else setting.kind
        if value is not None and (file_format := kind.file_format(value)):
            return reader_of(file_format)(self.source(value))
        return value

    def call(self, function: Callable[..., Result], *data: Any, **keywords: Any) -> Result:
        """Call a function with the options that it has settings for, reading the files that they name."""
        for name, setting in settings_of(function).items():
            if name in self.options and name not in keywords:
                keywords[name] = self.value_of(name, setting)
        if "executor" in inspect.signature(function).parameters:
            keywords.setdefault("executor", self.executor)
        return function(*data, **keywords)

    def read_table(self) -> Table:
        """The TABLE argument. How it was understood is told at once, since it may explain a failure or a long wait."""
        from microarray.io.table.reader import read_table

        table = self.call(read_table, self.source(self.options["table_file"]))
        self.say(f"Note: {note}" for note in table.notes)
        self._told = table.notes
        return table

    @cached_property
    def executor(self) -> Executor | None:
        """The Dask cluster that `--scheduler` names."""
        address = self.options.get("scheduler")
        return click.get_current_context().with_resource(dask_executor(address)) if address else None

    def say(self, lines: Iterable[str]) -> None:
        """Tell the user, on standard error."""
        self._bar.close()
        for line in () if self.quiet else lines:
            click.echo(line, err=True)

    def finish(
        self,
        files: Files,
        main: str,
        summary: Iterable[str],
        *,
        notes: Iterable[str] = (),
        steps: Iterable[str] = (),
        scores: Mapping[str, Any] | None = None,
    ) -> None:
        """Write all the files to the folder or, without one, only the `main` file."""
        notes, steps = list(dict.fromkeys(notes)), list(steps)
        if self.folder is None:
            writer = files[main]
            assert callable(writer)
            (self.file.write if self.file else write_to_stdout)(writer)
            ending = [f"The result is in {self.file.path}"] if self.file else []
        else:
            record = {
                "program_version": __version__,
                "command": click.get_current_context().command_path,
                "parameters": self.parameters,
                "seed": self.parameters.get("seed"),
                "inputs": [{"name": source.name, "sha256": source.sha256} for source in self.sources],
                "steps": steps,
                "notes": notes,
                "scores": scores or {},
            }
            notes += self.folder.write(files, record)
            ending = [f"Results are in {self.folder.path}"]
        remarks = (f"Note: {note}" for note in notes if note not in self._told)
        self.say([*(f"Step: {step}" for step in steps), *remarks, *summary, *ending])


def _ending(output: str) -> str:
    """What a name ends in, before any compression; nothing for a folder that exists or has a closing slash."""
    match = re.search(r"\.(\w+?)(\.(gz|bz2|xz|zst))?$", output)
    return match[1].lower() if match and not Path(output).is_dir() else ""


def write_to_stdout(writer: Writer) -> None:
    """Write UTF-8 whatever the locale, so that names come back letter for letter."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", write_through=False)
    writer(sys.stdout)
    sys.stdout.flush()
