"""A p-value for a matrix against a control, corrected for having fitted the matrix to the same input.

The matrix is rounded to a *pattern*: each column accepts one letter, two or any, with a penalty for the others, and
a site may have so much penalty in all. Every possible pattern has a fixed weight, and the weights sum to 1. A
pattern's p-value divided by its weight is then corrected for all patterns at once (weighted Bonferroni), however
this one was found. Simple patterns weigh most.
"""

import math
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices
from microarray.motif.common.search import Search
from microarray.motif.matrix_search import _alignment
from microarray.motif.matrix_search.fitting import Fit
from microarray.motif.windows import words_of
from microarray.native.threads import check_interrupt


class Column(NamedTuple):
    """A kind of column: it accepts so many letters, and any other costs the penalty."""

    accepted: int
    penalty: int


STRICT, LAX, EITHER, FREE = KINDS = Column(1, 2), Column(1, 1), Column(2, 2), Column(0, 0)
KIND_PRIOR = np.array([[1.6, 0.4, 0.5, 0.6]])  # a pattern's kinds are weighted as draws under this Dirichlet prior
MOST_PENALTY = 12
PENALTIES = np.arange(MOST_PENALTY + 1)
LOG_PENALTY_WEIGHTS = -np.log((PENALTIES + 1) * (PENALTIES + 2))  # the weights sum to less than 1
FEWEST_COLUMNS, COLUMN_COUNTS = 4, 8  # patterns keep the best columns of the matrix: at least so many, in so many ways
FAINT_COLUMN = 0.08  # nats
SAMPLED_CONTROL = 500_000  # positions, on which patterns are shortlisted
TESTED = 2  # patterns


class Pattern(NamedTuple):
    """Penalties with a row for each column, the matrix that they stand for, and the logarithm of their weight."""

    penalties: Indices
    matrix: Floats
    log_weight: float


class Runs:
    """The unbroken runs of letters in packed sequences."""

    def __init__(self, codes: Codes, offsets: Indices, letters: int, both_strands: bool) -> None:
        breaks = np.flatnonzero(codes >= letters)
        firsts = np.concatenate([[0], breaks[:-1] + 1])
        self.firsts, self.stops = firsts[firsts < breaks], breaks[firsts < breaks]
        self.owners = np.searchsorted(offsets, self.firsts, side="right") - 1
        self.words, self.sequences, self.both_strands = words_of(codes, letters), len(offsets) - 1, both_strands

    def least_penalties(self, pattern: Pattern, sequences: Indices | slice = slice(None)) -> Floats:
        """Of the best window of each of some sequences."""
        is_wanted = np.zeros(self.sequences, bool)
        is_wanted[sequences] = True
        runs, factors = is_wanted[self.owners], np.ldexp(1.0, -pattern.penalties)
        products = _alignment.best_products(self.words, self.firsts[runs], self.stops[runs], factors, self.both_strands)
        best = np.full(self.sequences, 0.5 ** (MOST_PENALTY + 1))
        np.maximum.at(best, self.owners[runs], products)
        penalties: Floats = np.rint(-np.log2(best[sequences]))
        return penalties


class PatternTest:
    """Tests motifs against the control of a search."""

    def __init__(self, search: Search) -> None:
        control = search.control
        assert control is not None
        self.search = search
        self.control = Runs(control.codes, control.offsets, search.alphabet.size, search.both_strands)
        self.sampled = control.order[: math.ceil(len(control.order) * SAMPLED_CONTROL / len(control.codes))]

    def look_at(self, codes: Codes) -> None:
        """Take these for the input: the search's codes, with earlier motifs erased."""
        self.input = Runs(codes, self.search.offsets, self.search.alphabet.size, self.search.both_strands)

    def shortlist(self, fit: Fit) -> list[tuple[float, Pattern]]:
        """A motif's patterns, best first, by a quick guess at -ln p from a sample of the control."""
        guesses = []
        for pattern in patterns_of(fit.matrix, self.search.background.frequencies):
            check_interrupt()
            sides = self.input.least_penalties(pattern), self.control.least_penalties(pattern, self.sampled)
            guesses.append((contrasts(*sides).max() + pattern.log_weight, pattern))
        return sorted(guesses, key=lambda guess: -guess[0])

    def promise(self, fit: Fit) -> float:
        """That guess for the motif."""
        return self.shortlist(fit)[0][0]

    def log_p_value(self, fit: Fit) -> float:
        """Corrected for every pattern and penalty."""
        best = 0.0
        for _, pattern in self.shortlist(fit)[:TESTED]:
            sides = self.input.least_penalties(pattern), self.control.least_penalties(pattern)
            allowed = contrasts(*sides).argmax()
            log_p_value = self.search.control_test.log_p_value(np.concatenate(sides) <= allowed, pattern.matrix)
            best = min(best, log_p_value - pattern.log_weight - LOG_PENALTY_WEIGHTS[allowed])
        return best


def patterns_of(matrix: Floats, frequencies: Floats) -> list[Pattern]:
    """The matrix rounded in a few ways, which keep fewer or more of its columns."""
    information = (matrix * np.log(matrix / frequencies)).sum(axis=1)
    ranking, kinds = np.argsort(-information, kind="stable"), list(map(kind_of, matrix))
    most = max(int(np.sum(information > FAINT_COLUMN)), FEWEST_COLUMNS)
    patterns = []
    for count in np.unique(np.geomspace(FEWEST_COLUMNS, most, COLUMN_COUNTS).round().astype(int)):
        kept = ranking[:count]
        span = range(kept.min(), kept.max() + 1)
        patterns.append(pattern_of(matrix[span], [kinds[column] if column in kept else FREE for column in span]))
    return patterns


def pattern_of(matrix: Floats, kinds: list[Column]) -> Pattern:
    """Each column accepts its likeliest letters."""
    ranks = np.argsort(np.argsort(-matrix, kind="stable"))
    penalties = np.array([kind.penalty * (row >= kind.accepted) for kind, row in zip(kinds, ranks, strict=True)])
    of_length = math.log(4 / ((len(kinds) + 3) * (len(kinds) + 4)))  # sums to 1 over the lengths
    of_kinds = _alignment.log_marginals(np.array([[kinds.count(kind) for kind in KINDS]], float), KIND_PRIOR)[0]
    of_letters = -sum(math.log(math.comb(matrix.shape[1], kind.accepted)) for kind in kinds)
    return Pattern(penalties, matrix, of_length + of_kinds + of_letters)


def kind_of(probabilities: Floats) -> Column:
    """The kind of column that is most like these letter probabilities."""
    first, second = np.sort(probabilities)[:-3:-1]
    if first > 0.72:
        return STRICT
    return EITHER if first + second > 0.8 and second > 0.22 else LAX


def contrasts(inside: Floats, outside: Floats) -> Floats:
    """For each penalty that a site may have, about -ln p: half the G statistic, with that penalty's weight."""
    sizes = np.array([[len(inside)], [len(outside)]]) + 0.2
    holders = np.array([(side <= PENALTIES[:, None]).sum(axis=1) for side in (inside, outside)]) + 0.1
    shares, pooled = holders / sizes, holders.sum(axis=0) / sizes.sum()
    gains = (holders * np.log(shares / pooled) + (sizes - holders) * np.log((1 - shares) / (1 - pooled))).sum(axis=0)
    weighted: Floats = gains * (shares[0] > shares[1]) + LOG_PENALTY_WEIGHTS
    return weighted
