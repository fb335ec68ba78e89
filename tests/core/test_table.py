import numpy as np
import pandas as pd
import pytest

from microarray import InputError, Table
from microarray.core.table import as_table

VALUES = [[1, 2], [3, np.nan]]


@pytest.mark.parametrize(
    "data",
    [
        [[1, 2], [3, None]],
        np.asfortranarray(VALUES, dtype=np.float32),
        np.ma.masked_equal([[1, 2], [3, 4]], 4),
        pd.DataFrame(VALUES, dtype="Int64"),
        pd.DataFrame([[1, "2"], [3, pd.NA]], dtype=object),
    ],
)
def test_array_likes(data):
    values = as_table(data).values
    assert (values.dtype, values.flags.c_contiguous) == (np.float64, True)
    np.testing.assert_array_equal(values, VALUES)


def test_text_columns_of_a_frame():
    frame = pd.DataFrame({"gene": ["a", "b"], 0: [1, 3], "role": ["x", None], 10: [2, None]})
    for table in (as_table(frame), as_table(frame.set_index("gene"))):
        assert (table.row_names, table.column_names) == (["a", "b"], ["0", "10"])
        assert table.row_annotations == {"role": ["x", ""]}
        np.testing.assert_array_equal(table, VALUES)


def test_bad_cell_of_a_frame_is_named():
    with pytest.raises(InputError, match=r"column t2: '2\.O' in row c"):
        as_table(pd.DataFrame({"t1": [1, 2, 3], "t2": ["1", "2", "2.O"]}, index=list("abc")))


@pytest.mark.parametrize("data", ["table.tsv", None, [1, 2], [[1], [2, 3]], [[1j]], [["a"]], [[10**400]], {"a": 1}])
def test_other_things_are_refused(data):
    with pytest.raises(InputError):
        as_table(data)


@pytest.mark.parametrize("extra", [{"row_weights": [1]}, {"column_annotations": {"time": ["0"]}}])
def test_annotation_must_fit(extra):
    with pytest.raises(InputError, match="for a table of 2"):
        Table(VALUES, ["a", "b"], ["x", "y"], **extra)


def test_dropped_rows_keep_their_places_in_the_input():
    table = Table(np.eye(4), list("abcd"), list("wxyz"), {"role": list("ABCD")}, row_weights=[1, 2, 3, 4])
    table = table.without_rows(np.arange(4) == 1, "first").without_rows(np.arange(3) != 1, "second")
    assert table.dropped == ((0, "a", "second", ("A",)), (1, "b", "first", ("B",)), (3, "d", "second", ("D",)))
    assert (table.row_names, table.row_annotations, table.row_weights.tolist()) == (["c"], {"role": ["C"]}, [3])
