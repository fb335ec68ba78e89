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
from microarray.motif.common.pwm.alignment import without_overlaps
from microarray.motif.common.pwm.evidence import SITE_PENALTY, best_frame
from microarray.motif.common.pwm.priors import kinds_of_motif
from microarray.motif.common.sites import leave_one_out_log_odds, letter_counts, site_letters
from microarray.motif.scanning import windows_above

FLANK = 12  # columns to look at on each side: the other half of a bacterial site lies within a turn of the helix
LOST_SITE_PENALTY = 0.17  # nats (a quarter of a bit), for each site whose sequence ends before a column
# For each round and step of EM, the background's weight in the PWM, against the sites'. A PWM of exact matches would
# never let in another k-mer, so it starts smooth and ends sharp. Checked with benchmarks/accuracy_finders.py.
SMOOTHINGS, PSEUDOCOUNT = ((0.3, 0.1, 0.03), (0.03, 0.01, 0.0), (0.0, 0.0)), 0.25
MIN_CANDIDATE_ODDS = 0.02  # of being a site, under the smoothest PWM; EM then decides


class Sites(NamedTuple):
    """Sites of one width, by their leftmost positions and strands."""

    starts: Indices
    reverse: Flags
    width: int

    def take(self, chosen: Flags | Indices) -> "Sites":
        """Some of the sites."""
        return Sites(self.starts[chosen], self.reverse[chosen], self.width)

    def widened(self, before: int, after: int) -> "Sites":
        """With more columns (or fewer, if negative) before and after as the motif reads."""
        return Sites(self.starts - np.where(self.reverse, after, before), self.reverse, self.width + before + after)

    @property
    def keys(self) -> Indices:
        """One number for each, in the order of their positions."""
        return 2 * self.starts + self.reverse


def matches_of(sequences: EncodedSequences, kmer: Kmer) -> Sites:
    """The windows that match a k-mer. One that matches on both strands is listed once."""
    codes = matching_codes(kmer.family, np.array([kmer.code]), sequences.alphabet.size)[0]
    starts, reverse = sequences.kmers.find(kmer.family.shape, codes)
    return Sites(starts, reverse, kmer.family.shape.span).take(np.diff(starts, prepend=-1) > 0)


def merge_into_pwm(sequences: EncodedSequences, kmer: Kmer, widths: Sequence[int]) -> Sites:
    """The sites of the motif around a k-mer, at one of the widths.

    They are chosen among the windows within one mismatch of the k-mer, and then also among those that the PWM finds.
    """
    shape, size, background = kmer.family.shape, sequences.alphabet.size, sequences.background
    flank, pattern = max(FLANK, widths[0] - shape.span), shape.pattern(kmer.code, size)
    core, windows = flank + np.flatnonzero(pattern < size), sequences.kmers.windows(shape).sum() * sequences.strands
    similar = with_one_mismatch(np.array([kmer.code]), size, shape.k)[0]
    candidates, sites = Sites(*sequences.kmers.find(shape, similar), shape.span), matches_of(sequences, kmer)
    sites = sites.take(without_overlaps(sites.starts, np.zeros(len(sites.starts)), shape.span))

    for finished, smoothings in enumerate([*SMOOTHINGS, ()]):
        letters, is_inside = _letters_around(sequences, sites, flank)
        columns, is_informative = _choose_columns(letters, is_inside, background, core, widths)
        before, after = flank - columns.start, columns.stop - flank - shape.span
        final = sites.take(np.flatnonzero(is_inside[:, columns].all(axis=1))).widened(before, after)
        if not smoothings or not len(final.starts):
            break
        if finished == 1 and before + after:  # with flanks, a site may differ from the k-mer in several letters
            found = _windows_like(sequences, letters[:, columns], is_informative, windows).widened(-before, -after)
            keys = np.union1d(candidates.keys, found.keys)
            candidates = Sites(keys // 2, keys % 2 == 1, shape.span)
        letters, is_inside = _letters_around(sequences, candidates, flank)
        fits = np.flatnonzero(is_inside[:, columns].all(axis=1))
        candidates, letters = candidates.take(fits), letters[fits]
        odds = _site_odds(
            letters[:, columns], is_informative, np.isin(candidates.keys, sites.keys), background, windows, smoothings
        )
        is_site = _are_sites(odds, (letters[:, core] != pattern[pattern < size]).sum(axis=1), kmer.family.mismatches)
        sites = candidates.take(is_site)
        sites = sites.take(without_overlaps(sites.starts, odds[is_site], shape.span))
    return final


def _are_sites(odds: Floats, mismatches: Indices, allowed: int) -> Flags:
    """A site is likelier than not, or else is an exact match of the k-mer, or among the better half of its matches.

    The p-value rests on those matches, so a weak motif must not drift away from them.
    """
    is_match = mismatches <= allowed
    median = np.median(odds[is_match]) if is_match.any() else 0
    are_sites: Flags = (odds > 0) | (mismatches == 0) | (is_match & (odds >= median))
    return are_sites


def _windows_like(sequences: EncodedSequences, letters: Codes, is_informative: Flags, windows: int) -> Sites:
    """The windows to which the PWM of some sites gives a fair probability of being sites."""
    frequencies = sequences.background.frequencies
    counts = letter_counts(letters, len(frequencies)) + (PSEUDOCOUNT + SMOOTHINGS[0][0] * len(letters)) * frequencies
    log_odds = np.log(counts / counts.sum(axis=1, keepdims=True) / frequencies) * is_informative[:, None]
    min_score = math.log(MIN_CANDIDATE_ODDS * windows / len(letters))
    return Sites(*windows_above(log_odds, min_score, sequences.codes, sequences.both_strands)[:2], len(log_odds))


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
    counts, kind = letter_counts(letters, background.size), kinds_of_motif(background.frequencies).pwm
    by_pwm = kind.columns.posterior(counts)[0]
    gains = by_pwm - counts @ np.log(background.frequencies) - SITE_PENALTY * len(letters)
    gains -= LOST_SITE_PENALTY * (~is_inside).sum(axis=0)
    commoner_half = np.sort(counts)[:, background.size // 2 :].sum(axis=1)
    is_written_n = commoner_half <= 0.75 * counts.sum(axis=1)  # in the consensus, by Cavener's rule
    is_informative = gains > 0
    gains[is_written_n & is_informative] = 0  # such a column helps to score sites, but never widens a motif
    gains[core], is_informative[core] = np.abs(gains).sum() + len(gains), True  # the k-mer's own columns always stay
    first, pwm = best_frame(kind, counts, by_pwm - gains, tuple(width for width in widths if width <= len(counts)))
    return slice(first, first + len(pwm)), is_informative[first : first + len(pwm)]


def _site_odds(
    letters: Codes,
    is_informative: Flags,
    is_site: Flags,
    background: Background,
    windows: int,
    smoothings: Sequence[float],
) -> Floats:
    """ln(odds that each row is a site), after some steps of EM that start from the rows that are sites so far."""
    frequencies = background.frequencies
    # The PWM takes no credit for what the Markov chain explains, such as runs of A.
    by_chain = background.log_probabilities(letters) - np.append(np.log(frequencies), 0)[letters].sum(axis=1)
    letters, weights = letters[:, is_informative], is_site.astype(np.float64)
    for smoothing in smoothings:
        log_ratios = leave_one_out_log_odds(letters, weights, frequencies, PSEUDOCOUNT + smoothing * weights.sum())
        odds: Floats = log_ratios - by_chain + math.log(max(weights.sum(), is_site.sum()) / windows)
        weights = np.exp(-np.logaddexp(0, -odds))
    return odds.round(6)  # so that equal sites tie
