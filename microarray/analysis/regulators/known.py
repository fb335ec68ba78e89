"""Testing every PWM of a library against the promoters' responses, as discovered motifs are tested.

A PWM is tried at a few score thresholds, in the whole promoter and in a few ranges of distance. A promoter's count is
the number of its bins that hold a site, so that overlapping sites and tandem repeats count once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from microarray.analysis.regulators.association import Association
from microarray.analysis.regulators.regions import Promoters, Region
from microarray.analysis.significance import benjamini_hochberg
from microarray.core.arrays import Codes, Flags, Floats, Indices, Sheet
from microarray.core.motif import SIGNIFICANT, Motif
from microarray.core.progress import Progress, silent
from microarray.core.sheets import Columns
from microarray.motif.best_sites import NO_SITE, BestSites, score_at
from microarray.motif.comparison import families
from microarray.native.threads import map_tasks, one_blas_thread

# Thresholds are set so that at most these fractions of all promoters have a site: from a general factor to a regulon.
FRACTIONS = np.array([0.3, 0.1, 0.03, 0.01])
RANGE_BINS = 5  # a range spans about a fivefold change of distance, and one starts at each doubling
SMOOTHING = 0.01  # the fraction of background in each PWM, so that one unseen base does not rule a site out
COUNTS_PER_TASK = 2**21  # as floats they take 8 MB, and stay in the cache


class KnownTest(NamedTuple):
    """The best of the thresholds and regions at which one PWM was tested."""

    motif: int  # its place in the library
    response: int
    sign: int  # -1 if the sites go with low values of the response
    region: Region
    max_loss: int
    log_p: float  # corrected for all that was tried with this PWM
    with_site: int  # the number of promoters that have a site
    overlap: int  # how many of those are in the response's group, where the responses are groups


class KnownMotifs:
    """A library of PWMs, and the promoters in which their sites are counted."""

    def __init__(self, library: Sequence[Motif], promoters: Promoters) -> None:
        self.library, self.promoters = library, promoters
        frequencies = promoters.sequences.background.frequencies
        self.log_odds: list[Floats] = [  # in bits, against the promoters' composition
            np.log2((1 - SMOOTHING) * motif.matrix / frequencies + SMOOTHING) for motif in library
        ]
        self._best_sites = BestSites(promoters.sequences, promoters.bounds)
        firsts = range(0, promoters.bins - RANGE_BINS + 1, 2) if promoters.bins > RANGE_BINS else ()
        whole = promoters.whole
        self._regions = [whole, *(Region(first, first + RANGE_BINS - 1, whole.strands) for first in firsts)]

    def min_score(self, test: KnownTest) -> float:
        """The threshold of a test, in the units of `log_odds`."""
        return score_at(self.log_odds[test.motif], test.max_loss + 0.5)

    def counts(self, test: KnownTest) -> Codes:
        """For each promoter, the number of its bins in the test's region that hold a site."""
        losses = self._best_sites.losses([self.log_odds[test.motif]])[0, test.region.first : test.region.last + 1]
        counts: Codes = (losses <= test.max_loss).sum(axis=0, dtype=np.uint8)
        return counts

    def tests(
        self,
        association: Association,
        two_sided: Flags | None = None,
        *,
        groups: Flags | None = None,
        threads: int = 1,
        progress: Progress = silent,
    ) -> list[KnownTest]:
        """Each PWM against its best response. The most significant come first.

        `two_sided` marks the responses, such as weights in a component, whose low values matter too.
        With `groups`, which has a row for each response that marks its promoters, each PWM is tested against each.
        """
        responses = np.arange(len(association.responses))
        choices = [responses] if groups is None else list(responses[:, None])
        is_two_sided = np.zeros(len(responses), bool) if two_sided is None else two_sided
        size = max(COUNTS_PER_TASK // (len(self.promoters) * len(self._regions) * len(FRACTIONS)), 1)

        def test_some(first: int) -> list[KnownTest]:
            motifs = range(first, min(first + size, len(self.library)))
            limits, counts = self._thresholds(motifs)
            z, found = association.z_scores(counts), list[KnownTest]()
            thresholds = len(self._regions) + np.count_nonzero(np.diff(limits), axis=(1, 2))
            for choice in choices:
                picked, signs, log_p = _best_responses(association, counts, z, choice, is_two_sided)
                best = log_p.reshape(len(motifs), -1).argmin(axis=1) + np.arange(0, len(counts), limits[0].size)
                tried = thresholds * (len(choice) + is_two_sided[choice].sum())
                has_site = counts[best] > 0
                found += map(
                    KnownTest,
                    motifs,
                    picked[best].tolist(),
                    signs[best].tolist(),
                    [self._regions[index] for index in np.unravel_index(best, limits.shape)[1]],
                    limits.ravel()[best].tolist(),
                    np.minimum(log_p[best] + np.log(tried), 0).tolist(),  # Bonferroni
                    has_site.sum(axis=1).tolist(),
                    has_site[:, [] if groups is None else groups[choice[0]]].sum(axis=1).tolist(),
                )
            return found

        with one_blas_thread():
            tasks = range(0, len(self.library), size)
            found = map_tasks(test_some, tasks, threads, progress=progress, stage="Testing known motifs")
        return sorted((test for tests in found for test in tests), key=lambda test: test.log_p)

    def _thresholds(self, motifs: range) -> tuple[Codes, Codes]:
        """The greatest loss of a site, by PWM, region and fraction; and for each of those a row of counts."""
        losses = self._best_sites.losses(self.log_odds[motifs.start : motifs.stop])
        limits = np.empty((len(motifs), len(self._regions), len(FRACTIONS)), np.uint8)
        counts = np.zeros((*limits.shape, len(self.promoters)), np.uint8)
        for index, region in enumerate(self._regions):
            within = losses[:, region.first : region.last + 1]
            ranked = np.sort(within.min(axis=1), kind="stable").astype(np.int16)
            beyond = ranked[:, (FRACTIONS * len(self.promoters)).astype(np.intp)]
            limits[:, index] = np.maximum(beyond - 1, ranked[:, :1]).clip(max=NO_SITE - 1)  # at least the best sites
            for part in within.swapaxes(0, 1):
                counts[:, index] += (part[:, None] <= limits[:, index, :, None]).view(np.uint8)
        return limits, counts.reshape(limits.size, -1)

    def sheet(self, tests: Sequence[KnownTest], leading: Sheet) -> Columns:
        """The columns of `known_motifs.tsv`. `leading` has those that come first, which name each test's response.

        A family of like PWMs is named after its most significant member, for each response if each was tested.
        """
        founders, bounds = families(self.library).tolist(), self.promoters.bounds.tolist()
        motifs, each_response = [self.library[test.motif] for test in tests], len(tests) > len(self.library)
        keys = [(founders[test.motif], test.response * each_response) for test in tests]
        leaders = dict(zip(keys[::-1], motifs[::-1], strict=True))
        p_values, consensus = np.exp([test.log_p for test in tests]), [motif.consensus for motif in self.library]
        return Columns(
            {
                **leading,
                "motif": [motif.name for motif in motifs],
                "name": [motif.description or motif.name for motif in motifs],
                "family": [leaders[key].description or leaders[key].name for key in keys],
                "consensus": [consensus[test.motif] for test in tests],
                "p_value": p_values,
                "q_value": benjamini_hochberg(p_values),
                "promoters_with_site": [test.with_site for test in tests],
                "min_score": [self.min_score(test) for test in tests],
                "nearest": [bounds[test.region.first] for test in tests],
                "farthest": [bounds[test.region.last + 1] for test in tests],
            }
        )


def _best_responses(
    association: Association, counts: Codes, z: Floats, choice: Indices, is_two_sided: Flags
) -> tuple[Indices, Indices, Floats]:
    """For each row of counts: the response of highest z-score among a `choice`, the sign, and the log p-value."""
    responses = choice[np.where(is_two_sided[choice], np.abs(z[:, choice]), z[:, choice]).argmax(axis=1)]
    best = z[np.arange(len(z)), responses]
    signs = np.where(is_two_sided[responses] & (best < 0), -1, 1)
    p_values = np.array([math.erfc(value) / 2 for value in (best * signs / math.sqrt(2)).tolist()])
    log_p = np.log(p_values.clip(SIGNIFICANT))
    if (far := np.flatnonzero(p_values < SIGNIFICANT)).size:  # only in its tail does the z-score mislead
        log_p[far] = association.log_p(counts[far], responses[far], signs[far])
    return responses, signs, log_p
