"""Tables as people save them: each gives the clean table's values, or a message that names the cause."""

import re

import numpy as np
import pytest

from microarray import InputError, read_table

VALUES = [[1.5, -2, 3], [4, 0.25, np.nan], [7, 8, -9.5]]
IDS, SAMPLES = ["ACT1", "TUB2", "CLN3"], ["a", "b", "c"]
BODY = "ACT1|1.5|-2|3\nTUB2|4|0.25|\nCLN3|7|8|-9.5\n"
CLEAN = "gene|a|b|c\n" + BODY


@pytest.fixture
def read(tmp_path):
    def read(text, separator="\t", **settings):
        (tmp_path / "table").write_text(text.replace("|", separator), encoding="utf-8")
        return read_table(tmp_path / "table", **settings)

    return read


def each_line(template, text=CLEAN):
    return "".join(template.format(line) + "\n" for line in text.splitlines())


SAME = {
    "clean": CLEAN,
    "no corner": "|a|b|c\n" + BODY,
    "header one short": "a|b|c\n" + BODY,
    "header one short, then padded": "a|b|c|\n" + BODY,
    "header one short, all padded": each_line("{}|", "a|b|c\n" + BODY),
    "commented header": "# made by a script\n#gene|a|b|c\n" + BODY,
    "title": "Table S1. Expression, in log2 units; 3 samples\n\n" + CLEAN,
    "padded title": "Table S1|||\n|||\n" + CLEAN,
    "details above": "Exported|2024\nGenes|3\n\n" + CLEAN,
    "details just above": "Organism|yeast\nGenes|3\n" + CLEAN,
    "trailing separators": each_line("{}||"),
    "trailing separators in the rows": "gene|a|b|c\n" + each_line("{}|", BODY),
    "trailing separator in the header": "gene|a|b|c|\n" + BODY,
    "empty first column": each_line("|{}"),
    "double spaced": each_line("{}\n"),
    "spaces round cells": CLEAN.replace("|", " | "),
    "all quoted": each_line('"{}"').replace("|", '"|"'),
    "units": "gene|a|b|c\n|log2|log2|log2\n" + BODY,
    "dashes for units": "gene|a|b|c\n|-|-|-\n" + BODY,
    "merged groups above": "|control||heat\n" + CLEAN,
    "groups above, no corners": "|ctl|ctl|heat\n|a|b|c\n" + BODY,
    "groups above, labelled": "group|ctl|ctl|heat\n" + CLEAN,
    "groups below": "gene|a|b|c\nstrain|wt|wt|ko\n" + BODY,
    "one unit below an id heading": "Hybridization REF|a|b|c\ngene_id|count|count|count\n" + BODY,
    "times with their unit below": "gene|a|b|c\nTime (h)|0|10|20\n" + BODY,
    "numbered replicates below": "gene|a|b|c\nrep|1|2|1\n" + BODY,
    "serial numbers": "No.|gene|a|b|c\n1|ACT1|1.5|-2|3\n2|TUB2|4|0.25|NA\n3|CLN3|7|8|-9.5\n",
    "times below": "gene|a|b|c\ntime|0|10|20\n" + BODY,
    "MeV's numbered rows": "id|x|note|a|b|c\n||Weight|20|25|31\n" + re.sub(r"(?m)^(\w+)", r"\1|x|y", BODY),
    "groups above an unusual corner": "group|ctl|ctl|heat\nwhatever|a|b|c\n" + BODY,
    "comment as wide as the header": "# made|by|a|script\nwhatever|a|b|c\n" + BODY,
    "title as wide as the header": "Three|genes|in|yeast\n\nwhatever|a|b|c\n" + BODY,
    "title wider than the header": "One|two|three|four|five|six|seven\nwhatever|a|b|c\n" + BODY,
    "footer": CLEAN + "Values are log2 ratios\n",
    "padded footer": CLEAN + "|||\nSource|our lab||\n",
    "comment among the rows": CLEAN.replace("TUB2", "# checked twice\nTUB2"),
    "totals": CLEAN + "Total|12.5|6.25|-6.5\n",
    "Unicode minus": CLEAN.replace("-", "\u2212"),
    "spreadsheet error": CLEAN.replace("0.25|", "0.25|#NUM!"),
    "row numbers": "|gene|a|b|c\n1|ACT1|1.5|-2|3\n2|TUB2|4|0.25|NA\n3|CLN3|7|8|-9.5\n",
    "row numbers, header one short": "gene|a|b|c\n1|ACT1|1.5|-2|3\n2|TUB2|4|0.25|NA\n3|CLN3|7|8|-9.5\n",
    "ids last": "a|b|c|gene\n1.5|-2|3|ACT1\n4|0.25||TUB2\n7|8|-9.5|CLN3\n",
    "text on both sides": "gene|role|a|b|c|seen\nACT1|actin|1.5|-2|3|yes\nTUB2||4|0.25||\nCLN3|cyclin|7|8|-9.5|no\n",
    "calls between": "gene|a|call|b|c\nACT1|1.5|P|-2|3\nTUB2|4|A|0.25|\nCLN3|7|P|8|-9.5\n",
    "numeric annotation": "gene|Entrez ID|a|b|c|FDR\nACT1|60|1.5|-2|3|0.1\nTUB2|7|4|0.25||1\nCLN3|12|7|8|-9.5|0\n",
    "stray quotes": 'gene|note|a|b|c\nACT1|"putative|1.5|-2|3\nTUB2|x|4|0.25|\nCLN3|5"|7|8|-9.5\n',
    "line break in a cell": 'gene|note|a|b|c\nACT1|"one,\n\ntwo"|1.5|-2|3\nTUB2|x|4|0.25|\nCLN3|y|7|8|-9.5\n',
}


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("name", SAME)
def test_same_table(read, name, separator):
    table = read(SAME[name], separator)
    assert (list(table.row_names), list(table.column_names)) == (IDS, SAMPLES)
    np.testing.assert_array_equal(table.values, VALUES)


def test_columns_aligned_with_spaces(read):
    table = read("Three genes in yeast\n\n" + each_line("  {} ", CLEAN.replace("0.25|", "0.25|NA")), "   ")
    assert (table.row_names, table.column_names) == (IDS, SAMPLES)
    np.testing.assert_array_equal(table.values, VALUES)


@pytest.mark.parametrize("corner", ["gene|", "|", "", "ORF|", "time|", "minutes|"])
@pytest.mark.parametrize("above", ["", "A time course\n", "Table 1|a|b|c|d|e|f|g\n\n"])
def test_times_as_sample_names(read, corner, above):
    table = read(f"{above}{corner}0|7.5|20\n{BODY}")
    assert (table.row_names, table.column_names) == (IDS, ["0", "7.5", "20"])


@pytest.mark.parametrize("header", ["yeast|ctl|20|10", "time|30|20|10", "|3.5|2|1"])
def test_numbers_in_no_order_as_sample_names(read, header):
    assert read(f"{header}\n{BODY}").column_names == header.split("|")[1:]


def test_times_in_a_table_that_starts_in_a_later_column(read):
    assert read(each_line("||{}", "gene|0|10|20\n" + BODY)).column_names == ["0", "10", "20"]


def test_merged_headings_are_not_shifted(read):
    assert read("strain|ctl||heat|\nACT1|1|2|3|4\nTUB2|5|6|7|8\n").column_names == ["ctl", "2", "heat", "4"]


def test_groups_above_times(read):
    table = read("|ctl|ctl|heat\ngene|0|10|0\n" + BODY)
    assert (table.column_names, table.column_annotations) == (["0", "10", "0"], {"annotation": ["ctl", "ctl", "heat"]})


@pytest.mark.parametrize("header", ["GeneID|a|b", "|a|b", "a|b", "locus|0|10", "whatever|0|10", "whatever|a|b"])
def test_numeric_ids_stay_text(read, header):
    table = read(f"{header}\n007|1.5|2\n1e3|3|4\n851|5|6\n")
    assert (table.row_names, table.shape) == (["007", "1e3", "851"], (3, 2))


def test_no_header(read):
    table = read(BODY)
    assert (table.row_names, table.column_names) == (IDS, ["1", "2", "3"])
    assert "no header" in table.notes[0]


def test_no_header_and_a_first_row_of_missing_values(read):
    assert read("HO1|||1\n" + BODY).row_names == ["HO1", *IDS]


def test_htseq_has_no_header(read):
    table = read("TNF|10\nTP53|0\nCD4|7\n__no_feature|90\n__ambiguous|3\n")
    assert (table.row_names, table.holds_counts) == (["TNF", "TP53", "CD4"], True)


@pytest.mark.parametrize("text", ["1.5|2|3\n4.5|5|6\n1.5|0|1\n", "s1|s2|s3\n10|2|3\n45|5|6\n0|0|1\n"])
def test_no_ids(read, text):
    table = read(text)
    assert (list(table.row_names), table.shape) == (["1", "2", "3"], (3, 3))


def test_doubtful_header_is_asked_about(read):
    text = "HO1|0|10|20\n" + BODY
    with pytest.raises(InputError, match=r"line 1.*say which with.*header"):
        read(text)
    assert (read(text, header="yes").shape, read(text, header="no").shape) == ((3, 3), (4, 3))


@pytest.mark.parametrize("name", ["IDS", "spoT", "#NAME?", "NA", "MAX", "AID"])
def test_first_gene_with_an_awkward_name(read, name):
    assert read(CLEAN.replace("ACT1", name).replace("gene", "yeast")).row_names == [name, "TUB2", "CLN3"]


def test_one_row_and_one_column(read):
    assert read("gene|a\nACT1|1\n").values.tolist() == [[1]]


def test_annotation_that_starts_late_and_is_partly_numeric(read):
    symbols = [""] * 3000 + ["ACT1", "TUB2", "44621"]
    table = read("probe|alias|a|b\n" + "".join(f"p{row}|{symbol}|1.5|2\n" for row, symbol in enumerate(symbols)))
    assert (table.column_names, table.row_annotations) == (["a", "b"], {"alias": symbols})


def test_ids_from_another_column(read):
    table = read(SAME["numeric annotation"], id_column="Entrez ID")
    assert (table.row_names, table.row_annotations["gene"]) == (["60", "7", "12"], IDS)
    assert table.notes == ("2 columns kept as annotation, not as values: gene, FDR",)


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        ("1,120|980|2,450", "point", [1120, 980, 2450]),
        ("1,120|980|2,450", "comma", [1.12, 980, 2.45]),
        ("1.120|980|2,5", "comma", [1120, 980, 2.5]),
        ("1,120|0,5|2,450", "auto", [1.12, 0.5, 2.45]),
        ("7.123|8|9.456", "auto", [7.123, 8, 9.456]),
        ("7.123|Inf|9.456", "auto", [7.123, float("inf"), 9.456]),
        ("1,234.5|1,234,567|2.5", "auto", [1234.5, 1234567, 2.5]),
        ("1.234,5|1\u202f234|2,5E-1", "auto", [1234.5, 1234, 0.25]),
    ],
)
def test_decimal_marks(read, cells, decimal, values):
    assert read(f"gene|a|b|c\nACT1|{cells}\n", decimal=decimal).values.tolist() == [values]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "1.S"), "line 2, column a: '1.S'"),
        (CLEAN.replace("-9.5", "9²"), "line 4, column c: '9²'"),
        (CLEAN.replace("-9.5", "#####"), "line 4, column c"),
        (CLEAN.replace("|3\n", "|(3)\n").replace("-9.5", "(9.5)"), r"line 2, column c: '\(3\)'"),
        (CLEAN.replace("-2", "low").replace("|8", "|low"), "line 2, column b: 'low'"),
        (CLEAN.replace("0.25", "0,25"), "line 3, column b: '0,25'.*decimal points"),
        (CLEAN.replace("0.25", "1,250"), "line 3, column b.*decimal one with"),
        ("gene|a|b|c\nACT1|1.120|980|2.450\n", "line 2, column a.*decimal one with"),
        (CLEAN + "HO1|1|2", "line 5: this line is short.*cut short"),
        (CLEAN + "HO1", "line 5: this line is short"),
        (CLEAN.replace("0.25|", "0.25"), "line 3: this line is short"),
        (CLEAN.replace("0.25|", "0|25|1"), "line 3: this line is long"),
        ("gene|a|b|c|d\n" + BODY, "line 2: this line is short"),
        ("gene|a|b\n" + BODY, "line 2: this line is long"),
        ("gene|a\n" + BODY, "line 1: this looks like the header"),
        (CLEAN + CLEAN, "line 5, column a: 'a'"),
        ("gene|a|b|c\n", "no rows of numbers"),
        ("gene|0|10|20\n", "a header but no rows"),
        (" \n\n", "empty"),
        (">ACT1\nACGT\n", "FASTA"),
        ("#1.2\n3|4\nName|Description|a|b|c\n", "4 samples promised"),
        ("#1.2\nName|Description|a\nACT1|x|1\n", "line 2.*numbers of rows and columns"),
        ("!Series_title|x\n!series_matrix_table_begin\nID_REF|GSM1\np1|2\n", "cut short"),
        ("^SERIES = GSE1\n^SAMPLE = GSM1\nID_REF|VALUE\np1|2\n", "series matrix"),
        ("gene|GWEIGHT|a\nACT1|heavy|1\n", "GWEIGHT holds 'heavy'"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
