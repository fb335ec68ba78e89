"""The gene sets and the known motifs that a list of genes is rich in, with no expression table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np

from microarray.analysis.enrichment import (
    MAX_SET_SIZE,
    MIN_SET_SIZE,
    BackgroundGenes,
    Enrichment,
    GeneSetsLike,
    MaxSetSize,
    MinSetSize,
    enrichment_in,
    measured_sets,
)
from microarray.analysis.gene_groups import GenesLike, Groups, groups_of
from microarray.analysis.regulators.association import Association
from microarray.analysis.regulators.known import KnownMotifs
from microarray.analysis.regulators.regions import Promoters
from microarray.core.arrays import Flags, Sheet
from microarray.core.errors import InputError, ParameterError
from microarray.core.limits import require_memory
from microarray.core.matching import UNMATCHED, match_promoters
from microarray.core.method import Provenance, method
from microarray.core.motif import Motif
from microarray.core.parameters import Data, Threads
from microarray.core.phrases import counted
from microarray.core.progress import Progress, silent
from microarray.core.result import Result
from microarray.core.sequences import Sequences, SequencesLike, as_sequences
from microarray.core.sheets import Columns
from microarray.motif.common.given import MotifsLike, as_motifs, require_alphabet
from microarray.motif.common.inputs import encode
from microarray.motif.common.settings import MaskLowercase
from microarray.native.threads import one_blas_thread, thread_count

_BYTES_PER_TEST = 700


@dataclass(frozen=True, eq=False, repr=False)
class Enriched(Result):
    """The columns of `enrichment.tsv` and of `known_motifs.tsv`; None for tests that were not asked for."""

    enrichment: Enrichment | None
    known_motifs: Columns | None
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<Enriched: {', '.join(self.sheets)}>"

    def _sheets(self) -> Mapping[str, Sheet]:
        sheets = {"enrichment.tsv": self.enrichment, "known_motifs.tsv": self.known_motifs}
        return {name: sheet for name, sheet in sheets.items() if sheet is not None}


@method()
def enrich(
    genes: GenesLike,
    gene_sets: Annotated[GeneSetsLike | None, Data("Gene sets (GMT) to test the genes for.", "gene sets")] = None,
    *,
    known: Annotated[MotifsLike | None, Data("Motifs, such as JASPAR's, to test the promoters for.", "motifs")] = None,
    promoters: Annotated[
        SequencesLike | None, Data("The promoters of all genes (FASTA), each ending at its gene.", "fasta")
    ] = None,
    background: BackgroundGenes = None,
    min_set_size: MinSetSize = MIN_SET_SIZE,
    max_set_size: MaxSetSize = MAX_SET_SIZE,
    mask_lowercase: MaskLowercase = False,
    threads: Threads = None,
    progress: Progress = silent,
) -> Enriched:
    """Find the gene sets and the known motifs that a list of genes, or each of several groups, is rich in.

    Gene sets are tested against all the genes that are in some set. Motifs are tested against all the other
    promoters, allowing for length, base composition and copies. Give the expressed genes as the background if you can.

    In Python, `genes` may be a list, a mapping of names to lists, each gene's label, or a clustering.

    >>> sets = {"first": list("abcde"), "second": list("fghij"), "third": list("klmno")}
    >>> enrich(list("abcdf"), sets).enrichment["gene_set"][0]
    'first'
    """
    if gene_sets is None and known is None:
        raise ParameterError("gene_sets", "there is nothing to test; give gene sets, or known motifs and promoters")
    if (known is None) != (promoters is None):
        missing = "known" if known is None else "promoters"
        raise ParameterError(missing, "is needed too, since known motifs and promoters go together")
    groups = groups_of(genes, background)
    found = Enriched(None, None, groups.notes)
    if gene_sets is not None:
        sets = measured_sets(groups, gene_sets, min_set_size, max_set_size, is_given=background is not None)
        tests = enrichment_in(groups, sets)
        found = Enriched(tests, None, tests.notes, tests.procedure)
    if known is None or promoters is None:
        return found

    sequences, members, notes = _promoters_of(groups, as_sequences(promoters))
    sheet = _known_motifs(as_motifs(known), sequences, members, groups, mask_lowercase, thread_count(threads), progress)
    sentence = (
        f"Known motifs were tested in {counted(len(sequences), 'promoter')} by a log-linear regression of the sites "
        "on membership, with base composition as covariates. Each p-value is corrected for the score thresholds and "
        "ranges of distance that were tried, and the false discovery rate was controlled over all motifs and groups."
    )
    return replace(found, known_motifs=sheet, notes=found.notes + notes, procedure=(*found.procedure, sentence))


def _promoters_of(groups: Groups, promoters: Sequences) -> tuple[Sequences, Flags, tuple[str, ...]]:
    """The promoters to compare, those of the groups first; a row for each group that marks its own; and notes."""
    places, notes = match_promoters(groups.genes, promoters)
    members = np.zeros((len(groups.rows), len(promoters) + 1), bool)  # the last column takes the unmatched
    for is_member, rows in zip(members, groups.rows, strict=True):
        is_member[places[rows]] = True
    is_listed = members[:, :-1].any(axis=0)
    if not is_listed.any():
        raise InputError("none of the genes to test has a promoter")
    compared = places[places != UNMATCHED] if groups.is_background else np.arange(len(promoters))
    order = np.append(np.flatnonzero(is_listed), np.setdiff1d(compared, np.flatnonzero(is_listed)))
    if members[:, order].all():
        raise InputError("there are no other promoters to compare with; give those of all genes, not only the list's")
    return promoters.take(order.tolist()), members[:, order], notes


def _known_motifs(
    library: Sequence[Motif],
    sequences: Sequences,
    members: Flags,
    groups: Groups,
    mask_lowercase: bool,
    threads: int,
    progress: Progress,
) -> Columns:
    if not sequences.alphabet.is_nucleic:
        raise InputError("the promoters look like protein; known motifs are tested in DNA or RNA")
    if not library:
        raise InputError("there are no known motifs to test")
    require_alphabet(library, sequences.alphabet, "the promoters are")
    require_memory(_BYTES_PER_TEST * len(library) * len(members), "testing the motifs", "try fewer motifs or groups")

    # A shared stretch counts once among the listed promoters and once among the others, so that no listed promoter
    # loses its sites to a neighbour that is not listed.
    encoded = encode(sequences, 1, mask_lowercase=mask_lowercase, keep_copies=True, threads=threads, noun="promoter")
    parts = np.split(np.arange(len(sequences)), [members.any(axis=0).sum()])
    codes = np.concatenate([encoded.take(part).without_copies().codes for part in parts if len(part)])
    promoters = Promoters(replace(encoded, codes=codes))

    with one_blas_thread():
        association = Association(members.T.astype(float), promoters.composition())
    motifs = KnownMotifs(library, promoters)
    tests = motifs.tests(association, groups=members, threads=threads, progress=progress)
    tests.sort(key=lambda test: test.response)
    sheet = motifs.sheet(tests, {"cluster": [groups.names[test.response] for test in tests]})
    sizes, overlaps = members.sum(axis=1)[[test.response for test in tests]], np.array([test.overlap for test in tests])
    expected = sizes * np.array(sheet["promoters_with_site"]) / len(sequences)
    sheet.update(
        overlap=overlaps,
        cluster_size=sizes,
        measured=np.full(len(tests), len(sequences)),
        fold=overlaps / np.where(expected > 0, expected, np.inf),
    )
    return sheet
