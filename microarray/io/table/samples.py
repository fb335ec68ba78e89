"""Which columns of numbers are the samples: those with like headings and like distributions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.counts import are_whole
from microarray.core.phrases import listed
from microarray.io.table.distributions import Distributions, are_plainly_alike
from microarray.io.table.headings import patterns
from microarray.io.table.quantities import Heading, choose_quantity, could_form_grid, names_counts, parsed, units_of

_MIN_ROWS = 20  # with fewer, a Kolmogorov-Smirnov test cannot tell distributions apart that overlap by half
# A narrow table is judged on many rows. A wide one, which has more samples to compare, is judged faster on fewer.
_JUDGED_ROWS, _JUDGED_CELLS = (48, 256), 8192
_MAX_NARROW = 32  # more columns take longer to judge than to read, so a quick test comes first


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


def find_samples(names: Sequence[str], values: Floats, rows: int, with_text: Sequence[int] = ()) -> Verdict:
    """Judge columns by their headings and by the values in some of the table's `rows`.

    Where the headings are single words, and more than the rows, the columns are probably genes or cells.
    No `rows` says that they are genes.
    """
    series = Counter(patterns(names))
    if not rows or sum(each.rstrip("-0").isalnum() for each in series) > max(rows, _MIN_ROWS):
        return Verdict(_without_codes(names, series, values))
    # Annotation that overlaps the samples could pass the quick test, but has no number and no negative values.
    are_numbered = all(count > 1 or pattern.endswith("0") for pattern, count in series.items())
    is_plain = len(names) > _MAX_NARROW and are_plainly_alike(values, if_signed=not are_numbered)
    if is_plain and not could_form_grid(list(series)):
        return Verdict(list(range(len(names))))
    headings = parsed(names)
    quantity, columns, repeats, rivals = choose_quantity(headings)
    verdict = Verdict(columns, rivals)
    if repeats:
        used, *others = (" ".join(words) or "no stated unit" for words in (quantity, *repeats))
        cause = f"each sample is given in several units: the values are those in {used}, not {listed(others)}"
        verdict.notes.append(f"{cause}; --columns chooses others")
    if len(columns) > 1 and not rivals:
        judge = _Judge([headings[column] for column in columns], values[:, columns])
        if len(values) >= _MIN_ROWS:
            judge.sort_groups(np.isin(columns, with_text))
        kept = (
            np.compress(group & judge.kept, columns).tolist() for group in (judge.kept, judge.unusual, *judge.rivals)
        )
        verdict.samples, noted, *verdict.rivals = kept
        if doubtful := listed(names[column] for column in noted):
            cause = f"taken as samples, although their headings or values are unlike the others': {doubtful}"
            verdict.notes.append(f"{cause}; if that is wrong, name the samples with --columns")
    verdict.holds_counts = _are_counts([headings[column] for column in verdict.samples], values[:, verdict.samples])
    return verdict


def _without_codes(names: Sequence[str], series: Counter[str], values: Floats) -> list[int]:
    """Genes differ in level and may have any name. Among them, only whole numbers beside fractions stand out."""
    is_code = ~(np.floor(values) < values).any(axis=0) & (4 * (values > 1).sum(axis=0) > len(values))
    if len(values) < _MIN_ROWS or 2 * is_code.sum() >= len(names):
        return list(range(len(names)))
    return [column for column, pattern in enumerate(patterns(names)) if not is_code[column] or series[pattern] > 1]


def _are_counts(headings: list[Heading], values: Floats) -> bool:
    whole = are_whole(values)
    return all(names_counts(heading.quantity, are_whole=whole) for heading in headings) and not (values < 0).any()


class _Judge:
    """Weighs headings against distributions. If the evidence is split, the `rivals` could each be the samples."""

    def __init__(self, headings: list[Heading], values: Floats) -> None:
        self.headings, self.columns = headings, Distributions(values)
        series = Counter(heading.series for heading in headings)
        self.in_series = np.array([series[heading.series] > 1 for heading in headings])
        self.has_unit = np.array([bool(heading.sample and units_of(heading.quantity)) for heading in headings])
        self.is_condition = np.array([heading.names_condition for heading in headings])
        self.kept, self.unusual = np.ones(len(headings), bool), np.zeros(len(headings), bool)
        self.rivals: list[Flags] = []
        self._drop_suspects()

    def _drop_suspects(self) -> None:
        """Columns with a word such as Score or SD must resemble the others. Those with one word are judged together."""
        columns, quantities = self.columns, Counter(heading.quantity for heading in self.headings)
        # A word that most headings have, as in "total RNA", says nothing against them; one that no other has, does.
        suspects = {
            heading.quantity
            for heading in self.headings
            if heading.quantity
            and 2 * quantities[heading.quantity] <= len(self.headings)
            and (heading.suggests_annotation or quantities[heading.quantity] == 1)
        }
        trusted = np.array([heading.quantity not in suspects for heading in self.headings])
        if not suspects or not trusted.any():
            return
        is_possible = columns.have_usual_depth(trusted) | columns.are_baselines(trusted)
        passes = columns.resemble(trusted) | (is_possible & [heading.is_ambiguous for heading in self.headings])
        for quantity in suspects:
            family = np.array([heading.quantity == quantity for heading in self.headings])
            self.kept[family] = passes[family].mean() >= 0.5
        self.unusual = ~trusted & ~self.in_series & ~columns.any_of(columns.close, trusted)

    def sort_groups(self, has_text: Flags) -> None:
        """The largest group of like columns are samples. Series and units count more, and probabilities less."""
        columns = self.columns
        weights = columns.varies * (1 + self.in_series + 2 * self.has_unit) / (1 + 3 * columns.is_probability)
        main, *groups = sorted(columns.groups(self.kept), key=lambda group: -weights[group].sum())
        is_alone = ~self.in_series & (columns.varies | (columns.lowest != 0))
        if 2 * main.sum() > self.kept.sum():
            self.unusual |= is_alone & ~columns.resemble(main)
        if (is_unsigned := self.kept & columns.varies & (columns.lowest >= 0)).sum() == 1 < main.sum():
            self.unusual |= is_alone & is_unsigned
        if groups:
            is_undecided = self._weigh_others(main, self.kept & ~main, has_text)
            self.rivals = [main, *(group for group in groups if is_undecided[group].any())] * bool(is_undecided.any())
        for samples in main, self.kept:  # a sum need not be like its terms
            self.kept[list(self._summaries(np.flatnonzero(samples)))] = False
        self.unusual &= ~self.is_condition

    def _weigh_others(self, main: Flags, others: Flags, has_text: Flags) -> Flags:
        """The more that its heading speaks for a column, the less like the main group its values need to be.

        It is annotation if both speak against it. Returns the columns for which the evidence is split.
        """
        columns, named = self.columns, [self.headings[column] for column in np.flatnonzero(main)]
        series, words = {each.series for each in named}, {word for each in named for word in each.sample.split()}
        in_main_series = np.array([heading.series in series for heading in self.headings])
        is_related = self.in_series | [not words.isdisjoint(heading.sample.split()) for heading in self.headings]
        is_replicate = self.in_series & [heading.is_numbered for heading in self.headings]
        has_pattern = _are_related(named) or self.has_unit[main].all()

        # Samples show what a further one would look like only if they agree, and are not all controls.
        agree = main.sum() > others.sum() or (has_pattern and not (others & in_main_series).any())
        agree &= has_pattern or columns.hold_among(columns.same_shape, main)
        agree &= not columns.is_near_one[main].all() and not all(heading.names_control for heading in named)
        is_p_value = columns.is_probability & ~columns.any_of(columns.same_shape, main)
        is_p_value &= agree and not columns.is_probability[main].any()

        is_weak = columns.lack_signal(main) | columns.are_baselines(main) | (np.isnan(columns.low) & (not has_pattern))
        is_comparable, has_depth = columns.are_comparable(main), columns.have_usual_depth(main)
        is_sample = is_comparable & (is_related | (not agree or not has_pattern))
        is_sample |= has_depth & (is_replicate | self.is_condition | (not agree and not has_pattern))
        is_sample = (is_sample & ~is_p_value) | is_weak | in_main_series
        is_annotation = np.where(is_related | self.is_condition, is_p_value & ~columns.is_whole, has_pattern | has_text)
        if self.has_unit[main].all() and len(named) > 1:  # then a sample would have the unit too
            is_sample, is_annotation = is_sample & self.has_unit, is_annotation | ~self.has_unit
        self.kept &= ~others | is_sample | ~is_annotation
        self.unusual |= others & ~is_weak & ~is_comparable
        is_undecided: Flags = others & self.kept & ~is_sample
        return is_undecided

    def _summaries(self, main: Indices) -> Iterator[int]:
        """A first or last column that adds up the others, and any that adds up replicates, as WT does WT_1 and WT_2."""
        for column in main[[0, -1]].tolist():
            if not self.in_series[column] and self.columns.summarizes(column, main[main != column], replicates=False):
                yield column
        replicates = defaultdict(list)
        for column in main.tolist():
            if self.headings[column].is_numbered:
                replicates[self.headings[column].series.removesuffix(" rep")].append(column)
        for column, heading in enumerate(self.headings):
            some = () if heading.is_numbered else replicates.get(heading.series, ())
            if some and self.columns.summarizes(column, np.array(some), replicates=True):
                yield column


def _are_related(headings: list[Heading]) -> bool:
    """Whether most of the headings share a word, or all but their numbers, with another of them."""
    parts = [{heading.series, *heading.sample.split()} for heading in headings]
    uses = Counter(part for some in parts for part in some)
    return 2 * sum(any(uses[part] > 1 for part in some) for some in parts) > len(parts)
