"""The clusters of a study that compares two conditions: the genes that go up, and those that go down."""

import dataclasses

import numpy as np

from microarray.cluster.common.profiles import by_falling_size, usable_profiles
from microarray.core.clustering import Clustering
from microarray.core.method import Provenance
from microarray.core.table import Table


def up_and_down(table: Table) -> Clustering | None:
    """The genes of a prepared table by the sign of their change; None unless its design has just two conditions.

    A z-scored profile of two values can only rise or fall, so no clustering method could find more.
    """
    if table.shape[1] != 2 or table.design is None or len(set(table.design.conditions)) != 2:
        return None
    profiles = usable_profiles(table, "genes", standardize=True, threads=1)
    changes = np.diff(table.values[profiles.rows], axis=1).ravel()
    directions, sides = np.unique(np.where(changes > 0, "up", "down"), return_inverse=True)
    labels, order = by_falling_size(sides, len(directions))
    ranks = np.empty(len(changes))
    for side in order:
        ranks[sides == side] = (-np.abs(changes[sides == side])).argsort(kind="stable").argsort() + 1
    reference, other = table.design.conditions
    numbering = " and ".join(f"cluster {number} goes {way}" for number, way in enumerate(directions[order], 1))
    clustering: Clustering = profiles.clustering(
        labels,
        row_details={"log2_fold_change": changes, "rank": ranks},
        row_notes=dict(enumerate(directions[sides].tolist())),
        notes=(f"two conditions need no clustering method: in {other} against {reference}, {numbering}",),
        procedure=(
            f"Genes were divided into those that go up and those that go down in {other} against {reference}, "
            "and ranked by fold change.",
        ),
    )
    return dataclasses.replace(clustering, provenance=Provenance("up_and_down"))
