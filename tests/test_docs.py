"""Runs the examples of the README, the manual and every --help."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import microarray as ma
from microarray.cli.lazy_group import LazyGroup
from microarray.cli.main import program

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|c)\n(.*?)^```", re.M | re.S)  # `shell` marks commands that set a machine up
INLINE_PLOT = "import microarray as ma; ma.plot_profiles(ma.kmeans([[1, 2, 3], [3, 2, 1]], 2))"  # without pyplot


@pytest.fixture
def run(tmp_path, data):
    (tmp_path / "data").symlink_to(data)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, run, tmp_path):
    blocks = BLOCK.findall(page.read_text())
    for language, code in blocks:
        if language == "c":
            (tmp_path / "example.c").write_text(code)
        elif language == "sh":
            run("bash", "-ec", code)
    if script := "\n".join(code for language, code in blocks if language == "python"):
        run(sys.executable, "-c", script)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def leaves(group):
    for name in group.entries:
        command = group.get_command(None, name)
        yield from leaves(command) if isinstance(command, LazyGroup) else [command]


@pytest.mark.parametrize("leaf", list(leaves(program)), ids=lambda leaf: leaf.name)
def test_every_help_has_examples_and_those_on_the_example_data_run(leaf, run):
    examples = leaf.epilog.split("Examples:\n")[1].splitlines()
    assert examples
    run("bash", "-ec", "\n".join(example for example in examples if " data/" in example))


def test_the_notebook_runs_in_a_fresh_kernel(tmp_path, data):
    (tmp_path / "data").symlink_to(data)
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", as_version=4)
    assert set(re.findall(r"\bma\.(\w+)", str(notebook))) <= set(ma.__all__)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(INLINE_PLOT))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert ["image/png" in each for each in (shown[0], shown[-2])] == [True, True]
    assert sum("<svg" in each.get("text/html", "") for each in shown) == 2  # the analysis and the motif
    assert shown[-1]["text/plain"] == "True"
    assert "ACGCG" in str(shown) and "MBP1" in str(shown)
