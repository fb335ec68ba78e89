"""Motifs that a user proposes for EM to start from: a consensus, sites, or matrices."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from microarray.core.arrays import Floats
from microarray.core.errors import InputError
from microarray.core.motif import Motif
from microarray.core.parameters import Proposal
from microarray.core.sequences import Alphabet, Sequences, SequencesLike
from microarray.motif.common.given import as_motifs, require_alphabet
from microarray.motif.common.pwm.evidence import Fit, choose_width, fit_pwm
from microarray.motif.common.pwm.starts import WIDTH_STEPS
from microarray.motif.common.pwm.target import Target

AMBIGUOUS_BASES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "N": "ACGT"}
AMBIGUOUS_BASES |= {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG"}
BACKGROUND_FRACTION = 0.2  # a letter of a consensus then has about 0.85, near the 0.9 of the prior's one-base columns

Proposed = str | Motif | Sequence[Motif] | SequencesLike
Start = Annotated[
    Proposed | None,
    Proposal("Start from this in place of a search: a consensus such as TGASTCA, a motif file or a file of sites."),
]


def proposed_pwms(start: Proposed, alphabet: Alphabet) -> list[Floats]:
    """The letter frequencies of each proposed motif."""
    items: list[Any]
    if isinstance(start, Sequences):
        items = list(start.texts)
    else:
        items = (
            [start] if isinstance(start, str | Motif) else list(start.values() if isinstance(start, Mapping) else start)
        )
    if items and all(isinstance(item, str) for item in items):
        matrices = [_of_sites(items, alphabet)]
    elif items and all(isinstance(item, Motif) for item in items):
        require_alphabet(as_motifs(items), alphabet, "the sequences are")
        matrices = [np.asarray(motif.matrix, float) for motif in items]
    else:
        raise InputError("the start must be a consensus, some sites or some motifs")
    if min(map(len, matrices)) < 2:
        raise InputError("the start must be at least 2 letters wide")
    return matrices


def _of_sites(sites: list[str], alphabet: Alphabet) -> Floats:
    if len(lengths := set(map(len, sites))) > 1:
        raise InputError(f"the start's sites must be of one length, and they are from {min(lengths)} to {max(lengths)}")
    rows = {letter: _row_of(letter, alphabet) for letter in sorted(set("".join(sites)))}
    matrix: Floats = np.mean([[rows[letter] for letter in site] for site in sites], axis=0)
    return matrix


def _row_of(letter: str, alphabet: Alphabet) -> Floats:
    ambiguous = AMBIGUOUS_BASES if alphabet.is_nucleic else {"X": alphabet.letters}
    codes = alphabet.encode(ambiguous.get(letter.upper(), letter).encode("ascii", "replace"))
    if codes.max() >= alphabet.size:
        raise InputError(f"the start holds {letter!r}, which is not a letter of {alphabet.name}")
    return np.bincount(codes, minlength=alphabet.size) / len(codes)


def at_width(pwm: Floats, width: int, frequencies: Floats) -> Floats:
    """A PWM between columns of background, or cut to its most informative run; mixed with enough background that EM
    may leave it.
    """
    if (spare := width - len(pwm)) >= 0:
        blank = np.tile(frequencies, (spare, 1))
        pwm = np.vstack([blank[: spare // 2], pwm, blank[spare // 2 :]])
    first = np.convolve((pwm**2).sum(axis=1), np.ones(width), "valid").argmax()
    return (1 - BACKGROUND_FRACTION) * pwm[first : first + width] + BACKGROUND_FRACTION * frequencies


def proposed_starts(target: Target, pwms: Sequence[Floats], palindrome: bool) -> list[Fit]:
    """Each proposed motif as each kind of motif, resized if there are other widths to choose from than their own."""
    kinds, starts = [kind for kind in target.kinds if kind and kind.palindrome == palindrome], []
    for proposed, kind in itertools.product(pwms, kinds):
        width = min(target.widths, key=lambda width: abs(width - len(proposed)))
        start = fit_pwm(target, kind, at_width(proposed, width, target.frequencies), len(target) / 2, iterations=1)
        if len(target.widths) > 1 and not set(target.widths) <= set(map(len, pwms)):
            start = choose_width(target, kind, start, WIDTH_STEPS)
        starts.append(start)
    return starts
