"""The tables that the benchmarks of hierarchical, quality and adaptive clustering, SOM and SOTA share."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import microarray as ma
from benchmarks.harness import DATA, Call, Case
from tests.planted import planted, standardized


class Workload(NamedTuple):
    """A table, and how the name of a case describes it."""

    name: str
    load: Callable[[], np.ndarray]
    needs_data: bool = False


def _expression(file, rows, fill):
    values = ma.read_table(DATA / "expression" / file).values[:rows]
    if fill:
        return standardized(np.where(np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values))
    return values


def spellman(rows=6178, fill=False):
    """`fill` gives missing values the row's mean, and standardises: what most peers need."""
    name = f"Spellman {rows:,}x77{'' if fill else ' with missing values'}"
    return Workload(name, partial(_expression, "spellman6178.tsv.gz", rows, fill), True)


def gasch(fill=False):
    name = f"Gasch 6,152x173{'' if fill else ' with missing values'}"
    return Workload(name, partial(_expression, "gasch6152.tsv.gz", None, fill), True)


def _planted(*shape, **keywords):
    return standardized(planted(*shape, seed=7, **keywords)[0])


def synthetic(k, rows, columns, *, noise, strays=0, missing=0.0):
    name = f"{rows + strays:,}x{columns:,}" + (f" with {missing:.0%} missing" if missing else "")
    return Workload(name, partial(_planted, k, rows, columns, noise=noise, strays=strays, missing=missing))


def placed(labels):
    labels = np.asarray(labels)
    return f"{labels.max() + 1:,} clusters hold {np.count_nonzero(labels >= 0):,} rows"


def _our_call(method, load, judge, settings):
    return partial(getattr(ma, method), load(), **settings), judge


def case(title, table, method, judge, peer=None, target=2, **settings):
    """`ma.METHOD(table, **settings)` beside one peer."""
    ours = Call("microarray", partial(_our_call, method, table.load, judge, settings), threads=(2,))
    return Case(f"{title}, {table.name}", ours, [peer] if peer else [], target, table.needs_data)
