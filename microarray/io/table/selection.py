"""The `--columns` setting: which columns some choices stand for, and which choices stand for some columns."""

import glob
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from os.path import commonprefix
from typing import Annotated

from microarray.core.errors import InputError
from microarray.core.parameters import Several
from microarray.core.phrases import listed

Columns = Annotated[
    Sequence[str] | None, Several("Samples to keep: names, numbers, ranges FIRST:LAST or patterns such as 'alpha*'.")
]
Names = dict[int, str]  # by column


def selected(choices: Sequence[str], names: Sequence[str] | Names, *fallbacks: Names) -> list[int]:
    """The columns that the choices stand for, in the order asked. A choice that fits no name tries the `fallbacks`.

    >>> selected(["c", "a:b", "?2"], ["a", "x", "b", "c", "t2"])
    [3, 0, 1, 2, 4]
    """
    pools = [names if isinstance(names, dict) else dict(enumerate(names)), *fallbacks]
    columns: list[int] = []
    for choice in choices:
        if not (found := next(filter(None, (_matching(choice, pool) for pool in pools)), None)):
            raise InputError(f"no column is {choice!r}; the columns are {listed(pools[0].values(), 8)}")
        columns += found
    return list(dict.fromkeys(columns))


def option_selecting(columns: list[int], *pools: Names) -> str:
    """The shortest `--columns` option that selects these columns, as it is typed in a shell."""
    names = [pools[-1][column] for column in columns]
    prefix, suffix = commonprefix(names), commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    for choice in (f"{glob.escape(prefix)}*{glob.escape(suffix)}", f"{names[0]}:{names[-1]}")[: 2 * (len(names) > 2)]:
        if "," not in choice and next(filter(None, (_matching(choice, pool) for pool in pools)), None) == columns:
            return f"--columns {shlex.quote(choice)}"
    patterns = (glob.escape(name).replace(",", "?") if "," in name else name for name in names)
    return f"--columns {shlex.quote(','.join(patterns))}"


def _matching(choice: str, names: Names) -> list[int]:
    first, _, last = choice.partition(":")
    if named := _named(choice, names):
        return named
    if (starts := _named(first, names)) and (ends := _named(last, names)) and starts[0] <= ends[-1]:
        return [column for column in names if starts[0] <= column <= ends[-1]]
    return [column for column, name in names.items() if fnmatchcase(name, choice)]


def _named(choice: str, names: Names) -> list[int]:
    """A number is a position only where no column is named by one, so that 0:60 never mixes the two."""
    if choice.isdecimal() and not any(name.isdecimal() for name in names.values()):
        return list(names)[int(choice) - 1 : int(choice)]
    return [column for column, name in names.items() if name == choice]
