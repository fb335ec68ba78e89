"""Columns of numbers that are no samples must never be clustered, and samples must never be set aside."""

import numpy as np
import pytest

from microarray import read_table, write_table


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
    assert "--transpose" in read("|".join(genes)).notes[0]
    table = read("|".join(genes), {"tissue": ["liver"] * 60}, transpose=True)
    assert (table.row_names, table.shape, list(table.column_annotations)) == (genes, (600, 60), ["tissue"])
