"""The page and the figures, as files of a result folder."""

from collections.abc import Mapping, Sequence
from typing import Any

from microarray.io.output.results import Files
from microarray.io.source import Source
from microarray.report.contents import contents_of
from microarray.report.figure_files import figure_files
from microarray.report.page import page


def report_files(
    result: Any, inputs: Sequence[Source], settings: Mapping[str, Any], wants_page: bool, figures: str | None
) -> Files:
    """`figures` is their format, if they are wanted. `inputs` and `settings` are those of the command."""
    enrichment = getattr(result, "own_sheets", {}).get("enrichment.tsv")
    contents = contents_of(result, getattr(result, "sequences", None), enrichment)
    files = figure_files(contents, figures) if figures else {}
    return files | {"report.html": page(contents, inputs, settings)} if wants_page else files
