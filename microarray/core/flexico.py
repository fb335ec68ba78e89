"""The data types of FlexiCo, which both its method and its files use."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from microarray.core.arrays import Floats, Indices
from microarray.core.clustering import Clustering
from microarray.core.table import Table


class Checkpoint(NamedTuple):
    """The annealing after `step` temperatures: all that it needs to go on. Labels cover the usable rows."""

    data_checksum: str
    settings: Mapping[str, Any]
    step: int
    labels: Indices
    best_labels: Indices
    best_score: float
    idle_steps: int  # cool temperatures since the best score last gained much


class Snapshot(NamedTuple):
    """The best partition so far of `table`, whose first `binary_columns` are binary. Steps count from 0."""

    table: Table
    binary_columns: int
    step: int
    temperature: float
    acceptance: float  # the fraction of this temperature's moves that were accepted
    labels: Indices
    score: float


class Modules(NamedTuple):
    """The parameters of a mixture. Each cluster has a mean for every column, and a variance for the continuous."""

    weights: Floats
    means: Floats
    variances: Floats


class Refinement(NamedTuple):
    """One iteration of EM. To save room, a large run keeps `memberships` (rows, modules) only for some."""

    modules: Modules
    memberships: Floats | None
    log_likelihood: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FlexicoClustering(Clustering):
    """`score` is that of `labels`, which EM refined from `annealed_labels`; lower is better.

    `table` holds the binary columns, then the continuous ones. `memberships` is (rows, clusters).
    """

    score: float
    memberships: Floats
    binary_columns: int
    modules: Modules  # of `labels`, as the score has them
    starting_score: float
    annealed_labels: Indices
    annealed_score: float
    refinements: tuple[Refinement, ...]  # the annealed partition's parameters, then each iteration's
    checkpoint: Checkpoint | None = None  # the last one, from which a longer run can be resumed
    cluster_file: str | None = "clustfile.txt"  # the name under which the original's cluster file is saved, if at all
