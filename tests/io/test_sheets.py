import io

import numpy as np
import pytest

from microarray.io.lines import lines_of
from microarray.io.output.tsv import write_sheet
from microarray.io.table.spelling import split


def lines(text):
    return lines_of(np.frombuffer(text.encode(), np.uint8), "")


def written(column):
    out = io.StringIO()
    write_sheet({"row": range(len(column)), "cell": column}, out)
    return out.getvalue()


@pytest.mark.parametrize("kind", [list, np.array])
def test_numbers_keep_six_digits_or_two_decimals(kind):
    cells = written(kind([1 / 3, -0.0, np.nan, -1570961.237, 20000.0, 1e-30, 1e20])).splitlines()[1:]
    assert [line.split("\t")[1] for line in cells] == ["0.333333", "0", "", "-1570961.24", "20000", "1e-30", "1e+20"]


def test_texts_are_quoted_only_where_they_would_be_misread():
    plain, awkward = ['5" disc', 'gene "A"', "a,b"], ['"x"', "a\tb", "a\nb", 'the "open', 'shut"']
    assert written(plain).splitlines()[1:] == [f"{row}\t{text}" for row, text in enumerate(plain)]
    assert [split(line)[1] for line in lines(written(awkward))][1:] == awkward


def test_a_bare_quote_beside_a_cell_of_two_lines():
    assert [split(line) for line in lines('5"\t"a\nb"\n')] == [['5"', "a\nb"]]


def test_long_arrays_are_written_as_lists_are():
    column = np.random.default_rng(0).normal(size=2500)
    column[[0, 999, 1500, 1501]] = -0.0, np.nan, -np.inf, 123456.789
    assert written(column) == written(column.tolist())
