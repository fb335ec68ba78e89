"""The one statement of a method's settings, which Python, the commands, the man pages and C all use.

A setting is a keyword annotated with its `Kind`:

    @method("Tavazoie et al. 1999")
    def kmeans(table: TableLike, restarts: Annotated[int, Integer("Starts to try.")] = 10) -> Clustering:
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar, get_args

from microarray.core.errors import ParameterError
from microarray.core.parameters import Data, Kind
from microarray.core.wording import KINDS, numpydoc, reword_notes

P = ParamSpec("P")
R = TypeVar("R")


class Setting(NamedTuple):
    """One keyword of a method."""

    name: str
    kind: Kind
    default: Any

    @property
    def is_recorded(self) -> bool:
        """Threads never change a result, and data is recorded by its checksum."""
        return self.name != "threads" and not isinstance(self.kind, Data)

    def check(self, value: Any) -> Any:
        """The value in canonical form; else `ParameterError`. None passes where it is the default."""
        if value is None and self.default is None:
            return None
        try:
            return self.kind.convert(value)
        except ValueError as error:
            raise ParameterError(self.name, str(error)) from None


@dataclasses.dataclass(frozen=True)
class Provenance:
    """Which method made a result, and how."""

    method: str = ""
    citation: str = ""
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)


def settings_of(function: Callable[..., Any]) -> dict[str, Setting]:
    """The settings that a function states, in order."""
    return {
        name: Setting(name, kind, parameter.default)
        for name, parameter in inspect.signature(inspect.unwrap(function)).parameters.items()
        for kind in get_args(parameter.annotation)
        if isinstance(kind, Kind)
    }


def citation_of(function: Callable[..., Any]) -> str:
    """The paper that a method follows."""
    return str(getattr(function, "citation", ""))


def method(citation: str = "") -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Check a function's settings on every call, so that its body sees only canonical values.

    A result with a `provenance` field gets it filled in. `help()` shows the settings as numpydoc parameters.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature, settings = inspect.signature(function), settings_of(function)
        positional = [name for name, each in signature.parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
        defaults = {
            name: setting.check(setting.default)
            for name, setting in settings.items()
            if setting.default is not inspect.Parameter.empty
        }
        recorded = [name for name, setting in settings.items() if setting.is_recorded]
        # A callback's default does nothing. `help()` shows it as None, so None must work too.
        callbacks = [name for name, each in signature.parameters.items() if inspect.isfunction(each.default)]

        @functools.wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            given = dict(zip(positional, args, strict=False), **kwargs)  # `Signature.bind` is ten times slower
            if len(given) < len(args) + len(kwargs):
                return function(*args, **kwargs)  # so that Python says which argument is too many
            call = defaults | {
                name: settings[name].check(value) if name in settings else value
                for name, value in given.items()
                if value is not None or name not in callbacks
            }
            result: Any = function(**call)  # type: ignore[call-arg, arg-type]
            if hasattr(result, "provenance"):
                stated = {name: call[name] for name in recorded}
                result = dataclasses.replace(result, provenance=Provenance(function.__name__, citation, stated))
            reword_notes(result)
            return result  # type: ignore[no-any-return]

        for name, setting in settings.items():
            KINDS[name].append(setting.kind)
        checked.__doc__ = numpydoc(function, {name: setting.kind for name, setting in settings.items()}, citation)
        checked.__dict__ |= {"citation": citation, "__signature__": _without_types(signature)}
        return checked

    return decorate


def _without_types(signature: inspect.Signature) -> inspect.Signature:
    """A signature that is short enough to read. The docstring has the types."""
    parameters = [
        parameter.replace(
            annotation=parameter.empty, default=None if inspect.isfunction(parameter.default) else parameter.default
        )
        for parameter in signature.parameters.values()
    ]
    return inspect.Signature(parameters)
