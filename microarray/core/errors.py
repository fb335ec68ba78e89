"""The failures that a user can cause, and can mend."""

import importlib
from typing import Any


class MicroarrayError(ValueError):
    """Base of every expected failure. The command line shows its text, without a traceback.

    A message is written with options, such as --min-size. In Python it names their keywords instead.
    """

    names_options = False  # the command line sets this

    def __str__(self) -> str:
        if self.names_options:
            return self._message()
        from microarray.core.wording import with_keywords  # it needs NumPy, which `microarray --help` does not

        return with_keywords(self._message())

    def _message(self) -> str:
        return super().__str__()


class InputError(MicroarrayError):
    """Data that cannot be used. `source`, `line` and `column` (from 1) say where, when known."""

    def __init__(
        self,
        cause: str,
        source: str | None = None,
        line: int | None = None,
        column: int | str | None = None,
    ) -> None:
        super().__init__(cause, source, line, column)
        self.cause, self.source, self.line, self.column = cause, source, line, column

    def _message(self) -> str:
        parts = (self.source, self.line and f"line {self.line}", self.column and f"column {self.column}")
        place = ", ".join(part for part in parts if part)
        return f"{place}: {self.cause}" if place else self.cause


class ParameterError(MicroarrayError):
    """A setting that is wrong whatever the data."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def _message(self) -> str:
        return f"{self.name}: {self.cause}"


class LimitError(MicroarrayError):
    """Work that lies past a stated limit, or that cannot fit in memory."""


def optional_module(name: str, purpose: str, *, extra: str) -> Any:
    """A package that only some users need. If it is absent, the error says how to install it."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise MicroarrayError(f"{purpose} needs {name}: pip install 'microarray-toolkit[{extra}]'") from None
