"""Testing words against other sequences: a control, or the other clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from microarray.core.arrays import Codes, Floats, Indices, Singles
from microarray.core.limits import require_memory
from microarray.core.progress import Progress
from microarray.motif._strings.counting import Segments, segments_of
from microarray.motif._strings.ranking import Candidates
from microarray.motif._strings.words import Counts, Family
from microarray.motif.common.control import ControlTest, Shapes, composition, control_test, stratify
from microarray.motif.common.search import MaskedSequences
from microarray.motif.common.significance import Verdicts, log_hypergeometric_tails


@dataclass(frozen=True, eq=False)
class ControlNull:
    """Tests the words of one set against a matched draw from all sets. Counts are of sequences, by word."""

    matched: ControlTest
    unmatched: ControlTest  # in a single stratum
    counts: Mapping[Family, Counts]  # in this set
    totals: Mapping[Family, Counts]  # in all sets
    by_stratum: Mapping[Family, Counts]  # in all sets

    def rough_chances(self, segments: Segments, family: Family, observed: Counts) -> Singles:
        """For each word, the share of all sequences that would hold it if they were like this set's."""
        (inputs,), (controls,) = self.unmatched.sizes.tolist()
        ratios = self.unmatched.site_ratios(Shapes(*_shape_rows(family, np.arange(family.letters + 1))))
        lacking = 1 - (self.totals[family] - self.counts[family]).astype(np.float32) / (controls + 0.5)
        lacking = np.exp(np.log(lacking) * ratios.astype(np.float32).take(family.vocabulary.strong))
        chances: Singles = (observed.astype(np.float32) + controls * (1 - lacking)) / (inputs + controls)
        return chances

    def test(self, segments: Segments, shortlist: Sequence[Candidates]) -> Verdicts:
        """A sequence whose sites were erased for an earlier motif still counts in the pool, which errs safely."""
        test = self.matched
        pooled = np.concatenate([self.by_stratum[part.family][:, part.words].T for part in shortlist])
        shapes = [_shape_rows(part.family, part.family.vocabulary.strong[part.words]) for part in shortlist]
        # In a stratum without controls, every holder is the input's, and proves nothing.
        unopposed = pooled[:, np.setdiff1d(test.strata[test.is_input], test.strata[~test.is_input])].sum(axis=1)
        observed = np.concatenate([part.observed for part in shortlist]) - unopposed
        pooled = pooled[:, test.mixed].astype(np.float64)
        odds = test.odds(pooled, test.site_ratios(Shapes(*np.concatenate(shapes, axis=1))))
        verdicts = log_hypergeometric_tails(observed, test.sizes, pooled, odds)
        return verdicts._replace(expected=verdicts.expected + unopposed)


def _shape_rows(family: Family, strong: Codes | Indices) -> Floats:
    """The fields of `Shapes`, for words with so many letters C or G."""
    rows = np.empty((4, len(strong)))
    rows[0], rows[1], rows[2], rows[3] = family.span, family.letters - strong, strong, family.mismatches
    return rows


def control_nulls(
    sets: Sequence[MaskedSequences], families: Sequence[Family], threads: int, progress: Progress
) -> list[ControlNull]:
    """For each of two or more sets, its test against the others. The words of a sequence are counted only once."""
    alphabet = sets[0].alphabet
    codes = np.concatenate([part.codes for part in sets])
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in sets)]))
    groups: Indices = np.repeat(np.arange(len(sets)), [len(part.sequences) for part in sets])
    letters = composition(codes, offsets, alphabet)
    strata = stratify(letters, groups)
    rows = np.column_stack([groups, len(sets) + strata])
    words = sum(len(family.vocabulary.values) for family in families)
    require_memory(4.0 * words * (rows.max() + 2), f"Counting words in {len(sets):,} sets", "try narrower words")

    order = np.lexsort((strata, groups))
    tables = segments_of(codes, offsets, alphabet.size, order).count_words(families, threads, progress, rows[order])
    by_stratum = {family: table[len(sets) :] for family, table in tables.items()}
    totals = {family: table.sum(axis=0, dtype=np.int32) for family, table in by_stratum.items()}
    return [
        ControlNull(
            control_test(letters, groups == group, strata),
            control_test(letters, groups == group, np.zeros_like(strata)),
            {family: table[group] for family, table in tables.items()},
            totals,
            by_stratum,
        )
        for group in range(len(sets))
    ]
