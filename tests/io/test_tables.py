import csv
import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from microarray import InputError, read_table, write_table


def test_real_files_read_as_expected(shared):
    with (shared / "formats" / "expected.tsv").open() as listing:
        expected = [row for row in csv.DictReader(listing, delimiter="\t") if row["rows"] != "0"]
    assert len(expected) > 10
    for row in expected:
        table = read_table(shared / "formats" / row["file"])
        assert table.shape == (int(row["rows"]), int(row["cols"])), row["file"]
        assert (table.row_names[0], table.column_names[0]) == (row["first_row"], row["first_col"])
        assert np.isnan(table.values).sum() == int(row["missing"])
        assert table.values[1, 1] == pytest.approx(float(row["row2_col2"]))
        assert np.nansum(table.values) == pytest.approx(float(row["sum"]), abs=1e-3)


def test_series_without_values_points_to_its_supplement(shared):
    with pytest.raises(InputError, match=r"no values.*supplementary.*counts\.csv\.gz"):
        read_table(shared / "formats" / "GSE99709_notable_series_matrix.txt")


@pytest.mark.parametrize(
    ("file", "axis", "heading", "first"),
    [
        ("GSE8972_series_matrix.txt.gz", "column", "title", "Nrl ko P2 replicate 1"),
        ("GDS507.soft", "column", "disease state", "RCC"),
        ("GDS507.soft", "row", "IDENTIFIER", "PRPF8"),
        ("GDS100_old.soft", "column", "protocol", "not irradiated"),
        ("p100_v13.gct", "row", "pr_gene_id", "1859"),
        ("p100_v13.gct", "column", "pert_time", "3"),
        ("mev_TDMS.txt", "column", "Strain", "a"),
        ("spellman.cdt", "row", "GID", "GENE94X"),
        ("featureCounts.txt", "row", "Length", "1398"),
    ],
)
@pytest.mark.parametrize("ending", ["tsv", "gct.gz"])
def test_annotation_is_kept_and_written(shared, tmp_path, file, axis, heading, first, ending):
    table = read_table(shared / "formats" / file)
    write_table(table, tmp_path / f"copy.{ending}")
    copy = read_table(tmp_path / f"copy.{ending}")
    assert getattr(table, f"{axis}_annotations")[heading][0] == first
    assert getattr(copy, f"{axis}_annotations") == getattr(table, f"{axis}_annotations")
    np.testing.assert_array_equal(copy.values, table.values)


def test_only_counting_programs_give_counts(shared):
    assert read_table(shared / "formats" / "featureCounts.txt").holds_counts
    assert not read_table(shared / "formats" / "GDS507.soft").holds_counts  # GEO calls intensities "count"


def test_weights(tmp_path):
    (tmp_path / "t.pcl").write_text("UID\tNAME\tGWEIGHT\tGORDER\t0\t10\nEWEIGHT\t\t\t\t2\t0.5\ng1\t\t3\t1\t1\t2\n")
    table = read_table(tmp_path / "t.pcl")
    assert (table.column_names, table.values.tolist()) == (["0", "10"], [[1, 2]])
    assert (table.row_weights.tolist(), table.column_weights.tolist()) == ([3], [2, 0.5])


def test_agrees_with_pandas(data):
    frame = pd.read_csv(data / "spellman800.tsv", sep="\t", index_col=0)
    table = read_table(data / "spellman800.tsv")
    assert (table.row_names, table.column_names, table.notes) == (list(frame.index), list(frame.columns), ())
    np.testing.assert_array_equal(table.values, frame)


@pytest.mark.parametrize("file", ["decimal_comma.csv", "bom_padded.gct", "utf16.txt", "cp1252_cr_only.txt"])
def test_six_by_four(cases, file):
    table = read_table(cases / file)
    assert (table.shape, table.values[1, 1], np.isnan(table.values).any()) == ((6, 4), 3.1, False)
    assert table.column_names[-1] == ("37 °C" if file.endswith(".txt") else "t4")


def test_repeats_are_kept_and_reported(cases):
    table = read_table(cases / "duplicate_names.tsv")
    assert table.shape == (7, 4)
    assert [note.rpartition(": ")[2] for note in table.notes] == ["up1", "ctl, heat"]


def test_names_like_missing_values(cases):
    table = read_table(cases / "gene_named_NA.tsv")
    assert table.row_names == ["NA", "nan", "null", "None", "N/A", "TRUE"]
    assert not np.isnan(table.values).any()


def test_names_damaged_by_a_spreadsheet(cases):
    table = read_table(cases / "excel_dates.tsv")
    assert table.row_names == ["1-Mar", "1-Mar", "2-Sep", "2.31E+19", "ACT1", "mt-Co1"]
    assert table.notes[-1].startswith("4 ids look damaged by a spreadsheet")


def test_spellings_of_a_missing_value(cases):
    table = read_table(cases / "missing_spellings.tsv")
    assert (table.shape, np.isnan(table.values).sum()) == ((13, 4), 7)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("one_bad_cell.tsv", "line 8, column t2: '2.O'"),
        ("thousands_or_decimal.tsv", "line 2, column t1: '1,120'.*decimal"),
        ("truncated.gct", "8 rows were promised, 7 found, and line 10 is short"),
    ],
)
def test_faulty_cases(cases, file, message):
    with pytest.raises(InputError, match=f"{file}.*{message}"):
        read_table(cases / file)


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


SHEET = [["Table S2"], [], ["gene", 0, 3.125], [7157, 1.125, "#DIV/0!"], [datetime.date(2024, 3, 1), "2.5", 1e-7]]


def test_workbook(workbook):
    table = read_table(workbook(Notes=[["Made by us"]], Data=SHEET))
    assert (table.row_names, table.column_names) == (["7157", "2024-03-01"], ["0", "3.125"])
    np.testing.assert_array_equal(table.values, [[1.125, np.nan], [2.5, 1e-7]])
    assert "damaged by a spreadsheet" in table.notes[-1]


def test_workbook_with_two_tables(workbook):
    path = workbook(Raw=SHEET, Clean=[*SHEET, ["ACT1", 1, "x"]])
    with pytest.raises(InputError, match=r"Raw, Clean.*choose one with.*sheet"):
        read_table(path)
    assert read_table(path, sheet="raw").shape == (2, 2)
    with pytest.raises(InputError, match=r"sheet Clean, line 6, column 3\.125"):
        read_table(path, sheet="Clean")


def test_workbook_cut_short(workbook):
    path = workbook(Data=SHEET)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


@pytest.mark.parametrize("ending", ["xls", "ods"])
def test_other_workbooks(ending):
    table = read_table(Path(__file__).with_name(f"two_genes.{ending}"))
    assert (table.row_names, table.column_names) == (["ACT1", "007"], ["a", "b"])
    np.testing.assert_array_equal(table.values, [[1.5, -2], [4, np.nan]])
