"""Columns of numbers that are no samples must never be clustered, and samples must never be set aside."""

import gzip
import io
import shlex
import string
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from microarray import InputError, read_table, write_table
from tests.io.ordinary_tables import ordinary_table
from tests.planted import planted


@pytest.fixture
def read(tmp_path):
    def read(headings, replaced=None, **settings):
        names = headings.split("|")
        columns = dict(zip(names, np.random.default_rng(0).normal(8, 2, (len(names), 60)).round(2), strict=True))
        columns = {"gene": [f"g{row}" for row in range(60)]} | columns | (replaced or {})
        rows = [columns, *zip(*columns.values(), strict=True)]
        (tmp_path / "table").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return read_table(tmp_path / "table", **settings)

    return read


@pytest.mark.parametrize(
    "statistics",
    [
        "baseMean|log2FoldChange|lfcSE|stat|pvalue|padj",
        "logFC|AveExpr|t|P.Value|adj.P.Val|B",
        "logFC|logCPM|F|PValue|FDR",
        "logFC|logCPM|LR|PValue|FDR",
        "Average|SD|Fold change|t-test",
        "heat_vs_ctl.log2FC|heat_vs_ctl.FDR|padj_2h|q-value (2h)",
        "GC content|class|time",
    ],
)
def test_statistics_beside_samples(read, tmp_path, statistics):
    table = read(f"{statistics}|ctl|heat|cold")
    assert (table.column_names, list(table.row_annotations)) == (["ctl", "heat", "cold"], statistics.split("|"))
    write_table(table, tmp_path / "copy")
    assert read_table(tmp_path / "copy").column_names == table.column_names


@pytest.mark.parametrize(
    ("headings", "samples"),
    [
        ("logFC_1h|padj_1h|logFC_2h|padj_2h", "logFC_1h|logFC_2h"),
        ("B|T|NK|pvalue", "B|T|NK"),
        ("A|B|C|F|t|adj.P.Val", "A|B|C|F"),
        ("YPD|SD|FC1|Qvalley", "YPD|SD|FC1|Qvalley"),
    ],
)
def test_samples_that_sound_like_statistics(read, headings, samples):
    assert read(headings).column_names == samples.split("|")


@pytest.mark.parametrize(
    ("headings", "kept"),
    [("baseMean|log2FoldChange|stat|padj", "log2FoldChange"), ("Length|EffectiveLength|TPM|NumReads", "TPM")],
)
def test_files_without_a_column_for_each_sample(read, headings, kept):
    table = read(headings)
    assert table.column_names == [kept]
    assert f"only {kept} holds values" in table.notes[-1]


@pytest.mark.parametrize(
    ("heading", "cells", "is_sample"),
    [
        ("GI", np.arange(60) * 99991, False),
        ("Phase", np.arange(60) % 5 + 1, False),
        ("t0", np.arange(60) % 5 + 1, True),
        ("baseline", np.zeros(60, int), True),
        ("mutated", np.arange(60) % 2, False),
    ],
)
def test_whole_numbers_beside_fractions(read, heading, cells, is_sample):
    assert read("t1|t2|t3", {heading: cells}).column_names == ["t1", "t2", "t3"] + [heading] * is_sample


def test_samples_as_rows(read):
    genes = [f"YAL{number}" for number in range(600)]
    assert "transpose" in read("|".join(genes)).notes[0]
    table = read("|".join(genes), {"tissue": ["liver"] * 60}, transpose=True)
    assert (table.row_names, table.shape, list(table.column_annotations)) == (genes, (600, 60), ["tissue"])


FAULTS = {
    "vendor_counts_numeric_chr.xls": "T{}",
    "vendor_fpkm.xls": "T{}",
    "cuffdiff_count_tracking.tsv": "T{}_count",
    "deseq2_wald_counts.tsv": "T{}",
    "two_headers_several_units.txt": "T{}",
    "two_headers_pvalues.txt": "T{}",
    "geo_detection_only.txt": "T{}",
    "counts_beside_fpkm.tsv": "T{}_count",
    "membership_column.tsv": "T{}",
    "maxquant_no_lists.txt": "LFQ intensity T{}",
    "maxquant_proteinGroups.txt": "LFQ intensity T{}",
    "mixed_annotation_column.tsv": "T{}",
}
SAMPLES_OF = {file: [name.format(time) for time in (0, 2, 4, 8, 12, 24)] for file, name in FAULTS.items()} | {
    "cuffdiff_gene_exp.diff": ["value_1", "value_2"],
    "atlas_analytics.tsv": [f"g1_g{group}.log2foldchange" for group in range(2, 8)],
    "ann_counts_Length.tsv": ["ctl_1", "ctl_2", "ctl_3", "trt_1", "trt_2", "trt_3"],
    "wide_numbered_header.csv": [str(number) for number in (*range(1, 28), *range(34, 39), *range(28, 34))],
    "three_decimals.xlsx": ["a", "b", "c"],
    "hidden.xlsx": ["a", "b", "c", "d"],
}
EXAMPLES = Path(__file__).parents[1] / "cases" / "tables"


@pytest.mark.parametrize("file", SAMPLES_OF)
def test_outputs_of_other_programs(file):
    assert read_table(EXAMPLES / file).column_names == SAMPLES_OF[file]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("atlas_quartiles.tsv", "line 2, column g5.*lists of numbers"),
        ("star_one_sample.tab", "one sample.*join the samples"),
        ("gdc_star.tsv", "one sample.*join the samples"),
        ("long_table.tsv", "long: each id has a row for every Tissue"),
        ("gpl.annot", "platform's annotation"),
        ("formulas_uncached.xlsx", "line 2, column d.*formula with no stored value"),
    ],
)
def test_files_that_are_no_matrices(file, message):
    with pytest.raises(InputError, match=message):
        read_table(EXAMPLES / file)


@pytest.mark.parametrize(
    ("opening", "message"),
    [
        (b"RDX3\nX\n\0\0\0\3", "R data"),
        (b"LOCUS       NC_000913  4641652 bp\n", "GenBank"),
        (b"@r\nACGT\n+\n", "reads"),
    ],
)
def test_other_formats_are_named(tmp_path, opening, message):
    (tmp_path / "file").write_bytes(gzip.compress(opening))
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "file")


@pytest.mark.parametrize(
    ("file", "note"), [("counts_beside_fpkm.tsv", "in count, not fpkm"), ("cp1251.tsv", "read as Windows-1252")]
)
def test_choices_are_told(file, note):
    assert note in read_table(EXAMPLES / file).notes[0]


def test_ids_rather_than_descriptions():
    assert read_table(EXAMPLES / "gene_column_last.tsv").row_names[0] == "YAL022C"
    table = read_table(EXAMPLES / "wide_numbered_header.csv")
    assert (table.shape[0], table.row_names[0]) == (12, "up01")


def test_molecular_weight_beside_log_ratios(data):
    frame = pd.read_csv(data / "spellman800.tsv", sep="\t", index_col=0).filter(like="alpha")
    text = frame.assign(**{"MW [kDa]": np.random.default_rng(0).uniform(10, 200, 800).round(1)}).to_csv()
    assert read_table(io.StringIO(text)).column_names == list(frame)


@pytest.mark.parametrize(
    ("file", "choices", "first_row"),
    [
        ("counts_beside_fpkm.tsv", "T2_fpkm,T0_fpkm", [13.249, 9.836]),
        ("two_headers_several_units.txt", "T[02] scaled*", [1.653e-05, 2.227e-05]),
        ("geo_detection_only.txt", "T0:T2", [495.999, 668.111]),
        ("mixed_annotation_column.tsv", "2,1", [9.384, 8.954]),
        ("gdc_star.tsv", "stranded_*", [80, 81]),
    ],
)
def test_columns_reach_any_column_of_numbers(file, choices, first_row):
    assert read_table(EXAMPLES / file, columns=choices).values[0].tolist() == first_row


def test_a_column_that_was_not_asked_for_never_blocks(read):
    damaged = {"t3": ["1.O", *[2.5] * 59]}
    with pytest.raises(InputError, match="column t3"):
        read("t1|t2|t3", damaged)
    table = read("t1|t2|t3", damaged, columns=["t1", "t2"])
    assert (table.column_names, table.row_annotations) == (["t1", "t2"], {})


def test_split_evidence_offers_each_group(read, tmp_path):
    others = {f"{name} alt": np.random.default_rng(ord(name)).integers(1000, 9000, 60) for name in "xyz"}
    with pytest.raises(InputError, match="fall into groups") as stop:
        read("x|y|z", others)
    offers = [shlex.split(line.replace("=", " "))[-1] for line in str(stop.value).splitlines()[1:]]
    chosen = [read("x|y|z", others, columns=offer).column_names for offer in offers]
    assert sorted(chosen) == [["x", "y", "z"], ["x", "y", "z", *others], list(others)]
    write_table(read("x|y|z", others, columns="*"), tmp_path / "copy")
    assert read_table(tmp_path / "copy").shape == (60, 6)


ROWS = 200
ANNOTATION = [
    lambda random: random.lognormal(7.5, 0.8, ROWS).round(),
    lambda random: random.integers(1, 10**8, ROWS),
    lambda random: random.normal(45, 8, ROWS).round(1),
    lambda random: random.integers(0, 1000, ROWS),
    lambda random: random.random(ROWS).round(3),
    lambda random: random.integers(1, 6, ROWS),
]
NAMES = [[f"t{time}" for time in range(6)], ["wt_1", "wt_2", "wt_3", "ko_1", "ko_2"], ["liver", "gut", "skin", "eye"]]


def measured(kind, random, levels, depth=1.0):
    noisy = levels + random.normal(0, 0.3, ROWS)
    if kind == "counts":
        return random.poisson(depth * np.exp(4 + 2 * noisy))
    return (depth * np.exp(6 + 1.3 * noisy) if kind == "intensities" else depth * random.normal(0, 1, ROWS)).round(2)


def table_of(columns):
    return io.StringIO(pd.DataFrame(columns, [f"g{row}" for row in range(ROWS)]).to_csv())


@pytest.mark.parametrize("kind", ["counts", "intensities", "log ratios"])
@pytest.mark.parametrize("names", NAMES)
def test_annotation_under_any_heading_is_never_a_sample(kind, names):
    random = np.random.default_rng(0)
    for make in ANNOTATION * 3:
        levels = random.normal(size=ROWS)
        columns = [(name, measured(kind, random, levels, random.uniform(0.5, 2))) for name in names]
        heading = "".join(random.choice(list(string.ascii_letters), 6))
        columns.insert(random.integers(len(names) + 1), (heading, make(random)))
        if names is NAMES[-1]:  # the headings say nothing, so the evidence is split
            with pytest.raises(InputError, match=f"{heading}: .*columns.*{heading}"):
                read_table(table_of(dict(columns)))
        else:
            table = read_table(table_of(dict(columns)))
            assert (table.column_names, list(table.row_annotations)) == (names, [heading])


@pytest.mark.parametrize("kind", ["counts", "intensities", "log ratios"])
@pytest.mark.parametrize("names", NAMES)
def test_a_failed_library_or_another_tissue_is_a_sample(kind, names):
    random = np.random.default_rng(1)
    for _ in range(6):
        levels = random.normal(size=ROWS)
        columns = {name: measured(kind, random, levels, random.uniform(0.5, 2)) for name in names}
        columns["blank"] = measured(kind, random, levels, 10 ** random.uniform(-4 if kind == "counts" else -1.5, -1))
        columns["brain"] = measured(kind, random, random.normal(size=ROWS), random.uniform(0.5, 2))
        assert read_table(table_of(columns)).column_names == list(columns)


@pytest.mark.parametrize(
    ("headings", "samples"),
    [
        ("{}_count|{}_fpkm", "{}_count"),
        ("{}.MIN_Signal|{}.AVG_Signal|{}.Detection Pval", "{}.AVG_Signal"),
        ("Peptides {}|Intensity {}|iBAQ {}|LFQ intensity {}|MS/MS count {}", "LFQ intensity {}"),
        ("Coef.{}|t.{}|p.value.{}", "Coef.{}"),
        ("{}_N|{}_T", "{}_N|{}_T"),
        ("SD_{}_count|LD_{}_count", "SD_{}_count|LD_{}_count"),
    ],
)
def test_grids_of_samples_by_quantities(headings, samples):
    def spelled_out(patterns):
        return [pattern.format(name) for pattern in patterns.split("|") for name in ("a1", "a2", "b1")]

    random = np.random.default_rng(2)
    levels = random.normal(size=ROWS)
    columns = {name: measured("counts", random, levels, 0.01 if "Pep" in name else 1) for name in spelled_out(headings)}
    assert read_table(table_of(columns)).column_names == spelled_out(samples)


def test_ordinary_tables_keep_every_sample():
    for seed in range(280):
        description, names, text = ordinary_table(seed)
        if seed != 198:  # see below
            assert read_table(text).column_names == names, (seed, description)


def test_a_narrow_column_named_total_beside_two_wide_ones_is_asked_about():
    with pytest.raises(InputError, match=r"(?s)Nuclear, ER: .*Total: "):
        read_table(ordinary_table(198)[2])


@pytest.mark.parametrize("names", [list("abcdefghijklmnopqrst"), ["liver", "gut", "skin", "eye", "lung", "fat"]])
def test_the_genes_of_one_cluster(names):
    assert read_table(table_of(dict(zip(names, planted(1, ROWS, len(names))[0].T, strict=True)))).column_names == names


def test_a_shallow_library_among_its_series_needs_no_note(data):
    assert read_table(data / "example_counts.tsv.gz").notes == ()


def test_sums_and_means_of_samples_are_annotation():
    random = np.random.default_rng(3)
    levels = random.normal(size=ROWS)
    columns = {name: measured("intensities", random, levels) for name in ("wt_1", "wt_2", "ko_1", "ko_2")}
    for derived in ({"All": sum(columns.values())}, {"wt": (columns["wt_1"] + columns["wt_2"]) / 2}):
        assert read_table(table_of(columns | derived)).column_names == list(columns)


def test_the_sum_of_log_ratios_is_annotation(data):
    frame = pd.read_csv(data / "spellman800.tsv", sep="\t", index_col=0).filter(like="alpha").iloc[:, :4]
    frame.columns = ["liver", "gut", "skin", "eye"]
    assert read_table(io.StringIO(frame.assign(Zeta=frame.sum(axis=1)).to_csv())).column_names == list(frame)
