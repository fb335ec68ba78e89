"""Finding the genes of a table among other names: FASTA headers, or the members of gene sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress, repeat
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
    r"(ENS[A-Z]*\d+|[NX][MRP]_\d+|AT[1-5CM]G\d+)\.\d+(?:_\d+|_PAR_Y)?|(CG\d+)-R[A-Z]|(.+)_(?:mRNA|up_\d+_chr.*)"
)
# These endings may be part of a gene's name, so they go only if that matches most of the table.
_ENDING = re.compile(r"(?<=\w)([._-][tTpP]?\d{1,2}|[._-](?i:upstream|promoter|prom|up)\w*)$")
_TAGGED = re.compile(r"\b(?:gene|gene_id|gene_name|gene_symbol|locus_tag|Name|GN)[=:]([^\s\];,]+)")
_ALIASES = re.compile(r"(?<!\S)alias=(\S+)")
_EPD_HEADER = re.compile(r"FP\d{6} ((\S+)_(\d+))(?!\S)")  # EPDnew numbers a gene's promoters, the most used first
_ID_HEADING = re.compile(r"id\b|entrez|gene$|name|symbol|locus", re.IGNORECASE)
_FIRST_WORD = re.compile(r"\s*([^\s;,|]+)")

# The shares of the shorter side that must match before other columns, and then other spellings, are left untried.
_NEARLY_ALL, _HARDLY_ANY = 0.9, 0.1


class Matches(NamedTuple):
    """For each row of a table, the index of its match or `UNMATCHED`. Several rows may have the same one."""

    indices: Indices
    notes: tuple[str, ...]


def gene_table(names: Iterable[str]) -> Table:
    """Genes without values, as the matching of names takes them."""
    names = list(names)
    return Table(np.zeros((len(names), 1)), names, [""])


def match_promoters(table: Table, promoters: Sequences) -> Matches:
    """Each gene's promoter. No match at all is an `InputError`."""
    names, ranks = _promoter_names(promoters)
    order = np.argsort(ranks, kind="stable").tolist()
    ranked = promoters.take(order)
    places, notes = match_names(table, [names[i] for i in order], ranked.descriptions, "promoter", ranked.texts)
    indices = np.array([*order, UNMATCHED])[places]
    genes = Counter(map(_gene_of, names))
    used = {_gene_of(names[index]) for index in indices.tolist() if index != UNMATCHED}
    if several := sorted(gene for gene in used if genes[gene] > 1):
        note = f"{counted(len(several), 'gene')} with several promoters, of which the first is used: {listed(several)}"
        return Matches(indices, (*notes, note))
    return Matches(indices, notes)


def _promoter_names(promoters: Sequences) -> tuple[list[str], list[int]]:
    """Each name, with the gene's own in front if the header is EPD's, and its rank among the promoters of its gene."""
    names, ranks = list(promoters.names), [0] * len(promoters)
    for place, (name, description) in enumerate(zip(names, promoters.descriptions, strict=False)):
        if name.startswith("FP") and (epd := _EPD_HEADER.match(f"{name} {description}")):
            names[place], ranks[place] = f"{epd[2]}|{epd[1]}|{name}", int(epd[3])
    return names, ranks


def split_by_genes(sequences: Sequences, genes: Sequence[str]) -> tuple[Sequences, Sequences, tuple[str, ...]]:
    """The promoters of some genes, those of all other genes, and notes on the matching."""
    indices, notes = match_promoters(gene_table(genes), sequences)
    matched = np.unique(indices[indices != UNMATCHED]).tolist()
    owners = list(map(_gene_of, _promoter_names(sequences)[0]))
    taken = {owners[index] for index in matched}
    others = [index for index, gene in enumerate(owners) if gene not in taken]
    return sequences.take(matched), sequences.take(others), notes


def gene_finder(table: Table) -> Callable[[Iterable[str]], set[str]]:
    """A function that picks out the texts that name a gene of the table, by its id or in another column."""
    index = _Index([*table.row_names, *(text for texts in _name_columns(table).values() for text in texts)], ())

    def genes_among(texts: Iterable[str]) -> set[str]:
        distinct = list(set(texts))
        return set(compress(distinct, index.find_all(distinct) != UNMATCHED))

    return genes_among


def match_names(
    table: Table, names: Sequence[str], descriptions: Sequence[str] = (), noun: str = "name", texts: Sequence[str] = ()
) -> Matches:
    """Each gene's place among `names`, which `noun` stands for in messages. No match at all is an `InputError`.

    An annotation column that finds more of the names than the ids do is used for the rows whose ids find none.
    Failing that, one side may lose an ending such as `.1` or `_upstream`. `texts` are the sequences, if any.

    >>> table = Table(np.zeros((3, 1)), ["YDL179w", "ACT1", "dn3"], ["t1"])
    >>> match_names(table, ["dn30", "ACT1::chrVI:10-90(-)", "YDL179W"]).indices
    array([ 2,  1, -1])
    """
    index = _Index(names, descriptions, texts)
    found, through = index.find_all(table.row_names), ""
    if _distinct(found) < _NEARLY_ALL * min(len(found), len(names)):
        by_heading = {heading: index.find_all(cells) for heading, cells in _name_columns(table).items()}
        best = max(by_heading, key=lambda heading: _distinct(by_heading[heading]), default=None)
        if best is not None and _distinct(by_heading[best]) > _distinct(found):
            found, through = np.where(found == UNMATCHED, by_heading[best], found), f" (through the column {best})"
    if _distinct(found) < _HARDLY_ANY * min(len(found), len(names)):
        trimmed = _Index(_trimmed(names), _trimmed(word for text in descriptions for word in _first_word(text) or [""]))
        loose = max(trimmed.find_all(table.row_names), index.find_all(_trimmed(table.row_names)), key=_distinct)
        if 2 * _distinct(loose) > min(len(found), len(names)):
            found, through = np.where(found == UNMATCHED, loose, found), " (without endings such as .1 or _upstream)"
    missed = [table.row_names[row] for row in np.flatnonzero(found == UNMATCHED).tolist()]
    if len(missed) == len(found):
        raise InputError(
            f"no gene matches a {noun}: the genes have names such as {listed(table.row_names[:2])}, "
            f"and the {noun}s have names such as {listed(names[:2])}"
            + ("; --gene-annotation can translate the one into the other" if any(table.column_names) else "")
        )
    note = f"{len(found) - len(missed):,} of {counted(len(found), 'gene')} matched a {noun}{through}"
    return Matches(found, (note + (f"; not matched: {listed(missed)}" if missed else ""),))


def _name_columns(table: Table) -> Mapping[str, Sequence[str]]:
    """The annotation that may name genes. Lengths and positions would match Entrez ids by chance."""
    return {
        heading: cells
        for heading, cells in table.row_annotations.items()
        if _ID_HEADING.search(heading) or not "".join(cells).isdigit()
    }


def _distinct(found: Indices) -> int:
    return int(np.count_nonzero(np.bincount(found[found != UNMATCHED])))


def _trimmed(names: Iterable[str]) -> list[str]:
    return [_ENDING.sub("", name) for name in names]


def _gene_of(name: str) -> str:
    return name if name.isalnum() else _BEDTOOLS_SUFFIX.sub("", name).partition("|")[0].removesuffix("_PAR_Y")


def _spellings(name: str) -> list[str]:
    """What a name may stand for, the most literal first."""
    if name.isalnum():
        return [name]
    fields = [field.strip() for field in re.split(r"\||///", _BEDTOOLS_SUFFIX.sub("", name))]
    bare = [_GFF_PREFIX.sub("", _UCSC_PREFIX.sub("", field)) for field in fields]
    unversioned = [match[match.lastindex or 0] for match in map(_VERSIONED.fullmatch, bare) if match]
    return list(filter(None, dict.fromkeys([name, *fields, *bare, *unversioned])))


class _Index:
    """Places by spelling. A name outranks its parts, those outrank what a description says, and aliases come last."""

    def __init__(self, names: Sequence[str], descriptions: Sequence[str], texts: Sequence[str] = ()) -> None:
        self._names, self._descriptions, self._texts = names, descriptions, texts
        self.places: dict[str, int] = {}
        self._doubtful = defaultdict(list)  # spellings that count only if they point to one gene
        for place, name in enumerate(names):
            self.places.setdefault(name, place)
        for place, name in enumerate(names):
            for spelling in _spellings(name):
                if spelling.isdigit():  # an Entrez id, or a chromosome
                    self._doubtful[spelling].append(place)
                else:
                    self.places.setdefault(spelling, place)
        for place, description in enumerate(descriptions):
            for word in [*_first_word(description), *_TAGGED.findall(description)] if description else ():
                for spelling in _spellings(word):
                    if not spelling.isdigit():
                        self._doubtful[spelling].append(place)
        self.places = self._of_one_gene(self._doubtful) | self.places
        self.places.pop("", None)

    def _of_one_gene(self, candidates: Mapping[str, list[int]]) -> dict[str, int]:
        """The first place of each spelling, if all its places are of one gene or have the same sequence."""
        return {
            spelling: places[0]
            for spelling, places in candidates.items()
            if len(places) == 1
            or len({_gene_of(self._names[place]) for place in places}) == 1
            or (self._texts and len({self._texts[place] for place in places}) == 1)
        }

    @cached_property
    def _aliases(self) -> "_Index":
        candidates, index = defaultdict(list), _Index((), ())
        for place, description in enumerate(self._descriptions):
            for alias in tag[1].split(",") if (tag := _ALIASES.search(description)) else ():
                for spelling in _spellings(alias):
                    if spelling not in self._doubtful:
                        candidates[spelling].append(place)
        index.places = self._of_one_gene(candidates)
        return index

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
            if (missed := np.flatnonzero(found == UNMATCHED).tolist()) and self._aliases.places:
                found[missed] = self._aliases.find_all([texts[row] for row in missed])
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
