"""Reading the input files of the original FlexiCoClustering, in its command-line and GUI layouts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError
from microarray.core.phrases import counted
from microarray.core.table import Table
from microarray.io.lines import Lines, lines_from
from microarray.io.source import SourceLike, as_source
from microarray.io.table.spelling import respell

_SETTINGS = {  # the original's keys, with the manual's spellings, as keywords of `flexico`
    "ic": "criterion",
    "mergesplitprobability": "merge_split_probability",
    "maximumiterations": "moves",
    "starttemp": "start_temperature",
    "tempfactor": "cooling",
    "maxtemps": "max_temperatures",
    "maxrepiters": "patience",
    "maxrepters": "patience",
    "maxreplters": "patience",
    "seed": "seed",
    "emiterations": "em_iterations",
    "outinterval": "output_interval",
    "normexp": "standardize",
}
_COMMAND_SETTINGS = {"clustfile": "cluster_file", "nrun": "reruns"}
_COUNTS = {"nitems": "NItems", "nbinary": "NBinary", "ncontinuous": "NContinuous"}
_STARTS = ("agglomerative", "divisive")
_OPENING = re.compile(rb"(?:^|[\r\n])\W*(NItems[:\s]+\S+\s*[\r\n]|(Binary|Continuous)Inputs *:)", re.IGNORECASE)


@dataclass(frozen=True)
class FlexicoInput:
    """`settings` are keywords of `flexico`, as text; `lines` says where in the file each stands."""

    binary: Table
    continuous: Table
    settings: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    cluster_file: str | None = None
    resume: bool = False


def is_flexico_input(content: bytes) -> bool:
    """Whether a file's first lines hold the original's settings or column names."""
    return _OPENING.search(content[:1000].replace(b"\0", b"")) is not None


def read_flexico(source: SourceLike) -> FlexicoInput:
    """Read either layout. Values are separated by spaces or tabs, and NA or NaN is a missing value."""
    source = as_source(source)
    lines = lines_from(source.read_text().split("\n"), source.name)
    if lines[0].strip().lower().startswith(("binaryinputs", "continuousinputs")):
        return FlexicoInput(*_tables(lines, 2, *_column_names(lines)))
    header = _header(lines)
    rows, binary, continuous = (_count(header, key, lines) for key in _COUNTS.values())
    first = len(header)
    if len(lines) == first:
        raise InputError("there are no rows after the settings", lines.file)
    _fields(lines, first, binary + continuous)  # a misspelt setting shows here, before it upsets the count of rows
    if (found := len(lines) - first) != rows:
        raise InputError(
            f"NItems is {rows:,}, and the file has {counted(found, 'row')}", lines.file, header["NItems"][1]
        )
    names = [[f"{kind}{n}" for n in range(1, count + 1)] for kind, count in (("Reg", binary), ("Exp", continuous))]
    settings = {name: entry for name, entry in header.items() if name == "start" or name in _SETTINGS.values()}
    return FlexicoInput(
        *_tables(lines, first, *names),
        {name: text for name, (text, _) in settings.items()},
        {name: line for name, (_, line) in settings.items()},
        header["cluster_file"][0] if "cluster_file" in header else None,
        "reruns" in header and _count(header, "reruns", lines) > 0,
    )


def _header(lines: Lines) -> dict[str, tuple[str, int]]:
    """The text and the line of each setting, up to the first row."""
    known = _SETTINGS | _COMMAND_SETTINGS | _COUNTS
    header: dict[str, tuple[str, int]] = {}
    for text, number in zip(lines, lines.numbers.tolist(), strict=True):
        key, value = [*re.split(r"[:\s]+", text.strip(), maxsplit=1), ""][:2]
        name, value = ("start", key) if key.lower() in _STARTS and not value else (known.get(key.lower()), value)
        if name is None or name in header or (len(value.split()) > 1 and name != "cluster_file"):
            break
        header[name] = value, number
    return header


def _count(header: dict[str, tuple[str, int]], name: str, lines: Lines) -> int:
    if name not in header:
        stopped_at = lines.number(min(len(header), len(lines) - 1))
        raise InputError(f"the settings end here, without {name}", lines.file, stopped_at)
    text, line = header[name]
    if not re.fullmatch(r"[0-9]{1,10}", text):
        raise InputError(f"expected a whole number, not {text!r}", lines.file, line)
    return int(text)


def _column_names(lines: Lines) -> tuple[list[str], list[str]]:
    names = {
        key.strip().lower(): rest.split() for key, _, rest in (text.partition(":") for text in lines.take(slice(2)))
    }
    if set(names) != {"binaryinputs", "continuousinputs"} or len(lines) < 3:
        cause = "expected the lines 'BinaryInputs: ...' and 'ContinuousInputs: ...', and then the rows"
        raise InputError(cause, lines.file, lines.number(0))
    return names["binaryinputs"], names["continuousinputs"]


def _fields(lines: Lines, index: int, columns: int) -> list[str]:
    """A name and its values. Only between tabs can a name hold spaces, or a cell be empty."""
    text = lines[index]
    if len(fields := text.split("\t")) != columns + 1 and len(fields := text.split()) != columns + 1:
        found = counted(len(text.split()) - 1, "value")
        cause = f"expected a setting, or a name and {counted(columns, 'value')}; found {text.split()[0]!r} and {found}"
        raise InputError(cause, lines.file, lines.number(index))
    return fields


def _tables(lines: Lines, first: int, binary: Sequence[str], continuous: Sequence[str]) -> tuple[Table, Table]:
    columns = [*binary, *continuous]
    names, values = [], np.empty((len(lines) - first, len(columns)))
    for row, number in enumerate(lines.numbers.tolist()[first:]):
        name, *cells = _fields(lines, first + row, len(columns))
        names.append(name)
        try:
            values[row] = cells
        except ValueError:
            values[row] = [_number(*pair, lines.file, number) for pair in zip(cells, columns, strict=True)]
    bits: Floats = values[:, : len(binary)]
    for row, column in np.argwhere((bits != 0) & (bits != 1) & ~np.isnan(bits))[:1]:
        cause = f"a binary value must be 0 or 1, not {bits[row, column]:g}"
        raise InputError(cause, lines.file, lines.number(first + row), binary[column])
    missing = int(np.isnan(values).sum())
    notes = (f"{counted(missing, 'cell')} taken as missing",) if missing else ()
    return Table(bits, names, binary), Table(values[:, len(binary) :], names, continuous, notes=notes)


def _number(text: str, column: str, file: str, line: int) -> float:
    plain = respell(text.strip()) if text.strip() else b""
    try:
        return float(text if plain is None else plain or np.nan)
    except ValueError:
        advice = "write decimals with a point" if "," in text else "write NA for a missing value"
        raise InputError(f"{text!r} is not a number; {advice}", file, line, column) from None
