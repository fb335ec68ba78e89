"""Sample sheets, changing genes, checks of the samples, gene lists and symbols."""

import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import fdtrc

import microarray as ma
from microarray.analysis.prepare._loops import _prepare
from microarray.analysis.prepare.changing import is_matched_by_shuffles, moderated_f
from microarray.analysis.two_groups import up_and_down
from microarray.io.annotation.symbols import read_symbols

LIMMA = pd.read_csv(Path(__file__).parent / "limma_p_values.tsv", sep="\t", index_col=0)
NAMES = [f"{strain}_d{day}_{copy}" for strain in ("ctl", "trt") for day in (0, 1, 3) for copy in (1, 2)]
CONDITIONS = ["ctl 0", "ctl 1", "ctl 3", "trt 0", "trt 1", "trt 3"]


@pytest.fixture
def counts(data):
    return ma.read_table(data / "example_counts.tsv.gz")


@pytest.fixture
def sheet(data):
    return pd.read_csv(data / "example_samples.csv")


def factorial(genes=200):
    """A tenth of the genes rise with treatment, and a tenth fall."""
    random = np.random.default_rng(0)
    values = random.normal(9, 2, (genes, 1)) + random.normal(0, 0.1, (genes, 12))
    values[: genes // 5, 6:] += np.linspace(1, 3, genes // 5)[:, None] * np.resize([1, -1], genes // 5)[:, None]
    return ma.Table(values, [f"g{gene}" for gene in range(genes)], NAMES)


def written(folder, text):
    (folder / "file").write_text(text)
    return folder / "file"


def lines(header, template):
    return header + "".join(template.format(name, name[:3], name[5], name[7], up=name.upper()) for name in NAMES)


def test_changing_genes_agree_with_voom(counts, sheet):
    prepared = ma.prepare(counts, samples=sheet, group="strain", time="minute", block="batch")
    ours = pd.DataFrame(prepared.sheets["changing.tsv"]).set_index("id").p_value
    both = pd.concat([ours, LIMMA.voom], axis=1).fillna(1)
    assert ((both < 0.01).all(axis=1).sum() / (both < 0.01).any(axis=1).sum()) > 0.95
    assert prepared.column_names[:2] == ["wt 0", "wt 14"]
    assert prepared.expressed.shape == (len(ours), 29)
    assert len(prepared.dropped) + prepared.shape[0] == counts.shape[0]


def test_without_a_trend_the_test_is_limmas(counts, sheet):
    """300 genes make one bin, so that the trend is flat. They are stretched, so that their variances differ."""
    sheet, wanted = sheet[sheet["sample"] != "S08"], LIMMA.plain.dropna()
    logs = np.log2(counts.to_frame().loc[wanted.index, sheet["sample"]].to_numpy() + 1) * np.resize([1, 2, 3], (300, 1))
    conditions, blocks = sheet.groupby(["strain", "minute"]).ngroup().to_numpy(), pd.factorize(sheet.batch)[0]
    np.testing.assert_allclose(np.log(moderated_f(logs, conditions, blocks, None).p_values), np.log(wanted), atol=1e-3)


@pytest.mark.parametrize(("groups", "batches"), [(4, 3), (2, 6)])
def test_means_with_blocks_and_missing_values_are_least_squares(groups, batches):
    random = np.random.default_rng(1)
    conditions, blocks = np.arange(24) % groups, np.arange(24) * batches // 24
    values = random.normal(size=(30, 24)) + 5 * blocks
    values[np.arange(30), np.arange(30) % 24] = np.nan
    model = np.hstack([np.eye(groups)[conditions], np.eye(batches)[blocks, 1:]])
    for row, means in zip(values, moderated_f(values, conditions, blocks, None).means, strict=True):
        effects = np.linalg.lstsq(model[row == row], row[row == row])[0][:groups]
        np.testing.assert_allclose(means - means[0], effects - effects[0], atol=1e-6)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_p_values_are_uniform_where_nothing_changes(missing):
    random = np.random.default_rng(2)
    values = random.normal(size=(8000, 9)) / np.sqrt(random.chisquare(6, (8000, 1)))
    values[random.random(values.shape) < missing] = np.nan
    p_values = moderated_f(values, np.arange(9) % 3, np.zeros(9, int), None).p_values
    np.testing.assert_allclose(np.nanquantile(p_values, [0.01, 0.05, 0.5]), [0.01, 0.05, 0.5], rtol=0.3)


def test_f_tails_match_scipy():
    f, df1, df2 = (
        axis.ravel() for axis in np.meshgrid([0, 0.01, 1, 2.5, 40, 900, np.nan], [1.0, 2, 11], [2.3, 30, 1e5])
    )
    _prepare.f_tails(f, df1, df2, found := np.empty(len(f)))
    np.testing.assert_allclose(found, fdtrc(df1, df2, f), rtol=1e-7, atol=1e-300)


def test_no_change_is_a_stop():
    settings = {"samples": {"sample": NAMES, "copy": [name[-1] for name in NAMES]}, "group": "copy"}
    with pytest.raises(ma.InputError, match="no gene changes at 5% FDR"):
        ma.prepare(factorial(), **settings)
    assert ma.prepare(factorial(), **settings, changing="all").shape == (200, 2)


def test_a_change_must_beat_shuffles():
    """Two odd samples shape many genes, which look changed whenever the two share a group."""
    random = np.random.default_rng(5)
    values = random.normal(size=(300, 12)) + np.outer(random.normal(0, 3, 300), [1, 1] + [0] * 10)
    conditions, blocks = np.arange(12) // 4, np.zeros(12, int)
    study = (values, conditions, blocks, None)
    assert is_matched_by_shuffles(moderated_f(*study), 0.05, *study)
    values[:150] += 10 * conditions
    assert not is_matched_by_shuffles(moderated_f(*study), 0.05, *study)


def test_a_stronger_batch_does_not_hide_a_change():
    random, treated, batch = np.random.default_rng(6), np.arange(8) % 2, np.arange(8) // 4
    values = random.normal(size=(1000, 8))
    values[:100] += 4 * treated
    values[500:] += 6 * batch
    study = (values, treated, np.zeros(8, int), None)
    assert not is_matched_by_shuffles(moderated_f(*study), 0.05, *study)


def test_two_groups_go_up_and_down(tmp_path):
    table = factorial().with_columns(range(11, -1, -1))  # the control comes last
    prepared = ma.prepare(table, samples={name: name[:3] for name in NAMES}, changing=0.001)
    found = up_and_down(prepared)
    assert prepared.column_names == ["ctl", "trt"]
    assert [found.members(0), found.members(1)] == [table.row_names[0:40:2], table.row_names[1:40:2]]
    assert found.row_notes[0] == "up"
    changes = prepared.sheets["changing.tsv"]["log2_fold_change"][:40]
    assert (np.diff(changes) < 0).all()
    assert found.row_details["rank"][found.row_details["log2_fold_change"].argmin()] == 1
    assert up_and_down(ma.prepare(table)) is None
    ma.write_report(ma.run(prepared), tmp_path / "report.html")
    assert "direction of change" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (lines("sample\tgroup\ttime\treplicate\n", "{0}\t{1}\t{2}\t{3}\n"), {}),
        (lines("Our design\n\nSample;Group;Time\n", "{up};{1};{2}\n"), {}),
        (lines("strain,day,file\n", "{1},{2},bam/{0}.bam\n"), {"group": "Strain", "time": "day"}),
        (lines("strain day\n", '"{0}" {1} {2}\n'), {"time": "day"}),
        (lines("id,strain,day\n", "{0},{1},{2}\n").replace(",trt,3", ",TRT,3", 1), {"group": "strain,day"}),
        (lines("", "{0}\t{1} {2}\n"), {}),
        (lines("", ",{0}") + lines("\ncondition", ",{1} {2}"), {}),
    ],
)
def test_sheets_as_people_save_them(tmp_path, text, settings):
    table = factorial()
    prepared = ma.prepare(table, replicates=written(tmp_path, text), **settings)
    assert prepared.column_names == CONDITIONS
    np.testing.assert_allclose(prepared.values, table.values.reshape(-1, 6, 2).mean(axis=2))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (lines("name,genotype,day\n", "{0},{1},{2}\n"), {}, "genotype: ctl, trt\n  day: 0, 1, 3"),
        (lines("name,genotype,condition\n", "{0},{1},d{2}\n"), {}, "could be any of"),
        (lines("name,genotype\n", "{0},{1}\n"), {"group": "strain"}, "no column 'strain'; they have genotype"),
        (lines("name,a,b\n", "{0},{1},{1}\n"), {"group": "a", "block": "b"}, "cannot be told apart"),
        (lines("", "{0},{1}\n") + "ctl_d0_1,trt\n", {}, "ctl_d0_1 is put in both"),
        (lines("", "{0},{1}\n").replace("trt_d3_2", "typo"), {}, "1 sample without a group: trt_d3_2"),
        (lines("name,a\n", "{0},{0}!\n"), {"group": "a", "changing": 0.05}, "no replicates"),
    ],
)
def test_no_factor_is_guessed(tmp_path, text, settings, message):
    with pytest.raises(ma.InputError, match=message):
        ma.prepare(factorial(), samples=written(tmp_path, text), **settings)


def test_times_are_ordered_on_one_scale():
    times = {"0": "2 h", "1": "0", "3": "30min"}
    sheet = pd.DataFrame({"group": [name[:3] for name in NAMES], "time": [times[name[5]] for name in NAMES]}, NAMES)
    design = ma.prepare(factorial(), samples=sheet).design
    assert (design.times, design.time_name) == ([0, 30, 120] * 2, "time (min)")
    assert design.groups == ["ctl"] * 3 + ["trt"] * 3


def test_geo_titles_and_characteristics_are_a_sheet():
    annotations = {
        "title": [f"{name[:3]} day {name[5]}, biological rep{name[7]}" for name in NAMES],
        "characteristics_ch1": [f"agent: {name[:3]}" for name in NAMES],
    }
    table = replace(factorial(), column_names=[f"GSM{n}" for n in range(12)], column_annotations=annotations)
    assert ma.prepare(table).design.titles == annotations["title"]
    assert ma.prepare(table, group="title").column_names[:2] == ["ctl day 0", "ctl day 1"]
    assert ma.prepare(table, group="agent").column_names == ["ctl", "trt"]
    assert ma.prepare(table, time="title").design.times == [0, 1, 3] * 2


def test_samples_to_be_clustered_are_kept_apart(counts, sheet):
    prepared = ma.prepare(counts, samples=sheet, axis="samples")
    assert (prepared.shape[1], list(prepared.design.classes)) == (29, ["strain", "minute", "batch"])
    assert prepared.transposed().dropped[0][:2] == (7, "S08")
    both = ma.prepare(counts, samples=sheet, group="strain", axis="both")
    assert both.shape[1] == 29
    assert both.shape[0] < prepared.shape[0] / 2


def test_preparing_again_changes_nothing(counts, sheet):
    settings = {"samples": sheet, "group": "strain", "time": "minute", "transform": "counts"}
    prepared = ma.prepare(counts, **settings)
    assert ma.prepare(prepared) is prepared
    again = ma.prepare(prepared, **settings)
    assert (again.row_names, again.steps, again.notes) == (prepared.row_names, prepared.steps, prepared.notes)


def status(prepared):
    checks = prepared.sheets["sample_qc.tsv"]
    return {name: word for name, word in zip(checks["sample"], checks["status"], strict=True) if word != "ok"}


def test_a_failed_library_leaves_no_trace(counts):
    prepared = ma.prepare(counts)
    assert status(prepared) == {"S08": "set aside"}
    others = [name for name in counts.column_names if name != "S08"]
    np.testing.assert_array_equal(prepared.values, ma.prepare(counts, columns=others).values)
    assert status(ma.prepare(counts, keep_samples=True))["S08"] == "flagged"


def test_scrambled_noisy_and_swapped_samples():
    table, random = factorial(1000), np.random.default_rng(3)
    assert status(ma.prepare(table)) == {}
    table.values[:, 0] = random.permutation(table.values[:, 0])
    table.values[:, 4] += random.normal(0, 0.4, 1000)
    assert status(ma.prepare(table)) == {NAMES[0]: "set aside", NAMES[4]: "flagged"}
    groups = {name: name[:3] for name in NAMES} | {NAMES[11]: "ctl"}
    assert status(ma.prepare(factorial(1000), samples=groups)) == {NAMES[11]: "flagged"}


def test_components_are_those_of_the_samples_that_were_kept():
    table = factorial(1000)
    table.values[:, 0] = np.random.default_rng(3).permutation(table.values[:, 0])
    whole, rest = (ma.prepare(table, columns=names).sheets["sample_qc.tsv"] for names in (NAMES, NAMES[1:]))
    np.testing.assert_allclose(whole["pc1"][1:], rest["pc1"])


def test_a_condition_without_replicates_is_not_flagged_among_replicates():
    table = factorial(1000)
    table.values[:, 4] += np.random.default_rng(3).normal(0, 0.4, 1000)
    assert status(ma.prepare(table, replicates={name: name[:3] for name in NAMES} | {NAMES[4]: "alone"})) == {}


def test_the_reference_of_a_time_course_is_no_failure():
    random = np.random.default_rng(4)
    values = np.outer(random.normal(size=500), range(8)) + random.normal(0, 0.1, (500, 8))
    for level in (0, 25):
        assert not ma.prepare(values + level, transform="none").dropped_columns


def test_checks_match_numpy():
    values = factorial().values
    checks = ma.prepare(values).sheets["sample_qc.tsv"]
    np.testing.assert_allclose(checks["correlation"], (np.corrcoef(values.T) - np.eye(12)).max(axis=0))
    _, sizes, axes = np.linalg.svd(values - values.mean(axis=1, keepdims=True), full_matrices=False)
    np.testing.assert_allclose(np.abs(checks["pc1"]), np.abs(sizes[0] * axes[0]))
    np.testing.assert_allclose(checks["pc2_variance"], sizes[1] ** 2 / np.sum(sizes**2))


@pytest.mark.parametrize(
    "text",
    [
        "g0\tAbc1\ng1\tDef\n",
        "Symbol,ID\nAbc1,g0\nDef,g1\n",
        "Probe Set ID\tGene Symbol\tGene Title\ng0\tAbc1\tx, y\ng1\tDef\tz\ng2\t---\t---\n",
        "#ID = \nID\tGB_ACC\tGENE_NAME\tGENE_SYMBOL\ng0\tM1\ta gene\tAbc1\ng1\tM2\tanother\tDef\n",
        "ID\tstart\tgene_assignment\ng0\t1\tNM_1 // Abc1 // a gene\ng1\t2\tNM_2 // Def // x /// NM_3 // Def // x\n",
        "^PLATFORM = GPL1\n!platform_table_begin\nID\tGene symbol\ng0\tAbc1\ng1\tDef\n!platform_table_end\n"
        "^SAMPLE = GSM1\n!sample_table_begin\nID_REF\tVALUE\ng2\t5\n!sample_table_end\n",
        "##gff-version 3\nI\t.\tgene\t1\t9\t.\t+\t.\tID=g0;Name=Abc1\nI\t.\tgene\t20\t29\t.\t-\t.\tID=g1;Name=Def\n",
    ],
)
def test_gene_annotations(tmp_path, text):
    assert read_symbols(written(tmp_path, text)) == {"g0": "Abc1", "g1": "Def"}
    assert ma.prepare(factorial(), gene_annotation=tmp_path / "file").symbols[:3] == ["Abc1", "Def", "g2"]


def test_listed_genes_are_kept_after_scaling(counts, data):
    whole = ma.prepare(counts)
    symbols = data / "spellman800_symbols.tsv"
    prepared = ma.prepare(counts, genes=["CLN3", "YAL022C", "nothing"], gene_annotation=symbols)
    assert prepared.row_names == ["YAL022C", "YAL040C"]
    np.testing.assert_array_equal(prepared.values, whole.values[:2])
    assert prepared.expressed.shape == whole.shape
    assert prepared.notes[-1].endswith("nothing")


@pytest.mark.parametrize(
    ("study", "settings"),
    [("fission", {"group": "strain", "time": "minute"}), ("airway", {"group": "dex", "block": "celltype"})],
)
def test_real_studies_agree_with_limma(shared, study, settings):
    folder = shared.parent / "studies" / study
    prepared = ma.prepare(ma.read_table(folder / "counts.csv.gz"), samples=folder / "samples.csv", **settings)
    with gzip.open(folder / "limma.tsv.gz") as answer:
        known, found = set(pd.read_csv(answer, sep="\t").query("fdr <= 0.05").id), set(prepared.row_names)
    assert len(known & found) / len(known | found) > 0.9
    assert not prepared.dropped_columns


def test_real_bad_samples(shared):
    studies = shared.parent / "studies"
    assert status(ma.prepare(ma.read_table(studies / "bsubtilis/counts.csv.gz")))["SRX7255917"] == "set aside"
    retina = ma.read_table(studies / "retina/GSE8972_series_matrix.txt.gz")
    assert status(ma.prepare(retina)) == status(ma.prepare(retina, group="title")) == {"GSM227448": "flagged"}
