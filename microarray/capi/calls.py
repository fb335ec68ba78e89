"""What a call from C does, once its arguments are Python objects."""

import shlex
from collections.abc import Callable
from typing import Any

from microarray.core.arrays import Floats
from microarray.core.clustering import Clustering
from microarray.core.errors import InputError, LimitError, ParameterError
from microarray.core.limits import out_of_memory
from microarray.core.method import settings_of
from microarray.core.motif import Motifs
from microarray.core.sequences import as_sequences
from microarray.io.readers import reader_of
from microarray.io.source import Source
from microarray.methods import method_named

_STATUSES = {InputError: 1, ParameterError: 2, LimitError: 3, MemoryError: 3}  # as ma_status has them
_FAILED = 5


def cluster(method: str, first: Floats | None, second: Floats | None, options: str) -> Clustering:
    """Only FlexiCo has a second table."""
    if first is None and second is None:
        raise ParameterError("table", "must not be NULL")
    function = method_named(method)
    tables = (first, second) if method == "flexico" else (first,)
    found: Clustering = function(*tables, **_keywords(function, options))
    return found


def find_motifs(method: str, sequences: list[str] | None, control: list[str] | None, options: str) -> Motifs:
    """Search with one of the finders."""
    if sequences is None:
        raise ParameterError("input", "must not be NULL")
    function = method_named(method)
    keywords = _keywords(function, options) | ({} if control is None else {"control": control})
    found: Motifs = function(as_sequences(sequences), **keywords)
    return found


def linkage_of(found: Clustering) -> Floats | None:
    """The tree over the rows, if the result has one."""
    from microarray.core.tree import TreeClustering

    return found.tree.linkage if isinstance(found, TreeClustering) else None


def outcome_of(failure: BaseException) -> tuple[int, str]:
    """The `ma_status` for an exception, and its message."""
    status = next((status for kind, status in _STATUSES.items() if isinstance(failure, kind)), _FAILED)
    return status, out_of_memory(failure) if isinstance(failure, MemoryError) else str(failure) or repr(failure)


def _keywords(function: Callable[..., Any], options: str) -> dict[str, Any]:
    """From text such as `k=5 max-iterations=20`. A setting that takes data names a file, as on the command line."""
    settings, keywords = settings_of(function), {}
    try:
        pairs = shlex.split(options)
    except ValueError as error:
        raise ParameterError("options", str(error)) from None
    for pair in pairs:
        spelling, equals, value = pair.partition("=")
        name = spelling.replace("-", "_")
        if name not in settings or not equals:
            raise ParameterError(spelling, f"expected name=value, with a name among {', '.join(settings)}")
        file_format = settings[name].kind.file_format(value)
        keywords[name] = reader_of(file_format)(Source(value)) if file_format else value
    return keywords
