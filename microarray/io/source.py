"""An input: a file, an open file or standard input, compressed or not."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np

from microarray.core.arrays import Codes
from microarray.core.errors import InputError, MicroarrayError
from microarray.core.limits import memory_limit, require_memory

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # ASCII is UTF-8, and naming it too costs two more copies of each block
_BLOCK = 2**18  # bytes; its copies stay in the processor's cache
_ZIP = b"PK\x03\x04"
_COPIES = 2  # every reader holds the content, and what it makes of it


class Source:
    """A named input that is read once. `sha256` is that of the bytes as stored, once they are read."""

    def __init__(self, path: str | os.PathLike[str] | IO[Any], *, checksum: bool = True) -> None:
        self._file = None if isinstance(path, str | os.PathLike) else path
        self.path = (
            os.fspath(path) if isinstance(path, str | os.PathLike) else str(getattr(path, "name", "the open file"))
        )
        self.name = "standard input" if self.path == "-" else self.path
        self.sha256, self._checksum = "", checksum
        self._stored_size = 0
        self.notes: tuple[str, ...] = ()

    def read_text(self) -> str:
        """The content as text, with `\\n` for every kind of line end, and after the last line."""
        return str(self.as_utf8(self.blocks()).data, "utf-8")

    def as_utf8(self, blocks: Iterable[bytes]) -> Codes:
        """What `blocks` gave, as the bytes of that text."""
        text, size = np.empty(0, np.uint8), 0

        def lines_before() -> int:
            return int(np.count_nonzero(text[:size] == ord("\n")))

        for block in self.text_blocks(blocks, lines_before):
            if not size:
                text = np.empty(self._stored_size + 1, np.uint8)
            if size + len(block) > len(text):
                text.resize(size + max(len(block), size // 8), refcheck=False)
            text.data[size : size + len(block)] = block
            size += len(block)
        text.resize(size, refcheck=False)
        return text

    def text_blocks(self, blocks: Iterable[bytes], lines_before: Callable[[], int] | None = None) -> Iterator[bytes]:
        """The same, a block at a time. With `lines_before`, a fault gets its line number."""
        is_blank = True
        for block in blocks:
            text = self._decoded(block)
            if (nul := text.find("\0")) >= 0:
                line = lines_before() + text.count("\n", 0, nul) + 1 if lines_before else None
                raise InputError("a NUL character, so this is not plain text; save it as UTF-8", self.name, line)
            is_blank = is_blank and not text.strip()
            yield (text if text.endswith("\n") else text + "\n").encode()
        if is_blank:
            raise InputError("the file is empty", self.name)

    def _decoded(self, block: bytes) -> str:
        """One block as text, with `\\n` for every kind of line end."""
        from charset_normalizer import from_bytes

        if block.startswith(_ZIP):
            raise InputError("this is a workbook or an archive of several files; give one text file", self.name)
        # Data is not prose, so no sample of it is judged: the first encoding that fits all the bytes wins.
        match = from_bytes(block, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
        if match is None:
            raise InputError("this is not a text file in UTF-8, UTF-16 or Windows-1252; save it as UTF-8", self.name)
        if match.encoding != "utf_8":
            name = "UTF-16" if match.encoding == "utf_16" else "Windows-1252"
            self.notes = (f"{self.name} was read as {name}; if any names look garbled, save it as UTF-8",)
        text = str(match)
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def blocks(self, *, are_kept: bool = True) -> Iterator[bytes]:
        """The content, decompressed, in runs of whole lines. Binary content, which has NUL bytes, is one block.

        A reader that keeps the blocks is refused content that cannot fit in memory.
        """
        bytes(8 * _BLOCK)  # once glibc has freed so much at a time, it keeps the blocks' memory for the next ones
        room, size, waiting, is_binary = memory_limit(), 0, io.BytesIO(), False
        for piece in self._pieces():
            size += len(piece)
            self._require_room(max(size, self._stored_size) if are_kept else waiting.tell(), room)
            is_binary = is_binary or b"\0" in piece
            cut = 0 if is_binary else piece.rfind(b"\n") + 1
            if cut:
                yield b"".join([waiting.getbuffer(), memoryview(piece)[:cut]])
                waiting = io.BytesIO()
            waiting.write(piece[cut:])
        if rest := waiting.getvalue():
            yield rest

    def _pieces(self) -> Iterator[bytes]:
        """The content, decompressed, and cut anywhere."""
        from xopen import xopen

        with self._opened() as file:
            stored = _Stored(file, checksum=self._checksum)
            try:
                with xopen(io.BufferedReader(stored), "rb", threads=0) as stream:
                    piece = stream.read(_BLOCK)
                    if piece.startswith(_ZIP):
                        yield from self._unzipped(piece + stream.read())
                    else:
                        yield from chain([piece], iter(partial(stream.read, _BLOCK), b""))
            except (MemoryError, MicroarrayError):
                raise
            except Exception as error:  # each decompressor has exceptions of its own
                raise InputError(f"the compressed file is damaged or cut short ({error})", self.name) from None
            self.sha256 = stored.sha256()

    def _opened(self) -> AbstractContextManager[BinaryIO]:
        if self._file is not None:
            content = self._file.read()
            return io.BytesIO(content.encode() if isinstance(content, str) else content)
        if self.path == "-":
            return nullcontext(sys.stdin.buffer)
        try:
            self._stored_size = Path(self.path).stat().st_size
            return Path(self.path).open("rb")
        except OSError as error:
            raise InputError(error.strerror or str(error), self.name) from None

    def _unzipped(self, archive: bytes) -> Iterator[bytes]:
        """The only file in a zip archive. One with several, as a workbook is, stays whole."""
        import zipfile

        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            files = [file for file in opened.filelist if not (file.is_dir() or file.filename[:8] == "__MACOSX")]
            if len(files) == 1:
                yield from iter(partial(opened.open(files[0]).read, _BLOCK), b"")
            else:
                self._require_room(sum(file.file_size for file in files), memory_limit())
                yield archive

    def _require_room(self, size: int, room: int) -> None:
        work = f"{self.name} holds at least {size:,} bytes, and reading those"
        require_memory(_COPIES * size, work, "try a part of it, or a larger machine", room)


class _Stored(io.RawIOBase):
    """A file whose checksum is taken in passing. Its reads are never short, as those of a pipe can be."""

    def __init__(self, file: Any, *, checksum: bool) -> None:
        self._file, self._digest = file, None
        if checksum:
            import hashlib  # it loads OpenSSL, which takes 3 ms

            self._digest = hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto(buffer)
        if self._digest:
            self._digest.update(buffer[:size])
        return size

    def sha256(self) -> str:
        """That of the whole file, with any padding that a decompressor has left unread."""
        if not self._digest:
            return ""
        while piece := self._file.read(_BLOCK):
            self._digest.update(piece)
        return self._digest.hexdigest()


class RememberedSource(Source):
    """An input that can be read again, though it came from a pipe."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.path)
        self._blocks = list(source.blocks())
        self.opening = b"".join(self._blocks[:1])

    def blocks(self, *, are_kept: bool = True) -> Iterator[bytes]:
        return iter(self._blocks)


SourceLike = Source | str | os.PathLike[str] | IO[Any]


def as_source(source: SourceLike) -> Source:
    """A `Source` from an open file or a path, where `-` is standard input."""
    if not isinstance(source, Source | str | os.PathLike) and not hasattr(source, "read"):
        raise InputError(f"expected the path of a file, not an object of type {type(source).__name__}")
    return source if isinstance(source, Source) else Source(source, checksum=False)
