"""Which columns of numbers are the samples: those with like headings and like distributions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from microarray.core.arrays import Flags, Floats, Indices
from microarray.core.phrases import listed
from microarray.io.table.distributions import Distributions, are_plainly_alike
from microarray.io.table.headings import patterns
from microarray.io.table.layout import are_whole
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


def find_samples(names: Sequence[str], values: Floats, rows: int, has_text: Flags | None = None) -> Verdict:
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
        is_mixed = np.zeros(len(columns), bool) if has_text is None else has_text[columns]
        kept, unusual, *groups = _judge([headings[column] for column in columns], values[:, columns], is_mixed)
        verdict.samples, noted, *verdict.rivals = (
            np.compress(each, columns).tolist() for each in (kept, unusual, *groups)
        )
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


def _judge(headings: list[Heading], values: Floats, has_text: Flags) -> list[Flags]:
    """The samples; those of them that are unusual; and, if the evidence is split, each group that could be them."""
    columns, names = Distributions(values), _Names(headings)
    is_suspect, is_confirmed = _suspects(headings, columns)
    kept, unusual = ~is_confirmed, is_suspect & ~names.in_series & ~columns.any_of(columns.close, ~is_suspect)
    if len(values) < _MIN_ROWS:
        return [kept, unusual & kept]
    # The main group is the largest, where a heading in a series or with a unit counts more, and probabilities less.
    varies = columns.lowest < columns.highest
    weights = varies * (1 + names.in_series + 2 * names.has_unit) / (1 + 3 * columns.is_probability)
    main, *others = sorted(columns.groups(kept), key=lambda group: -weights[group].sum())
    if 2 * main.sum() > kept.sum():
        unusual |= ~names.in_series & (columns.lowest.astype(bool) | varies) & ~columns.resemble(main)
    if np.count_nonzero(is_unsigned := kept & (columns.lowest >= 0) & varies) == 1 < np.count_nonzero(kept & varies):
        unusual |= is_unsigned & ~names.in_series
    rivals = []
    if others:
        is_unlike, is_sample, is_annotation = _weigh_others(columns, names, main, kept & ~main, has_text)
        kept, unusual = kept & ~is_annotation, unusual | is_unlike
        rivals = [group & kept for group in others if (group & kept & ~is_sample).any()]
    kept[list(_summaries(headings, columns, np.flatnonzero(main), names.in_series))] = False
    return [kept, unusual & kept & ~names.is_condition, *([main & kept, *rivals] if rivals else [])]


def _weigh_others(
    columns: Distributions, names: "_Names", main: Flags, others: Flags, has_text: Flags
) -> tuple[Flags, Flags, Flags]:
    """Of the columns outside the main group: those whose values nothing explains, the samples, and the annotation."""
    is_named, in_main_series = names.are_related(main) or names.has_unit[main].all(), names.in_series_of(main)
    # Samples show what a further one would look like only if they agree, and are not all controls.
    are_controls = columns.is_near_one[main].all() or all(each.names_control for each in names.of(main))
    agree = main.sum() > others.sum() or (is_named and not (others & in_main_series).any())
    agree &= not are_controls and (is_named or columns.hold_among(columns.same_shape, main))
    is_p_value = columns.is_probability & ~columns.any_of(columns.same_shape, main)
    is_p_value &= agree and not columns.is_probability[main].any()
    has_usual_depth, is_comparable = (
        test(main) & ~is_p_value for test in (columns.have_usual_depth, columns.are_comparable)
    )
    is_weak = columns.lack_signal(main) | columns.are_baselines(main) | (np.isnan(columns.low) & (not is_named))
    # The more that its heading speaks for a column, the less like the others its values need to be.
    is_sample = is_weak | in_main_series
    is_sample |= has_usual_depth & (
        (names.in_series & names.is_numbered) | names.is_condition | (not agree and not is_named)
    )
    is_sample |= is_comparable & (names.in_series | names.share_word_with(main) | (not agree or not is_named))
    has_kin = names.in_series | names.share_word_with(main) | names.is_condition
    if names.has_unit[main].all() and main.sum() > 1:  # then a sample would have the unit too
        is_sample, has_kin = is_sample & names.has_unit, has_kin & names.has_unit
    is_annotation = np.where(has_kin, is_p_value & ~columns.is_whole, is_named | has_text)
    return others & ~is_weak & ~is_comparable, is_sample, others & ~is_sample & is_annotation


class _Names:
    """What the headings of some columns have in common."""

    def __init__(self, headings: list[Heading]) -> None:
        self._headings, series = headings, Counter(heading.series for heading in headings)
        self.in_series = np.array([series[heading.series] > 1 for heading in headings])
        self.is_numbered = np.array([heading.is_numbered for heading in headings])
        self.is_condition = np.array([heading.names_condition for heading in headings])
        self.has_unit = np.array([bool(heading.sample and units_of(heading.quantity)) for heading in headings])

    def of(self, group: Flags) -> list[Heading]:
        return [self._headings[column] for column in np.flatnonzero(group).tolist()]

    def in_series_of(self, group: Flags) -> Flags:
        series = {heading.series for heading in self.of(group)}
        return np.array([heading.series in series for heading in self._headings])

    def share_word_with(self, group: Flags) -> Flags:
        words = {word for heading in self.of(group) for word in heading.sample.split()}
        return np.array([not words.isdisjoint(heading.sample.split()) for heading in self._headings])

    def are_related(self, group: Flags) -> bool:
        """Whether most of the headings share a word, or all but their numbers, with another of them."""
        parts = [{heading.series, *heading.sample.split()} for heading in self.of(group)]
        uses = Counter(part for some in parts for part in some)
        return 2 * sum(any(uses[part] > 1 for part in some) for some in parts) > len(parts)


def _suspects(headings: list[Heading], columns: Distributions) -> tuple[Flags, Flags]:
    """The columns with a word such as Score or SD, and those of them that do not resemble the others."""
    families = defaultdict(list)
    for column, heading in enumerate(headings):
        families[heading.quantity].append(column)
    is_suspect = np.zeros(len(headings), bool)
    for quantity, family in families.items():
        if quantity and 2 * len(family) <= len(headings):  # a word that most headings have says nothing against them
            is_suspect[family] = len(family) == 1 or headings[family[0]].suggests_annotation
    if is_suspect.all() or not is_suspect.any():
        return np.zeros_like(is_suspect), np.zeros_like(is_suspect)
    is_ambiguous = np.array([heading.is_ambiguous for heading in headings])
    is_possible = columns.have_usual_depth(~is_suspect) | columns.are_baselines(~is_suspect)
    is_confirmed = is_suspect & ~columns.resemble(~is_suspect) & ~(is_ambiguous & is_possible)
    for family in families.values():  # those with the same word are judged together
        is_confirmed[family] = is_confirmed[family].mean() > 0.5
    return is_suspect, is_confirmed


def _summaries(headings: list[Heading], columns: Distributions, main: Indices, in_series: Flags) -> Iterator[int]:
    """A first or last column that adds up all the others, and any that adds up replicates, as WT does WT_1, WT_2."""
    for column in main[[0, -1]].tolist():
        if not in_series[column] and columns.summarizes(column, main[main != column], replicates=False):
            yield column
    replicates = defaultdict(list)
    for column in main.tolist():
        if headings[column].is_numbered:
            replicates[headings[column].series.removesuffix(" rep")].append(column)
    for column, heading in enumerate(headings):
        some = () if heading.is_numbered else replicates.get(heading.series, ())
        if some and columns.summarizes(column, np.array(some), replicates=True):
            yield column
