"""The steps of `prepare` that use the design of a study."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from microarray.analysis.prepare import merge, scale
from microarray.analysis.prepare.changing import Changes, is_matched_by_shuffles, moderated_f
from microarray.analysis.prepare.checks import check_samples, shallow_libraries
from microarray.analysis.prepare.design import TITLE, Roles, with_design
from microarray.analysis.prepare.passes import blanked, protected, survey
from microarray.analysis.prepare.recognize import Scale, without_missing_codes
from microarray.analysis.prepare.sheet import as_sample_sheet, own_factors, sheet_factors, without_replicate_numbers
from microarray.core.arrays import Column, Floats
from microarray.core.errors import InputError, ParameterError
from microarray.core.phrases import counted, listed
from microarray.core.table import Table
from microarray.io.readers import reader_of
from microarray.native.rows import summarize_rows

DEFAULT_FDR = 0.05
SURE_FDR = 1e-4  # a result this clear needs no shuffles: 300 of them on a real time course never came below 1e-3


def loaded(data: Any, data_format: str) -> Any:
    """Python may give a path where the command line gives what it has read."""
    return reader_of(data_format)(data) if isinstance(data, str | os.PathLike) else data  # type: ignore[arg-type]


def designed(table: Table, samples: Any, replicates: Any, roles: Roles, *, needs_groups: bool) -> Table:
    """The table with the design that a sheet gives, or that its own file does."""
    if samples is not None and replicates is not None:
        raise ParameterError("replicates", "give either this or --samples, which averages replicates too")
    factors = own = own_factors(table)
    if samples is not None or replicates is not None:
        keyword, data = ("samples", samples) if replicates is None else ("replicates", replicates)
        factors, notes = sheet_factors(table, as_sample_sheet(loaded(data, "sample sheet"), keyword))
        named = (TITLE, *roles.group, roles.time, roles.block)
        factors, table = {name: own[name] for name in own if name in named} | factors, table.noting(*notes)
    elif not (any(roles) or needs_groups):
        if table.is_prepared or not own:
            return table
        if 1 < (groups := len(set(without_replicate_numbers(own.get(TITLE, ()))))) <= table.shape[1] / 2:
            table = table.noting(f"the titles name {groups} groups of replicates; --group title compares them")
    keeps_unlisted = replicates is not None or not needs_groups
    return with_design(table, factors, roles, needs_groups=needs_groups, keeps_unlisted=keeps_unlisted)


def scaled_and_checked(given: Table, transform: str, min_count: int, threads: int, *, keep_samples: bool) -> Table:
    """The table on the log scale, with sample_qc.tsv. If samples have failed, the rest are scaled again."""
    table, found = without_missing_codes(protected(given, given.values), threads)
    verdict = scale.scale_of(table, found.lowest, transform)
    depths, shallow = np.full(table.shape[1], np.nan), []
    if verdict.scale is Scale.COUNTS:
        depths, shallow = found.totals, shallow_libraries(table.values, found.totals)
    scaled = scale.transformed(table, found, verdict, min_count, threads)
    sheet, failed = check_samples(scaled.table, depths, shallow, threads, keep_samples=keep_samples)
    remarks = list(zip(table.column_names, sheet["note"], failed.tolist(), strict=True))
    if failed.any():  # the first result makes room for the second, and may have overwritten the values without codes
        table = replace(table, values=given.values)
        del scaled
        table = table.without_columns(failed, [remark for _, remark, is_out in remarks if is_out])
        values = blanked(table.values, lambda cells: (cells < found.lowest) | (cells > found.highest), threads)
        scaled = scale.transformed(replace(table, values=values), survey(values, threads), verdict, min_count, threads)
    table = scaled.table if scaled.table.values.flags.writeable else replace(scaled.table, values=given.values)
    if named := [f"{name} ({remark})" for name, remark, is_out in remarks if is_out]:
        table = table.after(f"set aside {counted(len(named), 'failed sample')}: {listed(named)}")
        table = table.noting(
            f"{listed(table.dropped_columns.names)} failed the checks; --keep-samples keeps every sample"
        )
    if flagged := [(name, remark) for name, remark, is_out in remarks if remark and not is_out]:
        names, why = (
            listed(name for name, _ in flagged),
            flagged[0][1] if len(flagged) == 1 else "sample_qc.tsv says why",
        )
        table = table.noting(
            f"{counted(len(flagged), 'sample is', 'samples are')} unlike the others, but kept: {names} ({why})"
        )
    status = ["set aside" if is_out else "flagged" if remark else "ok" for _, remark, is_out in remarks]
    sizes = np.full(len(failed), np.nan)
    sizes[~failed] = np.nan if scaled.size_factors is None else scaled.size_factors
    sheet |= {"size_factor": sizes, "status": status, "note": sheet.pop("note")}
    applied = {Scale.LOGGED: "none", Scale.COUNTS: "counts"}.get(verdict.scale, "log2")
    return replace(table, transform=applied, sheets={**table.sheets, "sample_qc.tsv": sheet})


def _size_factors(table: Table) -> Floats | None:
    """Those that the counts were scaled by, if they were counts."""
    if table.transform != "counts":
        return None
    checks = table.sheets["sample_qc.tsv"]
    known = dict(zip(checks["sample"], np.nan_to_num(checks["size_factor"], nan=1), strict=True))
    return np.array([known.get(name, 1) for name in table.column_names])


def by_condition(table: Table, fdr: float | str | None, threads: int, *, average: bool) -> Table:
    """Test the genes, keep those that change at an FDR (or "all"), and average the replicates.

    Without an FDR, the default applies if the design allows a test.
    """
    design = table.design
    assert design is not None
    conditions, blocks = merge.condition_labels(design), merge.numbered(design.blocks or [""] * table.shape[1])
    count = int(conditions.max()) + 1
    model = np.hstack([np.eye(count)[conditions], np.eye(blocks.max() + 1)[blocks, 1:]])
    if design.blocks and np.linalg.matrix_rank(model) < model.shape[1]:
        raise InputError(
            "some conditions share no block with the others, so the two cannot be told apart; leave out --block"
        )
    if count < 2 or model.shape[1] == len(model):
        cause = "the design has only one condition" if count < 2 else "the design leaves no replicates"
        if isinstance(fdr, float):
            raise InputError(f"{cause}, so no gene can be tested for change; leave out --changing")
        table = table.noting(f"{cause}, so no gene was tested for change")
        return merge.with_replicates_averaged(table, threads) if average else table

    study = (table.values, conditions, blocks, _size_factors(table), threads)
    changes, level = moderated_f(*study), fdr if isinstance(fdr, float) else DEFAULT_FDR
    table, passes, rate = _with_test_results(table, changes, level), changes.fdrs <= level, f"{100 * level:g}% FDR"
    lowest, advice = np.fmin.reduce(changes.fdrs, initial=1), "check the design, or keep every gene with --changing all"
    if fdr == "all":
        table = table.after(f"kept all the genes, among them {passes.sum():,} that change at {rate}")
    elif lowest > level:
        raise InputError(f"no gene changes at {rate} (the lowest is {lowest:.0%}); {advice}")
    elif lowest > SURE_FDR and is_matched_by_shuffles(changes, level, *study):
        cause = f"{counted(int(passes.sum()), 'gene')} passed at {rate}, but as many pass with the groups shuffled"
        raise InputError(f"no gene clearly changes: {cause}; {advice}")
    else:
        table = table.after(f"kept the {passes.sum():,} that change at {rate} (--changing all keeps the others)")

    if average:  # before genes are dropped, which copies the table
        table = merge.with_replicates_averaged(table, threads, changes.means if design.blocks else None)
    if fdr == "all":
        return table
    tested = ~np.isnan(changes.fdrs)
    table = table.without_rows(~tested, "too few values to test for change")
    return table.without_rows(~passes[tested], f"not changing at {rate}")


def _with_test_results(table: Table, changes: Changes, level: float) -> Table:
    """The table with changing.tsv, in which two conditions are ranked by fold change and more by p-value."""
    (means, f, p_values, fdr), passes = changes, changes.fdrs <= level
    if means.shape[1] == 2:
        name, sizes = "log2_fold_change", means[:, 1] - means[:, 0]
        order = np.lexsort((-sizes, ~passes))
    else:
        name, sizes = "log2_range", np.fmax.reduce(means, axis=1) - np.fmin.reduce(means, axis=1)
        order = np.lexsort((-f, p_values))
    levels = summarize_rows(means, 1).means
    columns = {"id": np.array(table.row_names, object), "p_value": p_values, "fdr": fdr, "f": f, "mean": levels}
    columns |= {name: sizes, "changing": np.array(["no", "yes"], object)[passes.astype(int)]}
    if (symbols := table.symbols) is not table.row_names:
        columns["symbol"] = np.array(symbols, object)
    sheet: dict[str, Column] = {
        heading: column[order].tolist() if column.dtype == object else column[order]
        for heading, column in columns.items()
    }

    assert table.design is not None
    blocking = f", allowing for {counted(len(set(table.design.blocks)), 'block')}" if table.design.blocks else ""
    return replace(table, sheets={**table.sheets, "changing.tsv": sheet}).after(
        f"tested {counted(int(np.sum(f == f)), 'gene')} for change between {means.shape[1]} conditions{blocking} "
        "(moderated F test with a mean-variance trend; Smyth 2004, Law et al. 2014)"
    )
