"""A method's settings in the words of Python: its `help()`, and the keywords that messages name."""

import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from microarray.core.errors import MicroarrayError
from microarray.core.parameters import Flag, Kind, Several, Text

KINDS: dict[str, list[Kind]] = defaultdict(list)
"""The kinds of all the settings that have been stated so far, by keyword."""

_OPTION = re.compile(r"(?<![^\s(`])(?:--(?P<no>no-)?(?P<name>[a-z][a-z-]*[a-z])|-k)(?![\w-])(?: (?P<word>[\w:.-]*\w))?")
_ARGUMENTS = {  # those that are not settings
    "table": ("Table, DataFrame, AnnData or array-like", "Genes by samples (in an AnnData, samples by genes)."),
    "binary": ("Table, DataFrame or array-like", "The columns of 0 and 1."),
    "continuous": ("Table, DataFrame or array-like", "The columns of measurements."),
    "sequences": (
        "Sequences, list or dict",
        "From `read_fasta`; or strings or Biopython records, with or without names.",
    ),
    "motifs": ("Motif or list of Motif", "From a finder or from `read_motifs`."),
    "known": ("list of Motif", "A library, from `read_motifs`."),
    "gene_sets": ("dict", "The genes of each set by its name, as from `read_gene_sets`."),
    "clustering": ("Clustering, list or dict", "A result; a list of genes; or each gene's label, by its name."),
    "genes": ("Clustering, list or dict", "A list of genes; each gene's label, by its name; or a result."),
    "operons": ("dict, optional", "Each gene's operon, by its name."),
    "mixed_columns": ("bool, default False", "The columns hold different quantities, as FlexiCo's do."),
    "resume": ("Checkpoint, optional", "Go on from this state of an earlier search."),
    "on_checkpoint": ("callable, optional", "Called with each state from which the search could go on."),
    "on_interval": ("callable, optional", "Called with the best partition so far, at each output interval."),
    "source": ("path or open file", "The file to read, which may be compressed."),
    "genome": ("path or open file", "The genome, in FASTA format."),
    "annotation": ("path or open file", "The genome's genes."),
    "result": ("object", "Any result, table or sequences."),
    "path": ("path", "Where to write."),
    "progress": ("callable, optional", "Called with the name of a stage, the steps done and the steps in all."),
    "executor": ("Executor or Dask client, optional", "Runs the independent tasks."),
    "settings": ("keywords", "Those of `prepare`, of the clustering method and of the motif finder."),
}


def with_keywords(text: str) -> str:
    """A text that was written for the command line, with each option as its Python keyword.

    >>> from microarray import kmeans
    >>> with_keywords("try --no-standardize, -k 5 or --axis samples, or raise --restarts above 10")
    "try standardize=False, k=5 or axis='samples', or raise `restarts` above 10"
    """
    return _OPTION.sub(_keyword, text)


class Note(str):
    """A note that names keywords. `with_options` is how it was written, and how the files have it."""

    with_options: str

    def __new__(cls, text: str) -> "Note":
        note = super().__new__(cls, with_keywords(text))
        note.with_options = getattr(text, "with_options", text)
        return note


def reword_notes(result: object) -> None:
    """Let a new result's notes name keywords, unless the command line is running."""
    fields = getattr(result, "__dict__", {})
    if not MicroarrayError.names_options and any(map(_OPTION.search, fields.get("notes", ()))):
        fields["notes"] = tuple(map(Note, fields["notes"]))


def _keyword(option: re.Match[str]) -> str:
    name, word = (option["name"] or "k").replace("-", "_"), option["word"]
    rest = f" {word}" if word else ""
    if option["no"] or any(isinstance(kind, Flag) for kind in KINDS.get(name, ())):
        return f"{name}={not option['no']}{rest}"
    if word and re.fullmatch(r"[\d.]+", word):
        return f"{name}={word}"
    for kind in KINDS.get(name, ()) if word else ():
        if not isinstance(kind, Text | Several) and not kind.file_format(word):  # those would take any word
            with suppress(ValueError):
                kind.convert(word)
                return f"{name}={word!r}"
    return f"{name}{rest}" if option.string[: option.start()].endswith("`") else f"`{name}`{rest}"


def numpydoc(function: Callable[..., Any], kinds: Mapping[str, Kind], citation: str) -> str:
    """A function's docstring, with its parameters, its result and its paper in NumPy's sections."""
    description, prompt, example = (inspect.getdoc(function) or "").partition(">>>")
    signature, parameters = inspect.signature(function), []
    for name, parameter in signature.parameters.items():
        if kind := kinds.get(name):
            default = "optional" if parameter.default is None else f"default {parameter.default!r}"
            type_name = kind.type_name + ("" if parameter.default is parameter.empty else f", {default}")
            parameters.append(_entry(f"{name} : {type_name}", with_keywords(kind.help)))
        elif name in _ARGUMENTS:
            parameters.append(_entry(f"{name} : {_ARGUMENTS[name][0]}", _ARGUMENTS[name][1]))
    returned = signature.return_annotation
    is_described = inspect.isclass(returned) and returned.__module__.startswith("microarray.")
    sections = {
        "Parameters": "\n".join(parameters),
        "Returns": _entry(returned.__name__, inspect.getdoc(returned) or "") if is_described else "",
        "References": citation,
        "Examples": prompt + example,
    }
    texts = (f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items() if text)
    return "\n\n".join([with_keywords(description.strip()), *texts])


def _entry(heading: str, text: str) -> str:
    return heading + "\n" + textwrap.fill(" ".join(text.split()), 96, initial_indent="    ", subsequent_indent="    ")
