import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import numpy as np
import pytest

import microarray as ma
from microarray.io.output.folder import ResultFile, ResultFolder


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
        "import os, sys; from microarray.io.output.folder import ResultFile, ResultFolder;"
        "ResultFolder(sys.argv[1], force=True).write({'x.tsv': b'new', 'y': lambda out: os.kill(os.getpid(), 9)}, {})"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -9
    assert before.items() <= contents(tmp_path).items()
    ResultFolder(tmp_path, force=True)
    assert contents(tmp_path) == before


def test_a_folder_with_files_needs_force(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(ma.InputError, match=r"with `?force"):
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


def test_an_edited_result_is_the_users_own(tmp_path):
    ResultFolder(tmp_path).write(dict.fromkeys(["x.tsv", "y.tsv", "stale.tsv", "edited.tsv"], b"old"), {})
    for name in ("x.tsv", "edited.tsv"):
        (tmp_path / name).write_text("mine")
    notes = ResultFolder(tmp_path, force=True).write({"x.tsv": b"new", "y.tsv": b"new"}, {})
    after = contents(tmp_path)
    del after["run.json"]
    assert after == {"x.tsv": b"new", "y.tsv": b"new", "x.tsv.kept": b"mine", "edited.tsv": b"mine"}
    assert notes[1:] == [f"replaced the earlier y.tsv in {tmp_path}", f"removed the earlier stale.tsv in {tmp_path}"]


@pytest.mark.parametrize("earlier", [False, True])
def test_of_two_commands_at_once_the_later_keeps_its_results_elsewhere(tmp_path, earlier):
    if earlier:
        ResultFolder(tmp_path / "c").write({"x.tsv": b"0"}, {})
    first, second, third = (ResultFolder(tmp_path / "c", force=earlier) for _ in range(3))
    first.write({"x.tsv": b"1"}, {})
    second.write_now("x.tsv", b"a checkpoint")
    for number, later in ((2, second), (3, third)):
        with pytest.raises(ma.InputError, match=f"in the meantime, so these results are in .*c-{number}"):
            later.write({"x.tsv": b"%d" % number}, {})
    assert [(tmp_path / name / "x.tsv").read_text() for name in ("c", "c-2", "c-3")] == ["1", "2", "3"]


def test_racing_writers_lose_nothing(tmp_path):
    folders = [ResultFolder(tmp_path / "c") for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        writes = [pool.submit(each.write, {"x": b"%d" % n, "y": b"%d" % n}, {}) for n, each in enumerate(folders)]
    assert sum(write.exception() is None for write in writes) == 1
    found = sorted((folder / "x").read_text() + (folder / "y").read_text() for folder in tmp_path.iterdir())
    assert found == [f"{number}{number}" for number in range(8)]


def test_two_commands_that_write_one_file(tmp_path):
    first, second = ResultFile(tmp_path / "x.tsv"), ResultFile(tmp_path / "x.tsv")
    first.write(lambda out: out.write("1"))
    with pytest.raises(ma.InputError, match=r"2-x\.tsv"):
        second.write(lambda out: out.write("2"))
    assert contents(tmp_path) == {"x.tsv": b"1", "2-x.tsv": b"2"}


def test_an_input_with_a_results_name_stays_where_it_is(tmp_path):
    (tmp_path / "c").mkdir()
    (tmp_path / "c/x.tsv").write_text("input")
    folder = ResultFolder(tmp_path / "c", force=True)
    folder.protect((tmp_path / "c/x.tsv").stat(), "x.tsv")
    with pytest.raises(ma.InputError, match="has the name of a result"):
        folder.write({"x.tsv": b"new"}, {})
    assert [(tmp_path / name / "x.tsv").read_text() for name in ("c", "c-2")] == ["input", "new"]


def test_an_early_file_spares_the_users_own(tmp_path):
    (tmp_path / "checkpoint.json").write_text("mine")
    folder = ResultFolder(tmp_path, force=True)
    for content in (b"1", b"2"):
        folder.write_now("checkpoint.json", content)
    assert contents(tmp_path) == {"checkpoint.json": b"2", "checkpoint.json.kept": b"mine"}
