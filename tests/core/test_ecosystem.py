"""Other libraries' objects as input."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO

import microarray as ma
from microarray.core.sequences import as_sequences
from tests.planted import planted


@pytest.fixture
def study():
    """Three groups of three samples, in rows."""
    anndata = pytest.importorskip("anndata")
    values = planted(3, 90, 3)[0].repeat(3, axis=1) + np.random.default_rng(0).normal(0, 0.1, (90, 9))
    obs = pd.DataFrame({"tissue": pd.Categorical(list("aaabbbccc"))}, [f"s{sample}" for sample in range(9)])
    var = pd.DataFrame({"symbol": [f"SYM{gene}" for gene in range(90)]}, [f"g{gene}" for gene in range(90)])
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield anndata.AnnData(values.T, obs, var)


def test_anndata_has_samples_in_rows_and_obs_as_its_sample_sheet(study):
    given = ma.prepare(study, group="tissue")
    expected = ma.prepare(study.to_df().T, samples=study.obs, group="tissue")
    assert (list(given.column_names), list(given.row_names)) == (list("abc"), list(expected.row_names))
    np.testing.assert_equal(given.values, expected.values)
    assert ma.kmeans(study, 3).to_frame().symbol.tolist() == study.var.symbol.tolist()


def test_an_h5ad_file_is_read_by_python_and_by_the_commands(study, command, tmp_path):
    from scipy.sparse import csr_matrix

    values, study.X = study.X.T, csr_matrix(study.X)
    study.write_h5ad(tmp_path / "study.h5ad")
    np.testing.assert_equal(ma.read_table(tmp_path / "study.h5ad").values, values)
    assert command("prepare", "study.h5ad", "--group", "tissue").stdout.split("\n")[0].endswith("\ta\tb\tc")


def test_biopython_records(data):
    path = data / "crp0.fa"
    expected = dict(ma.read_fasta(path))
    for records in (SeqIO.parse(path, "fasta"), list(SeqIO.parse(path, "fasta")), SeqIO.index(str(path), "fasta")):
        assert dict(as_sequences(records)) == expected


def test_sequences_are_iterated_and_indexed_by_name(data):
    sequences = ma.read_fasta(data / "crp0.fa")
    assert [sequences[name] for name in sequences] == list(sequences.texts)
    assert "ara" in sequences and "absent" not in sequences
    with pytest.raises(KeyError):
        sequences["absent"]


@pytest.mark.parametrize(
    ("read", "name", "seen"),
    [
        (ma.read_table, "spellman800.tsv", lambda table: table.to_frame().to_csv()),
        (ma.read_fasta, "crp0.fa", dict),
        (ma.read_motifs, "JASPAR2024_CORE_fungi.meme", lambda motifs: [motif.consensus for motif in motifs]),
        (ma.read_gene_sets, "spellman800_phases.gmt", dict),
    ],
)
def test_open_files(data, read, name, seen):
    path = data / name
    with path.open() as text, path.open("rb") as binary:
        for file in (text, binary, io.StringIO(path.read_text()), io.BytesIO(gzip.compress(path.read_bytes()))):
            assert seen(read(file)) == seen(read(path))
            assert not file.closed


def test_names_stay_text_in_a_notebook():
    table = ma.Table(np.eye(3), ["<script>", "b", "c"], ["<b>", "y", "z"], notes=("<i>",))
    for result in (table, found := ma.kmeans(table, 1), found.cluster(1), found.sheets["centers.tsv"]):
        html = result._repr_html_()
        assert "&lt;" in html and not any(tag in html for tag in ("<script>", "<th><b>", "<i>"))
