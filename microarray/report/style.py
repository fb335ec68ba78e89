"""The colours and the labels that the figures and the page share."""

from collections.abc import Mapping, Sequence

import numpy as np

from microarray.core.arrays import Codes

INK, GREY, PALE, MISSING = "#000000", "#6b6b6b", "#c8c8c8", "#8c8c8c"
BLUE, VERMILION, GREEN, ORANGE, PURPLE = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7"
# Okabe and Ito's palette, which colour-blind readers can tell apart, and then two of Paul Tol's, made likewise.
SERIES = (
    *(INK, VERMILION, BLUE, GREEN, ORANGE, PURPLE, "#56b4e9", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44aa99", "#aa4499", "#117733", "#cc6677", "#ddcc77"),
    *("#99ddff", "#ffaabb", "#bbcc33", "#ee8866"),
)
BLUE_TO_RED = ("#2166ac", "#67a9cf", "#f7f7f7", "#ef8a62", "#b2182b")  # ColorBrewer's
EARLY_TO_LATE = ("#fde725", "#5ec962", "#21918c", "#3b528b", "#440154")  # viridis
_UNPRINTABLE = dict.fromkeys([*range(32), *range(0xD800, 0xE000), 0xFFFE, 0xFFFF], " ")


def series_color(number: int) -> str:
    """The colour of a group, curve or motif, counted from 0."""
    return SERIES[number % len(SERIES)]


def ramp(colors: Sequence[str], steps: int) -> Codes:
    """Red, green and blue at even steps through some colours."""
    channels = np.array([list(bytes.fromhex(color[1:])) for color in colors]).T
    places = np.linspace(0, len(colors) - 1, steps)
    return np.column_stack([np.interp(places, range(len(colors)), each) for each in channels]).round().astype(np.uint8)


def label(name: str, most: int = 40) -> str:
    """A user's name without the characters that SVG forbids. A long one loses its middle, where names differ least.

    >>> label("heat shock, 37 degrees, 15 min", 20)
    'heat shock…s, 15 min'
    """
    text = name if len(name) <= most else f"{name[: most // 2]}…{name[-((most - 1) // 2) :]}"
    return text.translate(_UNPRINTABLE)


def spaced(widths: Mapping[float, float]) -> list[float]:
    """The places, in rising order, of the labels that fit side by side. `widths` has each label's width by its place.

    >>> spaced({0: 2, 1: 2, 2: 2, 6: 2})
    [0, 2, 6]
    """
    kept: list[float] = []
    for place in sorted(widths):
        if not kept or place - kept[-1] >= (widths[place] + widths[kept[-1]]) / 2:
            kept.append(place)
    return kept
