"""Reading a file that puts names into groups: replicates, or the labels of a clustering."""

import unicodedata

from microarray.core.errors import InputError
from microarray.io.source import SourceLike, as_source
from microarray.io.table.headings import is_id_heading, simplified
from microarray.io.table.spelling import split
from microarray.io.table.workbook import read_lines

_GROUP_HEADINGS = ("group", "groups", "cluster", "class", "label", "condition", "treatment", "phase")  # best first


def read_groups(source: SourceLike) -> dict[str, str]:
    """The group of each name, from the first two columns or from those that a header marks as such.

    `clusters.tsv` and most sample sheets will do. A name with an empty group is left out.
    """
    lines = read_lines(as_source(source), None)
    texts = list(lines)
    separator = next((mark for mark in "\t;," if 2 * sum(mark in line for line in texts) >= len(texts)), " ")
    rows = {number: split(line, separator) for number, line in zip(lines.numbers.tolist(), texts, strict=True)}
    rows = {number: cells for number, cells in rows.items() if any(cells[1:]) and not cells[0].startswith("#")}
    header = next((number for number, cells in list(rows.items())[:3] if _is_header(cells)), 0)
    name_column, group_column = _columns(rows[header]) if header else (0, 1)
    groups: dict[str, str] = {}
    for number, cells in rows.items():
        if number <= header:
            continue
        if len(cells) <= max(name_column, group_column) or not cells[name_column]:
            raise InputError("expected a name and its group", lines.file, number)
        name, group = cells[name_column], unicodedata.normalize("NFC", cells[group_column])
        if group and groups.setdefault(name, group) != group:
            raise InputError(f"{name} is put in both {groups[name]} and {group}", lines.file, number)
    if not groups:
        raise InputError("expected two columns: a name and its group", lines.file)
    return groups


def _is_header(cells: list[str]) -> bool:
    """The heading of the groups cannot tell alone, since a group may be called Treatment."""
    has_groups = not set(map(simplified, cells)).isdisjoint(_GROUP_HEADINGS)
    return not cells[0] or _names_things(cells[0]) or (has_groups and any(map(_names_things, cells)))


def _names_things(heading: str) -> bool:
    return is_id_heading(heading) or simplified(heading) in ("array", "column", "run", "library")


def _columns(headings: list[str]) -> tuple[int, int]:
    words = list(map(simplified, headings))
    names = 0 if not headings[0] else next(column for column, heading in enumerate(headings) if _names_things(heading))
    return names, next((words.index(word) for word in _GROUP_HEADINGS if word in words), 0 if names else 1)
