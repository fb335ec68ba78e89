"""From the positions that a finder chose to the `Motif` that a user gets."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from microarray.core.arrays import Codes, Flags, Floats, Indices, Sheet
from microarray.core.motif import Motif, Motifs, Site
from microarray.motif.common import _letters
from microarray.motif.common.encoded import EncodedSequences

SMALLEST_P_VALUE = 1e-300  # the score `log10_p_value` goes further
PSEUDOCOUNT = 1.0  # in all, for a column, in the sites' scores
_COMPLEMENTS = np.array([3, 2, 1, 0, 4], np.uint8)


def build_motif(
    sequences: EncodedSequences,
    starts: Indices,
    reverse: Flags,
    width: int,
    log_p_value: float,
    *,
    posteriors: Floats | None = None,
    scores: Mapping[str, float] | None = None,
    columns: Indices | None = None,
) -> Motif:
    """The motif of some sites, given by their leftmost positions in `sequences.codes` and their strands.

    Their copies in shared stretches are listed too, but do not shape the PWM. `log_p_value` is the natural
    logarithm of the corrected p-value. In a motif with masked columns, only `columns` add to a site's score.
    """
    counts = letter_counts(site_letters(sequences.codes, starts, reverse, width), sequences.alphabet.size)
    frequencies = sequences.background.frequencies
    totals = counts.sum(axis=1, keepdims=True)
    matrix = np.where(totals > 0, counts / np.maximum(totals, 1), frequencies)
    log_odds = np.log2((counts + PSEUDOCOUNT * frequencies) / (totals + PSEUDOCOUNT) / frequencies)
    if columns is not None:
        log_odds[np.setdiff1d(np.arange(width), columns)] = 0

    sites = list_sites(sequences, starts, reverse, log_odds, posteriors)
    motif = Motif(
        "motif",
        matrix,
        len(sites),
        sequences.alphabet,
        sites,
        background=frequencies,
        scores=scores or {},
        both_strands=sequences.both_strands,
    )
    return with_p_value(motif, log_p_value)


def with_p_value(motif: Motif, log_p_value: float) -> Motif:
    """The motif with this natural logarithm of a p-value, capped at 1."""
    log_p_value = min(float(log_p_value), 0.0)
    scores = {**motif.scores, "log10_p_value": log_p_value / math.log(10)}
    return dataclasses.replace(motif, p_value=max(math.exp(log_p_value), SMALLEST_P_VALUE), scores=scores)


def log10_p_value(motif: Motif) -> float:
    """Tells apart even the motifs whose p-values are too small to write."""
    return motif.scores["log10_p_value"]


def ranked_motifs(
    sequences: EncodedSequences, motifs: Iterable[Motif], sheets: Mapping[str, Sheet] | None = None
) -> Motifs:
    """A finder's result: the motifs by rising p-value, named motif1, motif2 and so on."""
    ranked = sorted(motifs, key=log10_p_value)
    named = [dataclasses.replace(motif, name=f"motif{rank}") for rank, motif in enumerate(ranked, 1)]
    return Motifs(named, sequences.notes, sequences.procedure, sheets or {}, sequences=sequences.source)


def site_letters(codes: Codes, starts: Indices, reverse: Flags, width: int) -> Codes:
    """A row for each site, read along the motif."""
    letters: Codes = sliding_window_view(codes, width)[starts] if len(starts) else np.empty((0, width), np.uint8)
    letters[reverse] = _COMPLEMENTS.take(letters[reverse, ::-1])
    return letters


def letter_counts(letters: Codes, size: int, amounts: Floats | None = None) -> Floats:
    """A row for each column of the sites, which count once or by their amounts. Non-letters are not counted."""
    counts = np.zeros((letters.shape[1], size))
    _letters.count_columns(np.ascontiguousarray(letters), np.ones(len(letters)) if amounts is None else amounts, counts)
    return counts


def leave_one_out_log_odds(letters: Codes, amounts: Floats, frequencies: Floats, strength: float) -> Floats:
    """Each site's log odds against the letter frequencies, by the PWM of all the other sites.

    The sites count by their amounts, and each column has `strength` pseudocounts in all.
    """
    letters, log_odds = np.ascontiguousarray(letters), np.empty(len(letters))
    counts = letter_counts(letters, len(frequencies), amounts)
    _letters.leave_one_out(letters, amounts, counts, frequencies, strength, amounts.sum(), log_odds)
    return log_odds


def list_sites(
    sequences: EncodedSequences, starts: Indices, reverse: Flags, log_odds: Floats, posteriors: Floats | None
) -> list[Site]:
    """The sites in input order, with positions on the sequences as given; and their copies that still match."""
    source, width = sequences.source, len(log_odds)
    starts, reverse = sequences.in_source(starts, reverse, width)
    copy_starts, copy_reverse, copied = sequences.copies.of_sites(starts, reverse, width)
    originals = np.append(np.arange(len(starts)), copied)
    starts, reverse = np.append(starts, copy_starts), np.append(reverse, copy_reverse)
    letters = site_letters(source.codes, starts, reverse, width)
    scores = np.pad(log_odds, ((0, 0), (0, 1)))[np.arange(width), letters].sum(axis=1)
    is_listed = (scores >= scores[originals].min(initial=np.inf)) & (sequences.both_strands | ~reverse)
    order = np.flatnonzero(is_listed)[np.argsort(starts[is_listed], kind="stable")]
    starts, reverse, letters, scores = starts[order], reverse[order], letters[order], scores[order]
    text = sequences.alphabet.decode(letters.ravel())
    owners = np.searchsorted(source.offsets, starts, side="right") - 1
    firsts = starts - source.offsets[owners] + 1
    names = source.names
    fields = zip(
        [names[owner] for owner in owners.tolist()],
        firsts.tolist(),
        (firsts + width - 1).tolist(),
        np.where(reverse, "-", "+").tolist(),
        scores.tolist(),
        [text[at : at + width] for at in range(0, len(text), width)],
        [None] * len(starts) if posteriors is None else posteriors[originals[order]].tolist(),
        strict=True,
    )
    return list(map(partial(tuple.__new__, Site), fields))  # as `Site._make`, at half the cost
