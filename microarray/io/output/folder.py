"""Results on disk. They appear whole or not at all, and writing them destroys nothing of value.

The one rule: a file is replaced or removed only if `run.json` says that the same command wrote it, it has not
changed since, and it is no input of this run. The user's own file of a result's name is renamed. Anything else in
the way is refused before the work or, if it turns up later, sends the new results to another name.
"""

import fcntl
import hashlib
import json
import os
import shutil
import signal
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from microarray.core.errors import InputError
from microarray.core.phrases import listed
from microarray.io.output.results import Files, Writer
from microarray.io.output.target import open_for_text

FORMAT_VERSION = 1
RECORD = "run.json"
_STAGING = ".microarray-partial-"
_INPUT_IN_THE_WAY = "this input would be replaced by the results; give them another name"


def read_record(folder: Path) -> dict[str, Any]:
    """A folder's `run.json`, or nothing if it has none of ours. `files` keeps only names within the folder."""
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        names = [name for name in record["files"] if (folder / name).resolve().is_relative_to(folder.resolve())]
        checksums = dict(record.get("checksums", {}))  # 0.1.0 wrote none
        return record | {"files": names, "checksums": checksums} if "format_version" in record else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or nothing if it cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


class ResultFolder:
    """The folder for one command's results. It is checked when this is made, so that a refusal precedes the work.

    `own` names files that the command takes up again, such as a checkpoint, whatever `run.json` says of them.
    """

    def __init__(
        self, path: str | os.PathLike[str], command: str = "", *, force: bool = False, own: Collection[str] = ()
    ) -> None:
        self.path, self._own = Path(path), set(own)
        self._inputs: list[os.stat_result] = []
        self._earlier = read_record(self.path)
        if self.path.exists() and not self.path.is_dir():
            raise InputError("this is a file; name a folder for the results", str(path))
        if command and (other := self._earlier.get("command", command)) != command:
            raise InputError(f"the folder holds the results of `{other}`; name another folder", str(path))
        if not force and any(not entry.name.startswith(_STAGING) for entry in self.path.glob("*")):
            raise InputError("the folder holds files; name another, or replace earlier results with --force", str(path))
        _require_writable(self.path)

    def protect(self, file: os.stat_result, name: str) -> None:
        """Take note of an input, and refuse it if it is one of the earlier results."""
        self._inputs.append(file)
        if any(_is_among(self.path / earlier, [file]) for earlier in self._earlier.get("files", ())):
            raise InputError(_INPUT_IN_THE_WAY, name)

    def write(self, files: Files, record: Mapping[str, Any], *, amend: bool = False, keep: bool = False) -> list[str]:
        """Write the files and `run.json`, and return notes on what they replaced.

        `amend` leaves the other results in place. `keep` renames even our own earlier files, rather than replace them.
        """
        with _staging(self.path) as staged:
            for name, content in files.items():
                _write_file(staged / name, content)
            kept = self._earlier if amend else {"files": [], "checksums": {}}
            record = {"format_version": FORMAT_VERSION, **record, "files": sorted({*kept["files"], *files})}
            record["checksums"] = kept["checksums"] | {name: checksum(staged / name) for name in sorted(files)}
            text = json.dumps(_plain(record), indent=2, ensure_ascii=False) + "\n"
            (staged / RECORD).write_bytes(text.encode(errors="backslashreplace"))
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with _uninterrupted():
                if _moved_to_new(staged, self.path):
                    return []
                with _locked(self.path):
                    if not (obstacle := self._obstacle(files)):
                        return self._replace_with(staged, [*files, RECORD], amend, keep)
                spares = (Path(f"{self.path.resolve()}-{number}") for number in count(2))
                spare = next(spare for spare in spares if _moved_to_new(staged, spare))
        raise InputError(f"{obstacle}, so these results are in {spare}", str(self.path))

    def write_now(self, name: str, content: Writer | bytes) -> None:
        """Replace one file while the work goes on: a checkpoint, or a live picture."""
        self.path.mkdir(parents=True, exist_ok=True)
        with _staging(self.path) as staged, _locked(self.path):
            _write_file(staged / name, content)
            if not self._obstacle([name]):
                if os.path.lexists(self.path / name) and not self._is_ours(name):
                    _set_aside(self.path / name)
                (staged / name).replace(self.path / name)
                self._own.add(name)

    def _obstacle(self, names: Collection[str]) -> str:
        """Why these files must not go into the folder after all, if they must not."""
        if read_record(self.path) != self._earlier:
            return "another command wrote to this folder in the meantime"
        inputs = [name for name in names if _is_among(self.path / name, self._inputs)]
        return f"the input {inputs[0]} has the name of a result" if inputs else ""

    def _is_ours(self, name: str) -> bool:
        """Whether the same command wrote this file, and nobody has changed it since."""
        if name in self._own or (name == RECORD and self._earlier):
            return True
        if name not in self._earlier.get("files", ()):
            return False
        return self._earlier["checksums"].get(name) in (None, checksum(self.path / name))

    def _replace_with(self, staged: Path, names: list[str], amend: bool, keep: bool) -> list[str]:
        earlier = self._earlier.get("files", ())
        stale = [name for name in earlier if not amend and name not in names and self._is_ours(name)]
        notes, replaced = [], []
        for name in names:
            target = self.path / name
            if os.path.lexists(target.parent) and not target.parent.is_dir():
                notes.append(_set_aside(target.parent))
            elif os.path.lexists(target) and (not self._is_ours(name) or (keep and name != RECORD)):
                notes.append(_set_aside(target))
            elif target.exists() and name in earlier:
                replaced.append(name)
            target.parent.mkdir(exist_ok=True)
            (staged / name).replace(target)
        for name in stale:
            with suppress(OSError):
                (self.path / name).unlink()
                (self.path / name).parent.rmdir()  # a folder of figures, once it is empty
        for verb, some in (("replaced", replaced), ("removed", stale)):
            notes += [f"{verb} the earlier {listed(some, 20)} in {self.path}"] if some else []
        return notes


class ResultFile:
    """One result on its own, under the same rule. `force` replaces the file that was named."""

    def __init__(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        self.path = Path(path)
        self._earlier = self._state()
        if self._earlier and self.path.name in (record := read_record(self.path.parent)).get("files", ()):
            raise InputError(f"this is one of the results of `{record.get('command')}`; name another file", str(path))
        if self._earlier and not force:
            raise InputError("the file exists; name another, or replace it with --force", str(path))
        _require_writable(self.path.parent)

    def protect(self, file: os.stat_result, name: str) -> None:
        """Refuse an input that is this very file."""
        if _is_among(self.path, [file]):
            raise InputError(_INPUT_IN_THE_WAY, name)

    def write(self, writer: Writer) -> list[str]:
        """Write the file, and return a note if it replaced one. An ending such as .gz sets the compression."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with _staging(self.path.parent) as staged:
            with open_for_text(staged / self.path.name) as out:
                writer(out)
            with _locked(self.path.parent):
                if self._state() == self._earlier:
                    (staged / self.path.name).replace(self.path)
                    return [f"replaced the earlier {self.path}"] if self._earlier else []
                spares = (self.path.with_name(f"{number}-{self.path.name}") for number in count(2))
                spare = (staged / self.path.name).rename(next(path for path in spares if not os.path.lexists(path)))
        raise InputError(f"another command wrote this file in the meantime, so the result is {spare}", str(self.path))

    def _state(self) -> tuple[int, int] | None:
        return (self.path.lstat().st_ino, self.path.lstat().st_mtime_ns) if os.path.lexists(self.path) else None


def _write_file(path: Path, content: Writer | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with path.open("w", encoding="utf-8", newline="") as out:
            content(out)


def _is_among(path: Path, files: list[os.stat_result]) -> bool:
    """Whether this is one of those files, by whatever name or link they were reached."""
    return path.exists() and any(os.path.samestat(path.stat(), file) for file in files)


def _set_aside(path: Path) -> str:
    """Rename a file that is not ours to replace, and return a note that says so."""
    spares = (path.with_name(f"{path.name}.kept{number or ''}") for number in count())
    spare = path.rename(next(spare for spare in spares if not os.path.lexists(spare)))
    return f"the earlier {path} is not this command's to replace, and is kept as {spare.name}"


def _moved_to_new(staged: Path, folder: Path) -> bool:
    """Rename a whole folder into place, unless something has that name. The system lets only one command succeed."""
    if os.path.lexists(folder):
        return False
    try:
        staged.rename(folder)
    except OSError:
        if not os.path.lexists(folder):
            raise
        return False
    return True


def _require_writable(folder: Path) -> None:
    try:
        with _staging(folder):
            pass
    except OSError as error:
        raise InputError(f"cannot write there: {error.strerror}", str(folder)) from None


@contextmanager
def _locked(path: Path, flags: int = fcntl.LOCK_EX) -> Iterator[bool]:
    """Hold a folder's lock, and say whether it was granted. Some network file systems have no locks."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        is_held = False
        with suppress(OSError):
            fcntl.flock(descriptor, flags)
            is_held = True
        yield is_held
    finally:
        os.close(descriptor)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """An empty hidden folder on the same file system, locked for as long as its process lives."""
    home = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    for other in home.glob(f"{_STAGING}*/results"):  # one that nobody holds was left by a killed run
        with suppress(OSError), _locked(other.parent, fcntl.LOCK_EX | fcntl.LOCK_NB) as is_abandoned:
            if is_abandoned:
                shutil.rmtree(other.parent)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=home) as name, _locked(Path(name)):
        Path(name, "results").mkdir()
        yield Path(name, "results")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and polite kills for the moment that the files take to move."""
    heard: list[int] = []
    handlers = {}
    with suppress(ValueError):  # only the main thread has signals
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            handlers[number] = signal.signal(number, lambda number, _: heard.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for signal_number in heard:
            signal.raise_signal(signal_number)


def _plain(value: Any) -> Any:
    """The value as strict JSON has it: no NumPy types, and null for NaN and infinities."""
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(entry) for entry in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and value - value != 0 else value
