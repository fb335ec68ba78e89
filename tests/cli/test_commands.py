"""The commands as processes: streams, exit statuses and faults."""

import gzip
import hashlib
import json
import os
import resource
import signal
import subprocess
import sys
import time

import click
import numpy as np
import pytest

import microarray as ma
from microarray.cli.main import program
from tests.planted import planted

PROGRAM = [sys.executable, "-m", "microarray"]


def rows_of(text):
    return [line.split("\t") for line in text.splitlines()]


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def table(cases):
    return cases / "constant_rows.tsv"


@pytest.fixture
def tall_table(tmp_path):
    values = planted(30, 20_000, 20)[0]
    lines = ["\t".join([f"g{row}", *map("{:.2f}".format, cells)]) for row, cells in enumerate(values.tolist())]
    (tmp_path / "tall.tsv").write_text("\n".join(["\t".join(["gene", *"abcdefghijklmnopqrst"]), *lines]))
    return tmp_path / "tall.tsv"


def test_the_main_result_goes_to_standard_output_and_the_rest_to_standard_error(command, table):
    done = command("cluster", "kmeans", table, "-k", 2)
    rows = rows_of(done.stdout)
    assert rows[0] == ["id", "cluster", "fit", "note"]
    assert [row[1] for row in rows[1:]] == list("11122200")
    assert rows[-1] == ["flat", "0", "", "constant"]
    assert "zero, flat" in done.stderr
    assert command("cluster", "kmeans", table, "-k", 2, "--quiet").stderr == ""


def test_a_folder_holds_the_results_and_their_record(command, table, tmp_path):
    assert command("cluster", "kmeans", table, "-k", 2, "--seed", 7, "-o", "out").stdout == ""
    assert set(contents(tmp_path / "out")) >= {"clusters.tsv", "centers.tsv", "report.html", "run.json"}
    centers = rows_of((tmp_path / "out/centers.tsv").read_text())
    assert [row[:2] for row in centers] == [["cluster", "size"], ["1", "3"], ["2", "3"]]
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert (record["format_version"], record["program_version"], record["seed"]) == (1, ma.__version__, 7)
    assert record["inputs"] == [{"name": str(table), "sha256": hashlib.sha256(table.read_bytes()).hexdigest()}]
    assert record["parameters"]["restarts"] == 10
    assert record["scores"]["k"] == 2


def test_the_command_gives_what_python_gives(command, cases):
    found = ma.kmeans(ma.prepare(ma.read_table(cases / "unlogged.tsv")), 3)
    rows = rows_of(command("cluster", "kmeans", cases / "unlogged.tsv", "-k", 3).stdout)[1:]
    assert [int(row[1]) - 1 for row in rows] == found.labels.tolist()
    assert np.allclose([float(row[2]) for row in rows], found.fit, atol=1e-5)


def test_compressed_standard_input(command, table, tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(table.read_bytes()))
    with (tmp_path / "t.gz").open("rb") as stream:
        piped = command("cluster", "kmeans", "-", "-k", 2, stdin=stream).stdout
    assert piped == command("cluster", "kmeans", table, "-k", 2).stdout


def test_names_come_back_letter_for_letter_in_any_locale(command, tmp_path):
    names = ["NA", "007", "1-Mar", "=1+1", "<b>β-actin</b>", "5' end"]
    lines = [f"{name}\t{row}\t{row % 3}\t{-row}" for row, name in enumerate(names, 1)]
    (tmp_path / "t.tsv").write_text("\n".join(["gene\ta\tb\tc", *lines]), encoding="utf-8")
    done = command("cluster", "kmeans", "t.tsv", "-k", 2, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert [row[0] for row in rows_of(done.stdout)[1:]] == names


def test_filtered_rows_keep_their_line(command, table):
    rows = rows_of(command("cluster", "kmeans", table, "-k", 2, "--most-variable", 4).stdout)[1:]
    assert [row[0] for row in rows] == list(ma.read_table(table).row_names)
    assert [row[1] == "0" for row in rows] == [bool(row[3]) for row in rows]
    assert sum(row[1] != "0" for row in rows) == 4


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.tsv", "-k", "2"], 1, "absent.tsv: No such file"),
        (["one_bad_cell.tsv", "-k", "2"], 1, "line 8"),
        (["few_distinct_rows.tsv", "-k", "5"], 1, "only 3 distinct"),
        (["constant_rows.tsv", "-k", "0"], 2, "at least 1"),
        (["constant_rows.tsv", "-k", "9:3"], 2, "write 3:9"),
        (["constant_rows.tsv", "--restart", "2"], 2, "--restarts"),
    ],
)
def test_failures_are_one_message_and_leave_nothing(command, cases, tmp_path, arguments, status, message):
    done = command("cluster", "kmeans", cases / arguments[0], *arguments[1:], "-o", "out", status=status)
    assert message in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())


def test_a_full_folder_is_refused_before_the_input_is_read(command, tmp_path):
    (tmp_path / "mine").touch()
    assert "--force" in command("cluster", "kmeans", "absent.tsv", "-o", ".", status=1).stderr


def test_a_full_disk_leaves_earlier_results_whole(command, table, tall_table, tmp_path):
    command("cluster", "kmeans", table, "-k", 2, "-o", "out")
    before = contents(tmp_path / "out")
    done = command("cluster", "kmeans", tall_table, "-k", 2, "-o", "out", "--force", status=1, preexec_fn=small_disk)
    assert "cannot write" in done.stderr
    assert contents(tmp_path / "out") == before


def test_a_closed_pipe_is_silent(tall_table):
    arguments = [*PROGRAM, "cluster", "kmeans", tall_table, "-k", "2", "-q"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(2)
        process.stdout.close()
        assert process.stderr.read() == b""


def test_ctrl_c_stops_endless_work_and_leaves_earlier_results_whole(command, table, tall_table, tmp_path):
    command("cluster", "kmeans", table, "-k", 2, "-o", "out")
    before = contents(tmp_path / "out")
    arguments = [*PROGRAM, "cluster", "kmeans", "-", "-k", "200", "--restarts", "5000", "-o", "out", "--force"]
    with subprocess.Popen(
        arguments,
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdin.write(tall_table.read_bytes())  # returns once the command has started to read
        process.stdin.close()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert b"Traceback" not in process.stderr.read()
    assert contents(tmp_path / "out") == before


def test_help_imports_no_numpy():
    script = "import sys; from microarray.cli.main import main; main(['--help']); assert 'numpy' not in sys.modules"
    assert "Examples:" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_help_puts_each_option_under_the_step_that_it_belongs_to(command):
    sections = command("run", "--cluster", "som", "--help").stdout.split("\n\n")
    headings = {line.split()[0]: text.split(":")[0] for text in sections for line in text.split("\n  --")[1:]}
    wanted = {"known": "Options", "group": "The study", "impute": "Preparing the table", "grid": "Clustering by som"}
    assert {name: headings[name] for name in wanted} == wanted


def test_run_takes_gene_symbols_from_the_genomes_annotation(command, tmp_path):
    random, genes = np.random.default_rng(0), range(12)
    (tmp_path / "genome.fa").write_text(">chr\n" + "".join(random.choice(list("ACGT"), 25_000)))
    features = [f"chr\t.\tgene\t{2000 * n + 900}\t{2000 * n + 999}\t.\t+\t.\tID=b{n};Name=sym{n}" for n in genes[1:]]
    (tmp_path / "genes.gff3").write_text("\n".join(["##gff-version 3", *features]))
    rows = ["\t".join([f"b{n}", *map(str, random.normal(size=4))]) for n in genes]
    (tmp_path / "t.tsv").write_text("\n".join(["id\tw\tx\ty\tz", *rows]))
    done = command("run", "t.tsv", "--genome", "genome.fa", "--annotation", "genes.gff3", "-k", 2, "-o", "out")
    symbols = [row[-1] for row in rows_of((tmp_path / "out/clusters.tsv").read_text())]
    assert symbols == ["symbol", "", *(f"sym{n}" for n in genes[1:])] and "11 of 12 genes got a symbol" in done.stderr


def test_module_names_work_as_commands(command):
    assert "microarray motif em " in command("motif", "em_motif", "--help").stdout


def test_shell_completion(command):
    words = {"COMP_WORDS": "microarray cluster kmeans t.tsv --start r", "COMP_CWORD": "5"}
    assert "random" in command(env=os.environ | words | {"_MICROARRAY_COMPLETE": "bash_complete"}).stdout


def test_every_command_takes_the_shared_options():
    def leaves(group):
        for name in group.list_commands(None):
            found = group.get_command(None, name)
            yield from leaves(found) if isinstance(found, click.Group) else [found] * (name != "config")

    for found in leaves(program):
        flags = {flag for option in found.params for flag in option.opts + option.secondary_opts}
        assert {"-o", "--force", "--seed", "--threads", "--quiet"} <= flags, found.name
        assert ("--standardize" in flags) == ("--no-standardize" in flags), found.name


def test_an_uncut_tree_ignores_no_option(command, table):
    assert "needs a folder" in command("cluster", "hierarchical", table, "--figures", "png", status=2).stderr


def test_a_full_disk_leaves_an_earlier_file_whole(command, tall_table, tmp_path):
    (tmp_path / "clean.tsv").write_text("earlier")
    command("prepare", tall_table, "-o", "clean.tsv", "--force", status=1, preexec_fn=small_disk)
    assert contents(tmp_path).keys() == {"tall.tsv", "clean.tsv"}
    assert (tmp_path / "clean.tsv").read_text() == "earlier"


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_to_standard_output_is_an_error(tall_table, tmp_path, unbuffered):
    with (tmp_path / "out.tsv").open("w") as out:
        done = subprocess.run(
            [*PROGRAM, "prepare", tall_table, "--most-variable", "1000", "-q"],
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            preexec_fn=small_disk,
        )
    assert (done.returncode, done.stderr) == (1, "Error: cannot write the results: File too large\n")


def test_force_names_what_it_replaced_and_spares_another_commands_results(command, table, tmp_path):
    command("prepare", table, "-o", "a")
    assert "replaced the earlier table.tsv" in command("prepare", table, "-o", "a", "--force").stderr
    before = contents(tmp_path / "a")
    for arguments in (["cluster", "kmeans", "a/table.tsv", "-o", "a"], ["prepare", table, "-o", "a/table.tsv"]):
        assert "results of `microarray prepare`" in command(*arguments, "--force", status=1).stderr
    assert contents(tmp_path / "a") == before


def test_force_replaces_no_input_however_it_is_reached(command, table, tmp_path):
    command("prepare", table, "-o", "a")
    (tmp_path / "link.tsv").symlink_to("a/table.tsv")
    (tmp_path / "own.tsv").write_bytes(table.read_bytes())
    before = contents(tmp_path / "a")
    for given, output in (("a/table.tsv", "a"), ("link.tsv", "a"), ("-", "a"), ("own.tsv", "./own.tsv")):
        with (tmp_path / "a/table.tsv").open() as piped:
            done = command("prepare", given, "--most-variable", 3, "-o", output, "--force", status=1, stdin=piped)
        assert "this input would be replaced" in done.stderr
    assert (contents(tmp_path / "a"), (tmp_path / "own.tsv").read_bytes()) == (before, table.read_bytes())


def test_any_spelling_of_a_command_is_the_same_command(command, table):
    command("cluster", "k-means", table, "-k", 2, "--no-report", "-o", "out")
    command("cluster", "kmeans", table, "-k", 2, "--no-report", "-o", "out", "--force")


def test_the_report_names_the_table_as_its_data(command, data, tmp_path):
    sets = data / "spellman800_phases.gmt"
    command("cluster", "kmeans", "--gene-sets", sets, data / "spellman800.tsv", "-k", 2, "-o", "out")
    assert json.loads((tmp_path / "out/run.json").read_text())["inputs"][0]["name"].endswith("spellman800.tsv")
    assert "spellman800.tsv, by k-means" in (tmp_path / "out/report.html").read_text()
