"""Which columns of numbers are the samples: those with like headings and like distributions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.phrases import listed
from microarray.io.table.distributions import Distributions
from microarray.io.table.headings import STATISTICS, SUMMARIES, UNITS, Heading, parsed, patterns
from microarray.io.table.layout import are_whole

_MIN_ROWS = 20  # with fewer, a Kolmogorov-Smirnov test cannot tell distributions apart that overlap by half
# A narrow table is judged on many rows. A wide one, which has more samples to compare, is judged faster on fewer.
_JUDGED_ROWS, _JUDGED_CELLS = (48, 256), 8192
_MAX_SUMMED = 32  # among more columns, a total is sought only at either end, which keeps the work linear


@dataclass
class Verdict:
    """Columns are counted among those that were judged. If there are `rivals`, the evidence is split among them."""

    samples: list[int]
    rivals: list[list[int]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    holds_counts: bool = False


def rows_to_judge(rows: int, columns: int) -> Indices:
    """Evenly spread, since tables are often sorted."""
    count = min(rows, int(np.clip(_JUDGED_CELLS // max(columns, 1), *_JUDGED_ROWS)))
    return np.linspace(0, rows - 1, count).astype(np.intp)


def find_samples(names: Sequence[str], values: Floats, rows: int, with_text: Collection[int] = ()) -> Verdict:
    """Judge columns by their headings and by the values in some of the table's `rows`.

    Where the headings are single words, and more than the rows, the columns are probably genes or cells.
    No `rows` says that they are genes.
    """
    counts = Counter(patterns(names))
    if not rows or sum(each.rstrip("-0").isalnum() for each in counts) > max(rows, _MIN_ROWS):
        return Verdict(_without_codes(names, counts, values))
    headings = list(map(parsed, counts)) if min(counts.values(), default=0) > 1 else []
    is_plain = len({heading.quantity for heading in headings}) == 1 and all(each.is_numbered for each in headings)
    if is_plain and Distributions(values).all_overlap():
        return Verdict(list(range(len(names))), holds_counts=_are_counts(headings, values))
    headings = list(map(parsed, names))
    verdict = _choose_quantity(headings)
    columns = verdict.samples
    if len(columns) > 1 and not verdict.rivals:
        judge = _Judge([headings[column] for column in columns], values[:, columns])
        kept, rivals, unusual = judge.sort(np.isin(columns, list(with_text)))
        verdict.samples = [columns[place] for place in kept]
        verdict.rivals = [[columns[place] for place in group] for group in rivals]
        if doubtful := listed(names[columns[place]] for place in unusual):
            advice = "if that is wrong, name the samples with --columns"
            verdict.notes.append(
                f"taken as samples, although their values are unlike the others': {doubtful}; {advice}"
            )
    verdict.holds_counts = _are_counts([headings[column] for column in verdict.samples], values[:, verdict.samples])
    return verdict


def _without_codes(names: Sequence[str], counts: Counter[str], values: Floats) -> list[int]:
    """Genes differ in level and may have any name. Among them, only whole numbers beside fractions stand out."""
    is_code = ((np.floor(values) < values).sum(axis=0) == 0) & (4 * (values > 1).sum(axis=0) > len(values))
    if len(values) < _MIN_ROWS or 2 * is_code.sum() >= len(names):
        return list(range(len(names)))
    return [column for column, pattern in enumerate(patterns(names)) if not is_code[column] or counts[pattern] > 1]


def _are_counts(headings: list[Heading], values: Floats) -> bool:
    """Counts that a program has estimated, as RSEM and kallisto do, need not be whole."""
    if not headings or not all(heading.says_counts for heading in headings) or (values < 0).any():
        return False
    return are_whole(values) or headings[0].quantity[0] in ("est", "expected")


def _choose_quantity(headings: list[Heading]) -> Verdict:
    """Where the headings form a grid of samples by quantities, such as counts and FPKM, keep one quantity."""
    columns: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for column, heading in enumerate(headings):
        columns[heading.quantity].append(column)
    samples = {quantity: {headings[column].sample for column in some} - {""} for quantity, some in columns.items()}
    first = {quantity: headings[some[0]] for quantity, some in columns.items()}

    def merit(quantity: tuple[str, ...]) -> tuple[int, ...]:
        preference = min((UNITS.index(word) for word in quantity if word in UNITS), default=len(UNITS))
        return len(samples[quantity]) or not quantity, SUMMARIES.isdisjoint(quantity), -preference, -len(quantity)

    measures = {quantity for quantity in columns if not first[quantity].suggests_annotation}
    units = {quantity for quantity in columns if first[quantity].has_unit and len(samples[quantity]) > 1}
    summaries = {quantity for quantity in columns if SUMMARIES.intersection(quantity)}
    contenders = units | summaries | _in_grid([heading for heading in headings if heading.quantity in measures])
    best = max(contenders & measures, key=merit, default=())
    replicates = Counter(headings[column].series for column in columns.get((), ()))
    if best in summaries and (best not in units or sum(n for n in replicates.values() if n > 1) > len(samples[best])):
        best = max(measures, key=merit)
    # In SD_1_count beside LD_1_count, the word that differs belongs to the sample's name.
    contenders -= {
        quantity
        for quantity in units - summaries
        if set(UNITS) & set(quantity) == set(UNITS) & set(best) and samples[quantity].isdisjoint(samples[best])
    } | {best}

    def is_kept(heading: Heading) -> bool:
        if best in units and heading.quantity and not heading.sample:  # a unit without a sample heads a total
            return False
        if best in units and heading.suggests_annotation and not heading.has_unit:
            return False
        return heading.quantity == best if best in summaries - units else heading.quantity not in contenders

    verdict = Verdict(
        [column for column, heading in enumerate(headings) if is_kept(heading)] or [*range(len(headings))]
    )
    rivals = sorted((contenders & measures) - summaries, key=columns.__getitem__)
    if split := [quantity for quantity in rivals if not samples[quantity] <= samples[best]]:
        verdict.rivals = [[each for each in columns[quantity] if headings[each].sample] for quantity in (best, *split)]
    elif rivals:
        used, *others = (" ".join(quantity) or "no stated unit" for quantity in (best, *rivals))
        cause = f"each sample is given in several units: the values are those in {used}, not {listed(others)}"
        verdict.notes.append(f"{cause}; --columns chooses others")
    return verdict


def _in_grid(headings: list[Heading]) -> set[tuple[str, ...]]:
    """The quantities that are given for the same samples as another. Bare numbers, as in SD_1 and Norm_1, name none."""
    quantities = defaultdict(set)
    for heading in headings:
        quantities[heading.sample].add(heading.quantity)
    shared = (some for sample, some in quantities.items() if len(some) > 1 and sample and not sample.isdecimal())
    return {quantity for quantity, count in Counter(chain(*shared)).items() if count > 1}


class _Judge:
    """Weighs the headings of columns against their distributions."""

    def __init__(self, headings: list[Heading], values: Floats) -> None:
        self.headings, self.columns = headings, Distributions(values)
        series = Counter(heading.series for heading in headings)
        self.in_series = np.array([series[heading.series] > 1 for heading in headings])
        # A word that most headings have, as in "total RNA", says nothing against any of them.
        quantities = Counter(heading.quantity for heading in headings)
        self.is_suspect = np.array(
            [each.suggests_annotation and 2 * quantities[each.quantity] <= len(headings) for each in headings]
        )
        self.is_suspect &= ~self.is_suspect.all()
        grid = _in_grid(headings) if self.is_suspect.any() else set()
        self.in_grid = np.array([heading.quantity in grid for heading in headings])

    def sort(self, has_text: Flags) -> tuple[list[int], list[list[int]], list[int]]:
        """The samples; the groups among which the evidence is split, if it is; and the samples that are unusual."""
        columns, everything = self.columns, np.arange(len(self.headings))
        if len(columns.values) < _MIN_ROWS:
            is_alone = ~self.in_series & self._are_related(everything[~self.is_suspect])
            is_annotation = self.is_suspect & (is_alone | self.in_grid)
            return everything[~is_annotation].tolist(), [], []
        main, *others = sorted(columns.groups(~self._confirmed_suspects()), key=self._merit, reverse=True)
        kept, rivals, unusual = main.tolist(), [], []
        is_majority = len(main) > max(1, sum(map(len, others)))
        for group in others:
            for column in group.tolist():
                role = self._role(column, group, main)
                if role == "alone" and (has_text[column] or self._are_related(main)):
                    continue
                if role == "split" or (role == "alone" and is_majority):
                    rivals += [group.tolist()] * (group.tolist() not in rivals)
                if role != "annotation":
                    kept.append(column)
                    unusual.append(column)
        alone = main[~self.in_series[main]].tolist()
        kept = sorted(set(kept) - self._summaries(main))
        odd = [column for column in alone if column in kept and not self._neighbours(columns.close, column, main)]
        odd = [column for column in odd if not self._neighbours(columns.correlated, column, main)]
        unusual += odd if len(odd) == 1 or self._are_related(main) else []  # several unlike each other are no oddity
        return kept, [main.tolist(), *rivals] if rivals else [], sorted(unusual)

    def _summaries(self, main: Indices) -> set[int]:
        """The columns that add up all the others, or the replicates that share their name, as WT does WT_1 and WT_2."""
        ends = main if len(main) <= _MAX_SUMMED else main[[0, -1]]
        found = {
            column
            for column in ends[~self.in_series[ends]].tolist()
            if self.columns.summarizes(column, main[main != column], replicates=False)
        }
        numbered = [column for column in main.tolist() if self.headings[column].is_numbered]
        for column in set(main.tolist()).difference(numbered):
            replicates = [
                each for each in numbered if self.headings[each].series.startswith(self.headings[column].series)
            ]
            if self.columns.summarizes(column, np.array(replicates, np.intp), replicates=True):
                found.add(column)
        return found

    def _confirmed_suspects(self) -> Flags:
        """A column with a word such as Score or SD must resemble a sample; closely, if it could be their statistic."""
        if not self.is_suspect.any():
            return self.is_suspect
        columns, trusted = self.columns, np.flatnonzero(~self.is_suspect)
        resembles = columns.alike.copy()
        is_out_of_line = self.in_grid | (2 * self.in_series[trusted].sum() > len(trusted))
        is_out_of_line &= [not STATISTICS.isdisjoint(heading.quantity) for heading in self.headings]
        resembles[is_out_of_line] &= (columns.close | (columns.scale_ratio < 2))[is_out_of_line]
        among_trusted = columns.correlated[trusted][:, ~self.is_suspect[columns.landmarks]]
        if 3 * among_trusted.sum() > 2 * among_trusted.size:  # as intensities are, and log ratios are not
            resembles &= columns.correlated
        confirmed = self.is_suspect.copy()
        for column in np.flatnonzero(self.is_suspect).tolist():
            is_replicate = self._has_replicates(column) and not self.in_grid[column]
            confirmed[column] = not self._neighbours(columns.alike if is_replicate else resembles, column, trusted)
        for quantity in {self.headings[column].quantity for column in np.flatnonzero(self.is_suspect)}:
            family = np.array([heading.quantity == quantity for heading in self.headings])
            confirmed[family] = confirmed[family].mean() > 0.5  # those with the same word are judged together
        return confirmed

    def _merit(self, group: Indices) -> tuple[int, ...]:
        with_units = sum(self.headings[column].has_unit for column in group)
        weight = len(group) + self.in_series[group].sum() if self.columns.scale[group].max() > 1e-100 else 0
        return with_units * (with_units > 1), int(weight), not self.columns.is_probability[group].all()

    def _role(self, column: int, group: Indices, main: Indices) -> str:
        """That of a column whose values are unlike the main group's: sample, annotation, split or alone."""
        columns, heading = self.columns, self.headings[column]
        if any(heading.series == self.headings[other].series for other in main):
            return "sample"
        is_family = self.in_series[column] or self._are_related(group)
        are_p_values = columns.is_probability[group].all() and not columns.is_whole[group].any()
        if is_family and are_p_values and not columns.is_probability[main].any():
            return "annotation"
        if not heading.has_unit and all(self.headings[each].has_unit for each in main):
            return "annotation" if len(main) > 1 else "alone"
        if columns.lacks_signal(column, main) and not (np.isnan(columns.low[column]) and self._are_related(main)):
            return "sample"
        is_comparable = columns.is_comparable(column, main)
        if is_family:
            return "sample" if is_comparable and self._has_replicates(column) else "split"
        if any(heading.words & self.headings[other].words for other in main):
            return "sample" if is_comparable else "split"
        return "alone"

    def _neighbours(self, pairs: Flags, column: int, among: Indices) -> bool:
        """Whether a column is paired with any other of some."""
        is_wanted = np.zeros(len(self.headings), bool)
        is_wanted[among], is_wanted[column] = True, False
        return bool((pairs[column] & is_wanted[self.columns.landmarks]).any())

    def _has_replicates(self, column: int) -> bool:
        heading = self.headings[column]
        return bool(self.in_series[column]) and heading.text.rstrip(")")[-1:].isdigit()

    def _are_related(self, group: Indices) -> bool:
        """Whether most of the headings share a word, or all but their numbers, with another of them."""
        parts = [{self.headings[column].series, *self.headings[column].words} for column in group]
        uses = Counter(part for some in parts for part in some)
        return 2 * sum(any(uses[part] > 1 for part in some) for some in parts) > len(group)
