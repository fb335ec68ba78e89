"""The kinds of setting that a method can have.

A kind checks a value, whether it comes as a Python object or as text (from the command line or C).
It is attached to a keyword with `typing.Annotated`; see `microarray.core.method`.
"""

import math
import numbers
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

MAX_INTEGER = 2**31 - 1  # so that any setting fits a C int
MAX_CANDIDATES = 1000  # each one is a search of its own


@dataclass(frozen=True, eq=False)
class Kind(ABC):
    """What a setting means, and which values it takes."""

    help: str

    @property
    def type_name(self) -> str:
        """Its type, as `help()` shows it."""
        return "str"

    @property
    @abstractmethod
    def metavar(self) -> str:
        """The placeholder for the value in `--help`."""

    @abstractmethod
    def convert(self, value: Any) -> Any:
        """The value in its one canonical form, which converts to itself; else `ValueError`."""

    def show(self, value: Any) -> str:
        """A canonical value as it is typed on the command line."""
        return str(value)

    def file_format(self, text: str) -> str | None:
        """If this value, on the command line or from C, names a file: its format, for `io.readers`."""
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Integer(Kind):
    """A whole number within inclusive bounds."""

    minimum: int = 1
    maximum: int = MAX_INTEGER
    metavar, type_name = "N", "int"

    def convert(self, value: Any) -> int:
        if isinstance(value, str) and re.fullmatch(r"\s*[-+]?\d+\s*", value):
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, int | numbers.Integral):
            raise ValueError(f"expected a whole number, not {value!r}")
        if int(value) < self.minimum:
            raise ValueError(f"must be at least {self.minimum:,}, not {value}")
        if int(value) > self.maximum:
            raise ValueError(f"must be at most {self.maximum:,}, not {value}")
        return int(value)


@dataclass(frozen=True, eq=False, repr=False)
class Number(Kind):
    """A finite number within bounds, which are themselves refused when `exclusive`."""

    minimum: float = -math.inf
    maximum: float = math.inf
    exclusive: bool = False
    metavar, type_name = "X", "float"

    def convert(self, value: Any) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError):
            raise ValueError(f"expected a number, not {value!r}") from None
        if not math.isfinite(number):
            raise ValueError(f"expected a finite number, not {value!r}")
        if number < self.minimum or (self.exclusive and number == self.minimum):
            raise ValueError(f"must be {'above' if self.exclusive else 'at least'} {self.minimum:g}, not {value}")
        if number > self.maximum or (self.exclusive and number == self.maximum):
            raise ValueError(f"must be {'below' if self.exclusive else 'at most'} {self.maximum:g}, not {value}")
        return number


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Kind):
    """One of a few words, in any letter case and with `_` for `-`."""

    choices: tuple[str, ...]

    @property
    def metavar(self) -> str:
        return "|".join(self.choices)

    @property
    def type_name(self) -> str:
        return f"{{{', '.join(map(repr, self.choices))}}}"

    def convert(self, value: Any) -> str:
        for choice in self.choices:
            if choice.lower() == str(value).strip().lower().replace("_", "-"):
                return choice
        raise ValueError(f"expected one of {', '.join(self.choices)}, not {value!r}")


class Flag(Kind):
    """On or off."""

    metavar, type_name = "", "bool"

    def convert(self, value: Any) -> bool:
        word = str(value).lower()
        if word not in ("true", "false", "1", "0", "yes", "no"):
            raise ValueError(f"expected true or false, not {value!r}")
        return word in ("true", "1", "yes")


@dataclass(frozen=True, eq=False, repr=False)
class Text(Kind):
    """Any text."""

    metavar = "TEXT"

    def convert(self, value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError(f"expected text, not {value!r}")
        return value


@dataclass(frozen=True, eq=False, repr=False)
class Data(Kind):
    """Further data: an object in Python, and on the command line a file in a format of `io.readers.READERS`."""

    format: str
    metavar = "FILE"

    @property
    def type_name(self) -> str:
        return self.format.rpartition(":")[2].removeprefix("read_").replace("_", " ").replace("fasta", "sequences")

    def convert(self, value: Any) -> Any:
        return value

    def file_format(self, text: str) -> str:
        return self.format


class Proposal(Kind):
    """A consensus, sites or motifs. The finder checks them, once it knows the alphabet."""

    metavar, type_name = "CONSENSUS|FILE", "str, list of str or Motif"

    def convert(self, value: Any) -> Any:
        if isinstance(value, numbers.Number):
            raise ValueError(f"expected a consensus, sites or motifs, not {value!r}")
        return value

    def file_format(self, text: str) -> str | None:
        return None if text.isalpha() and not Path(text).exists() else "motifs or sites"


@dataclass(frozen=True, eq=False, repr=False)
class Several(Kind):
    """A list of values of one kind, separated by commas in text. Converts to a tuple."""

    each: Kind = Text("")
    metavar, type_name = "A,B,...", "list"

    def convert(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",")]
        converted = tuple(map(self.each.convert, value if isinstance(value, Iterable) else [value]))
        if not converted:
            raise ValueError("expected at least one value")
        return converted

    def show(self, value: Any) -> str:
        return ",".join(map(self.each.show, value))


class Candidates(tuple[int, ...]):
    """The values to try, ascending. It has a class of its own so that two values are never taken for a range."""


@dataclass(frozen=True, eq=False, repr=False)
class Span(Kind):
    """One whole number, or several to choose from: `N`, `MIN:MAX`, a pair `(MIN, MAX)`, a `range` or a list.

    Converts to `Candidates`, or to "auto" where that is allowed.

    >>> Span("").convert((2, 5)), Span("").convert([2, 5])
    ((2, 3, 4, 5), (2, 5))
    """

    minimum: int = 1
    maximum: int = 100_000
    auto: bool = False

    @property
    def metavar(self) -> str:
        return "N|MIN:MAX|auto" if self.auto else "N|MIN:MAX"

    @property
    def type_name(self) -> str:
        return "int, (min, max), list" + (" or 'auto'" if self.auto else " or range")

    def convert(self, value: Any) -> tuple[int, ...] | str:
        each = Integer("", self.minimum, self.maximum)
        if isinstance(value, str) and self.auto and value.lower() == "auto":
            return "auto"
        if isinstance(value, str) and ":" in value:
            value = tuple(value.split(":", 1))
        if isinstance(value, tuple) and len(value) == 2 and not isinstance(value, Candidates):
            low, high = map(each.convert, value)
            if low > high:
                raise ValueError(f"the range {low}:{high} runs backwards; write {high}:{low}")
            value = range(low, high + 1)
        values = Candidates(sorted(set(Several("", each).convert(value))))
        if len(values) > MAX_CANDIDATES:
            raise ValueError(f"at most {MAX_CANDIDATES:,} values can be tried, not {len(values):,}")
        return values

    def show(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        if len(value) > 1 and value[-1] - value[0] == len(value) - 1:
            return f"{value[0]}:{value[-1]}"
        return ",".join(map(str, value))


SpanLike = int | str | Sequence[int] | np.integer[Any]


def span_values(span: SpanLike) -> tuple[int, ...]:
    """The numbers of a `Span` setting that has been checked, for the type checker's sake."""
    assert isinstance(span, tuple)
    return span


@dataclass(frozen=True, eq=False, repr=False)
class RandomSeed(Integer):
    """A whole number, or in Python a NumPy `Generator`, from which one is drawn and then recorded."""

    minimum: int = 0
    maximum: int = 2**63 - 1
    type_name = "int or numpy.random.Generator"

    def convert(self, value: Any) -> int:
        return super().convert(value.integers(self.maximum) if hasattr(value, "bit_generator") else value)


Seed = Annotated[int, RandomSeed("Seed of the random numbers; the same seed gives the same result.")]
Threads = Annotated[int | None, Integer("Threads to use; by default, the cores that the process may use.", 1, 1024)]
Standardize = Annotated[bool, Flag("Z-score each row (mean 0, standard deviation 1), so that only its shape counts.")]
Polish = Annotated[bool, Flag("Improve on the published algorithm's result in one last step, which the notes name.")]
Axis = Annotated[str, Choice("Cluster the rows (genes) or the columns (samples).", ("genes", "samples"))]
