"""The patterns of expression that motifs are tested against."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from microarray.cluster.ica import Modules, fast_ica, scale_genes, whiten
from microarray.core.arrays import Flags, Floats, Indices, Singles
from microarray.core.matching import UNMATCHED
from microarray.native.rows import cluster_means, summarize_rows
from microarray.native.threads import map_tasks

# Broad programs come out of a few components, and narrow ones out of many. Some show in the shapes of the profiles
# and some in their sizes, so the decompositions alternate between `scale_genes`' priors for the two.
DECOMPOSITIONS = {0.3: (4, 12, 35), 3.0: (7, 20, 60)}
GENES_PER_COMPONENT = 20  # with fewer, components are single genes
MAX_WEIGHT = 5.0  # standard deviations, so that a few extreme genes cannot carry a test
MIN_MODULE_SIZE = 5  # promoters; a k-mer in all of fewer is still not significant
MIN_MODULE_WEIGHT = 1.0  # a module's smaller weights are noise, which would drown its few genes


class Responses(NamedTuple):
    """A column of `values` for each response, and a row for each promoter."""

    values: Singles
    names: Sequence[str]
    penalties: Floats  # for each, minus the logarithm of its share of the significance level


class Memberships(NamedTuple):
    """The clusters and then the modules, as sets of promoters."""

    members: Flags  # a row for each group, and a column for each promoter
    clusters: int

    @property
    def names(self) -> list[str]:
        """Such as "cluster 3" and "module 1"."""
        counts = {"cluster": self.clusters, "module": len(self.members) - self.clusters}
        return [f"{kind} {number}" for kind, count in counts.items() for number in range(1, count + 1)]


def memberships_of(labels: Indices, clusters: int, modules: Modules | None, places: Indices) -> Memberships:
    """`labels` has each promoter's cluster, and `places` each gene's promoter."""
    module_rows = () if modules is None else modules.module_rows
    members = np.zeros((clusters + len(module_rows), len(labels)), bool)
    members[:clusters] = labels == np.arange(clusters)[:, None]
    for is_member, rows in zip(members[clusters:], module_rows, strict=True):
        is_member[places[rows][places[rows] != UNMATCHED]] = True
    return Memberships(members, clusters)


def by_promoter(values: Floats, places: Indices, promoters: int) -> Floats:
    """The mean of the rows of each promoter's genes or probes. Where none has a value, it is the column's mean."""
    means = cluster_means(np.ascontiguousarray(values, float), places, promoters, 1)
    is_known = ~np.isnan(means)
    return np.where(is_known, means, np.nansum(means, axis=0) / np.maximum(is_known.sum(axis=0), 1))


def cluster_responses(groups: Memberships) -> Responses:
    """Whether each promoter is in each cluster."""
    return _gathered([(groups.members[: groups.clusters].T, groups.names[: groups.clusters])])


def table_responses(
    values: Floats, places: Indices, groups: Memberships, modules: Modules | None, seed: int, threads: int
) -> Responses:
    """The genes' weights in independent components and in modules, their level and variability, and their clusters."""
    summary, promoters = summarize_rows(values, threads), groups.members.shape[1]
    rows = np.flatnonzero(summary.observed > 1)
    whitened = [  # one at a time, since each takes a copy of the table
        whiten(scale_genes(values, prior, rows), min(max(counts), max(len(rows) // GENES_PER_COMPONENT, 1)))
        for prior, counts in DECOMPOSITIONS.items()
    ]
    tasks = [
        (each, count)
        for each, counts in zip(whitened, DECOMPOSITIONS.values(), strict=True)
        for count in sorted({min(count, each.axes) for count in counts} - {0}, reverse=True)
    ]
    kinds: list[tuple[Floats | Flags, Sequence[str]]] = []
    for weights in map_tasks(lambda task: fast_ica(*task, seed), tasks, threads):
        names = [f"component {number} of {weights.shape[1]}" for number in range(1, weights.shape[1] + 1)]
        kinds.append((by_promoter(weights.clip(-MAX_WEIGHT, MAX_WEIGHT), places[rows], promoters), names))
    summaries = np.column_stack([_ranks(summary.means[rows]), _ranks(summary.deviations[rows])])
    kinds.append((by_promoter(summaries, places[rows], promoters), ["mean expression", "variability"]))
    kinds.append((groups.members[: groups.clusters].T, groups.names[: groups.clusters]))
    if modules is not None and len(
        large := np.flatnonzero(groups.members[groups.clusters :].sum(axis=1) >= MIN_MODULE_SIZE)
    ):
        tails = modules.weights[:, large].clip(MIN_MODULE_WEIGHT, 2 * MAX_WEIGHT)
        kinds.append((by_promoter(tails, places, promoters), [f"module {number + 1}" for number in large]))
    return _gathered(kinds)


def _ranks(values: Floats) -> Floats:
    """Values that differ only by rounding error, as the means of centred genes do, share a rank."""
    rounded = np.round(values, 6)
    return np.sort(rounded).searchsorted(rounded).astype(float)


def _gathered(kinds: Sequence[tuple[Floats | Flags, Sequence[str]]]) -> Responses:
    """Each kind of response has an equal share, and each response is tested in both directions."""
    sizes = np.array([len(names) for _, names in kinds])
    penalties = np.log(2.0 * np.count_nonzero(sizes) * np.repeat(sizes, sizes))
    names = [name for _, names in kinds for name in names]
    return Responses(np.hstack([values for values, _ in kinds], dtype=np.float32), names, penalties)
