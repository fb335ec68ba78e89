"""From the factors of a sample sheet to a design. No factor is chosen where another could be meant."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from microarray.analysis.prepare import times
from microarray.analysis.prepare.sheet import Factors, without_replicate_numbers
from microarray.core.design import Design
from microarray.core.errors import InputError
from microarray.core.phrases import counted, listed
from microarray.core.sample_clusters import MAX_CLASSES
from microarray.core.table import Table
from microarray.io.annotation.sample_sheet import GROUP_HEADINGS
from microarray.io.table.headings import simplified

TITLE = "title"
_TIME_HEADING = re.compile(r"(time(point)?|minutes?|hours?|days?|weeks?)|time(point)?(s|min|h|hrs?|d|hours|days)")
_REPLICATE_HEADING = re.compile(r"(bio(logical)?)?rep(licate)?(id|number)?")
_BLOCK_HEADINGS = ("batch", "block", "lane")  # they divide replicates, but are never the groups


class Roles(NamedTuple):
    """The headings that `--group`, `--time` and `--block` name."""

    group: Sequence[str] = ()
    time: str | None = None
    block: str | None = None


def with_design(table: Table, factors: Factors, roles: Roles, *, needs_groups: bool, keeps_unlisted: bool) -> Table:
    """The table with its design. `needs_groups` has the groups chosen if none are named.

    A sample without a group is an error, unless `keeps_unlisted`.
    """
    factors = dict(factors)
    titles = next((factors.pop(heading) for heading in list(factors) if simplified(heading) == TITLE), None)
    titles = [title or name for title, name in zip(titles or table.column_names, table.column_names, strict=True)]
    factors[TITLE] = without_replicate_numbers(titles)
    roles = Roles(
        [_heading(name, factors) for name in roles.group],
        roles.time and _heading(roles.time, factors),
        roles.block and _heading(roles.block, factors),
    )
    notes = []
    if roles.time == TITLE:
        factors[TITLE], factors["time"] = map(list, zip(*map(times.split_title, factors[TITLE]), strict=True))
        roles = roles._replace(group=roles.group or [TITLE] * any(factors[TITLE]), time="time")
    elif needs_groups and not roles.group:
        roles = _evident_roles(factors, roles)
        notes.append(f"the design was taken to be {_as_options(roles)}, since no other column could be meant")

    used = [*roles.group, *filter(None, (roles.time, roles.block))]
    for heading in used:
        factors[heading] = _without_slips(factors[heading])
    design = Design(
        titles,
        groups=[" ".join(levels).strip() for levels in zip(*map(factors.__getitem__, roles.group), strict=True)],
        blocks=factors[roles.block] if roles.block else (),
        classes={heading: factors[heading] for heading in [*used, *_candidates(factors, MAX_CLASSES)]},
    )
    if roles.time:
        design, time_notes = _with_times(design, factors[roles.time], roles.time)
        notes += time_notes
    if unlisted := [name for at, name in enumerate(table.column_names) if not all(factors[h][at] for h in used)]:
        cause = f"{counted(len(unlisted), 'sample')} without a {' or '.join(used)}"
        if not keeps_unlisted:
            raise InputError(f"{cause}: {listed(unlisted)}; complete the sheet, or leave them out with --columns")
        notes.append(f"{cause}, and kept alone: {listed(unlisted)}")
        if needs_groups:
            pairs = zip(table.column_names, design.groups or [""] * len(titles), strict=True)
            design = replace(design, groups=[name if name in unlisted else group for name, group in pairs])
    if needs_groups and (ignored := _dividing(design.conditions, factors, used)):
        notes.append(f"replicates differ in {listed(ignored)}; if that matters, name it in --group, --time or --block")
    return replace(table, design=design).noting(*notes)


def _heading(name: str, factors: Factors) -> str:
    if name in factors:
        return name
    if len(alike := [heading for heading in factors if simplified(heading) == simplified(name)]) == 1:
        return alike[0]
    advice = "; give a sample sheet with --samples" if len(factors) == 1 else ""
    raise InputError(f"the samples have no column {name!r}; they have {listed(factors, 20)}{advice}")


def _candidates(factors: Factors, max_levels: int | None = None) -> list[str]:
    """The columns that could be factors: they have several levels, and some level has several samples."""
    return [
        heading
        for heading, levels in factors.items()
        if 1 < len(set(levels) - {""}) < sum(map(bool, levels)) and len(set(levels)) <= (max_levels or len(levels))
    ]


def _dividing(conditions: Sequence[object], factors: Factors, used: Sequence[str]) -> list[str]:
    """The unused candidates that would divide some replicates, but for the numbers of the replicates themselves."""
    return [
        heading
        for heading in _candidates(factors)
        if heading not in (*used, TITLE)
        and not _REPLICATE_HEADING.fullmatch(simplified(heading))
        and len(set(zip(conditions, factors[heading], strict=True))) > len(set(conditions))
    ]


def _evident_roles(factors: Factors, given: Roles) -> Roles:
    """The only possible factor, or those headed as group and time, provided that no other divides their replicates."""
    taken = list(filter(None, (given.time, given.block)))
    taken += [heading for heading in factors if simplified(heading) in _BLOCK_HEADINGS and heading not in taken]
    levels = factors[given.time] if given.time else [""] * len(factors[TITLE])
    offered = _dividing(levels, factors, taken)
    if not offered and not given.time:  # a study may lack replicates
        offered = [heading for heading in factors if heading not in (*taken, TITLE) and len(set(factors[heading])) > 1]
    time = given.time or next((heading for heading in offered if _TIME_HEADING.fullmatch(simplified(heading))), None)
    group = [heading for heading in offered if heading != time]
    if len(offered) > 1:
        group = [heading for heading in group if simplified(heading) in GROUP_HEADINGS]
    if not offered and (TITLE in _candidates(factors) or given.time) and len(factors) == 1 + len(taken):
        group = [TITLE] * (not given.time)
    chosen = [*group[:1], *filter(None, [time])]
    conditions = list(zip(*map(factors.__getitem__, chosen), strict=True))
    if not chosen or _dividing(conditions, factors, taken + chosen):
        lines = (f"\n  {name}: {listed(filter(None, dict.fromkeys(factors[name])), 3)}" for name in offered or factors)
        raise InputError(
            "name the groups of samples with --group (one column or several), the time with --time, and "
            f"batches or subjects with --block. The groups could be any of these columns:{''.join(lines)}"
        )
    return given._replace(group=group[:1], time=time)


def _as_options(roles: Roles) -> str:
    values = (",".join(roles.group), roles.time, roles.block)
    return " ".join(f"--{name} {value}" for name, value in zip(Roles._fields, values, strict=True) if value)


def _without_slips(levels: list[str]) -> list[str]:
    """A lone `Wt` among several `WT` is a slip, whereas several `Aa` beside several `AA` are a genotype."""
    counts = Counter(levels)
    plain = {level: unicodedata.normalize("NFKC", level).casefold().rstrip(".") or level for level in counts}
    commonest = {plain[level]: level for level in sorted(counts, key=counts.__getitem__) if counts[level] > 1}
    return [commonest.get(plain[level], level) if counts[level] == 1 else level for level in levels]


def _with_times(design: Design, labels: list[str], heading: str) -> tuple[Design, list[str]]:
    distinct = list(dict.fromkeys(filter(None, labels)))
    found = times.as_numbers(distinct)
    numbers, unit = found or (list(map(float, range(len(distinct)))), "")
    number_of = dict(zip(distinct, numbers, strict=True))
    label_of = dict(zip(numbers[::-1], distinct[::-1], strict=True))  # 60 min and 1 h are one time
    design = replace(
        design,
        times=[number_of.get(label, float("nan")) for label in labels],
        time_labels=[label and label_of[number_of[label]] for label in labels],
        time_name=f"{heading} ({unit})" if unit else heading,
    )
    note = f"the times are not numbers on one scale, so they are evenly spaced in this order: {listed(distinct, 12)}"
    return design, [] if found else [note]
