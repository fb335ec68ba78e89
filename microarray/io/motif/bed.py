"""Writing sites in BED format."""

import math
from typing import TextIO

from microarray.core.arrays import Sheet

_FIELDS = ("sequence", "start", "end", "motif", "p_value", "strand")


def write_bed(sites: Sheet, out: TextIO) -> None:
    """Six columns, with starts from 0. The score is -10 log10 p, in BED's range of 0 to 1000."""
    out.writelines(
        f"{sequence}\t{start - 1}\t{end}\t{motif}\t{round(-10 * math.log10(max(p_value, 1e-100)))}\t{strand}\n"
        for sequence, start, end, motif, p_value, strand in zip(*(sites[field] for field in _FIELDS), strict=True)
    )
