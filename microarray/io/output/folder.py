"""Results on disk, which appear whole or not at all."""

import fcntl
import json
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from microarray.core.errors import InputError
from microarray.io.output.results import Files, Writer
from microarray.io.output.target import open_for_text

FORMAT_VERSION = 1
RECORD = "run.json"
_STAGING = ".microarray-partial-"


class ResultFolder:
    """Checks the folder when it is made, so that a refusal comes before the work.

    Files are written to a hidden folder first. A new folder is then renamed into place; in an
    existing one, the files that its `run.json` lists are replaced, and any others are kept.
    """

    def __init__(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        self.path = Path(path)
        self._written_early: set[str] = set()
        if self.path.exists() and not self.path.is_dir():
            raise InputError("this is a file; name a folder for the results", str(path))
        if not force and any(not entry.name.startswith(_STAGING) for entry in self.path.glob("*")):
            raise InputError("the folder holds files; name another, or replace earlier results with --force", str(path))
        try:
            with self._staging():
                pass
        except OSError as error:
            raise InputError(f"cannot write there: {error.strerror}", str(path)) from None

    def write(self, files: Files, record: Mapping[str, Any]) -> list[str]:
        """Write the files and `run.json`. Returns notes for the user."""
        whole_record = {"format_version": FORMAT_VERSION, **record, "files": sorted(files)}
        text = json.dumps(_plain(whole_record), indent=2, ensure_ascii=False) + "\n"
        files = {**files, RECORD: text.encode(errors="backslashreplace")}
        with self._staging() as staged:
            for name, content in files.items():
                _write_file(staged / name, content)
            with _uninterrupted():
                if self.path.exists():
                    return self._replace_with(staged, list(files))
                self.path.parent.mkdir(parents=True, exist_ok=True)
                staged.rename(self.path)
                return []

    def write_now(self, name: str, content: Writer | bytes) -> None:
        """Replace one file while the work goes on: a checkpoint, or a live picture."""
        with self.replacing(name) as staged:
            _write_file(staged, content)
        self._written_early.add(name)

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """A path to write to, which then becomes the folder's file of this name."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self._staging() as staged:
            yield staged / name
            (staged / name).replace(self.path / name)

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        """An empty folder on the same file system, locked for as long as its process lives."""
        home = next(folder for folder in (self.path, *self.path.absolute().parents) if folder.exists())
        _remove_abandoned(home)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=home) as name, Path(name, "lock").open("w") as lock:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
            staged = Path(name, "results")
            staged.mkdir()
            yield staged

    def _replace_with(self, staged: Path, names: list[str]) -> list[str]:
        ours = self._earlier_results() | self._written_early
        notes = []
        for name in names:
            target = self.path / name
            if name not in ours and os.path.lexists(target):
                spares = (target.with_name(f"{target.name}.kept{number or ''}") for number in count())
                spare = target.rename(next(path for path in spares if not os.path.lexists(path)))
                notes.append(f"{target} was not a result of microarray, and is now {spare.name}")
            target.parent.mkdir(exist_ok=True)
            (staged / name).replace(target)
        for name in ours.difference(names):
            with suppress(OSError):
                (self.path / name).unlink()
                (self.path / name).parent.rmdir()  # a folder of figures, once it is empty
        return notes

    def _earlier_results(self) -> set[str]:
        try:
            record = json.loads((self.path / RECORD).read_bytes())
            names = {RECORD, *record["files"]} if "format_version" in record else set()
            return {name for name in names if (self.path / name).resolve().is_relative_to(self.path.resolve())}
        except (OSError, ValueError, KeyError, TypeError):
            return set()


class ResultFile:
    """One result on its own, which also appears whole or not at all."""

    def __init__(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        self.path = Path(path)
        if os.path.lexists(path) and not force:
            raise InputError("the file exists; name another, or replace it with --force", str(path))
        self._folder = ResultFolder(self.path.parent, force=True)

    def write(self, writer: Writer) -> None:
        """An ending such as .gz sets the compression."""
        with self._folder.replacing(self.path.name) as staged, open_for_text(staged) as out:
            writer(out)


def _write_file(path: Path, content: Writer | bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        with path.open("w", encoding="utf-8", newline="") as out:
            content(out)


def _remove_abandoned(home: Path) -> None:
    """Clear what a killed run left: its results folder exists, yet nobody holds its lock."""
    for staged in home.glob(f"{_STAGING}*/results"):
        with suppress(OSError), staged.with_name("lock").open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(staged.parent)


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
