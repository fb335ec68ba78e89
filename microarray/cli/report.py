"""`microarray report`."""

from typing import Any

import click

from microarray.cli.options import method_command, output_options
from microarray.core.errors import InputError
from microarray.io.output.folder import ResultFolder
from microarray.store.loading import load
from microarray.store.saving import Extras, extra_files, has_report
from microarray.store.snapshot import SNAPSHOT


def _report(**options: Any) -> None:
    """Draw the page and the figures of a result folder again, without repeating the analysis.

    The tables are not touched. A page or figure that has been edited is kept, with the ending .kept.
    """
    result, extras = load(options["folder"]), Extras.of(options)
    stored, notes = result.stored, []
    if not has_report(result) and not extras.xlsx:
        raise InputError(f"the results of `{stored.record['command']}` have no report", options["folder"])
    if is_partial := has_report(result) and SNAPSHOT not in stored.files:
        notes.append("only the folder's tables could be used, so figures that need its input files are left out")
    if options["output"]:
        command = "microarray report"
        folder = ResultFolder(options["output"], command, force=options["force"])
    else:
        command = stored.record["command"]
        folder = ResultFolder(options["folder"], command, force=True)
    files, left_out = extra_files(result, stored.invocation, extras)
    record = stored.record | {"command": command}
    notes += left_out + folder.write(files, record, amend=not options["output"], keep=is_partial)
    for line in () if options["quiet"] else [*(f"Note: {note}" for note in notes), f"Results are in {folder.path}"]:
        click.echo(line, err=True)


report = method_command(
    _report,
    _report,
    [
        click.Argument(["folder"], type=click.Path(), metavar="DIR"),
        "Output",
        click.Option(["-o", "--output"], type=click.Path(), metavar="DIR", help="Write there, and leave DIR as it is."),
        *output_options(report=True),
    ],
    "microarray cluster kmeans data/spellman800.tsv -k 5 --no-report -o results",
    "microarray report results --figures pdf --xlsx",
)
