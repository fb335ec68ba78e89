"""What FlexiCo reports."""

from typing import Any

import numpy as np

from microarray.cluster._flexico._annealing import MIN_PARAMETER
from microarray.cluster._flexico.mixture import Mixture
from microarray.cluster.common.memberships import membership_sheet
from microarray.cluster.common.profiles import Profiles, by_falling_size
from microarray.core.arrays import Indices
from microarray.core.clustering import UNASSIGNED
from microarray.core.flexico import Checkpoint, FlexicoClustering, Modules, Refinement
from microarray.core.phrases import as_sentence


def describe(
    profiles: Profiles,
    mixture: Mixture,
    state: Checkpoint,
    refinements: list[Refinement],
    notes: list[str],
    binary_columns: int,
    **fields: Any,
) -> FlexicoClustering:
    """Number the modules by their final sizes, so that any that EM emptied come last, and are no clusters."""
    annealed = state.best_labels
    posteriors = refinements[-1].memberships if refinements else None
    refined = annealed if posteriors is None or len(refinements) == 1 else posteriors.argmax(axis=1)
    labels, order = by_falling_size(refined, int(annealed.max()) + 1)
    k = int(labels.max()) + 1

    def for_table(modules: Modules, order: Indices) -> Modules:
        variances = profiles.with_all_columns(np.pad(modules.variances[order], [(0, 0), (mixture.binary, 0)]))
        return Modules(
            modules.weights[order], profiles.with_all_columns(modules.means[order]), variances[:, binary_columns:]
        )

    def renumbered(step: Refinement) -> Refinement:
        memberships = None if step.memberships is None else profiles.for_table(step.memberships[:, order])
        return Refinement(for_table(step.modules, order), memberships, step.log_likelihood)

    kept = np.empty((len(labels), 0)) if posteriors is None else posteriors[:, order[:k]]
    memberships = profiles.for_table(kept / kept.sum(axis=1, keepdims=True))
    score, modules = mixture.score(labels), mixture.of_partition(labels)
    return profiles.clustering(
        labels,
        result=FlexicoClustering,
        notes=(*_advice(mixture, modules), *notes),
        procedure=tuple(map(as_sentence, notes)),
        own_sheets={"memberships.tsv": membership_sheet(profiles.table.row_names, memberships)} if refinements else {},
        scores={"criterion": state.settings["criterion"], "score": score, "temperatures": state.step},
        score=score,
        memberships=memberships,
        modules=for_table(modules, np.arange(k)),
        annealed_labels=profiles.for_table(np.argsort(order)[annealed], UNASSIGNED),
        annealed_score=mixture.score(annealed),
        refinements=tuple(map(renumbered, refinements)),
        binary_columns=binary_columns,
        **fields,
    )


def _advice(mixture: Mixture, modules: Modules) -> tuple[str, ...]:
    """A note if the values do not suit the score. The thresholds decide only whether it is printed."""
    counts, _, squares = mixture.terms.sum(axis=0)[:, mixture.binary : mixture.columns]
    if ((modules.variances <= MIN_PARAMETER) & (squares > 100 * MIN_PARAMETER * counts)).any(axis=1).mean() > 0.2:
        return (
            "in many clusters some column has the same value in every row (zero counts or coarsely rounded values), "
            "which the score rewards greatly; check the clusters against those of k-means",
        )
    if len(modules.weights) > max(10, mixture.rows // 5):
        rescale = "the score suits values that vary by about 1, so log them or use --standardize"
        return (
            f"most clusters are tiny; {rescale if squares.sum() > 10 * counts.sum() else 'try a stricter criterion'}",
        )
    return ()
