"""The known motifs that each motif most resembles, with the statistics of Tomtom."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, groupby
from operator import attrgetter
from typing import Annotated, NamedTuple

import numpy as np

from microarray.core.arrays import Floats, Indices, Sheet
from microarray.core.errors import InputError
from microarray.core.limits import require_memory
from microarray.core.method import method
from microarray.core.motif import SIGNIFICANT, Motif
from microarray.core.parameters import Integer, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.result import Result
from microarray.motif import _comparison
from microarray.motif.common.given import MotifsLike, as_motifs, require_alphabet
from microarray.motif.common.inputs import searches_both_strands
from microarray.motif.common.overlaps import correlations
from microarray.motif.common.settings import Strand
from microarray.native.threads import map_tasks, thread_count

# The limits for a name. benchmarks/accuracy_names.py measures what they give.
MAX_E_VALUE = 0.5
SURE_E_VALUE = 1e-3  # so good a match names a motif even if one of the two is only a part of the other
ALIKE = 0.7  # the least correlation of two PWMs that stand for one motif
NEARLY_IDENTICAL = 0.9  # a correlation
NEAR_TIE = 10  # p-values within this factor do not tell two matches apart
MAX_NAMES = 3
PSEUDOFREQUENCY = 0.02  # in all, for a column: a library writes 0 for a letter that its few dozen sites lacked

MIN_NULL_COLUMNS = 1000
_POSITIONS_AT_ONCE = 512  # of the motifs in one compiled call, which takes a fraction of a second at most


class Match(NamedTuple):
    """The motif's first position lies `offset` after that of `known`, which strand "-" reverse-complements."""

    motif: Motif
    known: Motif
    p_value: float  # corrected for offsets and strands
    e_value: float  # times the size of the library
    offset: int
    strand: str
    overlap: int

    @property
    def label(self) -> str:
        """The name that people know the match by."""
        return self.known.description or self.known.name

    @property
    def correlation(self) -> float:
        """Of the two aligned PWMs, whole. Unlike the p-value, it counts what either has beyond the other."""
        uniform = 1 / self.motif.alphabet.size
        ours, theirs = (columns - uniform for columns in self._aligned_columns)
        norms = [np.linalg.norm(np.asarray(motif.matrix) - uniform) for motif in (self.motif, self.known)]
        return float((ours * theirs).sum() / (norms[0] * norms[1] or 1))

    @property
    def log_odds(self) -> float:
        """The mean score, in bits, that the known PWM gives the motif's sites."""
        ours, theirs = self._aligned_columns
        odds = (theirs * self.motif.alphabet.size + PSEUDOFREQUENCY) / (1 + PSEUDOFREQUENCY)
        return float((ours * np.log2(odds)).sum())

    @property
    def is_convincing(self) -> bool:
        """Whether the motif can take the known one's name without a question mark."""
        if self.e_value < SURE_E_VALUE:
            return True
        # A short PWM cannot reach a low E-value. It still counts if the two are nearly identical, or if the odds that
        # it gives the sites outweigh, twice over, the choice among all PWMs and both strands.
        library_size = self.e_value / self.p_value
        is_close = self.correlation >= NEARLY_IDENTICAL or self.log_odds > math.log2(4 * library_size)
        return self.correlation >= ALIKE and self.e_value < (MAX_E_VALUE if is_close else SIGNIFICANT)

    @property
    def _aligned_columns(self) -> tuple[Floats, Floats]:
        ours, theirs = np.asarray(self.motif.matrix), np.asarray(self.known.matrix)
        theirs = theirs if self.strand == "+" else theirs[::-1, ::-1]
        return ours[max(-self.offset, 0) :][: self.overlap], theirs[max(self.offset, 0) :][: self.overlap]


class Comparison(list[Match], Result):
    """Matches, motif by motif, each motif's best first."""

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'match', 'matches')} of {counted(len(self._by_motif), 'motif')}>"

    def _sheets(self) -> Mapping[str, Sheet]:
        return {"matches.tsv": self.sheet}

    def of(self, motif: Motif) -> list[Match]:
        """Those of one motif."""
        return self._by_motif.get(motif, [])

    @cached_property
    def _by_motif(self) -> dict[Motif, list[Match]]:
        return {motif: list(matches) for motif, matches in groupby(self, attrgetter("motif"))}

    def closest(self, motif: Motif) -> list[Match]:
        """The matches to name a motif by: the best convincing one and its near ties, the most alike first.

        If none is convincing, the same among the significant ones, which match only in part.
        """
        matches = self.of(motif)
        good = [match for match in matches if match.is_convincing]
        good = good or [match for match in matches if match.e_value < SIGNIFICANT]
        tied = [match for match in good if match.p_value <= NEAR_TIE * good[0].p_value]
        return sorted(tied, key=lambda match: -match.correlation)

    def name_of(self, motif: Motif) -> str:
        """Up to three of the `closest`, such as "MSN4/MSN2", or "HIPB?" for a match in part; or nothing."""
        names = [match.label + ("" if match.is_convincing else "?") for match in self.closest(motif)]
        return "/".join(list(dict.fromkeys(names))[:MAX_NAMES])

    @property
    def sheet(self) -> Sheet:
        """The columns of `matches.tsv`."""
        consensus = {motif: motif.consensus for motif in {motif for match in self for motif in match[:2]}}
        return {
            "motif": [match.motif.name for match in self],
            "match": [match.known.name for match in self],
            "name": [match.known.description for match in self],
            **{field: [getattr(match, field) for match in self] for field in (*Match._fields[2:], "correlation")},
            "consensus": [consensus[match.motif] for match in self],
            "match_consensus": [consensus[match.known] for match in self],
        }


@method("Gupta et al. 2007, Genome Biology")
def compare(
    motifs: MotifsLike,
    known: MotifsLike,
    *,
    matches: Annotated[int, Integer("Matches to list for each motif.")] = 5,
    strand: Strand = None,
    threads: Threads = None,
    progress: Progress = silent,
) -> Comparison:
    """List the best matches of each motif in a library such as JASPAR, over all offsets and both strands.

    Columns are compared by Euclidean distance. A p-value is the probability of so good a match to a motif of the same
    width whose columns are drawn at random from the library.

    >>> gata, e_box = Motif("GATA", np.eye(4)[[2, 0, 3, 0, 0, 2]], 20), Motif("E", np.eye(4)[[1, 0, 1, 2, 3, 2]], 20)
    >>> compare(gata, [e_box, gata]).name_of(gata)
    'GATA'
    """
    queries, targets = as_motifs(motifs), as_motifs(known)
    if not targets:
        raise InputError("the library holds no motif")
    require_alphabet(queries, targets[0].alphabet, "the library is")
    library = _Library(targets, searches_both_strands(targets[0].alphabet, strand))
    size = max(_POSITIONS_AT_ONCE // max((motif.width for motif in queries), default=1), 1)
    batches = [queries[first : first + size] for first in range(0, len(queries), size)]
    search = partial(_best_matches, library, min(matches, len(targets)))
    found = map_tasks(search, batches, thread_count(threads), progress=progress, stage="Comparing")
    return Comparison(chain.from_iterable(found))


def families(known: MotifsLike) -> Indices:
    """For each motif of a library, the index of the motif that stands for its family of like PWMs.

    The PWM that is like most others founds a family with them, and so on among the rest (Butina 1999). A PWM then
    joins the founder that it is most like.
    """
    motifs = as_motifs(known)
    if not motifs:
        return np.empty(0, np.intp)
    require_memory(13.0 * len(motifs) ** 2, f"grouping {len(motifs):,} motifs", "try a smaller library")
    similarity = correlations(motifs)
    is_alike = (similarity >= ALIKE) | np.eye(len(motifs), dtype=bool)
    founders, is_free, free_neighbours = [], np.ones(len(motifs), bool), is_alike.sum(axis=1)
    while is_free.any():
        founders.append(int((free_neighbours * is_free).argmax()))
        members = is_alike[founders[-1]] & is_free
        is_free &= ~members
        free_neighbours -= is_alike[members].sum(axis=0)
    np.fill_diagonal(similarity, np.inf)
    family: Indices = np.array(founders)[similarity[founders].argmax(axis=0)]
    return family


class _Library:
    """The targets (each motif on each strand), laid out so that a vector holds one position of several.

    `motifs` are in order of width, and `groups` has a width and a number of motifs in each row. `columns` has a row
    for each letter, and runs through the groups, in each through the positions, and at each through the targets.
    """

    def __init__(self, motifs: Sequence[Motif], both_strands: bool) -> None:
        self.motifs, self.strands = sorted(motifs, key=attrgetter("width")), 1 + both_strands
        blocks, groups = [], []
        for width, members in groupby(self.motifs, attrgetter("width")):
            matrices = np.array([motif.matrix for motif in members], np.float32)
            groups.append((width, len(matrices)))
            if both_strands:
                matrices = np.concatenate([matrices, matrices[:, ::-1, ::-1]])
            blocks.append(matrices.T.reshape(matrices.shape[2], -1))
        # A few motifs cannot say what a typical column is like, so random ones make up the number.
        if (lacking := MIN_NULL_COLUMNS - sum(block.shape[1] for block in blocks)) > 0:
            blocks.append(_random_columns(len(blocks[0]), lacking).astype(np.float32))
        self.groups = np.array(groups, np.int32)
        self.widths = np.repeat(*self.groups.T)
        self.columns = np.ascontiguousarray(np.concatenate(blocks, axis=1))


def _random_columns(letters: int, count: int) -> Floats:
    """As in real motifs, half are nearly one letter and half are mixed."""
    random = np.random.default_rng(0)
    return np.concatenate([random.dirichlet(np.full(letters, spread), count // 2 + 1) for spread in (0.05, 0.7)]).T


def _best_matches(library: _Library, count: int, motifs: Sequence[Motif]) -> list[Match]:
    widths, best = np.array([motif.width for motif in motifs]), np.empty((len(motifs), count, 5))
    pwms = np.ascontiguousarray(np.concatenate([motif.matrix for motif in motifs]), np.float32)
    _comparison.Search(library.columns, library.groups, library.strands, widths.max()).best_matches(pwms, widths, best)
    p_values = np.minimum(best[..., 0], 1)
    p_values *= 2 - p_values if library.strands == 2 else 1
    indices, strands, offsets = best[..., 2:].astype(np.intp).transpose(2, 0, 1)
    overlaps = np.minimum(offsets + widths[:, None], library.widths[indices]) - np.maximum(offsets, 0)
    columns = (indices, p_values, p_values * len(library.motifs), offsets, strands, overlaps)
    rows = zip(*(column.ravel().tolist() for column in columns), strict=True)
    return [
        Match(motifs[row // count], library.motifs[index], p_value, e_value, offset, "+-"[strand], overlap)
        for row, (index, p_value, e_value, offset, strand, overlap) in enumerate(rows)
    ]
