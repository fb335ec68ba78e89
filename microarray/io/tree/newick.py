"""Writing trees in the Newick format."""

import re
from collections.abc import Sequence
from typing import TextIO

from microarray.core.tree import Dendrogram

_PLAIN_LABEL = re.compile(r"[^\s()\[\]':;,_{}=\\\"]*")  # readers turn a bare underscore into a blank


def write_newick(tree: Dendrogram, out: TextIO, inner_names: Sequence[str] | None = None) -> None:
    """Write the leaves in order. A branch's length is the difference in height, and is never negative.

    `inner_names` has a name for each row of the linkage.
    """
    leaves, levels = len(tree.names), tree.levels.tolist()
    labels = [_label(name) for name in (*tree.names, *(inner_names or [""] * (leaves - 1)))]
    parts = []
    waiting: list[int | str] = [";\n", labels[-1], len(labels) - 1]  # nodes to open, and text that follows them
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            parts.append(item)
        elif item >= leaves:
            left, right = tree.children[item - leaves]
            left_end, right_end = (f"{labels[child]}:{levels[item] - levels[child]:.9g}" for child in (left, right))
            waiting += [right_end + ")", right, left_end + ",", left, "("]
    out.write("".join(parts))


def _label(name: str) -> str:
    return name if _PLAIN_LABEL.fullmatch(name) else "'" + name.replace("'", "''") + "'"
