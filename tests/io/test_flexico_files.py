import io
import re
from pathlib import Path

import numpy as np
import pytest

import microarray as ma
from microarray.io.flexico.results import write_cluster_file, write_refinement
from microarray.io.flexico_checkpoint import read_checkpoint, write_checkpoint
from microarray.io.flexico_input import is_flexico_input, read_flexico

SMALL = "Nitems: 2\nNbinary 1\nNContinuous:\t2\nDivisive\nIC: AIC2\nMaxReplters: 7\nNrun: 1\nSeed 1 0.5 NA\nb 0 1 2\n"

# As the first release wrote it. Never edit this: users keep such files.
VERSION_1 = (
    '{"format": "microarray FlexiCo checkpoint", "format_version": 1, '
    '"data_checksum": "997d17cabdd75c6aa697a1d7f056e008544fcfda83b178735553b0558f08de0d", '
    '"settings": {"seed": 3, "criterion": "BIC"}, "step": 20, "idle_steps": 0, "best_score": 21.5, '
    '"best_labels": [0, 0, 1], "labels": [0, 1, 1]}\n'
)


def stored(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "file.txt").write_text(text, encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_manuals_spellings_and_tabs(tmp_path, encoding):
    path = stored(tmp_path, SMALL.replace("b 0 1 2", "gene b\t0\t\t2").replace("\n", "\r\n"), encoding)
    assert is_flexico_input(path.read_bytes())
    data = read_flexico(path)
    assert data.settings == {"start": "Divisive", "criterion": "AIC2", "patience": "7"}
    assert data.resume
    assert list(data.binary.row_names) == ["Seed", "gene b"]
    np.testing.assert_array_equal(data.continuous.values, [[0.5, np.nan], [np.nan, 2]])


def test_settings_in_another_order_and_a_typeset_minus(tmp_path):
    path = stored(tmp_path, "Seed: 3\n" + SMALL.replace("b 0 1 2", "b 0 1 \N{MINUS SIGN}2"))
    assert is_flexico_input(path.read_bytes())
    assert read_flexico(path).continuous.values[1, 1] == -2


def test_a_table_is_not_taken_for_the_original():
    assert not is_flexico_input(b"NItems\tt1\tt2\na\t1\t2\n")


def test_both_layouts_hold_the_same_demo(shared):
    cli, gui = (read_flexico(shared / f"flexico/demo_input_{layout}.txt") for layout in ("cli", "gui"))
    assert cli.binary.shape == cli.continuous.shape == (200, 20)
    assert (len(cli.settings), cli.cluster_file, cli.resume, gui.settings) == (12, "clustfile.txt", False, {})
    np.testing.assert_array_equal(cli.continuous.values, gui.continuous.values)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("Divisive", "Divisve", "line 4: expected a setting.*'Divisve'"),
        ("Nitems: 2", "Nitems: 1", "line 1: NItems is 1, and the file has 2 rows"),
        ("Nitems: 2", "Nitems: two", "line 1: expected a whole number"),
        ("Nbinary 1\n", "", "without NBinary"),
        ("b 0 1 2", "b 2 1 2", "line 9, column Reg1: a binary value must be 0 or 1"),
        ("b 0 1 2", "b 0 1", "line 9: .*3 values; found 'b' and 2 values"),
        ("b 0 1 2", "b 0 1 2,5", "line 9, column Exp2: .*decimals with a point"),
        ("b 0 1 2", "b 0 1 2.O", "line 9, column Exp2: '2.O' is not a number"),
    ],
)
def test_faults_are_placed(tmp_path, right, wrong, message):
    with pytest.raises(ma.InputError, match=message):
        read_flexico(stored(tmp_path, SMALL.replace(right, wrong)))


def test_a_first_version_checkpoint_opens_and_resumes(tmp_path):
    checkpoint = read_checkpoint(stored(tmp_path, VERSION_1))
    write_checkpoint(checkpoint, out := io.StringIO())
    assert out.getvalue() == VERSION_1
    found = ma.flexico([[0], [0], [1]], [[1.0], [np.nan], [9.0]], seed=3, resume=checkpoint, max_temperatures=20)
    assert list(found.annealed_labels) == [0, 0, 1]


def test_a_checkpoint_of_the_first_release_is_resumed(data):
    """0.1.0 wrote it for the first 60 genes, with `standardize=True, criterion="AIC", max_temperatures=100`."""
    checkpoint = read_checkpoint(Path(__file__).parent / "flexico_checkpoint_0.1.0.json")
    values = ma.read_table(data / "spellman800.tsv").values[:60]
    stopped = ma.flexico(continuous=values, **checkpoint.settings, resume=checkpoint)
    assert (stopped.scores["temperatures"], stopped.annealed_score) == (100, pytest.approx(checkpoint.best_score))
    resumed = ma.flexico(continuous=values, **checkpoint.settings | {"max_temperatures": 600}, resume=checkpoint)
    assert resumed.annealed_score < checkpoint.best_score


@pytest.mark.parametrize(
    ("text", "message"),
    [(VERSION_1[:90], "damaged"), ("[]", "damaged"), (VERSION_1.replace('version": 1', 'version": 99'), "later")],
)
def test_other_checkpoints_are_refused(tmp_path, text, message):
    with pytest.raises(ma.InputError, match=message):
        read_checkpoint(stored(tmp_path, text))


def test_the_results_are_laid_out_as_the_original_does(shared):
    demo = read_flexico(shared / "flexico/demo_input_cli.txt")
    found = ma.flexico(demo.binary, demo.continuous, max_temperatures=200)
    write_cluster_file(found, clusters := io.StringIO())
    original = (shared / "flexico/demo_clustfile.txt").read_text()
    first_module = original[original.index("Genes:") : original.index("GENE120    :") + 90]
    assert first_module in clusters.getvalue()

    write_refinement(found, refinement := io.StringIO())
    original = (shared / "flexico/demo_EMRefinement_trimmed.txt").read_text()
    for line in re.findall(r"^Module 0(:.*\n)", original, re.MULTILINE)[:2]:
        assert line in refinement.getvalue()
