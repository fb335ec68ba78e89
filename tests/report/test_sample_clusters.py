import numpy as np
import pytest

import microarray as ma
from microarray.core.sample_clusters import adjusted_rand_index, outlier_notes
from microarray.report.contents import contents_of
from microarray.report.heat_map import SHADES, heat_map


@pytest.fixture
def by_strain(study):
    return ma.kmeans(ma.prepare(study, axis="samples", genes=study.row_names[40:]), 2, axis="samples")


def test_the_adjusted_rand_index_is_scikit_learns():
    metrics = pytest.importorskip("sklearn.metrics")
    for one, other in np.random.default_rng(0).integers(4, size=(5, 2, 30)):
        counts = metrics.cluster.contingency_matrix(one, other)
        assert adjusted_rand_index(counts) == pytest.approx(metrics.adjusted_rand_score(one, other))


def test_clusters_of_samples_have_markers_and_a_cross_table(by_strain):
    mutant = by_strain.labels[-1] + 1
    rows = contents_of(by_strain).rows
    assert [(row["class"], row[f"cluster_{mutant}"]) for row in rows("classes.tsv")[:2]] == [("mut", 8), ("wt", 0)]
    assert rows("classes.tsv")[0]["adjusted_rand_index"] == 1 > 0 > rows("classes.tsv")[-1]["adjusted_rand_index"]
    markers = [row for row in rows("markers.tsv") if row["cluster"] == mutant]
    assert len(markers) == 20 and all(40 <= int(row["symbol"][3:]) < 70 for row in markers)
    assert markers[0]["mean_inside"] - markers[0]["mean_outside"] == pytest.approx(2, abs=0.2)


def test_their_heat_map_has_centred_genes_in_order_under_the_classes(by_strain):
    shown = heat_map(contents_of(by_strain))
    assert shown.cells.shape == (80, 16)
    assert np.abs(shown.cells.mean(axis=1) - SHADES // 2).max() < 1
    assert np.ptp([row for row, name in enumerate(shown.rows.names) if int(name[3:]) < 70]) == 29
    assert [bar.title for bar in shown.columns.bars] == ["strain", "minute", "cluster"]
    assert [(run.start, run.stop) for run in shown.columns.bars[0].runs] == [(0, 8), (8, 16)]


def test_their_profiles_set_each_cluster_against_the_others(by_strain):
    mutant = ma.plot_profiles(by_strain, by_strain.labels[-1] + 1).axes[0].lines[0].get_ydata()
    assert np.count_nonzero(np.abs(mutant - 1) < 0.2) == 30 and np.count_nonzero(np.abs(mutant) < 0.2) == 50


def test_flexicos_mutations_are_named(tmp_path):
    patients, random = [f"p{row}" for row in range(40)], np.random.default_rng(0)
    is_mutated = np.arange(40) < 15
    binary = ma.Table(np.column_stack([is_mutated, ~is_mutated]), patients, ["NPM1", "TP53"])
    found = ma.flexico(binary, ma.Table(random.normal(size=(40, 3)) + 9 * is_mutated[:, None], patients, list("abc")))
    best = [(row["cluster"], row["gene"]) for row in contents_of(found).rows("markers.tsv") if row["kind"] == "binary"]
    assert best == [(1, "TP53"), (2, "NPM1")]
    ma.write_report(found, tmp_path / "page.html")
    assert 'NPM1 <span class="small">100%, 0%' in (tmp_path / "page.html").read_text()


def test_a_cut_that_only_splits_off_an_outlier_says_so(by_strain, command, tmp_path):
    values = np.random.default_rng(0).normal(size=(50, 12)) * ([0.2] * 11 + [9]) + np.arange(50)[:, None] / 9
    rows = [f"g{row}\t" + "\t".join(map(str, cells)) for row, cells in enumerate(values)]
    (tmp_path / "t.tsv").write_text("\n".join(["\t".join(["id", *"abcdefghijkz"]), *rows]))
    options = ["--axis", "samples", "-k", 2, "--keep-samples", "--transform", "none", "-o", "out"]
    said = command("cluster", "hierarchical", "t.tsv", *options).stderr
    for text in (said, (tmp_path / "out/report.html").read_text(), (tmp_path / "out/run.json").read_text()):
        assert "only split off 1 outlier (z)" in text
    assert not outlier_notes(by_strain)


def test_flexico_takes_logs_and_known_classes(command, tmp_path):
    levels = 2 ** (np.random.default_rng(0).normal(6, 0.5, size=(40, 3)) + 5 * (np.arange(40) < 15)[:, None])
    rows = [f"p{row},{int(row < 15)}," + ",".join(map(str, cells)) for row, cells in enumerate(levels)]
    (tmp_path / "t.csv").write_text("\n".join(["id,NPM1,a,b,c", *rows]))
    (tmp_path / "s.csv").write_text("\n".join(["sample,type", *(f"p{row},{'AB'[row < 15]}" for row in range(40))]))
    said = command("cluster", "flexico", "t.csv", "--transform", "log2", "--samples", "s.csv", "-o", "out").stderr
    assert "Adjusted Rand index: 1.00 with type" in said and ma.load(tmp_path / "out").table.values.max() < 15
