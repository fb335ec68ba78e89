import bz2
import gzip
import hashlib
import io
import lzma
import sys
import zipfile

import pytest

from microarray import InputError, LimitError, read_fasta, read_table
from microarray.io.source import Source, as_source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = '#µg\t"37 °C"\n1\t2\n'


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.tsv", content)
        archive.writestr("__MACOSX/._table.tsv", b"")
    return out.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, ending):
    (tmp_path / "file").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    assert Source(tmp_path / "file").read_text() == TEXT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_accents_late_in_a_large_file(tmp_path, encoding, ending):
    text = "1.5\t-2\n" * 100_000 + "éé\n" * 200_000
    (tmp_path / "file").write_bytes(text.replace("\n", ending).encode(encoding))
    assert Source(tmp_path / "file").read_text() == text


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped])
def test_compression_is_told_by_content(tmp_path, compress):
    stored = compress(TEXT.encode())
    (tmp_path / "file.txt").write_bytes(stored)
    source = Source(tmp_path / "file.txt")
    assert (source.read_text(), source.sha256) == (TEXT, hashlib.sha256(stored).hexdigest())
    (tmp_path / "file.txt").write_bytes(stored[:-9])
    with pytest.raises(InputError, match="cut short"):
        source.read_text()


def test_unreadable_inputs(tmp_path):
    (tmp_path / "binary").write_bytes(b"a\nb\0")
    for name, message in [("absent", "No such file"), (".", "directory"), ("binary", "line 2: a NUL")]:
        with pytest.raises(InputError, match=message):
            Source(tmp_path / name).read_text()
    with pytest.raises(InputError, match="path of a file"):
        as_source(7)


@pytest.mark.parametrize("compress", [gzip.compress, zipped])
def test_content_that_unpacks_past_the_memory_is_refused(tmp_path, monkeypatch, compress):
    monkeypatch.setattr("microarray.io.source.memory_limit", lambda: 10**8)
    (tmp_path / "file").write_bytes(compress(b"1" * 6 * 10**7))
    with pytest.raises(LimitError, match="holds at least"):
        Source(tmp_path / "file").read_text()


def test_a_late_nul_is_placed(tmp_path):
    (tmp_path / "file").write_bytes(b"1\t2\n" * 200_000 + bytes(100))
    with pytest.raises(InputError, match="line 200001: a NUL"):
        Source(tmp_path / "file").read_text()


@pytest.mark.parametrize(("reader", "entry"), [(read_table, b"g\t1\n"), (read_fasta, b">g\nA\n")])
def test_very_many_short_lines_are_refused(tmp_path, monkeypatch, reader, entry):
    monkeypatch.setattr("microarray.core.limits._machine_memory", lambda: 10**8)
    (tmp_path / "file").write_bytes(entry * 10**6)
    with pytest.raises(LimitError, match=r"1,000,000 lines|first [\d,]+ sequences"):
        reader(tmp_path / "file")
