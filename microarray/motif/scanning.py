"""The sites of given motifs in sequences, with exact p-values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from microarray.core.arrays import Codes, Flags, Floats, Indices, Sheet
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.method import method
from microarray.core.motif import Motif
from microarray.core.parameters import Choice, Number, Threads
from microarray.core.phrases import counted, listed
from microarray.core.progress import Progress, silent
from microarray.core.result import Result
from microarray.core.sequences import Sequences, SequencesLike, as_sequences
from microarray.motif import _scanning
from microarray.motif.common.given import MotifsLike, as_motifs, require_alphabet
from microarray.motif.common.inputs import searches_both_strands
from microarray.motif.common.settings import MaskLowercase, Strand
from microarray.motif.common.sites import site_letters
from microarray.native.threads import check_interrupt, map_tasks, thread_count

STEPS_PER_BIT = 1000  # scores are whole numbers of steps, so that their distribution is exact
PRIOR_LETTERS = 25  # of each kind, which keep the background of a short input near uniform
_CHUNK = 2**18  # windows
_BYTES_PER_SITE = 400  # once it is a line of text


class Hit(NamedTuple):
    """One site. `start` and `end` count from 1, inclusive, on the sequence as given."""

    motif: str
    sequence: str
    start: int
    end: int
    strand: str
    score: float  # log2 odds against the background
    p_value: float  # of one window on one strand
    site: str  # read along the motif


class _Sites(NamedTuple):
    """Those of one motif. `starts` are places in the packed sequences."""

    starts: Indices
    is_reverse: Flags
    scores: Floats
    p_values: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Hits(Result):
    """Sites by motif, sequence and position. It reads as a list of `Hit`; `sheet` has the same as columns."""

    motifs: Sequence[Motif]
    sequences: Sequences
    by_motif: Sequence[_Sites]
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'site')} of {counted(len(self.motifs), 'motif')}>"

    def __len__(self) -> int:
        return sum(len(sites.starts) for sites in self.by_motif)

    def __iter__(self) -> Iterator[Hit]:
        return map(Hit._make, zip(*self.sheet.values(), strict=True))

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        cells = [column[index] for column in self.sheet.values()]
        return list(map(Hit._make, zip(*cells, strict=True))) if isinstance(index, slice) else Hit._make(cells)

    def _sheets(self) -> Mapping[str, Sheet]:
        return {"sites.tsv": self.sheet}

    @cached_property
    def sheet(self) -> Sheet:
        """The columns of `sites.tsv`."""
        columns: dict[str, list[Any]] = {field: [] for field in Hit._fields}
        for motif, sites in zip(self.motifs, self.by_motif, strict=True):
            owners = np.searchsorted(self.sequences.offsets, sites.starts, side="right") - 1
            starts = sites.starts - self.sequences.offsets[owners]
            letters = site_letters(self.sequences.codes, sites.starts, sites.is_reverse, motif.width)
            text = self.sequences.alphabet.decode(letters)
            columns["motif"] += [motif.name] * len(starts)
            columns["sequence"] += map(self.sequences.names.__getitem__, owners.tolist())
            columns["start"] += (starts + 1).tolist()
            columns["end"] += (starts + motif.width).tolist()
            columns["strand"] += np.where(sites.is_reverse, "-", "+").tolist()
            columns["score"] += sites.scores.tolist()
            columns["p_value"] += sites.p_values.tolist()
            columns["site"] += (text[place : place + motif.width] for place in range(0, len(text), motif.width))
        return columns


@method("Staden 1989, Computer Applications in the Biosciences")
def scan(
    motifs: MotifsLike,
    sequences: SequencesLike,
    *,
    p_value: Annotated[float, Number("List the windows whose p-value is at most this.", 1e-300, 1)] = 1e-4,
    background: Annotated[
        str,
        Choice(
            "Letter frequencies to score against: the sequences' own, those stored with each motif, or equal ones.",
            ("sequences", "motif", "even"),
        ),
    ] = "sequences",
    pseudocount: Annotated[float, Number("Sites' worth of background to add to each motif.", 1e-6, 1e6)] = 0.1,
    strand: Strand = None,
    mask_lowercase: MaskLowercase = False,
    threads: Threads = None,
    progress: Progress = silent,
) -> Hits:
    """List the sites of motifs in sequences.

    A window's score is its log2 odds, motif against background. Its p-value is the exact probability that a window of
    random letters scores as much; it is not corrected for the number of windows.

    >>> motif = Motif("gata", np.eye(4)[[2, 0, 3, 0, 0, 2]], site_count=20)
    >>> [hit[1:5] for hit in scan(motif, {"up": "ccGATAAGcc", "down": "CTTATC"}, p_value=0.001)]
    [('up', 3, 8, '+'), ('down', 1, 6, '-')]
    """
    given, sequences = as_motifs(motifs), as_sequences(sequences)
    if not len(sequences):
        raise InputError("there are no sequences")
    alphabet = sequences.alphabet
    require_alphabet(given, alphabet, "the sequences are")
    both_strands = searches_both_strands(alphabet, strand)
    codes = (
        np.where(sequences.lowercase, np.uint8(alphabet.size), sequences.codes) if mask_lowercase else sequences.codes
    )
    expected = p_value * len(codes) * len(given) * (1 + both_strands)
    require_memory(_BYTES_PER_SITE * expected, f"listing about {expected:,.0f} sites", "lower the p-value")
    common = _composition(codes, alphabet.size) if background == "sequences" else np.ones(alphabet.size)

    def scan_motif(motif: Motif) -> tuple[_Sites, bool]:
        frequencies = np.maximum(motif.letter_frequencies, 1e-6) if background == "motif" else common
        frequencies = frequencies + frequencies[::-1] if both_strands else frequencies
        scorer = _Scorer(motif, frequencies / frequencies.sum(), pseudocount, p_value)
        return scorer.sites_in(codes, both_strands), scorer.budget < 0

    found = map_tasks(scan_motif, given, thread_count(threads), progress=progress, stage="Scanning")
    weak = [motif.name for motif, (_, is_weak) in zip(given, found, strict=True) if is_weak]
    note = f"{counted(len(weak), 'motif')} too short for even a perfect site to reach p = {p_value:g}: {listed(weak)}"
    return Hits(given, sequences, [sites for sites, _ in found], (note,) if weak else ())


def _composition(codes: Codes, letters: int) -> Floats:
    counts = np.full(letters, float(PRIOR_LETTERS))
    _scanning.count_letters(codes, counts)
    return counts


class _Scorer:
    """A PWM as what each letter loses from its position's best score. A site loses at most `budget` in all."""

    def __init__(self, motif: Motif, background: Floats, pseudocount: float, p_value: float) -> None:
        sites = max(motif.site_count, 1)
        frequencies = (np.asarray(motif.matrix) * sites + pseudocount * background) / (sites + pseudocount)
        self.best, self.losses = _as_losses(np.log2(frequencies / background))
        self.p_values = self._upper_tail(background, p_value)
        self.budget = int(np.searchsorted(self.p_values, p_value * (1 + 1e-12), side="right")) - 1

    def _upper_tail(self, background: Floats, p_value: float) -> Floats:
        """The probability of losing at most each amount, as far as is needed to pass `p_value`."""
        every = int(self.losses.max(axis=1).sum()) + 1
        size = 16 * STEPS_PER_BIT
        while True:
            check_interrupt()
            probabilities = np.empty(min(size, every))
            _scanning.loss_probabilities(self.losses, background, probabilities)
            if size >= every or probabilities.sum() > p_value:
                return probabilities.cumsum().clip(max=1)
            size *= 2

    def sites_in(self, codes: Codes, both_strands: bool) -> _Sites:
        starts, reverse, losses = _windows_within(self.losses, self.budget, codes, both_strands)
        return _Sites(starts, reverse, (self.best - losses) / STEPS_PER_BIT, self.p_values[losses])


def windows_above(
    log_odds: Floats, min_score: float, codes: Codes, both_strands: bool
) -> tuple[Indices, Flags, Floats]:
    """The start, in order, the strand and the score of each window that scores at least so much, to within rounding."""
    best, losses = _as_losses(log_odds)
    starts, reverse, lost = _windows_within(losses, int(best - min_score * STEPS_PER_BIT // 1), codes, both_strands)
    return starts, reverse, (best - lost) / STEPS_PER_BIT


def _as_losses(log_odds: Floats) -> tuple[int, NDArray[np.int32]]:
    """In whole steps, a PWM's best score, and what each letter loses from the best of its position."""
    steps = np.rint(STEPS_PER_BIT * log_odds).astype(np.int32, order="C")
    return int(steps.max(axis=1).sum()), steps.max(axis=1, keepdims=True) - steps


def _windows_within(
    losses: NDArray[np.int32], budget: int, codes: Codes, both_strands: bool
) -> tuple[Indices, Flags, Indices]:
    """The start, strand and loss of each window that loses at most `budget`."""
    matrices = np.array([losses, losses[::-1, ::-1]][: 1 + both_strands])
    room = np.empty((len(matrices) * min(_CHUNK, len(codes)), 3), np.int32)
    found = [np.empty((0, 3), np.intp)]
    for first in range(0, len(codes) if budget >= 0 else 0, _CHUNK):
        check_interrupt()
        chunk = codes[first : first + _CHUNK + len(losses) - 1]
        found.append(np.add(room[: _scanning.find_sites(chunk, matrices, budget, room)], [first, 0, 0]))
    sites = np.concatenate(found)
    starts, strands, lost = sites[np.argsort(sites[:, 0], kind="stable")].T
    return starts, strands == 1, lost
