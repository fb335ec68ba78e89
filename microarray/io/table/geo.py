"""The Gene Expression Omnibus: series matrix files, and data sets (GDS) in SOFT format."""

import re
from collections import defaultdict

import numpy as np

from microarray.core.errors import InputError
from microarray.core.phrases import listed
from microarray.io.lines import Lines
from microarray.io.table.grid import guess_grid
from microarray.io.table.layout import Layout, check_lengths
from microarray.io.table.spelling import split

_OPENING = re.compile(r'"?(!series_|!sample_|!dataset_|\^(database|dataset|series|platform|sample)\b)', re.IGNORECASE)


def is_geo(lines: Lines) -> bool:
    """Whether the file opens with GEO's metadata."""
    return bool(_OPENING.match(lines[0]))


def geo_layout(lines: Lines, threads: int) -> Layout:
    """The table, with what the metadata says of each sample."""
    start = next((row for row, line in enumerate(lines) if line.lstrip('"').startswith("ID_REF")), None)
    metadata = list(lines.take(slice(start)))
    if start is None or any(line.upper().startswith(("^PLATFORM", "^SAMPLE")) for line in metadata):
        cause = "this GEO file describes a platform or single samples, with no table of them all"
        raise InputError(f"{cause}; use a whole series matrix file, or a GDS", lines.file)
    ends = np.flatnonzero(lines.start_with("!") | lines.start_with('"!')).tolist()
    end = next((row for row in ends if row > start), None)
    if end is None and start and "_table_begin" in metadata[-1]:
        raise InputError(
            "the table has no line that marks its end; is the file cut short?", lines.file, lines.number(-1)
        )
    grid = guess_grid(lines.take(slice(start, end)), threads=threads)
    if len(grid.counts) == 1:
        raise InputError(_no_values(metadata), lines.file)
    headings = grid.row(0)[: grid.filled[0]]
    # A full GDS has further columns of annotation, some of them numbers, after the samples.
    samples = [column for column, heading in enumerate(headings) if heading.startswith("GSM")]
    samples = samples or [column for column, heading in enumerate(headings) if column and heading != "IDENTIFIER"]
    if not samples:
        raise grid.error("the header names no sample", 0)
    layout = Layout(grid, headings, np.arange(1, len(grid.counts)), 0, samples)
    check_lengths(grid, layout.rows, samples[-1] + 1, len(headings))
    _add_series_annotations(layout, metadata)
    _add_data_set_annotations(layout, metadata)
    return layout


def _no_values(metadata: list[str]) -> str:
    cells = (cell for line in metadata if "_supplementary_file" in line for cell in split(line)[1:])
    files = listed((cell for cell in cells if "/" in cell), 3)
    cause = "this GEO series holds no values, as is usual for sequencing; they are in its supplementary files"
    return f"{cause}: {files}" if files else cause


def _add_series_annotations(layout: Layout, metadata: list[str]) -> None:
    for line in metadata:
        label, *texts = split(line, layout.grid.separator)
        if label.startswith("!Sample_") and len(texts) >= len(layout.value_columns):
            layout.annotate_columns(
                label.removeprefix("!Sample_"), [""] * layout.value_columns[0] + texts + [""] * len(layout.headings)
            )


def _add_data_set_annotations(layout: Layout, metadata: list[str]) -> None:
    """Each sample's description, and the subsets (by time, tissue and so on) that it belongs to."""
    by_label: dict[str, dict[str, str]] = defaultdict(dict)
    subset: dict[str, str] = {}
    for line in [*metadata, "^"]:
        key, _, value = map(str.strip, line.partition("="))
        if key.startswith("#GSM"):
            by_label["description"][key[1:]] = value.removeprefix(f"Value for {key[1:]}: ")
        elif key.startswith("!subset_"):
            subset[key.removeprefix("!subset_")] = value
        elif key.startswith("^") and subset:
            members = map(str.strip, subset.get("sample_id", "").split(","))
            by_label[subset.get("type", "subset")] |= dict.fromkeys(members, subset.get("description", ""))
            subset = {}
    for label, texts in by_label.items():
        layout.annotate_columns(label, [texts.get(heading, "") for heading in layout.headings])
