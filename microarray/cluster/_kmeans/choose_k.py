"""Choosing k for k-means: the finest partition that two halves of the rows agree on.

Scores of compactness, such as the silhouette, favour the coarsest split of real data. Here each k
is fitted to disjoint halves of the rows, and each cluster of one half is matched with one of the other.

1. *Distinct* clusters all come back almost whole or, where some are too small to be halved, each stand clear
   of their neighbours. Take the finest such k, if it beats shuffled data or the gaps are beyond doubt.
2. Real data is also a continuum, which finer partitions cut in much the same way each time. Take
   the finest that is stable on average, but only if it beats shuffled data: else it cuts up noise.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from microarray.cluster.common.lloyd import Partition, best_partition, count_distinct
from microarray.cluster.common.profiles import Profiles, with_sorted_columns
from microarray.cluster.common.separation import BEYOND_DOUBT, CLEAR, least_separation
from microarray.cluster.common.stability import best_overlaps
from microarray.core.arrays import Floats, Sheet
from microarray.core.progress import Progress
from microarray.native.nearest import NearestSearch
from microarray.native.random import stream
from microarray.native.rows import summarize_rows
from microarray.native.threads import map_tasks, one_blas_thread

LARGEST_AUTOMATIC_K = 40
SAMPLED_ROWS = 6000
HALVINGS = 5
DISTINCT = 0.8  # the Jaccard index of the weakest cluster
STABLE = 0.4  # the mean Jaccard index: more than half of a cluster's rows are together again
BEATS_SHUFFLED = 1.25  # times the shuffled data's fall in inertia


class Choice(NamedTuple):
    """A k, with its evidence."""

    k: int
    sheets: Mapping[str, Sheet] = {}
    notes: tuple[str, ...] = ()


def choose_k(
    profiles: Profiles, candidates: Sequence[int] | None, seed: int, progress: Progress, executor: Executor | None
) -> Choice:
    """The finest stable k among ascending `candidates`, or by default from 1 to what the rows can support."""
    if candidates and len(candidates) == 1:
        return Choice(candidates[0])
    random, count = stream(seed, 0, 2), len(profiles.values)
    wanted = candidates or range(1, min(LARGEST_AUTOMATIC_K, max(3, count // 4)) + 1)
    sampled = np.sort(random.permutation(count)[: max(SAMPLED_ROWS, 100 * wanted[-1])])
    sample = with_sorted_columns(profiles.values[sampled])
    most = min(len(sample) // 2, count_distinct(sample, wanted[-1]))
    ks = np.array([k for k in wanted if 2 <= k <= most], dtype=np.intp)
    if not len(ks):
        return Choice(wanted[0], notes=(f"there are too few distinct rows to choose k; k = {wanted[0]}",))

    search = NearestSearch(sample, profiles.threads)
    measure = partial(agreement_of_halves, _main_axes(search, max(32, int(ks[-1])), random), seed)
    measured = map_tasks(
        measure, ks.tolist(), profiles.threads, progress=progress, stage="choosing k", executor=executor
    )
    stability, weakest, unexplained, separation = np.array(measured).T

    def fit(search: NearestSearch, k: int) -> Partition:
        return best_partition(search, k, restarts=4, max_iterations=50, seed=seed, threads=profiles.threads)

    fitted = cache(partial(fit, search))  # the rules ask for the same k more than once

    def beats_shuffled(fine: int, coarse: int) -> bool:
        """Shuffling within the coarse clusters keeps them, and destroys any structure inside them."""
        base = fitted(coarse)
        gain = _gain(base, fitted(fine))
        for _ in range(1 if count >= 100 else 8):  # few rows give rough figures
            shuffled = NearestSearch(_shuffled_within(sample, base, profiles.standardized, random), profiles.threads)
            if gain <= BEATS_SHUFFLED * _gain(fit(shuffled, coarse), fit(shuffled, fine)):
                return False
        return True

    k, reason = 1, "no structure was found: no k is stable and better than shuffled data"
    for index in np.flatnonzero((weakest >= DISTINCT) | (separation >= CLEAR))[::-1]:
        # The main axes were found with gaps filled, which can set a few rows apart.
        apart = min(separation[index], least_separation(sample, fitted(ks[index])))
        if apart >= BEYOND_DOUBT or ((weakest[index] >= DISTINCT or apart >= CLEAR) and beats_shuffled(ks[index], 1)):
            k, reason = int(ks[index]), "the finest at which every cluster is distinct"
            break
    # A continuum can be cut ever finer, so its clusters must also be large enough to learn from.
    smoothed = np.convolve(np.pad(stability, 1, mode="edge"), np.ones(3) / 3, "valid")
    stable = ks[(smoothed >= STABLE) & (ks > k) & (ks <= max(ks[0], np.sqrt(count / 10)))]
    if len(stable) and beats_shuffled(int(stable[-1]), k):
        k, reason = int(stable[-1]), "the finest that is stable; the clusters touch, so nearby values serve too"

    k = max(k, wanted[0])
    evidence = {
        "k": ks,
        "stability": stability,
        "weakest": weakest,
        "explained": 1 - unexplained,
        "chosen": (ks == k).astype(int),
    }
    return Choice(k, {"choose_k.tsv": evidence}, (f"k = {k}, of {wanted[0]} to {ks[-1]}: {reason}",))


def agreement_of_halves(values: Floats, seed: int, k: int) -> tuple[float, float, float, float]:
    """The mean and the least Jaccard index between the clusters of two halves.

    Then, for all the rows: the share of variance left, and the separation of the closest two clusters.
    """
    everything = NearestSearch(values, 1)
    whole = best_partition(everything, k, restarts=3, max_iterations=20, seed=seed, threads=1)
    means, least = [], []
    for halving in range(HALVINGS):
        found = []
        for half in np.array_split(stream(seed, halving, 3).permutation(len(values)), 2):
            search = NearestSearch(values[half], 1)
            fitted = best_partition(search, k, restarts=1, max_iterations=30, seed=seed + halving, threads=1)
            found.append(everything.nearest(fitted.centers, 1).labels)
        first, second = found
        overlaps = np.nan_to_num([best_overlaps(first, second, k), best_overlaps(second, first, k)])
        means.append(overlaps.mean())
        least.append(overlaps.min())
        if halving == 1 and max(least) < DISTINCT and max(means) < STABLE - 0.05:
            break  # more halvings would not make it a contender
    left = whole.inertia / (len(values) * values.var(axis=0).sum() or 1)
    return float(np.mean(means)), float(np.median(least)), left, least_separation(values, whole)


def _main_axes(search: NearestSearch, axes: int, random: np.random.Generator) -> Floats:
    """The rows along their main axes, which hold the centres, so that wide tables cost no more than narrow ones."""
    centred: Floats = search.complete(search.values) - search.means
    if centred.shape[1] <= axes:
        return centred
    with one_blas_thread():
        basis: Floats = centred.T @ random.standard_normal((len(centred), axes))
        for _ in range(3):  # subspace iteration
            basis = np.linalg.qr(centred.T @ (centred @ basis)).Q
        return centred @ basis


def _shuffled_within(values: Floats, partition: Partition, standardized: bool, random: np.random.Generator) -> Floats:
    shuffled = np.where(np.isnan(values), partition.centers[partition.labels], values)
    for cluster in range(len(partition.centers)):
        members = partition.labels == cluster
        shuffled[members] = random.permuted(shuffled[members], axis=0)
    return np.nan_to_num(summarize_rows(shuffled, 1, standardize=standardized).values)


def _gain(coarse: Partition, fine: Partition) -> float:
    return 1 - fine.inertia / coarse.inertia if coarse.inertia > 0 else 0
