"""Times as sample sheets and titles write them: 15, 30 min, 2h, day 3, T24, P10, E14.5."""

import re
from collections.abc import Sequence

_MINUTES = {"s": 1 / 60, "min": 1, "h": 60, "d": 1440, "wk": 7 * 1440, "mo": 30.44 * 1440, "y": 365.25 * 1440}
_UNITS = {
    "s": "s|secs?|seconds?",
    "min": "m|mins?|minutes?",
    "h": "h|hrs?|hours?|hp[fi]",
    "d": "d|days?|dp[cfi]",
    "wk": "w|wks?|weeks?",
    "mo": "mos?|mon|months?",
    "y": "y|yrs?|years?",
}
_UNIT = "|".join(_UNITS.values())
_NUMBER = r"\d+(?:[.,]\d+)?"
_TIME = re.compile(
    rf"(?P<before>[a-z]*)[\s_=]*(?P<number>-?{_NUMBER}(?:e[-+]\d\d)?)[\s_-]*(?P<after>[a-z]*)", re.IGNORECASE
)
_TIMES_IN_A_TITLE = [  # the plainest first
    re.compile(rf"(?<![a-z\d.])(?:{pattern})(?![a-z\d])", re.IGNORECASE)
    for pattern in (
        rf"{_NUMBER}[\s_-]*(?:{_UNIT})|(?:day|week|month|hour|time)[\s_-]*{_NUMBER}",
        rf"(?:[tdpe]|zt|ct|tp){_NUMBER}",
    )
] + [re.compile(rf"{_NUMBER}$")]


def as_numbers(labels: Sequence[str]) -> tuple[list[float], str] | None:
    """The times in the smallest unit that they use, and that unit; None if some are no times.

    >>> as_numbers(["0", "30 min", "2h"]), as_numbers(["T0", "T4"]), as_numbers(["early", "3"])
    (([0.0, 30.0, 120.0], 'min'), ([0.0, 4.0], ''), None)
    """
    matches = list(filter(None, map(_TIME.fullmatch, labels)))
    if len(matches) < len(labels):
        return None
    numbers = [float(match["number"].replace(",", ".")) for match in matches]
    marks = [_unit_of(match["after"] or match["before"]) for match in matches]
    used = {mark for mark, number in zip(marks, numbers, strict=True) if number}  # zero needs no unit
    if len(used) <= 1:
        return numbers, "".join(used & _MINUTES.keys())
    units = ["d" if mark == "p" else mark for mark in marks]  # P10 is ten days after birth
    if not {"d" if mark == "p" else mark for mark in used} <= _MINUTES.keys():
        return None
    unit = min((unit for unit in units if unit in _MINUTES), key=_MINUTES.__getitem__)
    return [
        round(number * _MINUTES.get(own, 0) / _MINUTES[unit], 6) for number, own in zip(numbers, units, strict=True)
    ], unit


def _unit_of(word: str) -> str:
    return next((unit for unit, pattern in _UNITS.items() if re.fullmatch(pattern, word.lower())), word.lower())


def split_title(title: str) -> tuple[str, str]:
    """What a title says besides its time, and the time, which is empty if it has none.

    >>> split_title("Nrl ko 2 mon"), split_title("ctl_d3"), split_title("cdc15_70")
    (('Nrl ko', '2 mon'), ('ctl', 'd3'), ('cdc15', '70'))
    """
    for pattern in _TIMES_IN_A_TITLE:
        if matches := list(pattern.finditer(title)):
            parts = (title[: matches[-1].start()], title[matches[-1].end() :])
            return " ".join(filter(None, (part.strip(" _,;.-") for part in parts))), matches[-1][0]
    return title, ""
