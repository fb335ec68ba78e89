"""`--no-report` and `--figures`, and the files that they decide."""

from typing import Any

import click

from microarray.cli.job import Job
from microarray.io.output.results import Files


def report_options() -> list[click.Parameter]:
    """They go after `output_options`."""
    return [
        click.Option(["--no-report"], is_flag=True, help="Write no report.html in the folder."),
        click.Option(
            ["--figures"],
            type=click.Choice(("png", "svg", "pdf"), case_sensitive=False),
            help="Also save each figure of the report as a file.",
        ),
    ]


def reporting_job(options: dict[str, Any]) -> Job:
    """A job that refuses, before the work, figures that would have nowhere to go."""
    if options["figures"] and options["output"] in (None, "-"):
        raise click.UsageError("--figures needs a folder for them, -o DIR")
    return Job(options)


def report_files(job: Job, subject: Any, **parts: Any) -> Files:
    """The page and figures that were asked for. `subject` and `parts` are as `contents_of` takes them."""
    wants_page, file_format = not job.options.get("no_report"), job.options.get("figures")
    if job.folder is None or not (wants_page or file_format):
        return {}
    from microarray.report.contents import contents_of
    from microarray.report.figure_files import figure_files
    from microarray.report.page import page

    contents = contents_of(subject, **parts)
    files = figure_files(contents, file_format) if file_format else {}
    return files | {"report.html": page(contents, job.sources, job.parameters)} if wants_page else files
