"""What happens to a table between reading and clustering."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from microarray.analysis.prepare import merge, scale, select
from microarray.analysis.prepare.impute import imputed
from microarray.analysis.prepare.quantiles import quantile_normalized
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Choice, Data, Flag, Integer, Number, Several, Threads
from microarray.core.progress import Progress, silent
from microarray.core.table import Table, TableLike, as_table
from microarray.native.threads import thread_count

Transform = Annotated[
    str,
    Choice(
        "log2 logs the values; counts scales for library size first; auto does either where the values need it.",
        ("auto", "none", "log2", "counts"),
    ),
]
Columns = Annotated[
    Sequence[str] | None, Several("Samples to keep: names, numbers, ranges FIRST:LAST or patterns such as 'alpha*'.")
]
Replicates = Annotated[
    Mapping[str, str] | None,
    Data("Average the samples of each group; the file has two columns, sample and group.", "groups"),
]


@method()
def prepare(
    table: TableLike,
    *,
    columns: Columns = None,
    transform: Transform = "auto",
    quantile_normalize: Annotated[bool, Flag("Give every sample the same distribution of values.")] = False,
    replicates: Replicates = None,
    merge_ids: Annotated[bool, Flag("Average the rows that have the same id.")] = False,
    max_gaps: Annotated[float | None, Number("Drop genes with more than this share (0 to 1) missing.", 0, 1)] = None,
    min_variance: Annotated[float | None, Number("Drop genes whose variance is below this.", 0)] = None,
    min_fold_change: Annotated[float | None, Number("Drop genes that change less, from lowest to highest.", 1)] = None,
    most_variable: Annotated[int | None, Integer("Keep this many genes, those of highest variance.")] = None,
    impute: Annotated[int | None, Integer("Fill gaps from this many nearest genes; 10 is usual.", 1, 1000)] = None,
    center: Annotated[str, Choice("Subtract each gene's mean or median.", ("none", "mean", "median"))] = "none",
    threads: Threads = None,
    progress: Progress = silent,
) -> Table:
    """Transform, filter and clean a table.

    By default, unlogged intensities are logged, counts are scaled for library size and logged, and
    logged values are left alone. The other steps are taken on request, in the order of their options.

    In Python, the result's `steps` say what was done, and `dropped` lists the genes that were filtered out.

    >>> prepare([[128, 512], [4096, 0.5]]).values
    array([[ 7.,  9.],
           [12.,  0.]])
    """
    table, threads = as_table(table), thread_count(threads)
    if 0 in table.shape:
        raise InputError("the table is empty")
    if columns is not None:
        table = select.with_chosen_columns(table, columns)
    table = scale.transformed(scale.without_gap_codes(table.without_infinities()), transform)
    if quantile_normalize:
        table = quantile_normalized(table, threads)
    if replicates is not None:
        table = merge.with_replicates_averaged(table, replicates)
    if merge_ids:
        table = merge.with_ids_merged(table)
    if max_gaps is not None:
        table = select.without_gappy_rows(table, max_gaps)
    if min_variance is not None:
        table = select.without_flat_rows(table, min_variance)
    if min_fold_change is not None:
        table = select.without_small_changes(table, min_fold_change)
    if most_variable is not None:
        table = select.with_most_variable_rows(table, most_variable)
    if impute is not None:
        table = imputed(table, impute, threads, progress)
    return table if center == "none" else scale.centered(table, center, threads)
