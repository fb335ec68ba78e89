"""One run of a command: what it read, what it tells the user, and where its results go."""

import gc
import inspect
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import click

from microarray.cli.options import given_options
from microarray.cli.progress_bar import ProgressBar
from microarray.cli.scheduler import dask_client
from microarray.core.method import Setting, settings_of
from microarray.core.phrases import counted, listed
from microarray.core.progress import Progress, silent
from microarray.core.table import Table
from microarray.io.output.folder import ResultFile, ResultFolder
from microarray.io.output.results import Files, Writer
from microarray.io.readers import reader_of
from microarray.io.source import Source
from microarray.store.files import account_of, result_files
from microarray.store.saving import Extras, Invocation, has_report, write_folder

Result = TypeVar("Result")

_FORMAT_OF_ENDING = {"tsv": "tsv", "tab": "tsv", "txt": "tsv", "gct": "gct", "bed": "bed"}
_FORMAT_OF_ENDING |= dict.fromkeys(("fa", "fasta", "fna", "fas"), "fasta")
_OTHER_ENDINGS = ("csv", "xlsx", "html", "meme", "nwk", "json", "png", "pdf", "svg")


class Job:
    """Made from a command's options, of which it reads those on the output: `output`, `force`, `quiet` and so on.

    `formats` are those in which the command's main result can stand alone, as one file.
    Without `claim`, the command calls `claim_output` itself, once it knows whether it resumes earlier work.
    """

    def __init__(self, options: Mapping[str, Any], formats: Collection[str] = (), *, claim: bool = True) -> None:
        gc.freeze()  # the imports are done, and hold no garbage worth a search
        self.options, self._formats = options, formats
        self.quiet: bool = options["quiet"]
        self.output: str | None = None if options.get("output") == "-" else options.get("output")
        self.folder: ResultFolder | None = None
        self.file: ResultFile | None = None
        self.format: str | None = options.get("format")
        self.sources: list[Source] = []
        self.parameters: dict[str, Any] = {}
        self._told: tuple[str, ...] = ()
        self._used_up: Collection[str] = ()  # options that the reader has applied, and that must not apply twice
        self._bar = ProgressBar()
        self.progress: Progress = self._bar if sys.stderr.isatty() and not self.quiet else silent
        click.get_current_context().call_on_close(self._bar.close)
        if claim:
            self.claim_output(force=options["force"])

    def claim_output(self, *, force: bool, own: Collection[str] = ()) -> None:
        """Check, before the work, that the results can go where `-o` says. `own` is as `ResultFolder` takes it."""
        ending = _ending(self.output or "")
        implied = _FORMAT_OF_ENDING.get(ending)
        for option in ("figures", "xlsx"):
            if self.options.get(option) and (self.output is None or implied in self._formats):
                raise click.UsageError(f"--{option} needs a folder for the results, -o DIR")
        if self.output is None:
            return
        if implied in self._formats:
            self.file = ResultFile(self.output, force=force)
            if not given_options(self.options).get("format"):
                self.format = implied
        else:
            self.folder = ResultFolder(self.output, _command_name(), force=force, own=own)
            if implied or ending in _OTHER_ENDINGS:
                self.say([f"Note: {self.output} will be a folder; without -o, the main result goes to standard output"])
        for source in self.sources:
            self._protect(source)

    def source(self, path: str) -> Source:
        """An input. Its checksum will go in `run.json`, and no result will replace it."""
        if path == "-" and any(source.path == "-" for source in self.sources):
            raise click.UsageError("only one input can come from standard input")
        self.sources.append(Source(path, checksum=self.output is not None and self.file is None))
        self._protect(self.sources[-1])
        return self.sources[-1]

    def _protect(self, source: Source) -> None:
        if target := self.folder or self.file:
            with suppress(OSError):  # the reader says what is wrong with the file
                target.protect(os.fstat(0) if source.path == "-" else Path(source.path).stat(), source.name)

    def value_of(self, option: str, setting: Setting) -> Any:
        """An option as its function takes it. It is recorded for `run.json`."""
        value = self.options[option]
        if option != "threads":
            self.parameters[option] = value
        if value is not None and (file_format := setting.kind.file_format(value)):
            return reader_of(file_format)(self.source(value))
        return value

    def call(self, function: Callable[..., Result], *data: Any, **keywords: Any) -> Result:
        """Call a function with the options that it has settings for, reading the files that they name."""
        for name, setting in settings_of(function).items():
            if name in self.options and name not in keywords and name not in self._used_up:
                keywords[name] = self.value_of(name, setting)
        if "executor" in inspect.signature(function).parameters:
            keywords.setdefault("executor", self.executor)
        return function(*data, **keywords)

    def read_table(self) -> Table:
        """The TABLE argument. How it was understood is told at once, since it may explain a failure or a long wait."""
        from microarray.io.table.reader import read_table

        table = self.call(read_table, self.source(self.options["table_file"]))
        self.say(f"Note: {note}" for note in table.notes)
        self.say([f"Read {counted(table.shape[1], 'column')} of values: {listed(table.column_names, 6)}"])
        self._told, self._used_up = table.notes, {"columns"} & settings_of(read_table).keys()
        return table

    @cached_property
    def executor(self) -> Executor | None:
        """The Dask cluster that `--scheduler` names."""
        address = self.options.get("scheduler")
        return click.get_current_context().with_resource(dask_client(address)) if address else None

    def say(self, lines: Iterable[str]) -> None:
        """Tell the user, on standard error."""
        self._bar.close()
        for line in () if self.quiet else lines:
            click.echo(line, err=True)

    def save(
        self, result: Any, summary: Iterable[str], *, notes: Sequence[str] = (), files: Files | None = None
    ) -> None:
        """Write the result's folder or, without one, its main file, and then tell the user.

        `notes` and `files` are any that the command adds to the result's own.
        """
        account, files = account_of(result), result_files(result, self.format) | (files or {})
        if self.folder:
            invocation = Invocation(_command_name(), self.parameters, self.sources)
            notes = write_folder(self.folder, result, files, invocation, Extras.of(self.options), notes)
            has_page = has_report(result) and not self.options.get("no_report")
            ending = [f"Results are in {self.folder.path}{'; start with report.html' * has_page}"]
        else:
            writer = next(iter(files.values()))
            assert callable(writer)
            notes = [*account["notes"], *notes, *(self.file.write(writer) if self.file else write_to_stdout(writer))]
            ending = [f"The result is in {self.file.path}"] if self.file else []
        remarks = (f"Note: {note}" for note in dict.fromkeys(notes) if note not in self._told)
        self.say([*(f"Step: {step}" for step in account["steps"]), *remarks, *summary, *ending])


def _command_name() -> str:
    """Such as "microarray cluster kmeans", however it was spelled."""
    names, context = [], click.get_current_context()
    while context.parent:
        names.append(str(context.command.name))
        context = context.parent
    return " ".join(["microarray", *reversed(names)])


def _ending(output: str) -> str:
    """What a name ends in, before any compression; nothing for a folder that exists or has a closing slash."""
    match = re.search(r"\.(\w+?)(\.(gz|bz2|xz|zst))?$", output)
    return match[1].lower() if match and not Path(output).is_dir() else ""


def write_to_stdout(writer: Writer) -> list[str]:
    """Write UTF-8 whatever the locale, so that names come back letter for letter. It replaces nothing, so no notes."""
    # A buffer of our own reports a short write, which `sys.stdout` ignores when Python runs unbuffered.
    with open(1, "w", encoding="utf-8", newline="", closefd=False) as out:
        writer(out)
    return []
