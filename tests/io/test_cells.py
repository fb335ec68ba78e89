import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from microarray import read_table
from microarray.io.lines import lines_from
from microarray.io.table.grid import TEXT, Grid
from microarray.io.table.spelling import respell, split


def scanned(cells):
    return Grid(lines_from(["\t".join(cells)], "test"), "\t", len(cells))


def test_numbers_are_rounded_as_python_rounds_them():
    random = np.random.default_rng(0)
    numbers = (random.normal(size=20_000) * 10.0 ** random.integers(-25, 25, 20_000)).tolist()
    cells = [format(number, style) for number in numbers for style in ("", ".3f", ".18e", ".19g", ".25g")]
    halfway = [f"{2**53 + odd}{tail}" for odd in (1, 3) for tail in ("", ".001", ".000")]
    cells += [*halfway, "1e400", "-1e-400", "1e99999999999999999999", "0e0", ".5", "5.", "+5", "0." + "0" * 30 + "1"]
    cells += ["0." + "0" * 900 + "17e900", "3" * 900 + "e-880", "0.000e-30"]
    np.testing.assert_array_equal(scanned(cells).numbers([0], range(len(cells)))[0], list(map(float, cells)))


def test_near_numbers_are_text():
    cells = ["1e", "e5", "1e+", "1.2.3", "1-2", "+", "-.", "1_000", "0x10", "1 2", "1,23,456", "1d3", "٣"]
    assert (scanned(cells).kinds == TEXT).all()


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text('ab,;\t" é'), min_size=2), st.sampled_from(",;\t"))
def test_split_reads_what_csv_writes(cells, separator):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator="").writerow(cells)
    assert split(out.getvalue(), separator) == [cell.strip() for cell in cells]


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_table_of_many_rounds(tmp_path, monkeypatch, threads):
    monkeypatch.setattr("microarray.io.table.grid._BYTES_IN_A_ROUND", 5000)
    monkeypatch.setattr("microarray.io.table.grid._BYTES_FOR_A_THREAD", 100)
    meanings = {"NA": np.nan, "#N/A": np.nan, "": np.nan, "-Inf": -np.inf, "1,234.5": 1234.5, '"2.5"': 2.5, " 7 ": 7}
    meanings |= {f"{number},000.25": 1000 * number + 0.25 for number in range(1, 100)} | {"0.25": 0.25, "1e-40": 1e-40}
    cells = np.random.default_rng(0).choice(list(meanings), (3000, 6)).tolist()
    lines = [f"{row}_at\t" + "\t".join(some) for row, some in enumerate(cells)]
    (tmp_path / "t").write_text("\n".join(["id\ta\tb\tc\td\te\tf", *lines]))
    table = read_table(tmp_path / "t", threads=threads)
    np.testing.assert_array_equal(table, [[meanings[cell] for cell in some] for some in cells])
    assert table.row_names == [f"{row}_at" for row in range(3000)]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(
    st.text("nNaAiIfmu/.#!1e -\N{MINUS SIGN}", min_size=1, max_size=5) | st.sampled_from(["Undetermined", "#DIV/0!"])
)
def test_no_missing_value_or_infinity_is_passed_over_as_plain_text(cell):
    if cell.strip() and respell(cell.strip()) in (b"", b"1e999", b"-1e999"):
        assert scanned(["id", cell]).kinds[0, 1] != TEXT


def test_clear_groups_of_thousands():
    numbers = {
        "1,234.5": 1234.5,
        "-1.234,5": -1234.5,
        "1 234": 1234,
        "12'345'678.25": 12345678.25,
        "1.234.567": 1234567,
    }
    numbers |= {"1\xa0234,5": 1234.5, "1\u2019234": 1234, "1" + ",000" * 9 + ".5": 1e27, "1,234,567 ": 1234567}
    assert scanned(numbers).numbers([0], range(len(numbers)))[0].tolist() == list(numbers.values())
    assert (scanned(["0,123.5", "1,234,5", "1234,567.5", "1,234.", "1 234 ,5", "1,234.5.6", "1'"]).kinds == TEXT).all()
