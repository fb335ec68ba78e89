"""What happens to a table between reading and clustering."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from microarray.analysis.prepare import merge, scale, select, study
from microarray.analysis.prepare.design import Roles
from microarray.analysis.prepare.impute import imputed
from microarray.analysis.prepare.passes import protected
from microarray.analysis.prepare.quantiles import quantile_normalized
from microarray.core.errors import InputError
from microarray.core.method import method
from microarray.core.parameters import Choice, Data, Flag, Integer, Number, Several, Text, Threads
from microarray.core.progress import Progress, silent
from microarray.core.table import Table, TableLike, as_table
from microarray.io.table.selection import Columns
from microarray.native.threads import thread_count


class _Rate(Number):
    """A false discovery rate, or the word `all`."""

    metavar = "FDR|all"

    def convert(self, value: Any) -> Any:
        return "all" if str(value).lower() == "all" else super().convert(value)


Transform = Annotated[
    str,
    Choice(
        "log2 takes logarithms, counts scales for library size first, and auto chooses by what the values are.",
        ("auto", "none", "log2", "counts"),
    ),
]
Axis = Annotated[
    str, Choice("What will be clustered; replicates are averaged only for genes.", ("genes", "samples", "both"))
]
MinCount = Annotated[int, Integer("Set aside genes that never reach this many reads; 0 keeps them all.", 0)]
Samples = Annotated[
    Any, Data("A sample sheet. The genes that change between its groups are kept, as group means.", "sample sheet")
]
Group = Annotated[
    Sequence[str] | None,
    Several("Columns of the sample sheet that make the groups; in a GEO file, title or a characteristic."),
]
Time = Annotated[str | None, Text("Column of the sample sheet that gives each sample's time.")]
Block = Annotated[str | None, Text("Column of the sample sheet with batches or subjects, whose effect is taken out.")]
Changing = Annotated[
    float | str | None,
    _Rate(
        "Keep the genes that change between groups at this false discovery rate (0.05 by default), or all.",
        0,
        1,
        exclusive=True,
    ),
]
Replicates = Annotated[Any, Data("Like --samples, but only average the replicates, and test no gene.", "sample sheet")]
Genes = Annotated[
    Iterable[str] | None,
    Data("Keep only the genes of this list, by id or symbol.", "annotation.gene_list:read_gene_list"),
]
GeneAnnotation = Annotated[
    Mapping[str, str] | str | None,
    Data("Gene symbols: a GEO platform, a GSEA .chip, a GFF, or two columns (id and symbol).", "gene symbols"),
]


@method()
def prepare(
    table: TableLike,
    *,
    columns: Columns = None,
    transform: Transform = "auto",
    min_count: MinCount = 10,  # as in edgeR's filterByExpr
    keep_samples: Annotated[
        bool, Flag("Keep the samples that fail the checks, which are otherwise set aside.")
    ] = False,
    quantile_normalize: Annotated[bool, Flag("Give every sample the same distribution of values.")] = False,
    gene_annotation: GeneAnnotation = None,
    merge_ids: Annotated[bool, Flag("Average the rows that have the same id.")] = False,
    samples: Samples = None,
    group: Group = None,
    time: Time = None,
    block: Block = None,
    changing: Changing = None,
    replicates: Replicates = None,
    genes: Genes = None,
    max_gaps: Annotated[
        float | None, Number("Drop genes with more than this fraction (0 to 1) of values missing.", 0, 1)
    ] = None,
    min_variance: Annotated[float | None, Number("Drop genes whose variance is below this.", 0)] = None,
    min_fold_change: Annotated[
        float | None, Number("Drop genes that change less than this from lowest to highest.", 1)
    ] = None,
    most_variable: Annotated[int | None, Integer("Keep this many genes, those of highest variance.")] = None,
    impute: Annotated[
        int | None, Integer("Fill in missing values from this many nearest genes; 10 is usual.", 1, 1000)
    ] = None,
    center: Annotated[str, Choice("Subtract each gene's mean or median.", ("none", "mean", "median"))] = "none",
    axis: Axis = "genes",
    threads: Threads = None,
    progress: Progress = silent,
) -> Table:
    """Transform, check, filter and clean a table.

    By default, counts are scaled for library size and logged, other unlogged values are logged, and barely
    expressed genes and failed samples are set aside. With a sample sheet, the genes that change are kept and
    the replicates averaged, unless it is the samples that are to be clustered. The other steps are taken on request.

    In Python, the result's `steps` say what was done, `dropped` lists the genes that were set aside, and `sheets` has
    sample_qc.tsv and changing.tsv. A table that is already prepared is not scaled or checked again.

    >>> prepare([[128, 512], [4096, 0.5]], transform="log2").values
    array([[ 7.,  9.],
           [12., -1.]])
    """
    table, threads = as_table(table), thread_count(threads)
    if 0 in table.shape:
        raise InputError("the table is empty")
    roles = Roles(group or (), time, block)
    is_study = any(roles) or samples is not None or replicates is not None
    if is_study and table.expressed.shape[1] != table.shape[1]:  # a design speaks of the samples, not of their means
        table = table.expressed
    average = replicates is not None or (axis == "genes" and (is_study or isinstance(changing, float)))
    compares_groups = (average and (replicates is None or block is not None)) or (axis == "both" and any(roles))
    test = compares_groups or isinstance(changing, float)

    given = table.values
    if columns is not None:
        table = select.with_chosen_columns(table, columns)
    if gene_annotation is not None:
        table = select.with_symbols(table, study.loaded(gene_annotation, "gene symbols"))
    table = study.designed(table, samples, replicates, roles, needs_groups=average or test)
    if not table.is_prepared or (table.transform == "none" and transform in ("log2", "counts")):
        table = study.scaled_and_checked(table, transform, min_count, threads, keep_samples=keep_samples)
    if quantile_normalize:
        table = quantile_normalized(protected(table, given), threads)
    if merge_ids:
        table = merge.with_ids_merged(protected(table, given), threads)

    expressed = table
    if test:
        keeps_all = genes is not None or replicates is not None
        table = study.by_condition(table, changing or ("all" if keeps_all else None), threads, average=average)
    elif average:
        table = merge.with_replicates_averaged(table, threads)
    if genes is not None:
        table = select.with_listed_genes(table, study.loaded(genes, "annotation.gene_list:read_gene_list"))
    if max_gaps is not None:
        table = select.without_incomplete_rows(table, max_gaps, threads)
    if min_variance is not None:
        table = select.without_flat_rows(table, min_variance, threads)
    if min_fold_change is not None:
        table = select.without_small_changes(table, min_fold_change)
    if most_variable is not None:
        table = select.with_most_variable_rows(table, most_variable, threads)
    if impute is not None:
        table = imputed(table, impute, threads, progress)
    if table.shape != expressed.shape:
        table = replace(table, before_selection=expressed.expressed)
    return table if center == "none" else scale.centered(protected(table, given), center, threads)
