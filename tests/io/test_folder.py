import json
import subprocess
import sys
from unittest.mock import ANY

import numpy as np
import pytest

import microarray as ma
from microarray.io.output.folder import ResultFolder


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fails(out):
    out.write("half")
    raise OSError(28, "No space left on device")


def test_a_new_folder_appears_whole(tmp_path):
    ResultFolder(tmp_path / "a" / "b").write({"x.tsv": b"1"}, {"scores": {"fit": np.float64("nan"), "k": np.int64(2)}})
    assert set(contents(tmp_path)) == {"a/b/x.tsv", "a/b/run.json"}
    record = json.loads((tmp_path / "a/b/run.json").read_text())
    assert record == {"format_version": 1, "scores": {"fit": None, "k": 2}, "files": ["x.tsv"], "checksums": ANY}


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(OSError, match="No space"):
        ResultFolder(tmp_path / "new" / "out").write({"x.tsv": b"1", "y.tsv": fails}, {})
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_earlier_results_whole(tmp_path):
    ResultFolder(tmp_path).write({"x.tsv": b"old"}, {})
    before = contents(tmp_path)
    with pytest.raises(OSError, match="No space"):
        ResultFolder(tmp_path, force=True).write({"x.tsv": b"new", "y.tsv": fails}, {})
    assert contents(tmp_path) == before


def test_a_kill_leaves_earlier_results_whole_and_the_next_run_clears_up(tmp_path):
    ResultFolder(tmp_path).write({"x.tsv": b"old"}, {})
    before = contents(tmp_path)
    script = (
        "import os, sys; from microarray.io.output.folder import ResultFolder;"
        "ResultFolder(sys.argv[1], force=True).write({'x.tsv': b'new', 'y': lambda out: os.kill(os.getpid(), 9)}, {})"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -9
    assert before.items() <= contents(tmp_path).items()
    ResultFolder(tmp_path, force=True)
    assert contents(tmp_path) == before


def test_a_folder_with_files_needs_force(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(ma.InputError, match="--force"):
        ResultFolder(tmp_path)
    with pytest.raises(ma.InputError, match="this is a file"):
        ResultFolder(tmp_path / "mine.txt", force=True)
    with pytest.raises(ma.InputError, match="cannot write there"):
        ResultFolder(tmp_path / "mine.txt" / "below")


def test_force_replaces_earlier_results_only(tmp_path):
    ResultFolder(tmp_path).write({"x.tsv": b"old", "stale.tsv": b"old", "figures/a.png": b"old"}, {})
    (tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "y.tsv").write_text("also mine")
    notes = ResultFolder(tmp_path, force=True).write({"x.tsv": b"new", "y.tsv": b"new"}, {})
    after = contents(tmp_path)
    del after["run.json"]
    assert after == {"x.tsv": b"new", "y.tsv": b"new", "mine.txt": b"mine", "y.tsv.kept": b"also mine"}
    assert "y.tsv.kept" in notes[0]


def test_an_edited_record_cannot_reach_outside_the_folder(tmp_path):
    (tmp_path / "precious").write_text("!")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "run.json").write_text('{"format_version": 1, "files": ["../precious"]}')
    ResultFolder(tmp_path / "out", force=True).write({}, {})
    assert (tmp_path / "precious").exists()
