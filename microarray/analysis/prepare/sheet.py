"""Matching a sample sheet to the columns of a table, or making one from GEO's titles and characteristics."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from microarray.core.errors import InputError, ParameterError
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.io.annotation.sample_sheet import SampleSheet
from microarray.io.table.headings import simplified

Factors = dict[str, list[str]]
"""For each heading, the level of every sample of a table; empty where it is unknown."""

_UNKNOWN = re.compile(r"NA|<NA>|(?i:#?n/a|nan|null|-?inf(inity)?)|#[\w/]+[!?]")  # "Na" and "none" may be treatments
_FILE_NAME = re.compile(r"^.*[/\\]|(\.(sorted|bam|sam|cel|fastq|fq|txt|gz))+$|^X(?=\d)", re.IGNORECASE)
_REPLICATE_MARK = re.compile(
    r"[\s_,;.-]*[(\[]?(?:(?:biol?(?:ogical)?|tech(?:nical)?)[\s_.-]*)?"
    r"(?:(?<![a-z])(?:replicates?|replica|repeat|repl?)[\s_.#-]*(?:\d+|[a-z]|[iv]+)|(?<![a-z])b?r\d+$)(?![a-z\d])[)\]]?",
    re.IGNORECASE,
)
_LAST_NUMBER = re.compile(r"(?P<rest>.*?[^\s_,.#(-])[\s_,.#(-]*(?P<number>(?<!\d)\d+|(?<=[\s_.(-])[A-Za-z])\)?")
_TIME_WORD = re.compile(r"(?<![a-z])(t|d|time|day|hour|week|month|stage)$", re.IGNORECASE)


def as_sample_sheet(data: Any, keyword: str) -> SampleSheet:
    """A sheet from a pandas DataFrame, a mapping of headings to columns, or a mapping of samples to groups."""
    if isinstance(data, SampleSheet):
        return data
    if not hasattr(data, "items"):
        raise ParameterError(keyword, "expected a file, a DataFrame, or a mapping of sample names to groups")
    columns = dict(data.items())
    if hasattr(data, "columns"):
        if type(data.index).__name__ != "RangeIndex":
            columns = {"": data.index, **columns}
    elif all(isinstance(column, str) or not hasattr(column, "__len__") for column in columns.values()):
        columns = {"sample": list(columns), "group": list(columns.values())}
    if len(set(map(len, columns.values()))) > 1:
        raise ParameterError(keyword, "the columns of the sample sheet differ in length")
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return SampleSheet([["" if cell is None else str(cell) for cell in row] for row in rows], keyword)


def sheet_factors(table: Table, sheet: SampleSheet) -> tuple[Factors, list[str]]:
    """What a sheet says of the table's samples, and notes. The samples may run down any column or along any row."""
    samples_named = _sample_finder(table)
    layouts = [(rows, column) for rows in (sheet.rows, sheet.columns) for column in range(len(rows[0]))]
    rows, ids = max(layouts, key=lambda layout: len({samples_named(row[layout[1]]) for row in layout[0]} - {()}))
    if not any(samples_named(row[ids]) for row in rows):
        cause = (
            f"the sample sheet names no sample of the table: the table has {listed(table.column_names, 3)}, "
            f"and the sheet has {listed([row[0] for row in sheet.rows], 3)}"
        )
        raise InputError(cause, sheet.file)
    names = [row[ids] for row in rows]
    rows = [[cell for column, cell in enumerate(row) if column != ids] for row in rows]
    if samples_named(names[0]):  # there is no header
        headings = ["group"] if len(rows[0]) == 1 else [""] * len(rows[0])
    else:
        headings, names = rows.pop(0), names[1:]

    lines: dict[int, list[str]] = {}
    for name, row in zip(names, rows, strict=True):
        for sample in samples_named(name):
            if lines.setdefault(sample, row) != row:
                raise InputError(f"{name} is put in both {' '.join(lines[sample])} and {' '.join(row)}", sheet.file)
    factors: Factors = {}
    for column, heading in enumerate(headings):
        cells = [lines[sample][column] if sample in lines else "" for sample in range(table.shape[1])]
        heading = heading if heading and heading not in factors else f"column {column + 1 + (column >= ids)}"
        factors[heading] = ["" if _UNKNOWN.fullmatch(cell) else cell for cell in cells]
    unused = [name for name in names if name and not samples_named(name) and name not in table.dropped_columns.names]
    return factors, [f"{counted(len(unused), 'sample')} of the sheet not in the table: {listed(unused)}"] * bool(unused)


def _sample_finder(table: Table) -> Callable[[str], tuple[int, ...]]:
    """A name finds the samples that have it, or else the only one that has it in another case or as a file's name."""

    def loosely(name: str) -> str:
        return simplified(_FILE_NAME.sub("", name))

    exact, loose = defaultdict(list), defaultdict(set)
    for sample, name in enumerate(table.column_names):
        exact[name].append(sample)
        loose[loosely(name)].add(sample)
    for sample, title in enumerate(table.column_annotations.get("title", ())):
        loose[loosely(title)].add(sample)

    def samples_named(name: str) -> tuple[int, ...]:
        if name in exact:
            return tuple(exact[name])
        alike = loose.get(loosely(name), ()) if name else ()
        return tuple(alike) if len(alike) == 1 else ()

    return samples_named


def own_factors(table: Table) -> Factors:
    """What the table's own file says of its samples. GEO's characteristics, `key: value`, become a factor each."""
    annotations = table.column_annotations
    is_geo = any(heading.endswith("_ch1") for heading in annotations)
    factors: Factors = {}
    for heading, cells in annotations.items():
        if heading.startswith("characteristics_ch"):
            for sample, (key, colon, value) in enumerate(cell.partition(":") for cell in cells):
                if key:
                    levels = factors.setdefault(key.strip() if colon else heading, [""] * len(cells))
                    levels[sample] = levels[sample] or (value if colon else key).strip()
        elif not is_geo or heading.startswith(("title", "source_name")):  # GEO's other lines are protocols and dates
            factors[heading] = list(cells)
    return factors


def without_replicate_numbers(titles: Sequence[str]) -> list[str]:
    """The condition that each title names. A bare last number goes only if it counts from 1 in every condition.

    >>> without_replicate_numbers(["WT P2 replicate 1", "WT P2 (biol. rep B)", "KO_r1"])
    ['WT P2', 'WT P2', 'KO']
    >>> without_replicate_numbers(["wt1", "wt2", "ko_1", "ko_2"]), without_replicate_numbers(["day 1", "day 2"])
    (['wt', 'wt', 'ko', 'ko'], ['day 1', 'day 2'])
    """
    if any(map(_REPLICATE_MARK.search, titles)):
        return [_REPLICATE_MARK.sub("", title).strip(" _,;.-") for title in titles]
    matches = list(filter(None, map(_LAST_NUMBER.fullmatch, titles)))
    numbers = defaultdict(list)
    for match in matches:
        number = match["number"]
        numbers[match["rest"]].append(int(number) if number.isdecimal() else ord(number.lower()) - ord("a") + 1)
    # One number may be skipped, where a replicate failed.
    count_up = all(min(found) >= 1 and max(found) <= len(found) + 1 for found in numbers.values())
    if len(matches) < len(titles) or len(numbers) < 2 or not count_up or any(map(_TIME_WORD.search, numbers)):
        return list(titles)
    return [match["rest"] for match in matches]
