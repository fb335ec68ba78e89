"""Headings that name a quantity beside their sample, as "LFQ intensity wt_2" does, and which quantity is the value."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from string import punctuation
from typing import NamedTuple

from microarray.io.table.headings import stem

# The words are those that counting, array and proteomics programs write; tests/io/test_table_programs.py has examples.
_COUNTS = ("count", "readcount", "rawcount", "read", "numread")
_UNITS = (  # of several for the same samples, the earliest is used
    *("lfq", "corrected", "intensity", "signal", "abundance", "quantity"),
    *(*_COUNTS, "tpm", "fpkm", "rpkm", "cpm", "rpm", "ibaq", "logcpm"),
)
_RAW = frozenset({"raw", "expected", "est", "num"})
_PROCESSED = "norm normalized normalised scaled estimate log log2 vst rlog tmm ratio value"
_SUMMARIES = frozenset({"mean", "amean", "average", "avg", "median", "grouped", "foldchange"})
# These may also be in a sample's name (SD medium, total RNA), so they only support other evidence.
_STATISTICS = frozenset({"sd", "se", "sem", "std", "var", "variance", "dispersion", "cv", "error", "sum", "min", "max"})
_ALSO_SAMPLES = frozenset({"n", "sd", "total", "start", "end"})
_SUSPECT = (_STATISTICS | _ALSO_SAMPLES).union(
    """nr number stat score zscore detection call flag probability confidence fc vs diff difference membership
    correlation length len size width stop position pos chr bp kb gc mw kda weight mass pi coverage cov
    percent pct ci res evidence cscore peptide psm msms spec spectral unique exon copies narray entrez taxon""".split()  # noqa: SIM905
)
_WORDS = (*_UNITS, *_RAW, *_PROCESSED.split(), *_SUMMARIES, *_SUSPECT)
_QUANTITIES = {word + ending: word for word in _WORDS for ending in ("", "s")}
_HUMP = re.compile(r"[A-Z](?<=[a-z]{2}.)|vs(?<=[A-Z\d]..)(?=[A-Z\d])")  # as in meanSignal and KOvsWT
_PUNCTUATION = str.maketrans(dict.fromkeys(punctuation, " "))
_ONE_WORD = re.compile(r" (?:(?<=\d )(?=(?:min(?! signal)|percent)\b)|(?<=ms )(?=ms))")  # 10 min names a sample
_REPLICATE_LETTER = re.compile(r"\b[a-z]\b")
_CONTROL = re.compile(r"(controls?|ctr?l|mock|vehicle|dmso|untreated|wt|ref|reference|baseline|input)[ \d]*")
_TIME_OR_DOSE = re.compile(r"[\d ]+(min|minutes|[hdw]|hrs?|hours?|days?|wks?|weeks?|[nuµμm]m)")
_FOLD_CHANGE = re.compile(r"l(og\d*|\d|(?<![a-z]l)) *fc|fold *change|coef(?<![a-z]coef)")

Quantity = tuple[str, ...]


class Heading(NamedTuple):
    """A heading, taken apart."""

    quantity: Quantity  # the words that name one
    sample: str  # the other words
    series: str  # what it has in common with its replicates or time points
    is_numbered: bool  # it ends in a number or a lone letter, as those of replicates do

    @property
    def suggests_annotation(self) -> bool:
        """Whether it has a word such as Score or SD, or names no sample at all."""
        return bool(self.quantity) and not (self.sample and _SUSPECT.isdisjoint(self.quantity))

    @property
    def is_ambiguous(self) -> bool:
        """Whether that word is often a sample's name: N for normal tissue, SD medium, total RNA."""
        return _ALSO_SAMPLES.issuperset(self.quantity)

    @property
    def names_control(self) -> bool:
        """Whether it is a word such as mock or vehicle."""
        return not self.quantity and bool(_CONTROL.fullmatch(self.sample))

    @property
    def names_condition(self) -> bool:
        """Whether it is that of a control, a time or a dose."""
        return self.names_control or (not self.quantity and bool(_TIME_OR_DOSE.fullmatch(self.sample)))


def parsed(names: Sequence[str]) -> list[Heading]:
    """The sample and the quantity that each heading names.

    >>> parsed(["LFQ intensity wt_2"])
    [Heading(quantity=('lfq', 'intensity'), sample='wt 2', series='lfq intensity wt', is_numbered=True)]
    """
    text, headings = _in_words(names), []
    numbered = _REPLICATE_LETTER.sub("0", text)
    for name, pattern, series in zip(*(each.split("\0") for each in (text, numbered, stem(numbered))), strict=True):
        words = name.split()
        quantity = tuple([_QUANTITIES[word] for word in words if word in _QUANTITIES])
        sample = " ".join([word for word in words if word not in _QUANTITIES])
        if "foldchange" in quantity:
            quantity, sample = ("foldchange",), name
        headings.append(Heading(quantity, sample, " ".join(series.split()), pattern.rstrip()[-1:].isdigit()))
    return headings[: len(names)]


def _in_words(names: Sequence[str]) -> str:
    """All the headings at once, for speed, with a NUL between them."""
    text = _HUMP.sub(r" \g<0>", "\0".join(names)).lower().translate(_PUNCTUATION)
    return _FOLD_CHANGE.sub(" foldchange ", _ONE_WORD.sub("", text).replace("max lfq", "lfq")).replace("log2", "log2 ")


def could_form_grid(names: Sequence[str]) -> bool:
    """Whether any heading names a unit or a statistic."""
    words = set(map(_QUANTITIES.get, set(_in_words(names).replace("\0", " ").split())))
    return not words <= {None, *(_SUSPECT - _STATISTICS)}


def units_of(quantity: Quantity) -> list[str]:
    """Its words such as FPKM or intensity, the preferred one first."""
    return [unit for unit in _UNITS if unit in quantity] if quantity else []


def names_counts(quantity: Quantity, *, are_whole: bool) -> bool:
    """Whether it is raw counts of reads. Those that RSEM or kallisto has estimated need not be whole."""
    words = set(quantity) - _RAW
    return bool(words) and words.issubset(_COUNTS) and (are_whole or quantity[0] in ("est", "expected"))


class Choice(NamedTuple):
    """The `columns` that may be samples, which leave out the `repeats` of those samples in other units."""

    quantity: Quantity
    columns: list[int]
    repeats: list[Quantity]
    rivals: list[list[int]]  # if other samples are in another unit, the columns of each unit


def choose_quantity(headings: list[Heading]) -> Choice:
    """Where the headings form a grid of samples by quantities, such as counts and FPKM, keep one quantity."""
    columns: dict[Quantity, list[int]] = defaultdict(list)
    for column, heading in enumerate(headings):
        columns[heading.quantity].append(column)
    samples = {quantity: {headings[column].sample for column in some} - {""} for quantity, some in columns.items()}
    units = {quantity: units_of(quantity) if len(samples[quantity]) > 1 else [] for quantity in columns}
    measures = [quantity for quantity in columns if _SUSPECT.isdisjoint(quantity)]
    if not any(units[quantity] or len(columns[quantity]) > 2 for quantity in measures):  # as with "Total counts" alone
        measures += [quantity for quantity in columns if units[quantity] and quantity not in measures]
    sizes = {quantity: len(samples[quantity]) for quantity in measures}
    if () in sizes and any(map(units.get, measures)):  # then a heading without a unit needs another sign of a sample
        series = Counter(heading.series for heading in headings)
        named = set().union(*(samples[quantity] for quantity in columns if quantity))
        sizes[()] = sum(series[headings[each].series] > 1 or headings[each].sample in named for each in columns[()])

    def merit(quantity: Quantity) -> tuple[int, ...]:
        preference = _UNITS.index(units[quantity][0]) if units[quantity] else len(_UNITS)
        return sizes[quantity], _SUMMARIES.isdisjoint(quantity), -preference, -len(quantity)

    if len(columns) == 1 or not measures:
        return Choice((), list(range(len(headings))), [], [])
    best = max(measures, key=merit)
    if not _SUMMARIES.isdisjoint(best):
        return Choice(best, columns[best], [], [])
    is_series = len({headings[column].series for column in columns[best]}) < len(columns[best])
    repeats, dropped, is_split = [], set(), False
    for quantity in (quantity for quantity in columns if quantity != best):
        # Bare numbers, as in SD_1 and Norm_1, name no sample, unless they stand beside a unit.
        in_grid = sum(bool(units[quantity]) or not each.isdecimal() for each in samples[quantity] & samples[best]) > 1
        describes_samples = in_grid or (is_series and not samples[quantity])
        if not _SUMMARIES.isdisjoint(quantity) or (describes_samples and not _STATISTICS.isdisjoint(quantity)):
            dropped.add(quantity)
        elif quantity not in measures or (quantity and len(columns[quantity]) == 1):
            dropped |= (
                {quantity}
                if units[best] and (in_grid or units_of(quantity) != units[best] or "ratio" in quantity)
                else set()
            )
        elif in_grid and (not quantity or samples[quantity] <= samples[best]):
            repeats.append(quantity)
        else:
            is_split |= in_grid or bool(units[best] and units[quantity] not in ([], units[best]))
    kept = {  # a unit without a sample heads a total
        quantity: [
            each for each in some if headings[each].sample or not (units[best] or units_of(quantity)) or not quantity
        ]
        for quantity, some in columns.items()
        if quantity not in (*dropped, *repeats)
    }
    chosen = sorted(chain(*kept.values())) or columns[best]
    return Choice(best, chosen, repeats, [some for some in kept.values() if len(some) > 1] if is_split else [])
