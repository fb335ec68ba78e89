import gzip

import numpy as np

from microarray import prepare, read_table


def test_standard_input_to_standard_output(command, cases, tmp_path):
    (tmp_path / "in").write_bytes(gzip.compress((cases / "unlogged.tsv").read_bytes()))
    with (tmp_path / "in").open("rb") as stdin:
        done = command("prepare", "-", stdin=stdin)
    (tmp_path / "out").write_text(done.stdout)
    np.testing.assert_array_equal(read_table(tmp_path / "out"), prepare(read_table(cases / "unlogged.tsv")))
    assert "took log2" in done.stderr
    assert "80 genes by 4 samples" in done.stderr


def test_folder_keeps_annotation_and_dropped_genes(command, tmp_path):
    (tmp_path / "in").write_text("gene,a1,a2,b\nstrain,wt,wt,ko\ng,1,2,-3\nh,1,NA,NA\n")
    (tmp_path / "groups").write_text("a1\ta\na2\ta\nb\tb\n")
    command("prepare", "in", "--replicates", "groups", "--max-gaps", 0, "-o", "out")
    assert {
        path.name: path.read_text() for path in (tmp_path / "out").glob("*.tsv") if path.name != "sample_qc.tsv"
    } == {
        "table.tsv": "id\ta\tb\ng\t1.5\t-3.0\n",
        "samples.tsv": "sample\tstrain\na\twt\nb\tko\n",
        "dropped.tsv": "id\tnote\nh\tmore than 0% missing\n",
    }


def test_gct(command, cases):
    done = command("prepare", cases / "decimal_comma.csv", "--format", "gct")
    assert done.stdout.startswith("#1.2\n6\t4\nName\tDescription\tt1\tt2\tt3\tt4\nup1\tna\t1.0\t2.0\t3.0\t4.0\n")


def test_filtered_genes_keep_their_lines_in_clusters(command, cases):
    lines = command("cluster", "kmeans", cases / "all_missing.tsv", "-k", 2, "--max-gaps", 0.5).stdout.splitlines()
    assert lines[-2:] == ["gone\t0\t\tmore than 50% missing", "single\t0\t\tmore than 50% missing"]


def test_notes_on_reading_come_once_and_before_a_failure(command, tmp_path):
    (tmp_path / "in").write_text("gene,baseMean,log2FoldChange,padj\ng,10.5,1.5,0.1\nh,3.5,-2,0.2\n")
    assert command("prepare", "in").stderr.count("only log2FoldChange holds values") == 1
    assert "only log2FoldChange holds values" in command("cluster", "k-means", "in", status=1).stderr


def test_a_name_with_a_table_ending_is_a_file(command, cases, tmp_path):
    table = cases / "decimal_comma.csv"
    command("prepare", table, "-o", "clean.tsv")
    assert (tmp_path / "clean.tsv").read_text() == command("prepare", table).stdout
    assert "--force" in command("prepare", "absent", "-o", "clean.tsv", status=1).stderr
    command("prepare", "absent", "-o", "clean.tsv", "--force", status=1)
    command("prepare", table, "--center", "mean", "-o", "clean.tsv", "--force")
    assert read_table(tmp_path / "clean.tsv").values[0].sum() == 0
    command("prepare", table, "-o", "new/clean.gct.gz")
    assert gzip.decompress((tmp_path / "new/clean.gct.gz").read_bytes()).startswith(b"#1.2")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["clean.gct.gz", "clean.tsv", "new"]


def test_other_names_are_folders(command, cases, tmp_path):
    table = cases / "decimal_comma.csv"
    assert "will be a folder" not in command("prepare", table, "-o", "a.tsv/").stderr
    command("prepare", table, "-o", "a.tsv", "--force")
    assert "will be a folder" in command("prepare", table, "-o", "b.csv").stderr
    assert "will be a folder" in command("cluster", "kmeans", table, "-k", 2, "-o", "c.tsv").stderr
    assert len(list(tmp_path.glob("*/run.json"))) == 3
