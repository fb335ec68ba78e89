import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks.bench_flexico import planted

HEADER = (
    "NItems: 60\nNBinary: 20\nNContinuous: 20\nDivisive\nIC: AIC\nMaxTemps: 50\nClustFile: ../mine.txt\nNormExp: 1\n"
)
FLEXICO = ("cluster", "flexico")


@pytest.fixture
def table():
    bits, numbers, _ = planted(60, k=3)
    columns = [f"{kind}{n}" for kind in ("tf", "t") for n in range(20)]
    return pd.DataFrame(np.hstack([bits, numbers]), [f"g{row}" for row in range(60)], columns).rename_axis("gene")


@pytest.fixture
def original(table):
    return lambda header=HEADER: header + table.to_csv(sep=" ", header=False)


def record(folder):
    return json.loads((folder / "run.json").read_text())


def test_the_file_is_obeyed_and_an_option_wins(command, original, tmp_path):
    command(*FLEXICO, "-", "--criterion", "BIC", "--no-standardize", "--watch", "-o", "out", input=original())
    ran = record(tmp_path / "out")
    expected = {"criterion": "BIC", "standardize": False, "start": "divisive", "max_temperatures": 50}
    assert expected.items() <= ran["parameters"].items()
    assert {"mine.txt", "Output.txt", "EMRefinement.txt", "memberships.tsv"} <= set(ran["files"])
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    log = (tmp_path / "out/Output.txt").read_text()
    assert log.count("Iteration: ") == 5
    assert "Best solution found\nSolution with 3 modules" in log
    for kind in ("binary", "continuous"):
        assert len(Image.open(tmp_path / f"out/heatmap_{kind}.png").getcolors()) > 3


def test_one_table_or_two(command, table, tmp_path):
    table.to_csv(tmp_path / "one.csv")
    table.iloc[::-1, :20].to_csv(tmp_path / "bits.csv")
    table.iloc[:, 20:].to_csv(tmp_path / "numbers.csv")
    one = command(*FLEXICO, "one.csv")
    assert "20 columns taken as binary (only 0 and 1): tf0, tf1" in one.stderr
    assert command(*FLEXICO, "numbers.csv", "--binary", "bits.csv").stdout == one.stdout


def test_a_bad_setting_names_its_line(command, original):
    done = command(*FLEXICO, "-", input=original(HEADER.replace("AIC", "DIC")), status=1)
    assert "line 5: criterion: expected one of" in done.stderr


def test_nrun_goes_on_to_more_temperatures(command, original, tmp_path):
    longer = HEADER.replace("MaxTemps: 50", "MaxTemps: 90")
    assert "no checkpoint" in command(*FLEXICO, "-", "-o", "a", input=original(longer + "Nrun: 1\n"), status=1).stderr
    command(*FLEXICO, "-", "-o", "a", input=original())
    command(*FLEXICO, "-", "-o", "a", input=original(longer + "Nrun: 1\n"))
    command(*FLEXICO, "-", "-o", "b", input=original(longer))
    for name in ("memberships.tsv", "checkpoint.json"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert (tmp_path / "a/Output.txt").read_text().count("RUNTIME PARAMETERS") == 2


def interrupt(tmp_path, *arguments):
    """Press Ctrl-C once the search has drawn a picture."""
    picture = tmp_path / "a/heatmap_binary.png"
    picture.unlink(missing_ok=True)
    with subprocess.Popen([sys.executable, "-m", "microarray", *arguments, "--watch", "-o", "a"], cwd=tmp_path) as run:
        while not picture.exists() and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
    assert run.returncode == 130


def test_ctrl_c_keeps_the_best_and_resuming_ends_as_an_unbroken_run(command, table, tmp_path):
    table.to_csv(tmp_path / "one.csv")
    slow = (*FLEXICO, "one.csv", "--criterion", "AIC", "--moves", "600")
    interrupt(tmp_path, *slow)
    assert len(pd.read_csv(tmp_path / "a/clusters.tsv", sep="\t")) == 60
    stopped_at = record(tmp_path / "a")["scores"]["temperatures"]
    command(*FLEXICO, "one.csv", "--resume", "-o", "a")
    command(*slow, "-o", "b")
    assert stopped_at < record(tmp_path / "a")["scores"]["temperatures"]
    for name in ("clusters.tsv", "memberships.tsv", "clustfile.txt", "EMRefinement.txt", "checkpoint.json"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()

    complete = (tmp_path / "a/run.json").read_bytes()
    interrupt(tmp_path, *slow, "--force")
    assert (tmp_path / "a/run.json").read_bytes() == complete
    assert (tmp_path / "a/best_so_far.tsv").exists()


def test_ctrl_c_while_writing_leaves_a_checkpoint(command, table, tmp_path):
    table.to_csv(tmp_path / "one.csv")
    script = (
        "import microarray.io.flexico.results as writer, signal, microarray.cli.main as cli;"
        "writer.write_cluster_file = lambda *_: signal.default_int_handler(signal.SIGINT, None);"
        "cli.main()"
    )
    stopped = subprocess.run([sys.executable, "-c", script, *FLEXICO, "one.csv", "-o", "a"], cwd=tmp_path, check=False)
    assert stopped.returncode == 130
    assert {"checkpoint.json", "best_so_far.tsv"} <= {path.name for path in (tmp_path / "a").iterdir()}
    command(*FLEXICO, "one.csv", "--resume", "-o", "a")
    assert not (tmp_path / "a/best_so_far.tsv").exists()


def test_counts_and_fold_changes_are_variables_too(command, table, tmp_path):
    table.assign(mutations=np.arange(60) % 7, logFC=np.linspace(-1, 1, 60)).to_csv(tmp_path / "t.csv")
    command(*FLEXICO, "t.csv", "--no-report", "-o", "out")
    assert list(pd.read_csv(tmp_path / "out/centers.tsv", sep="\t"))[2:] == [*table, "mutations", "logFC"]


def test_a_note_says_if_the_values_look_unlogged(command, table):
    unlogged = table.assign(**{name: 100 * 2 ** table[name] for name in table.columns[20:]})
    for values, options, is_noted in (
        (unlogged, (), True),
        (unlogged, ("--transform", "log2"), False),
        (table, (), False),
    ):
        done = command(*FLEXICO, "-", "--max-temperatures", 2, *options, input=values.to_csv())
        assert ("look unlogged" in done.stderr) == is_noted
