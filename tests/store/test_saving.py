"""`save` and `load`, against the commands."""

import gzip
import io
import json
import math
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import microarray as ma
from microarray.core.method import settings_of
from microarray.methods import METHODS
from microarray.store.snapshot import Snapshot, restore

TABLE = Path(__file__).with_name("released") / "inputs" / "table200.tsv"
# These name the command's input files and options, or hold the time that the search took.
OF_THE_COMMAND = {"run.json", "report.html", "result.bin", "Output.txt"}


def contents(folder, skip=()):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name not in skip}


def assert_frames_are_the_files(result, folder):
    assert set(result.sheets) == {path.name for path in folder.glob("*.tsv")}
    for name in result.sheets:
        frame, written = result.to_frame(name), pd.read_csv(folder / name, sep="\t")
        assert list(frame) == list(written)
        again = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
        pd.testing.assert_frame_equal(again, written, check_dtype=False, rtol=1e-5)


def assert_round_trip(result, tmp_path):
    """The command has written `command`."""
    ma.save(result, tmp_path / "python")
    assert contents(tmp_path / "python").keys() == contents(tmp_path / "command", ["Output.txt"]).keys()
    assert contents(tmp_path / "python", OF_THE_COMMAND) == contents(tmp_path / "command", OF_THE_COMMAND)
    records = [json.loads((tmp_path / name / "run.json").read_text()) for name in ("python", "command")]
    for key in ("command", "steps", "scores"):
        assert records[0][key] == records[1][key]
    assert set(records[0]["notes"]) <= set(records[1]["notes"])
    loaded = ma.load(tmp_path / "command")
    assert type(loaded) is type(result)
    assert_frames_are_the_files(result, tmp_path / "command")
    for name in result.sheets:
        pd.testing.assert_frame_equal(loaded.to_frame(name), result.to_frame(name), check_exact=True)
    assert "<table>" in loaded._repr_html_()
    assert len(repr(loaded)) < 200
    assert loaded.notes == result.notes
    assert " --" not in " ".join(result.notes)
    return loaded


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_a_saved_result_is_the_commands_and_opens_again(method, command, data, tmp_path):
    wanted = {"k": 3, "width": 8, "components": 8, "diameter": 0.5, "max_temperatures": 30}
    settings = {name: value for name, value in wanted.items() if name in settings_of(method.function)}
    options = [
        f"-k{value}" if name == "k" else f"--{name.replace('_', '-')}={value}" for name, value in settings.items()
    ]
    if method.family == "motif":
        path, given = data / "crp0.fa", [ma.read_fasta(data / "crp0.fa")]
    else:
        path = data / "spellman800.tsv" if method.name in ("adaptive", "ica") else TABLE
        table = ma.read_table(path)
        given = [None, table] if method.name == "flexico" else [ma.prepare(table)]
    command(method.family, method.name, path, *options, "-o", "command")
    assert "result.bin" in assert_round_trip(method.function(*given, **settings), tmp_path).stored.files


def test_a_whole_analysis_and_its_report_again(command, data, tmp_path):
    files = [
        data / name for name in ("spellman800_promoters.fa.gz", "spellman800_phases.gmt", "JASPAR2024_CORE_fungi.meme")
    ]
    command(
        "run", TABLE, "-k", 3, "--promoters", files[0], "--gene-sets", files[1], "--known", files[2], "-o", "command"
    )
    sets, known = ma.read_gene_sets(files[1]), ma.read_motifs(files[2])
    analysis = ma.run(ma.read_table(TABLE), ma.read_fasta(files[0]), k=3, gene_sets=sets, known=known)
    loaded = assert_round_trip(analysis, tmp_path)
    assert list(map(loaded.known_name, loaded.motifs)) == list(map(analysis.known_name, analysis.motifs)) != []

    rows, tests, motifs = map(loaded.to_frame, ("clusters", "enrichment", "motifs"))
    for number in (1, 2, 3):
        cluster = loaded.cluster(number)
        assert cluster.genes == rows.id[rows.cluster == number].tolist()
        assert cluster.enrichment.to_frame().p_value.tolist() == tests.p_value[tests.cluster == number].tolist()
        assert [motif.name for motif in cluster.motifs] == motifs.motif[motifs.cluster == number].tolist()
    for number in (0, 4, -1, 1.5):
        with pytest.raises(ma.ParameterError, match="numbered from 1 to 3"):
            loaded.cluster(number)

    before = contents(tmp_path / "command")
    (tmp_path / "command/report.html").unlink()
    command("report", "command")
    assert contents(tmp_path / "command") == before
    command("report", "command", "--figures", "svg", "-o", "figures")
    assert (tmp_path / "figures/figures/heat_map.svg").exists()


def test_a_clustering_with_its_enrichment(command, data, tmp_path):
    command("cluster", "kmeans", TABLE, "-k", 3, "--gene-sets", data / "spellman800_phases.gmt", "-o", "command")
    found = ma.kmeans(ma.prepare(ma.read_table(TABLE)), 3)
    assert found.cluster(1).enrichment is None
    tests = ma.enrichment(found, ma.read_gene_sets(data / "spellman800_phases.gmt"))
    ma.save(found, tmp_path / "python", enrichment=tests)
    assert contents(tmp_path / "python", OF_THE_COMMAND) == contents(tmp_path / "command", OF_THE_COMMAND)
    assert set(ma.load(tmp_path / "python").cluster(2).enrichment["cluster"]) == {2}


def test_tables_trees_sites_and_matches(command, data, tmp_path):
    library, fasta = data / "JASPAR2024_CORE_fungi.meme", data / "proteasome_up800.fa"
    known, table = ma.read_motifs(library), ma.prepare(ma.read_table(TABLE), most_variable=50)
    ma.write_motifs(known[:3], tmp_path / "some.meme")
    some = ma.read_motifs(tmp_path / "some.meme")
    results = {
        ("prepare", TABLE, "--most-variable", 50): table,
        ("scan", "some.meme", fasta): ma.scan(some, ma.read_fasta(fasta)),
        ("compare", "some.meme", library): ma.compare(some, known),
    }
    for arguments, result in results.items():
        command(*arguments, "-o", arguments[0])
        ma.save(result, tmp_path / "python")
        assert contents(tmp_path / "python", OF_THE_COMMAND) == contents(tmp_path / arguments[0], OF_THE_COMMAND)
        pd.testing.assert_frame_equal(ma.load(tmp_path / "python").to_frame(), result.to_frame(), rtol=1e-5)
        shutil.rmtree(tmp_path / "python")
    tree = ma.hierarchical(table)
    ma.save(tree, tmp_path / "tree")
    assert (ma.load(tmp_path / "tree").cut(k=4).labels == tree.cut(k=4).labels).all()


def test_motifs_trees_and_sequences_on_their_own(data, tmp_path):
    sequences, tree = ma.read_fasta(data / "crp0.fa"), ma.hierarchical(ma.read_table(TABLE))
    motifs = ma.strings(sequences, 6)
    for write, result, name in (
        (ma.write_fasta, sequences, "s.fa"),
        (ma.write_tree, tree, "t.nwk"),
        (ma.write_motifs, motifs, "m.meme"),
    ):
        write(result, out := io.StringIO())
        write(result, tmp_path / f"{name}.gz")
        ma.save(result, tmp_path / name)
        assert (
            (tmp_path / name).read_text()
            == gzip.decompress((tmp_path / f"{name}.gz").read_bytes()).decode()
            == out.getvalue()
        )
    assert ma.read_fasta(tmp_path / "s.fa").texts == sequences.texts
    assert ma.read_motifs(tmp_path / "m.meme")[0].consensus == motifs[0].consensus


def test_edited_tables_win_over_the_snapshot(tmp_path):
    found = ma.kmeans(ma.read_table(TABLE), 2)
    ma.save(found, tmp_path / "out")
    rows = found.to_frame()
    rows.loc[0, "cluster"] = 0
    rows.to_csv(tmp_path / "out/clusters.tsv", sep="\t", index=False)
    assert ma.load(tmp_path / "out").labels.tolist() == [-1, *found.labels[1:]]
    (tmp_path / "out/centers.tsv").write_text("cluster\tsize\n1")
    with pytest.raises(ma.InputError, match="missing or damaged"):
        ma.load(tmp_path / "out")
    with pytest.raises(ma.InputError, match=r"no readable run\.json"):
        ma.load(tmp_path)


def test_a_snapshot_is_exact_and_builds_only_our_classes(tmp_path):
    values = np.arange(6.0).reshape(2, 3).T
    plain = [values, np.array(["a", None], object), range(3), {1: (np.nan, "β\udc80")}, np.empty((0, 2), bool), values]
    with (tmp_path / "snapshot").open("w") as out:
        Snapshot(plain).write(out)
    again = restore((tmp_path / "snapshot").read_bytes())
    np.testing.assert_equal(again, plain)
    assert again[0] is again[-1]
    for name in ("pathlib:Path", "microarray.store.loading:Path", "microarray.store.loading:load"):
        assert restore(json.dumps([{"class": name, "fields": {}}]).encode() + b"\n") is None


def test_the_workbook_keeps_names_as_text(command, tmp_path):
    names = ["SEPT2", "=A1", "007", "1e5", "http://x.org", "<r>b</r>", "{=A1}"]
    lines = [f"{name}\t{row}\t{row % 3}\t{-row}" for row, name in enumerate(names, 1)]
    (tmp_path / "t.tsv").write_text("\n".join(["gene\tsize\t=B2\t1-Mar", *lines]))
    assert "needs a folder" in command("cluster", "kmeans", "t.tsv", "--xlsx", status=2).stderr
    command("cluster", "kmeans", "t.tsv", "-k", 2, "--xlsx", "--no-report", "-o", "out")
    book, found = openpyxl.load_workbook(tmp_path / "out/results.xlsx"), ma.load(tmp_path / "out")
    assert [f"{name}.tsv" for name in book.sheetnames] == list(found.sheets)
    ids, clusters, fits, *_ = book["clusters"].iter_cols(min_row=2)
    assert [(cell.value, cell.data_type) for cell in ids] == [(name, "s") for name in names]
    assert [cell.value for cell in clusters] == (found.labels + 1).tolist()
    assert np.allclose([cell.value for cell in fits], found.fit)
    assert [cell.value for cell in book["centers"][1]] == ["cluster", "size", "size", "=B2", "1-Mar"]


def test_a_table_too_wide_for_excel_costs_no_other_result(tmp_path):
    ma.save(ma.kmeans(np.random.default_rng(0).normal(size=(4, 17_000)), 2), tmp_path, report=False, xlsx=True)
    assert openpyxl.load_workbook(tmp_path / "results.xlsx").sheetnames == ["clusters"]
    assert "centers.tsv has more rows or columns than Excel takes" in (tmp_path / "run.json").read_text()


def test_a_snapshot_keeps_what_plain_json_cannot_hold():
    values = [["é\n", "null"], [math.inf, 0.1], [10**30], ["\udc80"], [None, -0.0]]
    out = io.TextIOWrapper(io.BytesIO())
    Snapshot(values).write(out)
    assert repr(restore(out.buffer.getvalue())) == repr(values)
