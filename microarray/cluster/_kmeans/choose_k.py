"""Choosing k for k-means.

1. *Distinct clusters.* Each k is fitted. It is a candidate if its clusters lie apart, or if two halves of the rows
   agree on every one. Going upwards, a candidate is accepted if it beats shuffling within the last accepted clusters.
2. *A continuum.* If those clusters touch and still hold structure, no k is the true one. Take sqrt(rows / 10),
   a convention that keeps clusters large enough to search for motifs.
3. *No structure.* If nothing beats shuffled data, k is 1.

Scores of compactness, such as the silhouette, are not used: they favour the coarsest split of real data.
"""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from microarray.cluster.common.partition import Fit, distinct_profiles
from microarray.cluster.common.principal_axes import principal_axes
from microarray.cluster.common.profiles import Profiles, with_sorted_columns
from microarray.cluster.common.stability import best_overlaps
from microarray.cluster.common.structure import APART, MIN_CLUSTER_SIZE, beats_shuffled, separation
from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.progress import Progress
from microarray.native.nearest import NearestSearch
from microarray.native.random import stream
from microarray.native.threads import map_tasks

MAX_AUTOMATIC_K = 40  # about as many clusters as a report can show; a range for -k goes further
SAMPLED_ROWS_PER_CLUSTER = 150  # of the largest k; so many place a centre to within a twelfth of its cluster's spread
RESTARTS, HALVINGS = 3, 3  # for each k; a median of three survives one poor fit
MIN_JACCARD = 0.85  # of a highly stable cluster (Hennig 2007)
FAR_APART = 5.2  # standard deviations; a ring, which is a continuum, has a separation of 5.1 when it is cut in three
ON_A_LINE = 0.9  # the fraction of the centres' variance on one axis, from which they count as slices of one factor


class Trial(NamedTuple):
    """One k, fitted. The figures between the labels and the last field are columns of `choose_k.tsv`."""

    labels: Indices
    stability: float  # the mean Jaccard index between the clusters of two halves of the rows
    weakest: float  # the lowest such index
    explained: float  # the fraction of the variance
    separation: float
    on_a_line: bool

    @property
    def is_candidate(self) -> bool:
        """Slices of one factor are stable too, so clusters on a line must lie apart."""
        if self.on_a_line:
            return self.separation >= (APART if self.labels.max() == 1 else FAR_APART)
        return self.separation >= APART or self.weakest >= MIN_JACCARD


class Choice(NamedTuple):
    """A k, with its evidence and the rule that decided it."""

    k: int
    sheets: Mapping[str, Sheet] = {}
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()


def choose_k(
    profiles: Profiles,
    candidates: Sequence[int] | None,
    fit: Fit,
    seed: int,
    progress: Progress,
    executor: Executor | None,
) -> Choice:
    """Choose among ascending `candidates`, or by default from 1 to MAX_AUTOMATIC_K."""
    if candidates and len(candidates) == 1:
        return Choice(candidates[0])
    random, count, standardized = stream(seed, 0, 2), len(profiles.rows), profiles.standardized
    wanted = candidates or range(1, MAX_AUTOMATIC_K + 1)
    sampled = np.sort(random.permutation(count)[: SAMPLED_ROWS_PER_CLUSTER * max(MAX_AUTOMATIC_K, wanted[-1])])
    sample, distinct = distinct_profiles(with_sorted_columns(profiles.take(sampled)), wanted[-1])
    ks = [k for k in wanted if 2 <= k <= min(distinct, len(sample) // MIN_CLUSTER_SIZE)]
    if not ks:
        reason = f"There are too few distinct profiles to choose k, so k = {wanted[0]}."
        return Choice(wanted[0], {}, (f"k = {wanted[0]}: there are too few distinct rows to choose k",), (reason,))

    if not standardized:  # neither test depends on the unit, and squares of extreme values would leave the range
        sample = sample / np.nanmax(np.abs(sample))

    # The centres of k clusters span fewer than k axes, so a wide table is screened on its principal axes.
    axes = max(MAX_AUTOMATIC_K, ks[-1])
    is_wide = sample.shape[1] > axes
    points = np.ascontiguousarray(principal_axes(sample, axes).scores) if is_wide else sample
    try_k = partial(_try_k, points, standardized and not is_wide, fit, seed)
    fitted = map_tasks(try_k, ks, profiles.threads, progress=progress, stage="choosing k", executor=executor)
    trials = dict(zip(ks, fitted, strict=True))
    beats = partial(beats_shuffled, sample, fit=fit, random=random, standardized=standardized)

    k, rule, groups = 1, "no structure", np.zeros(len(sample), np.intp)
    for finer, trial in trials.items():
        if is_wide and trial.is_candidate:  # the axes were found with missing values imputed, which can set rows apart
            trials[finer] = trial._replace(separation=separation(sample, trial.labels, standardized=standardized))
        if finer == 2 and standardized and trial.is_candidate and trials[2].separation < FAR_APART:
            # Z-scoring drives the rows of any one factor towards two poles, so these must lie apart without it.
            scales = profiles.summary.deviations[profiles.rows[sampled]]
            unscaled = separation(sample * scales[:, None], trial.labels, standardized=False)
            trials[2] = trial._replace(separation=min(trials[2].separation, unscaled))
        # Clusters that differ in a single column survive shuffling, so those that lie far apart need not beat it.
        if trials[finer].is_candidate and (trials[finer].separation >= FAR_APART or beats(groups, finer)):
            k, rule, groups = finer, "distinct", trial.labels

    conventional = max([ks[0], *(each for each in ks if each <= math.sqrt(count / 10))])
    may_touch = k == 1 or trials[k].separation < FAR_APART or (trials[k].on_a_line and standardized)
    splits = sorted(each for each in {2 * k, max(2 * k, conventional)} if each * MIN_CLUSTER_SIZE <= len(sample))
    if may_touch and conventional >= k and any(beats(groups, each) for each in splits):
        k, rule = conventional, "continuum"

    k = max(k, wanted[0])
    figures = {name: np.array([getattr(trial, name) for trial in trials.values()]) for name in Trial._fields[1:-1]}
    separations = figures.pop("separation")
    sheet = {"k": np.array(ks), **figures, "chosen": np.equal(ks, k).astype(int), "separation": separations}
    sheet["rule"] = np.array([rule] * len(ks))
    judged = f" (judged on {len(sample):,} random rows)" if len(sample) < count else ""
    note, sentence = _explain(rule, k, wanted[0], ks[-1], count, judged)
    if judged:
        sentence += f" These tests used {len(sample):,} profiles, drawn at random."
    return Choice(k, {"choose_k.tsv": sheet}, (note,), (sentence,))


def _try_k(points: Floats, standardized: bool, fit: Fit, seed: int, k: int) -> Trial:
    whole, search = fit(points, k, restarts=RESTARTS), NearestSearch(points, 1)
    overlaps = []
    for halving in range(HALVINGS):
        halves = np.array_split(stream(seed, halving, 3).permutation(len(points)), 2)
        first, second = (search.nearest(fit(points[half], k).centers, 1).labels for half in halves)
        overlaps.append(np.nan_to_num([*best_overlaps(first, second, k), *best_overlaps(second, first, k)]))
        if np.mean(overlaps) < MIN_JACCARD:
            break  # even the average cluster is unstable
    spread = principal_axes(whole.centers, 1)
    return Trial(
        whole.labels,
        float(np.mean(overlaps)),
        float(np.median(np.min(overlaps, axis=1))),
        1 - whole.inertia / search.nearest(search.means[None], 1).squared_distances.sum(),
        separation(points, whole.labels, standardized=standardized),
        bool(spread.variances.sum() >= ON_A_LINE * spread.total_variance),
    )


def _explain(rule: str, k: int, min_k: int, max_k: int, count: int, judged: str) -> tuple[str, str]:
    """A note, and a sentence for a methods section."""
    tried = f"from {min_k} to {max_k}"
    if rule == "distinct":
        return (
            f"k = {k} is the largest k {tried} at which every cluster is distinct{judged}",
            f"k = {k} was chosen as the largest k {tried} at which every cluster was distinct: either far from the "
            "others, or better than shuffled data and separated or reproducible in halves of the profiles.",
        )
    if rule == "continuum":
        source = f"their number, as sqrt({count:,} / 10) rounded down"
        if k > math.sqrt(count / 10):
            source = "their number, which is too low for any but the coarsest split allowed"
        elif k + 1 <= math.sqrt(count / 10):
            source = f"their number, as the largest k {tried} that is at most sqrt({count:,} / 10)"
        return (
            f"the profiles form a continuum{judged}, so no k is the true one; k = {k} was chosen from {source}; "
            "set -k for more or fewer clusters",
            "The profiles had more structure than shuffled data, but formed a continuum, so no k is the true one. "
            f"k = {k} was chosen from {source}.",
        )
    return (
        f"no structure was found beyond that of shuffled data{judged}, so k = {k}, the smallest allowed",
        f"The profiles had no more structure than shuffled data, so k was set to {k}, the smallest allowed.",
    )
