"""The promoters that `run` searches: one for each gene or, in a compact genome, for each operon."""

import dataclasses
from typing import NamedTuple

import numpy as np

from microarray.analysis.operons import MAX_SPACING, tagged_operons
from microarray.core.arrays import Indices
from microarray.core.clustering import UNASSIGNED, Clustering
from microarray.core.matching import UNMATCHED, match_promoters
from microarray.core.phrases import counted
from microarray.core.sequences import Sequences
from microarray.core.table import Table


class GenePromoters(NamedTuple):
    """The promoters that match a gene, and each gene's place among them, or `UNMATCHED`."""

    sequences: Sequences
    of_tested: Indices  # for the rows that motifs are tested against
    of_clustered: Indices  # for the rows that are clustered, which may be only some of those
    operons: dict[str, int] | None = None  # each gene's, by the gene's name
    notes: tuple[str, ...] = ()
    procedure: tuple[str, ...] = ()

    def labels(self, clustering: Clustering) -> Indices:
        """Each promoter's cluster: that of its gene or probe that fits best."""
        best_first = np.argsort(-clustering.fit, kind="stable")  # NaN, for the unassigned, sorts last
        best_first = best_first[self.of_clustered[best_first] != UNMATCHED]
        places, firsts = np.unique(self.of_clustered[best_first], return_index=True)
        labels = np.full(len(self.sequences), UNASSIGNED)
        labels[places] = clustering.labels[best_first[firsts]]
        return labels


def no_promoters(tested: Table, clustered: Table) -> GenePromoters:
    """For a run that has none."""
    return GenePromoters(Sequences([], []), np.full(tested.shape[0], UNMATCHED), np.full(clustered.shape[0], UNMATCHED))


def gene_promoters(
    tested: Table, clustered: Table, sequences: Sequences, by_operon: bool, operon_length: int
) -> GenePromoters:
    """Match both tables' genes to promoters. A gene that follows another in an operon gets the operon's promoter."""
    matches = match_promoters(tested, sequences)
    of_clustered = matches.indices if clustered is tested else match_promoters(clustered, sequences).indices
    own = np.arange(len(sequences))
    leaders = tagged_operons(sequences) if by_operon else own
    has_operons = bool((leaders != own).any())
    led = np.append(leaders, UNMATCHED)[np.concatenate([matches.indices, of_clustered])]
    used = np.unique(led[led != UNMATCHED])
    places = np.split(np.where(led == UNMATCHED, UNMATCHED, used.searchsorted(led)), [tested.shape[0]])
    found = GenePromoters(sequences.take(used.tolist()), places[0], places[1], None, sequences.notes + matches.notes)
    return _by_operon(found, tested, operon_length) if has_operons else found


def _by_operon(found: GenePromoters, table: Table, length: int) -> GenePromoters:
    sequences = dataclasses.replace(found.sequences, texts=[text[-length:] for text in found.sequences.texts])
    places = found.of_tested.tolist()
    operons = {name: place for name, place in zip(table.row_names, places, strict=True) if place != UNMATCHED}
    sentence = (
        f"Neighbouring genes on one strand at most {MAX_SPACING} bases apart were taken for an operon (Salgado et al. "
        f"2000), which gave {counted(len(sequences), 'operon')}. The {sequences.lengths.max():,} bases before the "
        "first gene of each were searched, and gene-set tests count an operon once."
    )
    note = (
        f"the genes form {counted(len(sequences), 'operon')}, each with one promoter of up to "
        f"{sequences.lengths.max():,} bases; --no-operons gives every gene its own"
    )
    return found._replace(sequences=sequences, operons=operons, notes=(*found.notes, note), procedure=(sentence,))
