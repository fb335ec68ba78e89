"""From the matches of the best k-mer to a PWM: k-mers like it are merged in, and the flanks that they share added."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Flags, Floats, Indices
from microarray.motif._strings.ranking import Kmer
from microarray.motif._strings.vocabulary import matching_codes
from microarray.motif.common.background import Background
from microarray.motif.common.encoded import EncodedSequences
from microarray.motif.common.kmers import with_one_mismatch
from microarray.motif.common.sites import held_out_log_odds, letter_counts, site_letters

FLANK = 12  # columns to look at on each side: the other half of a bacterial site lies within a turn of the helix
MIN_INFORMATION = 0.25 * math.log(2)  # a quarter of a bit; among thousands of sites, any slight bias is significant
MIN_EDGE_EVIDENCE = math.log(50)  # a Bayes factor that five agreeing sites pass, and about one chance column in 500
# At each step of EM, the weight of the background in the PWM, against that of the sites. A PWM of exact matches alone
# would never let in another k-mer, so it starts out smooth. These values are from benchmarks/accuracy_finders.py.
SMOOTHINGS, PSEUDOCOUNT, ROUNDS = (0.3, 0.1, 0.01), 0.25, 2


class Sites(NamedTuple):
    """Sites of one width, by their leftmost positions and strands."""

    starts: Indices
    reverse: Flags
    width: int

    def take(self, chosen: Flags | Indices) -> "Sites":
        """Some of the sites."""
        return Sites(self.starts[chosen], self.reverse[chosen], self.width)

    def widened(self, before: int, after: int) -> "Sites":
        """With more columns, or fewer, before and after as the motif reads."""
        return Sites(self.starts - np.where(self.reverse, after, before), self.reverse, self.width + before + after)


def matches_of(sequences: EncodedSequences, kmer: Kmer) -> Sites:
    """The windows that match a k-mer. One that matches on both strands is listed once."""
    codes = matching_codes(kmer.family, np.array([kmer.code]), sequences.alphabet.size)[0]
    starts, reverse = sequences.kmers.find(kmer.family.shape, codes)
    return Sites(starts, reverse, kmer.family.shape.span).take(np.diff(starts, prepend=-1) > 0)


def merge_into_pwm(sequences: EncodedSequences, kmer: Kmer, widths: Sequence[int]) -> Sites:
    """The sites of the motif around a k-mer, at one of the widths, from among the windows within one mismatch of it."""
    shape, size, background = kmer.family.shape, sequences.alphabet.size, sequences.background
    similar = with_one_mismatch(np.array([kmer.code]), size, shape.k)[0]
    candidates, flank = Sites(*sequences.kmers.find(shape, similar), shape.span), max(FLANK, widths[0] - shape.span)
    letters, is_inside = _letters_around(sequences, candidates, flank)
    pattern = shape.pattern(kmer.code, size)
    core = flank + np.flatnonzero(pattern < size)
    mismatches = (letters[:, core] != pattern[pattern < size]).sum(axis=1)
    is_match, windows = mismatches <= kmer.family.mismatches, sequences.kmers.windows(shape).sum() * sequences.strands

    is_site = _best_of_overlapping(candidates, -mismatches.astype(np.float64), is_match)
    columns, is_informative = _choose_columns(letters[is_site], is_inside[is_site], background, core, widths)
    for _ in range(ROUNDS):
        fits = is_inside[:, columns].all(axis=1)
        if not (fits & is_match).any():
            break
        odds = _site_odds(letters[:, columns], is_informative, is_site, background, windows)
        # A site is likelier than not; but a weak motif keeps the better half of its k-mer's matches.
        is_likely = (odds > 0) | (is_match & (odds >= np.median(odds[is_match & fits])))
        is_site = _best_of_overlapping(candidates, odds, fits & is_likely)
        columns, is_informative = _choose_columns(letters[is_site], is_inside[is_site], background, core, widths)
    sites = candidates.take(is_site & is_inside[:, columns].all(axis=1))
    return sites.widened(flank - columns.start, columns.stop - flank - shape.span)


def _letters_around(sequences: EncodedSequences, sites: Sites, flank: int) -> tuple[Codes, Flags]:
    """The letters of each site and its flanks; and where its sequence has a letter at all, masked or not."""
    size, wide = sequences.alphabet.size, sites.widened(flank, flank)
    margin = 2 * wide.width
    padded = (np.pad(codes, margin, constant_values=size) for codes in (sequences.codes, sequences.unmasked))
    counted, given = (site_letters(codes, wide.starts + margin, wide.reverse, wide.width) for codes in padded)
    is_inside, middle = given < size, wide.width // 2
    for outwards in (is_inside[:, middle:], is_inside[:, middle::-1]):
        np.logical_and.accumulate(outwards, axis=1, out=outwards)
    return np.where(is_inside, counted, size), is_inside


def _choose_columns(
    letters: Codes, is_inside: Flags, background: Background, core: Indices, widths: Sequence[int]
) -> tuple[slice, Flags]:
    """The run of columns around the core, of an allowed width, that has most evidence; and which are informative."""
    counts, frequencies, log_gamma = (
        letter_counts(letters, background.size),
        background.frequencies,
        np.vectorize(math.lgamma),
    )
    totals = counts.sum(axis=1)
    # The log Bayes factor of a column with frequencies of its own, under a Dirichlet prior worth one site
    evidence = (log_gamma(counts + frequencies) - log_gamma(frequencies) - counts * np.log(frequencies)).sum(axis=1)
    evidence -= log_gamma(totals + 1)
    ratios = (counts * np.log(np.maximum(counts, 1) / np.maximum(totals[:, None], 1) / frequencies)).sum(axis=1)
    evidence[ratios < MIN_INFORMATION * len(letters)] = -np.inf
    # A column is informative or not at even odds, and loses the sites whose sequences end before it.
    gains = np.logaddexp(0, evidence) - math.log(2) - MIN_INFORMATION * (~is_inside).sum(axis=0)
    is_written_n = np.sort(counts)[:, background.size // 2 :].sum(axis=1) <= 0.75 * totals  # as in the consensus
    can_end, is_informative = (evidence > MIN_EDGE_EVIDENCE) & ~is_written_n, evidence > 0
    can_end[core] = is_informative[core] = True

    firsts, lasts = np.indices((core[0] + 1, len(gains))).reshape(2, -1)
    is_allowed = (lasts >= core[-1]) & np.isin(lasts + 1 - firsts, widths)
    if (ends_well := is_allowed & can_end[firsts] & can_end[lasts]).any():
        is_allowed = ends_well
    sums = np.append(0, np.cumsum(gains))
    best = np.where(is_allowed, sums[lasts + 1] - sums[firsts], -np.inf).argmax()
    columns = slice(int(firsts[best]), int(lasts[best]) + 1)
    return columns, is_informative[columns]


def _site_odds(letters: Codes, is_informative: Flags, is_site: Flags, background: Background, windows: int) -> Floats:
    """ln(odds that each row is a site), after some steps of EM that start from the rows that are sites so far."""
    frequencies = background.frequencies
    # The PWM takes no credit for what the Markov chain explains, such as runs of A.
    by_chain = background.word_log_probabilities(letters) - np.append(np.log(frequencies), 0)[letters].sum(axis=1)
    letters, weights = letters[:, is_informative], is_site.astype(np.float64)
    for smoothing in SMOOTHINGS:
        log_ratios = held_out_log_odds(letters, weights, frequencies, PSEUDOCOUNT + smoothing * weights.sum())
        odds: Floats = log_ratios - by_chain + math.log(max(weights.sum(), is_site.sum()) / windows)
        weights = np.exp(-np.logaddexp(0, -odds))
    return odds.round(6)  # so that equal sites tie


def _best_of_overlapping(sites: Sites, scores: Floats, is_eligible: Flags) -> Flags:
    """The eligible sites, which are in order, that no better one overlaps."""
    indices, is_kept = np.flatnonzero(is_eligible), is_eligible.copy()
    starts, scores = sites.starts[indices], scores[indices]
    for distance in range(1, len(indices)):
        lefts = np.flatnonzero(starts[distance:] - starts[:-distance] < sites.width)
        if not len(lefts):
            break
        is_kept[indices[np.where(scores[lefts] < scores[lefts + distance], lefts, lefts + distance)]] = False
    return is_kept
