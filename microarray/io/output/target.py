"""An output file, compressed or not."""

import os
from typing import TextIO


def open_for_text(path: str | os.PathLike[str]) -> TextIO:
    """UTF-8 with Unix line ends. An ending such as .gz sets the compression."""
    from xopen import xopen

    return xopen(path, "wt", threads=0, encoding="utf-8", newline="")
