"""What model-based clustering reports: the best mixture, the table of all fits, and notes on the search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from microarray.cluster._model_based.search import Candidate, Search
from microarray.cluster.common.memberships import membership_sheet
from microarray.cluster.common.profiles import Profiles, by_falling_size
from microarray.core.arrays import Floats, Sheet
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.errors import InputError
from microarray.core.phrases import counted, listed


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelBasedClustering(Clustering):
    """The best mixture. `memberships` is (rows, clusters); what a row lacks of 1 is its share in the noise."""

    model: str
    bic: float
    icl: float
    log_likelihood: float
    parameter_count: int
    memberships: Floats


def best_clustering(profiles: Profiles, search: Search, asked: Sequence[Candidate]) -> ModelBasedClustering:
    """`asked` includes the candidates that were never part of the search."""
    problem, space = search.problem, search.problem.space
    if not (ranking := search.ranking()):
        raise InputError(
            "no mixture could be fitted: some cluster always has too few distinct rows; "
            f"try a smaller k, {'no noise component, ' * problem.noise}or a simpler model such as EII"
        )
    best = ranking[0]
    model, k = best.candidate
    memberships = problem.memberships(best.parameters, profiles.threads)
    likeliest = memberships.argmax(axis=1)
    labels, order = by_falling_size(np.where(likeliest == k, UNASSIGNED, likeliest), k)
    centers = space.origin + space.unit * best.parameters.means[order] @ space.basis.T
    by_cluster = profiles.for_table(memberships[:, order])
    sheet = dict(membership_sheet(profiles.table.row_names, by_cluster))
    if problem.noise:
        sheet["noise"] = profiles.for_table(memberships[:, k])
    scores: dict[str, Any] = {"model": model, "bic": best.bic, "icl": best.icl, "log_likelihood": best.log_likelihood}
    return profiles.clustering(
        labels,
        centers,
        result=ModelBasedClustering,
        row_notes=dict.fromkeys(np.flatnonzero(likeliest == k).tolist(), "noise"),
        row_details={"probability": memberships[np.arange(len(likeliest)), likeliest]},
        notes=space.notes + _search_notes(search, asked, k),
        own_sheets={"bic.tsv": _bic_sheet(search, asked), "memberships.tsv": sheet},
        scores=scores,
        parameter_count=problem.parameter_count(model, k),
        memberships=by_cluster,
        **scores,
    )


def _bic_sheet(search: Search, asked: Sequence[Candidate]) -> Sheet:
    fits = search.fits

    def column(field: str) -> list[float]:
        return [getattr(fits.get(candidate), field, np.nan) for candidate in asked]

    return {
        "model": [model for model, _ in asked],
        "k": [k for _, k in asked],
        **{field: column(field) for field in ("bic", "icl", "log_likelihood")},
        "parameters": [search.problem.parameter_count(*candidate) for candidate in asked],
        "status": ["ok" if fits.get(key) else "failed" if key in fits else "skipped" for key in asked],
    }


def _search_notes(search: Search, asked: Sequence[Candidate], k: int) -> tuple[str, ...]:
    notes, supported, (_, least_k), (_, most_k) = [], set(search.grid), asked[0], asked[-1]
    first_unsupported: dict[str, int] = {}
    for model, count in asked:
        if (model, count) not in supported:
            first_unsupported.setdefault(model, count)
    if first_unsupported:
        which = (model + f" from k = {count}" * (count > least_k) for model, count in first_unsupported.items())
        notes.append(f"skipped, since there are too few rows to support them: {listed(which, 16)}")
    if hopeless := len(supported) - len(search.fits):
        notes.append(f"skipped {counted(hopeless, 'fit')} that could not have won; --models gives every fit of a model")
    if failed := sum(fit is None for fit in search.fits.values()):
        notes.append(f"{failed} of {counted(len(search.fits), 'fit')} failed as singular; bic.tsv lists them")
    if least_k < k == most_k:
        notes.append(f"the best k, {k}, is the largest that was tried; a larger one may fit better")
    return tuple(notes)
