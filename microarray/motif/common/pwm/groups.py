"""Searching many small groups of one set of promoters, with the background and the null sets prepared once."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.motif import Motif
from microarray.core.progress import Progress, silent
from microarray.motif.common.calibration import CalibratedTest
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.pwm.control import POOL_LETTERS, Contrast, Pool, affordable_order
from microarray.motif.common.pwm.search import Align, allowed_widths, corrected_score
from microarray.motif.common.pwm.starts import quick_evidence
from microarray.motif.common.pwm.target import Target
from microarray.motif.common.sites import with_p_value
from microarray.native.random import stream
from microarray.native.threads import map_tasks

# A group is given up if a quick search finds less evidence than this, as it does in 9 of 10 random groups.
MIN_QUICK_EVIDENCE = -3


def search_groups(
    align: Align,
    sequences: EncodedSequences,
    groups: Sequence[Indices],
    widths: Sequence[int],
    threads: int,
    progress: Progress = silent,
    executor: Executor | None = None,
) -> list[Motif | None]:
    """The best motif of each group, with a p-value that is corrected for that group's search alone; or None.

    The sequences should be of like length, since a random sample of them is the control of every group. A null set is
    as large as a random one of the groups, so that the p-values are calibrated over the groups together.
    """
    count = len(sequences) * POOL_LETTERS[0] // len(sequences.codes) + 1
    sampled = np.sort(stream(0).permutation(len(sequences))[:count])
    search = partial(_search, align, sequences, Pool(sequences, sampled, affordable_order(sequences)), sampled, widths)

    def null_score(random: np.random.Generator) -> float:
        return search(random.choice(len(sequences), len(groups[int(random.integers(len(groups)))]), replace=False))[0]

    found = map_tasks(search, groups, threads, progress=progress, stage="Searching modules", executor=executor)
    test = CalibratedTest(null_score, threads, len(groups))
    return [motif and with_p_value(motif, test.log_p_value(score)) for score, motif in found]


def _search(
    align: Align, sequences: EncodedSequences, pool: Pool, sampled: Indices, widths: Sequence[int], members: Indices
) -> tuple[float, Motif | None]:
    """A group's score, and its motif unless it was given up."""
    group = sequences.take(members).without_copies().in_content_order()
    contrast = Contrast(pool, np.flatnonzero(np.isin(sampled, members)))
    target = Target(group, pool.probabilities(group), allowed_widths(group, widths), contrast)
    if (evidence := quick_evidence(target) if target.widths else -math.inf) < MIN_QUICK_EVIDENCE:
        return evidence - math.log(len(widths)), None
    found = align(target)
    return corrected_score(found, widths), None if found is None else found.motif(group, target, 0)
