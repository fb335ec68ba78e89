"""Opening a result folder again."""

import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from microarray.core.errors import InputError
from microarray.core.wording import reword_notes
from microarray.io.output.folder import FORMAT_VERSION, RECORD, read_record
from microarray.io.source import Source
from microarray.store.saving import Invocation
from microarray.store.snapshot import SNAPSHOT, restore


class Stored(NamedTuple):
    """What a folder held when it was opened: its `run.json`, and the content of each other file, by name."""

    record: dict[str, Any]
    files: dict[str, bytes]

    def __repr__(self) -> str:
        return f"<the results of `{self.record['command']}`: {', '.join(self.files)}>"

    @property
    def invocation(self) -> Invocation:
        """The command that wrote the folder."""
        inputs = [Source(entry["name"]) for entry in self.record["inputs"]]
        for source, entry in zip(inputs, self.record["inputs"], strict=True):
            source.sha256 = entry["sha256"]
        return Invocation(self.record["command"], self.record["parameters"], inputs)

    @property
    def is_unchanged(self) -> bool:
        """Whether the snapshot and the tables are as they were written, and so still agree."""
        names = [name for name in self.files if name.endswith((".tsv", ".gct", ".meme", SNAPSHOT))]
        return all(hashlib.sha256(self.files[name]).hexdigest() == self.record["checksums"].get(name) for name in names)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a folder that a command or `save` wrote, as the result that the matching function returns.

    Its `stored.record` is the folder's `run.json`, and `stored.files` has the content of every file.
    A folder of version 0.1.0, or one whose tables were edited, is rebuilt from its tables; what those do not hold,
    such as the expression values, is then NaN or None.

    >>> import microarray as ma
    >>> ma.load("results").cluster(2).genes  # doctest: +SKIP
    """
    folder = Path(path).parent if Path(path).name == RECORD else Path(path)
    if not (record := read_record(folder)):
        cause = f"this is not a folder of results, since it has no readable {RECORD}"
        raise InputError(cause if folder.exists() else "there is no such folder", str(path))
    if record["format_version"] != FORMAT_VERSION:
        raise InputError("a later version of microarray wrote these results; upgrade to open them", str(path))
    files = {name: (folder / name).read_bytes() for name in record["files"] if (folder / name).is_file()}
    stored = Stored(record, files)
    result = restore(files[SNAPSHOT]) if SNAPSHOT in files and stored.is_unchanged else None
    if result is None:
        from microarray.store.rebuilding import rebuilt

        files.pop(SNAPSHOT, None)
        try:
            result = rebuilt(folder, record, files)
        except InputError:
            raise
        except (LookupError, ValueError, TypeError) as error:
            raise InputError(f"a file of these results is missing or damaged ({error})", str(path)) from error
    reword_notes(result)
    vars(result)["stored"] = stored  # not a field, so that a changed copy does not pass for the folder's content
    return result
