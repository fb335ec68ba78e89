"""The page and the figures, as files of a result folder."""

from collections.abc import Mapping, Sequence
from typing import Any

from microarray.io.output.results import Files
from microarray.io.source import Source
from microarray.report.contents import contents_of
from microarray.report.page import page


def report_files(
    result: Any, inputs: Sequence[Source], settings: Mapping[str, Any], wants_page: bool, figures: str | None
) -> Files:
    """`figures` is their format, if they are wanted. `inputs` and `settings` are those of the command."""
    contents = contents_of(result)
    files: Files = {"report.html": page(contents, inputs, settings)} if wants_page else {}
    if figures:
        from microarray.report.figures.canvas import figure_of
        from microarray.report.figures.catalog import catalog

        files |= {
            f"figures/{name}.{figures}": figure_of(draw).content(figures) for name, draw in catalog(contents).items()
        }
    return files
