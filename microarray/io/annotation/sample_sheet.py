"""Reading a file that puts names into groups: a sample sheet, or the labels of a clustering."""

import unicodedata
from typing import NamedTuple

from microarray.core.errors import InputError
from microarray.io.source import SourceLike, as_source
from microarray.io.table.headings import is_id_heading, simplified
from microarray.io.table.spelling import split
from microarray.io.table.workbook import read_lines

GROUP_HEADINGS = ("group", "groups", "cluster", "class", "label", "condition", "treatment", "phase")  # best first


class SampleSheet(NamedTuple):
    """The cells of a sheet, in rows of equal length. Only the table can tell which of them name its samples."""

    rows: list[list[str]]
    file: str

    @property
    def columns(self) -> list[list[str]]:
        """The same cells, column by column."""
        return list(map(list, zip(*self.rows, strict=True)))


def read_sample_sheet(source: SourceLike) -> SampleSheet:
    """A sample sheet, as text or as a workbook."""
    numbered, file = _numbered_rows(source)
    rows = [[unicodedata.normalize("NFC", cell) for cell in cells] for cells in numbered.values()]
    if not rows:
        raise InputError("expected at least two columns: a sample's name and its group", file)
    width = max(map(len, rows))
    if len(rows[0]) == width - 1 and all(len(cells) == width for cells in rows[1:]):
        rows[0].insert(0, "")  # R's write.table puts no heading above the row names
    return SampleSheet([cells + [""] * (width - len(cells)) for cells in rows], file)


def _numbered_rows(source: SourceLike) -> tuple[dict[int, list[str]], str]:
    """The cells by line number, without titles and comments, and the name of the file."""
    lines = read_lines(as_source(source), None)
    texts = list(lines)
    separator = next((mark for mark in "\t;," if 2 * sum(mark in line for line in texts) >= len(texts)), " ")
    rows = zip(lines.numbers.tolist(), (split(line, separator) for line in texts), strict=True)
    return {number: cells for number, cells in rows if any(cells[1:]) and not _is_comment(cells[0])}, lines.file


def _is_comment(first_cell: str) -> bool:
    """QIIME's header begins with #SampleID."""
    return first_cell.startswith("#") and not is_id_heading(first_cell)


def read_groups(source: SourceLike) -> dict[str, str]:
    """The group of each name, from the first two columns or from those that a header marks as such.

    `clusters.tsv` and most sample sheets will do. A name with an empty group, or in no cluster, is left out.
    """
    rows, file = _numbered_rows(source)
    header = next((number for number, cells in list(rows.items())[:3] if _is_header(cells)), 0)
    name_column, group_column = _columns(rows[header]) if header else (0, 1)
    unassigned = "0" if header and rows[header][:3] == ["id", "cluster", "fit"] else ""  # in clusters.tsv
    groups: dict[str, str] = {}
    for number, cells in rows.items():
        if number <= header:
            continue
        if len(cells) <= max(name_column, group_column) or not cells[name_column]:
            raise InputError("expected a name and its group", file, number)
        name, group = cells[name_column], unicodedata.normalize("NFC", cells[group_column])
        if group not in ("", unassigned) and groups.setdefault(name, group) != group:
            raise InputError(f"{name} is put in both {groups[name]} and {group}", file, number)
    if not groups:
        raise InputError("expected two columns: a name and its group", file)
    return groups


def _is_header(cells: list[str]) -> bool:
    """The heading of the groups cannot tell alone, since a group may be called Treatment."""
    has_groups = not set(map(simplified, cells)).isdisjoint(GROUP_HEADINGS)
    return not cells[0] or _names_things(cells[0]) or (has_groups and any(map(_names_things, cells)))


def _names_things(heading: str) -> bool:
    return is_id_heading(heading) or simplified(heading) in ("array", "column", "run", "library")


def _columns(headings: list[str]) -> tuple[int, int]:
    words = list(map(simplified, headings))
    names = 0 if not headings[0] else next(column for column, heading in enumerate(headings) if _names_things(heading))
    return names, next((words.index(word) for word in GROUP_HEADINGS if word in words), 0 if names else 1)
