"""`result.bin`: a result exactly as it was in memory, with the values and sequences that no table holds.

It is one line of JSON, then the bytes of the arrays. The JSON lists objects, each after those that it refers to.
Unlike a pickle, it can build nothing but arrays, plain containers and this package's own classes.
"""

import dataclasses
import json
import math
import pkgutil
from collections.abc import Callable
from functools import cached_property
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from microarray.core.wording import Note

SNAPSHOT = "result.bin"
_SCALARS = {type(None), bool, int, float, str}
_CONTAINERS = {"list": list, "tuple": tuple, "dict": dict}


class Snapshot:
    """A result, taken apart for writing. One that holds anything but plain data is a `TypeError`."""

    def __init__(self, result: object) -> None:
        self._objects: list[dict[str, Any]] = []
        self._arrays: list[NDArray[Any]] = []
        self._seen: dict[int, tuple[object, int]] = {}  # holding each object keeps its id from being used again
        self._reference(result)

    def write(self, out: TextIO) -> None:
        """Write to a file that was opened as text."""
        out.buffer.write(json.dumps(self._objects, separators=(",", ":")).encode() + b"\n")
        for array in self._arrays:
            out.buffer.write(array.ravel().view(np.uint8).data)

    def _reference(self, value: Any) -> Any:
        """A number or a text stands for itself, and anything else is `[n]`, its place in the list."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Note):
            return value.with_options
        if type(value) in _SCALARS:
            return value
        if id(value) not in self._seen or type(value) is tuple:  # whether Python shares equal tuples is an accident
            self._objects.append(self._described(value))
            self._seen[id(value)] = value, len(self._objects) - 1
        return [self._seen[id(value)][1]]

    def _references(self, values: Any) -> list[Any]:
        return list(values) if set(map(type, values)) <= _SCALARS else list(map(self._reference, values))

    def _described(self, value: Any) -> dict[str, Any]:
        kind = type(value)
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return {"objects": self._references(value.ravel().tolist()), "shape": value.shape}
            self._arrays.append(value)
            return {"array": value.dtype.str, "shape": value.shape}
        if isinstance(value, range):
            return {"range": [value.start, value.stop, value.step]}
        described: dict[str, Any] = {"class": kind.__name__ if kind in _CONTAINERS.values() else _name_of(kind)}
        if isinstance(value, dict):
            described |= {"keys": self._references(value), "items": self._references(value.values())}
        elif isinstance(value, list | tuple):
            rows = set(map(type, value))
            if len(rows) == 1 and hasattr(row_class := rows.pop(), "_fields"):  # such as sites: by column, for speed
                columns = [self._references(column) for column in zip(*value, strict=True)]
                described |= {"rows": _name_of(row_class), "columns": columns}
            else:
                described["items"] = self._references(value)
        if dataclasses.is_dataclass(value):
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
        else:
            fields = getattr(value, "__dict__", {})
        stored = (name for name in fields if not isinstance(getattr(kind, name, None), cached_property))
        return described | {"fields": {name: self._reference(fields[name]) for name in stored}}


def restore(content: bytes) -> Any:
    """The result that a `Snapshot` wrote, or None if this version's classes no longer fit it."""
    objects: list[Any] = []
    position = content.find(b"\n") + 1

    def resolved(references: Any) -> list[Any]:
        return [objects[each[0]] if type(each) is list else each for each in references]

    def next_array(dtype: str, shape: list[int]) -> NDArray[Any]:
        nonlocal position
        array = np.frombuffer(content, dtype, math.prod(shape), position).reshape(shape).copy()
        position += array.nbytes
        return array

    try:
        for described in json.loads(content[:position]):
            is_array = "array" in described
            objects.append(
                next_array(described["array"], described["shape"]) if is_array else _built(described, resolved)
            )
        return objects[-1]
    except (ImportError, AttributeError, LookupError, TypeError, ValueError):
        return None


def _built(described: dict[str, Any], resolved: Callable[[Any], list[Any]]) -> Any:
    if "objects" in described:
        return np.fromiter(resolved(described["objects"]), object).reshape(described["shape"])
    if "range" in described:
        return range(*described["range"])
    kind = _CONTAINERS.get(described["class"]) or _named(described["class"])
    fields = dict(zip(described["fields"], resolved(described["fields"].values()), strict=True))
    if dataclasses.is_dataclass(kind):
        known = {field.name for field in dataclasses.fields(kind)}  # a later version may have dropped one
        return kind(**{name: value for name, value in fields.items() if name in known})
    items: Any = resolved(described.get("items", ()))
    if "rows" in described:
        items = map(_named(described["rows"])._make, zip(*map(resolved, described["columns"]), strict=True))
    if "keys" in described:
        items = zip(resolved(described["keys"]), items, strict=True)
    if hasattr(kind, "_fields"):
        return kind(*items)
    value = kind(items) if issubclass(kind, list | tuple | dict) else object.__new__(kind)
    getattr(value, "__dict__", {}).update(fields)
    return value


def _name_of(kind: type) -> str:
    if not kind.__module__.startswith("microarray.") or "<" in kind.__qualname__:
        raise TypeError(f"{kind!r} is not plain data")
    return f"{kind.__module__}:{kind.__qualname__}"


def _named(name: str) -> Any:
    """A class that is defined in this package, under this very name."""
    kind = pkgutil.resolve_name(name) if name.startswith("microarray.") else None
    if not isinstance(kind, type) or _name_of(kind) != name:
        raise TypeError(f"{name} is not one of our classes")
    return kind
