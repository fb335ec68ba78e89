"""Searching many small groups of one set of promoters, with the background and the null sets prepared once."""

from collections.abc import Sequence

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.motif import Motif
from microarray.motif.common.calibration import CalibratedTest
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.pwm.alignment import Alignment
from microarray.motif.common.pwm.control import POOL_LETTERS, Contrast, Pool, affordable_order
from microarray.motif.common.pwm.search import Align, allowed_widths, corrected_score
from microarray.motif.common.pwm.target import Target
from microarray.native.random import stream
from microarray.native.threads import map_tasks


def search_groups(
    align: Align, sequences: EncodedSequences, groups: Sequence[Indices], widths: Sequence[int], threads: int
) -> list[Motif | None]:
    """The best motif of each group, with a p-value that is corrected for that group's search alone.

    The sequences should be of like length, since a random sample of them is the control of every group. A null set is
    as large as a random one of the groups, so that the p-values are calibrated over the groups together.
    """
    sampled = np.sort(
        stream(0).permutation(len(sequences))[: len(sequences) * POOL_LETTERS[0] // len(sequences.codes) + 1]
    )
    pool = Pool(sequences, sampled, affordable_order(sequences))

    def search(members: Indices) -> tuple[Target, Alignment | None]:
        group = sequences.take(members).without_copies().in_content_order()
        contrast = Contrast(pool, np.flatnonzero(np.isin(sampled, members)))
        target = Target(group, pool.probabilities(group), allowed_widths(group, widths), contrast)
        return target, align(target) if target.widths else None

    def null_score(random: np.random.Generator) -> float:
        size = len(groups[random.integers(len(groups))])
        return corrected_score(search(random.choice(len(sequences), size, replace=False))[1], widths)

    test = CalibratedTest(null_score, threads)
    return [
        found and found.motif(target.sequences, target, test.log_p_value(corrected_score(found, widths)))
        for target, found in map_tasks(search, groups, threads)
    ]
