"""From a word and those that overlap it to one alignment of sites, with the flanks that they share."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Codes, Flags, Floats, Indices
from microarray.motif._strings.counting import Segments
from microarray.motif._strings.words import Family, Word
from microarray.motif.common.background import Background
from microarray.motif.common.overlaps import Overlap, overlap
from microarray.motif.common.search import Search
from microarray.motif.common.sites import HASH_BASE, held_out_log_odds, letter_counts, site_letters
from microarray.native.threads import map_tasks

MOST_MERGED = 30
PSEUDOCOUNT = 0.25  # in all, for a column
REACH = 12  # flanking columns to look at, on each side
LEAST_FLANK_NATS = 0.17  # for each site
FEWEST_UNANIMOUS = 5  # sites
GAP_DISCOUNT = 0.5  # a dull column between telling ones costs less than an edge must earn
SMOOTHINGS = ((0.3, 0.1, 0.03), (0.03, 0.01, 0.0))  # share of background in the matrix, at each step of two fits


class Alignment(NamedTuple):
    """Sites of one width, by their leftmost positions and strands."""

    starts: Indices
    reverse: Flags
    width: int

    def take(self, chosen: Flags | Indices) -> "Alignment":
        """Some of the sites."""
        return Alignment(self.starts[chosen], self.reverse[chosen], self.width)

    def widened(self, before: int, after: int) -> "Alignment":
        """With more columns, before and after as the motif reads."""
        return Alignment(self.starts - np.where(self.reverse, after, before), self.reverse, self.width + before + after)

    def mostly_forward(self) -> "Alignment":
        """Turned round if clearly more of the sites lie on the reverse strand."""
        excess = 2 * int(self.reverse.sum()) - len(self.reverse)
        return self._replace(reverse=~self.reverse) if excess > 2 * math.sqrt(len(self.reverse)) else self


class Pool(NamedTuple):
    """The possible sites, in order of position: the matches of a seed word and of the words that overlap it."""

    cores: Alignment  # where the seed lies
    reach: int  # columns on each side of the core, in `letters` and `is_real`
    letters: Codes  # those that count
    is_real: Flags  # whether the sequence has a letter there, masked or not
    agreement: Indices  # letters in common with the seed
    lots: Floats  # to break ties, as between the strands of a palindrome, without favouring a letter or strand


def merge_words(
    search: Search, segments: Segments, seed: Word, others: Sequence[Word], widths: Sequence[int], threads: int
) -> tuple[Alignment, Alignment]:
    """The sites of the motif around a seed word, at one of the widths; and every match of the seed."""
    pool = possible_sites(search, segments, seed, others, max(REACH, widths[0] - seed.family.span), threads)
    is_match = pool.agreement >= seed.family.letters - seed.family.mismatches
    is_exact = pool.agreement == seed.family.letters
    seed_columns = pool.reach + np.flatnonzero(seed.pattern < search.alphabet.size)
    windows = segments.windows(seed.family.span).sum() * (1 + search.both_strands)

    chosen = _best_of_overlapping(pool.cores, pool.agreement + pool.lots, is_match)
    columns, telling = choose_columns(search, pool, chosen, seed_columns, widths)
    for smoothings in SMOOTHINGS:
        fits = pool.is_real[:, columns].all(axis=1)
        if not (fits & is_match).any():
            break
        odds = site_odds(search.background, pool.letters[:, columns], telling, chosen, windows, smoothings)
        # Likelier a site than not; but a weak motif keeps the better half of its seed's matches.
        is_site = is_exact | (odds > 0) | (is_match & (odds > np.median(odds[is_match & fits]) - 1e-9))
        chosen = _best_of_overlapping(pool.cores, odds + pool.lots, fits & is_site)
        columns, telling = choose_columns(search, pool, chosen, seed_columns, widths)
    sites = pool.cores.take(chosen & pool.is_real[:, columns].all(axis=1))
    sites = sites.widened(pool.reach - columns[0], columns[-1] - seed_columns[-1])
    return sites.mostly_forward(), pool.cores.take(is_match)


def possible_sites(
    search: Search, segments: Segments, seed: Word, others: Sequence[Word], reach: int, threads: int
) -> Pool:
    """The matches of the seed, and of the best of the other words that overlap it."""
    pattern, size = seed.pattern, search.alphabet.size
    overlaps = ((word, overlap(pattern, word.pattern, size, search.both_strands)) for word in others)
    merged = itertools.islice(((word, place) for word, place in overlaps if place), MOST_MERGED)
    cores = occurrences(segments, seed, [(seed, Overlap(0, False)), *merged], threads)
    letters, is_real = _contexts(search, cores.widened(reach, reach))
    core = letters[:, reach:-reach]
    agreement = ((core == pattern) & (pattern < size)).sum(axis=1) * (core < size).all(axis=1)
    lots = (letters @ np.cumprod(np.full(letters.shape[1], HASH_BASE))) % 1009 * 1e-9
    return Pool(cores, reach, letters, is_real, agreement, lots)


def occurrences(segments: Segments, seed: Word, words: Sequence[tuple[Word, Overlap]], threads: int) -> Alignment:
    """Where the seed would lie, for each match of some words that overlap it; in order, and each place once."""
    by_family: dict[Family, list[tuple[Word, Overlap]]] = defaultdict(list)
    for word, place in words:
        by_family[word.family].append((word, place))

    def of_family(family: Family) -> list[Indices]:
        """Twice each start, plus 1 on the reverse strand."""
        members, found = by_family[family], []
        matches = family.matches(np.array([word.value for word, _ in members]))
        positions, values = segments.find(family, matches.ravel())
        for (_, place), by_strand in zip(members, matches, strict=True):
            for turned, wanted in enumerate(by_strand):
                reverse = bool(turned) != place.reverse
                shift = seed.family.span - family.span - place.shift if reverse else place.shift
                found.append(2 * (positions[family.marks(wanted)[values]] - shift) + reverse)
        return found

    keys = np.sort(np.concatenate([part for parts in map_tasks(of_family, by_family, threads) for part in parts]))
    keys = keys[np.diff(keys, prepend=keys[:1] - 1) > 0]
    return Alignment(keys // 2, keys % 2 == 1, seed.family.span)


def _contexts(search: Search, sites: Alignment) -> tuple[Codes, Flags]:
    """The letters that count in each site, and where its sequence has a letter at all, masked or not."""
    size, margin = search.alphabet.size, 2 * sites.width
    padded = (np.pad(codes, margin, constant_values=size) for codes in (search.codes, search.sequences.codes))
    counted, given = (site_letters(codes, sites.starts + margin, sites.reverse, sites.width) for codes in padded)
    is_real, middle = given < size, sites.width // 2
    for outwards in (is_real[:, middle:], is_real[:, middle::-1]):
        np.logical_and.accumulate(outwards, axis=1, out=outwards)
    return np.where(is_real, counted, size), is_real


def _best_of_overlapping(sites: Alignment, scores: Floats, eligible: Flags) -> Flags:
    """The eligible sites, which are sorted, that no better one overlaps."""
    indices = np.flatnonzero(eligible)
    starts, scores, kept = sites.starts[indices], scores[indices], eligible.copy()
    for distance in range(1, len(indices)):
        lefts = np.flatnonzero(starts[distance:] - starts[:-distance] < sites.width)
        if not len(lefts):
            break
        kept[indices[np.where(scores[lefts] < scores[lefts + distance], lefts, lefts + distance)]] = False
    return kept


def choose_columns(
    search: Search, pool: Pool, chosen: Flags, seed_columns: Indices, widths: Sequence[int]
) -> tuple[Indices, Flags]:
    """The run of columns, of an allowed width, that gains most and loses few sites; and which of them tell."""
    counts = letter_counts(pool.letters[chosen], search.alphabet.size)
    gains = column_gains(counts, search.background.frequencies, int(chosen.sum()))
    telling = gains > 0
    telling[seed_columns] = True
    gains = np.where(gains > 0, gains, GAP_DISCOUNT * gains) - (1 - pool.is_real[chosen].mean(axis=0))
    # A letter of the seed stays, unless its sites turn out to have any letter there.
    gains[seed_columns] = np.where(_is_definite(counts[seed_columns]), len(gains), -0.1)
    totals = np.concatenate([[0], np.cumsum(gains)])
    starts, ends = np.ix_(np.arange(len(totals)), np.arange(len(totals)))
    by_bounds = np.where(np.isin(ends - starts, widths), totals[ends] - totals[starts], -np.inf)
    columns = np.arange(*divmod(int(by_bounds.argmax()), len(totals)))
    return columns, telling[columns]


def column_gains(counts: Floats, frequencies: Floats, sites: int) -> Floats:
    """Each column's log likelihood ratio against the background, in units of what a flank must reach, less 1."""
    expected = np.maximum(counts.sum(axis=1, keepdims=True), 1) * frequencies
    ratios = (counts * np.log(np.maximum(counts, 1e-12) / expected)).sum(axis=1)
    freedom = len(frequencies) - 1
    by_chance = freedom / 2 + 4.5 * math.sqrt(freedom / 2)  # passed by about one column in 300
    gains: Floats = ratios / max(by_chance, LEAST_FLANK_NATS * sites) - 1
    if sites >= FEWEST_UNANIMOUS:  # so few sites cannot reach that ratio, yet agree by chance as seldom
        gains = np.where(counts.max(axis=1) == sites, np.maximum(gains, 0.1), gains)
    return np.where(_is_definite(counts), gains, np.minimum(gains, -0.1))


def _is_definite(counts: Floats) -> Flags:
    """Whether half of the alphabet makes up over three quarters of each column, so that it is not written N."""
    is_definite: Flags = np.sort(counts)[:, counts.shape[1] // 2 :].sum(axis=1) > 0.75 * counts.sum(axis=1)
    return is_definite


def site_odds(
    background: Background, letters: Codes, telling: Flags, chosen: Flags, windows: int, smoothings: Sequence[float]
) -> Floats:
    """ln(odds that each row is a site), after a step of EM for each smoothing, starting from the chosen rows."""
    frequencies = background.frequencies
    # The matrix takes no credit for what the chain explains, such as runs of A.
    chain_bonus = background.word_log_probabilities(letters) - np.append(np.log(frequencies), 0)[letters].sum(axis=1)
    letters, weights = letters[:, telling], chosen.astype(np.float64)
    for smoothing in smoothings:
        log_ratios = held_out_log_odds(letters, weights, frequencies, PSEUDOCOUNT + smoothing * weights.sum())
        site_share = max(weights.sum(), chosen.sum()) / windows
        odds: Floats = log_ratios - chain_bonus + math.log(site_share)
        weights = np.exp(-np.logaddexp(0, -odds))
    return odds
