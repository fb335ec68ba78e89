"""The best site of each PWM of a library in each stretch of each promoter.

A site's *loss* is how far its score falls short of the PWM's best, in one byte: 0 for a perfect site, and `NO_SITE`
for one that is no likelier under the PWM than under the background.
"""

from collections.abc import Sequence

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices
from microarray.motif import _best_sites
from microarray.motif.common.encoded import EncodedSequences

NO_SITE = 255


class BestSites:
    """Promoters of bases, laid out for scoring. `bounds` cut them into bins by the distance from their ends."""

    def __init__(self, promoters: EncodedSequences, bounds: Indices) -> None:
        self._bounds, self._both_strands = bounds, promoters.both_strands
        lengths, lanes = np.diff(promoters.offsets) - 1, _best_sites.PROMOTERS_PER_BLOCK
        order = np.argsort(-lengths, kind="stable")  # so that the promoters of a block are about equally long
        self._places = np.argsort(order)
        self._first_rows = np.append(0, lengths[order[::lanes]].cumsum())
        self._pairs, self._runs = np.zeros((2, self._first_rows[-1] + 1, lanes), np.uint8)
        _best_sites.lay_out(promoters.codes, promoters.offsets, order, self._first_rows, self._pairs, self._runs)

    def losses(self, log_odds: Sequence[Floats]) -> Codes:
        """The least loss for each PWM, bin and promoter, to within half a step for each pair of positions."""
        widths = np.array([len(pwm) for pwm in log_odds])
        places = (len(self._first_rows) - 1) * _best_sites.PROMOTERS_PER_BLOCK
        losses = np.empty((len(widths), len(self._bounds) - 1, places), np.uint8)
        tables = self._tables(log_odds, widths)
        _best_sites.least_losses(self._pairs, self._runs, self._first_rows, self._bounds, tables, widths, losses)
        is_in_order = (self._places[1:] > self._places[:-1]).all()
        return losses[..., : len(self._places)] if is_in_order else losses.take(self._places, axis=2)

    def _tables(self, log_odds: Sequence[Floats], widths: Indices) -> Codes:
        """For each PWM, pair of positions and strand: the losses of the 16 pairs of bases, twice over."""
        pairs = (widths.max() + 1) // 2
        scores = np.zeros((len(widths), 2, 2 * pairs, 4))
        for strands, pwm in zip(scores, log_odds, strict=True):  # backwards, as the promoters are read
            strands[:, : len(pwm)] = pwm[::-1], pwm[:, ::-1] if self._both_strands else pwm[::-1]
        best = scores.max(axis=3, keepdims=True)
        steps = (best - scores) * NO_SITE / best.sum(axis=2, keepdims=True).clip(1e-9)
        sums = (steps[:, :, ::2, :, None] + steps[:, :, 1::2, None, :]).reshape(-1, 2, pairs, 16)
        return np.tile(sums.round().clip(max=NO_SITE).astype(np.uint8), 2).swapaxes(1, 2).reshape(-1, pairs, 64).copy()


def score_at(log_odds: Floats, loss: float) -> float:
    """The score of a site that has this loss."""
    return float(log_odds.max(axis=1).sum() * (1 - loss / NO_SITE))
