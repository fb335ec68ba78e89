"""Which fits are made when the user names no models: those that the rows can support, and that could win."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from microarray.cluster._model_based.fitting import SCREENING, Candidate, FitTable, Partitions, Task
from microarray.cluster._model_based.mixture import angle_count, orientation_parameters
from microarray.cluster._model_based.subspace import ROWS_FOR_AN_AXIS, Subspace

MAX_ANGLES_FOR_A_ROW = 4  # models with more are the slowest, and lose (benchmarks/cluster_constants.py)


def unsupported(space: Subspace, candidates: Sequence[Candidate]) -> dict[Candidate, str]:
    """Those whose orientations the rows are too few to estimate, each with the reason."""
    return {each: why for each in candidates if (why := _why_unsupported(space, *each))}


def _why_unsupported(space: Subspace, model: str, k: int) -> str:
    """Empty if the rows are enough.

    Principal axes are themselves an orientation, which BIC does not charge the diagonal models for. Where
    the rows cannot support one, it would win by fitting noise, and only the spherical models are left.
    """
    rows, dimensions = len(space.points), space.dimensions
    if space.on_principal_axes and model[1] != "I":
        if rows < angle_count(dimensions):
            return f"the rows are fewer than the {angle_count(dimensions):,} parameters of an orientation"
        if model[2] == "I" and rows < ROWS_FOR_AN_AXIS * dimensions:
            return f"there are fewer than {ROWS_FOR_AN_AXIS} rows for each principal axis"
    if orientation_parameters(model, k, dimensions) > MAX_ANGLES_FOR_A_ROW * rows:
        return f"their orientations have more than {MAX_ANGLES_FOR_A_ROW} parameters for each row"
    return ""


def could_win(fits: FitTable) -> Iterator[list[Candidate]]:
    """Batches to fit in turn, the most general first, since a fit bounds the likelihood of its special cases.

    The leading model is fitted at every k all the same, so that its curve can be drawn.
    """
    while hopeful := [each for each in fits.untried() if not _must_lose(fits, each)]:
        # Each kind of orientation has its own turn: the cheap ones soon set a score for the others to beat.
        yield [a for a in hopeful if not any(b != a and b[0][2] == a[0][2] and _includes(b, a) for b in hopeful)]
    yield [each for each in fits.untried() if each[0] == fits.ranking()[0].parameters.model]
    reason = "the table is large, and they would not win even with the likelihood of a more general fit"
    fits.skipped |= dict.fromkeys(fits.untried(), reason)


def _includes(general: Candidate, special: Candidate) -> bool:
    """Whether every mixture of the second kind is also one of the first."""
    letters = zip(general[0], special[0], strict=True)
    return general[1] >= special[1] and all(a in (b, "V") or (a == "E" and b != "V") for a, b in letters)


def _must_lose(fits: FitTable, candidate: Candidate) -> bool:
    made = list(filter(None, fits.fits.values()))
    bound = min((fit.log_likelihood for fit in made if _includes(fit.candidate, candidate)), default=np.inf)
    return any(fits.score(fit) >= fits.problem.bic(*candidate, bound) for fit in made)


def try_common_covariance(fits: FitTable, partitions: Partitions) -> None:
    """Spherical components cut up a cluster whose noise is correlated, so if only they were fitted, EEE gets a trial.

    If its clusters keep little of the variance between the spherical ones, it has only taken them into one long cloud.
    """
    if any(model[1] != "I" for model, _ in fits.fits) or 1 not in partitions or fits.problem.is_large:
        return
    trial = replace(fits, candidates=[("EEE", k) for k in partitions], fits={})
    trial.run("Fitting models", [Task("EEE", k, starts, SCREENING) for k, starts in partitions.items()])
    rule = "a better score with fewer clusters, which keep over half of the variance between the spherical ones"
    outcome = f"EEE was tried although the rows are few, and left out, since it did not give {rule}"
    for spherical, common in zip(fits.ranking()[:1], trial.ranking(), strict=False):
        is_better = fits.score(common) > fits.score(spherical) and common.candidate[1] < spherical.candidate[1]
        if is_better and common.parameters.between_variance() > spherical.parameters.between_variance() / 2:
            fits.fits |= trial.fits
            fits.skipped = {each: reason for each, reason in fits.skipped.items() if each not in trial.fits}
            outcome = f"EEE was compared although the rows are few, since it gave {rule}"
    fits.notes.append(outcome)
