"""What model-based clustering reports: the best mixture, the table of all fits, and notes on the search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from microarray.cluster._model_based.fitting import CONVERGING, SCREENING, Fit, FitTable, Problem
from microarray.cluster._model_based.subspace import Subspace
from microarray.cluster.common.memberships import membership_sheet
from microarray.cluster.common.profiles import Profiles, by_falling_size
from microarray.core.arrays import Floats, Sheet
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.phrases import as_sentence, counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelBasedClustering(Clustering):
    """The best mixture. `memberships` is (rows, clusters), without the noise component's column."""

    model: str
    bic: float
    icl: float
    log_likelihood: float
    parameter_count: int
    memberships: Floats


def describe(profiles: Profiles, fits: FitTable, best: Fit) -> ModelBasedClustering:
    """The clustering that the best fit gives."""
    problem, space = fits.problem, fits.problem.space
    model, k = best.candidate
    memberships = problem.memberships(best, profiles.threads)
    likeliest = memberships.argmax(axis=1)
    labels, order = by_falling_size(np.where(likeliest == k, UNASSIGNED, likeliest), k)
    centers = space.origin + space.unit * best.parameters.means[order] @ space.basis.T
    by_cluster = profiles.for_table(memberships[:, order])
    sheet = dict(membership_sheet(profiles.table.row_names, by_cluster))
    if problem.noise:
        sheet["noise"] = profiles.for_table(memberships[:, k])
    scores: dict[str, Any] = {"model": model, "bic": best.bic, "icl": best.icl, "log_likelihood": best.log_likelihood}
    notes = (*_coordinates(space), *_omissions(fits), *fits.notes, _choice(fits, best))
    return profiles.clustering(
        labels,
        centers,
        result=ModelBasedClustering,
        row_notes=dict.fromkeys(np.flatnonzero(likeliest == k).tolist(), "noise"),
        row_details={"probability": memberships[np.arange(len(likeliest)), likeliest]},
        notes=notes,
        procedure=tuple(map(as_sentence, notes)),
        own_sheets={"bic.tsv": _bic_sheet(fits), "memberships.tsv": sheet},
        scores=scores,
        parameter_count=problem.parameter_count(model, k),
        memberships=by_cluster,
        **scores,
    )


def _bic_sheet(table: FitTable) -> Sheet:
    fits, candidates = table.fits, table.candidates
    return {
        "model": [model for model, _ in candidates],
        "k": [k for _, k in candidates],
        **{
            field: [getattr(fits.get(candidate), field, np.nan) for candidate in candidates]
            for field in ("bic", "icl", "log_likelihood")
        },
        "parameters": [table.problem.parameter_count(*candidate) for candidate in candidates],
        "status": ["ok" if fits.get(each) else "failed" if each in fits else "skipped" for each in candidates],
    }


def how_em_ran(problem: Problem) -> str:
    """A note on the starts and the stopping rules."""
    sample, converging = problem.sample, problem.affordable(CONVERGING)
    where = "" if sample is problem.space else f" on a random sample of {len(sample.points):,} rows"
    return (
        f"each fit started from the best, after a short run{where}, of two partitions by Ward's method and one by "
        f"k-means; EM with momentum stopped at a gain in log-likelihood of {SCREENING.tolerance:g} for each value or "
        f"after {SCREENING.max_iterations} iterations, and for the chosen fit at {converging.tolerance:g} or after "
        f"{converging.max_iterations}"
    )


def _coordinates(space: Subspace) -> list[str]:
    if space.contrasts_only:
        return [f"the z-scored rows were fitted on the {space.dimensions:,} principal axes that they span"]
    return [space.reduction] if space.reduction else []


def _omissions(table: FitTable) -> Iterator[str]:
    """A note for each reason that fits were skipped or failed."""
    counts = len({k for _, k in table.candidates})
    by_reason: dict[str, dict[str, list[int]]] = {}
    for (model, k), reason in table.skipped.items():
        by_reason.setdefault(reason, {}).setdefault(model, []).append(k)
    for reason, models in by_reason.items():
        which = (model + f" (k = {_span(ks)})" * (len(ks) < counts) for model, ks in models.items())
        yield f"these fits were skipped because {reason}: {', '.join(which)}"
    if failed := sum(fit is None for fit in table.fits.values()):
        yield f"{failed} of {counted(len(table.fits), 'fit')} failed with a singular covariance (see bic.tsv)"


def _span(counts: Sequence[int]) -> str:
    return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])


def _choice(table: FitTable, best: Fit) -> str:
    (model, k), tried = best.candidate, [k for (_, k), fit in table.fits.items() if fit]
    note = f"{model} with {counted(k, 'cluster')} had the largest {table.criterion} of {counted(len(tried), 'fit')}"
    at_limit = min(tried) < k == table.candidates[-1][1]
    return note + "; that k is the largest that was tried, so a larger one may fit better" * at_limit
