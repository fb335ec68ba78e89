"""EM for a motif of two blocks with a variable gap between them (Cardon and Stormo 1992)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Floats
from microarray.motif.matrix_search._placings import Placings
from microarray.motif.matrix_search.block_sites import BlocksAlignment, with_gap
from microarray.motif.matrix_search.calling import is_likely
from microarray.motif.matrix_search.evidence import log_marginal_of_one, matrix_cost, share_cost
from microarray.motif.matrix_search.finder import Alignment, Finder, Trial
from microarray.motif.matrix_search.fitting import SETTLED, Fit, Model, column_toll, smoothed
from microarray.motif.matrix_search.starts import blurred, framed, promising_starts
from microarray.motif.matrix_search.text import Text
from microarray.motif.windows import MOST_COLUMNS
from microarray.native.threads import check_interrupt, map_tasks

SCREENED_WINDOWS = 2e7
STARTS_PER_SHAPE = 2
TRIAL_ITERATIONS, MOVE_ITERATIONS, MOST_ITERATIONS = 8, 3, 40
MOST_MOVES = 12
TOLERANCE = 0.01  # nats
GAP_PSEUDOCOUNT = 0.5


class Blocks(NamedTuple):
    """The parameters of the model."""

    left: Floats
    right: Floats
    gap_chances: Floats
    sites: float

    @property
    def widths(self) -> tuple[int, int]:
        """Of the two blocks."""
        return len(self.left), len(self.right)


@dataclass(frozen=True, eq=False, kw_only=True)
class BlocksFit(Fit):
    """Its `matrix` shows the blocks at their commonest gap."""

    blocks: Blocks


@dataclass(frozen=True)
class TwoBlocks(Finder):
    """A width is that of both blocks together."""

    gaps: tuple[int, ...]
    model: Model
    proposed: Sequence[Floats] = ()

    @property
    def is_searching(self) -> bool:
        return not self.proposed

    def propose(self, trial: Trial) -> list[Fit]:
        text, width = trial.text, trial.width
        given = [self.split(text, framed(text, matrix, width), width) for matrix in self.proposed]
        starts = given or self.starts(trial)
        return map_tasks(partial(self.fit, text, iterations=TRIAL_ITERATIONS), starts, trial.threads)

    def starts(self, trial: Trial) -> list[Blocks]:
        """From plain motifs: those that span both blocks at a few of the gaps, and those of one block."""
        text, width = trial.text, trial.width
        effort = trial.effort * SCREENED_WINDOWS

        def matrices(span: int) -> list[Floats]:
            fits = promising_starts(text, trial.words, span, Model(), effort, trial.threads)
            return [fit.matrix for fit in fits[:STARTS_PER_SHAPE]]

        gaps = sorted({self.gaps[len(self.gaps) * sixths // 6] for sixths in (1, 3, 5)})
        spanning = [matrix for gap in gaps for matrix in matrices(min(width + gap, MOST_COLUMNS))]
        blank = np.tile(text.frequencies, (width - width // 2, 1))
        for block in matrices(width // 2):
            spanning += [np.concatenate([block, blank]), np.concatenate([blank, block])]
        return [self.split(text, matrix, width) for matrix in spanning]

    def split(self, text: Text, matrix: Floats, width: int) -> Blocks:
        """Blocks from the two ends of a matrix."""
        matrix = blurred(text, matrix)
        left = width // 2
        right = left if self.model.palindrome else width - left
        return Blocks(matrix[:left], matrix[-right:], np.full(len(self.gaps), 1 / len(self.gaps)), len(text) / 2)

    def share(self, trials: int, blocks: Blocks) -> float:
        """The prior chance that a sequence has a site."""
        return 1 if self.model.sites == "one" else (min(blocks.sites, trials) + 0.5) / (trials + 1)

    def fit(self, text: Text, blocks: Blocks, iterations: int) -> BlocksFit:
        """Alternate expectation and maximisation."""
        placings, likelihood, split = Placings(text, *blocks.widths, self.gaps), -np.inf, len(blocks.left)
        trials = int(np.count_nonzero(placings.rooms))
        for done in range(iterations + 1):
            check_interrupt()
            share, before = self.share(trials, blocks), likelihood
            likelihood, counts, gap_counts, _ = placings.expect(blocks, share)
            if done == iterations or abs(likelihood - before) < max(TOLERANCE, SETTLED * text.size):
                break
            matrix = smoothed(text, counts + counts[::-1, ::-1] if self.model.palindrome else counts)
            gap_chances = (gap_counts + GAP_PSEUDOCOUNT) / (gap_counts + GAP_PSEUDOCOUNT).sum()
            blocks = Blocks(matrix[:split], matrix[split:], gap_chances, gap_counts.sum())
        cost = matrix_cost(counts, np.concatenate(blocks[:2]), text.frequencies, palindrome=self.model.palindrome)
        cost += float(gap_counts @ np.log(blocks.gap_chances)) - log_marginal_of_one(gap_counts, GAP_PSEUDOCOUNT)
        if share < 1:
            cost += share_cost(gap_counts.sum(), trials, share)
        gap = self.gaps[blocks.gap_chances.argmax()]
        matrix = with_gap(np.concatenate(blocks[:2]), split, gap, text.frequencies)
        return BlocksFit(matrix, blocks.sites, float(likelihood - cost), blocks=blocks)

    def refit(self, text: Text, fit: Fit, iterations: int) -> BlocksFit:
        assert isinstance(fit, BlocksFit)
        return self.fit(text, fit.blocks._replace(sites=fit.sites), iterations)

    def reframe(self, text: Text, fit: Fit, widths: Sequence[int]) -> Fit:
        """Move the blocks' edges a column at a time, for as long as the evidence grows."""
        assert isinstance(fit, BlocksFit)
        for _ in range(MOST_MOVES):
            moved = [blocks for blocks in self.moves(text, fit.blocks) if sum(blocks.widths) in widths]
            trials, toll = [self.fit(text, blocks, MOVE_ITERATIONS) for blocks in moved], column_toll(text, fit)
            best = max([fit, *trials], key=lambda each: each.evidence - toll * sum(each.blocks.widths))
            if best is fit:
                break
            fit = best
        return fit

    def moves(self, text: Text, blocks: Blocks) -> Iterator[Blocks]:
        """Each block grown, shrunk or shifted. The gaps change to keep the rest of each site in place."""
        for outer, inner in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)):
            left, right = resized(blocks.left, outer, inner, text), resized(blocks.right, inner, outer, text)
            if self.model.palindrome:
                pairs = [(left, right, 2 * inner)]
            else:
                pairs = [(left, blocks.right, inner), (blocks.left, right, inner)]
            for first, second, narrowing in pairs:
                chances = np.interp(np.add(self.gaps, narrowing), self.gaps, blocks.gap_chances)
                if len(first) and len(second):
                    yield Blocks(first, second, chances / chances.sum(), blocks.sites)

    def refine(self, text: Text, fit: Fit) -> Alignment:
        fit = self.refit(text, fit, MOST_ITERATIONS)
        placings = Placings(text, *fit.blocks.widths, self.gaps)
        chances = placings.expect(fit.blocks, self.share(int(np.count_nonzero(placings.rooms)), fit.blocks))[-1]
        sites, gaps = placings.best(fit.blocks)
        likely = is_likely(chances) & (chances > 0)
        return BlocksAlignment(fit, sites[likely], chances[likely], widths=fit.blocks.widths, gaps=gaps[likely])


def resized(block: Floats, before: int, after: int, text: Text) -> Floats:
    """With a column of background more (1) or a column less (-1) at each end."""
    padded = np.vstack([text.frequencies, block, text.frequencies])
    return padded[1 - before : len(block) + 1 + after]
