"""Pictures of motifs: their logos, and where their sites lie."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from microarray.core.motif import Motif
from microarray.core.sequences import Sequences
from microarray.report.chart import Chart, round_marks
from microarray.report.shapes import (
    BLUE,
    INK,
    ORANGE,
    PAGE_WIDTH,
    RULE,
    Drawing,
    Letter,
    Path,
    Text,
    box,
    label,
    room_for,
    series_color,
)

MOST_MAPPED = 40  # sequences that are drawn one by one
_GREEN, _AMBER = "#009e73", "#e69f00"
_BASE_COLORS = {"A": _GREEN, "C": BLUE, "G": _AMBER, "T": ORANGE, "U": ORANGE}
_RESIDUE_KINDS = {"GSTYC": _GREEN, "NQ": "#aa4499", "KRH": BLUE, "DE": ORANGE, "AVLIPWFM": INK}
_RESIDUE_COLORS = {letter: color for letters, color in _RESIDUE_KINDS.items() for letter in letters}
_BINS = 32


def logo(motif: Motif) -> Drawing:
    """Letters in their observed frequencies, stacked as high as each position's information."""
    width = min(34 * motif.width, max(470, 12 * motif.width))
    drawing = Drawing(f"Logo of {label(motif.name)}: {motif.consensus}", width + 46, 156)
    chart = Chart(drawing, 40, 8, width, 124, (0.5, motif.width + 0.5), (0, math.log2(motif.alphabet.size)))
    chart.y_axis("bits", least_step=1, ruled=False)
    chart.x_axis(marks=round_marks(1, motif.width, width / 18, least_step=1))
    _add_letters(chart, motif)
    return drawing


def small_logo(motif: Motif) -> Drawing:
    """A logo without axes."""
    width = min(13 * motif.width, 170)
    drawing = Drawing(motif.consensus, width, 36)
    _add_letters(Chart(drawing, 0, 1, width, 34, (0, 1), (0, math.log2(motif.alphabet.size))), motif)
    return drawing


def _add_letters(chart: Chart, motif: Motif) -> None:
    shares, pitch = motif.matrix, chart.width / motif.width
    bits = chart.y_range[1] + (shares * np.log2(np.maximum(shares, 1e-12))).sum(axis=1, keepdims=True)
    colors = _BASE_COLORS if motif.alphabet.is_nucleic else _RESIDUE_COLORS
    for position, heights in enumerate((shares * bits * chart.height / chart.y_range[1]).tolist()):
        top = chart.bottom
        for height, letter in sorted(zip(heights, motif.alphabet.letters, strict=True)):
            top -= height
            if height > 0.3:
                chart.drawing.add(Letter(chart.left + position * pitch, top, pitch, height, letter, colors[letter]))


def lengths_by_name(sequences: Sequences) -> dict[str, int]:
    """Sites know their sequence by name, so a repeated name stands for its longest."""
    lengths: dict[str, int] = {}
    for name, text in zip(sequences.names, sequences.texts, strict=True):
        lengths[name] = max(len(text), lengths.get(name, 0))
    return lengths


def site_positions(motif: Motif, lengths: Mapping[str, int], *, upstream: bool = False) -> Drawing:
    """A histogram of the sites' middles. `upstream` sequences are lined up at their ends, where the genes start."""
    middles = np.array([(site.start + site.end - 1) / 2 for site in motif.sites])
    own = np.array([lengths[site.sequence] for site in motif.sites])
    longest = max(lengths.values())
    if upstream:
        places, span, title = middles - own, (-longest, 0), "distance from the promoter's end"
    elif longest == min(lengths.values()):
        places, span, title = middles, (0, longest), "position in the sequence"
    else:
        places, span, title = 100 * middles / own, (0, 100), "position, as a percentage of the sequence"
    is_reverse = np.array([site.strand == "-" for site in motif.sites], bool)
    bins = min(_BINS, longest)
    (every, edges), (forward, _) = (np.histogram(some, bins, span) for some in (places, places[~is_reverse]))

    drawing = Drawing(f"Positions of the sites of {label(motif.name)}", 450, 174)
    chart = Chart(drawing, 54, 20, 376, 112, span, (0, max(int(every.max()), 1)))
    chart.y_axis("sites", least_step=1)
    for lows, highs, color in ((0 * every, forward, BLUE), (forward, every, _AMBER)):
        corners = np.hstack([chart.points(edges[:-1], highs), chart.points(edges[1:], lows)])[highs > lows]
        bars = [box(left + 0.5, top, right - left - 1, bottom - top) for left, top, right, bottom in corners.tolist()]
        drawing.add(Path(bars, fill=color))
    chart.x_axis(title)
    for x, strand, color in ((290, "+", BLUE), (366, "\N{MINUS SIGN}", _AMBER)) if is_reverse.any() else ():
        drawing.add(Path([box(x, 3, 9, 9)], fill=color), Text(x + 13, 8, f"{strand} strand", size=11))
    return drawing


def site_map(motifs: Sequence[Motif], lengths: Mapping[str, int]) -> Drawing:
    """A line for each sequence, with sites above it or, for the reverse strand, below."""
    names, pitch = [label(name) for name in lengths], 19
    left = room_for(names, 11) + 12
    drawing = Drawing("Sites in each sequence", PAGE_WIDTH, pitch * max(len(names), min(len(motifs), 10)) + 48)
    width, span = PAGE_WIDTH - left - 150, (0, max(lengths.values()))
    chart = Chart(drawing, left, 4, width, pitch * len(names), span, (-len(names), 0))
    levels = {name: -0.5 - row for row, name in enumerate(lengths)}
    for text, (name, length) in zip(names, lengths.items(), strict=True):
        ends = chart.points([0, length], levels[name])
        drawing.add(Path([ends], RULE, width=1.5), Text(left - 8, ends[0, 1], text, "end", 11))
    for number, motif in enumerate(motifs[:10]):
        heights = [levels[site.sequence] for site in motif.sites]
        starts = chart.points([site.start - 1 for site in motif.sites], heights)
        starts[:, 1] -= [7 * (site.strand == "+") for site in motif.sites]
        size = max(motif.width * width / span[1], 2)
        marks = [box(x, y, size, 7) for x, y in dict.fromkeys(map(tuple, np.rint(starts).tolist()))]  # one to a pixel
        x, y = left + width + 24, 8 + number * pitch
        drawing.add(Path([*marks, box(x, y, 12, 7)], fill=series_color(number)))
        drawing.add(Text(x + 17, y + 4, label(motif.name, 16), color=INK))
    chart.x_axis("position in the sequence")
    return drawing
