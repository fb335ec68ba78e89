"""`microarray cluster flexico`."""

import dataclasses
import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import click

from microarray.analysis.prepare import prepare
from microarray.analysis.prepare.recognize import look_unlogged
from microarray.cli.job import Job
from microarray.cli.options import (
    INPUT_FILE,
    given_options,
    input_file,
    method_command,
    option_for,
    options_for,
    output_options,
)
from microarray.cli.summaries import describe_clustering
from microarray.cluster.flexico import flexico as function
from microarray.cluster.flexico import split_by_kind
from microarray.core.errors import InputError, ParameterError
from microarray.core.flexico import Checkpoint, FlexicoClustering, Snapshot
from microarray.core.method import Setting, settings_of
from microarray.core.parameters import Data
from microarray.core.table import Table
from microarray.io.flexico.heat_maps import BINARY_MAP, CONTINUOUS_MAP, heat_maps
from microarray.io.flexico.results import CHECKPOINT, LOG, REFINEMENT, AnnealingLog
from microarray.io.flexico_checkpoint import read_checkpoint, write_checkpoint
from microarray.io.flexico_input import FlexicoInput, is_flexico_input, read_flexico
from microarray.io.output.folder import RECORD
from microarray.io.output.tsv import write_sheet
from microarray.io.source import RememberedSource, Source
from microarray.io.table.reader import read_table

SETTINGS = settings_of(function)
_TRANSFORM = settings_of(prepare)["transform"]._replace(default=None)  # FlexiCo takes its values as given
_SAMPLES = Setting(
    "samples", Data("A sample sheet, whose classes the clusters are compared with.", "sample sheet"), None
)
BEST_SO_FAR = "best_so_far.tsv"
LIVE_FILES = (CHECKPOINT, LOG, BEST_SO_FAR, BINARY_MAP, CONTINUOUS_MAP)  # which an unfinished run may leave
OTHER_FILES = ("clusters.tsv", "centers.tsv", "memberships.tsv", "report.html", RECORD, REFINEMENT)
SECONDS_BETWEEN_CHECKPOINTS = 2


def cluster(**options: Any) -> None:
    job = Job(options, claim=False)  # a folder that holds files is refused only if the input does not ask to resume
    data = _read_input(job)
    if options["samples"] or options["transform"]:
        data = dataclasses.replace(data, continuous=_prepared(job, data.continuous))
    if not options["transform"] and look_unlogged(data.continuous.values):
        advice = "the continuous values look unlogged, which suits Gaussian clusters badly; add --transform log2"
        data = dataclasses.replace(data, continuous=data.continuous.noting(advice))
    resuming = data.resume if options["resume"] is None else options["resume"]
    job.claim_output(force=options["force"] or resuming, own=LIVE_FILES if resuming else ())
    if job.folder is None and (resuming or options["watch"]):
        raise click.UsageError("resuming (--resume, or Nrun: 1) and --watch need the folder of results, -o DIR")
    checkpoint = _last_checkpoint(job.folder.path) if job.folder and resuming else None
    settings = _settings(job, data, checkpoint)
    job.parameters |= {name: value for name, value in settings.items() if name != "threads"}
    Run(job, data, resuming).run(partial(function, data.binary, data.continuous, **settings), checkpoint)


class Run:
    """A run with its checkpoints, its log and its live pictures."""

    def __init__(self, job: Job, data: FlexicoInput, resuming: bool) -> None:
        self.job, self.cluster_file = job, _cluster_file_name(job.options["cluster_file"] or data.cluster_file)
        earlier_log = job.folder.path / LOG if job.folder and resuming else None
        self.log = AnnealingLog(Source(earlier_log).read_text() if earlier_log and earlier_log.exists() else "")
        self.spares_earlier_results = bool(job.folder and not resuming and (job.folder.path / RECORD).exists())
        self.latest: Checkpoint | None = None
        self.started = self.saved = time.monotonic()
        self.drawn_score = math.inf

    def run(self, search: Callable[..., FlexicoClustering], checkpoint: Checkpoint | None) -> None:
        report = self._report if self.job.folder else None
        try:
            found = search(resume=checkpoint, on_checkpoint=self._keep, on_interval=report, progress=self.job.progress)
        except KeyboardInterrupt:
            if self.latest:
                self._finish_early(search(resume=self.latest, max_temperatures=self.latest.step, em_iterations=0))
            raise
        try:
            self._save(dataclasses.replace(found, cluster_file=self.cluster_file))
            if self.job.folder:
                (self.job.folder.path / BEST_SO_FAR).unlink(missing_ok=True)
        except KeyboardInterrupt:
            self._set_aside(found)
            raise

    def _keep(self, checkpoint: Checkpoint) -> None:
        """Remember a checkpoint, and now and then write it, in case the process is killed."""
        self.latest, now = checkpoint, time.monotonic()
        if self.job.folder and now - self.saved > SECONDS_BETWEEN_CHECKPOINTS:
            self.job.folder.write_now(CHECKPOINT, partial(write_checkpoint, checkpoint))
            self.saved = now

    def _report(self, snapshot: Snapshot) -> None:
        self.log.add(snapshot)
        if self.job.folder and self.job.options["watch"] and snapshot.score != self.drawn_score:
            self.drawn_score = snapshot.score
            for name, picture in heat_maps(snapshot.table, snapshot.binary_columns, snapshot.labels).items():
                self.job.folder.write_now(name, picture)

    def _save(self, found: FlexicoClustering) -> None:
        log = partial(self.log.write, found, self.cluster_file, time.monotonic() - self.started)
        self.job.save(found, describe_clustering(found), files={LOG: log})

    def _finish_early(self, found: FlexicoClustering) -> None:
        """Keep the best so far, but never in place of another run's complete results."""
        if self.spares_earlier_results:
            self._set_aside(found)
            return
        self.job.options = {**self.job.options, "no_report": True, "figures": None}  # so as to stop promptly
        self._save(dataclasses.replace(found, own_sheets={}, checkpoint=self.latest, cluster_file=None))
        self.job.say(["Go on from here with --resume"] if self.job.folder else [])

    def _set_aside(self, found: FlexicoClustering) -> None:
        if (folder := self.job.folder) and self.latest:
            folder.write_now(CHECKPOINT, partial(write_checkpoint, self.latest))
            folder.write_now(BEST_SO_FAR, partial(write_sheet, found.sheets["clusters.tsv"]))
            self.job.say([f"The best solution so far is in {folder.path / BEST_SO_FAR}; go on with --resume"])


def _read_input(job: Job) -> FlexicoInput:
    source, binary_file = RememberedSource(job.source(job.options["file_file"])), job.options["binary"]
    if is_flexico_input(source.opening):
        if binary_file:
            raise click.UsageError(f"{source.name} is a FlexiCo input file, with its own binary columns; omit --binary")
        return read_flexico(source)
    table = job.call(read_table, source, mixed_columns=True)
    if binary_file:
        return FlexicoInput(read_table(job.source(binary_file), mixed_columns=True), table)
    if job.options["axis"] == "samples":  # the binary variables are then rows
        binary, continuous = split_by_kind(table.transposed())
        return FlexicoInput(binary.transposed(), continuous.transposed())
    return FlexicoInput(*split_by_kind(table))


def _prepared(job: Job, continuous: Table) -> Table:
    """The continuous values on the scale that was asked for, with the samples' known classes as annotation."""
    is_by_gene = job.options["axis"] == "samples"
    transform = job.value_of("transform", _TRANSFORM) or "none"
    table = continuous if is_by_gene else continuous.transposed()
    table = job.call(prepare, table, transform=transform, axis="samples", keep_samples=True)
    classes = table.design.classes if table.design else {}
    table = dataclasses.replace(table, column_annotations={**table.column_annotations, **classes})
    return table if is_by_gene else table.transposed()


def _last_checkpoint(folder: Path) -> Checkpoint:
    if not (folder / CHECKPOINT).exists():
        raise InputError(f"there is no {CHECKPOINT} to resume from; start afresh with --no-resume", str(folder))
    return read_checkpoint(folder / CHECKPOINT)


def _settings(job: Job, data: FlexicoInput, checkpoint: Checkpoint | None) -> dict[str, Any]:
    """Typed options come first. Then the checkpoint overrules the file, unless it is the file that asks to resume."""
    defaults = {name: setting.default for name, setting in SETTINGS.items()}
    typed = {name: value for name, value in given_options(job.options).items() if name in SETTINGS}
    in_file = {name: text for name, text in data.settings.items() if name not in typed}
    in_file = _checked(in_file, job.sources[0].name, data.lines)
    saved = _checked(checkpoint.settings, CHECKPOINT, {}) if checkpoint else {}
    return defaults | (saved | in_file if data.resume else in_file | saved) | typed


def _checked(settings: Mapping[str, Any], file: str, lines: Mapping[str, int]) -> dict[str, Any]:
    try:
        return {name: SETTINGS[name].check(value) for name, value in settings.items() if name in SETTINGS}
    except ParameterError as error:
        raise InputError(f"{error.name.replace('_', ' ')}: {error.cause}", file, lines.get(error.name)) from None


def _cluster_file_name(asked: str | None) -> str:
    """The name without any Unix or Windows folders, so that the file stays among the results."""
    name = PureWindowsPath(asked or "clustfile.txt").name
    if not name.strip(".") or name.lower() in map(str.lower, LIVE_FILES + OTHER_FILES):
        raise InputError(f"the cluster file cannot be called {asked!r}; name another with --cluster-file")
    return name


flexico = method_command(
    function,
    cluster,
    [
        input_file("file"),
        click.Option(["--binary"], type=INPUT_FILE, metavar="FILE", help="A table of 0 and 1, joined to FILE by name."),
        *options_for(function, skip=["standardize"]),
        option_for(SETTINGS["standardize"]._replace(default=None)),  # both ways, to overrule a file's NormExp
        *map(option_for, (_TRANSFORM, _SAMPLES)),
        click.Option(["--cluster-file"], metavar="NAME", help="Name of the cluster file.  [default: clustfile.txt]"),
        click.Option(["--watch"], is_flag=True, help="Refresh the heat maps at each output interval."),
        click.Option(["--resume/--no-resume"], default=None, help="Go on from the checkpoint in the folder."),
        *output_options(report=True),
        "Reading the table",
        *options_for(read_table),
    ],
)
