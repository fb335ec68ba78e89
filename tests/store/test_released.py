"""Folders that version 0.1.0 wrote must open for ever. released/make.sh made them."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import microarray as ma
from microarray.core.wording import with_keywords

RELEASED = Path(__file__).with_name("released")
FOLDERS = sorted(record.parent.name for record in RELEASED.glob("*/run.json"))


def written(name):
    return pd.read_csv(RELEASED / name, sep="\t")


def text_of(write, result):
    write(result, out := io.StringIO())
    return out.getvalue()


@pytest.mark.parametrize("name", FOLDERS)
def test_it_opens_with_every_table_and_is_saved_whole(name, tmp_path):
    result = ma.load(RELEASED / name)
    assert list(result.notes) == list(map(with_keywords, result.stored.record["notes"]))
    for file in (RELEASED / name).glob("*.tsv") if name != "prepare" else ():
        again = pd.read_csv(io.StringIO(result.to_frame(file.name).to_csv(index=False)))
        pd.testing.assert_frame_equal(again, written(file), check_dtype=False)
    ma.save(result, tmp_path, report=False)
    for file in (RELEASED / name).iterdir():
        assert file.name == "run.json" or (tmp_path / file.name).read_bytes() == file.read_bytes()


@pytest.mark.parametrize("name", [name for name in FOLDERS if (RELEASED / name / "clusters.tsv").exists()])
def test_clusters(name):
    result, rows = ma.load(RELEASED / name), written(f"{name}/clusters.tsv")
    found = getattr(result, "clustering", result)
    assert list(found.row_details) == list(rows)[4:]
    assert (found.labels + 1 == rows.cluster).all()
    np.testing.assert_allclose(found.fit, rows.fit)
    np.testing.assert_allclose(found.centers, written(f"{name}/centers.tsv").iloc[:, 2:])
    assert result.cluster(1).genes == rows.id[rows.cluster == 1].tolist()


@pytest.mark.parametrize("name", [name for name in FOLDERS if (RELEASED / name / "motifs.meme").exists()])
def test_motifs(name):
    result, summary, sites = ma.load(RELEASED / name), written(f"{name}/motifs.tsv"), written(f"{name}/sites.tsv")
    motifs = result.motifs
    assert [motif.consensus for motif in motifs] == summary.consensus.tolist()
    assert [motif.p_value for motif in motifs] == pytest.approx(summary.p_value.tolist(), rel=1e-5)
    assert [site[:6] for motif in motifs for site in motif.sites] == list(sites.iloc[:, 1:7].itertuples(index=False))


def test_trees_come_back_with_their_values():
    table = ma.read_table(RELEASED / "inputs/table.tsv")
    genes, samples, sota = (ma.load(RELEASED / name) for name in ("hierarchical", "hierarchical-samples", "sota"))
    np.testing.assert_equal(genes.table.values, table.values)
    np.testing.assert_equal(samples.table.values, table.values.T)
    assert (genes.tree.cut(k=3).labels == genes.labels).all()
    for tree, file in ((genes, "tree.nwk"), (genes.tree.column_tree, "sample_tree.nwk")):
        assert text_of(ma.write_tree, tree) == (RELEASED / "hierarchical" / file).read_text()
    assert sota.tree.linkage[:, 2] == pytest.approx([1.96105453, 2.47972203])
    assert sota.tree.children == [(1, 2), (0, 3)]


def test_each_methods_own_fields():
    mixture, flexico, quality = (ma.load(RELEASED / name) for name in ("model-based", "flexico", "quality"))
    assert (mixture.model, round(mixture.bic), mixture.parameter_count) == ("VII", -1043, 26)
    assert (mixture.memberships.argmax(axis=1) == mixture.labels).all()
    assert (round(flexico.score), flexico.binary_columns, flexico.memberships.shape) == (1152, 1, (60, 4))
    assert (quality.labels[quality.seeds] == range(quality.k)).all()
    assert ma.load(RELEASED / "som").grid.rows == 2
    assert ma.load(RELEASED / "adaptive").radii.tolist() == [2.07815, 2.0099]


def test_an_analysis_a_table_sequences_and_sites():
    analysis = ma.load(RELEASED / "run")
    (motif,) = analysis.cluster(1).motifs
    assert analysis.known_name(motif) == "MBP1::SWI6?/MBP1?"
    assert analysis.cluster(1).enrichment["gene_set"][0] == "G1"
    table = ma.load(RELEASED / "prepare")
    assert (table.shape, len(table.dropped)) == ((50, 8), 10)
    assert ma.load(RELEASED / "promoters").texts == ["GCAAGGCTTAACCGG"]
    assert [hit.start for hit in ma.load(RELEASED / "scan")] == written("scan/sites.tsv").start.tolist()


@pytest.mark.parametrize("name", ["kmeans", "run", "hierarchical", "som", "model-based", "flexico", "em"])
def test_the_report_is_drawn_again_and_an_old_one_is_kept(name, command, tmp_path):
    shutil.copytree(RELEASED / name, tmp_path / "old")
    assert "only the folder's tables" in command("report", "old").stderr
    assert "</html>" in (tmp_path / "old/report.html").read_text()
    if name == "kmeans":
        assert (tmp_path / "old/report.html.kept").read_bytes() == (RELEASED / name / "report.html").read_bytes()
    assert ma.load(tmp_path / "old").stored.record["program_version"] == "0.1.0"
