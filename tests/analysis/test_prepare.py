import tracemalloc

import numpy as np
import pandas as pd
import pytest

from microarray import InputError, LimitError, Table, kmeans, prepare, read_table
from microarray.analysis.prepare import impute

NAN = np.nan


def incomplete(rows, columns, share):
    random = np.random.default_rng(0)
    return np.where(random.random((rows, columns)) < share, NAN, random.normal(size=(rows, columns)))


def test_logged_values_are_left_alone(data):
    table = read_table(data / "spellman800.tsv")
    prepared = prepare(table)
    assert prepared.values is table.values
    assert "look logged" in prepared.steps[0]


def test_unlogged_values_are_logged_once(cases):
    table = read_table(cases / "unlogged.tsv")
    prepared = prepare(table)
    assert "took log2" in prepared.steps[-1]
    assert prepare(prepared) is prepared
    np.testing.assert_array_equal(prepare(table, transform="log2").values, np.log2(table.values))
    labels = kmeans(prepared, k=2).labels
    assert len({(name[:2], label) for name, label in zip(table.row_names, labels, strict=True)}) == 2
    np.testing.assert_array_equal(prepare(table, transform="none").values, table.values)


def test_floor_is_counted(cases, shared):
    prepared = prepare(read_table(cases / "log_of_nonpositive.tsv"), transform="log2")
    assert ("raised 3 cells" in prepared.steps[0], prepared.values.min()) == (True, 0)
    assert "(44%)" in prepare(read_table(shared / "formats" / "leukemia_v12.gct")).steps[0]


def test_ratios_are_logged_without_a_floor():
    prepared = prepare([[0.25, 4, 0]], transform="log2")
    np.testing.assert_array_equal(prepared.values, [[-2, 2, NAN]])
    assert "1 cell at or below zero" in prepared.steps[0]


def test_summary_rows_do_not_scale_the_counts(cases):
    table = read_table(cases / "htseq_footer.tsv")
    prepared = prepare(table)
    assert [row.name for row in prepared.dropped] == ["__no_feature", "__ambiguous"]
    totals = table.values.sum(axis=0)
    np.testing.assert_allclose((2**prepared.values - 1).sum(axis=0), totals.prod() ** 0.25)


def test_one_abundant_gene_does_not_shift_the_others():
    levels = np.append(np.arange(1, 200), np.zeros(20))
    counts = np.vstack([np.outer(levels, [1, 2, 4, 0]), [10, 10**7, 10, 0]])
    prepared = prepare(counts, min_count=0)
    np.testing.assert_allclose(prepared.values[:-1], np.log2(np.outer(levels, [2, 2, 2]) + 1))
    assert prepared.dropped_columns[0].reason.startswith("0 reads")


@pytest.mark.parametrize("values", [[[0, 1], [1, 0]], [[0, -1], [2, 3]], [[0, 1.5], [2, 3]], [[1, 2], [3, 4]], [[NAN]]])
def test_what_is_not_counts(values):
    np.testing.assert_array_equal(prepare(values).values, values)


def test_infinite_cells_are_never_averaged(cases):
    prepared = prepare(read_table(cases / "infinite_cells.tsv"), center="mean")
    assert np.isnan(prepared.values).sum() == 2
    assert prepared.notes == ("2 infinite cells taken as missing: ratio0 in t2, ratio1 in t3",)


def test_huge_values_are_refused():
    with pytest.raises(InputError, match="1 in 2"):
        prepare([[1, 1e300]])


def test_quantile_normalization():
    values = incomplete(50, 4, 0)
    target = np.sort(values, axis=0).mean(axis=1)
    np.testing.assert_allclose(prepare(values, quantile_normalize=True).values, target[values.argsort(0).argsort(0)])
    # Mean distribution 2, 3.5, 5.5: the tie lies halfway, and the short column spans the whole range.
    found = prepare([[1, 3], [1, NAN], [2, 9]], quantile_normalize=True).values
    np.testing.assert_allclose(found, [[2.75, 2], [2.75, NAN], [5.5, 5.5]])


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_centring(statistic):
    frame = pd.DataFrame(incomplete(60, 4, 0.5))
    np.testing.assert_allclose(
        prepare(frame, center=statistic), frame.sub(frame.agg(statistic, axis=1), axis=0), atol=1e-14
    )


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"max_gaps": 0.25}, "abd"),
        ({"min_variance": 0.5}, "bd"),
        ({"min_fold_change": 2}, "abd"),
        ({"min_fold_change": 5}, "d"),
        ({"most_variable": 2}, "bd"),
        ({"most_variable": 9}, "abcd"),
    ],
)
def test_filters(settings, kept):
    values = [[0.5, 1.5, 1, 1], [-1, 1, NAN, 0], [NAN, NAN, NAN, 7], [0, 3, 0, 3]]
    prepared = prepare(Table(values, list("abcd"), list("wxyz")), **settings)
    assert "".join(prepared.row_names) == kept
    assert sorted(kept + "".join(row.name for row in prepared.dropped)) == list("abcd")


def test_fold_change_of_unlogged_values():
    assert prepare([[1000, 1500], [200, 900]], transform="none", min_fold_change=2).values.tolist() == [[200, 900]]


@pytest.mark.parametrize(
    ("names", "choice", "kept"),
    [("a1 a2 b1", "b1,a*", [2, 0, 1]), ("a1 a2 b1", "2:b1", [1, 2]), ("0 1 2", "1:2", [1, 2]), ("a b a", "a", [0, 2])],
)
def test_columns(names, choice, kept):
    table = Table([[0, 1, 2]], ["g"], names.split(), column_weights=[0, 1, 2])
    prepared = prepare(table, transform="none", columns=choice)
    assert prepared.values[0].tolist() == prepared.column_weights.tolist() == kept


def test_replicates_are_averaged_after_logging():
    table = Table([[256, 8, 1024], [NAN, 2, 512]], ["g", "h"], ["a1", "b", "a2"], {}, {"day": ["1", "1", "2"]})
    prepared = prepare(table, replicates={"a1": "a", "a2": "a", "typo": "a"})
    assert (prepared.column_names, prepared.values.tolist()) == (["a", "b"], [[9, 3], [9, 1]])
    assert prepared.column_annotations == {"day": ["1 /// 2", "1"]}
    assert prepared.steps[-1].endswith("2 groups: a (2), b (1)")
    assert "typo" in prepared.notes[0]


def test_ids_are_merged_only_on_request(cases):
    table = read_table(cases / "duplicate_names.tsv")
    merged = prepare(table, merge_ids=True)
    assert (prepare(table).shape, merged.shape) == ((7, 4), (6, 4))
    assert (merged.values[0].tolist(), merged.dropped[0].position) == ([5, 4.5, 4, 3.5], 6)


def slow_impute(values, neighbors):
    filled = values.copy()
    for row, column in np.argwhere(np.isnan(values) & ((~np.isnan(values)).sum(axis=1, keepdims=True) >= 3)):
        squares = (values - values[row]) ** 2
        shared = (~np.isnan(squares)).sum(axis=1)
        donors = ~np.isnan(values[:, column]) & (shared >= max(1, shared[row] / 2))
        distances = np.sqrt(np.nanmean(squares[donors], axis=1))
        nearest = np.argsort(distances)[:neighbors]
        if len(nearest):
            filled[row, column] = np.average(values[donors, column][nearest], weights=1 / distances[nearest])
    return filled


@pytest.mark.parametrize(("rows", "share", "neighbors"), [(200, 0.1, 10), (150, 0.6, 3), (5, 0.3, 10)])
def test_imputation_matches_the_definition(rows, share, neighbors):
    values = incomplete(rows, 12, share)
    values[0] = values[:, 1] = NAN
    np.testing.assert_allclose(prepare(values, impute=neighbors).values, slow_impute(values, neighbors), atol=1e-8)


def test_every_step_leaves_the_input_alone_on_any_threads():
    values = 2 ** (8 + incomplete(1500, 6, 0.1))
    values.flags.writeable = False
    settings = {"quantile_normalize": True, "merge_ids": True, "max_gaps": 0.4, "impute": 5, "center": "median"}
    one, two = (prepare(values, threads=threads, **settings).values for threads in (1, 2))
    assert one.tobytes() == two.tobytes()
    assert np.isfinite(one).all()


def test_imputation_has_a_limit(monkeypatch):
    monkeypatch.setattr(impute, "MAX_COMPARISONS", 100)
    with pytest.raises(LimitError, match="most_variable"):
        prepare(incomplete(50, 4, 0.2), impute=3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": "t9"}, "no column is 't9'"),
        ({"min_variance": 99}, "leaves no gene"),
        ({"transform": "counts"}, "negative.*1 in 2"),
        ({"replicates": {"x": "y"}}, "names no sample"),
    ],
)
def test_faults_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        prepare([[1, -2]], **settings)


def test_a_code_for_missing_values_is_no_value():
    prepared = prepare([[0.5, -999], [-2, 1]])
    np.testing.assert_array_equal(prepared.values, [[0.5, NAN], [-2, 1]])
    assert prepared.notes == ("1 cell of -999 taken as missing (far outside all the other values): 1 in 2",)
    assert prepare([[-600, -999], [-2, 1]], transform="none").values.min() == -999


def test_quantiles_with_missing_values_and_ties_match_the_definition(monkeypatch):
    monkeypatch.setattr("microarray.analysis.prepare.passes.CELLS_IN_A_BLOCK", 200)
    frame = pd.DataFrame(incomplete(90, 7, 0.3).round(1))
    frame[2] = NAN
    levels = np.linspace(0, 1, 90)
    expected = np.interp((frame.rank() - 1) / (frame.count() - 1), levels, frame.quantile(levels).mean(axis=1))
    np.testing.assert_allclose(prepare(frame, quantile_normalize=True), expected, atol=1e-12)


def unlogged_tables(kind, rows, columns):
    random = np.random.default_rng(0)
    values = np.exp(random.normal(5, 2.5, (rows, 1)) + random.normal(0, 0.4, (rows, columns)))
    if kind == "intensities":
        return np.where(random.random(values.shape) < 0.05, 0, 1e6 * values)
    values = np.floor(values)
    if kind == "faulty counts":
        values[:, 3] //= 3000
        values[5:9, 7] = -99
    return values


@pytest.mark.parametrize("kind", ["counts", "faulty counts", "intensities"])
def test_steps_in_place_equal_steps_on_copies_and_spare_the_input(kind):
    values = unlogged_tables(kind, 9000, 70)
    table = Table(values.copy(), [f"g{row % 8000}" for row in range(9000)], [f"s{column}" for column in range(70)])
    steps = {"quantile_normalize": True, "merge_ids": True, "center": "median"}
    one_by_one = prepare(table, threads=1)
    for name, setting in steps.items():
        before, earlier = one_by_one.values.copy(), one_by_one
        one_by_one = prepare(earlier, threads=1, **{name: setting})
        np.testing.assert_array_equal(earlier.values, before)
    at_once = prepare(table, threads=3, **steps)
    np.testing.assert_array_equal(at_once.values, one_by_one.values)
    np.testing.assert_array_equal(table.values, values)
    assert at_once.row_names == one_by_one.row_names
    assert at_once.values.flags.writeable


@pytest.mark.parametrize("kind", ["counts", "faulty counts", "intensities"])
def test_memory_is_that_of_one_result(kind):
    values = unlogged_tables(kind, 20_000, 250)
    groups = {str(column + 1): f"group {column % 4}" for column in range(250)}
    prepare(values[:200], samples=groups, changing="all")  # for the imports
    tracemalloc.start()
    try:
        prepare(values, quantile_normalize=True, merge_ids=True, samples=groups, changing="all", threads=1)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * values.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("columns", [3, 64, 151])
def test_means_of_ids_and_of_replicates_are_those_of_pandas(columns):
    random = np.random.default_rng(0)
    values = np.where(random.random((500, columns)) < 0.3, np.nan, random.normal(size=(500, columns)))
    frame = pd.DataFrame(values, [f"g{row}" for row in random.integers(200, size=500)]).rename(columns=str)
    groups = {name: f"group {int(name) % 2}" for name in frame}
    np.testing.assert_allclose(prepare(frame, merge_ids=True), frame.groupby(level=0, sort=False).mean())
    np.testing.assert_allclose(prepare(frame, replicates=groups), frame.T.groupby(groups).mean().T)
