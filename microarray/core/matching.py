"""Finding the genes of a table among other names: FASTA headers, or the members of gene sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from microarray.core.arrays import Indices
from microarray.core.errors import InputError
from microarray.core.phrases import counted, listed
from microarray.core.sequences import Sequences
from microarray.core.table import Table

UNMATCHED = -1

_BEDTOOLS_SUFFIX = re.compile(r"::.*|\([-+.]?\)$")
_UCSC_PREFIX = re.compile(r"^[a-z][A-Za-z]+\d+_(?:ct_[^_]+_\d+|[A-Za-z][A-Za-z0-9]+)_")  # assembly_track_
_GFF_PREFIX = re.compile(r"^(?:gene|transcript|rna)[-:]")
# Only where the ending is surely a version or an isoform: F52B5.1 and YBR089C-A are genes.
_VERSIONED = re.compile(
    r"(ENS[A-Z]*\d+|[NX][MRP]_\d+|AT[1-5CM]G\d+)\.\d+(?:_\d+)?|(CG\d+)-R[A-Z]|(.+)_(?:mRNA|up_\d+_chr.*)"
)
# These endings may be part of a gene's name, so they go only if that matches most of the table.
_ENDING = re.compile(r"(?<=\w)([._-][tTpP]?\d{1,2}|[._-](?i:upstream|promoter|prom|up)\w*)$")
_TAGGED = re.compile(r"\b(?:gene|gene_id|gene_name|gene_symbol|locus_tag|Name|GN)[=:]([^\s\];,]+)")
_FIRST_WORD = re.compile(r"\s*([^\s;,|]+)")


class Matches(NamedTuple):
    """For each row of a table, the index of its match or `UNMATCHED`. Several rows may have the same one."""

    indices: Indices
    notes: tuple[str, ...]


def match_promoters(table: Table, promoters: Sequences) -> Matches:
    """Each gene's promoter. No match at all is an `InputError`."""
    matches = match_names(table, promoters.names, promoters.descriptions, "promoter")
    used = {promoters.names[index] for index in matches.indices.tolist() if index != UNMATCHED}
    genes = Counter(map(_gene_of, promoters.names))
    if several := sorted(gene for gene in set(map(_gene_of, used)) if genes[gene] > 1):
        note = f"{counted(len(several), 'gene')} with several promoters, of which the first is used: {listed(several)}"
        return Matches(matches.indices, (*matches.notes, note))
    return matches


def split_by_genes(sequences: Sequences, genes: Sequence[str]) -> tuple[Sequences, Sequences, tuple[str, ...]]:
    """The promoters of some genes, those of all other genes, and notes on the matching."""
    indices, notes = match_promoters(Table(np.zeros((len(genes), 1)), genes, [""]), sequences)
    matched = np.unique(indices[indices != UNMATCHED]).tolist()
    taken = {_gene_of(sequences.names[index]) for index in matched}
    others = [index for index, name in enumerate(sequences.names) if _gene_of(name) not in taken]
    return sequences.take(matched), sequences.take(others), notes


def match_names(table: Table, names: Sequence[str], descriptions: Sequence[str] = (), noun: str = "name") -> Matches:
    """Each gene's place among `names`, which `noun` stands for in messages. No match at all is an `InputError`.

    An annotation column that finds more of the names than the ids do is used for the rows whose ids find none.
    Failing that, one side may lose an ending such as `.1` or `_upstream`.

    >>> table = Table(np.zeros((3, 1)), ["YDL179w", "ACT1", "dn3"], ["t1"])
    >>> match_names(table, ["dn30", "ACT1::chrVI:10-90(-)", "YDL179W"]).indices
    array([ 2,  1, -1])
    """
    index = _Index(names, descriptions)
    found, through = index.find_all(table.row_names), ""
    if _distinct(found) < 0.9 * min(len(found), len(names)):
        by_heading = {heading: index.find_all(texts) for heading, texts in table.row_annotations.items()}
        best = max(by_heading, key=lambda heading: _distinct(by_heading[heading]), default=None)
        if best is not None and _distinct(by_heading[best]) > _distinct(found):
            found, through = np.where(found == UNMATCHED, by_heading[best], found), f" (through the column {best})"
    if _distinct(found) < 0.1 * min(len(found), len(names)):
        trimmed = _Index(_trimmed(names), _trimmed(word for text in descriptions for word in _first_word(text) or [""]))
        loose = max(trimmed.find_all(table.row_names), index.find_all(_trimmed(table.row_names)), key=_distinct)
        if 2 * _distinct(loose) > min(len(found), len(names)):
            found, through = np.where(found == UNMATCHED, loose, found), " (without endings such as .1 or _upstream)"
    missed = [table.row_names[row] for row in np.flatnonzero(found == UNMATCHED).tolist()]
    if len(missed) == len(found):
        raise InputError(
            f"no gene matches a {noun}: the genes have names such as {listed(table.row_names[:2])}, "
            f"and the {noun}s have names such as {listed(names[:2])}"
        )
    note = f"{len(found) - len(missed):,} of {counted(len(found), 'gene')} matched a {noun}{through}"
    return Matches(found, (note + (f"; not matched: {listed(missed)}" if missed else ""),))


def _distinct(found: Indices) -> int:
    return int(np.count_nonzero(np.bincount(found[found != UNMATCHED])))


def _trimmed(names: Iterable[str]) -> list[str]:
    return [_ENDING.sub("", name) for name in names]


def _gene_of(name: str) -> str:
    return name if name.isalnum() else _BEDTOOLS_SUFFIX.sub("", name).partition("|")[0]


def _spellings(name: str) -> list[str]:
    """What a name may stand for, the most literal first."""
    if name.isalnum():
        return [name]
    fields = [field.strip() for field in re.split(r"\||///", _BEDTOOLS_SUFFIX.sub("", name))]
    bare = [_GFF_PREFIX.sub("", _UCSC_PREFIX.sub("", field)) for field in fields]
    unversioned = [match[match.lastindex or 0] for match in map(_VERSIONED.fullmatch, bare) if match]
    return list(filter(None, dict.fromkeys([name, *fields, *bare, *unversioned])))


class _Index:
    """Places by spelling. A name outranks its parts, and those outrank what a description says."""

    def __init__(self, names: Sequence[str], descriptions: Sequence[str]) -> None:
        self.places: dict[str, int] = {}
        doubtful = defaultdict(list)  # spellings that count only if they point to one gene
        for place, name in enumerate(names):
            self.places.setdefault(name, place)
        for place, name in enumerate(names):
            for spelling in _spellings(name):
                if spelling.isdigit():  # an Entrez id, or a chromosome
                    doubtful[spelling].append(place)
                else:
                    self.places.setdefault(spelling, place)
        for place, description in enumerate(descriptions):
            for word in [*_first_word(description), *_TAGGED.findall(description)] if description else ():
                for spelling in _spellings(word):
                    if not spelling.isdigit():
                        doubtful[spelling].append(place)
        for spelling, places in doubtful.items():
            if len({_gene_of(names[place]) for place in places}) == 1:
                self.places.setdefault(spelling, places[0])
        self.places.pop("", None)

    @cached_property
    def _folded(self) -> dict[str, int]:
        """Places by spelling in any case; `UNMATCHED` where two differ by case alone."""
        folded: dict[str, int] = {}
        for spelling, place in self.places.items():
            if folded.setdefault(spelling.casefold(), place) != place:
                folded[spelling.casefold()] = UNMATCHED
        return folded

    def find_all(self, texts: Sequence[str]) -> Indices:
        """Letter case is ignored only where neither side has two names that differ by case alone."""
        found = np.fromiter(map(self.places.get, texts, repeat(UNMATCHED)), np.intp, len(texts))
        if missed := np.flatnonzero(found == UNMATCHED).tolist():
            cases = Counter(map(str.casefold, dict.fromkeys(texts)))
            found[missed] = [self._find(texts[row], cases) for row in missed]
        return found

    def _find(self, text: str, cases: Counter[str]) -> int:
        spellings = [text] if text.isalnum() else [*_spellings(text), *_first_word(text)]
        for spelling in spellings:
            if spelling in self.places:
                return self.places[spelling]
        for spelling in spellings:
            place = self._folded.get(spelling.casefold(), UNMATCHED)
            if place != UNMATCHED and cases[text.casefold()] == 1:
                return place
        return UNMATCHED


def _first_word(text: str) -> Iterable[str]:
    match = _FIRST_WORD.match(text)
    return match.groups() if match else ()
