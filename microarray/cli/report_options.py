"""`--no-report` and `--figures`."""

import click


def report_options() -> list[click.Parameter]:
    """They go after `output_options`."""
    return [
        click.Option(["--no-report"], is_flag=True, help="Write no report.html in the folder."),
        click.Option(
            ["--figures"],
            type=click.Choice(("png", "svg", "pdf"), case_sensitive=False),
            help="Also draw figures for a paper, in DIR/figures.",
        ),
    ]
